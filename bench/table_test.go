package main

import (
	"strings"
	"testing"
)

func TestTheTableHasMediansRangesAndRatiosAndMarksAMiss(t *testing.T) {
	r := results{}
	for _, words := range []float64{30e6, 12e6, 18e6} {
		r.add(egret, "two-containers", figures{"words_per_s": words, "peak_rss_mib": 350, "keys": 99_860})
		r.add(flink, "two-containers", figures{"words_per_s": 2e6, "peak_rss_mib": 1400})
	}
	var out strings.Builder
	printComparison(&out, r)
	got := strings.Join(strings.Fields(out.String()), " ")
	for _, want := range []string{"99860 18M (12M–30M) 2M (2M–2M) 9.00 5 peak", "350 (350–350) 1400 (1400–1400) 4.00 5, MISSED"} {
		if !strings.Contains(got, want) {
			t.Errorf("%q is not in:\n%s", want, &out)
		}
	}
}
