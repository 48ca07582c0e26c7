package history

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/api"
	v1 "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/prometheus/common/model"

	"github.com/egret-stream/egret/internal/control"
)

// Master is the cache of a topology's master, for a recording of the given period.
func Master(ask func(context.Context, control.QueryRequest) ([]control.Series, error), period time.Duration) Source {
	source := Source{Window: 5 * time.Second}
	if period > 170*time.Second {
		source.Window = time.Minute // the cache thins out what is older than 3 minutes
	}
	source.Query = func(ctx context.Context, query string, period, step time.Duration) (all []Series, err error) {
		found, err := ask(ctx, control.QueryRequest{Query: query, Range: period, Step: step})
		for _, s := range found {
			series := Series{Labels: s.Labels}
			for _, p := range s.Points {
				if value, err := strconv.ParseFloat(p.Value, 64); err == nil {
					series.Times, series.Values = append(series.Times, p.Time), append(series.Values, value)
				}
			}
			all = append(all, series)
		}
		return all, err
	}
	return source
}

// Prometheus is a server that scrapes the topology's containers at least once a minute.
func Prometheus(address string) (Source, error) {
	u, err := url.Parse(address)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" {
		return Source{}, errors.New("give the server's URL, such as http://127.0.0.1:9090")
	}
	client, err := api.NewClient(api.Config{Address: address})
	if err != nil {
		return Source{}, err
	}
	query := func(ctx context.Context, query string, period, step time.Duration) (all []Series, err error) {
		now := time.Now()
		result, _, _, err := v1.NewAPI(client).QueryRange(ctx, query, v1.Range{Start: now.Add(-period), End: now, Step: step})
		if withURL, ok := errors.AsType[*url.Error](err); ok {
			err = withURL.Err // the URL may hold a password
		}
		matrix, ok := result.(model.Matrix)
		if err == nil && !ok {
			err = errors.New("the reply has no series")
		}
		if err != nil {
			return nil, fmt.Errorf("the Prometheus at %s cannot be queried: %w; check its URL", u.Host, err)
		}
		for _, s := range matrix {
			if s == nil {
				continue
			}
			series := Series{Labels: map[string]string{}}
			for name, value := range s.Metric {
				series.Labels[string(name)] = string(value)
			}
			for _, p := range s.Values {
				series.Times, series.Values = append(series.Times, p.Timestamp.Time()), append(series.Values, float64(p.Value))
			}
			all = append(all, series)
		}
		return all, nil
	}
	return Source{Query: query, Window: 2 * time.Minute}, nil
}
