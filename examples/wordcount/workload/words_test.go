package workload

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestWordsAreThoseOfTheStandardLibrary(t *testing.T) {
	piece := rapid.SampledFrom([]string{"a", "~", "!", " ", " ", "\t", "\x00", "\x7f", "é", "\u2003", "\xff"})
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOf(piece).Draw(t, "pieces"), "")
		if got, want := slices.Collect(Words(text)), strings.Fields(text); !slices.Equal(got, want) {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}
