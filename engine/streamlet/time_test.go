package streamlet_test

import (
	"errors"
	"fmt"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/egret-stream/egret/engine"
	"github.com/egret-stream/egret/engine/enginetest"
	"github.com/egret-stream/egret/engine/streamlet"
)

type counts = enginetest.Sink[streamlet.Windowed[string, int64]]

func countByTens(t *engine.Topology, splits int, options ...streamlet.TimeOption) (*enginetest.Source[event], *counts) {
	in, events := read[event](t, splits)
	return in, collect(streamlet.CountByWindow(streamlet.KeyBy(events.EventTime(event.time, options...), event.key), "count", streamlet.Tumbling(seconds(10))), "out")
}

func settled[V any](r *enginetest.Rig, out *enginetest.Sink[streamlet.Windowed[string, V]], want ...string) {
	r.T.Helper()
	r.Settle()
	wantSame(r.T, showValues(out.Take()), want...)
}

func TestAWindowClosesWhenEverySplitHasPassedItByTheDisorder(t *testing.T) {
	top := engine.New("t")
	in, out := countByTens(top, 2, streamlet.OutOfOrder(seconds(5)))
	enginetest.Run(t, top, func(r *enginetest.Rig) {
		in.SendTo(0, event{"a", 3, 0}, event{"a", 1000, 0})
		settled(r, out)
		in.SendTo(1, event{"b", 14, 0}, event{"a", 9, 0})
		settled(r, out)
		in.SendTo(1, event{"b", 15, 0})
		settled(r, out, "a 0..10 2")
		in.End()
		r.Finish()
		settled(r, out, "b 10..20 2", "a 1000..1010 1")
	})
}

func TestAQuietSplitHoldsTimeBackOnlyUntilItIsIdle(t *testing.T) {
	top := engine.New("t")
	in, out := countByTens(top, 2)
	enginetest.Run(t, top, func(r *enginetest.Rig) {
		r.Rescale("read", 3) // so that each split has an instance, and one instance has none
		in.Send(event{"a", 3, 0})
		r.Advance(seconds(20))
		in.Send(event{"a", 12, 0})
		r.Advance(seconds(9))
		settled(r, out)
		r.Advance(seconds(2))
		settled(r, out, "a 0..10 1")

		in.SendTo(1, event{"b", 13, 0})
		r.Settle()
		in.Send(event{"a", 25, 0})
		settled(r, out)
	})
}

// A withheld source has a backlog, and gives none of it.
type withheld struct {
	*enginetest.Source[event]
	release *atomic.Bool
}

func (w withheld) Open(c *engine.Context, split string, position *int) (engine.Reader[event, int], error) {
	reader, err := w.Source.Open(c, split, position)
	if split == "1" {
		reader = withheldReader{reader, w.release}
	}
	return reader, err
}

type withheldReader struct {
	engine.Reader[event, int]
	release *atomic.Bool
}

func (w withheldReader) Next(c *engine.Context) (event, error) {
	if !w.release.Load() {
		return event{}, engine.ErrIdle
	}
	return w.Reader.Next(c)
}

func TestASplitWithABacklogIsNeverIdle(t *testing.T) {
	top, in := engine.New("t"), withheld{enginetest.NewSource[event](2), new(atomic.Bool)}
	events := streamlet.From(top, "read", in).EventTime(event.time, streamlet.IdleAfter(time.Second))
	out := collect(streamlet.CountByWindow(streamlet.KeyBy(events, event.key), "count", streamlet.Tumbling(seconds(10))), "out")
	enginetest.Run(t, top, func(r *enginetest.Rig) {
		in.SendTo(0, event{"a", 3, 0}, event{"a", 50, 0})
		in.SendTo(1, event{"a", 4, 0}, event{"a", 50, 0})
		time.Sleep(time.Minute)
		in.release.Store(true)
		r.Advance(time.Second)
		settled(r, out, "a 0..10 2")
	})
}

