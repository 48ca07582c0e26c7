package control

import (
	"fmt"
	"slices"
	"testing"
)

func TestTheCulpritOfBackpressureIsToldFromItsVictims(t *testing.T) {
	at := func(busy, blocked float64) Work {
		return Work{Measured: true, Utilization: busy, Backpressure: blocked}
	}
	for name, test := range map[string]struct {
		chain [][]Work // the instances of each component, which feeds the next
		want  []Pressure
	}{
		"a slow bolt":                  {[][]Work{{at(0.1, 0.9)}, {at(0.4, 0.6)}, {at(1, 0)}, {at(0.1, 0)}}, []Pressure{Victim, Victim, Culprit, ""}},
		"one hot instance of many":     {[][]Work{{at(0.1, 0.9)}, {at(0.1, 0), at(1, 0), at(0.1, 0)}}, []Pressure{Victim, Culprit}},
		"a busy bolt that keeps up":    {[][]Work{{at(0.1, 0)}, {at(0.95, 0)}}, []Pressure{"", ""}},
		"a busy spout of unknown lag":  {[][]Work{{at(1, 0)}, {at(0.2, 0)}}, []Pressure{"", ""}},
		"a bolt that has not reported": {[][]Work{{at(0.1, 0.9)}, {{}}}, []Pressure{Victim, ""}},
	} {
		var d Detail
		for i, instances := range test.chain {
			c := ComponentDetail{Name: fmt.Sprint(i)}
			for _, work := range instances {
				c.Instances = append(c.Instances, Instance{Work: work})
			}
			d.Components, d.Edges = append(d.Components, c), append(d.Edges, Edge{From: fmt.Sprint(i - 1), To: c.Name})
		}
		d.Summarize()
		var got []Pressure
		for _, c := range d.Components {
			got = append(got, c.Pressure)
		}
		if !slices.Equal(got, test.want) {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func TestAnInstanceThatHasNotReportedDoesNotLowerItsComponentsMean(t *testing.T) {
	d := Detail{Components: []ComponentDetail{{Instances: []Instance{
		{Work: Work{Measured: true, Rate: 10, Utilization: 0.5}}, {}, {Work: Work{Measured: true, Rate: 20, Utilization: 1}},
	}}}}
	d.Summarize()
	if got, want := d.Components[0].Work, (Work{Measured: true, Rate: 30, Utilization: 0.75}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestASaturatedSpoutIsTheCulpritOnceItLags(t *testing.T) {
	for _, test := range []struct {
		busy, blocked, lag float64
		want               Pressure
	}{{1, 0, 30, Culprit}, {1, 0, 0.1, ""}, {0.3, 0, 30, ""}, {0.3, 0.7, 30, Victim}} {
		work := Work{Measured: true, Utilization: test.busy, Backpressure: test.blocked}
		d := Detail{Components: []ComponentDetail{{Instances: []Instance{{Work: work, LagSeconds: &test.lag}}}}}
		if d.Summarize(); d.Components[0].Pressure != test.want {
			t.Errorf("%+v: got %q", test, d.Components[0].Pressure)
		}
	}
}
