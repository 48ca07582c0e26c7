package tmaster

import (
	"context"
	"fmt"

	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/storage"
	"github.com/prometheus/prometheus/tsdb/chunkenc"

	"github.com/egret-stream/egret/internal/control"
	"github.com/egret-stream/egret/internal/metricscache"
)

// maxSelectedBytes bounds the samples in one reply. They take 2 to 10 bytes each.
const maxSelectedBytes = 8 << 20

func (m *Master) evaluate(ctx context.Context, e metricscache.Evaluation) (control.Evaluated, error) {
	result, err := m.cache.Evaluate(ctx, e)
	return control.Evaluated{Type: result.Type, Result: result.JSON}, err
}

func (m *Master) selectSeries(ctx context.Context, s control.Selection) (found []control.Stored, err error) {
	matchers := make([]*labels.Matcher, len(s.Matchers))
	for i, matcher := range s.Matchers {
		kind := labels.MatchType(matcher.Type)
		if kind < labels.MatchEqual || kind > labels.MatchNotRegexp {
			return nil, fmt.Errorf("there is no matcher of type %d", kind)
		}
		if matchers[i], err = labels.NewMatcher(kind, matcher.Name, matcher.Value); err != nil {
			return nil, err
		}
	}
	querier, err := m.cache.Querier(s.From, s.Until)
	if err != nil {
		return nil, err
	}
	defer querier.Close()
	set := querier.Select(ctx, false, &storage.SelectHints{Start: s.From, End: s.Until, Func: s.Func, Range: s.Range}, matchers...)
	for size := 0; set.Next() && ctx.Err() == nil; {
		series := control.Stored{Labels: set.At().Labels().Map()}
		if points := set.At().Iterator(nil); points.Next() == chunkenc.ValNone {
			continue
		} else if s.Func != control.LabelsOnly {
			if series.Samples, err = encode(points); err != nil {
				return nil, err
			}
		}
		if size += len(series.Samples); size > maxSelectedBytes {
			return nil, fmt.Errorf("the query selects more than %d MiB of samples; select fewer series or a shorter range", maxSelectedBytes>>20)
		}
		found = append(found, series)
	}
	return found, context.Cause(ctx)
}

// encode gives the point at hand and all after it. A cache has too few of them to fill a chunk.
func encode(points chunkenc.Iterator) ([]byte, error) {
	chunk := chunkenc.NewXORChunk()
	appender, err := chunk.Appender()
	for more := err == nil; more; more = points.Next() != chunkenc.ValNone {
		t, v := points.At()
		appender.Append(0, t, v)
	}
	return chunk.Bytes(), err
}
