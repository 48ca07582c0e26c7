package drill

import (
	"context"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/egret-stream/egret/engine"
)

// The topology's own metric of how many tuples have been read from each split.
const (
	positionMetric = "drill_split_position"
	splitLabel     = "split"
)

// A source is input that arrives by a timetable. A split's name is its number, and a position is a count of tuples.
type source struct {
	timetable
	workers   *engine.InstanceValue[*worker]
	positions *engine.InstanceValue[*prometheus.GaugeVec]
}

func (st *stage) addSource(t *engine.Topology, component int, options ...engine.Option) *engine.Stream[tuple] {
	c := st.scenario.Components[component]
	s := &source{timetable: newTimetable(st.scenario, component)}
	var input engine.Source[tuple, int64] = s
	if c.ReportsLag {
		input = reportingSource{s}
	}
	out := engine.AddSpout(t, c.Name, input, options...)
	s.workers = st.workers(out.Component(), component)
	s.positions = engine.PerInstance(out.Component(), func(c *engine.Context) (*prometheus.GaugeVec, error) {
		positions := prometheus.NewGaugeVec(
			prometheus.GaugeOpts{Name: positionMetric, Help: "Tuples that have been read from the split."}, []string{splitLabel})
		return positions, c.Metrics().Register(positions)
	})
	return out
}

func (s *source) Splits(context.Context) (splits []string, complete bool, err error) {
	for i := range s.splits {
		splits = append(splits, strconv.FormatInt(i, 10))
	}
	return splits, true, nil
}

func (s *source) Open(c *engine.Context, split string, position *int64) (engine.Reader[tuple, int64], error) {
	index, read, err := locate(split, position)
	if err != nil {
		return nil, err
	}
	r := &reader{timetable: s.timetable, split: index, read: read, worker: s.workers.Get(c), positions: s.positions.Get(c)}
	r.shown = r.positions.WithLabelValues(split)
	r.shown.Set(float64(read))
	return r, nil
}

func locate(split string, position *int64) (index int, read int64, err error) {
	if position != nil {
		read = *position
	}
	index, err = strconv.Atoi(split)
	return index, read, err
}

// A reportingSource also tells the engine its backlog.
type reportingSource struct{ *source }

func (s reportingSource) Backlog(ctx context.Context, split string, position *int64) (engine.Backlog, error) {
	index, read, err := locate(split, position)
	if err != nil {
		return engine.Backlog{}, err
	}
	return s.backlog(index, read, elapsed(ctx)), nil
}

type reader struct {
	timetable
	split     int
	read      int64
	due       int64 // as of the last look at the clock
	looked    time.Time
	worker    *worker
	positions *prometheus.GaugeVec
	shown     prometheus.Gauge
}

// Next looks at the clock once a slice, so that tuples travel in batches even when the source keeps up.
func (r *reader) Next(c *engine.Context) (tuple, error) {
	if r.read >= r.due {
		if now := time.Now(); now.Sub(r.looked) >= slice {
			r.due, r.looked = r.arrived(r.split, elapsed(c)), now
		}
		if r.read >= r.due {
			return tuple{}, engine.IdleUntil(r.looked.Add(slice))
		}
	}
	if err := r.worker.work(c); err != nil {
		return tuple{}, err
	}
	r.read++
	r.shown.Set(float64(r.read))
	return r.worker.newTuple(), nil
}

func (r *reader) Position() int64 { return r.read }

func (r *reader) Close() error {
	r.positions.DeleteLabelValues(strconv.Itoa(r.split))
	return nil
}
