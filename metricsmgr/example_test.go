package metricsmgr_test

import (
	"context"
	"fmt"
	"log"

	"github.com/egret-stream/egret/metricsmgr"
)

// A printer is a sink that prints the series of one metric.
type printer struct{ metric string }

func (p printer) Send(_ context.Context, report metricsmgr.Report) error {
	for _, s := range report.Samples {
		if s.Name == p.metric {
			fmt.Printf("%s/%s: %g\n", report.Topology, s.Labels["task"], s.Value)
		}
	}
	return nil
}

// A topology would pass the sink to AddMetricsSink, and each of its containers would then call Send.
func ExampleSink() {
	var sink metricsmgr.Sink = printer{"egret_tuples_in_total"}
	err := sink.Send(context.Background(), metricsmgr.Report{Topology: "words", Container: "1", Samples: []metricsmgr.Sample{
		{Name: "egret_tuples_in_total", Labels: map[string]string{"component": "count", "task": "count-0"}, Value: 1490},
		{Name: "go_goroutines", Value: 31},
	}})
	if err != nil {
		log.Fatal(err)
	}
	// Output: words/count-0: 1490
}
