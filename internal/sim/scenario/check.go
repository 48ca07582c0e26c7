package scenario

import (
	"math"
	"slices"
	"strings"
	"time"

	"github.com/egret-stream/egret/healthmgr"
	"github.com/egret-stream/egret/internal/plan"
	"github.com/egret-stream/egret/internal/yamlfile"
)

// MostSplits is the most that a source can have.
const MostSplits = 1024

// The other limits of a scenario.
const (
	longest        = 366 * 24 * time.Hour
	mostComponents = 64
	mostInstances  = plan.DefaultKeyGroups
	mostNodes      = 1024
	mostHotKeys    = 32
	mostRate       = 1e12
	mostFanout     = 1e4
	leastCapacity  = 1e-4
)

func diagnoses() []string {
	return []string{
		healthmgr.UnderProvisioned, healthmgr.OverProvisioned, healthmgr.CrowdedContainer, healthmgr.SlowHost,
		healthmgr.Skew, healthmgr.HotKey, healthmgr.ExternalBottleneck, healthmgr.Stalled, healthmgr.CrashLoop,
		healthmgr.CommitStalled, healthmgr.WatermarkStuck, healthmgr.ClusterFull, healthmgr.AtLimit, healthmgr.NoData,
	}
}

func actions() []string {
	return []string{
		healthmgr.Scale, healthmgr.Repack, healthmgr.Reschedule, healthmgr.Rebalance, healthmgr.Undo,
		healthmgr.Restart, healthmgr.Hold,
	}
}

// A place is a value in the file, or where one might have been. Its checks pass over what the file leaves out.
type place struct {
	file *yamlfile.File
	path yamlfile.Path
}

func (r *reader) at(steps ...any) place { return place{r.file, steps} }

func (at place) in(steps ...any) place { return place{at.file, slices.Concat(at.path, steps)} }

func (at place) has(key string) bool { return at.file.Has(at.in(key).path) }

// given returns those of the keys that the file sets.
func (at place) given(keys ...string) []string {
	return slices.DeleteFunc(keys, func(key string) bool { return !at.has(key) })
}

func (at place) errorf(format string, args ...any) { at.file.Errorf(at.path, format, args...) }

func (at place) require(key, example string) {
	if !at.has(key) {
		at.errorf(`%s is missing; add it, as in "%[1]s: %s"`, key, example)
	}
}

func (at place) checkNumber(key string, x, least, most float64) {
	if at.has(key) && (x < least || x > most) {
		at.in(key).errorf("%s: %g is out of range; give %g to %g", key, x, least, most)
	}
}

func (at place) checkTime(key string, d, least, most time.Duration) {
	if at.has(key) && (d < least || d > most || d%time.Second != 0) {
		at.in(key).errorf("%s: %s is out of range; give whole seconds from %s to %s", key, Clock(d), Clock(least), Clock(most))
	}
}

func (at place) checkName(kind, name string, known []string) {
	if at.file.Has(at.path) && !slices.Contains(known, name) {
		at.errorf("unknown %s %.60q%s", kind, name, yamlfile.Suggest(name, known))
	}
}

func (at place) checkRange(r [2]int) {
	if r[0] < 0 || r[0] > r[1] {
		at.errorf("[%d, %d] is not a range; give [least, most], from 0", r[0], r[1])
	}
}

func (r *reader) checkTop(doc document) {
	r.at().require("duration", "10m")
	r.at().checkTime("duration", r.Duration, time.Second, longest)
	if r.Duration == 0 {
		r.Duration = longest // so that the one mistake is not reported again at each time in the file
	}
	r.at().checkNumber("seed", float64(doc.Seed), 0, math.MaxInt64)
	at := r.at("cluster")
	at.checkNumber("nodes", float64(r.Cluster.Nodes), 1, mostNodes)
	at.checkNumber("containers_per_node", float64(r.Cluster.ContainersPerNode), 1, plan.MaxContainers)
	at.checkNumber("instances_per_container", float64(r.Cluster.InstancesPerContainer), 1, mostInstances)
	at.checkTime("start_delay", r.Cluster.StartDelay, 0, time.Hour)
}

func (r *reader) checkComponent(c *Component, at place) {
	if err := plan.CheckName("component", c.Name); err != nil {
		at.errorf("%v", err)
	}
	if len(at.given("from", "rate", "trace")) == 0 || at.has("from") && c.IsSource() {
		at.in("from").errorf(`%s has no input; give a source a rate or a trace, and a bolt "from: [NAME]"`, c.Name)
		return
	}
	for i, from := range c.From {
		if at.in("from", i).checkName("component", from, r.Names()); slices.Index(c.From, from) < i {
			at.in("from", i).errorf("%s reads from %.60q twice; keep one", c.Name, from)
		}
	}
	at.checkNumber("parallelism", float64(c.Parallelism), 1, mostInstances)
	at.checkNumber("splits", float64(c.Splits), 1, MostSplits)
	at.checkTime("backlog", c.Backlog, 0, longest)
	r.checkSettings(c, &c.Settings, at)
}

