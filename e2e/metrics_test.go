package e2e

import (
	"net/http"
	"slices"
	"strconv"
	"time"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"github.com/egret-stream/egret/internal/control"
)

// A scrape is what some containers have on their /metrics pages.
type scrape []*dto.MetricFamily

func scrapeOf(containers ...control.Container) (all scrape, err error) {
	client := http.Client{Timeout: 10 * time.Second, Transport: &http.Transport{DisableKeepAlives: true}}
	for _, c := range containers {
		response, err := client.Get(c.Metrics)
		if err != nil {
			return nil, err
		}
		parser := expfmt.NewTextParser(model.LegacyValidation)
		families, err := parser.TextToMetricFamilies(response.Body)
		response.Body.Close()
		if err != nil {
			return nil, err
		}
		for _, family := range families {
			all = append(all, family)
		}
	}
	return all, nil
}

// sum adds up the series of a counter or a gauge that have all the labels, each written as name=value.
func (s scrape) sum(name string, labels ...string) (sum float64) {
	for _, family := range s {
		for _, series := range family.GetMetric() {
			lacks := func(label string) bool {
				return !slices.ContainsFunc(series.GetLabel(), func(l *dto.LabelPair) bool {
					return l.GetName()+"="+l.GetValue() == label
				})
			}
			if family.GetName() == name && !slices.ContainsFunc(labels, lacks) {
				sum += series.GetCounter().GetValue() + series.GetGauge().GetValue()
			}
		}
	}
	return sum
}

func (top *topology) scrape(containers ...control.Container) scrape {
	top.t.Helper()
	s, err := scrapeOf(containers...)
	must(top.t, err)
	return s
}

// query gives the value of PromQL that has one series as its result.
func (top *topology) query(promQL string) float64 {
	top.t.Helper()
	series := runJSON[[]control.Series](top, "query", promQL, "--json")
	if len(series) != 1 || len(series[0].Points) != 1 {
		top.t.Fatalf("%s gives %+v, want one value", promQL, series)
	}
	value, err := strconv.ParseFloat(series[0].Points[0].Value, 64)
	must(top.t, err)
	return value
}