func TestASplitThatIsBlockedIsNeverIdle(t *testing.T) {
	top := engine.New("t")
	in, events := read[event](top, 2)
	slow := streamlet.Map(events.EventTime(event.time, streamlet.IdleAfter(time.Second)), "slow", func(e event) (event, error) {
		time.Sleep(seconds(e.ID))
		return e, nil
	})
	out := collect(streamlet.CountByWindow(streamlet.KeyBy(slow, event.key), "count", streamlet.Tumbling(seconds(10))), "out")
	letters := deadLetters(top)
	enginetest.Run(t, top, func(r *enginetest.Rig) {
		in.SendTo(0, event{"a", 100, 5}, event{"a", 101, 5}, event{"a", 102, 5})
		in.SendTo(1, event{"a", 1, 5}, event{"a", 2, 5}, event{"a", 3, 5}, event{"a", 4, 5})
		in.End()
		r.Finish()
		settled(r, out, "a 0..10 4", "a 100..110 3")
		wantSame(r.T, show(letters.Tuples()))
	})
}

func TestABurstAfterAQuietSpellIsNotLateOnTheSlowerOfTwoPaths(t *testing.T) {
	top := engine.New("t")
	in, events := read[event](top, 1)
	paths := events.EventTime(event.time).Repartition(func(e event, _ int) int { return e.ID })
	slow := streamlet.Map(paths, "slow", func(e event) (event, error) {
		time.Sleep(seconds(e.ID))
		return e, nil
	}, streamlet.Parallelism(2))
	out := collect(streamlet.CountByWindow(streamlet.KeyBy(slow, event.key), "count", streamlet.Tumbling(seconds(10))), "out")
	enginetest.Run(t, top, func(r *enginetest.Rig) {
		in.Send(event{"a", 1, 0}, event{"a", 1, 1})
		r.Advance(time.Minute)
		in.Send(event{"a", 2, 1}, event{"a", 3, 1}, event{"a", 50, 0})
		time.Sleep(seconds(3))
		settled(r, out, "a 0..10 4")
	})
}

func TestACountWindowThatTheEndClosesIsNotLateDownstream(t *testing.T) {
	top := engine.New("t")
	in, events := read[event](top, 1)
	nines := streamlet.CountByWindow(streamlet.KeyBy(events.EventTime(event.time), event.key), "nines", streamlet.TumblingCount(9), streamlet.Parallelism(64))
	all := streamlet.KeyBy(nines, func(streamlet.Windowed[string, int64]) string { return "all" })
	out := collect(streamlet.CountByWindow(all, "count", streamlet.Tumbling(seconds(10))), "out")
	enginetest.Run(t, top, func(r *enginetest.Rig) {
		in.Send(event{"a", 1, 0}, event{"b", 1000, 0})
		r.Settle()
		in.End()
		r.Finish()
		settled(r, out, "all 1000..1010 2")
	})
}

func TestACountWindowGoesOnWhenItsOnlyInputWithTimeHasEnded(t *testing.T) {
	top, timed, plain := engine.New("t"), enginetest.NewSource[event](1), enginetest.NewSource[event](1)
	out := collect(streamlet.Join(streamlet.KeyBy(streamlet.From(top, "timed", timed).EventTime(event.time), event.key),
		streamlet.KeyBy(streamlet.From(top, "plain", plain), event.key), "join", streamlet.TumblingCount(2)), "out")
	enginetest.Run(t, top, func(r *enginetest.Rig) {
		timed.Send(event{"a", 1, 0})
		timed.End()
		r.Settle()
		plain.Send(event{"a", 2, 0})
		if r.Settle(); len(out.Tuples()) != 1 {
			r.T.Errorf("the pairs are %v", out.Tuples())
		}
	})
}

func TestALateTupleIsADeadLetterAlsoAfterARestoreOrAMove(t *testing.T) {
	top := engine.New("t")
	in, out := countByTens(top, 2, streamlet.IdleAfter(time.Second))
	letters := deadLetters(top)
	enginetest.Run(t, top, func(r *enginetest.Rig) {
		in.Send(event{"a", 3, 0}, event{"a", 12, 0})
		r.Advance(seconds(2))
		settled(r, out, "a 0..10 1")
		// After each of these the second split holds the watermark back, as it is no longer known to be idle.
		for i, upset := range []func(){func() {}, r.Crash, func() { r.Restore(top); r.Rescale("count", 7) }} {
			upset()
			in.Send(event{"a", 4, i})
			settled(r, out)
			got := letters.Take()
			if len(got) != 1 {
				r.T.Fatalf("the letters are %v", got)
			}
			wantMention(r.T, got[0], "count it is late: its time is 1970-01-01T00:00:04Z", fmt.Sprintf(`"ID":%d} read 0 %d`, i, i+3))
		}
	})
}

