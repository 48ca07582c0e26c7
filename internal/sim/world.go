package sim

import (
	"math/rand/v2"
	"strconv"
	"time"

	"github.com/egret-stream/egret/healthmgr"
	"github.com/egret-stream/egret/internal/plan"
	"github.com/egret-stream/egret/internal/sim/scenario"
)

// masterAway is how many seconds a killed master takes to be replaced.
const masterAway = 10

// A world is the truth about a topology and its cluster. Its times are seconds from the start.
type world struct {
	scenario *scenario.Scenario
	workload *scenario.Workload
	state    *scenario.State // of the present second
	phase    int             // of the workload, when the components were last rated
	random   *rand.Rand
	engine   plan.Settings
	downtime time.Duration // of each change, for a model whose changes are restarts

	logical    *plan.Logical
	splits     map[string][]string
	deployment // the one that runs
	next       *change
	progress   healthmgr.Change // of the last action
	generation int
	components []component
	sizes      []int
	capacities []float64

	slowed     map[*scenario.Event]string // the node of each slow event that has begun
	masterBack int
	downUntil  int // the topology is being restored
	unmeasured int // the last second for which the master lacks metrics
	committed  int // when the last checkpoint was
	stalled    int // since when an instance has hung, or -1
	restores   int // since the last checkpoint
	failure    string

	observation healthmgr.Observation
}

// A component is a source or a bolt.
type component struct {
	*scenario.Component
	settings  *scenario.Settings // as of now
	inputs    []int
	instances []instance
	input     *input  // nil for a bolt
	shards    *shards // nil unless it is keyed

	// limit is the tuples a second that it can take in, and unaided the same without the ceiling.
	limit, unaided float64
	slowest        float64 // the least capacity of an instance
	// in and out are the tuples that it takes, and sends to each reader, for each one that a component originates.
	// Sources originate tuples, and so does a bolt when it releases a burst.
	in, out []float64

	held, released float64 // output that waits for the next burst, and for its readers
	flow           flow
	taken          float64 // during this second
	sent, unsent   float64 // whole tuples during this second, and the fraction left over
}

// An instance is one task of a component.
type instance struct {
	task     plan.TaskID
	node     string
	stall    *scenario.Event // that has made it hang
	capacity float64         // tuples a second
	share    float64         // of a keyed component's tuples
	progress float64         // of its present tuple, from 0 to 1
	usage
}

// usage is how an instance has spent the present second.
type usage struct {
	tuples        float64
	busy, blocked float64
	pressed       float64 // with a full queue
}

// newWorld starts a topology in at least so many containers.
func newWorld(s *scenario.Scenario, seed uint64, fewest int) (*world, error) {
	n := len(s.Components)
	w := &world{
		scenario: s, workload: scenario.NewWorkload(s, seed), random: rand.New(rand.NewPCG(seed, 0x65677265)),
		engine: plan.Config{}.Settings(""), logical: &plan.Logical{Guarantee: plan.EffectivelyOnce},
		splits: map[string][]string{}, slowed: map[*scenario.Event]string{}, stalled: -1,
		components: make([]component, n), sizes: make([]int, n), capacities: make([]float64, n),
	}
	w.state = w.workload.At(0)
	for i := range s.Components {
		c := &w.components[i]
		*c = component{Component: &s.Components[i], settings: &w.state.Settings[i], in: make([]float64, n), out: make([]float64, n)}
		for _, from := range c.From {
			c.inputs = append(c.inputs, s.Index(from))
		}
		if c.IsSource() {
			c.input = newInput(c.Splits, c.Backlog.Seconds(), c.settings.MeanRate(0))
			for split := range c.Splits {
				w.splits[c.Name] = append(w.splits[c.Name], strconv.Itoa(split))
			}
		} else if c.Keyed {
			c.shards = newShards(w.random)
		}
		w.logical.Components = append(w.logical.Components, c.describe())
	}
	return w, w.submit(fewest)
}

func (c *component) describe() plan.Component {
	const stream = "default"
	lc := plan.Component{Name: c.Name, Kind: plan.Bolt, Parallelism: c.Parallelism, Outputs: []plan.Stream{{Name: stream}}}
	grouping := plan.Shuffle
	if c.IsSource() {
		lc.Kind = plan.Spout
	} else if c.Keyed {
		grouping, lc.KeyGroups = plan.Fields, plan.DefaultKeyGroups
	}
	for _, from := range c.From {
		lc.Inputs = append(lc.Inputs, plan.Input{From: from, Stream: stream, Grouping: grouping})
	}
	return lc
}

// tick runs one second.
func (w *world) tick(second int) {
	w.state = w.workload.At(second)
	if w.state.Phase != w.phase {
		w.followEvents()
		w.rate()
	}
	w.followChange()
	w.followCheckpoints()
	for i := range w.components {
		c := &w.components[i]
		if c.input != nil {
			c.input.arrive(w.state.Load[i])
		} else if period := seconds(c.settings.Burst); c.held > 0 && (period == 0 || second%period == 0) {
			c.held, c.released = 0, c.released+c.held
		}
		c.taken = 0
		for j := range c.instances {
			c.instances[j].usage = usage{}
		}
	}
	for left := 1.0; left > tiny && !w.down(); {
		left -= w.advance(left)
	}
	for i := range w.components {
		w.components[i].endSecond(w.masterBack <= second && !w.state.MetricsMissing)
	}
}

func (w *world) down() bool { return w.state.Second < w.downUntil }

// followEvents begins and ends the faults that the workload leaves to whatever runs it.
func (w *world) followEvents() {
	second := w.state.Second
	for i := range w.scenario.Events {
		switch e := &w.scenario.Events[i]; {
		case seconds(e.At) != second:
		case e.Slow != nil:
			w.slowed[e] = w.first(e.Slow.HostOf).node
		case e.Stall != "":
			w.first(e.Stall).stall = e
		case e.Kill != "":
			w.masterBack = max(w.masterBack, second+max(masterAway, seconds(e.For)))
			w.unmeasured = max(w.unmeasured, w.masterBack)
			for _, c := range w.components {
				if c.shards != nil {
					c.shards.forget()
				}
			}
		}
	}
}

func (w *world) first(component string) *instance {
	return &w.components[w.scenario.Index(component)].instances[0]
}

// speed is 1 for a healthy node.
func (w *world) speed(node string) float64 {
	speed := 1.0
	for e, slowed := range w.slowed {
		if slowed == node && e.Active(w.now()) {
			speed = min(speed, e.Slow.Speed)
		}
	}
	return speed
}

func (w *world) now() time.Duration { return time.Duration(w.state.Second) * time.Second }

func (w *world) sample() scenario.Sample {
	s := scenario.Sample{State: w.state, Parallelism: w.sizes, Containers: len(w.plan.Containers), Capacity: w.capacities}
	for i := range w.components {
		c := &w.components[i]
		if w.capacities[i] = c.limit; w.down() {
			w.capacities[i] = 0
		}
		if c.input != nil {
			s.Lag = max(s.Lag, c.input.lag)
		}
	}
	return s
}

func seconds(d time.Duration) int { return int(d / time.Second) }
