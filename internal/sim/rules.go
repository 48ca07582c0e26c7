package sim

import (
	"fmt"
	"math"
	"slices"

	"github.com/egret-stream/egret/healthmgr"
)

// The rules count in seconds.
const (
	minute = 60
	hour   = 60 * minute
)

func instancesFor(x float64) int { return int(min(max(math.Ceil(x-tiny), 1), healthmgr.Unlimited)) }

// flinkRule models the autoscaler of Flink's Kubernetes operator.
type flinkRule struct {
	changedAt int
	window    []reading // the last 15 minutes
	sum       reading
	surplus   int // seconds for which it has wanted fewer instances
	highest   int // that it has wanted in that time
}

func (f *flinkRule) changed(second int) { *f = flinkRule{changedAt: second} }

func (f *flinkRule) size(second int, r reading) (int, string) {
	const stabilization, span, restart, catchUp, target = 5 * minute, 15 * minute, 5.0 * minute, 30.0 * minute, 0.7
	if second-f.changedAt < stabilization {
		return r.n, ""
	}
	f.window = append(f.window, r)
	f.sum.offered, f.sum.rate, f.sum.busy = f.sum.offered+r.offered, f.sum.rate+r.rate, f.sum.busy+r.busy
	if len(f.window) <= span {
		return r.n, ""
	}
	old := f.window[0]
	f.window = f.window[1:]
	f.sum.offered, f.sum.rate, f.sum.busy = f.sum.offered-old.offered, f.sum.rate-old.rate, f.sum.busy-old.busy

	input, cost := f.sum.offered/span, f.sum.busy/max(f.sum.rate, 1)
	utilization := input * cost / float64(r.n)
	wish := instancesFor((r.backlog/catchUp + input*restart/catchUp + input/target) * cost)
	if utilization >= 0.4 || wish >= r.n {
		f.surplus, f.highest = 0, 0
	} else {
		f.surplus, f.highest = f.surplus+1, max(f.highest, wish)
	}
	switch {
	case f.surplus >= hour:
		wish = max(f.highest, instancesFor(0.4*float64(r.n)))
	case utilization <= 1:
		return r.n, ""
	}
	return wish, fmt.Sprintf("was offered %s/s over 15m, which is %.0f%% of its capacity",
		healthmgr.Number(input), 100*utilization)
}

// hpaRule models Kubernetes's horizontal pod autoscaler, aiming at 80% busy.
type hpaRule struct {
	busy    float64
	seconds int
	wishes  []wish // of the last 5 minutes
}

type wish struct{ second, n int }

func (h *hpaRule) changed(int) { h.busy, h.seconds = 0, 0 }

func (h *hpaRule) size(second int, r reading) (int, string) {
	const period, stabilization, target, tolerance = 15, 5 * minute, 0.8, 0.1
	if h.wishes == nil {
		h.wishes = []wish{{second, r.n}}
	}
	if h.busy, h.seconds = h.busy+r.busy, h.seconds+1; h.seconds < period {
		return r.n, ""
	}
	utilization, n := h.busy/period/float64(r.n), r.n
	h.changed(second)
	if math.Abs(utilization/target-1) > tolerance {
		n = instancesFor(float64(r.n) * utilization / target)
	}
	h.wishes = slices.DeleteFunc(h.wishes, func(w wish) bool { return second-w.second >= stabilization })
	h.wishes = append(h.wishes, wish{second, n})
	for _, w := range h.wishes {
		n = max(n, min(w.n, r.n))
	}
	return min(n, max(2*r.n, r.n+4)), fmt.Sprintf("was %.0f%% busy over 15s", 100*utilization)
}

// heronRule models the dynamic resource allocation of Heron's health manager, which never scales down.
type heronRule struct {
	quietUntil       int
	pressed, seconds int
}

func (h *heronRule) changed(second int) { *h = heronRule{quietUntil: second + 3*minute} }

func (h *heronRule) size(second int, r reading) (int, string) {
	if second < h.quietUntil {
		return r.n, ""
	}
	if h.seconds++; r.backpressure {
		h.pressed++
	}
	if h.seconds < minute {
		return r.n, ""
	}
	share := float64(h.pressed) / minute
	h.pressed, h.seconds = 0, 0
	factor := 1 + min(4, share/(1-share))
	return instancesFor(float64(r.n) * factor), fmt.Sprintf("caused backpressure for %.0f%% of 1m", 100*share)
}
