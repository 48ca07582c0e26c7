package engine

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/egret-stream/egret/engine/internal/embedded"
	"github.com/egret-stream/egret/internal/checkpoint"
)

// tallying makes one version of a topology that counts keys in a state of some type. A key rings two minutes
// after it was first seen.
func tallying[S any](input *feed[int], next func(*S) int) (*Topology, *memorySink[string]) {
	top := New("tallying")
	count := AddKeyedBolt[int, S](top, "count", Parallelism(2))
	counts := AddStream[string](count, "counts")
	HandleKeyed(count, Fields(AddSpout(top, "read", input), itself), func(c *Context, s *S, key int) error {
		n := next(s)
		if counts.Emit(c, fmt.Sprint(key, "=", n)); n == 1 {
			count.SetTimer(c, key, time.Now().Add(2*time.Minute))
		}
		return nil
	})
	count.OnTimer(func(c *Context, key int, _ *S, _ time.Time) error {
		counts.Emit(c, fmt.Sprint(key, " rings"))
		return nil
	})
	return top, collect(top, "out", counts)
}

type firstVersion struct {
	Note string
	N    int
}

// stateOfFirstVersion has seen the keys 0 and 1 once each.
func stateOfFirstVersion(t *testing.T, input *feed[int]) *checkpoint.Checkpoint {
	top, _ := tallying(input, func(s *firstVersion) int { s.Note = "lost"; s.N++; return s.N })
	r := launchIn(t, top, 1)
	input.add(0, 1)
	settle()
	defer r.Close()
	return r.open(r.checkpoint().Committed()).Published()
}

func TestStateAndTimersOutliveAChangeOfType(t *testing.T) {
	type reshaped struct {
		N    int
		Seen []time.Time
	}
	simulateEach(t, map[string]func(*feed[int]) (*Topology, *memorySink[string]){
		"other fields": func(input *feed[int]) (*Topology, *memorySink[string]) {
			return tallying(input, func(s *reshaped) int { s.N++; return s.N })
		},
		"a migration": func(input *feed[int]) (*Topology, *memorySink[string]) {
			top, out := tallying(input, func(n *float64) int { *n++; return int(*n) })
			Migrate(top, "count", func(old firstVersion) (float64, error) { return float64(old.N), nil })
			return top, out
		},
	}, func(t *testing.T, version func(*feed[int]) (*Topology, *memorySink[string])) {
		input := new(feed[int])
		state := stateOfFirstVersion(t, input)
		top, out := version(input)
		r := launchWith(t, top, embedded.Options{Restore: state})
		input.add(0)
		r.checkpoint() // in which key 1 has the new type too, though nothing has touched it
		r.crash("c1")
		input.add(0, 1)
		time.Sleep(2 * time.Minute)
		input.end()
		r.finish(1)
		wantInAnyOrder(t, "the output", out.output(), "0=2", "0=3", "1=2", "0 rings", "1 rings")
	})
}

func TestAMigrationThatFailsIsReported(t *testing.T) {
	simulateEach(t, map[string]func(firstVersion) (bool, error){
		"with an error": func(firstVersion) (bool, error) { return false, errors.New("no can do") },
		"with a panic":  func(firstVersion) (bool, error) { panic("no can do") },
	}, func(t *testing.T, migration func(firstVersion) (bool, error)) {
		input := new(feed[int])
		state := stateOfFirstVersion(t, input)
		top, _ := tallying(input, func(*bool) int { return 0 })
		Migrate(top, "count", migration)
		wantMention(t, launchWith(t, top, embedded.Options{Restore: state}).failure(), "count", "its migration", "no can do")
	})
}

func TestAMigrationThatCouldNeverRunIsRefused(t *testing.T) {
	top, _ := tallying(new(feed[int]), func(*bool) int { return 0 })
	Migrate(top, "cuont", func(int) (bool, error) { return false, nil })
	Migrate(top, "count", func(euros int) (int64, error) { return 100 * int64(euros), nil })
	_, err := top.build()
	wantMention(t, err, `did you mean "count"`, "both of its types are stored as int64")
}
