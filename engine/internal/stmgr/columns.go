package stmgr

import (
	"encoding/binary"
	"fmt"
	"io"
	"slices"
	"unsafe"

	"github.com/egret-stream/egret/internal/plan"
)

// The body of a batch's frame is a head, the columns of words, and then the origins, the anchors and the values. The head
// has the input, the number of tuples and their size (4 bytes each), and a byte that says which columns there are.
// Words travel as they lie in memory: all containers run one binary, so they agree on the byte order.
const (
	batchHeadSize = 13

	hasHashes = 1
	hasTimes  = 2
)

// encode appends the body of the batch's frame.
func (b *Batch) encode(to []byte) []byte {
	var columns byte
	if len(b.Hashes) > 0 {
		columns |= hasHashes
	}
	if len(b.Times) > 0 {
		columns |= hasTimes
	}
	to = append(appendInt(appendInt(appendInt(to, b.Input), b.Len()), b.Size), columns)
	to = append(append(to, bytesOf(b.Hashes)...), bytesOf(b.Times)...)
	to = appendInt(appendOrigins(to, b.Origins), len(b.Anchors))
	for _, a := range b.Anchors {
		to = appendAck(appendInt(to, a.Tuple), a.Ack)
	}
	return b.Values.Encode(to, 0, b.Len())
}

// An origin travels as one byte, its step from the one before, since most are of the same record or the next. Where
// that is too little, the byte is leap, and the origin follows.
const leap = 255

func appendOrigins(to []byte, origins []Origin) []byte {
	var last Origin
	for _, o := range origins {
		if step := o - last; step < leap {
			to = append(to, byte(step))
		} else {
			to = appendLong(append(to, leap), uint64(o))
		}
		last = o
	}
	return to
}

func (r *reader) origins(into []Origin) {
	var last Origin
	data := r.data
	for i := range into {
		switch {
		case len(data) > 0 && data[0] != leap:
			last, data = last+Origin(data[0]), data[1:]
		case len(data) > 8:
			last, data = Origin(binary.LittleEndian.Uint64(data[1:])), data[9:]
		default:
			r.fail()
			return
		}
		into[i] = last
	}
	r.data = data
}

func newEnvelopes() *Pool { return NewPool(func() Values { return nil }) }

// readBatch reads a body of a given size into an envelope, which is a batch without values. Only what follows the
// columns of words gets new memory, since decoded tuples will point into that.
func readBatch(in io.Reader, size int, b *Batch) (err error) {
	read := func(into []byte) {
		if size -= len(into); err == nil && size < 0 {
			err = errMalformed
		} else if err == nil {
			_, err = io.ReadFull(in, into)
		}
	}
	b.Origins = slices.Grow(b.Origins[:0], 2)[:2]
	r := reader{data: bytesOf(b.Origins)[:batchHeadSize]} // borrowed, to save an allocation
	read(r.data)
	input, n, bytes, columns := r.int(), r.int(), r.int(), r.byte()
	if err == nil && (n == 0 || n > maxBatch || bytes > 2*plan.MaxTupleSize) {
		err = errMalformed
	}
	if err != nil {
		return err
	}
	b.Input, b.Size = input, bytes
	sized(&b.Origins, n) // which Decode fills
	if columns&hasHashes != 0 {
		read(sized(&b.Hashes, n))
	}
	if columns&hasTimes != 0 {
		read(sized(&b.Times, n))
	}
	if err == nil {
		b.encoded = make([]byte, size)
		read(b.encoded)
	}
	return err
}

// Decode makes a batch that came from another process usable. The receiver calls it, so that decoding is paid for
// by the instance and not by the connection.
func (p *Pool) Decode(b *Batch) (*Batch, error) {
	if b.Values != nil {
		return b, nil
	}
	d, r := p.Get(), reader{data: b.encoded}
	d.Input, d.Size, b.encoded = b.Input, b.Size, nil
	d.Origins, b.Origins = b.Origins, d.Origins
	d.Hashes, b.Hashes = b.Hashes, d.Hashes
	d.Times, b.Times = b.Times, d.Times
	b.pool.batches.Put(b)
	r.origins(d.Origins)
	for i, last := r.count(ackSize), 0; i > 0; i-- {
		a := Anchor{r.int(), r.ack()}
		if a.Tuple < last || a.Tuple >= d.Len() {
			r.fail()
		}
		d.Anchors, last = append(d.Anchors, a), a.Tuple
	}
	if r.err != nil {
		return nil, r.err
	}
	if err := d.Values.Decode(r.data, d.Len()); err != nil {
		return nil, fmt.Errorf("a batch from another container cannot be decoded: %w", err)
	}
	return d, nil
}

// sized gives a column n words, and returns their bytes.
func sized[W ~uint64 | ~int64](column *[]W, n int) []byte {
	*column = slices.Grow((*column)[:0], n)[:n]
	return bytesOf(*column)
}

func bytesOf[W ~uint64 | ~int64](column []W) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(column))), 8*len(column))
}
