package metricsquery

import (
	"fmt"
	"iter"
	"maps"
	"math"
	"slices"
)

const (
	minute    = 60
	maxPoints = 2_000_000 // that all parts of a query give together
)

// A Timeline holds values by the Unix time at which their minute begins.
type Timeline map[int64]float64

// A Result holds a Timeline for each instance, or just one, under the name "", that is no instance's.
type Result map[string]Timeline

// A Span is the minutes that begin from Start to End, in Unix seconds.
type Span struct{ Start, End int64 }

// Minutes gives the time at which each begins.
func (s Span) Minutes() iter.Seq[int64] {
	return func(yield func(int64) bool) {
		for t := (s.Start + minute - 1) / minute * minute; t <= s.End && yield(t); t += minute {
		}
	}
}

// A Source is the operands of TS. Its Instance is "*" for all.
type Source struct{ Component, Instance, Metric string }

// A Fetcher reads a source's values within a span. The caller may change the result.
type Fetcher func(Source, Span) (Result, error)

// Evaluate computes the query. The caller bounds the span.
func (q Query) Evaluate(fetch Fetcher, span Span) (Result, error) {
	return (&evaluator{fetch: fetch}).evaluate(q.root, span)
}

type evaluator struct {
	fetch  Fetcher
	points int
}

type node interface {
	compute(*evaluator, Span) (Result, error)
}

// evaluate leaves out what is not a number, such as a division by zero.
func (e *evaluator) evaluate(n node, span Span) (Result, error) {
	result, err := n.compute(e, span)
	if err != nil {
		return nil, err
	}
	for _, timeline := range result {
		e.points += len(timeline)
		maps.DeleteFunc(timeline, func(_ int64, v float64) bool { return math.IsNaN(v) || math.IsInf(v, 0) })
	}
	if e.points > maxPoints {
		return nil, fmt.Errorf("the query computes more than %d values; ask for fewer instances or a shorter time", maxPoints)
	}
	return result, nil
}

func (s Source) compute(e *evaluator, span Span) (Result, error) { return e.fetch(s, span) }

type constant float64

func (c constant) compute(_ *evaluator, span Span) (Result, error) {
	timeline := Timeline{}
	for t := range span.Minutes() {
		timeline[t] = float64(c)
	}
	return Result{"": timeline}, nil
}

// filled is DEFAULT. Unlike Heron's it keeps zeros, which here are always real.
type filled struct {
	value   float64
	operand node
}

func (f filled) compute(e *evaluator, span Span) (Result, error) {
	result, err := e.evaluate(f.operand, span)
	for _, timeline := range result {
		for t := range span.Minutes() {
			if _, ok := timeline[t]; !ok {
				timeline[t] = f.value
			}
		}
	}
	return result, err
}

// difference is RATE, which is per minute.
type difference struct{ operand node }

func (d difference) compute(e *evaluator, span Span) (Result, error) {
	result, err := e.evaluate(d.operand, Span{span.Start - minute, span.End})
	for instance, values := range result {
		changes := Timeline{}
		for t, value := range values {
			if before, ok := values[t-minute]; ok {
				changes[t] = value - before
			}
		}
		result[instance] = changes
	}
	return result, err
}

// An aggregate reduces all values of each minute to one.
type aggregate struct {
	operands []node
	reduce   func([]float64) float64
}

func (a aggregate) compute(e *evaluator, span Span) (Result, error) {
	values := map[int64][]float64{}
	for _, operand := range a.operands {
		result, err := e.evaluate(operand, span)
		if err != nil {
			return nil, err
		}
		for _, instance := range slices.Sorted(maps.Keys(result)) { // so that a sum always rounds alike
			for t, value := range result[instance] {
				values[t] = append(values[t], value)
			}
		}
	}
	timeline := Timeline{}
	for t := range values {
		timeline[t] = a.reduce(values[t])
	}
	return Result{"": timeline}, nil
}

func sum(values []float64) (total float64) {
	for _, v := range values {
		total += v
	}
	return total
}

// percentile passes over operands that are constants, as Heron's does.
func percentile(q float64, operands []node) aggregate {
	operands = slices.DeleteFunc(slices.Clone(operands), func(n node) bool {
		_, numeric := n.(constant)
		return numeric
	})
	return aggregate{operands, func(values []float64) float64 {
		slices.Sort(values)
		return values[int(q*float64(len(values)-1)/100)]
	}}
}

// arithmetic pairs timelines by instance. One that is no instance's pairs with all of the other side.
type arithmetic struct {
	left, right node
	apply       func(a, b float64) float64
}

func (a arithmetic) compute(e *evaluator, span Span) (Result, error) {
	left, err := e.evaluate(a.left, span)
	if err != nil {
		return nil, err
	}
	right, err := e.evaluate(a.right, span)
	if err != nil {
		return nil, err
	}
	result, instances := Result{}, left
	if _, single := left[""]; single {
		instances = right
	}
	for instance := range instances {
		if _, paired := right.of(instance); paired {
			result[instance] = a.combine(left, right, instance)
		}
	}
	return result, nil
}

func (a arithmetic) combine(left, right Result, instance string) Timeline {
	xs, _ := left.of(instance)
	ys, _ := right.of(instance)
	timeline := Timeline{}
	for t, x := range xs {
		if y, ok := ys[t]; ok {
			timeline[t] = a.apply(x, y)
		}
	}
	return timeline
}

func (r Result) of(instance string) (Timeline, bool) {
	if timeline, single := r[""]; single {
		return timeline, true
	}
	timeline, ok := r[instance]
	return timeline, ok
}
