package engine_test

import (
	"context"
	"fmt"
	"io"
	"log"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/egret-stream/egret/engine"
)

// list is a source with one split, whose position is the number of lines that have been read.
type list []string

func (list) Splits(context.Context) ([]string, bool, error) { return []string{"list"}, true, nil }

func (l list) Open(_ *engine.Context, _ string, position *int) (engine.Reader[string, int], error) {
	r := &listReader{lines: l}
	if position != nil {
		r.read = *position
	}
	return r, nil
}

type listReader struct {
	lines list
	read  int
}

func (r *listReader) Next(*engine.Context) (string, error) {
	if r.read == len(r.lines) {
		return "", io.EOF
	}
	r.read++
	return r.lines[r.read-1], nil
}

func (r *listReader) Position() int { return r.read }
func (r *listReader) Close() error  { return nil }

// printer is a sink for standard output. A prepared transaction is its id and its text.
type printer[T any] struct{ printed sync.Map }

type page[T any] struct{ text []byte }

func (*printer[T]) Begin(_ *engine.Context, id engine.TransactionID) (engine.Transaction[T], error) {
	return &page[T]{fmt.Appendln(nil, id)}, nil
}

func (p *printer[T]) Commit(_ context.Context, prepared []byte) error {
	id, text, _ := strings.Cut(string(prepared), "\n")
	if _, again := p.printed.LoadOrStore(id, true); !again {
		fmt.Print(text)
	}
	return nil
}

func (*printer[T]) Abort(context.Context, string, int) error { return nil }

func (p *page[T]) Write(_ *engine.Context, tuple T) error {
	p.text = fmt.Appendf(p.text, "%+v\n", tuple)
	return nil
}

func (p *page[T]) Prepare(*engine.Context) ([]byte, error) { return p.text, nil }
func (p *page[T]) Discard() error                          { return nil }

// A word count. A program that is to run on a cluster ends in engine.Main(t) instead.
func Example() {
	t := engine.New("wordcount")
	lines := engine.AddSpout(t, "lines", list{"to be or", "not to be"})

	split := engine.AddBolt(t, "split")
	words := engine.AddStream[string](split, "words")
	engine.Handle(split, lines.Shuffle(), func(c *engine.Context, line string) error {
		for word := range strings.FieldsSeq(line) {
			words.Emit(c, word)
		}
		return nil
	})

	count := engine.AddKeyedBolt[string, int](t, "count", engine.Parallelism(2))
	counts := engine.AddStream[string](count, "counts")
	byWord := engine.Fields(words, func(word string) string { return word })
	engine.HandleKeyed(count, byWord, func(c *engine.Context, n *int, word string) error {
		*n++
		counts.Emit(c, fmt.Sprint(word, " ", *n))
		return nil
	})

	engine.AddSink(t, "print", counts.Shuffle(), new(printer[string]))
	if err := engine.Run(context.Background(), t); err != nil {
		log.Fatal(err)
	}
	// Unordered output:
	// to 1
	// be 1
	// or 1
	// not 1
	// to 2
	// be 2
}

// Hourly totals. The last tick comes when the input has ended.
func ExampleBolt_OnTick() {
	t := engine.New("visits")
	pages := engine.AddSpout(t, "pages", list{"/", "/docs", "/"})

	count := engine.AddKeyedBolt[string, int](t, "count")
	totals := engine.AddStream[string](count, "totals")
	byPage := engine.Fields(pages, func(page string) string { return page })
	engine.HandleKeyed(count, byPage, func(_ *engine.Context, n *int, _ string) error {
		*n++
		return nil
	})
	count.OnTick(time.Hour, func(c *engine.Context) error {
		for page, n := range count.All(c) {
			totals.Emit(c, fmt.Sprint(page, " ", *n))
			count.Delete(c, page)
		}
		return nil
	})

	engine.AddSink(t, "print", totals.Shuffle(), new(printer[string]))
	if err := engine.Run(context.Background(), t); err != nil {
		log.Fatal(err)
	}
	// Unordered output:
	// / 2
	// /docs 1
}

// visits gives a spout of lines such as "12:05 ann", which have that time.
func visits(t *engine.Topology, lines ...string) engine.Keyed[string, string] {
	s := engine.AddSpout(t, "visits", list(lines))
	s.SetEventTime(func(line string) time.Time {
		at, _ := time.Parse(time.DateTime, "2030-01-01 "+line[:5]+":00")
		return at
	}, engine.Watermarks{})
	return engine.Fields(s, func(line string) string { return line[6:] })
}

