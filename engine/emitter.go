package engine

import (
	"slices"
	"unsafe"

	"github.com/egret-stream/egret/engine/internal/instance"
	"github.com/egret-stream/egret/internal/plan"
	"github.com/egret-stream/egret/internal/schema"
)

// An emitter is one instance's end of a stream.
type emitter[T any] struct {
	stream   *Stream[T]
	env      *instance.Env
	output   *instance.Output
	ruler    schema.Ruler
	routes   []route[T]
	involved bool // the stream gives event times, or has fused handlers

	// Most streams have one subscriber, a common grouping and tuples that are quickly measured. Then sole is that route.
	sole *instance.Route
	hash func(T) uint64 // of its key, or nil if it shuffles

	// The tuple that a custom grouping is being asked about.
	tuple T
	size  int

	encoded []byte // the last that an isolated instance has emitted
}

type route[T any] struct {
	*instance.Route
	grouping[T]
	sendTo func(index int) // for a custom grouping
}

func (s *Stream[T]) newEmitter(c *Context) unsafe.Pointer {
	e := &emitter[T]{stream: s, env: c.env, output: c.env.Outputs[s.index], ruler: s.codec.Ruler()}
	e.involved = s.timeOf != nil || len(s.fused) > 0
	if c.env.Relay != nil {
		e.routes = []route[T]{{Route: e.output.Routes[0], grouping: grouping[T]{kind: toContainer}}}
		return unsafe.Pointer(e)
	}
	for _, r := range e.output.Routes {
		i := slices.IndexFunc(s.subscribers, func(sub subscriber[T]) bool { return sub.bolt == r.Component && sub.input == r.Input })
		typed := route[T]{Route: r, grouping: s.subscribers[i].grouping}
		typed.sendTo = func(index int) {
			typed.check(index)
			e.put(r.To(index), e.tuple, e.size)
		}
		e.routes = append(e.routes, typed)
	}
	if len(e.routes) == 1 && e.routes[0].kind <= byFields && !e.involved && e.ruler.Simple() {
		e.sole, e.hash = e.routes[0].Route, e.routes[0].hash
	}
	return unsafe.Pointer(e)
}

func (r route[T]) check(index int) {
	if index < 0 || index >= r.Instances() {
		instance.Refuse("the custom grouping of %s chose instance %d of %d", r.Component, index, r.Instances())
	}
}

// anyone is the target of a tuple whose sender does not choose.
const anyone = -1

// emitSole is the path of most tuples: emit, cut down to a stream with a sole route whose batch is open. It makes no
// call but that for the key's hash, until the batch is full.
func (s *Stream[T]) emitSole(c *Context, tuple T) {
	if c.emitting == s.owner && !c.env.Tentative {
		e := (*emitter[T])(c.emitters[s.index])
		var lane *instance.Lane
		size := e.ruler.SimpleSize(unsafe.Pointer(&tuple))
		switch {
		case e.sole == nil || size >= plan.MaxTupleSize:
		case e.hash == nil:
			lane = e.sole.Same()
		default:
			lane = e.sole.OpenOwner(e.hash(tuple))
		}
		if lane != nil {
			e.output.Emitted++
			if *(*T)(lane.Value(unsafe.Sizeof(tuple))) = tuple; lane.Add(c.env, size) {
				lane.Complete(c.env)
			}
			return
		}
	}
	s.emit(c, tuple, anyone, false)
}

// emit sends any tuple. One that is bare has only to be routed.
func (s *Stream[T]) emit(c *Context, tuple T, target int, bare bool) {
	if c.emitting != s.owner || s.direct && target == anyone {
		s.emitter(c) // which refuses the first
		instance.Refuse("stream %q has a direct grouping; emit with EmitTo", s.name())
	}
	e := (*emitter[T])(c.emitters[s.index])
	size := e.ruler.Size(unsafe.Pointer(&tuple))
	if size >= plan.MaxTupleSize {
		size = e.measure(tuple)
	}
	if !bare && (e.involved || e.env.Tentative) {
		e.emitInvolved(c, tuple, target)
		return
	}
	e.output.Emitted++
	for i := range e.routes {
		var lane *instance.Lane
		switch r := &e.routes[i]; r.kind {
		case byFields:
			hash := r.hash(tuple)
			if lane = r.Owner(hash); lane.Closed() {
				lane.Await()
			}
			lane.SetHash(hash)
		case byShuffle, byLocalOrShuffle:
			if lane = r.Same(); lane == nil {
				lane = r.Any()
			}
		default:
			e.spread(r, tuple, size, target)
			continue
		}
		if *(*T)(lane.Value(unsafe.Sizeof(tuple))) = tuple; lane.Add(e.env, size) {
			lane.Complete(e.env)
		}
	}
}

// spread is emit for the other groupings.
func (e *emitter[T]) spread(r *route[T], tuple T, size, target int) {
	switch r.kind {
	case toAll:
		for task := range r.Tasks() {
			e.put(r.To(task), tuple, size)
		}
	case toContainer:
		e.encoded = e.stream.codec.Append(e.encoded[:0], &tuple)
		e.env.Relay(e.stream.index, target, e.encoded)
	case byCustom:
		e.tuple, e.size = tuple, size
		r.choose(tuple, r.Instances(), r.sendTo)
	default:
		e.put(r.To(max(target, 0)), tuple, size)
	}
}

func (e *emitter[T]) put(lane *instance.Lane, tuple T, size int) {
	if *(*T)(lane.Value(unsafe.Sizeof(tuple))) = tuple; lane.Add(e.env, size) {
		lane.Complete(e.env)
	}
}

// measure estimates a tuple's size. It finds that of a large one exactly, and refuses the tuple if need be.
func (e *emitter[T]) measure(tuple T) int {
	size := e.stream.codec.Size(&tuple)
	if size > plan.MaxTupleSize {
		size = len(e.stream.codec.Append(nil, &tuple))
	}
	if size > plan.MaxTupleSize {
		instance.Refuse("%s emits a tuple of %d bytes on stream %q, and the limit is %d (64 MiB); send a reference to the data",
			e.stream.owner.Name(), size, e.stream.name(), plan.MaxTupleSize)
	}
	return size
}

func (e *emitter[T]) emitInvolved(c *Context, tuple T, target int) {
	s := e.stream
	if s.timeOf != nil {
		t, err := nanos(s.timeOf(tuple))
		if err != nil {
			instance.Refuse("%w", err)
		}
		e.env.Stamp(t)
	}
	if e.env.Tentative {
		e.emitLater(c, tuple, target)
	} else {
		s.emit(c, tuple, target, true)
	}
	for _, handle := range s.fused {
		if err := handle(c, tuple); err != nil {
			instance.Refuse("%w", err)
		}
	}
}

// emitLater emits a tuple if the call at hand succeeds. The user's groupings are tried on it now, while a failure of
// theirs can still be the call's.
func (e *emitter[T]) emitLater(c *Context, tuple T, target int) {
	for _, r := range e.routes {
		if r.hash != nil {
			r.hash(tuple)
		} else if r.choose != nil {
			r.choose(tuple, r.Instances(), r.check)
		}
	}
	anchors, at := e.env.Anchor(nil), e.env.Time()
	e.env.Anchor(anchors)
	e.env.Defer(func() {
		defer e.env.Anchor(e.env.Anchor(anchors))
		e.env.WithTime(at, func() { e.stream.emit(c, tuple, target, true) })
	}, nil)
}
