package engine

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"slices"
	"time"

	"github.com/egret-stream/egret/engine/internal/instance"
	"github.com/egret-stream/egret/engine/internal/process"
	"github.com/egret-stream/egret/engine/internal/stmgr"
	"github.com/egret-stream/egret/internal/launch"
	"github.com/egret-stream/egret/internal/plan"
	"github.com/egret-stream/egret/internal/yamlfile"
)

// A Command is a program that runs a component's instances, one in each process. It must be on every node.
type Command struct {
	Path string // looked up in PATH if it has no slash
	Args []string
	Dir  string
	Env  []string // added to the container's

	// Class chooses one of the program's components, and Parameters, whose values may be what those of a [Row] may,
	// set it up.
	Class      string
	Parameters map[string]any
}

func (c Command) component() process.Component {
	return process.Component{Class: c.Class, Parameters: c.Parameters, Command: func() *exec.Cmd {
		cmd := exec.Command(c.Path, c.Args...)
		cmd.Dir = c.Dir
		cmd.Env = slices.Concat(cmd.Environ(), []string{launch.EnvDescribe + "="}, c.Env)
		return cmd
	}}
}

// A Process is a spout or a bolt that is written with one of the SDKs for other languages.
type Process struct {
	*component
	streams []*Stream[Row]
	err     error
}

// AddProcess runs a command to ask what kind of component it is and what it emits, and adds that component.
func AddProcess(t *Topology, name string, command Command, options ...Option) *Process {
	p := &Process{component: t.add(name, plan.Bolt, options, nil)}
	p.external = new(command.component())
	if p.err = instance.Guard(p.describe); p.err != nil {
		t.failf("%s: %w", name, p.err)
		p.unknown = true
	}
	return p
}

func (p *Process) describe() error {
	c, silent := p.external, slog.New(slog.DiscardHandler)
	client, err := process.Start(context.Background(), c.Command(), c.Class, c.Parameters, 15*time.Second, silent)
	if stack := instance.StackOf(err); stack != "" {
		return fmt.Errorf("%w\n%s", err, stack)
	} else if err != nil {
		return err
	}
	client.Close()
	hello := client.Hello
	p.plan.Kind = plan.Kind(process.Get[string](hello, "kind"))
	if layout := process.Get[string](hello, "layout"); p.plan.Kind != plan.Bolt && !p.IsSpout() ||
		process.Layout(layout) != process.Rows && process.Layout(layout) != process.Columns {
		process.Violation("it is of kind %q, with the layout %q", p.plan.Kind, layout)
	}
	for _, s := range process.Maps(hello, "streams") {
		p.streams = append(p.streams, AddRowStream(p, process.Get[string](s, "name"), process.List[string](s, "fields")...))
	}
	switch state := process.Get[string](hello, "state"); {
	case p.plan.Kind == plan.Spout:
		source := &process.Source{Component: *c, Config: func() plan.Config { return p.topology.config.For(p.Name()) }}
		p.plan.State, p.definition.Splits = "process:"+state, source.Splits
		if process.Get[bool](hello, "backlog") {
			p.definition.Backlog = source.Backlog
		}
	case p.plan.Kind == plan.Bolt && state != "":
		p.plan.State = "process:" + state
	}
	if p.plan.Kind == plan.Bolt {
		p.definition.Tick = max(process.Get[time.Duration](hello, "tick"), 0)
	}
	return nil
}

// Err says why the command could not tell what it is. That is also among the topology's mistakes.
func (p *Process) Err() error { return p.err }

// IsSpout reports whether the process is a spout.
func (p *Process) IsSpout() bool { return p.plan.IsSpout() }

// Streams names the streams that it emits on.
func (p *Process) Streams() []string {
	var names []string
	for _, s := range p.streams {
		names = append(names, s.name())
	}
	return names
}

// Stream gives one of the streams that it emits on.
func (p *Process) Stream(name string) *Stream[Row] {
	if i := slices.Index(p.Streams(), name); i >= 0 {
		return p.streams[i]
	} else if !p.unknown {
		p.topology.failf("%s has no stream %q%s", p.Name(), name, yamlfile.Suggest(name, p.Streams()))
	}
	s := AddRowStream(p, name) // so that building can go on, and find the other mistakes
	s.fields, p.streams = nil, append(p.streams, s)
	return s
}

// Feed subscribes a process to an input. It receives each tuple as [RowOf] gives it. A process that keeps state needs
// an input that is grouped by fields.
func Feed[T any](p *Process, input Input[T]) {
	if p.IsSpout() {
		p.topology.failf("%s is a spout, and cannot have an input", p.Name())
		return
	}
	subscribe(p.component, input.input(), nil)
}

// Isolated runs each instance of a component in a process of its own, as the setting "COMPONENT:egret.isolation" does
// if it is "process". The process is this program, started again. It costs speed, and lets an instance that hangs or
// crashes be ended alone. It takes [Main], and a bolt from [AddAsyncBolt] ignores it.
func Isolated() Option {
	return func(c *component) { c.topology.SetConfig(c.Name()+":"+plan.KeyIsolation, plan.Process) }
}

// process gives the program that is to run a new instance, or nil if that runs here.
func (c *component) process(env *instance.Env) *process.Component {
	if c.external != nil || c.wrap != nil || env.Relay != nil || c.topology.self == nil || env.Settings().Isolation != plan.Process {
		return c.external
	} else if c.definition.Concurrency > 0 {
		env.Logger.Warn("it has calls in flight together, so it stays in its container")
		return nil
	}
	self := *c.topology.self
	self.Class = c.Name()
	return new(self.component())
}

// thisProgram gives the command that starts the running program again.
func thisProgram() *Command {
	path, err := os.Executable()
	if err != nil {
		path = os.Args[0]
	}
	return &Command{Path: path, Args: os.Args[1:]}
}

// openProcess makes the operator of an instance that runs as a process.
func (c *component) openProcess(ctx *Context, program process.Component) (instance.Operator, error) {
	ctx.openEmitters()
	w := process.Wiring{Shell: &boltOperator{operator: operator{ctx}}, Trace: c.letters != nil || ctx.env.EventTime()}
	for _, h := range c.handlers {
		w.Inputs = append(w.Inputs, h.Input)
	}
	for _, s := range c.streams {
		w.Outputs = append(w.Outputs, s.output(ctx))
	}
	return process.Open(ctx.env, program, w)
}

// output gives the way in for tuples that a process has emitted. An isolated instance has already given them their
// times, and called the fused handlers.
func (s *Stream[T]) output(c *Context) process.Output {
	isolated := s.owner.external == nil
	plain := s.timeOf == nil && len(s.fused) == 0
	return process.Output{Fields: len(s.fields), Pool: s.owner.definition.Streams[s.index], Emit: func(v stmgr.Values, from, to, target int) {
		if target != anyone {
			s.checkTarget(c, target)
		}
		for _, tuple := range v.(*values[T]).tuples[from:to] {
			if target == anyone && plain {
				s.emitSole(c, tuple)
			} else {
				s.emit(c, tuple, target, isolated)
			}
		}
	}}
}
