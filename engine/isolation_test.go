package engine

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/egret-stream/egret/internal/control"
	"github.com/egret-stream/egret/internal/plan"
)

// isolatedGo is the language of the conformance components in Go.
func isolatedGo(top *Topology, class string, parameters map[string]any, options ...Option) subject {
	options = append(options, Isolated())
	streams := map[string]*Stream[Row]{}
	s := subject{stream: func(name string) *Stream[Row] { return streams[name] }}
	bolt := func(fields []string, handle func(c *Context, out *Stream[Row], values []any) error) *Bolt {
		b := AddBolt(top, class, options...)
		streams["default"] = AddRowStream(b, "default", fields...)
		s.feed = func(in Input[Row]) {
			Handle(b, in, func(c *Context, r Row) error { return handle(c, streams["default"], r.Values()) })
		}
		return b
	}
	state := map[int64]int{} // each process has its own
	switch class {
	case "echo":
		bolt([]string{"id", "value"}, func(c *Context, out *Stream[Row], values []any) error { out.Emit(c, row(values...)); return nil })
	case "lines":
		streams["default"] = AddSpout(top, class, limitedLines{splits: parameters["splits"].(int), count: parameters["count"].(int)}, options...)
		streams["default"].fields = []string{"line"}
	case "split":
		bolt([]string{"word"}, func(c *Context, out *Stream[Row], values []any) error {
			for word := range strings.FieldsSeq(values[0].(string)) {
				out.Emit(c, row(word))
			}
			return nil
		})
	case "count":
		b := AddKeyedBolt[string, int](top, class, options...)
		out := AddRowStream(b, "default", "word", "n", "pid")
		words := PerInstance(b, func(c *Context) (prometheus.Counter, error) {
			counter := prometheus.NewCounter(prometheus.CounterOpts{Name: "words_total"})
			return counter, c.Metrics().Register(counter)
		})
		word := func(r Row) string { return r.Values()[0].(string) }
		streams["default"], s.feed = out, func(in Input[Row]) {
			HandleKeyed(b, Keyed[string, Row]{in.input(), word}, func(c *Context, n *int, r Row) error {
				*n++
				words.Get(c).Inc()
				out.Emit(c, row(word(r), *n, os.Getpid()))
				return nil
			})
		}
	case "queue":
		q := &numberQueue{}
		q.waiting, _ = oneTo(parameters["count"].(int))
		streams["default"] = AddAckedSpout(top, class, func(*Context) (AckedSpout[Row, Row], error) { return q, nil }, options...)
		q.acked, streams["default"].fields = AddRowStream(streams["default"].Component(), "acked", "n"), []string{"n"}
		streams["acked"] = q.acked
	case "flaky":
		bolt([]string{"n"}, func(c *Context, out *Stream[Row], values []any) error {
			n := values[0].(int64)
			if state[n]++; n%10 == 0 && state[n] == 1 {
				c.Hold().Fail()
			} else {
				out.Emit(c, row(n))
			}
			return nil
		})
	case "direct":
		bolt([]string{"n"}, func(c *Context, out *Stream[Row], values []any) error {
			out.EmitTo(c, int(values[0].(int64))%out.Instances(c), row(values...))
			return nil
		})
	case "ticker":
		bolt([]string{"n"}, func(*Context, *Stream[Row], []any) error { state[0]++; return nil }).OnTick(20*time.Millisecond, func(c *Context) error {
			streams["default"].Emit(c, row(state[0]))
			clear(state)
			return nil
		})
	case "faulty":
		b := bolt([]string{"text"}, misbehave)
		PerInstance(b, func(c *Context) (moody, error) { return moody(c.Config("mood")), nil })
	case "picky":
		bolt([]string{"n"}, func(c *Context, out *Stream[Row], values []any) error {
			if values[0] == int64(2) {
				return Reject(errors.New("not two"))
			}
			out.Emit(c, row(values...))
			return nil
		})
	case "patchy":
		streams["default"] = AddSpout(top, class, script[Row](func(_ *Context, n int) (Row, error) {
			return row(n + 1), []error{nil, BadRecord("two", errors.New("no number")), nil, io.EOF}[n]
		}), options...)
		streams["default"].fields = []string{"n"}
	}
	return s
}

type moody string

func (m moody) Close() error {
	if m == "sour" {
		return errors.New("cannot close")
	}
	return nil
}

func misbehave(c *Context, out *Stream[Row], values []any) (err error) {
	switch values[0] {
	case "print":
		fmt.Println("hello from stdout")
		fmt.Fprintln(os.Stderr, "hello from stderr")
	case "raise":
		panic("boom")
	case "exit":
		fmt.Fprintln(os.Stderr, "last words")
		os.Exit(3)
	case "hang":
		time.Sleep(time.Hour)
	case "garbage":
		for fd := 3; fd < 30 && !errors.Is(err, io.EOF); fd++ { // the descriptor has been duplicated
			if _, notSocket := syscall.Getsockname(fd); notSocket == nil {
				_, err = syscall.Write(fd, []byte("nonsense"))
			}
		}
	default:
		out.Emit(c, row(values...))
	}
	return err
}

// limitedLines is the conformance spout, and a reader of it.
type limitedLines struct{ splits, count, split, next int }

func (l limitedLines) Splits(context.Context) (names []string, complete bool, err error) {
	for split := range l.splits {
		names = append(names, strconv.Itoa(split))
	}
	return names, true, nil
}

