package diagnosers

import (
	"math"
	"time"

	"github.com/egret-stream/egret/healthmgr"
	"github.com/egret-stream/egret/healthmgr/detectors"
)

// underProvisioned finds a component whose input outruns it for no other cause, and then sizes all components at
// once, so that the bottleneck does not just move on.
func underProvisioned() healthmgr.Diagnoser {
	return healthmgr.Diagnoser{Name: healthmgr.UnderProvisioned, Diagnose: func(v *healthmgr.View, conclude func(healthmgr.Diagnosis)) {
		if v.Has(detectors.Crashes, "") {
			return
		}
		var (
			culprit *healthmgr.ComponentView
			size    int
			wait    time.Duration
		)
		for i := range v.Components {
			c := &v.Components[i]
			s, w, ok := shortOf(v, c)
			if ok && (culprit == nil || w < wait || w == wait && c.Offered/c.Throughput > culprit.Offered/culprit.Throughput) {
				culprit, size, wait = c, s, w
			}
		}
		if culprit == nil {
			return
		}
		sizes := map[string]int{}
		for i := range v.Components {
			if c := &v.Components[i]; c.Size > len(c.Instances) && !v.Explained(c.Name) {
				sizes[c.Name] = c.Size
			}
		}
		sizes[culprit.Name] = size
		conclude(healthmgr.Diagnosis{Component: culprit.Name, Reason: load(culprit), Parallelism: sizes, Wait: wait})
	}}
}

// shortOf gives the size that a component should grow to, if it is the cause of a shortfall, and how much longer
// the evidence must last.
func shortOf(v *healthmgr.View, c *healthmgr.ComponentView) (size int, wait time.Duration, ok bool) {
	n, maxLag := len(c.Instances), v.Terms.Objectives.MaxLag.Seconds()
	short, isShort := v.Symptom(detectors.Shortfall, c.Name)
	atRisk := c.Lag > 2*maxLag/3
	if !isShort || v.Explained(c.Name) || !pressed(v, c) {
		return 0, 0, false
	}

	// A mild shortfall is left to run up some lag, as it may be noise or pass by itself.
	wait = v.Terms.ScaleUp.For - short.For
	overload, plain := v.Symptom(detectors.Overload, c.Name)
	switch blind := c.Behind && c.Lag == 0; {
	case blind:
	case plain:
		wait = min(wait, brief-overload.For)
	case atRisk && v.Growing:
		wait = min(wait, brief-short.For)
	case !lagging(v, c):
		wait = max(wait, time.Second, timeToLag(v, c))
	}
	if c.Size > n {
		return c.Size, max(wait, 0), true
	}

	// By the mean it has instances enough, so they are not evenly used. Go by what they get done.
	if c.Need > n || c.Spare == 0 || !lagging(v, c) {
		return 0, 0, false
	}
	factor := min(max(c.Demand/c.Throughput, 1.25), 2)
	return n + min(int(math.Ceil(float64(n)*(factor-1))), c.Spare), max(v.Terms.ScaleUp.For-short.For, 0), true
}

// timeToLag estimates when a shortfall will have run up enough lag to be acted on.
func timeToLag(v *healthmgr.View, c *healthmgr.ComponentView) time.Duration {
	missing := v.Terms.Thresholds[detectors.Lag]*v.Terms.Objectives.MaxLag.Seconds() - c.Lag
	return time.Duration(min(missing/max(1-c.Throughput/c.Offered, 1e-3), 3600) * float64(time.Second))
}
