package metricscache

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/prometheus/prometheus/promql"
	"github.com/prometheus/prometheus/promql/parser"
	"github.com/prometheus/prometheus/storage"
)

const (
	queryTimeout      = 10 * time.Second
	maxQueryBytes     = 16 << 10
	maxQuerySamples   = 1_000_000 // held at once, at 16 bytes each
	maxQuerySteps     = 11_000
	maxRunningQueries = 4
	subqueryStep      = 5 * time.Second // for [5m:], which names none
)

// An Engine evaluates PromQL within the limits that [Cache.Query] names. It is safe for concurrent use.
type Engine struct {
	promql  *promql.Engine
	running chan struct{} // holds a token for each query
}

// NewEngine returns an Engine for series that come from caches with the given retention.
func NewEngine(retention time.Duration) *Engine {
	_, lookback := resolution(retention)
	return &Engine{running: make(chan struct{}, maxRunningQueries), promql: promql.NewEngine(promql.EngineOpts{
		Parser:                   parser.NewParser(parser.Options{}),
		Timeout:                  queryTimeout,
		MaxSamples:               maxQuerySamples,
		LookbackDelta:            lookback,
		NoStepSubqueryIntervalFn: func(int64) int64 { return subqueryStep.Milliseconds() },
		EnableAtModifier:         true,
		EnableNegativeOffset:     true,
	})}
}

// An Evaluation is PromQL to evaluate at each Step from Start to End, or at End alone if Step is 0.
type Evaluation struct {
	Query string        `json:"query"`
	Start time.Time     `json:"start"`
	End   time.Time     `json:"end"`
	Step  time.Duration `json:"step"`
}

// Check returns an error if the query is not PromQL, or is bound to exceed a limit.
func (e Evaluation) Check() error {
	if e.Step != 0 {
		return e.checkRange()
	}
	_, err := parse(e.Query, 0)
	return err
}

func (e Evaluation) checkRange() error {
	span := e.End.Sub(e.Start)
	switch {
	case e.Step < time.Millisecond:
		return fmt.Errorf("the step is %v; make it at least 1ms", e.Step)
	case span < 0:
		return fmt.Errorf("the range ends %v before it begins; swap its ends", e.Start.Sub(e.End))
	case span/e.Step > maxQuerySteps || !e.Start.Add(span).Equal(e.End): // a Duration stops at 292 years
		return fmt.Errorf("%v in steps of %v is more than %d steps; use a longer step or a shorter range",
			span, e.Step, maxQuerySteps)
	}
	kind, err := parse(e.Query, span)
	if err != nil {
		return err
	}
	return checkNumeric(kind)
}

// parse checks a query that will be evaluated at moments up to span apart, and says what it gives.
func parse(query string, span time.Duration) (parser.ValueType, error) {
	if len(query) > maxQueryBytes {
		return "", fmt.Errorf("the query is %d bytes long; shorten it to at most %d", len(query), maxQueryBytes)
	}
	expr, err := parser.NewParser(parser.Options{}).ParseExpr(query)
	if err != nil {
		return "", fmt.Errorf("the query is not valid PromQL: %w", err)
	}
	return expr.Type(), checkSubqueries(expr, span.Seconds())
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

// A Result is the value of a query, as Prometheus's HTTP API gives it.
type Result struct {
	Type     string // vector, matrix, scalar or string
	JSON     json.RawMessage
	Warnings []string
}

// Evaluate evaluates any PromQL over the series of source.
func (en *Engine) Evaluate(ctx context.Context, source storage.Queryable, e Evaluation) (r Result, err error) {
	if err := e.Check(); err != nil {
		return r, err
	}
	var unencoded error
	err = en.run(ctx, source, e, func(result *promql.Result) {
		const maxWarnings = 10
		r.Type = string(result.Value.Type())
		r.Warnings, _ = result.Warnings.AsStrings(e.Query, maxWarnings, 0)
		if r.JSON, unencoded = json.Marshal(result.Value); string(r.JSON) == "null" {
			r.JSON = json.RawMessage("[]")
		}
	})
	return r, cmp.Or(err, unencoded)
}

// run evaluates a checked query within the limits. The engine takes the result's memory back once read returns.
func (en *Engine) run(ctx context.Context, source storage.Queryable, e Evaluation, read func(*promql.Result)) (err error) {
	tooSlow := fmt.Errorf("the query took more than %v; select fewer series or a shorter range", queryTimeout)
	ctx, cancel := context.WithTimeoutCause(ctx, queryTimeout, tooSlow)
	defer cancel()
	select {
	case en.running <- struct{}{}:
		defer func() { <-en.running }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}

	var query promql.Query
	if e.Step == 0 {
		query, err = en.promql.NewInstantQuery(ctx, source, nil, e.Query, e.End)
	} else {
		query, err = en.promql.NewRangeQuery(ctx, source, nil, e.Query, e.Start, e.End, e.Step)
	}
	if err != nil {
		return fmt.Errorf("the query cannot be evaluated: %w", err)
	}
	defer query.Close()
	result := query.Exec(ctx)
	switch {
	case result.Err == nil:
		read(result)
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
