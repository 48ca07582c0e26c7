package instance

import (
	"context"
	"encoding/binary"
	"io"

	"github.com/egret-stream/egret/engine/internal/stmgr"
	"github.com/egret-stream/egret/internal/checkpoint"
)

// splitState is a split as a shard.
type splitState struct {
	ended    bool
	records  uint64 // read so far
	skipTo   uint64 // records up to here may have been emitted by an earlier attempt, and must not be again
	newest   int64  // the latest event time of any
	position []byte // nil for the split's start
}

func newSplitState() splitState { return splitState{newest: stmgr.Unknown} }

// The flags in a split's first byte.
const (
	hasEnded = 1 << iota
	hasPosition
)

func (s splitState) encode() []byte {
	data := []byte{0}
	if s.ended {
		data[0] |= hasEnded
	}
	if s.position != nil {
		data[0] |= hasPosition
	}
	for _, field := range []uint64{s.records, s.skipTo, uint64(s.newest)} {
		data = binary.AppendUvarint(data, field)
	}
	return append(data, s.position...)
}

func (s *splitState) decode(data []byte) error {
	if len(data) == 0 {
		return io.ErrUnexpectedEOF
	}
	var newest uint64
	flags, rest := data[0], data[1:]
	for _, field := range []*uint64{&s.records, &s.skipTo, &newest} {
		var n int
		if *field, n = binary.Uvarint(rest); n <= 0 {
			return io.ErrUnexpectedEOF
		}
		rest = rest[n:]
	}
	if s.ended, s.newest = flags&hasEnded != 0, int64(newest); flags&hasPosition != 0 {
		s.position = append([]byte{}, rest...)
	}
	return nil
}

// Positions gives a spout's positions in a checkpoint, by split. A split that is at its start is left out.
func Positions(ctx context.Context, from *checkpoint.Checkpoint, spout string) (map[string][]byte, error) {
	positions, names := map[string][]byte{}, from.Component(spout).Splits
	return positions, from.Read(ctx, spout, func(int) bool { return true }, func(index int, data []byte) error {
		var s splitState
		err := s.decode(data)
		if s.position != nil {
			positions[names[index]] = s.position
		}
		return err
	})
}
