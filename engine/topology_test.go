package engine

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/egret-stream/egret/internal/record"
)

// unstorable is a source whose positions cannot be encoded.
type unstorable struct{ *feed[int] }

func (unstorable) Open(*Context, string, *func()) (Reader[int, func()], error) { return nil, nil }

func TestEachMistakeInATopologyGetsOneClearMessage(t *testing.T) {
	type hidden struct{ Inner struct{ secret int } }
	_ = hidden{}.Inner.secret
	bolt := func(top *Topology, in Input[int], options ...Option) *Bolt {
		b := AddBolt(top, "work", options...)
		Handle(b, in, ignore)
		return b
	}
	type stream = *Stream[int]
	for _, c := range []struct {
		want    string
		mistake func(*Topology, stream)
	}{
		{"the streams form a cycle, work → echo → work; remove one of these inputs", func(top *Topology, s stream) {
			work, echo := bolt(top, s.Shuffle()), AddBolt(top, "echo")
			Handle(echo, AddStream[int](work, "out").Shuffle(), ignore)
			Handle(work, AddStream[int](echo, "out").Shuffle(), ignore)
		}},
		{`two components are named "work"; give each`, func(top *Topology, s stream) {
			bolt(top, s.All())
			bolt(top, s.All())
		}},
		{`read has two streams named "default"`, func(_ *Topology, s stream) { AddStream[int](s.Component(), "default") }},
		{`stream "out" of work: … chan int`, func(top *Topology, s stream) {
			AddStream[chan int](bolt(top, s.All()), "out")
		}},
		{`stream "out" of work: … Inner.secret`, func(top *Topology, s stream) {
			AddStream[hidden](bolt(top, s.All()), "out")
		}},
		{`the key of stream "default" of read: … float64`, func(top *Topology, s stream) {
			bolt(top, Fields(s, func(int) float64 { return 0 }))
		}},
		{`the key of stream "default" of read: … float64`, func(top *Topology, s stream) {
			HandleKeyed(AddKeyedBolt[float64, int](top, "work"), Fields(s, func(int) float64 { return 0 }), nil)
		}},
		{"the state of work: … func()", func(top *Topology, s stream) {
			HandleKeyed(AddKeyedBolt[int, func()](top, "work"), Fields(s, itself), nil)
		}},
		{"the position of other: … func()", func(top *Topology, _ stream) { AddSpout(top, "other", unstorable{}) }},
		{"work has no input; subscribe it", func(top *Topology, _ stream) { AddBolt(top, "work") }},
		{"has 121 bytes; shorten it to 120 or fewer", func(top *Topology, _ stream) {
			AddSpout(top, strings.Repeat("n", 121), sourceOf(1))
		}},
		{`component name "../up" is not allowed`, func(top *Topology, _ stream) { AddSpout(top, "../up", sourceOf(1)) }},
		{"work cannot have 4097 instances; the limit is 4096", func(top *Topology, s stream) {
			bolt(top, s.All(), Parallelism(4097))
		}},
		{"work cannot have 0 instances", func(top *Topology, s stream) { bolt(top, s.All(), Parallelism(0)) }},
		{"work cannot have 5 instances, as it has 4 key groups", func(top *Topology, s stream) {
			bolt(top, Fields(s, itself), Parallelism(5), KeyGroups(4))
		}},
		{"work cannot have 0 key groups", func(top *Topology, s stream) { bolt(top, Fields(s, itself), KeyGroups(0)) }},
		{"work cannot have -1 key groups", func(top *Topology, s stream) { bolt(top, Fields(s, itself), KeyGroups(-1)) }},
		{"work cannot have 32769 key groups", func(top *Topology, s stream) {
			bolt(top, Fields(s, itself), KeyGroups(32769))
		}},
		{"work declares 0 cores", func(top *Topology, s stream) { bolt(top, s.All(), Resources(0, 1)) }},
		{"queue has no splits to replay, so the topology cannot be effectively-once", func(top *Topology, _ stream) {
			top.SetGuarantee(EffectivelyOnce)
			AddAckedSpout(top, "queue", newMemoryQueue(nil, 0).open)
		}},
		{`unknown guarantee "exactly-once"`, func(top *Topology, _ stream) { top.SetGuarantee("exactly-once") }},
		{"work has an error policy with dead letters, and they have nowhere to go", func(top *Topology, s stream) {
			bolt(top, s.All(), OnError(ErrorPolicy{DeadLetter: true}))
		}},
		{"negative retries", func(top *Topology, s stream) { bolt(top, s.All(), OnError(ErrorPolicy{Retries: -1})) }},
		{"work ticks every 0s", func(top *Topology, s stream) { bolt(top, s.All()).OnTick(0, nil) }},
		{"has a direct grouping and a second subscriber", func(top *Topology, s stream) {
			Handle(bolt(top, s.All()), s.Direct(), ignore)
		}},
		{`work reads stream "default" of another topology`, func(top *Topology, s stream) {
			Handle(bolt(top, s.All()), AddSpout(New("other"), "read", sourceOf(1)).All(), ignore)
		}},
		{`did you mean "egret.message_timeout"`, func(top *Topology, _ stream) {
			top.SetConfig("egret.mesage_timeout", "1s")
		}},
		{"write a duration of at least 10ms", func(top *Topology, _ stream) { top.SetCheckpointInterval(time.Nanosecond) }},
	} {
		top := New("mistaken")
		c.mistake(top, AddSpout(top, "read", sourceOf(1)))
		_, err := top.build()
		if wantMention(t, err, strings.Split(c.want, " … ")...); strings.Contains(fmt.Sprint(err), "\n") {
			t.Errorf("one mistake has several messages:\n%v", err)
		}
	}
}

