package main

import (
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strconv"
	"text/tabwriter"
)

const egret, flink = "Egret", "Flink"

// results holds the rounds' values of each figure, by engine and trial.
type results map[[2]string]map[string]sample

func (r results) add(engine, trial string, f figures) {
	key := [2]string{engine, trial}
	if r[key] == nil {
		r[key] = map[string]sample{}
	}
	for name, value := range f {
		r[key][name] = append(r[key][name], value)
	}
}

func (r results) of(engine, trial string) map[string]sample { return r[[2]string{engine, trial}] }

type sample []float64

func (s sample) median() float64 {
	sorted := slices.Sorted(slices.Values(s))
	return (sorted[(len(s)-1)/2] + sorted[len(s)/2]) / 2
}

func (s sample) String() string {
	switch len(s) {
	case 0:
		return "-"
	case 1:
		return short(s[0])
	}
	return fmt.Sprintf("%s (%s–%s)", short(s.median()), short(slices.Min(s)), short(slices.Max(s)))
}

// short gives a number to three digits, or whole.
func short(x float64) string {
	switch {
	case x >= 1e6:
		return strconv.FormatFloat(x/1e6, 'g', 3, 64) + "M"
	case x >= 100:
		return strconv.Itoa(int(math.Round(x)))
	}
	return strconv.FormatFloat(x, 'g', 3, 64)
}

// A row compares one figure of Egret's with one of Flink's.
type row struct {
	title, trial  string
	egret, flink  string
	lowerIsBetter bool
	goal          float64 // times better
}

func comparisons() []row {
	return []row{
		{"words/s, one container", "one-container", "words_per_s", "words_per_s", false, 5},
		{"words/s, two containers", "two-containers", "words_per_s", "words_per_s", false, 5},
		{"words/s, two containers, as streamlets", "streamlets", "words_per_s", "", false, 0.85},
		{"words/s into windows of event time", "windows", "words_per_s", "", false, 0},
		{"pairs/s out of a windowed join", "join", "results_per_s", "", false, 0},
		{"peak MiB, two containers and the master", "two-containers", "peak_rss_mib", "peak_rss_mib", true, 5},
		{"p99 latency at 500,000 words/s, ms", "latency", "p99_ms", "p99_ms", true, 3},
		// Flink stops all keys at once, so each waits for at least its gap.
		{"longest wait of any key in a rescale, ms", "rescale", "longest_ms", "gap_new_records_ms", true, 15},
		{"no new output after kill -9, ms", "crash", "gap_new_records_ms", "gap_new_records_ms", true, 2},
	}
}

func printSideBySide(out io.Writer, r results) {
	printComparison(out, r)
	printLanguages(out, r)
}

func printComparison(out io.Writer, r results) {
	if !slices.ContainsFunc(comparisons(), func(c row) bool { return r.of(egret, c.trial) != nil }) {
		return
	}
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	defer w.Flush()
	fmt.Fprintln(w, "median (range)\tlive keys\tEgret\tFlink\ttimes better\tgoal")
	for _, c := range comparisons() {
		ours, theirs := r.of(egret, c.trial)[c.egret], r.of(flink, c.trial)[c.flink]
		if len(ours) == 0 {
			continue
		}
		verdict := "-\t-"
		rival, of := theirs, ""
		if c.trial == "streamlets" {
			rival, of = r.of(egret, "two-containers")[c.egret], " of spouts and bolts"
		}
		if len(rival) > 0 {
			ratio := ours.median() / rival.median()
			if c.lowerIsBetter {
				ratio = 1 / ratio
			}
			if verdict = fmt.Sprintf("%.2f%s\t%v", ratio, of, c.goal); ratio < c.goal {
				verdict += ", MISSED"
			}
		}
		fmt.Fprintf(w, "%s\t%s\t%v\t%v\t%s\n", c.title, short(r.of(egret, c.trial)["keys"].median()), ours, theirs, verdict)
	}
}

// A language has one of two goals: a share of its bare loop's words for each core, or a multiple of Flink's words.
type language struct {
	title, trial    string
	ofBare, ofFlink float64
}

func printLanguages(out io.Writer, r results) {
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	defer w.Flush()
	header := "\nas processes\twords/s\twords/core-second\tbare loop\tof bare\tFlink\tof Flink\tgoal\n"
	for _, l := range []language{{"Python", "language-python", 0.5, 0}, {"C++", "language-cpp", 0, 1}, {"isolated Go", "language-go", 0, 1}} {
		ours, theirs := r.of(egret, l.trial), r.of(flink, l.trial)["words_per_s"]
		if ours == nil {
			continue
		}
		words, perCore, bare := ours["words_per_s"], ours["words_per_core_s"], ours["bare_words_per_s"]
		ofBare, ofFlink, goal := perCore.median()/bare.median(), "-", "-"
		missed := ofBare < l.ofBare
		if l.ofBare > 0 {
			goal = fmt.Sprint(l.ofBare, " of bare")
		} else if len(theirs) > 0 {
			ratio := words.median() / theirs.median()
			ofFlink, goal, missed = fmt.Sprintf("%.2f", ratio), fmt.Sprint(l.ofFlink, " of Flink"), ratio < l.ofFlink
		}
		if missed {
			goal += ", MISSED"
		}
		fmt.Fprintf(w, "%s%s\t%v\t%v\t%v\t%.2f\t%v\t%s\t%s\n", header, l.title, words, perCore, bare, ofBare, theirs, ofFlink, goal)
		if lent := ours["lent_words_per_s"]; len(lent) > 0 {
			fmt.Fprintf(w, "  with a lent tuple in the bare loop too\t\t\t%v\t%.2f\t\t\t\n", lent, perCore.median()/lent.median())
		}
		header = ""
	}
}

func printGrowth(out io.Writer, r results) {
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	defer w.Flush()
	for _, t := range growthTrials() {
		title, found := t.name, r.of(egret, t.name)
		for _, name := range slices.Sorted(maps.Keys(found)) {
			fmt.Fprintf(w, "%s\t%s\t%v\n", title, name, found[name])
			title = ""
		}
	}
	fmt.Fprintln(w)
	median := func(trial, figure string) float64 {
		if s := r.of(egret, trial)[figure]; len(s) > 0 {
			return s.median()
		}
		return math.NaN()
	}
	more := func(figure string) float64 {
		return median("1,000 instances in 2 containers", figure) - median("100 instances in 2 containers", figure)
	}
	for _, g := range []struct {
		title        string
		value, limit float64
	}{
		{"rescale pause, 10M keys over 1M", median("10M keys, paced", "rescale_pause_ms") / median("1M keys, paced", "rescale_pause_ms"), 2},
		{"cores of an idle container", max(median("idle", "worker_cores"), median("idle", "master_cores")), 0.02},
		{"bytes for each further channel", more("workers_rss_mib") * (1 << 20) / more("channels"), math.Inf(1)},
	} {
		if g.value > g.limit {
			fmt.Fprintf(w, "%s\t%s\tMISSED %v\n", g.title, short(g.value), g.limit)
		} else if !math.IsNaN(g.value) {
			fmt.Fprintf(w, "%s\t%s\n", g.title, short(g.value))
		}
	}
}
