// Package prom owns the part of Prometheus's HTTP API that reads series, over the caches of all masters.
package prom

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"net/http"
	"runtime"
	"slices"
	"time"

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/storage"

	"github.com/egret-stream/egret/internal/cli/admin"
	"github.com/egret-stream/egret/internal/cli/fleet"
	"github.com/egret-stream/egret/internal/control"
	"github.com/egret-stream/egret/internal/launch"
	"github.com/egret-stream/egret/internal/metricscache"
	"github.com/egret-stream/egret/tracker/internal/web"
)

// apiVersion is the release of Prometheus whose API this is a part of. Grafana chooses its calls by it.
const apiVersion = "3.0.0"

const maxListings = 4 // at once, each of which may hold every series of every master

// An API is safe for concurrent use.
type API struct {
	fleet    *fleet.Fleet
	engine   *metricscache.Engine
	listings chan struct{} // holds a token for each
}

// New gives the API of a fleet.
func New(f *fleet.Fleet) *API {
	return &API{fleet: f, engine: metricscache.NewEngine(control.Retention), listings: make(chan struct{}, maxListings)}
}

// Routes gives those under /api/v1.
func (a *API) Routes() (routes []web.Route) {
	for path, answer := range map[string]answerer{
		"query": evaluating(instant, a.evaluate), "query_range": evaluating(ranged, a.evaluate),
		"series": a.series, "labels": a.labelNames,
		"query_exemplars": always([]any{}),
	} {
		routes = append(routes, answer.at("GET /api/v1/"+path), answer.at("POST /api/v1/"+path))
	}
	return append(routes,
		answerer(a.labelValues).at("GET /api/v1/label/{name}/values"),
		// Grafana asks for these. A cache keeps no help texts, exemplars or rules.
		always(map[string]any{}).at("GET /api/v1/metadata"),
		always(map[string]any{"groups": []any{}}).at("GET /api/v1/rules"),
		always(map[string]string{
			"application": "Egret", "version": apiVersion, "revision": launch.Version(), "goVersion": runtime.Version(),
		}).at("GET /api/v1/status/buildinfo"),
	)
}

// TopologyRoutes gives query and query_range below a path that names a topology, whose master evaluates them.
func (a *API) TopologyRoutes(path string, named func(*http.Request) fleet.ID) []web.Route {
	evaluate := func(r *http.Request, e metricscache.Evaluation) (reply, error) {
		id := named(r)
		client, err := a.fleet.Client(r.Context(), id)
		if err != nil {
			return reply{}, err
		}
		data, err := client.Evaluate(r.Context(), id.Name, e)
		return reply{Data: data}, err
	}
	return []web.Route{
		evaluating(instant, evaluate).at("GET " + path + "/query"),
		evaluating(ranged, evaluate).at("GET " + path + "/query_range"),
	}
}

type reply struct {
	Status    string   `json:"status"`
	Data      any      `json:"data,omitempty"`
	ErrorType string   `json:"errorType,omitempty"`
	Error     string   `json:"error,omitempty"`
	Warnings  []string `json:"warnings,omitempty"`
}

type answerer func(*http.Request) (reply, error)

func always(data any) answerer {
	return func(*http.Request) (reply, error) { return reply{Data: data}, nil }
}

func (answer answerer) at(pattern string) web.Route {
	return web.Route{Pattern: pattern, Handler: func(w http.ResponseWriter, r *http.Request) {
		result, err := answer.within(r)
		if err != nil {
			status, kind := classify(err)
			web.Reply(w, status, reply{Status: "error", ErrorType: kind, Error: err.Error()})
			return
		}
		result.Status = "success"
		web.Reply(w, http.StatusOK, result)
	}}
}

// within answers within the request's own time-out, if it has one.
func (answer answerer) within(r *http.Request) (reply, error) {
	if err := r.ParseForm(); err != nil {
		return reply{}, web.BadRequest("the parameters cannot be read: %w", err)
	}
	if r.FormValue("timeout") == "" {
		return answer(r)
	}
	timeout, err := durationParam(r, "timeout")
	if err != nil {
		return reply{}, err
	}
	tooSlow := fmt.Errorf("the query took more than its timeout of %v: %w", timeout, context.DeadlineExceeded)
	ctx, cancel := context.WithTimeoutCause(r.Context(), timeout, tooSlow)
	defer cancel()
	return answer(r.WithContext(ctx))
}

