package file

import (
	"encoding/csv"
	"net/netip"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

type pair struct{ Key, Value string }

func TestCSVReadsWhatTheStandardLibraryWrites(t *testing.T) {
	dir := t.TempDir()
	pieces := rapid.SliceOfN(rapid.SampledFrom([]string{",", ";", "\t", `"`, "\n", " ", "é", strings.Repeat("x", blockSize/2-3)}), 0, 4)
	rapid.Check(t, func(t *rapid.T) {
		var text strings.Builder
		w := csv.NewWriter(&text)
		w.Comma, w.UseCRLF = rapid.SampledFrom([]rune(",;\t")).Draw(t, "comma"), rapid.Bool().Draw(t, "CRLF")
		rows := [][]string{{"value", "other,\n;", "KEY"}}
		var want []pair
		for range rapid.IntRange(0, 6).Draw(t, "rows") {
			p := pair{strings.Join(pieces.Draw(t, "key"), ""), strings.Join(pieces.Draw(t, "value"), "")}
			rows, want = append(rows, []string{p.Value, "-", p.Key}), append(want, p)
		}
		must(t, w.WriteAll(rows))
		content := rapid.SampledFrom([]string{"", byteOrderMark}).Draw(t, "mark") + text.String()
		if rapid.Bool().Draw(t, "no last newline") {
			content = strings.TrimRight(content, "\r\n")
		}
		if rapid.Bool().Draw(t, "gzip") {
			content = pack(content)
		}
		got := readAll(t, CSV[pair](write(t, dir, "in", content)), rapid.IntRange(1, 4).Draw(t, "every"))
		if !slices.Equal(got.tuples, want) || got.bad != nil {
			t.Fatalf("got %.20q and the errors %q, want %.20q", got.tuples, got.bad, want)
		}
	})
}

func TestCSVIsReadHoweverItWasSaved(t *testing.T) {
	long := strings.Repeat("x", 10<<20)
	for text, want := range map[string][]pair{
		"":                                    nil,
		"key,value":                           nil,
		"\n,\nkey,value\n\n,\na,b\n":          {{"a", "b"}},
		"sep=|\r\nkey|value\r\na|b":           {{"a", "b"}},
		"key;value;\ra;1,5\rb;c;;\r":          {{"a", "1,5"}, {"b", "c"}},
		"key, value\n5\" nail, \"a, b\" \n":   {{`5" nail`, "a, b"}},
		"key,value\na,\"" + long + "\n\"\nb,": {{"a", long + "\n"}, {"b", ""}},
	} {
		if got := readAll(t, CSV[pair](write(t, t.TempDir(), "in", text)), 1); !slices.Equal(got.tuples, want) || got.bad != nil {
			t.Errorf("%.40q: got %.20q and the errors %q, want %.20q", text, got.tuples, got.bad, want)
		}
	}
	if got := readAll(t, CSV[pair](write(t, t.TempDir(), "in", "key|value\na,b|c"), Delimiter('|')), 1); got.tuples[0].Key != "a,b" {
		t.Errorf("with a given delimiter: got %q", got.tuples)
	}
}

func TestCellsBecomeTheirFieldsTypes(t *testing.T) {
	type stamp struct{ At time.Time }
	type order struct {
		stamp
		ID       uint16 `csv:"order no"`
		UnitCost float64
		Paid     bool
		Wait     time.Duration
		From     netip.Addr
		Discount *int
		Note     int   `csv:",optional"`
		Cache    []int `csv:"-"`
	}
	path := write(t, t.TempDir(), "in", "Order No,unit_cost,paid,wait,from,discount,at\n"+
		"7, 1.5 ,TRUE,1m,127.0.0.1,-3,2030-01-31 09:00:00.5\n8,0,0,0s,,,2030-01-31T09:00:00Z\n")
	at := time.Date(2030, 1, 31, 9, 0, 0, 0, time.UTC)
	want := []order{
		{stamp{at.Add(time.Second / 2)}, 7, 1.5, true, time.Minute, netip.MustParseAddr("127.0.0.1"), new(-3), 0, nil},
		{stamp: stamp{at}, ID: 8},
	}
	if got := readAll(t, CSV[order](path), 9); !reflect.DeepEqual(got.tuples, want) {
		t.Errorf("got %+v and the errors %q, want %+v", got.tuples, got.bad, want)
	}
}

func TestABadRowIsNamedAndTakesNoOtherWithIt(t *testing.T) {
	type row struct {
		N    int8
		Text string
	}
	path := write(t, t.TempDir(), "in", "n,text\n1,\"a\r\nb\"\n300,c\n2\n3,d,e\n,f\n4,\"g\n5,h\n6,\"i\"\n7,\"j\n8,k\n")
	got := readAll(t, CSV[row](path), 2)
	if want := []row{{1, "a\nb"}, {5, "h"}, {6, "i"}, {8, "k"}}; !slices.Equal(got.tuples, want) {
		t.Errorf("got %v, want %v", got.tuples, want)
	}
	want := []string{`:4: column "n" has "300"`, ":5: the row has 1 fields", ":6: the row has 3 fields",
		`:7: column "n" has ""`, ":8: a quoted field is not closed", ":11: a quoted field is not closed"}
	if !slices.EqualFunc(got.bad, want, func(got, want string) bool { return strings.HasPrefix(got, path+want) }) {
		t.Errorf("got the errors %q, want %q", got.bad, want)
	}
}

func TestAHeaderOrATypeThatDoesNotFitIsRefusedAtTheStart(t *testing.T) {
	path := write(t, t.TempDir(), "in", "key;price\n")
	_, _, err := CSV[pair](path).Splits(t.Context())
	wantError(t, err, path+":1:", `["key" "price"] has no column "Value"`)
	_, _, err = CSV[pair](write(t, t.TempDir(), "in", "key,value,VALUE\n")).Splits(t.Context())
	wantError(t, err, "columns 2 and 3")
	_, _, err = CSV[string](path).Splits(t.Context())
	wantError(t, err, "use a struct")
	_, _, err = CSV[struct{ Key []int }](path).Splits(t.Context())
	wantError(t, err, "Key is a []int")
}

func TestRowsCostNoAllocationOfTheirOwn(t *testing.T) {
	type row struct {
		N    int
		Text string
		At   time.Time
	}
	path := write(t, t.TempDir(), "in", "n,text,at\n"+strings.Repeat("1000,\"a, b\",2030-01-31T09:00:00Z\n", 20_000))
	r := openAt(t, CSV[row](path), path, nil)
	var err error
	if n := testing.AllocsPerRun(10_000, func() { _, err = r.Next(nil) }); n > 0 || err != nil {
		t.Errorf("%v allocations a row, and the error %v", n, err)
	}
}
