// Package stored holds today's code to what earlier releases have stored. Each folder testdata/format-N is what the
// topology of this file left behind under that version of the formats, and never changes.
package stored

import (
	"fmt"
	"math"
	"net/netip"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/egret-stream/egret/engine"
	"github.com/egret-stream/egret/engine/connectors/file"
	"github.com/egret-stream/egret/engine/connectors/kafka"
	"github.com/egret-stream/egret/engine/streamlet"
)

// The test's binary is also the topology's program, which learns the rest from these variables.
const (
	envFolder    = "SHOP_FOLDER"
	envBroker    = "SHOP_BROKER"
	envModule    = "SHOP_MODULE"
	envRecording = "SHOP_RECORDING"
	envSecret    = "SHOP_SECRET"

	name = "shop"
)

func TestMain(m *testing.M) {
	if folder := os.Getenv(envFolder); folder != "" {
		engine.Main(shop(place(folder)))
		return
	}
	m.Run()
}

// A visit is a line of the input. The amounts are powers of two, so a sum tells which visits are in it.
type visit struct {
	Who            string
	Minute, Amount int
}

func (v visit) at() time.Time { return time.Date(2020, 1, 1, 0, v.Minute, 0, 0, time.UTC) }
func (v visit) who() string   { return v.Who }

func minute(t time.Time) int { return int(t.Sub(visit{}.at()).Minutes()) }

// shop has a component for each kind of state. Each says what it finds in lines that begin with its name.
func shop(p place) *engine.Topology {
	t := engine.New(name)
	t.SetCheckpointInterval(100 * time.Millisecond)
	t.DeadLetters(portableSink[engine.DeadLetter]{p, file.Sink(p.output(), "txt", func(line []byte, d engine.DeadLetter) []byte {
		return fmt.Appendf(line, "%s finds record %d of %s late", d.Component, d.Record, filepath.Base(d.Split))
	})})
	var r report

	source := portableFiles{p, file.JSONLines[visit](p.input(), file.Follow())}
	visits := streamlet.From(t, "visits", source).EventTime(visit.at, streamlet.IdleAfter(-1))
	addKeyed(t, &r, visits)
	addWindows(&r, visits)
	addKafka(t, &r, p)
	addPython(t, &r, p)

	engine.AddMultiSink(t, "report", r, portableSink[string]{p, file.Sink(p.output(), "txt", func(line []byte, text string) []byte {
		return append(line, text...)
	})})
	return t
}

type report []engine.Input[string]

func tell[T any](r *report, s *engine.Stream[T], text func(T) string) {
	lines := engine.AddStream[string](s.Component(), "lines")
	engine.Fuse(s, func(c *engine.Context, tuple T) error {
		lines.Emit(c, c.Component()+" "+text(tuple))
		return nil
	})
	*r = append(*r, lines.Shuffle())
}

func few() streamlet.Option { return streamlet.With(engine.KeyGroups(4)) }

func keyValue[V any](kv streamlet.KeyValue[string, V]) string {
	return fmt.Sprint(kv.Key, " ", kv.Value)
}

// A customer is a key with every kind of part.
type customer struct {
	Name    string
	Number  int16
	Regular bool
	Code    [2]byte
	Tags    [2]string
}

// everything is a state with every kind of value.
type everything struct {
	Bool     bool
	Int8     int8
	Int16    int16
	Int32    int32
	Int      int
	Uint8    uint8
	Uint16   uint16
	Uint32   uint32
	Uint64   uint64
	Float32  float32
	Float64  float64
	String   string
	Bytes    []byte
	Duration time.Duration
	Time     time.Time
	Array    [2]int8
	List     []string
	Empty    []string
	Nil      []string
	Map      map[string]int
	Binary   netip.Addr
	Row      engine.Row
	Next     *everything
	Renamed  int `egret:"Tagged"`
}

func specimen() *everything {
	at := time.Date(2001, 2, 3, 4, 5, 6, 7, time.FixedZone("", -90*60))
	row, _ := engine.NewRow(nil, true, -1, uint64(math.MaxUint64), 0.5, "é", []byte{0}, at, time.Hour, []any{1}, map[string]any{"k": "v"})
	return &everything{
		true, math.MinInt8, math.MinInt16, math.MinInt32, math.MinInt64, math.MaxUint8, math.MaxUint16, math.MaxUint32, math.MaxUint64,
		0.1, -math.Pi, "é\xff", []byte{0, 1}, -time.Second, at, [2]int8{1, -1}, []string{"a", ""}, []string{}, nil,
		map[string]int{"b": 2, "a": 1}, netip.MustParseAddr("192.0.2.1"), row, &everything{Time: at, Row: row, Int: 1}, 42,
	}
}

