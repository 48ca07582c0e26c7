package workload

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/egret-stream/egret/engine"
	"github.com/egret-stream/egret/scheduler"
)

const (
	lookEvery = 200 * time.Millisecond // at the host's factor

	// maxOversleep is how much of a sleep that ran long is taken off the next ones. Go's timers can be a
	// millisecond late, which would make a cost of 100µs ten times as high.
	maxOversleep = 5 * time.Millisecond
)

// A Cost is time that a bolt spends waiting for each tuple, as it would for a slow service.
type Cost struct {
	sleepers *engine.InstanceValue[*sleeper] // nil if it is free
}

// NewCost gives a bolt a cost for each tuple. If slowHosts names a folder, then a file in it that has a node's name
// and holds a factor, such as 4, multiplies the cost on that node. Files may come and go while the topology runs,
// which is how a test makes a host slow without the engine being told.
func NewCost(bolt engine.Component, each time.Duration, slowHosts string) Cost {
	if each <= 0 {
		return Cost{}
	}
	return Cost{engine.PerInstance(bolt, func(*engine.Context) (*sleeper, error) {
		return newSleeper(each, slowHosts), nil
	})}
}

// Pay sleeps for one tuple, or until the instance must stop.
func (cost Cost) Pay(c *engine.Context) error {
	if cost.sleepers == nil {
		return nil
	}
	return cost.pay(c)
}

// pay stands apart so that Pay is inlined.
func (cost Cost) pay(c *engine.Context) error { return cost.sleepers.Get(c).sleep(c) }

type sleeper struct {
	each       time.Duration
	factorFile string // "" if no host can be slow
	factor     float64
	looked     time.Time
	overslept  time.Duration
}

func newSleeper(each time.Duration, slowHosts string) *sleeper {
	s := &sleeper{each: each, factor: 1}
	if node := os.Getenv(scheduler.EnvNode); slowHosts != "" && node != "" {
		s.factorFile = filepath.Join(slowHosts, node)
	}
	return s
}

func (s *sleeper) sleep(ctx context.Context) error {
	start := time.Now()
	if s.factorFile != "" && start.Sub(s.looked) >= lookEvery {
		factor, err := readFactor(s.factorFile)
		if err != nil {
			return err
		}
		s.factor, s.looked = factor, start
	}
	owed := time.Duration(float64(s.each)*s.factor) - s.overslept
	if owed > 0 {
		select {
		case <-time.After(owed):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	s.overslept = min(time.Since(start)-owed, maxOversleep)
	return nil
}

func readFactor(path string) (float64, error) {
	data, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return 0, err
	}
	text := strings.TrimSpace(string(data))
	if text == "" { // there is no file, or it is just being written
		return 1, nil
	}
	if factor, err := strconv.ParseFloat(text, 64); err == nil && factor > 0 && factor <= 1e6 {
		return factor, nil
	}
	return 0, fmt.Errorf("%s holds %.20q; write a factor such as 4 there, or remove it", path, text)
}
