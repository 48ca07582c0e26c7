// Package multilang runs spouts and bolts that speak Storm's multilang protocol: JSON over standard input and output.
// Each instance has a process of its own, which is called its shell.
//
//	split := multilang.AddBolt(t, "split", engine.Command{Path: "python3", Args: []string{"split.py"}},
//		[]multilang.Output{{Fields: []string{"word"}}})
//	multilang.Feed(split, lines.Shuffle())
//	words := split.Stream("default")
package multilang

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/egret-stream/egret/engine"
	"github.com/egret-stream/egret/engine/internal/backstage"
	"github.com/egret-stream/egret/engine/internal/instance"
	"github.com/egret-stream/egret/internal/plan"
	"github.com/egret-stream/egret/internal/yamlfile"
)

const (
	defaultStream = "default"
	keyTick       = "topology.tick.tuple.freq.secs"
)

// An Output declares a stream. As in Storm, the topology does that, and not the shell.
type Output struct {
	Name   string // "default" if it is empty
	Fields []string
}

// A Shell is a multilang spout or bolt.
type Shell struct {
	engine.Component
	topology *engine.Topology
	command  engine.Command
	names    []string
	streams  []*engine.Stream[engine.Row]

	// A spout has none of these.
	bolt      *engine.Bolt
	bolts     *engine.InstanceValue[*slot]
	inputs    [][]string // the fields of each
	tickEvery time.Duration
}

// A slot lets handlers find their bolt. It has no Close, since the runtime closes the bolt as its operator.
type slot struct{ bolt bolt }

// AddSpout adds a shell spout, which is an [engine.AckedSpout]. The command's Parameters are added to the
// configuration that it is given.
func AddSpout(t *engine.Topology, name string, command engine.Command, outputs []Output, options ...engine.Option) *Shell {
	s := add(t, engine.AddBolt(t, name, options...), command, outputs)
	backstage.Operate(t, name, plan.AckedSpout, func(c context.Context, env *instance.Env, base instance.Operator) (instance.Operator, error) {
		session, err := s.start(c.(*engine.Context), env, false)
		return &spout{Operator: base, session: session}, err
	})
	return s
}

// AddBolt adds a shell bolt, which gets its inputs from [Feed]. The command's Parameters are added to the
// configuration that it is given, and "topology.tick.tuple.freq.secs" among them does what [Shell.SetTick] does.
func AddBolt(t *engine.Topology, name string, command engine.Command, outputs []Output, options ...engine.Option) *Shell {
	b := engine.AddBolt(t, name, options...)
	s := add(t, b, command, outputs)
	s.bolt = b
	s.bolts = engine.PerInstance(b, func(*engine.Context) (*slot, error) { return new(slot), nil })
	backstage.Operate(t, name, plan.Bolt, func(ctx context.Context, env *instance.Env, base instance.Operator) (instance.Operator, error) {
		c := ctx.(*engine.Context)
		session, err := s.start(c, env, true)
		if err != nil {
			return nil, err
		}
		return s.bolts.Get(c).bolt.open(session, base.(instance.Bolt)), nil
	})
	if every := command.Parameters[keyTick]; every != nil {
		seconds, err := strconv.ParseFloat(fmt.Sprint(every), 64)
		if err != nil {
			s.refuse("has %s set to %v; give a number of seconds", keyTick, every)
		} else {
			s.SetTick(time.Duration(seconds * float64(time.Second)))
		}
	}
	return s
}

func add(t *engine.Topology, component engine.Component, command engine.Command, outputs []Output) *Shell {
	s := &Shell{Component: component, topology: t, command: command}
	if command.Path == "" {
		s.refuse("has no command; give the Path of a program")
	}
	if _, err := engine.NewRow(command.Parameters); err != nil {
		s.refuse("has a parameter that it cannot be sent: %w", err)
	}
	for _, output := range outputs {
		name := cmp.Or(output.Name, defaultStream)
		s.names, s.streams = append(s.names, name), append(s.streams, engine.AddRowStream(s, name, output.Fields...))
	}
	return s
}

// Feed subscribes a shell bolt to an input. It receives each tuple as [engine.RowOf] gives it, in JSON.
func Feed[T any](s *Shell, input engine.Input[T]) {
	if s.IsSpout() {
		s.refuse("is a spout, and cannot have an input")
		return
	}
	stream := input.Stream()
	s.inputs = append(s.inputs, stream.Fields())
	engine.Handle(s.bolt, input, func(c *engine.Context, tuple T) error {
		return s.bolts.Get(c).bolt.take(engine.RowOf(stream, tuple))
	})
}

// SetTick has each instance of a bolt sent a tick tuple at an interval, and once more when the input has ended.
func (s *Shell) SetTick(every time.Duration) {
	if s.IsSpout() {
		s.refuse("is a spout, and only bolts get ticks")
		return
	}
	s.tickEvery = every
	s.bolt.OnTick(every, func(c *engine.Context) error { return s.bolts.Get(c).bolt.tick() })
}

// IsSpout reports whether the shell is a spout.
func (s *Shell) IsSpout() bool { return s.bolt == nil }

// Streams names the streams that it emits on.
func (s *Shell) Streams() []string { return slices.Clone(s.names) }

// Stream gives one of the streams that it emits on.
func (s *Shell) Stream(name string) *engine.Stream[engine.Row] {
	if i := slices.Index(s.names, name); i >= 0 {
		return s.streams[i]
	}
	s.refuse("has no stream %q%s", name, yamlfile.Suggest(name, s.names))
	stream := engine.AddRowStream(s, name) // so that building can go on, and find the other mistakes
	s.names, s.streams = append(s.names, name), append(s.streams, stream)
	return stream
}

func (s *Shell) refuse(format string, args ...any) {
	backstage.Refuse(s.topology, fmt.Errorf("%s %w", s.Name(), fmt.Errorf(format, args...)))
}
