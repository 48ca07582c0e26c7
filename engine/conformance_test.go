package engine

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"math"
	"os"
	"os/exec"
	"reflect"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/egret-stream/egret/engine/internal/embedded"
	"github.com/egret-stream/egret/internal/control"
	"github.com/egret-stream/egret/internal/metrics"
	"github.com/egret-stream/egret/internal/plan"
	"github.com/egret-stream/egret/internal/record"
	"github.com/egret-stream/egret/internal/schema"
)

// A language adds one of the conformance components, which each has its own version of.
type language func(top *Topology, class string, parameters map[string]any, options ...Option) subject

// A subject is a component under test.
type subject struct {
	stream func(name string) *Stream[Row]
	feed   func(Input[Row])
}

func external(command Command) language {
	return func(top *Topology, class string, parameters map[string]any, options ...Option) subject {
		chosen := command // the cases run in parallel
		chosen.Class, chosen.Parameters = class, parameters
		p := AddProcess(top, class, chosen, options...)
		return subject{p.Stream, func(in Input[Row]) { Feed(p, in) }}
	}
}

// conformance lists the cases. Each adds its components to a topology, and gives what checks that as it runs. An
// isolated Go instance builds the same topology in its own process.
func conformance() map[string]func(*Topology, language) func(*rig) {
	cases := map[string]func(*Topology, language) func(*rig){
		"every value makes the round trip":                     roundTrip,
		"a key has the shard that it has in Go":                sameShard,
		"the word count is exact through a rescale and a kill": exactCount,
		"failed tuples are replayed and all are acked":         acking,
		"direct streams and ticks":                             directAndTicks,
		"what it prints is logged":                             printing,
		"an error is a dead letter with its source position":   deadLetter,
		"a bad record is a dead letter":                        badRecordPassed,
		"a rejected tuple is a dead letter and is acked":       rejectedAndAcked,
		"an error in closing is logged":                        closingFails,
	}
	for text, want := range map[string][]string{
		"raise":   {"boom", "record 2"},
		"exit":    {"has ended", "exit status 3", "last words"},
		"hang":    {`has not answered "process" for 2s`},
		"garbage": {"nonsense"},
	} {
		cases["it is reported and restarted after "+text] = func(top *Topology, add language) func(*rig) { return faulting(top, add, text, want) }
	}
	return cases
}

// ownCases lists, by language, the cases for hooks that the others lack.
func ownCases() map[string]map[string]func(*Topology, language) func(*rig) {
	const replayed = "a failed tuple without an id causes a restore"
	after := func(text string, want ...string) func(*Topology, language) func(*rig) {
		return func(top *Topology, add language) func(*rig) { return faulting(top, add, text, want) }
	}
	failing := after("fail", "no spout replays by itself", "record 2")
	return map[string]map[string]func(*Topology, language) func(*rig){
		"python": {
			"a spout hears of a pause at once": pauseHeard, "the input ends once, after a last tick": endsOnce, replayed: failing,
			"a message against the protocol is reported": after("stray", "does not follow the protocol", "stream 9", "last words"),
		},
		"c++": {"an idle bolt hears of a new context": contextHeard, replayed: failing},
	}
}

func TestProcessesConform(t *testing.T) {
	languages := map[string]func(*testing.T) language{
		"go": func(*testing.T) language { return isolatedGo },
		"python": func(t *testing.T) language {
			need(t, "python3")
			return external(Command{Path: "python3", Args: []string{"tests/conformance.py"}, Dir: "../sdk/python", Env: []string{"PYTHONPATH=.", "PYTHONDONTWRITEBYTECODE="}})
		},
		"c++": func(t *testing.T) language {
			need(t, "cmake")
			if output, err := exec.Command("bash", "../scripts/cpp.sh", "build", "conformance").CombinedOutput(); err != nil {
				t.Fatalf("building the C++: %v\n%s", err, output)
			}
			return external(Command{Path: "../.tools/cpp/tests/conformance"})
		},
	}
	for name, prepare := range languages {
		t.Run(name, func(t *testing.T) {
			add, cases := prepare(t), conformance()
			maps.Copy(cases, ownCases()[name])
			for name, build := range cases {
				t.Run(name, func(t *testing.T) {
					t.Parallel()
					top := conformanceTopology(name)
					check := build(top, add)
					check(launchLive(t, top))
				})
			}
		})
	}
}

const envCase = "EGRET_TEST_CASE"

