// Package engine is how a Go program describes a topology and becomes one.
//
// A topology is a graph of spouts, which read input, and bolts, which process it, joined by typed streams:
//
//	t := engine.New("wordcount")
//	lines := engine.AddSpout(t, "lines", file.Lines("books"))
//
//	split := engine.AddBolt(t, "split")
//	words := engine.AddStream[string](split, "words")
//	engine.Handle(split, lines.Shuffle(), func(c *engine.Context, line string) error {
//		for word := range strings.FieldsSeq(line) {
//			words.Emit(c, word)
//		}
//		return nil
//	})
//
//	engine.Main(t)
//
// Every container runs the same program, so it must build the same topology each time. Mistakes in building one are
// collected, and reported together by [Main].
//
// Each instance of a component runs in a goroutine of its own, and all instances in a container share the functions
// given here. What an instance needs for itself belongs in keyed state ([AddKeyedBolt]), which is checkpointed and
// moves with its keys, or in a [PerInstance] value, which is neither.
package engine

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/egret-stream/egret/engine/internal/backstage"
	"github.com/egret-stream/egret/engine/internal/instance"
	"github.com/egret-stream/egret/healthmgr"
	"github.com/egret-stream/egret/internal/plan"
	"github.com/egret-stream/egret/internal/schema"
	"github.com/egret-stream/egret/metricsmgr"
)

// A Topology is a graph of spouts and bolts that is being described.
type Topology struct {
	door
	name         string
	guarantee    Guarantee
	config       plan.Config
	components   []*component
	deadLetters  *Bolt
	writeLetter  func(*Context, DeadLetter) error
	stages       healthmgr.Stages
	self         *Command // starts this program for an isolated instance; nil unless it is known to get to Main
	metricsSinks map[string]metricsmgr.Sink
	migrations   map[string][]schema.Migration // by component
	errs         []error
}

// New starts a topology. `egret submit` can give it another name.
func New(name string) *Topology {
	t := &Topology{name: name, config: plan.Config{}, migrations: map[string][]schema.Migration{}}
	t.door = backstage.NewDoor(t.build, func(mistake error) { t.errs = append(t.errs, mistake) }, t.operate)
	return t
}

type door = backstage.Door

// A Guarantee says what a failure may do to a topology's output.
type Guarantee string

const (
	// EffectivelyOnce rolls back to the last checkpoint, and sinks publish only what a checkpoint covers.
	// It is the default where every spout has splits.
	EffectivelyOnce Guarantee = "effectively-once"
	// AtLeastOnce loses nothing, and may repeat output. Sinks publish at once.
	AtLeastOnce Guarantee = "at-least-once"
	// AtMostOnce repeats nothing, and may lose a few seconds of input, and of its effects on state.
	AtMostOnce Guarantee = "at-most-once"
)

// SetGuarantee chooses the topology's guarantee.
func (t *Topology) SetGuarantee(g Guarantee) { t.guarantee = g }

// SetCheckpointInterval sets the time between checkpoints, which is 5 s by default.
func (t *Topology) SetCheckpointInterval(d time.Duration) {
	t.SetConfig(plan.KeyCheckpointInterval, d.String())
}

// SetConfig sets a default for [Context.Config], which `egret submit` and `egret update` can override. A key of the
// form "component:key" applies to one component. Keys that start with "egret." are the engine's own settings.
func (t *Topology) SetConfig(key, value string) { t.config[key] = value }

// ExtendAutopilot adds detectors, diagnosers and resolvers of the topology's own, which go before the built-in ones.
func (t *Topology) ExtendAutopilot(stages healthmgr.Stages) { t.stages = t.stages.Then(stages) }

func (t *Topology) operate(name string, kind plan.Kind, wrap backstage.Wrap) {
	for _, c := range slices.Backward(t.components) {
		if c.Name() == name {
			c.plan.Kind, c.wrap = kind, wrap
			return
		}
	}
}

func (t *Topology) failf(format string, args ...any) {
	t.errs = append(t.errs, fmt.Errorf(format, args...))
}

// build checks the topology, and adapts it to the runtime.
func (t *Topology) build() (*instance.Program, error) {
	backstage.Prepare(t)
	t.wireDeadLetters()
	logical := plan.Logical{Name: t.name, Guarantee: plan.Guarantee(t.guarantee), Config: t.config}
	for _, c := range t.components {
		logical.Components = append(logical.Components, c.describe())
	}
	if logical.Guarantee == "" {
		logical.Guarantee = plan.EffectivelyOnce
		if slices.ContainsFunc(logical.Components, func(c plan.Component) bool { return c.Kind == plan.AckedSpout }) {
			logical.Guarantee = plan.AtLeastOnce
		}
	}
	for _, c := range t.components {
		if c.unknown {
			return nil, errors.Join(t.errs...) // any more would follow from that
		} else if c.external != nil && c.plan.State != "" && c.describe().State == "" && len(c.handlers) > 0 {
			t.failf("%s keeps state, and none of its inputs is grouped by fields; group one by the state's key", c.Name())
		}
	}
	sorted, err := logical.Sorted()
	if err := errors.Join(append(slices.Clip(t.errs), err, t.checkMigrations(&logical))...); err != nil {
		return nil, err
	}
	program, components := &instance.Program{Logical: sorted}, []*component(nil)
	for _, p := range sorted.Components {
		c := t.components[logical.Index(p.Name)]
		program.Components, components = append(program.Components, &c.definition), append(components, c)
	}
	if err := errors.Join(t.spreadTime(sorted, components)...); err != nil {
		return nil, err
	}
	return program, nil
}
