package streamlet_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/egret-stream/egret/engine"
	"github.com/egret-stream/egret/engine/enginetest"
	"github.com/egret-stream/egret/engine/streamlet"
)

type event struct {
	Key string
	At  int // Unix seconds
	ID  int
}

func (e event) key() string     { return e.Key }
func (e event) time() time.Time { return time.Unix(int64(e.At), 0) }

func seconds(n int) time.Duration { return time.Duration(n) * time.Second }

func itself[T any](v T) T { return v }

func read[T any](t *engine.Topology, splits int) (*enginetest.Source[T], streamlet.Streamlet[T]) {
	source := enginetest.NewSource[T](splits)
	return source, streamlet.From(t, "read", source)
}

func collect[T any](s streamlet.Streamlet[T], name string) *enginetest.Sink[T] {
	sink := enginetest.NewSink[T]()
	s.To(name, sink)
	return sink
}

func deadLetters(t *engine.Topology) *enginetest.Sink[engine.DeadLetter] {
	sink := enginetest.NewSink[engine.DeadLetter]()
	t.DeadLetters(sink)
	return sink
}

func showValues[V any](results []streamlet.Windowed[string, V]) (lines []string) {
	for _, w := range results {
		lines = append(lines, spanOf(w).line(w.Value))
	}
	return lines
}

func show[T any](tuples []T) (lines []string) {
	for _, tuple := range tuples {
		lines = append(lines, fmt.Sprint(tuple))
	}
	return lines
}

// wantSame compares lines in any order.
func wantSame(t *testing.T, got []string, want ...string) {
	t.Helper()
	extra, missing := slices.Clone(got), []string(nil)
	for _, line := range want {
		if i := slices.Index(extra, line); i >= 0 {
			extra = slices.Delete(extra, i, i+1)
		} else {
			missing = append(missing, line)
		}
	}
	if len(extra)+len(missing) > 0 {
		t.Errorf("of %d lines, these are missing: %q\nand these should not be there: %q", len(want), missing, extra)
	}
}

func wantMention(t *testing.T, got any, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if text := fmt.Sprint(got); !strings.Contains(text, part) {
			t.Errorf("%q is missing from: %s", part, text)
		}
	}
}
