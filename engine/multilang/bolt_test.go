package multilang_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"reflect"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/egret-stream/egret/engine"
	"github.com/egret-stream/egret/engine/enginetest"
	"github.com/egret-stream/egret/engine/internal/backstage"
	"github.com/egret-stream/egret/engine/multilang"
	"github.com/egret-stream/egret/internal/record"
)

func TestAWordCountIsExactThroughRescalesAndAKilledShell(t *testing.T) {
	type count struct {
		Word string
		N    int
	}
	top := newTopology(t)
	source, split := through[string](top, python("split", parameters{"killed": t.TempDir() + "/killed"}), fields("word"))
	counter := engine.AddKeyedBolt[string, int](top, "count")
	counts := engine.AddStream[count](counter, "default")
	word := func(row engine.Row) string { return row.Values()[0].(string) }
	engine.HandleKeyed(counter, engine.Fields(split.Stream("default"), word), func(c *engine.Context, n *int, row engine.Row) error {
		*n++
		counts.Emit(c, count{word(row), *n})
		return nil
	})
	sink, r := collect("sink", counts), run(t, top)

	want, seen := map[count]int{}, map[string]int{}
	send := func() {
		for i := range 600 {
			line := fmt.Sprintf("w%d é%d", i%7, i%101)
			for w := range strings.FieldsSeq(line) {
				seen[w]++
				want[count{w, seen[w]}]++
			}
			source.Send(line)
		}
	}
	for _, n := range []int{3, 1} {
		send()
		r.resize("shell", n)
	}
	send()
	source.Send("kill -9")
	want[count{"kill", 1}], want[count{"-9", 1}] = 1, 1
	send()
	source.End()
	if rec := r.await(func(rec *record.Record) bool { return rec.Phase.Ended() }); rec.Restores != 1 {
		t.Errorf("there were %d restores, the last for %v; want 1", rec.Restores, rec.Failure)
	}
	got := map[count]int{}
	for _, c := range sink.Tuples() {
		got[c]++
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %d lines, %d of them distinct; want exactly %d", len(sink.Tuples()), len(got), len(want))
	}
}

func TestAShellInPlainShWorks(t *testing.T) {
	top := newTopology(t)
	source, shell := through[string](top, engine.Command{Path: "sh", Args: []string{"testdata/upper.sh"}}, fields("word"))
	sink := collect("sink", shell.Stream("default"))
	source.Send("to", "be", "end")
	source.End()
	run(t, top).finish()
	if got := fmt.Sprint(sink.Tuples()); got != "[[TO] [BE] [END]]" {
		t.Errorf("got %s", got)
	}
}

func TestTheHandshakeDescribesTheTopologyAndTheShellEndsWithIt(t *testing.T) {
	type visit struct {
		Page  string
		Ratio float64
		Extra map[int]uint64
	}
	top := newTopology(t)
	top.SetConfig("limit", "5")
	top.SetConfig("shell:colour", "red")
	top.SetConfig("sink:colour", "blue")
	source, shell := through[visit](top, python("introduce", parameters{"list": []any{true, "7"}}), fields("all"))
	sink := enginetest.NewSink[engine.Row]()
	engine.AddSink(top, "sink", shell.Stream("default").LocalOrShuffle(), sink, engine.Parallelism(2))
	source.Send(visit{"a\nend\n", 2, map[int]uint64{1: math.MaxUint64}})
	source.End()
	r := run(t, top)
	r.finish()

	told := sink.Tuples()[0].Values()[0].(map[string]any)
	for key, want := range map[string]string{
		"conf": `{"colour":"red","egret.checkpoint_interval":"50ms","limit":5,"list":[true,"7"],` +
			`"topology.max.spout.pending":10000,"topology.message.timeout.secs":30,"topology.name":"test"}`,
		"context": `{"componentid":"shell","source->stream->fields":{"source":{"default":["Page","Ratio","Extra"]}},` +
			`"source->stream->grouping":{"source":{"default":{"type":"SHUFFLE"}}},"stream->outputfields":{"default":["all"]},` +
			`"stream->target->grouping":{"default":{"sink":{"type":"LOCAL_OR_SHUFFLE"}}},"streams":["default"],` +
			`"task->component":{"1":"source","4097":"shell","8193":"sink","8194":"sink"},"taskid":4097}`,
		"pids": fmt.Sprintf(`["%d"]`, told["pid"]),
	} {
		text, err := json.Marshal(told[key])
		if got := strings.ReplaceAll(string(text), `\u003e`, ">"); err != nil || got != want {
			t.Errorf("%s is\n%s, want\n%s", key, got, want)
		}
	}
	want := map[string]any{"id": "-1", "comp": "source", "stream": "default", "task": int64(1),
		"tuple": []any{"a\nend\n", 2.0, map[string]any{"1": uint64(math.MaxUint64)}}}
	if !reflect.DeepEqual(told["tuple"], want) {
		t.Errorf("the tuple is %#v", told["tuple"])
	}
	r.Close()
	if err := syscall.Kill(int(told["pid"].(int64)), 0); !errors.Is(err, syscall.ESRCH) {
		t.Errorf("the shell has outlived its topology: %v", err)
	}
	if _, err := os.Stat(told["pid_dir"].(string)); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("its pid folder is left: %v", err)
	}
}

