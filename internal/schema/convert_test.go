package schema

import (
	"bytes"
	"errors"
	"net/netip"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

// convert takes a value through a conversion, with other bytes after it.
func convert[Old, New any](t testing.TB, old Old, migrations ...Migration) (got New, changes []string, err error) {
	t.Helper()
	olds, news := mustCodec[Old](t), mustCodec[New](t)
	v, err := Convert(olds.Type().Shape(), news.Type().Shape(), migrations)
	if err != nil {
		return got, nil, err
	}
	converted, rest, err := v.Append(nil, append(olds.Append(nil, &old), "next"...))
	if err != nil {
		return got, nil, err
	}
	left, err := news.Decode(converted, &got)
	if string(rest) != "next" || len(left) > 0 || !bytes.Equal(converted, news.Append(nil, &got)) {
		t.Errorf("%x is not the one encoding of %v, or %q is not what came after", converted, got, rest)
	}
	return got, v.Changes, err
}

func TestFieldsMayBeGainedLostAndReorderedAtAnyDepth(t *testing.T) {
	type (
		item1    struct{ Name, Colour string }
		account1 struct {
			Visits int
			Note   string
			Items  map[string][]*item1
		}
		item2 struct {
			Cents int64
			Name  string
		}
		account2 struct {
			Items  map[string][]*item2
			Since  time.Time
			Visits int
		}
	)
	got, changes, err := convert[account1, account2](t, account1{7, "lost", map[string][]*item1{"b": {{"pen", "red"}, nil}, "a": nil}})
	want := account2{Items: map[string][]*item2{"b": {{Name: "pen"}, nil}, "a": nil}, Visits: 7}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
	if want := []string{"gains Items.Cents", "loses Items.Colour", "gains Since", "loses Note"}; !slices.Equal(changes, want) {
		t.Errorf("the changes are %q", changes)
	}
}

func TestEveryKindCanBeKeptLostOrGained(t *testing.T) {
	type (
		before struct{ Lost, Kept plain }
		after  struct{ Kept, Gained plain }
	)
	rapid.Check(t, func(rt *rapid.T) {
		old := rapid.Make[before]().Draw(rt, "old")
		got, _, err := convert[before, after](t, old)
		codec := mustCodec[after](t)
		if err != nil || !bytes.Equal(codec.Append(nil, &got), codec.Append(nil, &after{Kept: old.Kept})) {
			rt.Fatalf("got %+v, %v", got, err)
		}
	})
}

func TestARecursiveTypeChangesAtEveryLevel(t *testing.T) {
	type grown struct {
		Children []grown
		Weight   float64
		Label    string
		Next     *grown
	}
	got, _, err := convert[tree, grown](t, tree{"root", []tree{{Label: "child", Next: &tree{Label: "next"}}}, nil})
	if want := (grown{Label: "root", Children: []grown{{Label: "child", Next: &grown{Label: "next"}}}}); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestOtherChangesAreRefusedByName(t *testing.T) {
	type (
		retyped struct {
			Word  []byte
			Count float64
		}
		renamed struct{ Text string }
		opaque  struct {
			Word string
			Addr netip.Addr
		}
	)
	refusal := func(_ any, _ []string, err error) error { return err }
	for want, err := range map[string]error{
		"Word was string, and is now bytes\nCount was int64, and is now float64": refusal(convert[wordCount, retyped](t, wordCount{})),
		"it was {Word:string,Count:int64}, and is now {Text:string}":             refusal(convert[wordCount, renamed](t, wordCount{})),
		"the new field Addr marshals itself":                                     refusal(convert[wordCount, opaque](t, wordCount{})),
		"it was [2]int64, and is now [3]int64":                                   refusal(convert[[2]int, [3]int](t, [2]int{})),
		"it was map[string]bool, and is now map[int64]bool":                      refusal(convert[map[string]bool, map[int]bool](t, nil)),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v; want %s", err, want)
		}
	}
}

func TestAMigrationAppliesWhereverItsTypeHasChanged(t *testing.T) {
	type (
		before struct{ Kept, Flag int8 }
		after  struct {
			Kept int8
			Flag bool
		}
	)
	tooMuch := errors.New("too much")
	m := Migration{From: "int8", To: "bool", Apply: func(to, old []byte) ([]byte, error) {
		if old[0] > 1 {
			return to, tooMuch
		}
		return append(to, old[0]), nil
	}}
	got, changes, err := convert[[]before, []after](t, []before{{5, 1}, {6, 0}}, m)
	if err != nil || !slices.Equal(got, []after{{5, true}, {6, false}}) || !slices.Equal(changes, []string{"migrates Flag"}) {
		t.Errorf("got %v, %q, %v", got, changes, err)
	}
	if _, _, err := convert[[]before, []after](t, []before{{5, 2}}, m); !errors.Is(err, tooMuch) {
		t.Errorf("got %v", err)
	}
}

func TestAShapeSkipsExactlyOneValueAndNoticesWhenItIsCutShort(t *testing.T) {
	codec := mustCodec[everything](t)
	shape, err := Parse(codec.Type().String())
	if err != nil || shape.String() != codec.Type().String() {
		t.Fatalf("%v is parsed as %v, %v", codec.Type(), shape, err)
	}
	rapid.Check(t, func(t *rapid.T) {
		v := everything{Plain: rapid.Make[plain]().Draw(t, "v"), At: time.Unix(1, 2), Tree: tree{Next: new(tree)}}
		data := codec.Append(nil, &v)
		if value, rest, err := shape.Cut(append(data, 9)); err != nil || !bytes.Equal(value, data) || len(rest) != 1 {
			t.Fatalf("got %x and %x, %v", value, rest, err)
		}
		if _, _, err := shape.Cut(data[:rapid.IntRange(0, len(data)-1).Draw(t, "size")]); err == nil {
			t.Fatal("part of a value passes for a whole one")
		}
	})
}
