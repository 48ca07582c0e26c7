package hosted

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/egret-stream/egret/engine"
	"github.com/egret-stream/egret/engine/multilang"
	"github.com/egret-stream/egret/internal/yamlfile"
)

// envFiles gives each process the folder of the shipped files.
const envFiles = "EGRET_FILES"

type (
	rows  = *engine.Stream[engine.Row]
	input = engine.Input[engine.Row]
)

// A builder turns a topology that has been read into the engine's. Its mistakes wait in the file.
type builder struct {
	*topology
	manifest   manifest
	files, sdk string // unpacked
	built      *engine.Topology

	streams  map[string]map[string]rows // by component and name; a component that has failed is missing
	feed     map[string]func(input)     // by bolt, except for connectors
	failures []error                    // of processes; with their tracebacks, these are too long for the file
}

// build adds each component, and so asks each process for its streams, and then connects them.
func build(t *topology, m manifest, dir string) (*engine.Topology, error) {
	b := &builder{
		topology: t, manifest: m, files: filepath.Join(dir, filesFolder), sdk: filepath.Join(dir, sdkFolder),
		built: engine.New(t.Name), streams: map[string]map[string]rows{}, feed: map[string]func(input){},
	}
	b.built.SetGuarantee(engine.Guarantee(t.Guarantee))
	for key, value := range t.settings {
		b.built.SetConfig(key, value)
	}
	if t.DeadLetters != nil {
		if sink, err := t.DeadLetters.sink.open(); err != nil {
			t.file.Errorf(yamlfile.Path{"deadLetters"}, "deadLetters: %v", err)
		} else {
			b.built.DeadLetters(sink)
		}
	}
	for _, c := range t.components() {
		switch {
		case c.source != nil:
			b.addSource(c)
		case c.kind == shell:
			b.addShell(c)
		case c.kind != connector:
			b.addProcess(c)
		}
	}
	for _, c := range t.Bolts {
		if c.kind == connector {
			b.addSink(c)
		} else if feed := b.feed[c.ID]; feed != nil {
			for _, s := range b.subscriptions(c) {
				feed(s.input)
			}
		}
	}
	return b.built, errors.Join(append(b.failures, m.explain(t.file.Err()))...)
}

func (c *component) options() []engine.Option {
	options := []engine.Option{
		engine.Resources(or(c.Resources.CPU, 0.1), or(c.Resources.Memory, 32<<20)),
		engine.OnError(engine.ErrorPolicy{Retries: int(c.OnError.Retries), Backoff: c.OnError.Backoff, DeadLetter: c.OnError.DeadLetter}),
		engine.Parallelism(or(c.Parallelism, 1)),
	}
	if c.KeyGroups != nil {
		options = append(options, engine.KeyGroups(*c.KeyGroups))
	}
	return options
}

func or[T any](given *T, fallback T) T { return *cmp.Or(given, &fallback) }

func (b *builder) addSource(c *component) {
	if s, err := c.source.add(b.built, c.ID, c.options()); err != nil {
		b.file.Errorf(c.at("parameters"), "%s: %v", c.ID, err)
	} else {
		b.streams[c.ID] = map[string]rows{defaultStream: s}
	}
}

// command gives the way to start a component's process.
func (b *builder) command(c *component) engine.Command {
	var words []string
	switch {
	case c.kind != pythonClass:
		if words = slices.Concat(c.Command, c.Shell); isShipped(words[0]) {
			words[0] = filepath.Join(b.files, words[0])
		}
	case b.manifest.Script != "":
		words = slices.Concat([]string{interpreter(), filepath.Join(b.files, b.manifest.Script)}, b.manifest.Args)
	default:
		words = []string{interpreter(), filepath.Join(b.sdk, classServer)}
	}
	env := []string{envFiles + "=" + b.files, pythonPath(b.sdk, b.files)}
	for _, name := range sortedKeys(c.Env) {
		if name == "PYTHONPATH" {
			env = append(env, pythonPath(b.sdk, b.files, c.Env[name]))
		} else {
			env = append(env, name+"="+c.Env[name])
		}
	}
	return engine.Command{Path: words[0], Args: words[1:], Env: env}
}

func (b *builder) addProcess(c *component) {
	command := b.command(c)
	command.Class, command.Parameters = cmp.Or(c.ClassName, c.ID), c.parameters
	p := engine.AddProcess(b.built, c.ID, command, c.options()...)
	switch {
	case p.Err() != nil:
		b.fail(c, p.Err())
		return
	case c.spout && !p.IsSpout():
		b.file.Errorf(c.path, "%s is a bolt; move it to bolts", c.ID)
	case !c.spout && p.IsSpout():
		b.file.Errorf(c.path, "%s is a spout; move it to spouts", c.ID)
	}
	b.offer(c, p)
	b.feed[c.ID] = func(in input) { engine.Feed(p, in) }
}