// addWhere adds shells that emit each number with their own task id and its sender's.
func addWhere(top *engine.Topology, input engine.Input[engine.Row]) *enginetest.Sink[engine.Row] {
	where := multilang.AddBolt(top, "where", python("where", nil), fields("n", "task", "from"), engine.Parallelism(2))
	multilang.Feed(where, input)
	return collect("arrivals", where.Stream("default"))
}

func TestAnEmitIsAnsweredWithTheTasksThatGetIt(t *testing.T) {
	top := newTopology(t)
	streams := append(fields("n"), multilang.Output{Name: "routes", Fields: []string{"n", "tasks"}})
	source, shell := through[int](top, python("trace", nil), streams, engine.Parallelism(2))
	arrivals := addWhere(top, engine.ByFields(shell.Stream("default"), "n"))
	routes := collect("routes", shell.Stream("routes"))
	source.Send(upTo(200)...)
	source.End()
	run(t, top).finish()

	told, tasks, senders := map[any]any{}, map[any]bool{}, map[any]bool{}
	for _, row := range routes.Tuples() {
		told[row.Values()[0]] = row.Values()[1]
	}
	for _, row := range arrivals.Tuples() {
		v := row.Values()
		if tasks[v[1]], senders[v[2]] = true, true; !reflect.DeepEqual(told[v[0]], []any{v[1]}) {
			t.Fatalf("%v went to task %v, and its sender was told %v", v[0], v[1], told[v[0]])
		}
	}
	if len(arrivals.Tuples()) != 200 || len(tasks) != 2 || !senders[int64(4097)] || !senders[int64(4098)] {
		t.Errorf("%d tuples went from the tasks %v to %v", len(arrivals.Tuples()), senders, tasks)
	}
}

func TestADirectEmitReachesItsTaskOrOneThatIsLeft(t *testing.T) {
	top := newTopology(t)
	source, shell := through[int](top, python("direct", nil), fields("n"))
	arrivals, r := addWhere(top, shell.Stream("default").Direct()), run(t, top)
	source.Send(1, 2)
	r.until("two arrivals", func() bool { return len(arrivals.Tuples()) == 2 })
	r.resize("where", 1)
	source.Send(3)
	source.End()
	r.finish()
	var got []string
	for _, row := range arrivals.Tuples() {
		got = append(got, fmt.Sprint(row.Values()[:2]))
	}
	if slices.Sort(got); fmt.Sprint(got) != "[[1 8194] [2 8193] [3 8193]]" {
		t.Errorf("the numbers and their tasks are %v", got)
	}
}

func TestTuplesLargerThanThePipesDoNotDeadlock(t *testing.T) {
	top := newTopology(t)
	source, shell := through[string](top, python("echo", nil), fields("text"))
	sink := collect("sink", shell.Stream("default"))
	texts := slices.Repeat([]string{strings.Repeat("x", 200_000)}, 30)
	source.Send(texts...)
	source.End()
	run(t, top).finish()
	if rows := sink.Tuples(); len(rows) != len(texts) || rows[len(rows)-1].Values()[0] != texts[0] {
		t.Errorf("got %d tuples, want %d as they were", len(rows), len(texts))
	}
}

