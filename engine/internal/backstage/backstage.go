// Package backstage lets the packages that are built on engine reach what it does not export.
package backstage

import (
	"context"
	"slices"

	"github.com/egret-stream/egret/engine/internal/instance"
	"github.com/egret-stream/egret/internal/plan"
)

// A Door is embedded in engine.Topology, to which it adds nothing that users can see.
type Door struct {
	build    func() (*instance.Program, error)
	refuse   func(error)
	operate  func(component string, kind plan.Kind, wrap Wrap)
	pending  []func()
	oneClock []string
}

// NewDoor makes the door of a topology.
func NewDoor(build func() (*instance.Program, error), refuse func(error), operate func(string, plan.Kind, Wrap)) Door {
	return Door{build: build, refuse: refuse, operate: operate}
}

func (d *Door) door() *Door { return d }

// A Topology is an *engine.Topology.
type Topology interface{ door() *Door }

// Build checks a topology, and adapts it to the runtime.
func Build(t Topology) (*instance.Program, error) { return t.door().build() }

// BeforeBuild has f called when the topology is about to be built, and may still add to it.
func BeforeBuild(t Topology, f func()) { t.door().pending = append(t.door().pending, f) }

// Prepare calls what BeforeBuild has been given since the last time.
func Prepare(t Topology) {
	pending := t.door().pending
	t.door().pending = nil
	for _, f := range pending {
		f()
	}
}

// OneClock makes it a mistake for only some of a bolt's inputs to have event time.
func OneClock(t Topology, bolt string) { t.door().oneClock = append(t.door().oneClock, bolt) }

// HasOneClock reports whether OneClock has been called for a bolt.
func HasOneClock(t Topology, bolt string) bool { return slices.Contains(t.door().oneClock, bolt) }

// Refuse adds to the mistakes that building a topology will report.
func Refuse(t Topology, mistake error) { t.door().refuse(mistake) }

// A Wrap makes an instance's operator around the one that the engine has made. c is the instance's *engine.Context.
type Wrap func(c context.Context, env *instance.Env, base instance.Operator) (instance.Operator, error)

// Operate turns the bolt that was last added under a name into a component of some kind, with operators from wrap.
// Its instances are never isolated.
func Operate(t Topology, bolt string, kind plan.Kind, wrap Wrap) { t.door().operate(bolt, kind, wrap) }
