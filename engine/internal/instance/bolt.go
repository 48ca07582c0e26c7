package instance

import (
	"fmt"
	"slices"
	"time"

	"github.com/egret-stream/egret/engine/internal/stmgr"
	"github.com/egret-stream/egret/engine/internal/wire"
	"github.com/egret-stream/egret/internal/checkpoint"
	"github.com/egret-stream/egret/internal/plan"
)

// maxGathered is the bytes beyond which no batch is added to another.
const maxGathered = 1 << 20

// A boltDriver feeds a bolt or a sink from the task's channels.
type boltDriver struct {
	*Task
	bolt      Bolt
	pools     []*stmgr.Pool // by input
	aligner   aligner
	groups    *groups    // nil without keyed state
	publisher *publisher // nil unless it is a sink
	hotKeys   hotKeys
	calls     *calls
	clock     clock
	allTimed  bool // all its inputs have event time
	ended     bool // its watermark has reached the end, and it has emitted all that it will

	batch   *stmgr.Batch // being processed
	at      int          // its next tuple
	anchors []stmgr.Anchor

	// Tuples of shards that are on their way wait in stash, by the task that is to send the shard, and then in
	// ready, which goes before the channels.
	stash   map[plan.TaskID][]*stmgr.Batch
	stashed int // bytes
	ready   []*stmgr.Batch
}

func newBoltDriver(t *Task) *boltDriver {
	d := &boltDriver{Task: t, bolt: t.operator.(Bolt), stash: map[plan.TaskID][]*stmgr.Batch{}, calls: newCalls(t)}
	d.allTimed = t.Program.Logical.AllTimed(t.Component)
	d.clock.now.Time, d.clock.newest = stmgr.Unknown, stmgr.Unknown
	for _, in := range t.component.Inputs {
		from := t.Program.Logical.Index(in.From)
		d.pools = append(d.pools, t.Program.Components[from].Streams[t.Program.Logical.Components[from].Output(in.Stream)])
	}
	if state := d.bolt.State(); state != nil {
		d.groups = newGroups(t, state)
	}
	if t.component.Kind == plan.Sink {
		d.publisher = startPublisher(t)
	}
	return d
}

func (d *boltDriver) start(from *checkpoint.Checkpoint) error {
	d.reopen()
	if d.clock.expect(d.timedSenders()); d.groups == nil {
		return nil
	}
	if len(d.awaited) == 0 {
		for _, group := range d.owned() {
			d.groups.here[group] = true
		}
	}
	return d.load(from, func(group int, data []byte, e *checkpoint.Evolution) error {
		if e == nil {
			return d.groups.install(group, data, 0)
		}
		data, err := e.Group(data)
		if err != nil {
			return err
		}
		return d.groups.install(group, data, d.marker) // as a change, so that no later checkpoint keeps the old bytes
	})
}

func (d *boltDriver) reopen() {
	senders := d.senders()
	d.inbox.Expect(senders)
	d.mail.Messages = slices.Concat(d.aligner.reopen(senders), d.mail.Messages)
}

func (d *boltDriver) work() (busy bool, retry time.Time, err error) {
	if d.publisher != nil {
		if retry, err = d.publisher.attend(); err != nil {
			return false, retry, err
		}
	}
	if err := d.calls.reap(); err != nil {
		return false, retry, err
	}
	d.setTime()
	due, timer := d.nextTimer()
	switch retry = earlier(retry, timer); {
	case due:
		return true, retry, d.fire()
	case d.calls.room(1) == 0:
		return false, retry, nil
	case d.batch != nil:
	case len(d.ready) > 0:
		d.begin(d.ready[0])
		d.ready = d.ready[1:]
	case len(d.mail.Messages) > 0 && d.stashed < maxStash:
		b, err := d.gather()
		if err != nil || b == nil {
			return true, retry, err
		}
		d.begin(b)
	default:
		return false, retry, nil
	}
	return true, retry, d.process()
}

// gather receives the next message and, if that is a batch, as many of those right behind it as the bolt would
// rather have in one call.
func (d *boltDriver) gather() (*stmgr.Batch, error) {
	b, err := d.receive()
	gatherer, ok := d.bolt.(Gatherer)
	for ok && b != nil && err == nil && b.Len() < gatherer.Appetite() && b.Size < maxGathered && len(d.mail.Messages) > 0 {
		later := d.mail.Messages[0].Batch
		if later == nil || later.Input != b.Input || d.stashed >= maxStash {
			break
		}
		if later, err = d.receive(); later != nil {
			b = stmgr.Join(b, later)
		}
	}
	return b, err
}