func TestEventTimePassesThroughAShell(t *testing.T) {
	for _, component := range []string{"echo", "flaky"} { // without anchors, and with
		t.Run(component, func(t *testing.T) {
			top, source := newTopology(t), enginetest.NewSource[int](1)
			ns := engine.AddSpout(top, "source", source)
			ns.SetEventTime(func(n int) time.Time { return time.Unix(int64(n), 0) }, engine.Watermarks{})
			shell := multilang.AddBolt(top, "shell", python(component, nil), fields("n"))
			multilang.Feed(shell, ns.Shuffle())
			check := engine.AddBolt(top, "check")
			checked := engine.AddStream[engine.Row](check, "default")
			engine.Handle(check, shell.Stream("default").Shuffle(), func(c *engine.Context, row engine.Row) error {
				if c.Time().Unix() != row.Values()[0] || c.Time().Before(c.Watermark()) {
					return fmt.Errorf("%v has the time %d, at the watermark %d", row, c.Time().Unix(), c.Watermark().Unix())
				}
				checked.Emit(c, row)
				return nil
			})
			sink := collect("sink", checked)
			for n := range 300 {
				source.Send(2*n + 1)
			}
			source.End()
			if run(t, top).finish(); len(sink.Tuples()) != 300 {
				t.Errorf("got %d tuples", len(sink.Tuples()))
			}
		})
	}
}

func TestAShellsTimeIsItsInstances(t *testing.T) {
	top := newTopology(t)
	source, shell := through[int](top, python("echo", parameters{"sleep": 0.005}), fields("n"))
	sink, r := collect("sink", shell.Stream("default")), run(t, top)
	r.running()
	before := r.metric("egret_busy_seconds_total", "shell")
	source.Send(upTo(100)...)
	r.until("all tuples", func() bool { return len(sink.Tuples()) == 100 })
	if busy := r.metric("egret_busy_seconds_total", "shell") - before; busy < 0.49 {
		t.Errorf("it was busy for %.3f s, and its shell for at least 0.5 s", busy)
	}
}

func TestAMarkerWaitsForTheTuplesThatAShellHolds(t *testing.T) {
	for component, p := range map[string]parameters{"gather": {"topology.tick.tuple.freq.secs": 0.02}, "later": nil} {
		t.Run(component, func(t *testing.T) {
			top := newTopology(t)
			source, shell := through[int](top, python(component, p), fields("n"), engine.Parallelism(2))
			sink, r := collect("sink", shell.Stream("default")), run(t, top)
			sum := func() (total int) {
				for _, n := range numbers(sink.Tuples()) {
					total += n
				}
				return total
			}
			for round := 1; round <= 2; round++ { // until both have shown that they ack
				source.Send(1, 1, 1, 1)
				r.until("the first tuples", func() bool { return sum() == 4*round })
			}
			source.Send(upTo(40)...)
			r.resize("shell", 1)
			source.Send(upTo(40)...)
			source.End()
			if r.finish(); sum() != 8+2*820 {
				t.Errorf("the sum is %d, want %d", sum(), 8+2*820)
			}
		})
	}
}

func TestAShellThatNeverSettlesHoldsMarkersUpOnlyOnce(t *testing.T) {
	top := newTopology(t)
	top.SetConfig("egret.message_timeout", "100ms")
	source, shell := through[int](top, python("gather", nil), fields("n"))
	shell.SetTick(time.Hour)
	r := run(t, top)
	source.Send(1)
	r.untilLogged("checkpoints no longer wait", 1)
	source.Send(2)
	source.End()
	if r.finish(); strings.Count(r.logged(), "checkpoints no longer wait") != 1 {
		t.Error("it was waited for again")
	}
}

func TestASyncAfterAnErrorIsNotTakenForAHeartbeats(t *testing.T) {
	for _, syncs := range []bool{true, false} {
		t.Run(fmt.Sprint("syncs=", syncs), func(t *testing.T) {
			top := newTopology(t)
			source, shell := through[int](top, python("complain", parameters{"syncs": syncs}), fields("n"))
			sink := collect("sink", shell.Stream("default"))
			source.Send(upTo(300)...)
			source.End()
			if run(t, top).finish(); !slices.Equal(numbers(sink.Tuples()), upTo(300)) {
				t.Errorf("got %d tuples of 300", len(sink.Tuples()))
			}
		})
	}
}

func TestAFailThatNoSpoutWouldHearOfRestores(t *testing.T) {
	top := newTopology(t)
	source, _ := through[int](top, python("flaky", nil), fields("n"))
	source.Send(upTo(19)...)
	f := run(t, top).failure()
	contains(t, f.Message, "the shell has failed the tuple (Traceback: … ValueError: 10)", "error policy")
	contains(t, f.Position, "record 10 ")
	contains(t, f.Stack, "somewhere")
}

