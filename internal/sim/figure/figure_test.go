package figure

import (
	"encoding/xml"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/egret-stream/egret/internal/sim"
	"github.com/egret-stream/egret/internal/sim/scenario"
)

// labels plots a scenario, and returns the texts in the SVG file and its size.
func labels(t *testing.T, text string) ([]string, int) {
	t.Helper()
	s, err := scenario.Parse("test.yaml", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	result, err := sim.Run(t.Context(), s, sim.Options{Timeline: true})
	if err != nil {
		t.Fatal(err)
	}
	path := filepath.Join(t.TempDir(), "run.svg")
	if err := Save(path, result); err != nil {
		t.Fatal(err)
	}
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	var svg struct {
		Level   []string `xml:"g>text"`
		Rotated []string `xml:"g>g>text"`
	}
	if err := xml.Unmarshal(data, &svg); err != nil {
		t.Fatal(err)
	}
	return append(svg.Level, svg.Rotated...), len(data)
}

func TestPlotNamesWhatItShowsAndStaysSmall(t *testing.T) {
	texts, size := labels(t, `name: "<b> & \x01 stay text"
duration: 4h
topology:
  events: {rate: 3000, noise: 0.2}
  work: {from: [events], capacity: 1000}`)
	for _, want := range []string{"<b> & stay text", "work, tuples/s", "load", "capacity", "under_provisioned", "max_lag", "3h"} {
		if !slices.Contains(texts, want) {
			t.Errorf("%q is not among %q", want, texts)
		}
	}
	if size > 200<<10 {
		t.Errorf("it takes %d bytes", size)
	}
}

func TestPlotOfOneIdleSecondHasItsAxes(t *testing.T) {
	if texts, _ := labels(t, "duration: 1s\ntopology: {events: {rate: 0}}"); !slices.Contains(texts, "events, tuples/s") {
		t.Errorf("got %q", texts)
	}
}
