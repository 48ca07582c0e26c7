package schema

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"net/netip"
	"reflect"
	"runtime"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

type wordCount struct {
	Word  string
	Count int64
}

type level int16

// plain has every kind that rapid can make up by itself.
type plain struct {
	Bool    bool
	Int     int
	Int8    int8
	Level   level
	Int32   int32
	Uint    uint
	Uint8   uint8
	Uint16  uint16
	Uint32  uint32
	Float32 float32
	Float64 float64
	String  string
	Bytes   []byte
	Wait    time.Duration
	ID      [4]byte
	Pair    [2]wordCount
	None    [0]string
	Lists   [][]string
	Units   []struct{}
	Maybe   **wordCount
	Set     map[string]struct{}
	Index   map[wordCount][]*int32
}

type tree struct {
	Label    string
	Children []tree
	Next     *tree
}

type everything struct {
	Plain plain
	At    time.Time
	Addr  netip.Addr
	Tree  tree
}

func mustCodec[T any](t testing.TB) *Codec[T] {
	t.Helper()
	c, err := For[T]()
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func drawTree(t *rapid.T, depth int) tree {
	node := tree{Label: rapid.String().Draw(t, "label")}
	for range rapid.IntRange(0, depth).Draw(t, "children") {
		node.Children = append(node.Children, drawTree(t, depth-1))
	}
	if depth > 0 && rapid.Bool().Draw(t, "next") {
		node.Next = new(drawTree(t, depth-1))
	}
	return node
}

func drawEverything(t *rapid.T) everything {
	return everything{
		Plain: rapid.Make[plain]().Draw(t, "plain"),
		At:    time.Unix(rapid.Int64Range(-1<<40, 1<<40).Draw(t, "s"), rapid.Int64Range(0, 1e9-1).Draw(t, "ns")).UTC(),
		Addr:  netip.AddrFrom4(rapid.Make[[4]byte]().Draw(t, "addr")),
		Tree:  drawTree(t, 3),
	}
}

func TestValuesSurviveARoundTrip(t *testing.T) {
	c := mustCodec[everything](t)
	rapid.Check(t, func(t *rapid.T) {
		want := rapid.SliceOfN(rapid.Custom(drawEverything), 1, 3).Draw(t, "values")
		var b []byte
		for i := range want {
			start := len(b)
			if b = c.Append(b, &want[i]); len(b)-start > c.Size(&want[i]) {
				t.Fatalf("Size is %d, but the value takes %d", c.Size(&want[i]), len(b)-start)
			}
		}
		if !bytes.Equal(b, c.AppendAll(nil, want)) {
			t.Fatal("AppendAll and Append disagree")
		}

		got := make([]everything, len(want))
		rest, err := c.DecodeAll(append(b, "tail"...), got)
		if err != nil || string(rest) != "tail" || !reflect.DeepEqual(got, want) {
			t.Fatalf("got %+v, rest %q, error %v", got, rest, err)
		}
		if _, err := c.DecodeAll(b[:rapid.IntRange(0, len(b)-1).Draw(t, "cut")], got); err == nil {
			t.Fatal("truncated data decoded")
		}
	})
}

func checkBytes[T any](t *testing.T, v T, want string) {
	t.Helper()
	c := mustCodec[T](t)
	b := c.Append(nil, &v)
	if got := hex.EncodeToString(b); got != strings.ReplaceAll(want, " ", "") {
		t.Errorf("%#v is encoded as %s, want %s", v, got, want)
	}
	var got T
	if _, err := c.Decode(b, &got); err != nil || !reflect.DeepEqual(got, v) {
		t.Errorf("%#v came back as %#v, error %v", v, got, err)
	}
}

func TestEncodingIsAsDocumented(t *testing.T) {
	type stamp time.Time
	type stamped struct {
		time.Time // must not lend its MarshalBinary to the whole struct
		N         uint8
	}
	checkBytes(t, true, "01")
	checkBytes(t, int8(-1), "ff")
	checkBytes(t, -65, "8101")
	checkBytes(t, uint16(300), "ac02")
	checkBytes(t, float32(1), "0000803f")
	checkBytes(t, -2.0, "00000000000000c0")
	checkBytes(t, wordCount{"the", 3}, "03746865 06")
	checkBytes(t, [][]byte{nil, {}, {0xff}}, "04 00 01 02ff")
	checkBytes(t, [][]int{nil, {}}, "03 00 01")
	checkBytes(t, []map[int]int{nil, {}}, "03 00 01")
	checkBytes(t, time.Microsecond, "d00f")
	checkBytes(t, time.Unix(1, 2).In(time.FixedZone("", 19800)), "02 02 b0b502")
	checkBytes(t, time.Time{}, "ffdb8ff9ce03 00 00")
	checkBytes(t, stamp(time.Unix(1, 0).UTC()), "020000")
	checkBytes(t, stamped{time.Unix(1, 0).UTC(), 7}, "020000 07")
	checkBytes(t, [2]*bool{nil, new(false)}, "00 0100")
	checkBytes(t, map[string]uint8{"b": 2, "aa": 3, "a": 1}, "04 016101 016202 02616103")
	checkBytes(t, struct{}{}, "")
	checkBytes(t, netip.MustParseAddr("10.0.0.1"), "04 0a000001")
}

func TestTypeIsCanonicalAndSurvivesJSON(t *testing.T) {
	type state struct {
		Total int `egret:"total"`
		Seen  map[string][2]time.Time
		Cache func() `egret:"-"`
		Tree  tree
		Addr  netip.Addr
	}
	const want = "{total:int64,Seen:map[string][2]time,Tree:{Label:string,Children:[]^2,Next:*^2},Addr:binary}"
	data, err := json.Marshal(mustCodec[state](t).Type())
	if err != nil {
		t.Fatal(err)
	}
	var got Type
	if err := json.Unmarshal(data, &got); err != nil || got.String() != want {
		t.Errorf("got %v, error %v\nwant %s", got, err, want)
	}
}

func refusal[T any]() error {
	_, err := For[T]()
	return err
}

func TestUnencodableTypesAreRefusedWithTheirPath(t *testing.T) {
	type line struct{ Done chan bool }
	type order struct{ Lines []*line }
	type private struct{ N, hidden int }
	type twice struct {
		A int
		B int `egret:"A"`
	}
	type options struct {
		A int `egret:"a,omitempty"`
	}
	type cache struct {
		N int `egret:"-"`
	}
	for want, err := range map[string]error{
		`schema.order.Lines[].Done has type chan bool, which cannot be encoded; use plain data, or`: refusal[order](),

		"use a concrete type":                   refusal[map[string]any](),
		"private.hidden is not exported":        refusal[private](),
		"has type func()":                       refusal[func()](),
		"has keys of type *int":                 refusal[map[*int]bool](),
		`twice.B has the name "A"`:              refusal[twice](),
		`options.A is tagged egret:"a,omitempt`: refusal[options](),
		"of which no field is encoded":          refusal[[]cache](),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	if _, err := For[private](); err == nil {
		t.Errorf("%v was accepted", private{hidden: 1})
	}
}

func TestDecodeLeavesEarlierValuesAlone(t *testing.T) {
	type value struct {
		List  []int
		Map   map[int]int
		Bytes []byte
		Text  string
		Cache int `egret:"-"`
	}
	c := mustCodec[value](t)
	fresh := value{List: []int{1}, Map: map[int]int{1: 1}, Bytes: []byte{1}}
	kept := value{List: []int{9}, Map: map[int]int{9: 9}, Bytes: []byte{9}, Text: "old", Cache: 9}
	b, vs := c.Append(nil, &fresh), []value{kept}
	if _, err := c.DecodeAll(b, vs); err != nil || !reflect.DeepEqual(vs[0], fresh) {
		t.Errorf("got %+v, error %v", vs[0], err)
	}
	if kept.List[0] != 9 || len(kept.Map) != 1 || kept.Bytes[0] != 9 {
		t.Errorf("the earlier value became %+v", kept)
	}
	if cap(vs[0].Bytes) != 1 {
		t.Error("appending to the decoded bytes would overwrite the buffer")
	}
}

func TestFlatValuesCostNoAllocation(t *testing.T) {
	type event struct {
		wordCount
		At      time.Time
		Score   float64
		Payload []byte
	}
	c := mustCodec[event](t)
	b, batch, payload := make([]byte, 0, 1024), make([]event, 4), []byte("x")
	allocs := testing.AllocsPerRun(100, func() {
		v := event{wordCount{"the", 3}, time.Unix(5, 0).UTC(), 1.5, payload}
		if _, err := c.Decode(c.Append(b, &v), &v); err != nil || c.Size(&v) == 0 {
			t.Fatal(err)
		}
		if _, err := c.DecodeAll(c.AppendAll(b, batch), batch); err != nil {
			t.Fatal(err)
		}
	})
	if allocs != 0 {
		t.Errorf("%v allocations", allocs)
	}
}

func TestEncodingListsAndOptionalsCostsNoAllocation(t *testing.T) {
	c, b := mustCodec[tree](t), make([]byte, 0, 1024)
	v := tree{Children: []tree{{Label: "a"}}, Next: &tree{}}
	if allocs := testing.AllocsPerRun(100, func() { c.Append(b[:c.Size(&v)], &v) }); allocs != 0 {
		t.Errorf("%v allocations", allocs)
	}
}

func panicOf(f func()) (message string) {
	defer func() { message = fmt.Sprint(recover()) }()
	f()
	return ""
}

func TestWhatEncodesAlsoDecodes(t *testing.T) {
	c := mustCodec[tree](t)
	var chain, got tree
	for range maxDepth {
		chain = tree{Next: new(chain)}
	}
	b := c.Append(nil, &chain)
	if _, err := c.Decode(b, &got); err != nil {
		t.Errorf("at the greatest depth: %v", err)
	}
	if _, err := c.Decode(append([]byte{0, 0, 1}, b...), &got); !errors.Is(err, errDeep) {
		t.Errorf("one deeper: %v", err)
	}
	cycle := &tree{}
	cycle.Next = cycle
	for _, encode := range []func(){func() { c.Append(nil, &tree{Next: &chain}) }, func() { c.Size(cycle) }} {
		if got := panicOf(encode); !strings.Contains(got, "points to itself or nests") {
			t.Errorf("panic: %s", got)
		}
	}
}

type faulty struct{ first byte }

func (faulty) MarshalBinary() ([]byte, error)    { return nil, errors.New("out of ink") }
func (f *faulty) UnmarshalBinary(b []byte) error { f.first = b[0]; return nil }

func TestFaultyMarshalersAreNamed(t *testing.T) {
	c := mustCodec[faulty](t)
	if got := panicOf(func() { c.Append(nil, &faulty{}) }); !strings.Contains(got, "schema.faulty: its Marshal") {
		t.Errorf("panic: %s", got)
	}
	if _, err := c.Decode([]byte{0}, &faulty{}); err == nil || !strings.Contains(err.Error(), "faulty panicked") {
		t.Errorf("error: %v", err)
	}
}

func TestNestedCountsCannotMultiplyAllocation(t *testing.T) {
	type nest []nest
	c := mustCodec[nest](t)
	var b []byte
	for range 1000 {
		b = binary.AppendUvarint(b, 50_000)
	}
	b = append(b, make([]byte, 50_000)...)

	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	_, err := c.Decode(b, new(nest))
	runtime.ReadMemStats(&after)
	if used := after.TotalAlloc - before.TotalAlloc; !errors.Is(err, errCount) || used > 32*uint64(len(b)) {
		t.Errorf("%d bytes of input allocated %d; error %v", len(b), used, err)
	}
}

func FuzzDecode(f *testing.F) {
	c := mustCodec[everything](f)
	for seed := range 4 {
		f.Add(c.Append(nil, new(rapid.Custom(drawEverything).Example(seed))))
	}
	f.Add(bytes.Repeat([]byte{0xff}, 64))
	f.Fuzz(func(t *testing.T, b []byte) {
		var first, second everything
		if _, err := c.Decode(b, &first); err != nil {
			return
		}
		canonical := c.Append(nil, &first)
		rest, err := c.Decode(canonical, &second)
		if err != nil || len(rest) > 0 || !bytes.Equal(c.Append(nil, &second), canonical) {
			t.Fatalf("%x does not survive a round trip; error %v", canonical, err)
		}
	})
}
