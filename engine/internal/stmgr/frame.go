package stmgr

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/egret-stream/egret/internal/checkpoint"
	"github.com/egret-stream/egret/internal/plan"
)

// A frame is a header of kind (1 byte), sending task, receiving task and length of body (4 bytes each), and then
// the body. Integers are little-endian.
type frame struct {
	kind     frameKind
	from, to plan.TaskID
	body     []byte
	batch    *Batch // in place of the body
}

type frameKind uint8

const (
	framePing      frameKind = iota // nothing; shows that the connection lives
	frameBatch                      // see Batch.encode
	frameMarker                     // id
	frameCredit                     // the three fields of a grant
	frameAcks                       // count, acks
	frameHandoff                    // whether it is the last piece, a piece
	frameNews                       // id, kind and epoch of a marker
	frameWatermark                  // time, whether it is idle
)

const (
	headerSize = 13
	ackSize    = 21
	// maxFrame bounds a body. A batch leaves once it has maxBatchBytes, so the largest is that and one more
	// tuple; the rest is for its columns.
	maxFrame = 2 * plan.MaxTupleSize
)

var errMalformed = errors.New("a frame is malformed")

// beginFrame appends a header, whose length endFrame fills in.
func beginFrame(to []byte, kind frameKind, from, task plan.TaskID) []byte {
	return appendInt(appendInt(appendInt(append(to, byte(kind)), int(from)), int(task)), 0)
}

func endFrame(f []byte) []byte {
	binary.LittleEndian.PutUint32(f[headerSize-4:], uint32(len(f)-headerSize))
	return f
}

// readFrame reads a frame, and a batch into one of the envelopes.
func readFrame(in io.Reader, header *[headerSize]byte, envelopes *Pool) (frame, error) {
	if _, err := io.ReadFull(in, header[:]); err != nil {
		return frame{}, err
	}
	r := reader{data: header[:]}
	f := frame{kind: frameKind(r.byte()), from: plan.TaskID(r.int()), to: plan.TaskID(r.int())}
	size := r.int()
	if size > maxFrame {
		return frame{}, fmt.Errorf("a frame has %d bytes, and the limit is %d", size, maxFrame)
	}
	if f.kind == frameBatch {
		f.batch = envelopes.Get()
		return f, readBatch(in, size, f.batch)
	}
	f.body = make([]byte, size)
	_, err := io.ReadFull(in, f.body)
	return f, err
}

func appendInt(to []byte, n int) []byte     { return binary.LittleEndian.AppendUint32(to, uint32(n)) }
func appendLong(to []byte, n uint64) []byte { return binary.LittleEndian.AppendUint64(to, n) }
func appendBytes(to, data []byte) []byte    { return append(appendLong(to, uint64(len(data))), data...) }

func appendBool(to []byte, b bool) []byte {
	if b {
		return append(to, 1)
	}
	return append(to, 0)
}

func appendAck(to []byte, a Ack) []byte {
	return appendLong(appendLong(appendBool(appendInt(to, int(a.Spout)), a.Failed), a.Root), a.XOR)
}

func (h Handoff) encode() []byte {
	data := appendInt(nil, len(h.Shards))
	for index, shard := range h.Shards {
		data = appendBytes(appendInt(data, index), shard)
	}
	data = appendInt(data, len(h.Transactions))
	for _, t := range h.Transactions {
		data = appendBytes(appendLong(data, t.Checkpoint), t.Data)
	}
	return data
}

func decodeHandoff(from plan.TaskID, data []byte) (Handoff, error) {
	h, r := Handoff{From: from, Shards: map[int][]byte{}}, reader{data: data}
	for range r.count(12) {
		index := r.int()
		h.Shards[index] = r.bytes()
	}
	for range r.count(16) {
		h.Transactions = append(h.Transactions, checkpoint.Transaction{Checkpoint: r.long(), Data: r.bytes()})
	}
	return h, r.err
}

// A reader takes values off the front of a body. After the first that is not there, it gives zeros and keeps err.
type reader struct {
	data []byte
	err  error
}

func (r *reader) fail() { r.data, r.err = nil, errMalformed }

func (r *reader) take(n int) []byte {
	if n < 0 || n > len(r.data) {
		r.fail()
		return nil
	}
	taken := r.data[:n:n]
	r.data = r.data[n:]
	return taken
}

func (r *reader) number(size int) uint64 {
	var padded [8]byte
	copy(padded[:], r.take(size))
	return binary.LittleEndian.Uint64(padded[:])
}

func (r *reader) byte() byte    { return byte(r.number(1)) }
func (r *reader) int() int      { return int(r.number(4)) }
func (r *reader) long() uint64  { return r.number(8) }
func (r *reader) bytes() []byte { return r.take(int(r.long())) }

func (r *reader) ack() Ack {
	return Ack{Spout: plan.TaskID(r.int()), Failed: r.byte() != 0, Root: r.long(), XOR: r.long()}
}

// count reads the length of a list whose elements take at least size bytes each.
func (r *reader) count(size int) int {
	n := r.int()
	if n > len(r.data)/size {
		r.fail()
		return 0
	}
	return n
}
