package main

import (
	"context"
	"strconv"
	"time"

	"github.com/egret-stream/egret/bench/internal/probe"
	"github.com/egret-stream/egret/engine"
	"github.com/egret-stream/egret/examples/wordcount/workload"
)

// A stamped is a sentence, a word or a word's count, with the Unix nanosecond at which its sentence was due.
type stamped struct {
	Text   string
	N, Due int64
}

// timed is the word count on a timetable, with a sink that times each tuple. So any pause shows as latency.
func timed(t *engine.Topology, o options) {
	sentences := engine.AddSpout(t, "sentences", timetable{o.text, time.Second * workload.WordsPerSentence / time.Duration(o.rate)})
	// An instance that is added builds its text while the change is prepared, as Flink's spare worker has done.
	engine.PerInstance(sentences.Component(), func(*engine.Context) ([]string, error) { return o.text(), nil })

	split := engine.AddBolt(t, "split")
	words := engine.AddStream[stamped](split, "words")
	engine.Handle(split, sentences.Shuffle(), func(c *engine.Context, sentence stamped) error {
		for word := range workload.Words(sentence.Text) {
			words.Emit(c, stamped{Text: word, Due: sentence.Due})
		}
		return nil
	})

	count := engine.AddKeyedBolt[string, int64](t, "count")
	counts := engine.AddStream[stamped](count, "counts")
	engine.HandleKeyed(count, engine.Fields(words, func(w stamped) string { return w.Text }),
		func(c *engine.Context, n *int64, word stamped) error {
			*n++
			counts.Emit(c, stamped{word.Text, *n, word.Due})
			return nil
		})

	sink := engine.AddBolt(t, "sink")
	times := engine.PerInstance(sink, func(*engine.Context) (*probe.Probe, error) { return probe.Open(o.probe) })
	engine.Handle(sink, counts.LocalOrShuffle(), func(c *engine.Context, count stamped) error {
		times.Get(c).Arrived(c.Index(), count.Due, time.Now().UnixNano(), count.N == 1)
		return nil
	})
}

// A timetable is a log with two partitions, of the even and the odd sentences. One pass over the text is due at the
// start, which fills the state, and then a sentence at each step, whatever the job does.
type timetable struct {
	text func() []string
	step time.Duration
}

func (timetable) Splits(context.Context) ([]string, bool, error) {
	return []string{"0", "1"}, true, nil
}

func (t timetable) Open(c *engine.Context, split string, position *int64) (engine.Reader[stamped, int64], error) {
	next, err := strconv.ParseInt(split, 10, 64)
	if position != nil {
		next = *position
	}
	text := t.text()
	return &partition{text, t.step, engine.Activated(c).Add(-time.Duration(len(text)) * t.step), next}, err
}

type partition struct {
	text  []string
	step  time.Duration
	start time.Time
	next  int64
}

func (p *partition) Next(*engine.Context) (stamped, error) {
	due := p.start.Add(time.Duration(p.next) * p.step)
	if time.Now().Before(due) {
		return stamped{}, engine.IdleUntil(due)
	}
	sentence := p.text[p.next%int64(len(p.text))]
	p.next += 2
	return stamped{Text: sentence, Due: due.UnixNano()}, nil
}

func (p *partition) Position() int64 { return p.next }
func (p *partition) Close() error    { return nil }
