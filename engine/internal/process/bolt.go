package process

import (
	"encoding/binary"
	"errors"
	"maps"
	"time"

	"github.com/egret-stream/egret/engine/internal/instance"
	"github.com/egret-stream/egret/engine/internal/stmgr"
	"github.com/egret-stream/egret/internal/plan"
)

// requestTime is about how long a process is given work for at once. Its task attends to nothing else meanwhile.
const requestTime = 20 * time.Millisecond

// maxRequest is about the most tuples that are gathered for one request. More would no longer fit into a core's cache.
const maxRequest = 8192

// A bolt is the host of a bolt or a sink, and stands in for its state too.
type bolt struct {
	*host
	most    int  // tuples in a request
	ended   bool // it has been told that its input has, and has had no tuple since
	lastID  int64
	sweptAt time.Time
	packer  packer
	hashes  []byte // of the last request, or else its key groups
}

type held struct {
	*instance.Hold
	since time.Time
}

// Appetite is a request's worth, since a round trip costs as much as hundreds of tuples.
func (b *bolt) Appetite() int { return min(b.most, maxRequest) }

func (b *bolt) Process(batch *stmgr.Batch) error {
	from, to := b.env.Span()
	to, b.env.At, b.ended = min(to, from+b.most), from, false
	request, err := b.request(batch, from, to)
	if err != nil {
		return err
	}
	var kept []Message
	var sending time.Duration
	apply := func(m Message) {
		began := time.Now()
		b.apply(m, batch, from, to)
		sending += time.Since(began)
	}
	each, began := apply, time.Now()
	if b.env.Tentative {
		each = func(m Message) { kept = append(kept, m) }
		b.env.Defer(func() {
			for _, m := range kept {
				apply(m)
			}
		}, func() { delete(b.held, Get[int64](request, "id")) })
	}
	last, err := b.call(request, each)
	if err != nil {
		// The process will not settle a tuple that has failed, and a dead letter must be acked.
		delete(b.held, Get[int64](request, "id"))
		b.env.Return()
		b.env.Derive(batch, from+min(max(Int(last, "at"), 0), to-from-1))
		return err
	}
	// On a busy machine the round trip alone can take requestTime, and ever smaller requests would make that worse.
	took := time.Since(began)
	if own := Get[time.Duration](last, "took"); own > 0 {
		took = min(took, own+sending)
	}
	b.most = int(min(max(requestTime*time.Duration(to-from)/max(took, 1), 1), time.Duration(2*b.most), 2*maxRequest))
	b.env.Derive(batch, to)
	return nil
}

// request makes the request for some tuples, and has their state made safe to change.
func (b *bolt) request(batch *stmgr.Batch, from, to int) (Message, error) {
	tuples, err := b.packer.pack(b.layout, b.Inputs[batch.Input], batch.Values, from, to)
	m := Message{"op": "process", "input": batch.Input, "n": to - from, "tuples": tuples, "trace": b.Trace, "tentative": b.env.Tentative}
	if len(batch.Hashes) > 0 {
		hashes, keyGroups, stateful := batch.Hashes[from:to], b.env.Plan().KeyGroups, b.State() != nil
		b.hashes = b.hashes[:0]
		for _, hash := range hashes {
			group := plan.KeyGroup(hash, keyGroups)
			if stateful {
				b.env.Touch(group)
			}
			if b.layout == Native {
				b.hashes = binary.LittleEndian.AppendUint64(b.hashes, hash)
			} else {
				b.hashes = binary.LittleEndian.AppendUint16(b.hashes, uint16(group))
			}
		}
		if b.layout == Native {
			m["hashes"] = b.hashes
		} else {
			m["groups"] = b.hashes
		}
	}
	if len(batch.Times) > 0 && b.layout == Native {
		m["times"], _ = binary.Append(nil, binary.LittleEndian, batch.Times[from:to]) // numbers have a size
	}
	if b.env.Tracked() {
		m["id"] = b.hold()
	}
	return m, err
}