func TestRunReportsAllMistakesTogether(t *testing.T) {
	top := New("no spaces")
	AddStream[any](AddBolt(top, "work"), "out")
	wantMention(t, Run(t.Context(), top), `topology name "no spaces"`, "has no spout", "work has no input", `stream "out" of work`)
}

func TestRunGivesUpAfterThreeRestoresAndReturnsTheCause(t *testing.T) {
	simulate(t, func(t *testing.T) {
		top, tries := New("hopeless"), 0
		Handle(AddBolt(top, "work"), AddSpout(top, "read", sourceOf(1)).Shuffle(), func(*Context, int) error {
			tries++
			return errors.New("no luck")
		})
		err := Run(t.Context(), top)
		if wantMention(t, err, `work-0: no luck (at record 1 of split "only" of read)`); tries != 3 {
			t.Errorf("the tuple was tried %d times", tries)
		}
	})
}

func TestAnInterruptedRunPublishesItsLastCheckpointAndNoMore(t *testing.T) {
	simulate(t, func(t *testing.T) {
		top, source := New("interrupted"), sourceOf(upTo(100)...)
		source.every = 2 * time.Second
		out := collect(top, "out", AddSpout(top, "read", source))
		ctx, cancel := context.WithTimeout(t.Context(), 9*time.Second)
		defer cancel()
		if err := Run(ctx, top); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("Run gives %v", err)
		}
		wantInOrder(t, "the output", out.output(), 0, 1, 2)
	})
}

// Plans and manifests are JSON, which would turn such a name into another.
func TestASplitWhoseNameIsNotTextIsRefused(t *testing.T) {
	simulate(t, func(t *testing.T) {
		top := New("latin")
		AddSpout(top, "read", &memorySource[int]{splits: map[string][]int{"caf\xe9.txt": {1}}})
		wantMention(t, launchIn(t, top, 1).failure(), "read cannot find its splits", `"caf\xe9.txt" is not UTF-8`)
	})
}

// A fickleSource gives its first answer once, and then fails.
type fickleSource struct {
	*memorySource[int]
	complete bool
	asked    atomic.Int32
}

func (s *fickleSource) Splits(context.Context) ([]string, bool, error) {
	if s.asked.Add(1) > 1 {
		return nil, false, errors.New("the folder has gone")
	}
	return []string{"only"}, s.complete, nil
}

func TestEachSourceFindsItsSplitsWhateverTheOthersDo(t *testing.T) {
	simulate(t, func(t *testing.T) {
		top, done := New("several"), &fickleSource{memorySource: sourceOf(1), complete: true}
		AddSpout(top, "done", done)
		AddSpout(top, "failing", &fickleSource{memorySource: sourceOf(2)})
		out := collect(top, "out", AddSpout(top, "growing", &memorySource[int]{
			splits: map[string][]int{"first": {3}, "later": {4}}, late: "later", lateAt: time.Now().Add(10 * time.Second),
		}))
		launchIn(t, top, 1).await(func(*record.Record) bool { return len(out.output()) == 2 })
		if n := done.asked.Load(); n != 1 {
			t.Errorf("a source that had told all was asked %d times", n)
		}
	})
}