func conformanceTopology(name string) *Topology {
	top := New("conformance")
	top.SetCheckpointInterval(50 * time.Millisecond)
	top.self = &Command{Path: thisProgram().Path, Env: []string{envCase + "=" + name, "GORACE=atexit_sleep_ms=0"}}
	return top
}

func TestMain(m *testing.M) {
	if name := os.Getenv(envCase); name != "" {
		top := conformanceTopology(name)
		if build, ok := conformance()[name]; ok {
			build(top, isolatedGo)
		} else {
			isolationCases()[name](top)
		}
		Main(top)
	}
	m.Run()
}

func need(t *testing.T, program string) {
	if _, err := exec.LookPath(program); err != nil {
		t.Skip(err)
	}
}

// launchLive is launchIn for a test in real time, with metrics.
func launchLive(t *testing.T, top *Topology) *rig {
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	t.Cleanup(cancel)
	r := &rig{t: t, ctx: ctx}
	program, err := top.build()
	r.must(err)
	r.Cluster, err = embedded.Start(ctx, program, embedded.Options{
		Containers: 2, Logger: slog.New(slog.NewTextHandler(&r.log, nil)),
		Intercept: func(p *embedded.Process) {
			if !strings.HasPrefix(p.Name, "master") {
				p.Metrics = metrics.New(nil)
				r.metrics.Store(p.Name, p.Metrics)
			}
		},
	})
	r.must(err)
	t.Cleanup(func() {
		if r.Close(); t.Failed() {
			t.Log(r.log.String())
		}
	})
	return r
}

func (r *rig) eventually(what string, holds func() bool) {
	r.t.Helper()
	for !holds() {
		if time.Sleep(5 * time.Millisecond); r.ctx.Err() != nil || r.record().Phase == record.Failed {
			r.t.Fatalf("gave up waiting for %s; the last failure: %v", what, r.record().Failure)
		}
	}
}

func (r *rig) total(metric string) (sum float64) {
	for _, manager := range r.metrics.Range {
		samples, _ := manager.(*metrics.Manager).Samples()
		for _, s := range samples {
			if s.Name == metric {
				sum += s.Value
			}
		}
	}
	return sum
}

func row(values ...any) Row {
	r, err := NewRow(values...)
	if err != nil {
		panic(err)
	}
	return r
}

// rowsOf adds a spout of some rows, which is read once.
func rowsOf(top *Topology, fields []string, rows ...Row) *Stream[Row] {
	s := AddSpout(top, "rows", script[Row](func(_ *Context, n int) (Row, error) {
		if n == len(rows) {
			return Row{}, io.EOF
		}
		return rows[n], nil
	}))
	s.fields = fields
	return s
}

// seen is a bolt's input, whether or not a restore has undone it.
type seen struct {
	mu   sync.Mutex
	rows [][]any
	by   []int // instance
}

func watch(top *Topology, name string, in Input[Row], options ...Option) *seen {
	s := new(seen)
	Handle(AddBolt(top, name, options...), in, func(c *Context, r Row) error {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.rows, s.by = append(s.rows, r.Values()), append(s.by, c.Index())
		return nil
	})
	return s
}

func (s *seen) all() [][]any {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.rows)
}

func roundTrip(top *Topology, add language) func(*rig) {
	values := []any{
		nil, true, false, 0, -1, math.MinInt64, math.MaxInt64, uint64(math.MaxUint64), 0.0, -2.5, math.Inf(1), 1e-300,
		"", "plain", "héllo, 世界 🐦", "zero\x00byte", "not \xff UTF-8", strings.Repeat("long ", 500_000), []byte{}, []byte{0, 255},
		time.Date(2027, 1, 4, 9, 0, 12, 345678000, time.UTC), time.Date(1969, 7, 20, 22, 17, 0, 0, time.FixedZone("", -5*3600)),
		-90 * time.Minute, []any{}, []any{1, "two", []any{3.0, nil}}, map[string]any{}, map[any]any{1: "one", "list": []any{true}},
	}
	// Runs of one kind, so that each form of column is used.
	for i := range 3000 {
		values = append(values, []any{strings.Repeat("x", i%3), i, float64(i) / 2}[i/1000])
	}
	var rows []Row
	for id, v := range values {
		rows = append(rows, row(id, v))
	}
	echo := add(top, "echo", nil)
	echo.feed(rowsOf(top, []string{"id", "value"}, rows...).Shuffle())
	got := watch(top, "got", echo.stream("default").Shuffle())
	return func(r *rig) {
		if r.finish(0); len(got.all()) != len(rows) {
			r.t.Fatalf("%d of %d rows came back", len(got.all()), len(rows))
		}
		for i, values := range got.all() {
			if want := rows[i].Values(); !reflect.DeepEqual(values, want) {
				r.t.Errorf("%.80v came back as %.80v", want, values)
			}
		}
	}
}