func classify(err error) (status int, kind string) {
	switch {
	case web.Status(err, 0) != 0:
		return http.StatusBadRequest, "bad_data"
	case errors.Is(err, admin.ErrNotFound):
		return http.StatusNotFound, "not_found"
	case errors.Is(err, context.DeadlineExceeded):
		return http.StatusServiceUnavailable, "timeout"
	case away(err):
		return http.StatusServiceUnavailable, "unavailable"
	}
	return http.StatusUnprocessableEntity, "execution"
}

func evaluating(
	read func(*http.Request) (metricscache.Evaluation, error), evaluate func(*http.Request, metricscache.Evaluation) (reply, error),
) answerer {
	return func(r *http.Request) (reply, error) {
		e, err := read(r)
		if err != nil {
			return reply{}, err
		}
		if err := e.Check(); err != nil {
			return reply{}, web.BadRequest("%w", err)
		}
		return evaluate(r, e)
	}
}

func (a *API) evaluate(r *http.Request, e metricscache.Evaluation) (reply, error) {
	result, err := a.engine.Evaluate(r.Context(), newUnion(a.fleet), e)
	return reply{Data: control.Evaluated{Type: result.Type, Result: result.JSON}, Warnings: result.Warnings}, err
}

func (a *API) series(r *http.Request) (reply, error) {
	if len(r.Form["match[]"]) == 0 {
		return reply{}, web.BadRequest("match[] is missing; give at least one selector, such as egret_parallelism")
	}
	found := map[string]labels.Labels{}
	warnings, err := a.eachSeries(r, func(series labels.Labels) { found[series.String()] = series })
	if err != nil {
		return reply{}, err
	}
	return limited(r, slices.SortedFunc(maps.Values(found), labels.Compare), warnings)
}

func (a *API) labelNames(r *http.Request) (reply, error) {
	found := map[string]bool{}
	warnings, err := a.eachSeries(r, func(series labels.Labels) {
		series.Range(func(l labels.Label) { found[l.Name] = true })
	})
	if err != nil {
		return reply{}, err
	}
	return limited(r, slices.Sorted(maps.Keys(found)), warnings)
}

func (a *API) labelValues(r *http.Request) (reply, error) {
	name, found := model.UnescapeName(r.PathValue("name"), model.ValueEncodingEscaping), map[string]bool{}
	warnings, err := a.eachSeries(r, func(series labels.Labels) { found[series.Get(name)] = true })
	if err != nil {
		return reply{}, err
	}
	delete(found, "")
	return limited(r, slices.Sorted(maps.Keys(found)), warnings)
}

// eachSeries visits the series that have samples from start to end, and satisfy one of match[] if that is given.
func (a *API) eachSeries(r *http.Request, visit func(labels.Labels)) (warnings []string, err error) {
	start, end, err := window(r)
	if err != nil {
		return nil, err
	}
	sets, err := selectors(r)
	if err != nil {
		return nil, err
	} else if len(sets) == 0 {
		sets = append(sets, nil)
	}
	const timeout = 10 * time.Second
	ctx, cancel := context.WithTimeout(r.Context(), timeout)
	defer cancel()
	select {
	case a.listings <- struct{}{}:
		defer func() { <-a.listings }()
	case <-ctx.Done():
		return nil, fmt.Errorf("the tracker is busy with other listings: %w", context.Cause(ctx))
	}
	all, hints := newUnion(a.fleet), &storage.SelectHints{Start: start.UnixMilli(), End: end.UnixMilli(), Func: control.LabelsOnly}
	for _, matchers := range sets {
		set := all.Select(ctx, false, hints, matchers...)
		for set.Next() {
			visit(set.At().Labels())
		}
		if err := set.Err(); err != nil {
			return nil, err
		}
		warnings = append(warnings, slices.Collect(maps.Keys(set.Warnings()))...)
	}
	slices.Sort(warnings)
	return slices.Compact(warnings), nil
}

// limited replies with as many of the items as the parameter limit allows.
func limited[T any](r *http.Request, items []T, warnings []string) (reply, error) {
	limit, err := web.Int(r, "limit", 0, 0, math.MaxInt32)
	if limit > 0 && len(items) > limit {
		items, warnings = items[:limit], append(warnings, "results truncated due to limit")
	}
	return reply{Data: append([]T{}, items...), Warnings: warnings}, err
}
