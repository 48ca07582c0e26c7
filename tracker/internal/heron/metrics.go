package heron

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/prometheus/common/model"

	"github.com/egret-stream/egret/internal/control"
	"github.com/egret-stream/egret/internal/metricscache"
	"github.com/egret-stream/egret/tracker/internal/heron/metricsquery"
	"github.com/egret-stream/egret/tracker/internal/web"
)

const (
	metricsTimeout = 10 * time.Second
	maxMetrics     = 64 // in one request
	maxSpan        = 24 * time.Hour
	allTime        = -1
)

func (s *subject) metrics() (any, error) {
	interval, err := web.Int(s.Request, "interval", allTime, allTime, math.MaxInt32)
	if err != nil {
		return nil, err
	}
	window := min(time.Duration(max(interval, 0))*time.Second, control.Retention)
	values := object{}
	err = s.eachMetric(func(ctx context.Context, name string, m metric) error {
		result := metricsquery.Result{}
		err := s.read(ctx, m, metricscache.Evaluation{Query: m.query(window), End: time.Now()}, result)
		for id, timeline := range s.asked(result) {
			for _, value := range timeline {
				below(values, name)[id] = format(value)
			}
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	interval, err = s.covered(s.FormValue("component"), window)
	return object{"interval": interval, "component": s.FormValue("component"), "metrics": values}, err
}

// covered gives the seconds over which a component's values for a window were measured, by which scripts divide them.
// A master may have samples of less than the window, and an instance may be younger than its topology.
func (s *subject) covered(component string, window time.Duration) (int, error) {
	query := fmt.Sprintf(`max(sum by (task) ({__name__=~"egret_(busy|idle|backpressure|aligning)_seconds_total",component=%q}))`, component)
	if window > 0 || component == stmgrs { // whose values all come from samples
		window = cmp.Or(window, control.Retention)
		query = fmt.Sprintf("clamp_max(time() - min(min_over_time(timestamp(egret_plan_epoch)[%.0fs:2s])), %.0f)", window.Seconds()+2, window.Seconds())
	}
	ctx, cancel := s.within(metricsTimeout)
	defer cancel()
	result, unlabelled := metricsquery.Result{}, metric{owners: map[model.LabelValue][]string{"": {""}}}
	err := s.read(ctx, unlabelled, metricscache.Evaluation{Query: query, End: time.Now()}, result)
	for _, seconds := range result[""] {
		return int(math.Ceil(seconds)), err
	}
	return 0, err
}

func (s *subject) metricsTimeline() (any, error) {
	span, err := s.span()
	if err != nil {
		return nil, err
	}
	timelines := object{}
	err = s.eachMetric(func(ctx context.Context, name string, m metric) error {
		// Heron gives every minute that overlaps the span.
		result, err := s.timeline(ctx, m, metricsquery.Span{Start: span.Start - span.Start%60, End: span.End})
		for id, timeline := range s.asked(result) {
			for minute, value := range timeline {
				below(timelines, name, id)[strconv.FormatInt(minute, 10)] = format(value)
			}
		}
		return err
	})
	return object{"starttime": span.Start, "endtime": span.End, "component": s.FormValue("component"), "timeline": timelines}, err
}

func (s *subject) metricsQuery() (any, error) {
	span, err := s.span()
	if err := errors.Join(s.require("query"), err); err != nil {
		return nil, err
	}
	query, err := metricsquery.Parse(s.FormValue("query"))
	if err != nil {
		return nil, err
	}
	ctx, cancel := s.within(metricsTimeout)
	defer cancel()
	result, err := query.Evaluate(func(source metricsquery.Source, span metricsquery.Span) (metricsquery.Result, error) {
		m, ok, err := s.metric(source.Component, source.Metric)
		if !ok {
			return nil, err
		}
		result, err := s.timeline(ctx, m, span)
		if source.Instance != "*" {
			result = s.only(result, []string{source.Instance})
		}
		return result, err
	}, span)
	timelines := []object{}
	for _, id := range slices.Sorted(maps.Keys(result)) {
		timeline := object{"data": result[id]}
		if timelines = append(timelines, timeline); id != "" {
			timeline["instance"] = id
		}
	}
	return object{"starttime": span.Start, "endtime": span.End, "timeline": timelines}, err
}

func (s *subject) span() (metricsquery.Span, error) {
	start, startErr := web.Int(s.Request, "starttime", 0, 0, math.MaxUint32)
	end, endErr := web.Int(s.Request, "endtime", 0, 0, math.MaxUint32)
	err := errors.Join(s.require("starttime", "endtime"), startErr, endErr)
	if span := time.Duration(end-start) * time.Second; err == nil && (span < 0 || span > maxSpan) {
		err = errors.New("endtime must be at or after starttime, and at most a day later")
	}
	return metricsquery.Span{Start: int64(start), End: int64(end)}, err
}

// metric is translate, with a note for a metric that Egret lacks. As in Heron, that is no error.
func (s *subject) metric(component, name string) (metric, bool, error) {
	m, ok, err := s.translate(component, name)
	if !ok && err == nil {
		s.notef("Egret does not measure %s for %s", name, component)
	}
	return m, ok, err
}

// eachMetric visits those that the request names.
func (s *subject) eachMetric(visit func(ctx context.Context, name string, m metric) error) error {
	if err := s.require("component", "metricname"); err != nil {
		return err
	}
	names := s.Form["metricname"]
	if len(names) > maxMetrics && s.FormValue("component") != stmgrs { // which has a name for each instance
		return fmt.Errorf("metricname is given %d times, and the limit is %d", len(names), maxMetrics)
	}
	ctx, cancel := s.within(metricsTimeout)
	defer cancel()
	for _, name := range names {
		m, ok, err := s.metric(s.FormValue("component"), name)
		if ok {
			err = visit(ctx, name, m)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// asked keeps the instances that the request names, or all if it names none.
func (s *subject) asked(result metricsquery.Result) metricsquery.Result {
	if names := s.Form["instance"]; len(names) > 0 {
		return s.only(result, names)
	}
	return result
}

func (s *subject) only(result metricsquery.Result, names []string) metricsquery.Result {
	kept := metricsquery.Result{}
	for _, name := range names {
		if id := s.heronID(name); result[id] != nil {
			kept[id] = result[id]
		}
	}
	return kept
}

// timeline gives a metric over each minute. As in Heron, the present one counts as far as it has got.
func (s *subject) timeline(ctx context.Context, m metric, span metricsquery.Span) (metricsquery.Result, error) {
	now, result := time.Now(), metricsquery.Result{}
	present := now.Truncate(time.Minute)
	span.Start = max(span.Start, now.Add(-control.Retention).Unix())
	if past := slices.Collect(metricsquery.Span{Start: span.Start, End: min(span.End, present.Unix()-1)}.Minutes()); len(past) > 0 {
		first, last := time.Unix(past[0]+60, 0), time.Unix(past[len(past)-1]+60, 0)
		if err := s.read(ctx, m, metricscache.Evaluation{Query: m.query(time.Minute), Start: first, End: last, Step: time.Minute}, result); err != nil {
			return nil, err
		}
	}
	if elapsed := now.Sub(present); span.Start <= present.Unix() && present.Unix() <= span.End && elapsed > time.Second {
		return result, s.read(ctx, m, metricscache.Evaluation{Query: m.query(elapsed), End: now}, result)
	}
	return result, nil
}

// read has the master evaluate a metric. It files each value under the minute in which, or with which, its window ends.
func (s *subject) read(ctx context.Context, m metric, e metricscache.Evaluation, into metricsquery.Result) error {
	if e.Step == 0 { // as a range of one step, which gives the same kind of result
		e.Start, e.Step = e.End, time.Minute
	}
	evaluated, err := s.client.Evaluate(ctx, s.Name, e)
	if err != nil {
		return err
	}
	var matrix model.Matrix
	if err := json.Unmarshal(evaluated.Result, &matrix); err != nil {
		return fmt.Errorf("the master's reply cannot be read: %w", err)
	}
	for _, series := range matrix {
		for _, id := range m.owners[series.Metric[m.label]] {
			if into[id] == nil {
				into[id] = metricsquery.Timeline{}
			}
			for _, point := range series.Values {
				into[id][point.Timestamp.Add(-time.Millisecond).Time().Truncate(time.Minute).Unix()] = float64(point.Value)
			}
		}
	}
	return nil
}

func format(value float64) string { return strconv.FormatFloat(value, 'f', -1, 64) }
