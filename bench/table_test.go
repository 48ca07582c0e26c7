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

func TestPythonIsHeldToItsBareLoopAndTheOthersToFlink(t *testing.T) {
	r := results{}
	for _, trial := range languageTrials() {
		r.add(egret, trial.name, figures{"words_per_s": 3e6, "words_per_core_s": 1.6e6, "bare_words_per_s": 4e6})
	}
	r.add(flink, "language-cpp", figures{"words_per_s": 2e6})
	r.add(flink, "language-go", figures{"words_per_s": 4e6})
	var out strings.Builder
	printSideBySide(&out, r)
	want := "as processes words/s words/core-second bare loop of bare Flink of Flink goal " +
		"Python 3M 1.6M 4M 0.40 - - 0.5 of bare, MISSED " +
		"C++ 3M 1.6M 4M 0.40 2M 1.50 1 of Flink " +
		"isolated Go 3M 1.6M 4M 0.40 4M 0.75 1 of Flink, MISSED"
	if got := strings.Join(strings.Fields(out.String()), " "); got != want {
		t.Errorf("got:\n%s", &out)
	}
}

func TestAPauseThatGrowsWithTheStateIsAMiss(t *testing.T) {
	r := results{}
	r.add(egret, "1M keys, paced", figures{"rescale_pause_ms": 20})
	r.add(egret, "10M keys, paced", figures{"rescale_pause_ms": 50})
	r.add(egret, "idle", figures{"worker_cores": 0.01, "master_cores": 0.005})
	var out strings.Builder
	printGrowth(&out, r)
	if want := "over 1M 2.5 MISSED 2 cores of an idle container 0.01"; !strings.HasSuffix(strings.Join(strings.Fields(out.String()), " "), want) {
		t.Errorf("%q is not the end of:\n%s", want, &out)
	}
}