func (l limitedLines) Open(_ *Context, split string, position *int) (_ Reader[Row, int], err error) {
	if l.split, err = strconv.Atoi(split); position != nil {
		l.next = *position
	}
	return &l, err
}

func (l *limitedLines) Next(c *Context) (Row, error) {
	if limit, _ := strconv.Atoi(c.Config("limit")); l.next == l.count {
		return Row{}, io.EOF
	} else if l.next >= limit {
		return Row{}, ErrIdle
	}
	l.next++
	return row(conformanceLine(l.split, l.next-1)), nil
}

func (l *limitedLines) Position() int { return l.next }
func (l *limitedLines) Close() error  { return nil }

type numberQueue struct {
	waiting, toTell []Row
	pending         int
	acked           *Stream[Row]
}

func (q *numberQueue) Next(c *Context) (r, id Row, err error) {
	for ; len(q.toTell) > 0; q.toTell = q.toTell[1:] {
		q.acked.EmitAnchored(c, q.toTell[0])
	}
	if len(q.waiting) == 0 && q.pending == 0 {
		return r, r, io.EOF
	} else if len(q.waiting) == 0 {
		return r, r, ErrIdle
	}
	r, q.waiting, q.pending = q.waiting[0], q.waiting[1:], q.pending+1
	return r, r, nil
}

func (q *numberQueue) Ack(_ *Context, id Row) {
	q.toTell, q.pending = append(q.toTell, id), q.pending-1
}
func (q *numberQueue) Fail(_ *Context, id Row) {
	q.waiting, q.pending = append(q.waiting, id), q.pending-1
}
func (q *numberQueue) Close() error { return nil }

// isolationCases are for what only Go has.
func isolationCases() map[string]func(*Topology) func(*rig) {
	return map[string]func(*Topology) func(*rig){
		"event time, windows and timers move with their keys":  isolatedWindows,
		"what a spout has read ahead is aimed by the new plan": aimedAhead,
	}
}

func TestAnIsolatedInstanceHasAllThatAGoroutineHas(t *testing.T) {
	for name, build := range isolationCases() {
		t.Run(name, func(t *testing.T) {
			top := conformanceTopology(name)
			check := build(top)
			check(launchLive(t, top))
		})
	}
}

func aimedAhead(top *Topology) func(*rig) {
	numbers := AddSpout(top, "numbers", script[int](func(_ *Context, n int) (int, error) { return n, nil }), Isolated())
	aimed := AddRowStream(numbers.Component(), "aimed", "n", "ballast")
	ballast := strings.Repeat("x", 16<<10) // so that the spout is held up with tuples in hand
	Fuse(numbers, func(c *Context, n int) error {
		aimed.EmitTo(c, aimed.Instances(c)-1, row(n, ballast))
		return nil
	})
	var sum, count, last atomic.Int64
	Handle(AddBolt(top, "got", Parallelism(3)), aimed.Direct(), func(_ *Context, r Row) error {
		time.Sleep(100 * time.Microsecond)
		n := r.Values()[0].(int64)
		sum.Add(n)
		last.Store(n)
		count.Add(1)
		return nil
	})
	return func(r *rig) {
		for instances := 2; instances >= 0; instances-- {
			before := count.Load()
			r.eventually("more tuples", func() bool { return count.Load() > before+600 })
			if instances > 0 {
				r.resize("got", instances)
			}
		}
		if rec := r.record(); rec.Restores > 0 {
			r.t.Fatal(rec.Failure)
		}
		r.setPaused(true)
		r.eventually("each number to have come once", func() bool {
			n := count.Load()
			return last.Load() == n-1 && sum.Load() == n*(n-1)/2
		})
	}
}

func isolatedWindows(top *Topology) func(*rig) {
	type event struct {
		Key string
		At  time.Time
	}
	top.SetConfig("limit", "250")
	top.SetConfig(plan.KeyIsolation, plan.Process)
	top.SetConfig("sink:"+plan.KeyIsolation, plan.Goroutine)
	lines := AddSpout(top, "lines", limitedLines{splits: 1, count: 700})
	events, read := AddStream[event](lines.Component(), "events"), int64(0)
	events.SetEventTime(func(e event) time.Time { return e.At }, Watermarks{})
	Fuse(lines, func(c *Context, r Row) error {
		events.Emit(c, event{r.Values()[0].(string)[:2], time.Unix(read, 0)})
		read++
		return nil
	})
	count := AddKeyedBolt[string, int](top, "count")
	totals, out := AddStream[string](count, "totals"), newMemorySink[string]()
	HandleKeyed(count, Fields(events, func(e event) string { return e.Key }), func(c *Context, n *int, e event) error {
		*n++
		count.SetTimer(c, e.Key, time.Unix(c.Time().Unix()/70*70+69, 0))
		return nil
	})
	count.OnTimer(func(c *Context, key string, n *int, at time.Time) error {
		totals.Emit(c, fmt.Sprint(key, " ", at.Unix(), " ", *n >= int(at.Unix()+1)/7))
		return nil
	})
	AddSink(top, "sink", totals.Shuffle(), out)
	return func(r *rig) {
		r.eventually("three rounds of timers", func() bool { return len(out.output()) == 3*7 })
		r.resize("count", 3)
		r.must(r.update(control.UpdateRequest{Config: plan.Config{"limit": "700"}}))
		r.finish(0)
		var want []string
		for i := range 70 {
			want = append(want, fmt.Sprint("w", i%7, " ", i/7*70+69, " true"))
		}
		if got := slices.Sorted(slices.Values(out.output())); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
			r.t.Errorf("got %q", got)
		}
	}
}
