package process

import (
	"errors"
	"slices"
	"testing"

	"github.com/egret-stream/egret/engine/internal/instance"
)

func TestOffsetsAreWholeNumbersOfEightBytes(t *testing.T) {
	offsets := []byte{7, 0, 0, 0, 0, 0, 0, 0, 255, 255, 255, 255, 255, 255, 255, 255}
	if got := positionsOf(Message{"offsets": offsets}); !slices.Equal(got, []any{int64(7), int64(-1)}) {
		t.Errorf("the positions are %v", got)
	}
	err := instance.Guard(func() error {
		positionsOf(Message{"offsets": offsets[:15]})
		return nil
	})
	if !errors.Is(err, errViolation) {
		t.Errorf("15 bytes give %v", err)
	}
}
