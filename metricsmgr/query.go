package metricsmgr

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql"
	"github.com/prometheus/prometheus/promql/parser"
)

const (
	queryTimeout      = 10 * time.Second
	maxQueryBytes     = 16 << 10
	maxQuerySamples   = 1_000_000 // held at once, at 16 bytes each
	maxQuerySteps     = 11_000
	maxRunningQueries = 4
	subqueryStep      = 5 * time.Second // for [5m:], which names none
)

func newEngine(lookback time.Duration) *promql.Engine {
	return promql.NewEngine(promql.EngineOpts{
		Parser:                   parser.NewParser(parser.Options{}),
		Timeout:                  queryTimeout,
		MaxSamples:               maxQuerySamples,
		LookbackDelta:            lookback,
		NoStepSubqueryIntervalFn: func(int64) int64 { return subqueryStep.Milliseconds() },
		EnableAtModifier:         true,
		EnableNegativeOffset:     true,
	})
}

// CheckQuery returns an error unless query is PromQL that gives an instant vector or a scalar, which are what
// [Cache.Query] and [Cache.QueryRange] accept. It does not check that the metrics exist.
func CheckQuery(query string) error {
	return checkQuery(query, 0)
}

// checkQuery checks a query that will be evaluated at moments up to span apart.
func checkQuery(query string, span time.Duration) error {
	if len(query) > maxQueryBytes {
		return fmt.Errorf("the query is %d bytes long; shorten it to at most %d", len(query), maxQueryBytes)
	}
	expr, err := parser.NewParser(parser.Options{}).ParseExpr(query)
	if err != nil {
		return fmt.Errorf("the query is not valid PromQL: %w", err)
	}
	switch expr.Type() {
	case parser.ValueTypeVector, parser.ValueTypeScalar:
		return checkSubqueries(expr, span.Seconds())
	case parser.ValueTypeMatrix:
		return errors.New("the query gives a range of values for each series; " +
			"reduce it to one with a function such as rate() or avg_over_time(), or remove the [range]")
	default:
		return errors.New("the query gives a string, not numbers; remove the quotes around it")
	}
}

// checkSubqueries bounds their steps. The engine allocates for every step before it counts any sample, so that a
// query such as x[10y:1ms] would end the process.
func checkSubqueries(node parser.Node, spanSeconds float64) error {
	if sub, ok := node.(*parser.SubqueryExpr); ok {
		spanSeconds += sub.Range.Seconds()
		if sub.RangeExpr != nil || sub.StepExpr != nil {
			return fmt.Errorf("the subquery %v computes its range or step; write them as plain durations", sub)
		}
		if spanSeconds/cmp.Or(sub.Step, subqueryStep).Seconds() > maxQuerySteps {
			return fmt.Errorf("the subquery %v takes more than %d steps; use a longer step or a shorter range",
				sub, maxQuerySteps)
		}
	}
	for _, child := range parser.Children(node) {
		if err := checkSubqueries(child, spanSeconds); err != nil {
			return err
		}
	}
	return nil
}

// Query evaluates PromQL at one moment. A scalar comes back as one Sample without a name or labels.
//
// A query fails if it takes more than 10 s or holds more than a million samples. At most four run at once, and the
// wait for a turn counts towards the 10 s.
func (c *Cache) Query(ctx context.Context, query string, at time.Time) ([]Sample, error) {
	if err := CheckQuery(query); err != nil {
		return nil, err
	}
	prepare := func() (promql.Query, error) { return c.engine.NewInstantQuery(ctx, c.queryable(), nil, query, at) }
	var samples []Sample
	err := c.run(ctx, prepare, func(result parser.Value) {
		switch result := result.(type) {
		case promql.Scalar:
			samples = []Sample{{Value: result.V}}
		case promql.Vector:
			for _, s := range result {
				name, rest := splitName(s.Metric)
				samples = append(samples, Sample{name, rest, s.F})
			}
		}
	})
	return samples, err
}

// QueryRange evaluates PromQL at from and at every step after it up to to, in at most 11,000 steps and otherwise within
// the limits of [Cache.Query].
func (c *Cache) QueryRange(ctx context.Context, query string, from, to time.Time, step time.Duration) ([]Series, error) {
	switch span := to.Sub(from); {
	case step < time.Millisecond:
		return nil, fmt.Errorf("the step is %v; make it at least 1ms", step)
	case span < 0:
		return nil, fmt.Errorf("the range ends %v before it begins; swap its ends", from.Sub(to))
	case span/step > maxQuerySteps:
		return nil, fmt.Errorf("%v in steps of %v is more than %d steps; use a longer step or a shorter range",
			span, step, maxQuerySteps)
	}
	if err := checkQuery(query, to.Sub(from)); err != nil {
		return nil, err
	}
	prepare := func() (promql.Query, error) {
		return c.engine.NewRangeQuery(ctx, c.queryable(), nil, query, from, to, step)
	}
	var all []Series
	err := c.run(ctx, prepare, func(result parser.Value) {
		for _, s := range result.(promql.Matrix) {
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

// run evaluates a checked query within the limits. The engine takes the result's memory back once read returns.
func (c *Cache) run(ctx context.Context, prepare func() (promql.Query, error), read func(parser.Value)) error {
	tooSlow := fmt.Errorf("the query took more than %v; select fewer series or a shorter range", queryTimeout)
	ctx, cancel := context.WithTimeoutCause(ctx, queryTimeout, tooSlow)
	defer cancel()
	select {
	case c.queries <- struct{}{}:
		defer func() { <-c.queries }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}

	query, err := prepare()
	if err != nil {
		return fmt.Errorf("the query cannot be evaluated: %w", err)
	}
	defer query.Close()
	result := query.Exec(ctx)
	switch {
	case result.Err == nil:
		read(result.Value)
		return nil
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case errors.As(result.Err, new(promql.ErrTooManySamples)):
		return fmt.Errorf("the query needs more than %d samples at once; "+
			"select fewer series, a shorter range or a longer step", maxQuerySamples)
	default:
		return fmt.Errorf("the query cannot be evaluated: %w", result.Err)
	}
}

func splitName(metric labels.Labels) (name string, rest map[string]string) {
	rest = metric.Map()
	name = rest[model.MetricNameLabel]
	delete(rest, model.MetricNameLabel)
	return name, rest
}
