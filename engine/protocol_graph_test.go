package engine

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"sync/atomic"
	"time"
)

// An item is the tuple of the protocol test. Path names its split and the bolts that it has been through, so Path
// and Seq identify it.
type item struct {
	Key, Seq int
	Path     string
	Ordered  bool // it has only been routed by its key
}

func (i item) String() string { return fmt.Sprintf("item %s #%d", i.Path, i.Seq) }

type tally struct {
	N       int
	Last    map[string]int // by path
	Ballast []byte
}

// A graph is a random topology, with what an undisturbed run of it must put out.
type graph struct {
	topology  *Topology
	guarantee Guarantee
	resizable []string
	sink      *memorySink[string]
	queue     *memoryQueue // if one of the spouts is acked
	want      map[string]int
	failNext  atomic.Bool // has the next call of a bolt fail
}

type node struct {
	stream *Stream[item]
	items  []item // all that it emits
	read   bool
}

func randomGraph(r *rand.Rand) *graph {
	g := &graph{topology: New("random"), sink: newMemorySink[string](), want: map[string]int{}}
	g.guarantee = pick(r, EffectivelyOnce, EffectivelyOnce, EffectivelyOnce, EffectivelyOnce, AtLeastOnce, AtLeastOnce, AtMostOnce)
	t := g.topology
	t.SetGuarantee(g.guarantee)
	t.SetCheckpointInterval(pick(r, 20*time.Millisecond, 200*time.Millisecond, time.Second))
	t.SetConfig("egret.heartbeat_timeout", "2s")
	t.SetConfig("egret.message_timeout", "5s")
	t.SetConfig("egret.max_spout_pending", pick(r, "3", "100"))
	t.SetConfig("egret.marker_timeout", "24h") // so that a deadlock is not mended by a restore

	var nodes []*node
	for s := range 1 + r.IntN(2) {
		nodes = append(nodes, g.addSpout(r, fmt.Sprint("spout", s), s == 0 && g.guarantee == AtLeastOnce && r.IntN(2) == 0))
	}
	for b := range 1 + r.IntN(4) {
		inputs := []*node{pick(r, nodes...)}
		if other := pick(r, nodes...); other != inputs[0] {
			inputs = append(inputs, other)
		}
		nodes = append(nodes, g.addBolt(r, fmt.Sprint("bolt", b), inputs))
	}
	formatter := AddBolt(t, "format", Parallelism(1+r.IntN(2)))
	lines := AddStream[string](formatter, "lines")
	for _, n := range nodes {
		if !n.read {
			Handle(formatter, n.stream.Shuffle(), func(c *Context, i item) error { lines.Emit(c, i.String()); return nil })
			for _, i := range n.items {
				g.want[i.String()]++
			}
		}
	}
	AddSink(t, "sink", lines.LocalOrShuffle(), g.sink, Parallelism(1+r.IntN(2)))
	g.resizable = append(g.resizable, "format", "sink")
	return g
}

func (g *graph) addSpout(r *rand.Rand, name string, acked bool) *node {
	n, source := new(node), &memorySource[item]{splits: map[string][]item{}, every: pick(r, 0, 30*time.Millisecond, 100*time.Millisecond)}
	for s := range 1 + r.IntN(4) {
		split := fmt.Sprint(name, "/", s)
		source.splits[split] = []item{}
		for seq := range r.IntN(80) {
			i := item{Key: min(r.IntN(40), r.IntN(40)), Seq: seq, Path: split, Ordered: !acked}
			source.splits[split], n.items = append(source.splits[split], i), append(n.items, i)
		}
	}
	if r.IntN(3) == 0 {
		source.late, source.lateAt = name+"/0", time.Now().Add(3*time.Second)
	}
	if acked {
		g.queue = newMemoryQueue(n.items, source.every/2)
		n.stream = AddAckedSpout(g.topology, name, g.queue.open, Parallelism(1+r.IntN(3)))
	} else {
		n.stream = AddSpout(g.topology, name, source, Parallelism(1+r.IntN(3)))
	}
	g.resizable = append(g.resizable, name)
	return n
}

func (g *graph) addBolt(r *rand.Rand, name string, inputs []*node) *node {
	var (
		n       = new(node)
		keyed   = r.IntN(3) > 0
		cost    = pick(r, 0, 0, time.Millisecond, 10*time.Millisecond)
		spread  = pick(r, 1, 1, 3)
		options = []Option{Parallelism(1 + r.IntN(3)), KeyGroups(pick(r, 8, 64))}
	)
	// Each item becomes none, one or two.
	derive := func(i item, emit func(item)) {
		for copy := range []int{1, 2, 0}[(i.Key+i.Seq)%spread] {
			emit(item{i.Key, i.Seq, fmt.Sprint(i.Path, ">", name, ".", copy), i.Ordered && keyed})
		}
	}
	work := func(c *Context, i item) error {
		time.Sleep(cost)
		derive(i, func(out item) { n.stream.Emit(c, out) })
		if g.failNext.CompareAndSwap(true, false) {
			return errors.New("an injected error")
		}
		return nil
	}
	if r.IntN(4) == 0 {
		options = append(options, OnError(ErrorPolicy{Retries: 1, Backoff: time.Millisecond}))
	}
	for _, in := range inputs {
		in.read = true
		for _, i := range in.items {
			derive(i, func(out item) { n.items = append(n.items, out) })
		}
	}
	g.resizable = append(g.resizable, name)
	if keyed {
		n.stream = AddStream[item](g.addKeyed(r, name, inputs, options, work), "items")
		return n
	}
	b := AddBolt(g.topology, name, options...)
	n.stream = AddStream[item](b, "items")
	for _, in := range inputs {
		custom := in.stream.Custom(func(i item, n int, send func(int)) { send(i.Seq % n) })
		Handle(b, pick[Input[item]](r, in.stream.Shuffle(), in.stream.LocalOrShuffle(), in.stream.Global(), custom, byKey(in.stream)), work)
	}
	return n
}

// addKeyed adds a bolt that counts each key's items into a sink of its own, and says so if they are out of order.
func (g *graph) addKeyed(r *rand.Rand, name string, inputs []*node, options []Option, work func(*Context, item) error) Component {
	b := AddKeyedBolt[int, tally](g.topology, name, options...)
	counts, totals := AddStream[string](b, "counts"), map[int]int{}
	ballast := 0
	if r.IntN(25) == 0 {
		ballast = 150 << 10 // so that a change takes several steps
	}
	for _, in := range inputs {
		HandleKeyed(b, byKey(in.stream), func(c *Context, s *tally, i item) error {
			if s.Last == nil {
				s.Last, s.Ballast = map[string]int{}, make([]byte, ballast)
			}
			if last, seen := s.Last[i.Path]; seen && i.Ordered && i.Seq <= last {
				counts.Emit(c, fmt.Sprintf("disorder at %s: %v after #%d", name, i, last))
			}
			s.N, s.Last[i.Path] = s.N+1, i.Seq
			counts.Emit(c, fmt.Sprint("count ", name, " ", i.Key, " ", s.N))
			return work(c, i)
		})
		for _, i := range in.items {
			totals[i.Key]++
			g.want[fmt.Sprint("count ", name, " ", i.Key, " ", totals[i.Key])]++
		}
	}
	AddSink(g.topology, name+"-sink", counts.Shuffle(), g.sink)
	g.resizable = append(g.resizable, name+"-sink")
	return b
}

func byKey(s *Stream[item]) Keyed[int, item] { return Fields(s, func(i item) int { return i.Key }) }

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }
