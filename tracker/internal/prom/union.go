package prom

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/storage"
	"github.com/prometheus/prometheus/tsdb/chunkenc"
	"github.com/prometheus/prometheus/util/annotations"
	"golang.org/x/sync/errgroup"

	"github.com/egret-stream/egret/internal/cli/admin"
	"github.com/egret-stream/egret/internal/cli/fleet"
	"github.com/egret-stream/egret/internal/control"
	"github.com/egret-stream/egret/internal/statemgr"
)

// maxSelectedBytes bounds the labels and samples that one request takes from all masters together.
const maxSelectedBytes = 64 << 20

var errTooMuch = fmt.Errorf("the query selects more than %d MiB; select fewer series or a shorter range", maxSelectedBytes>>20)

// A union shows the caches of all masters to one request as a single store. Each series gains the labels that name
// its topology, so that no two masters have one in common. A topology that cannot be read costs a warning, and not
// the query.
type union struct {
	storage.LabelQuerier // empty: the engine never lists labels
	fleet                *fleet.Fleet
	selected             atomic.Int64 // bytes
	absent               sync.Map     // the error of each fleet.ID that is not worth waiting for again
}

func newUnion(f *fleet.Fleet) *union { return &union{LabelQuerier: storage.NoopQuerier(), fleet: f} }

// Querier ignores the times, which the hints to each Select repeat.
func (u *union) Querier(_, _ int64) (storage.Querier, error) { return u, nil }

func (u *union) Select(ctx context.Context, _ bool, hints *storage.SelectHints, matchers ...*labels.Matcher) storage.SeriesSet {
	set := new(seriesSet)
	ids, clusters := u.fleet.List(ctx)
	for _, c := range clusters {
		if c.Error != "" && satisfies(map[string]string{"cluster": c.Name}, matchers) {
			set.warnings.Add(fmt.Errorf("the topologies of cluster %s cannot be listed: %s", c.Name, c.Error))
		}
	}
	selection := control.Selection{From: hints.Start, Until: hints.End, Func: hints.Func, Range: hints.Range}
	for _, m := range matchers {
		if _, ours := identity(fleet.ID{})[m.Name]; !ours {
			selection.Matchers = append(selection.Matchers, control.Matcher{Type: int(m.Type), Name: m.Name, Value: m.Value})
		}
	}

	var mu sync.Mutex
	group, asking := errgroup.WithContext(ctx)
	group.SetLimit(fleet.AtOnce)
	for _, id := range ids {
		if !satisfies(identity(id), matchers) {
			continue
		}
		group.Go(func() error {
			series, err := u.selectFrom(asking, id, selection)
			mu.Lock()
			defer mu.Unlock()
			set.rest = append(set.rest, series...)
			switch _, ended := errors.AsType[*admin.EndedError](err); {
			case err == nil, ended, errors.Is(err, admin.ErrNotFound):
			case faultOfQuery(err):
				return fmt.Errorf("%s: %w", id, err)
			default:
				u.absent.Store(id, err)
				set.warnings.Add(fmt.Errorf("the series of %s are missing: %w", id, err))
			}
			return nil
		})
	}
	if err := errors.Join(group.Wait(), context.Cause(ctx)); err != nil {
		return storage.ErrSeriesSet(err)
	}
	slices.SortFunc(set.rest, func(a, b storage.Series) int { return labels.Compare(a.Labels(), b.Labels()) })
	return set
}

func (u *union) selectFrom(ctx context.Context, id fleet.ID, selection control.Selection) ([]storage.Series, error) {
	if err, absent := u.absent.Load(id); absent {
		return nil, err.(error)
	}
	client, err := u.fleet.Client(ctx, id)
	if err != nil {
		return nil, err
	}
	found, err := client.Select(ctx, id.Name, selection)
	if err != nil {
		return nil, err
	}
	all := make([]storage.Series, len(found))
	for i, stored := range found {
		series := &storage.SeriesEntry{Lset: identify(stored.Labels, id)}
		if u.selected.Add(int64(series.Lset.ByteSize())+int64(len(stored.Samples))) > maxSelectedBytes {
			return nil, errTooMuch
		}
		chunk, err := chunkenc.FromData(chunkenc.EncXOR, stored.Samples)
		if err != nil {
			return nil, err
		}
		series.SampleIteratorFn, all[i] = chunk.Iterator, series
	}
	return all, nil
}

// faultOfQuery reports whether the query is to blame for an error, and not the topology that was asked.
func faultOfQuery(err error) bool {
	_, refused := errors.AsType[control.RefusedError](err)
	return refused || errors.Is(err, errTooMuch)
}

func away(err error) bool {
	return errors.Is(err, control.ErrNoMaster) || errors.Is(err, statemgr.ErrUnreachable)
}

// identity gives the labels that name a topology.
func identity(id fleet.ID) map[string]string {
	return map[string]string{"cluster": id.Cluster, "role": id.Role, "env": id.Env, "topology": id.Name}
}

// identify adds a topology's identity to a series. As in Prometheus, a label of the user's that is in the way is
// kept with the prefix "exported_".
func identify(series map[string]string, id fleet.ID) labels.Labels {
	for name, value := range identity(id) {
		if own, taken := series[name]; taken && name != "topology" { // which is always Egret's
			free := "exported_" + name
			for series[free] != "" {
				free = "exported_" + free
			}
			series[free] = own
		}
		series[name] = value
	}
	return labels.FromMap(series)
}

// satisfies reports whether the matchers accept those labels that are known.
func satisfies(known map[string]string, matchers []*labels.Matcher) bool {
	return !slices.ContainsFunc(matchers, func(m *labels.Matcher) bool {
		value, ok := known[m.Name]
		return ok && !m.Matches(value)
	})
}

type seriesSet struct {
	current  storage.Series
	rest     []storage.Series
	warnings annotations.Annotations
}

func (s *seriesSet) Next() bool {
	if len(s.rest) == 0 {
		return false
	}
	s.current, s.rest = s.rest[0], s.rest[1:]
	return true
}

func (s *seriesSet) At() storage.Series                { return s.current }
func (*seriesSet) Err() error                          { return nil }
func (s *seriesSet) Warnings() annotations.Annotations { return s.warnings }