func sameShard(top *Topology, add language) func(*rig) {
	type pair struct {
		ID   int32
		Word string
	}
	var rows []Row
	for i := range 200 {
		rows = append(rows, row(i-100, fmt.Sprint("wörd", i)))
	}
	echo := add(top, "echo", nil)
	echo.feed(rowsOf(top, []string{"id", "value"}, rows...).Shuffle())
	out := echo.stream("default")
	byID, byWord := watch(top, "id", ByFields(out, "id"), Parallelism(7)), watch(top, "word", ByFields(out, "value"), Parallelism(7))
	byBoth := watch(top, "both", ByFields(out, "id", "value"), Parallelism(7))
	ids, _ := schema.KeyFor[int32]()
	words, _ := schema.KeyFor[string]()
	pairs, _ := schema.KeyFor[pair]()
	return func(r *rig) {
		r.finish(0)
		for name, s := range map[string]*seen{"id": byID, "word": byWord, "both": byBoth} {
			placement := r.placement(name)
			if len(s.all()) != len(rows) {
				r.t.Errorf("%s got %d rows", name, len(s.all()))
			}
			for i, values := range s.all() {
				key := pair{int32(values[0].(int64)), values[1].(string)}
				hash := map[string]uint64{"id": ids.Hash(key.ID), "word": words.Hash(key.Word), "both": pairs.Hash(key)}[name]
				if owner, _ := placement.Task(placement.Owners[plan.KeyGroup(hash, plan.DefaultKeyGroups)]); owner.Index != s.by[i] {
					r.t.Errorf("by %s, %v went to instance %d, and a Go key goes to %d", name, key, s.by[i], owner.Index)
				}
			}
		}
	}
}

func conformanceLine(split, i int) string {
	return fmt.Sprintf("w%d w%d s%d", i%7, (i*i+split)%101, split)
}

func exactCount(top *Topology, add language) func(*rig) {
	const splits, each = 3, 3000
	top.SetConfig("limit", "1000")
	lines, split, count := add(top, "lines", map[string]any{"splits": splits, "count": each}), add(top, "split", nil), add(top, "count", nil)
	split.feed(lines.stream("default").Shuffle())
	count.feed(ByFields(split.stream("default"), "word"))
	processed, out := watch(top, "processed", count.stream("default").Shuffle()), newMemorySink[Row]()
	AddSink(top, "sink", count.stream("default").Shuffle(), out)
	return func(r *rig) {
		allow := func(limit string) { r.must(r.update(control.UpdateRequest{Config: plan.Config{"limit": limit}})) }
		r.eventually("its metric to count the first words", func() bool { return r.total("words_total") == 3*splits*1000 })
		allow("2000")
		r.must(r.update(control.UpdateRequest{Parallelism: map[string]int{"lines": 2, "split": 2, "count": 3}}))
		r.eventually("the next words to be published", func() bool { return len(out.output()) == 3*splits*2000 })
		allow("2999")
		r.eventually("more words", func() bool { return len(processed.all()) > 3*splits*2000 })
		pid := int(processed.all()[3*splits*2000][2].(int64))
		if pid == os.Getpid() {
			r.t.Fatal("the instance is no process of its own")
		}
		r.must(syscall.Kill(pid, syscall.SIGKILL))
		if f := r.failure(); f.Component != "count" || !strings.Contains(f.Message, "signal: killed") {
			r.t.Errorf("the failure is %v", f)
		}
		allow("3000")
		r.resize("count", 2)
		r.finish(1)

		var got, want []string
		for _, values := range out.output() {
			got = append(got, fmt.Sprint(values.Values()[:2]))
		}
		counts := map[string]int{}
		for i := range splits * each {
			for word := range strings.FieldsSeq(conformanceLine(i%splits, i/splits)) {
				counts[word]++
				want = append(want, fmt.Sprint([]any{word, counts[word]}))
			}
		}
		if slices.Sort(got); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
			r.t.Errorf("the %d lines are not the %d that are due", len(got), len(want))
		}
		r.Close()
		for _, values := range processed.all() {
			if pid := values[2].(int64); syscall.Kill(int(pid), 0) == nil {
				r.t.Fatalf("process %d has outlived its container", pid)
			}
		}
	}
}