// hold leaves the tuple at hand for the process to settle. Those that it never does are forgotten once their trees
// have timed out.
func (b *bolt) hold() int64 {
	now := time.Now()
	if now.Sub(b.sweptAt) > 10*time.Second {
		timeout := b.env.LongestMessageTimeout()
		maps.DeleteFunc(b.held, func(_ int64, h held) bool { return now.Sub(h.since) > timeout })
		b.sweptAt = now
	}
	b.lastID++
	b.held[b.lastID] = held{b.env.Hold(), now}
	return b.lastID
}

// apply acts on an emit or a settle. The request was for tuples from..to of a batch, or for none.
func (b *bolt) apply(m Message, batch *stmgr.Batch, from, to int) {
	if id := Get[int64](m, "id"); m.Op() == "settle" {
		b.held[id].Settle(Get[bool](m, "failed"))
		delete(b.held, id)
		return
	}
	var anchors []*instance.Hold
	for _, id := range List[int64](m, "anchors") {
		anchors = append(anchors, b.held[id].Hold)
	}
	defer b.env.Anchor(b.env.Anchor(anchors))
	unknown := int64(-1)
	if to-from == 1 {
		unknown = 0
	}
	for e := b.unpack(m); e.at < e.n; {
		run := e.run()
		if cause := int(e.causes.At(e.at, unknown)); cause >= 0 && cause < to-from {
			b.env.Derive(batch, from+cause)
		} else {
			b.env.Derive(nil, -1)
		}
		if t := e.times.At(e.at, stmgr.Unknown); t != stmgr.Unknown {
			b.env.WithTime(t, func() { e.next(run, false) })
		} else {
			e.next(run, false)
		}
	}
}

// callFreely makes a request in which the process may change any of its state.
func (b *bolt) callFreely(request Message) error {
	for group := 0; b.State() != nil && group < b.env.Plan().KeyGroups; group++ {
		if b.env.Owns(group) {
			b.env.Touch(group)
		}
	}
	_, err := b.call(request, func(m Message) { b.apply(m, nil, 0, 0) })
	return err
}

func (b *bolt) Tick() error { return b.callFreely(Message{"op": "tick", "ended": b.env.Ended}) }
func (b *bolt) Fire() error { return b.callFreely(Message{"op": "fire"}) }

func (b *bolt) Flush() error {
	if !Get[bool](b.client.Hello, "flush") {
		return nil
	}
	// Under event time the input ends twice: with its watermark, and at the last marker.
	ends := b.env.Ended && !b.ended
	b.ended = b.ended || ends
	return b.callFreely(Message{"op": "flush", "ended": ends})
}

func (b *bolt) Prepare() (prepared []byte, ok bool, err error) {
	m, err := b.call(Message{"op": "prepare"}, nil)
	prepared, ok = m["prepared"].([]byte)
	return prepared, ok, err
}

func (b *bolt) State() instance.State {
	if b.env.Plan().State == "" {
		return nil
	}
	return b
}

// Encode may be called from another goroutine than the task's, so it goes straight to the client.
func (b *bolt) Encode(group int) []byte {
	m, err := b.client.Call(Message{"op": "save", "group": group}, nil)
	if err != nil {
		instance.Refuse("saving key group %d: %w", group, err)
	}
	return append([]byte{}, Get[[]byte](m, "state")...)
}

func (b *bolt) Load(group int, data []byte) error {
	_, err := b.call(Message{"op": "load", "group": group, "state": data}, nil)
	if errors.Is(err, instance.ErrProcess) { // which says nothing against the data
		instance.Refuse("%w", err)
	}
	return err
}

func (b *bolt) Drop(group int) {
	if _, err := b.call(Message{"op": "drop", "group": group}, nil); err != nil {
		instance.Refuse("dropping key group %d: %w", group, err)
	}
}

func (b *bolt) Keys() int { return int(b.keys.Load()) }

func (b *bolt) NextTimer() (at int64, ok bool) {
	at, ok = b.timer.(int64)
	return at, ok
}
