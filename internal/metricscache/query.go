package metricscache

import (
	"context"
	"errors"
	"time"

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql"
	"github.com/prometheus/prometheus/promql/parser"

	"github.com/egret-stream/egret/metricsmgr"
)

// Series is the values of one series over time.
type Series struct {
	Name   string
	Labels map[string]string
	Points []Point // oldest first; a step without a value has no point
}

// Point is one value of a Series.
type Point struct {
	Time  time.Time
	Value float64
}

// CheckQuery returns an error unless query is PromQL that gives an instant vector or a scalar, which are what
// [Cache.Query] and [Cache.QueryRange] accept. It does not check that the metrics exist.
func CheckQuery(query string) error {
	kind, err := parse(query, 0)
	if err != nil {
		return err
	}
	return checkNumeric(kind)
}

func checkNumeric(kind parser.ValueType) error {
	switch kind {
	case parser.ValueTypeVector, parser.ValueTypeScalar:
		return nil
	case parser.ValueTypeMatrix:
		return errors.New("the query gives a range of values for each series; " +
			"reduce it to one with a function such as rate() or avg_over_time(), or remove the [range]")
	default:
		return errors.New("the query gives a string, not numbers; remove the quotes around it")
	}
}

// Query evaluates PromQL at one moment. A scalar comes back as one Sample without a name or labels.
//
// A query fails if it takes more than 10 s or holds more than a million samples. At most four run at once, and the
// wait for a turn counts towards the 10 s.
func (c *Cache) Query(ctx context.Context, query string, at time.Time) ([]metricsmgr.Sample, error) {
	if err := CheckQuery(query); err != nil {
		return nil, err
	}
	var samples []metricsmgr.Sample
	err := c.engine.run(ctx, c, Evaluation{Query: query, End: at}, func(result *promql.Result) {
		switch result := result.Value.(type) {
		case promql.Scalar:
			samples = []metricsmgr.Sample{{Value: result.V}}
		case promql.Vector:
			for _, s := range result {
				name, rest := splitName(s.Metric)
				samples = append(samples, metricsmgr.Sample{Name: name, Labels: rest, Value: s.F})
			}
		}
	})
	return samples, err
}

// QueryRange evaluates PromQL at from and at every step after it up to to, in at most 11,000 steps and otherwise within
// the limits of [Cache.Query].
func (c *Cache) QueryRange(ctx context.Context, query string, from, to time.Time, step time.Duration) ([]Series, error) {
	e := Evaluation{Query: query, Start: from, End: to, Step: step}
	if err := e.checkRange(); err != nil {
		return nil, err
	}
	var all []Series
	err := c.engine.run(ctx, c, e, func(result *promql.Result) {
		for _, s := range result.Value.(promql.Matrix) {
			points := make([]Point, len(s.Floats))
			for i, p := range s.Floats {
				points[i] = Point{time.UnixMilli(p.T).UTC(), p.F}
			}
			name, rest := splitName(s.Metric)
			all = append(all, Series{name, rest, points})
		}
	})
	return all, err
}

// Evaluate is [Engine.Evaluate] over the Cache, within the limits of [Cache.Query].
func (c *Cache) Evaluate(ctx context.Context, e Evaluation) (Result, error) {
	return c.engine.Evaluate(ctx, c, e)
}

func splitName(metric labels.Labels) (name string, rest map[string]string) {
	rest = metric.Map()
	name = rest[model.MetricNameLabel]
	delete(rest, model.MetricNameLabel)
	return name, rest
}