func numbersIn(rows [][]any) (numbers []int) {
	for _, values := range rows {
		numbers = append(numbers, int(values[0].(int64)))
	}
	slices.Sort(numbers)
	return numbers
}

func oneTo(n int) (rows []Row, numbers []int) {
	for i := range n {
		rows, numbers = append(rows, row(i+1)), append(numbers, i+1)
	}
	return rows, numbers
}

func acking(top *Topology, add language) func(*rig) {
	queue, flaky := add(top, "queue", map[string]any{"count": 100}), add(top, "flaky", nil)
	flaky.feed(queue.stream("default").Shuffle())
	var refused sync.Map // downstream too, so that only an anchored emit is replayed
	last := AddBolt(top, "last")
	passed := AddRowStream(last, "default", "n")
	Handle(last, flaky.stream("default").Shuffle(), func(c *Context, r Row) error {
		if _, again := refused.LoadOrStore(r, true); !again && r.Values()[0].(int64)%7 == 0 {
			c.Hold().Fail()
		} else {
			passed.Emit(c, r)
		}
		return nil
	})
	got, acked := watch(top, "got", passed.Shuffle()), watch(top, "acked", queue.stream("acked").Shuffle())
	return func(r *rig) {
		_, want := oneTo(100)
		r.eventually("every ack", func() bool { return len(acked.all()) >= 100 })
		if !slices.Equal(numbersIn(got.all()), want) || !slices.Equal(numbersIn(acked.all()), want) {
			r.t.Errorf("passed: %v\nacked: %v", numbersIn(got.all()), numbersIn(acked.all()))
		}
		r.finish(0)
	}
}

func directAndTicks(top *Topology, add language) func(*rig) {
	rows, _ := oneTo(90)
	numbers, direct, ticker := rowsOf(top, []string{"n"}, rows...), add(top, "direct", nil), add(top, "ticker", nil)
	direct.feed(numbers.Shuffle())
	ticker.feed(numbers.Shuffle())
	got, counts := watch(top, "got", direct.stream("default").Direct(), Parallelism(3)), watch(top, "counts", ticker.stream("default").Shuffle())
	return func(r *rig) {
		r.finish(0)
		sum := 0
		for _, n := range numbersIn(counts.all()) {
			sum += n
		}
		if sum != 90 || len(got.all()) != 90 {
			r.t.Errorf("the ticks counted %d, and %d were sent directly", sum, len(got.all()))
		}
		for i, values := range got.all() {
			if n := int(values[0].(int64)); got.by[i] != n%3 {
				r.t.Errorf("%d went to instance %d", n, got.by[i])
			}
		}
	}
}

func faultyOver(top *Topology, add language, text string, options ...Option) *seen {
	faulty := add(top, "faulty", nil, options...)
	faulty.feed(rowsOf(top, []string{"text"}, row("before"), row(text), row("after")).Shuffle())
	return watch(top, "got", faulty.stream("default").Shuffle())
}

func printing(top *Topology, add language) func(*rig) {
	faultyOver(top, add, "print")
	return func(r *rig) {
		r.finish(0)
		r.Close()
		for _, from := range []string{"stdout", "stderr"} {
			if !slices.ContainsFunc(bytes.Split([]byte(r.log.String()), []byte("\n")), func(line []byte) bool {
				return bytes.Contains(line, []byte("hello from "+from)) && bytes.Contains(line, []byte("instance=faulty-0"))
			}) {
				r.t.Errorf("its %s is not in its log", from)
			}
		}
	}
}

func deadLetter(top *Topology, add language) func(*rig) {
	letters := newMemorySink[DeadLetter]()
	top.DeadLetters(letters)
	got := faultyOver(top, add, "raise", OnError(ErrorPolicy{Retries: 1, Backoff: time.Millisecond, DeadLetter: true}))
	return func(r *rig) {
		r.finish(0)
		if l := letters.output(); len(l) != 1 || l[0].Tuple != `["raise"]` || l[0].Record != 2 || !strings.Contains(l[0].Error, "boom") {
			r.t.Errorf("the letters are %+v", l)
		}
		if fmt.Sprint(got.all()) != "[[before] [after]]" {
			r.t.Errorf("got %v", got.all())
		}
	}
}