func addKeyed(t *engine.Topology, r *report, visits streamlet.Streamlet[visit]) {
	byWho := streamlet.KeyBy(visits, visit.who)
	tell(r, streamlet.Count(byWho, "expiring", streamlet.ExpireAfter(15*time.Minute), few()).Stream(), keyValue)
	sum := func(a, b visit) visit { return visit{a.Who, b.Minute, a.Amount + b.Amount} }
	tell(r, streamlet.Reduce(byWho, "reduce", sum, few()).Stream(), keyValue)

	// This one has the default number of key groups, which is thereby held too.
	byCustomer := streamlet.KeyBy(visits, func(v visit) customer {
		return customer{v.Who, -7, true, [2]byte{1, 2}, [2]string{"x", "yz"}}
	})
	kinds := streamlet.FlatMapKeyed(byCustomer, "kinds", func(state **everything, v visit, emit func(string)) error {
		switch {
		case *state == nil:
			*state = specimen()
			emit(v.Who + " is new")
		case reflect.DeepEqual(*state, specimen()):
			emit(v.Who + " is intact")
		default:
			emit(fmt.Sprintf("%s has become %+v", v.Who, **state))
		}
		return nil
	})
	tell(r, kinds.Stream(), strings.Clone)

	timers := engine.AddKeyedBolt[string, struct{}](t, "timers", engine.KeyGroups(4))
	fired := engine.AddStream[string](timers, "fired")
	engine.HandleKeyed(timers, engine.Fields(visits.Stream(), visit.who), func(c *engine.Context, _ *struct{}, v visit) error {
		timers.SetTimer(c, v.Who, v.at().Add(15*time.Minute))
		return nil
	})
	timers.OnTimer(func(c *engine.Context, who string, _ *struct{}, at time.Time) error {
		fired.Emit(c, fmt.Sprint(who, " ", minute(at)))
		return nil
	})
	tell(r, fired, strings.Clone)
}

func span[V any](w streamlet.Windowed[string, V]) string {
	return fmt.Sprintf("%s %d..%d", w.Key, minute(w.Start), minute(w.End))
}

func addWindows(r *report, visits streamlet.Streamlet[visit]) {
	byWho := streamlet.KeyBy(visits, visit.who)
	sums := func(name string, w streamlet.Window) {
		add, merge := func(sum *int, v visit) { *sum += v.Amount }, func(sum *int, later int) { *sum += later }
		tell(r, streamlet.AggregateMerging(byWho, name, w, add, merge, few()).Stream(), func(w streamlet.Windowed[string, int]) string {
			return fmt.Sprint(span(w), " ", w.Value, strings.Repeat(" again", w.Update))
		})
	}
	sums("tumbling", streamlet.Tumbling(10*time.Minute).AllowLateness(5*time.Minute))
	sums("sliding", streamlet.Sliding(20*time.Minute, 10*time.Minute))
	sums("session", streamlet.Session(5*time.Minute))
	sums("threes", streamlet.TumblingCount(3))

	sides := visits.Split("sides", map[string]func(visit) bool{
		"even": func(v visit) bool { return v.Minute%2 == 0 },
		"odd":  func(v visit) bool { return v.Minute%2 == 1 },
	})
	even, odd := streamlet.KeyBy(sides["even"], visit.who), streamlet.KeyBy(sides["odd"], visit.who)
	pairs := streamlet.Join(even, odd, "join", streamlet.Tumbling(20*time.Minute), few())
	tell(r, pairs.Stream(), func(w streamlet.Windowed[string, streamlet.Pair[visit, visit]]) string {
		return fmt.Sprint(span(w), " ", w.Value.Left.Amount, "+", w.Value.Right.Amount)
	})
}

func addKafka(t *engine.Topology, r *report, p place) {
	cluster := kafka.Cluster{Brokers: []string{os.Getenv(envBroker)}}
	records := streamlet.From(t, "topic", portableTopic{kafka.Source(cluster, "names")})
	tell(r, records.Stream(), func(r kafka.Record) string { return fmt.Sprint(r.Offset, " ", string(r.Value)) })
	records.To("copies", portableSink[kafka.Record]{p, kafka.Sink(cluster, "copies", func(r kafka.Record) (kafka.Message, error) {
		return kafka.Message{Key: []byte("a"), Value: r.Value}, nil
	})})
}

func addPython(t *engine.Topology, r *report, p place) {
	add := func(name, class string, parameters map[string]any, options ...engine.Option) *engine.Process {
		return engine.AddProcess(t, name, engine.Command{
			Path: "python3", Args: []string{"-S", "-m", "egret"}, Dir: filepath.Join(os.Getenv(envModule), "sdk", "python"),
			Env:   []string{"PYTHONPATH=../../promises/stored/testdata", "PYTHONDONTWRITEBYTECODE="},
			Class: "parts." + class, Parameters: parameters,
		}, options...)
	}
	byName := engine.ByFields(add("names", "Names", map[string]any{"path": p.names()}).Stream("default"), "name")
	for _, bolt := range []*engine.Process{
		add("python-count", "Count", nil, engine.KeyGroups(4)),
		add("python-window", "Window", map[string]any{"stays_open": os.Getenv(envRecording) != ""}, engine.KeyGroups(4)),
	} {
		engine.Feed(bolt, byName)
		step := streamlet.Map(streamlet.Of(bolt.Stream("default")), bolt.Name()+"-says", func(row engine.Row) (string, error) {
			return fmt.Sprint(bolt.Name(), " ", row.Values()[0]), nil
		})
		*r = append(*r, step.Stream().Shuffle())
	}
}