func TestAnErrorPolicyRetriesAFailedTupleAndDropsWhatItEmitted(t *testing.T) {
	top, letters := newTopology(t), enginetest.NewSink[engine.DeadLetter]()
	top.DeadLetters(letters)
	source, shell := through[int](top, python("flaky", parameters{"hopeless": 13, "emit_first": true}), fields("n"),
		engine.OnError(engine.ErrorPolicy{Retries: 1, Backoff: time.Millisecond, DeadLetter: true}))
	sink := collect("sink", shell.Stream("default"))
	source.Send(9, 10, 13, 14)
	source.End()
	if run(t, top).finish(); !slices.Equal(numbers(sink.Tuples()), []int{-14, -10, -9, 9, 10, 14}) {
		t.Errorf("got %v", sink.Tuples())
	}
	if got := letters.Tuples(); len(got) != 1 || got[0].Record != 3 || !strings.Contains(got[0].Error, "ValueError: 13") {
		t.Errorf("the dead letters are %+v", got)
	}
}

func TestLogsErrorsAndMetricsAreTheInstances(t *testing.T) {
	top := newTopology(t)
	source, shell := through[int](top, python("report", nil), fields("n"))
	sink, r := collect("sink", shell.Stream("default")), run(t, top)
	source.Send(1)
	r.until("the tuple", func() bool { return len(sink.Tuples()) == 1 })
	r.untilLogged(`msg="on standard error"`, 1)
	contains(t, r.logged(), "level=INFO msg=plain", "level=WARN msg=worrying", "level=ERROR msg=wrong", "metrics are dropped")
	for name, want := range map[string]float64{"shell_errors_total": 1, "shell_metric_sum": 7.5, "shell_metric_count": 3, "shell_metric_last": 4} {
		if got := r.metric(name, "shell"); got != want {
			t.Errorf("%s is %v, want %v", name, got, want)
		}
	}
}

func TestAFaultyShellFailsItsInstanceWithItsLastOutput(t *testing.T) {
	t.Parallel()
	for order, want := range map[string]string{
		"exit":                               "it has ended (exit status 3)",
		"hang":                               "has not answered for 3s",
		"a stray print":                      `it wrote "a stray print", which is no multilang message`,
		`{"command": "dance"}` + "\nend":     `the command "dance"`,
		`{"command":"ack","id":9}` + "\nend": "the tuple 9, which it has never been sent",
		`{"command":"emit"}` + "\nend":       `0 values on stream "default", which has the fields ["n"]`,
		`{"command":"emit","stream":"defaults"}` + "\nend":  `did you mean "default"`,
		`{"command":"emit","tuple":[1],"task":1}` + "\nend": "task 1, which is not one of sink",
	} {
		t.Run(order, func(t *testing.T) {
			top := newTopology(t)
			if order == "hang" {
				top.SetConfig("egret.process_timeout", "3s")
			}
			top.DeadLetters(enginetest.NewSink[engine.DeadLetter]())
			source, shell := through[string](top, python("faulty", nil), fields("n"), engine.OnError(engine.ErrorPolicy{DeadLetter: true}))
			collect("sink", shell.Stream("default"))
			source.Send("fine", order, "fine")
			f := run(t, top).failure()
			contains(t, f.Message, want, "last words")
			if contains(t, f.Position, "record 2 "); order == "exit" {
				contains(t, f.Message, "its last error: Traceback: … KeyError: 1")
			}
		})
	}
}

func TestAShellThatCannotStartOrEndsWhileIdleIsReported(t *testing.T) {
	t.Parallel()
	sh := func(script string) engine.Command { return engine.Command{Path: "sh", Args: []string{"-c", script}} }
	for want, command := range map[string]engine.Command{
		"must be installed on every node": {Path: "testdata/missing"},
		"and not with its pid":            sh(`printf '{"command": "sync"}\nend\n'; cat >/dev/null`),
		"it has ended (exit status 7)":    sh(`printf '{"pid": 1}\nend\n'; exit 7`),
	} {
		t.Run(want, func(t *testing.T) {
			top := newTopology(t)
			top.SetCheckpointInterval(time.Hour)
			through[int](top, command, nil)
			contains(t, run(t, top).failure().Message, want)
		})
	}
}

func TestMistakesAreReportedTogether(t *testing.T) {
	top := newTopology(t)
	spout := multilang.AddSpout(top, "spout", engine.Command{}, fields("n"))
	spout.SetTick(time.Second)
	multilang.Feed(spout, spout.Stream("defaults").Shuffle())
	bolt := multilang.AddBolt(top, "bolt", python("echo", parameters{"topology.tick.tuple.freq.secs": "often", "f": t.Fail}), nil)
	multilang.Feed(bolt, spout.Stream("default").Shuffle())
	_, err := backstage.Build(top)
	contains(t, fmt.Sprint(err), "spout has no command", "only bolts get ticks", "cannot have an input", `did you mean "default"`,
		"set to often; give a number of seconds", "bolt has a parameter that it cannot be sent")
}