func TestWithoutDeadLettersALateTupleIsDropped(t *testing.T) {
	top := engine.New("t")
	in, out := countByTens(top, 1)
	enginetest.Run(t, top, func(r *enginetest.Rig) {
		in.Send(event{"a", 12, 0})
		r.Settle()
		in.Send(event{"a", 4, 0})
		in.End()
		r.Finish()
		settled(r, out, "a 10..20 1")
	})
}

func TestAllowedLatenessGivesUpdatesThatLeaveEarlierResultsAlone(t *testing.T) {
	top := engine.New("t")
	in, events := read[event](top, 1)
	out := collect(streamlet.Aggregate(streamlet.KeyBy(events.EventTime(event.time), event.key), "tally",
		streamlet.Tumbling(seconds(10)).AllowLateness(seconds(5)), func(n *[]int, _ event) {
			if *n == nil {
				*n = []int{0}
			}
			(*n)[0]++
		}).LocalOrShuffle(), "out")
	letters := deadLetters(top)
	enginetest.Run(t, top, func(r *enginetest.Rig) {
		for _, at := range []int{3, 14, 4, 15, 5} {
			in.Send(event{"a", at, 0})
			r.Settle()
		}
		got := out.Tuples()
		if wantSame(r.T, showValues(got), "a 0..10 [1]", "a 0..10 [2]"); len(letters.Tuples()) != 1 || got[0].Update != 0 || got[1].Update != 1 {
			r.T.Errorf("the results are %v, and the letters %v", got, letters.Tuples())
		}
	})
}

func TestASourceThatHasEndedHoldsNothingBack(t *testing.T) {
	top, short, long := engine.New("t"), enginetest.NewSource[event](1), enginetest.NewSource[event](1)
	both := streamlet.From(top, "short", short).EventTime(event.time).Union("both", streamlet.From(top, "long", long).EventTime(event.time))
	out := collect(streamlet.CountByWindow(streamlet.KeyBy(both, event.key), "count", streamlet.Tumbling(seconds(10))), "out")
	enginetest.Run(t, top, func(r *enginetest.Rig) {
		short.Send(event{"a", 1, 0})
		long.Send(event{"a", 2, 0}, event{"a", 30, 0})
		settled(r, out)
		short.End()
		settled(r, out, "a 0..10 2")
	})
}

func TestWindowsOfProcessingTimeGoByTheClockThroughChanges(t *testing.T) {
	const start = 946684800 // of simulated time
	for name, c := range map[string]struct {
		window streamlet.Window
		want   [][3]int
	}{
		"tumbling": {streamlet.Tumbling(seconds(10)), [][3]int{{0, 10, 2}, {20, 30, 1}}},
		"sliding":  {streamlet.Sliding(seconds(20), seconds(10)), [][3]int{{-10, 10, 2}, {0, 20, 2}, {10, 30, 1}, {20, 40, 1}}},
		"session":  {streamlet.Session(seconds(10)), [][3]int{{1, 15, 2}, {22, 32, 1}}},
	} {
		t.Run(name, func(t *testing.T) {
			top := engine.New("t")
			in, events := read[event](top, 1)
			out := collect(streamlet.CountByWindow(streamlet.KeyBy(events.EventTime(event.time), event.key), "count", c.window, streamlet.ProcessingTime()), "out")
			enginetest.Run(t, top, func(r *enginetest.Rig) {
				for i, at := range []int64{1, 5, 22} {
					r.Advance(time.Until(time.Unix(start+at, 0)))
					in.Send(event{"a", -i, 0})
					r.Settle()
					r.Rescale("count", 4-i)
					r.Crash()
				}
				r.Advance(seconds(20))
				var want []string
				for _, w := range c.want {
					want = append(want, span{key: "a", start: start + w[0], end: start + w[1]}.line(w[2]))
				}
				settled(r, out, want...)
			})
		})
	}
}