// checkSettings checks a component's own settings or an event's, and reads their trace.
func (r *reader) checkSettings(c *Component, s *Settings, at place) {
	if c.IsSource() {
		for _, key := range at.given("fanout", "keyed", "hot", "ceiling", "burst") {
			at.in(key).errorf(`%s is for a bolt, and %s is a source since it has no "from"`, key, c.Name)
		}
	} else {
		for _, key := range at.given("rate", "trace", "noise", "splits", "backlog", "reports_lag") {
			at.in(key).errorf(`%s is for a source, and %s is a bolt since it has "from"`, key, c.Name)
		}
	}
	at.checkNumber("rate", s.Rate, 0, mostRate)
	at.checkNumber("noise", s.Noise, 0, 1)
	at.checkNumber("fanout", s.Fanout, 0, mostFanout)
	at.checkNumber("ceiling", s.Ceiling, 0, mostRate)
	at.checkTime("burst", s.Burst, 0, longest)
	sum := 0.0
	for _, share := range s.Hot {
		sum += share
	}
	switch {
	case len(s.Hot) == 0 || c.IsSource():
	case !c.Keyed:
		at.in("hot").errorf(`%s has hot keys but is not keyed; give it "keyed: true"`, c.Name)
	case len(s.Hot) > mostHotKeys || slices.Min(s.Hot) < 0 || sum > 1+1e-9:
		at.in("hot").errorf("hot: %d shares add up to %.4g; give at most %d, none negative, that add up to at most 1",
			len(s.Hot), sum, mostHotKeys)
	}
	if s.Trace != nil {
		if at.has("rate") {
			at.in("trace").errorf("%s has both a rate and a trace; keep one", c.Name)
		}
		r.readTrace(s.Trace, at.in("trace"))
	}
}

func (r *reader) readTrace(t *Trace, at place) {
	at.require("file", "load.csv")
	at.require("step", "5m")
	at.checkTime("step", t.Step, time.Second, longest)
	at.checkNumber("scale", t.Scale, 0, mostRate)
	if !at.has("file") {
		return
	}
	path := r.resolve(t.File)
	text, err := readFile(path, mostTraceMiB)
	if err != nil {
		at.in("file").errorf("%v; paths are relative to the scenario", err)
	} else if t.Rows, err = parseTrace(path, string(text)); err != nil {
		r.elsewhere = append(r.elsewhere, err)
	} else if peak := slices.Max(t.Rows) * t.Scale; peak > mostRate {
		at.errorf("the trace reaches %g tuples a second, and the limit is %g; lower its scale", peak, mostRate)
	}
}

func (r *reader) checkEvent(e *Event, at place) {
	at.require("at", "5m")
	at.checkTime("at", e.At, 0, r.Duration-time.Second)
	at.checkTime("for", e.For, time.Second, longest)
	switch kinds := at.given("set", "slow", "stall", "metrics", "kill", "cluster"); {
	case len(kinds) == 0, at.has("set") && len(e.Set) == 0:
		at.errorf("the event does nothing; give it set, slow, stall, metrics, kill or cluster")
	case len(kinds) > 1:
		at.errorf("the event has %s; give each an event of its own", strings.Join(kinds, " and "))
	}
	for name, patch := range e.Set {
		if i := r.Index(name); i < 0 {
			at.in("set", name).errorf("unknown component %.60q%s", name, yamlfile.Suggest(name, r.Names()))
		} else if len(patch.Keys) == 0 {
			at.in("set", name).errorf("the event sets nothing of %s; give it a key such as rate or capacity", name)
		} else {
			r.checkSettings(&r.Components[i], &patch.Settings, at.in("set", name))
		}
	}
	if slow := at.in("slow"); e.Slow != nil {
		slow.require("host_of", "NAME")
		slow.require("speed", "0.25")
		slow.in("host_of").checkName("component", e.Slow.HostOf, r.Names())
		slow.checkNumber("speed", e.Slow.Speed, 0.001, 1)
	}
	if e.Cluster != nil {
		at.in("cluster").require("nodes", "10")
		at.in("cluster").checkNumber("nodes", float64(e.Cluster.Nodes), 1, mostNodes)
	}
	at.in("stall").checkName("component", e.Stall, r.Names())
	at.in("metrics").checkName("fault of the metrics", e.Metrics, []string{"missing"})
	at.in("kill").checkName("thing to kill", e.Kill, []string{"master"})
}

func (r *reader) checkExpectation(e *Expectation, at place) {
	if !at.has("until") {
		e.Until = r.Duration
	}
	at.checkTime("from", e.From, 0, r.Duration-time.Second)
	at.checkTime("until", e.Until, min(e.From+time.Second, r.Duration), r.Duration)
	if len(e.Parallelism)+len(e.Never)+len(at.given("lag", "actions", "diagnosis", "action", "in_objective", "cost")) == 0 {
		at.errorf("the expectation says nothing; give it parallelism, lag, actions, diagnosis, action, never, in_objective or cost")
	}
	for name, sizes := range e.Parallelism {
		at.in("parallelism", name).checkName("component", name, r.Names())
		at.in("parallelism", name).checkRange(sizes)
	}
	if e.Actions != nil {
		at.in("actions").checkRange(*e.Actions)
	}
	at.in("diagnosis").checkName("diagnosis", e.Diagnosis, diagnoses())
	at.in("action").checkName("action", e.Action, actions())
	for i, name := range e.Never {
		at.in("never", i).checkName("diagnosis or action", name, append(diagnoses(), actions()...))
	}
	if e.InObjective != nil {
		at.checkNumber("in_objective", *e.InObjective, 0, 1)
	}
	if e.Cost != nil {
		at.checkNumber("cost", *e.Cost, 0, 1e6)
	}
}
