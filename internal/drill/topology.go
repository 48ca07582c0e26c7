package drill

import (
	"slices"

	"github.com/egret-stream/egret/engine"
	"github.com/egret-stream/egret/internal/plan"
	"github.com/egret-stream/egret/internal/sim/scenario"
)

// topology builds the scenario's components, whose instances each declare the given size.
func (st *stage) topology(size plan.Resources) (*engine.Topology, error) {
	t := engine.New("drill")
	streams := map[string]*engine.Stream[tuple]{}
	for i, c := range st.scenario.Components {
		options := []engine.Option{engine.Parallelism(c.Parallelism), engine.Resources(size.CPU, size.Memory)}
		var inputs []*engine.Stream[tuple]
		for _, from := range c.From {
			inputs = append(inputs, streams[from])
		}
		switch {
		case c.IsSource():
			streams[c.Name] = st.addSource(t, i, options...)
		case c.Keyed:
			keys, err := newKeyring(st.scenario, i)
			if err != nil {
				return nil, err
			}
			// Each key has a count, so that checkpoints and moves have state to carry.
			keyed := engine.AddKeyedBolt[uint32, int64](t, c.Name, options...)
			workers, out := st.equip(keyed.Bolt, i)
			for _, in := range inputs {
				engine.HandleKeyed(keyed, engine.Fields(in, keys.key), func(c *engine.Context, count *int64, _ tuple) error {
					*count++
					return workers.Get(c).handle(c, out)
				})
			}
			streams[c.Name] = out
		default:
			bolt := engine.AddBolt(t, c.Name, options...)
			workers, out := st.equip(bolt, i)
			for _, in := range inputs {
				engine.Handle(bolt, in.Shuffle(), func(c *engine.Context, _ tuple) error { return workers.Get(c).handle(c, out) })
			}
			streams[c.Name] = out
		}
	}
	return t, nil
}

// equip gives a bolt its workers and, if another reads from it, its output.
func (st *stage) equip(bolt *engine.Bolt, component int) (workers *engine.InstanceValue[*worker], out *engine.Stream[tuple]) {
	s, name := st.scenario, bolt.Name()
	workers = st.workers(bolt, component)
	if !slices.ContainsFunc(s.Components, func(c scenario.Component) bool { return slices.Contains(c.From, name) }) {
		return workers, nil
	}
	out = engine.AddStream[tuple](bolt, "default")
	setsBurst := func(e scenario.Event) bool { return e.Set[name].Burst > 0 }
	if s.Components[component].Burst > 0 || slices.ContainsFunc(s.Events, setsBurst) {
		bolt.OnTick(beatEvery, func(c *engine.Context) error {
			workers.Get(c).tick(c, out)
			return nil
		})
	}
	return workers, out
}