// fail reports a process that cannot start. A cause that several share, as those of one script will, is told once.
func (b *builder) fail(c *component, err error) {
	cause := strings.ReplaceAll(err.Error(), b.files, "$"+envFiles) // the folder is gone when this is read
	if slices.ContainsFunc(b.failures, func(told error) bool { return strings.Contains(told.Error(), cause) }) {
		return
	}
	if strings.Contains(cause, "FileNotFoundError") {
		cause += "\nIt runs from the shipped files. To ship another, list it under files, or give it to add_files."
	}
	b.failures = append(b.failures, fmt.Errorf("%s: %s cannot start: %s", b.manifest.Name, c.ID, cause))
}

func (b *builder) addShell(c *component) {
	command, add := b.command(c), multilang.AddBolt
	if command.Dir = b.files; c.spout {
		add = multilang.AddSpout
	}
	var outputs []multilang.Output
	for _, o := range c.Outputs {
		outputs = append(outputs, multilang.Output{Name: o.name, Fields: o.fields})
	}
	s := add(b.built, c.ID, command, outputs, c.options()...)
	if c.Tick > 0 {
		s.SetTick(c.Tick)
	}
	b.offer(c, s)
	b.feed[c.ID] = func(in input) { multilang.Feed(s, in) }
}

// offer makes a component's streams known to those that read them.
func (b *builder) offer(c *component, from interface {
	Streams() []string
	Stream(name string) rows
}) {
	b.streams[c.ID] = map[string]rows{}
	for _, name := range from.Streams() {
		b.streams[c.ID][name] = from.Stream(name)
	}
}

func (b *builder) addSink(c *component) {
	subscriptions := b.subscriptions(c)
	if len(subscriptions) == 0 {
		return // for a mistake that has been reported
	}
	if c.sink == nil {
		bolt := engine.AddBolt(b.built, c.ID, c.options()...)
		for _, s := range subscriptions {
			engine.Handle(bolt, s.input, func(*engine.Context, engine.Row) error { return nil })
		}
		return
	}
	var inputs []input
	for _, s := range subscriptions {
		if inputs = append(inputs, s.input); !slices.Equal(s.fields, subscriptions[0].fields) {
			b.file.Errorf(s.path, "the streams into %s must have the same fields, and have %q and %q; add a sink for each",
				c.ID, subscriptions[0].fields, s.fields)
		}
	}
	if sink, err := c.sink.open(subscriptions[0].fields); err != nil {
		b.file.Errorf(c.at("parameters"), "%s: %v", c.ID, err)
	} else {
		engine.AddMultiSink(b.built, c.ID, inputs, sink, c.options()...)
	}
}

// A subscription is one of the file's streams, found in its sender.
type subscription struct {
	path   yamlfile.Path
	fields []string
	input  input
}

// subscriptions gives a bolt's inputs in the order of the file, but for those that are wrong.
func (b *builder) subscriptions(bolt *component) (found []subscription) {
	for i, s := range b.Streams {
		offered, known := b.streams[s.From]
		if s.To != bolt.ID || !known {
			continue
		}
		path, g := yamlfile.Path{"streams", i}, s.Grouping
		from := offered[g.StreamID]
		if from == nil {
			b.file.Errorf(below(path, "grouping", "streamId"), "%s has no stream %q%s", s.From, g.StreamID,
				cmp.Or(yamlfile.Suggest(g.StreamID, sortedKeys(offered)), "; it declares no outputs"))
			continue
		}
		for j, field := range g.Args {
			if !slices.Contains(from.Fields(), field) {
				b.file.Errorf(below(path, "grouping", "args", j), "stream %q of %s has no field %q%s",
					g.StreamID, s.From, field, yamlfile.Suggest(field, from.Fields()))
			}
		}
		if g.Type == direct && b.component(s.From).kind == connector {
			b.file.Errorf(below(path, "grouping", "type"), "%s is a connector, and chooses no instance; use another grouping", s.From)
		}
		found = append(found, subscription{path, from.Fields(), g.of(from)})
	}
	return found
}

func (g grouping) of(s rows) input {
	switch g.Type {
	case localOrShuffle:
		return s.LocalOrShuffle()
	case byFields:
		return engine.ByFields(s, g.Args...)
	case all:
		return s.All()
	case global, lowest:
		return s.Global()
	case direct:
		return s.Direct()
	}
	return s.Shuffle()
}
