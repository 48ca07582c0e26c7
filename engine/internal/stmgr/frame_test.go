package stmgr

import (
	"bytes"
	"encoding/binary"
	"io"
	"reflect"
	"slices"
	"strings"
	"testing"
	"unsafe"

	"github.com/egret-stream/egret/engine/internal/wire"
	"github.com/egret-stream/egret/internal/checkpoint"
	"github.com/egret-stream/egret/internal/plan"
	"github.com/egret-stream/egret/internal/record"
	"github.com/egret-stream/egret/internal/schema"
)

// octets is a column of one-byte tuples.
type octets struct{ tuples []byte }

func (o *octets) Encode(to []byte, from, end int) []byte { return append(to, o.tuples[from:end]...) }
func (o *octets) Rows() []schema.Values                  { return nil }
func (o *octets) Resize(n int)                           { o.tuples = o.tuples[:n] }

func (o *octets) Copy(from Values, i, end int) {
	o.tuples = append(o.tuples, from.(*octets).tuples[i:end]...)
}

func (o *octets) Prefetch(int)               {}
func (o *octets) Reserve(int) unsafe.Pointer { panic("only lanes reserve") }

func (o *octets) Decode(from []byte, n int) error {
	if len(from) < n {
		return io.ErrUnexpectedEOF
	}
	o.tuples = from[:n:n]
	return nil
}

func newOctets() *Pool { return NewPool(func() Values { return new(octets) }) }

func sampleBatch(p *Pool) *Batch {
	return &Batch{
		Input: 1, Size: 2, Values: &octets{[]byte("ab")}, Origins: []Origin{NewOrigin(255, 65535, 1<<40-1), 0},
		Hashes: []uint64{7, 1 << 63}, Times: []int64{-1, 1}, Anchors: []Anchor{{1, Ack{Spout: 3, Root: 4, XOR: 5}}}, pool: p,
	}
}

func sampleHandoff(size int) Handoff {
	return Handoff{1, map[int][]byte{9: bytes.Repeat([]byte{7}, size)}, []checkpoint.Transaction{{Checkpoint: 6, Data: []byte("t")}}}
}

// sampleFrames gives what container 1 writes as its task 1 sends one of everything to task 2 in container 2.
func sampleFrames(handoff Handoff) []byte {
	m, to := New(Config{Greeting: wire.Greeting{From: 1}}), plan.Task{ID: 2, Container: 2}
	defer m.Close()
	m.links[2] = &link{wake: wire.NewSignal()}
	c := m.Open(m.Register(1), to)
	c.Send(sampleBatch(newOctets()), nil)
	m.Announce(record.Marker{ID: 8, Kind: record.SwitchMarker, Epoch: 3})
	c.Mark(8)
	c.Advance(Watermark{Time: -9})
	c.Advance(Watermark{-5, true})
	m.SendAcks(to, []Ack{{2, true, 4, 5}})
	m.SendHandoff(to, handoff)
	m.grant(to, 1, grant{100, 1000, 20})
	return m.links[2].waiting
}

// An arrival is what container 2 has made of some frames.
type arrival struct {
	Mail
	heard []record.Marker
	room  int // on the channel back
	err   error
}

func receiveAll(frames []byte) (a arrival) {
	m := New(Config{Greeting: wire.Greeting{From: 2}, Heard: func(marker record.Marker) {
		a.heard = append(a.heard, marker)
	}})
	defer m.Close()
	inbox := m.Register(2)
	back := m.Open(inbox, plan.Task{ID: 1, Container: 1})
	in, pieces := bytes.NewReader(frames), map[pair][]byte{}
	for a.err == nil && in.Len() > 0 {
		var f frame
		if f, a.err = readFrame(in, new([headerSize]byte), newEnvelopes()); a.err == nil {
			a.err = m.receive(f, pieces)
		}
	}
	inbox.Take(&a.Mail)
	a.room, _ = back.Room()
	return a
}

func TestEveryKindOfFrameArrivesAsItWasSent(t *testing.T) {
	handoff, pool := sampleHandoff(3*maxBatchBytes), newOctets()
	a := receiveAll(sampleFrames(handoff))
	if a.err != nil || len(a.Messages) != 3 {
		t.Fatalf("got %v, %v", a.Messages, a.err)
	}
	batch, err := pool.Decode(a.Messages[0].Batch)
	if err != nil {
		t.Fatal(err)
	}
	for what, pair := range map[string][2]any{
		"batch":     {batch, sampleBatch(pool)},
		"marker":    {a.Messages[1], Message{From: 1, Marker: 8}},
		"watermark": {a.Messages[2], Message{From: 1, Watermark: Watermark{-5, true}}}, // which has replaced the first
		"news":      {a.heard, []record.Marker{{ID: 8, Kind: record.SwitchMarker, Epoch: 3}}},
		"acks":      {a.Acks, []Ack{{2, true, 4, 5}}},
		"handoff":   {a.Handoffs, []Handoff{handoff}},
		"credit":    {a.room, 10},
	} {
		if !reflect.DeepEqual(pair[0], pair[1]) {
			t.Errorf("the %s has changed on the way", what)
		}
	}
}