func TestStepsBeforeEventTimeRunInTheSpoutAndTheirErrorsAreDeadLetters(t *testing.T) {
	top := engine.New("t")
	in, lines := read[string](top, 1)
	numbers := streamlet.Map(lines, "parse", strconv.Atoi).
		Filter("odd", func(n int) (bool, error) { return n%2 == 1, nil }).
		EventTime(func(n int) time.Time {
			if n == 13 {
				return time.Time{}
			}
			return time.Unix(int64(n), 0)
		})
	out := collect(streamlet.CountByWindow(streamlet.KeyBy(numbers, func(int) string { return "n" }), "count", streamlet.Tumbling(seconds(10))), "out")
	raw, letters := collect(lines, "raw"), deadLetters(top)
	enginetest.Run(t, top, func(r *enginetest.Rig) {
		in.Send("1", "2", "x", "3", "13", "11")
		settled(r, out, "n 0..10 2")
		wantSame(r.T, raw.Tuples(), "1", "2", "x", "3", "13", "11")
		wantSame(r.T, show(letters.Tuples()), `{read parse: strconv.Atoi: parsing "x": invalid syntax x read 0 3}`,
			"{read the time 0001-01-01T00:00:00Z is missing or wrong: it must be from the year 1700 to 2200 13 read 0 5}")
	})
}

func TestAFailedAggregateIsADeadLetterWithItsKeyAndWindow(t *testing.T) {
	top := engine.New("t")
	in, events := read[event](top, 1)
	streamlet.CountByWindow(streamlet.KeyBy(events.EventTime(event.time), event.key), "count", streamlet.Tumbling(seconds(10))).
		Consume("use", func(streamlet.Windowed[string, int64]) error { return errors.New("no use") })
	letters := deadLetters(top)
	enginetest.Run(t, top, func(r *enginetest.Rig) {
		in.Send(event{"a", 3, 0}, event{"a", 10, 0})
		r.Settle()
		wantMention(r.T, letters.Tuples(), `no use {"key":"a","start":"1970-01-01T00:00:00Z","end":"1970-01-01T00:00:10Z","value":1}`)
	})
}

func TestStateExpiresAfterItsLatestTuple(t *testing.T) {
	top := engine.New("t")
	in, events := read[event](top, 1)
	out := collect(streamlet.Count(streamlet.KeyBy(events.EventTime(event.time), event.key), "count", streamlet.ExpireAfter(seconds(10))), "out")
	enginetest.Run(t, top, func(r *enginetest.Rig) {
		for i, e := range []event{{"a", 0, 0}, {"b", 1, 0}, {"a", 9, 0}, {"c", 18, 0}, {"a", 18, 0}, {"b", 18, 0}, {"c", 28, 0}, {"a", 28, 0}} {
			in.Send(e)
			r.Settle()
			r.Rescale("count", 1+i%3)
		}
		wantSame(r.T, show(out.Tuples()), "{a 1}", "{b 1}", "{a 2}", "{c 1}", "{a 3}", "{b 1}", "{c 2}", "{a 1}")
	})
}

func TestTimersOfABoltFireOnceAndInOrderWhereverTheirKeyIs(t *testing.T) {
	top := engine.New("t")
	in, events := read[event](top, 1)
	remind := engine.AddKeyedBolt[string, int](top, "remind")
	reminders := engine.AddStream[string](remind, "reminders")
	engine.HandleKeyed(remind, engine.Fields(events.EventTime(event.time).Stream(), event.key), func(c *engine.Context, _ *int, e event) error {
		if at := c.Time().Add(seconds(max(e.ID, -e.ID))); e.ID > 0 {
			remind.SetTimer(c, e.Key, at)
		} else {
			remind.CancelTimer(c, e.Key, at)
		}
		return nil
	})
	remind.OnTimer(func(c *engine.Context, key string, fired *int, at time.Time) error {
		*fired++
		reminders.Emit(c, fmt.Sprint(key, " #", *fired, " at ", at.Unix(), " ", c.Time().Equal(at) && !c.Watermark().Before(at)))
		if key == "again" {
			remind.SetTimer(c, key, at.Add(seconds(30)))
		}
		return nil
	})
	out := collect(streamlet.Of(reminders), "out")
	enginetest.Run(t, top, func(r *enginetest.Rig) {
		in.Send(event{"a", 0, 20}, event{"a", 0, 10}, event{"a", 5, 5}, event{"b", 5, 10}, event{"again", 5, 10})
		r.Settle()
		r.Rescale("remind", 5)
		in.Send(event{"b", 6, -9}, event{"x", 50, 0})
		r.Crash()
		r.Settle()
		wantSame(r.T, out.Take(), "a #1 at 10 true", "a #2 at 20 true", "again #1 at 15 true", "again #2 at 45 true")
		in.End()
		r.Finish()
		wantSame(r.T, out.Take(), "again #3 at 75 true")
	})
}
