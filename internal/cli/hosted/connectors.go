package hosted

import (
	"context"
	"strings"

	"github.com/egret-stream/egret/engine"
	"github.com/egret-stream/egret/internal/yamlfile"
)

// A source is a built-in spout, with its parameters.
type source interface {
	check(p parameters)
	add(t *engine.Topology, id string, options []engine.Option) (rows, error)
}

// A sink is a built-in bolt that publishes its input.
type sink interface {
	check(p parameters)
	open(fields []string) (engine.Sink[engine.Row], error)
}

// A letterSink publishes dead letters.
type letterSink interface {
	check(p parameters)
	open() (engine.Sink[engine.DeadLetter], error)
}

// The connectors.
const (
	fileConnector    = "file"
	kafkaConnector   = "kafka"
	discardConnector = "discard"
)

func (t *topology) checkConnector(c *component) {
	p := parameters{t, c.at("parameters"), c.ID}
	if c.spout {
		sources := map[string]source{fileConnector: new(fileSource), kafkaConnector: new(kafkaSource)}
		if oneOf(t.file, c.at("connector"), "connector for a spout", &c.Connector, sortedKeys(sources)...) {
			c.source = sources[c.Connector]
			p.read(c.Parameters, c.source)
		}
		return
	}
	sinks := map[string]sink{fileConnector: new(fileSink), kafkaConnector: new(kafkaSink), discardConnector: nil}
	if !oneOf(t.file, c.at("connector"), "connector", &c.Connector, sortedKeys(sinks)...) {
		return
	}
	if c.sink = sinks[c.Connector]; c.sink != nil {
		p.read(c.Parameters, c.sink)
	} else {
		c.Parameters.Decode(new(struct{}))
	}
}

func (t *topology) checkDeadLetters() {
	d, path := t.DeadLetters, yamlfile.Path{"deadLetters"}
	sinks := map[string]letterSink{fileConnector: new(fileLetters), kafkaConnector: new(kafkaLetters)}
	if d != nil && oneOf(t.file, below(path, "connector"), "connector for dead letters", &d.Connector, sortedKeys(sinks)...) {
		d.sink = sinks[d.Connector]
		parameters{t, below(path, "parameters"), "deadLetters"}.read(d.Parameters, d.sink)
	}
}

// parameters is the place of one connector's parameters in the file.
type parameters struct {
	*topology
	path  yamlfile.Path
	owner string
}

func (p parameters) read(v yamlfile.Value, into interface{ check(parameters) }) {
	v.Decode(into)
	into.check(p)
}

// at gives the path of a key, which may be one within another, as in "sasl.user".
func (p parameters) at(key string) yamlfile.Path {
	path := p.path
	for step := range strings.SplitSeq(key, ".") {
		path = below(path, step)
	}
	return path
}

func (p parameters) has(key string) bool { return p.file.Has(p.at(key)) }

func (p parameters) errorf(key, format string, args ...any) {
	p.file.Errorf(p.at(key), format, args...)
}

func (p parameters) require(key, value, meaning string) {
	if value == "" {
		p.errorf(key, "%s needs the parameter %s, %s", p.owner, key, meaning)
	}
}

// refuse makes a mistake of each of the keys that is given.
func (p parameters) refuse(because string, keys ...string) {
	for _, key := range keys {
		if p.has(key) {
			p.errorf(key, "%s takes no %s, as %s; leave it out", p.owner, key, because)
		}
	}
}

// format checks the parameter format, whose default is the first of the known ones.
func (p parameters) format(format *string, known ...string) bool {
	if *format == "" {
		*format = known[0]
	}
	return oneOf(p.file, p.at("format"), "format", format, known...)
}

// addRows adds a spout that makes a row of each record of a built-in source, all of which know their backlog.
// convert's error is best an [engine.BadRecord], since the reader has moved on.
func addRows[T, P any](
	t *engine.Topology, id string, options []engine.Option,
	from engine.Source[T, P], fields []string, convert func(T) (engine.Row, error),
) rows {
	plain := rowSource[T, P]{from, from.(engine.Backlogger[P]), convert}
	var s engine.Source[engine.Row, P] = plain
	if starter, ok := from.(engine.Starter[P]); ok {
		starting := startingRows[T, P]{plain, starter}
		if listener, ok := from.(engine.CommitListener[P]); ok {
			s = committingRows[T, P]{starting, listener}
		} else {
			s = starting
		}
	}
	return engine.AddRowSpout(t, id, s, fields, options...)
}

type rowSource[T, P any] struct {
	from engine.Source[T, P]
	engine.Backlogger[P]
	convert func(T) (engine.Row, error)
}

type startingRows[T, P any] struct {
	rowSource[T, P]
	engine.Starter[P]
}

type committingRows[T, P any] struct {
	startingRows[T, P]
	engine.CommitListener[P]
}

func (s rowSource[T, P]) Splits(ctx context.Context) ([]string, bool, error) {
	return s.from.Splits(ctx)
}

func (s rowSource[T, P]) Open(c *engine.Context, split string, position *P) (engine.Reader[engine.Row, P], error) {
	r, err := s.from.Open(c, split, position)
	if err != nil {
		return nil, err
	}
	return rowReader[T, P]{r, s.convert}, nil
}

type rowReader[T, P any] struct {
	engine.Reader[T, P]
	convert func(T) (engine.Row, error)
}

func (r rowReader[T, P]) Next(c *engine.Context) (row engine.Row, err error) {
	record, err := r.Reader.Next(c)
	if err != nil {
		return row, err
	}
	return r.convert(record)
}
