package instance

import (
	"math"
	"reflect"
	"testing"
)

func sampleSplits() []splitState {
	return []splitState{
		{},
		{position: []byte{}}, // opened, with a position that takes no bytes
		{ended: true, records: math.MaxUint64, skipTo: 300, position: []byte("offset")},
	}
}

func checkSplitComesBack(t *testing.T, want splitState) {
	var got splitState
	if err := got.decode(want.encode()); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("%#v comes back as %#v, %v", want, got, err)
	}
}

func TestASplitComesBackAsItWasStored(t *testing.T) {
	for _, s := range sampleSplits() {
		checkSplitComesBack(t, s)
		if new(splitState).decode(s.encode()[:2]) == nil {
			t.Errorf("the start of %#v passes for a split", s)
		}
	}
}

func FuzzSplitState(f *testing.F) {
	for _, s := range sampleSplits() {
		f.Add(s.encode())
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var s splitState
		if s.decode(data) == nil {
			checkSplitComesBack(t, s)
		}
	})
}