func TestBadFramesBreakTheConnection(t *testing.T) {
	empty := func(kind frameKind, to plan.TaskID) []byte { return beginFrame(nil, kind, 1, to) }
	for _, c := range []struct {
		frame []byte
		want  string
	}{
		{appendInt(empty(frameBatch, 2)[:headerSize-4], maxFrame+1), "a frame has 134217729 bytes, and the limit is 134217728"},
		{empty(99, 2), "unknown kind"},
		{empty(frameMarker, 5), "task 5, which is not here"},
		{empty(frameBatch, 2), "malformed"},
		{empty(frameMarker, 2), "malformed"},
		{empty(frameCredit, 2), "malformed"},
		{empty(frameAcks, 2), "malformed"},
		{empty(frameHandoff, 2), "malformed"},
		{empty(frameNews, 2), "malformed"},
		{sampleFrames(Handoff{})[:headerSize+5], "unexpected EOF"},
	} {
		if a := receiveAll(c.frame); a.err == nil ||
			!strings.Contains(a.err.Error(), c.want) || len(a.Messages)+len(a.heard) > 0 {
			t.Errorf("% x gives %+v; want %s", c.frame, a, c.want)
		}
	}
}

func FuzzFrames(f *testing.F) {
	f.Add(sampleFrames(sampleHandoff(3)))
	f.Add(beginFrame(nil, framePing, 0, 0))
	f.Fuzz(func(t *testing.T, frames []byte) {
		// A body that is large, allowed and absent only costs the fuzzer time.
		for rest := frames; len(rest) >= headerSize; {
			size := int(binary.LittleEndian.Uint32(rest[headerSize-4:]))
			if size > 1<<16 && size <= maxFrame {
				t.Skip()
			}
			rest = rest[min(headerSize+size, len(rest)):]
		}
		for _, m := range receiveAll(frames).Messages {
			if m.Batch != nil && (m.Batch.Len() < 1 || m.Batch.Len() > len(frames)) {
				t.Fatalf("%d bytes bring %d tuples", len(frames), m.Batch.Len())
			}
		}
	})
}

func FuzzBatch(f *testing.F) {
	pool := newOctets()
	decode := func(data []byte) (*Batch, error) {
		envelope := newEnvelopes().Get()
		if err := readBatch(bytes.NewReader(data), len(data), envelope); err != nil {
			return nil, err
		}
		return pool.Decode(envelope)
	}
	f.Add(sampleBatch(pool).encode(nil))
	f.Add((&Batch{Values: &octets{[]byte("a")}, Origins: []Origin{1}}).encode(nil))
	f.Fuzz(func(t *testing.T, data []byte) {
		b, err := decode(data)
		if err != nil {
			return
		}
		n := b.Len()
		inOrder := slices.IsSortedFunc(b.Anchors, func(x, y Anchor) int { return x.Tuple - y.Tuple })
		if len(b.Values.(*octets).tuples) != n || len(b.Hashes)%n != 0 || len(b.Times)%n != 0 || !inOrder ||
			slices.ContainsFunc(b.Anchors, func(a Anchor) bool { return a.Tuple >= n }) {
			t.Fatalf("the columns of %d tuples do not match: %+v", n, b)
		}
		if again, err := decode(b.encode(nil)); err != nil || !reflect.DeepEqual(again, b) {
			t.Fatalf("%+v comes back as %+v, %v", b, again, err)
		}
	})
}

func FuzzHandoff(f *testing.F) {
	f.Add(sampleHandoff(3).encode())
	f.Add(Handoff{}.encode())
	f.Fuzz(func(t *testing.T, data []byte) {
		h, err := decodeHandoff(1, data)
		if err != nil {
			return
		}
		if again, err := decodeHandoff(1, h.encode()); err != nil || !reflect.DeepEqual(again, h) {
			t.Fatalf("%+v comes back as %+v, %v", h, again, err)
		}
	})
}

func TestOriginsSurviveStepsOfEverySize(t *testing.T) {
	want := []Origin{0, 0, 1, 1 + 254, 1 + 254 + 255, 3, NewOrigin(255, 65535, 1<<40-1), 0}
	data, got := appendOrigins(nil, want), make([]Origin, len(want))
	r := reader{data: data}
	if r.origins(got); r.err != nil || len(r.data) > 0 || !slices.Equal(got, want) {
		t.Errorf("got %v and %v, with %d bytes left; want %v", got, r.err, len(r.data), want)
	}
	for cut := range data {
		r := reader{data: data[:cut]}
		if r.origins(got); r.err == nil {
			t.Errorf("%d bytes of %d are taken for all", cut, len(data))
		}
	}
}

func TestAJoinedBatchKeepsItsAnchorsOnTheirTuples(t *testing.T) {
	pool := newOctets()
	b := Join(sampleBatch(pool), sampleBatch(pool))
	if got := string(b.Values.(*octets).tuples); got != "abab" || b.Len() != 4 || len(b.Hashes) != 4 || len(b.Times) != 4 || b.Size != 4 {
		t.Errorf("the batch is %q, %+v", got, b)
	}
	if len(b.Anchors) != 2 || b.Anchors[0].Tuple != 1 || b.Anchors[1].Tuple != 3 {
		t.Errorf("the anchors are %+v", b.Anchors)
	}
}

func TestJoiningNeverEnlargesTheBatchesOfChannels(t *testing.T) {
	pool := newOctets()
	b := sampleBatch(pool)
	for range 100 {
		b = Join(b, sampleBatch(pool))
	}
	b.Recycle()
	for range 200 {
		if room := cap(pool.Get().Origins); room > 8 {
			t.Fatalf("a batch for 2 tuples has room for %d", room)
		}
	}
}