// Each visitor's sessions, which end after ten minutes without a visit.
func ExampleAddWindowedBolt() {
	t := engine.New("sessions")
	byVisitor := visits(t, "12:00 ann", "12:01 bob", "12:05 ann", "12:30 ann")

	sessions := engine.AddWindowedBolt[string](t, "sessions", engine.Session(10*time.Minute), func(n *int, later int) { *n += later })
	engine.HandleWindowed(sessions, byVisitor, func(n *int, _ string) { *n++ })
	sessions.OnResult(func(_ *engine.Context, w engine.Windowed[string, int]) error {
		_, err := fmt.Println(w.Key, w.Start.Format("15:04"), w.End.Format("15:04"), w.Value)
		return err
	})

	if err := engine.Run(context.Background(), t); err != nil {
		log.Fatal(err)
	}
	// Unordered output:
	// bob 12:01 12:11 1
	// ann 12:00 12:15 2
	// ann 12:30 12:40 1
}

// A reminder an hour after each visitor's last visit. Timers that are left fire when the input has ended.
func ExampleKeyedBolt_SetTimer() {
	t := engine.New("reminders")
	byVisitor := visits(t, "12:00 ann", "12:01 bob", "12:20 ann")

	type reminder struct{ Due *time.Time }
	remind := engine.AddKeyedBolt[string, reminder](t, "remind")
	engine.HandleKeyed(remind, byVisitor, func(c *engine.Context, state *reminder, line string) error {
		if state.Due != nil {
			remind.CancelTimer(c, line[6:], *state.Due)
		}
		state.Due = new(c.Time().Add(time.Hour))
		remind.SetTimer(c, line[6:], *state.Due)
		return nil
	})
	remind.OnTimer(func(c *engine.Context, visitor string, _ *reminder, at time.Time) error {
		remind.Delete(c, visitor)
		_, err := fmt.Println(at.Format("15:04"), "remind", visitor)
		return err
	})

	if err := engine.Run(context.Background(), t); err != nil {
		log.Fatal(err)
	}
	// Output:
	// 13:01 remind bob
	// 13:20 remind ann
}

func ExampleTopology_DeadLetters() {
	t := engine.New("numbers")
	t.DeadLetters(new(printer[engine.DeadLetter]))
	lines := engine.AddSpout(t, "lines", list{"1", "two", "3"})

	parse := engine.AddBolt(t, "parse", engine.OnError(engine.ErrorPolicy{DeadLetter: true}))
	engine.Handle(parse, lines.Shuffle(), func(_ *engine.Context, line string) error {
		_, err := strconv.Atoi(line)
		return err
	})

	if err := engine.Run(context.Background(), t); err != nil {
		log.Fatal(err)
	}
	// Output:
	// {Component:parse Error:strconv.Atoi: parsing "two": invalid syntax Tuple:two Spout:lines Split:list Record:2}
}

// mailbox is a queue that delivers a message until it is acked.
type mailbox struct{ waiting, inFlight map[int]string }

func (m *mailbox) Next(*engine.Context) (message string, id int, err error) {
	if len(m.waiting) == 0 {
		return "", 0, io.EOF // it is asked again after a failure
	}
	id = slices.Min(slices.Collect(maps.Keys(m.waiting)))
	m.inFlight[id] = m.waiting[id]
	delete(m.waiting, id)
	return m.inFlight[id], id, nil
}

func (m *mailbox) Ack(_ *engine.Context, id int) {
	fmt.Println("acked", m.inFlight[id])
	delete(m.inFlight, id)
}

func (m *mailbox) Fail(_ *engine.Context, id int) {
	fmt.Println("failed", m.inFlight[id])
	m.waiting[id] = m.inFlight[id]
	delete(m.inFlight, id)
}

func (m *mailbox) Close() error { return nil }

func ExampleAddAckedSpout() {
	t := engine.New("mail")
	messages := engine.AddAckedSpout(t, "mailbox", func(*engine.Context) (engine.AckedSpout[string, int], error) {
		return &mailbox{map[int]string{1: "hello"}, map[int]string{}}, nil
	})

	deliver := engine.AddBolt(t, "deliver")
	tries := engine.PerInstance(deliver, func(*engine.Context) (map[string]int, error) { return map[string]int{}, nil })
	engine.Handle(deliver, messages.Shuffle(), func(c *engine.Context, message string) error {
		if tries.Get(c)[message]++; tries.Get(c)[message] == 1 {
			c.Hold().Fail()
		}
		return nil
	})

	if err := engine.Run(context.Background(), t); err != nil {
		log.Fatal(err)
	}
	// Output:
	// failed hello
	// acked hello
}
