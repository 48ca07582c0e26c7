package probe

import (
	"path/filepath"
	"testing"
	"time"
)

const ms = int64(time.Millisecond)

func open(t *testing.T, path string) *Probe {
	t.Helper()
	p, err := Open(path)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestAnotherProcessReadsTheLatenciesOfAllInstances(t *testing.T) {
	path := filepath.Join(t.TempDir(), "probe")
	sink, reader := open(t, path), open(t, path)
	sink.Arrived(0, 0, 900*ms, true)
	reader.Reset()
	for i := range int64(100) {
		sink.Arrived(int(i%2), 1000*ms, (1000+i)*ms, i < 2)
	}
	if p99, longest := reader.Quantile(0.99), reader.Longest(); p99 != 98*time.Millisecond+bucketWidth || longest != 99*time.Millisecond {
		t.Errorf("p99 is %v, and the longest %v", p99, longest)
	}
	if reader.Keys() != 3 {
		t.Errorf("%d keys", reader.Keys())
	}
}

func TestReplayedTuplesDoNotEndAGap(t *testing.T) {
	p := open(t, filepath.Join(t.TempDir(), "probe"))
	p.Arrived(0, 10*ms, 10*ms, false)
	p.Reset()
	p.Arrived(1, 20*ms, 20*ms, false)
	p.Arrived(0, 15*ms, 300*ms, false)
	p.Arrived(0, 21*ms, 420*ms, false)
	if p.Gap() != 400*time.Millisecond {
		t.Errorf("the gap is %v", p.Gap())
	}
}