func badRecordPassed(top *Topology, add language) func(*rig) {
	letters := newMemorySink[DeadLetter]()
	top.DeadLetters(letters)
	got := watch(top, "got", add(top, "patchy", nil).stream("default").Shuffle())
	return func(r *rig) {
		r.finish(0)
		if l := letters.output(); len(l) != 1 || l[0].Tuple != "two" || l[0].Record != 2 || !strings.Contains(l[0].Error, "no number") {
			r.t.Errorf("the letters are %+v", l)
		}
		if fmt.Sprint(got.all()) != "[[1] [3]]" {
			r.t.Errorf("got %v", got.all())
		}
	}
}

func rejectedAndAcked(top *Topology, add language) func(*rig) {
	letters := newMemorySink[DeadLetter]()
	top.DeadLetters(letters)
	queue, picky := add(top, "queue", map[string]any{"count": 3}), add(top, "picky", nil)
	picky.feed(queue.stream("default").Shuffle())
	got, acked := watch(top, "got", picky.stream("default").Shuffle()), watch(top, "acked", queue.stream("acked").Shuffle())
	return func(r *rig) {
		r.finish(0)
		if l := letters.output(); len(l) != 1 || l[0].Tuple != "[2]" || !strings.Contains(l[0].Error, "not two") {
			r.t.Errorf("the letters are %+v", l)
		}
		if fmt.Sprint(numbersIn(got.all()), numbersIn(acked.all())) != "[1 3] [1 2 3]" {
			r.t.Errorf("passed: %v\nacked: %v", got.all(), acked.all())
		}
	}
}

func (r *rig) awaitLogged(words string) {
	r.t.Helper()
	r.eventually("the log to say "+words, func() bool { return strings.Contains(r.log.String(), words) })
}

func closingFails(top *Topology, add language) func(*rig) {
	top.SetConfig("mood", "sour")
	faultyOver(top, add, "between")
	return func(r *rig) {
		r.finish(0)
		if r.Close(); !strings.Contains(r.log.String(), "closing failed") { // on a loaded machine, its cause may be the time limit
			r.t.Error("the error is not in its log")
		}
	}
}

func pauseHeard(top *Topology, add language) func(*rig) {
	watch(top, "got", add(top, "quiet", nil).stream("default").Shuffle())
	return func(r *rig) {
		r.checkpoint()
		r.setPaused(true)
		r.awaitLogged("it is deactivated")
		before := strings.Count(r.log.String(), "it is activated")
		r.setPaused(false)
		r.eventually("it to be activated", func() bool { return strings.Count(r.log.String(), "it is activated") > before })
	}
}

func contextHeard(top *Topology, add language) func(*rig) {
	top.SetCheckpointInterval(time.Hour)
	add(top, "faulty", nil).feed(AddSpout(top, "idle", script[Row](func(*Context, int) (Row, error) { return Row{}, ErrIdle })).Shuffle())
	return func(r *rig) {
		r.running()
		r.must(r.update(control.UpdateRequest{Config: plan.Config{"mood": "new"}}))
		r.awaitLogged("the context has changed")
	}
}

func endsOnce(top *Topology, add language) func(*rig) {
	top.SetConfig("topology.tick.tuple.freq.secs", "3600")
	rows, closing := rowsOf(top, []string{"n"}, row(1)), add(top, "closing", nil)
	rows.SetEventTime(func(Row) time.Time { return time.Unix(1, 0) }, Watermarks{})
	closing.feed(rows.Shuffle())
	got := watch(top, "got", closing.stream("default").Shuffle())
	return func(r *rig) {
		if r.finish(0); fmt.Sprint(got.all()) != "[[tick] [end]]" {
			r.t.Errorf("got %v", got.all())
		}
	}
}

func faulting(top *Topology, add language, text string, want []string) func(*rig) {
	var options []Option
	if top.SetCheckpointInterval(time.Hour); text == "hang" {
		top.SetConfig("faulty:"+plan.KeyProcessTimeout, "2s")
	}
	if text != "raise" && text != "fail" { // the death of a process is not the tuple's fault
		top.DeadLetters(newMemorySink[DeadLetter]())
		options = append(options, OnError(ErrorPolicy{DeadLetter: true}))
	}
	got := faultyOver(top, add, text, options...)
	return func(r *rig) {
		f := r.await(func(rec *record.Record) bool { return rec.Restores == 2 }).Failure
		for _, words := range want {
			if f.Instance != "faulty-0" || !strings.Contains(f.Error(), words) {
				r.t.Errorf("the failure lacks %q: %v", words, f)
			}
		}
		if slices.ContainsFunc(got.all(), func(values []any) bool { return values[0] != "before" }) {
			r.t.Errorf("got %v", got.all())
		}
	}
}