// receive acts on the next message, and gives the tuples of it that can be processed now, if any.
func (d *boltDriver) receive() (*stmgr.Batch, error) {
	m := d.mail.Messages[0]
	d.mail.Messages[0], d.mail.Messages = stmgr.Message{}, d.mail.Messages[1:]
	switch d.aligner.admit(m) {
	case hold:
		if d.heldFrom.IsZero() {
			d.heldFrom = time.Now()
		}
		return nil, nil
	case aligned:
		// The container heard of the marker before any sender could pass it on.
		if d.orders = d.Orders(); d.orders.Marker.ID != m.Marker {
			return nil, fmt.Errorf("marker %d arrived while the container is at marker %d", m.Marker, d.orders.Marker.ID)
		}
		err := d.act()
		d.reopen()
		return nil, err
	}
	if m.Batch == nil {
		d.clock.hear(m.From, m.Watermark)
		return nil, nil
	}
	d.inbox.Consume(m, time.Now(), d.meter.pace())
	if m.Batch.Input >= len(d.pools) {
		return nil, fmt.Errorf("a batch is for input %d, and there are %d", m.Batch.Input, len(d.pools))
	}
	b, err := d.pools[m.Batch.Input].Decode(m.Batch)
	if err != nil {
		return nil, err
	}
	if b.From = m.From; len(b.Times) > 0 {
		d.clock.see(m.From, b.Times)
	}
	if len(d.awaited) > 0 && len(b.Hashes) > 0 {
		b = d.setAside(b)
	}
	return b, nil
}

func (d *boltDriver) begin(b *stmgr.Batch) {
	d.batch, d.at, d.anchors = b, 0, b.Anchors
	if len(b.Hashes) > 0 {
		d.hotKeys.sample(d, b)
	}
}

// process works on the batch until it is done or output is due.
func (d *boltDriver) process() error {
	b, from := d.batch, d.at
	to := from + d.calls.room(b.Len()-from)
	if d.careful() || len(b.Anchors) > 0 {
		for ; d.at < to && (d.at == from || !d.env.due.Load()); d.at++ {
			if err := d.processOne(b, d.at); err != nil {
				return err
			}
		}
	} else {
		d.env.aim(b, from, to)
		err := Guard(func() error { return d.bolt.Process(b) })
		if d.at = d.env.At; err != nil {
			if err := d.giveUp(err, b.Origins[d.at], func() string { return d.bolt.Format(b, d.at) }); err != nil {
				return err
			}
			d.at++
		}
	}
	var hashes []uint64
	if len(b.Hashes) > 0 {
		hashes = b.Hashes[from:d.at]
	}
	d.meter.account(d.at-from, hashes)
	if d.env.aimAt(0); d.at == b.Len() {
		d.batch = nil
		b.Recycle()
	}
	return nil
}

// processOne handles a tuple that has trees to account for, or an error policy to apply.
func (d *boltDriver) processOne(b *stmgr.Batch, i int) error {
	input := d.Task.begin()
	defer d.end()
	for ; len(d.anchors) > 0 && d.anchors[0].Tuple == i; d.anchors = d.anchors[1:] {
		input.trees = append(input.trees, d.anchors[0].Ack)
	}
	err := d.try(func() error {
		d.env.aim(b, i, i+1)
		defer func() { d.env.At = i }() // deferred emits still derive from this tuple
		return d.bolt.Process(b)
	})
	if err != nil {
		err = d.giveUp(err, b.Origins[i], func() string { return d.bolt.Format(b, i) })
	}
	if err == nil && !input.kept {
		input.Settle(false)
	}
	return err
}

func (d *boltDriver) drain(last bool) error {
	if err := d.calls.drain(); err != nil || !last {
		return err
	}
	return d.endTime()
}

func (d *boltDriver) capture(since uint64) (captures []*capture, transactions []checkpoint.Transaction, err error) {
	if d.groups != nil {
		captures = d.groups.seal(since)
		d.meter.count(func(s *wire.TaskStats) { s.Keys = d.groups.state.Keys() })
	}
	if d.publisher != nil {
		transactions, err = d.publisher.prepare()
	}
	return captures, transactions, err
}

func (d *boltDriver) stop() {}
