package drill

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"github.com/egret-stream/egret/internal/control"
	"github.com/egret-stream/egret/internal/plan"
	"github.com/egret-stream/egret/internal/sim/scenario"
)

const scrapeTimeout = 2 * time.Second

// A lagMeter knows the true lag, also of a source that does not report it and while there is no master. It asks the
// containers how far each split has been read. A split that nobody is reading stays where it was, so its lag grows.
type lagMeter struct {
	sources map[string]*progress
	web     http.Client
}

type progress struct {
	timetable
	read []int64 // by split
}

func newLagMeter(s *scenario.Scenario) *lagMeter {
	m := &lagMeter{sources: map[string]*progress{}, web: http.Client{Transport: &http.Transport{DisableCompression: true}}}
	for i, c := range s.Components {
		if c.IsSource() {
			m.sources[c.Name] = &progress{newTimetable(s, i), make([]int64, c.Splits)}
		}
	}
	return m
}

func (m *lagMeter) close() { m.web.CloseIdleConnections() }

// at gives the age of the oldest input that is not known to have been read.
func (m *lagMeter) at(elapsed time.Duration) (lag time.Duration) {
	for _, p := range m.sources {
		for split, read := range p.read {
			lag = max(lag, p.backlog(split, read, elapsed).Age)
		}
	}
	return lag
}

func (m *lagMeter) measure(ctx context.Context, containers []control.Container) error {
	ctx, cancel := context.WithTimeout(ctx, scrapeTimeout)
	defer cancel()
	var scraping sync.WaitGroup
	positions, errs := make([][]position, len(containers)), make([]error, len(containers))
	for i, c := range containers {
		if m.hostsSource(c) {
			scraping.Go(func() { positions[i], errs[i] = m.scrape(ctx, c) })
		}
	}
	scraping.Wait()
	for _, at := range slices.Concat(positions...) {
		if p := m.sources[at.source]; p != nil && at.split >= 0 && at.split < len(p.read) {
			p.read[at.split] = at.read
		}
	}
	return errors.Join(errs...)
}

func (m *lagMeter) hostsSource(c control.Container) bool {
	for name, p := range m.sources {
		for i := range p.read { // a source has no more readers than splits
			if slices.Contains(c.Instances, plan.Instance{Component: name, Index: i}.String()) {
				return true
			}
		}
	}
	return false
}

type position struct {
	source string
	split  int
	read   int64
}

func (m *lagMeter) scrape(ctx context.Context, c control.Container) (positions []position, err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("the drill measures lag at each source's container, and cannot read that of %d: %w", c.ID, err)
		}
	}()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, c.Metrics, nil)
	if err != nil {
		return nil, err
	}
	response, err := m.web.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s answers %s", c.Metrics, response.Status)
	}
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(response.Body)
	if err != nil {
		return nil, err
	}
	for _, metric := range families[positionMetric].GetMetric() {
		labels := map[string]string{}
		for _, pair := range metric.GetLabel() {
			labels[pair.GetName()] = pair.GetValue()
		}
		split, err := strconv.Atoi(labels[splitLabel])
		if err != nil {
			return nil, err
		}
		positions = append(positions, position{labels["component"], split, int64(metric.GetGauge().GetValue())})
	}
	return positions, nil
}
