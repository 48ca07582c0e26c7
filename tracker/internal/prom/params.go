package prom

import (
	"math"
	"net/http"
	"strconv"
	"time"

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql/parser"

	"github.com/egret-stream/egret/internal/metricscache"
	"github.com/egret-stream/egret/tracker/internal/web"
)

const maxSeconds = 1 << 33 // of a time or a duration, which then fits into 64 bits of nanoseconds

// instant reads the parameters of /query.
func instant(r *http.Request) (e metricscache.Evaluation, err error) {
	e.Query = r.FormValue("query")
	e.End, err = timeParam(r, "time", time.Now())
	return e, err
}

// ranged reads the parameters of /query_range.
func ranged(r *http.Request) (e metricscache.Evaluation, err error) {
	for _, name := range []string{"start", "end", "step"} {
		if r.FormValue(name) == "" {
			return e, web.BadRequest("%s is missing; a range needs start, end and step", name)
		}
	}
	e.Query = r.FormValue("query")
	if e.Start, e.End, err = window(r); err != nil {
		return e, err
	}
	e.Step, err = durationParam(r, "step")
	return e, err
}

// window reads start and end, which are by default before and after all that a master can have.
func window(r *http.Request) (start, end time.Time, err error) {
	if start, err = timeParam(r, "start", time.Unix(0, 0)); err != nil {
		return start, end, err
	}
	end, err = timeParam(r, "end", time.Unix(maxSeconds, 0))
	return start, end, err
}

func timeParam(r *http.Request, name string, otherwise time.Time) (time.Time, error) {
	text := r.FormValue(name)
	if text == "" {
		return otherwise, nil
	}
	seconds, err := strconv.ParseFloat(text, 64)
	if t, notDate := time.Parse(time.RFC3339Nano, text); notDate == nil {
		seconds, err = float64(t.UnixMilli())/1000, nil
	}
	if err != nil || math.IsNaN(seconds) {
		return otherwise, web.BadRequest("%s is %q; write seconds since 1970, or a time such as 2027-01-04T09:00:00Z", name, text)
	}
	// Clients send the ends of time to mean "all".
	return time.UnixMilli(int64(math.Round(min(max(seconds, 0), maxSeconds) * 1000))), nil
}

func durationParam(r *http.Request, name string) (time.Duration, error) {
	text := r.FormValue(name)
	seconds, err := strconv.ParseFloat(text, 64)
	if d, notUnits := model.ParseDuration(text); notUnits == nil {
		seconds, err = time.Duration(d).Seconds(), nil
	}
	if err != nil || !(seconds >= 0.001 && seconds <= maxSeconds) {
		return 0, web.BadRequest("%s is %q; write seconds, or a duration such as 15s, of at least 1ms", name, text)
	}
	return time.Duration(math.Round(seconds*1000)) * time.Millisecond, nil
}

// selectors reads match[].
func selectors(r *http.Request) ([][]*labels.Matcher, error) {
	const most = 32
	texts := r.Form["match[]"]
	if len(texts) > most {
		return nil, web.BadRequest("match[] is given %d times, and the limit is %d", len(texts), most)
	}
	sets, err := parser.NewParser(parser.Options{}).ParseMetricSelectors(texts)
	if err != nil {
		return nil, web.BadRequest("match[] is not a selector of series: %w", err)
	}
	return sets, nil
}
