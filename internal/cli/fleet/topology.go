package fleet

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"time"

	"github.com/egret-stream/egret/internal/cli/admin"
	"github.com/egret-stream/egret/internal/control"
)

// staleAfter is the age at which measurements are stale, although no call to their master has failed yet.
const staleAfter = 3 * time.Second

var instanceName = regexp.MustCompile(`^(.+)-\d+$`)

// A Topology is how one stands, as far as the tracker can tell.
type Topology struct {
	ID
	Time     time.Time `json:"time"` // on the tracker's clock, like Measured
	Health   Health    `json:"health"`
	Problems []string  `json:"problems"` // why it is not healthy, in sentences
	// Stale says that the master does not answer. Any measurements are those that it gave last.
	Stale bool `json:"stale"`
	control.Detail
}

// Health is a topology's state at a glance.
type Health string

// The degrees of health. A topology is Healthy if it passes `egret status --check`.
const (
	Healthy  Health = "healthy"
	Degraded Health = "degraded" // it misses an objective, or something that it needs is away
	Down     Health = "down"     // it has failed, or is recovering
	Unknown  Health = "unknown"  // its master is silent, and the state manager has not said why
)

// A view is the outcome of looking at a topology.
type view struct {
	Topology
	err error // it no longer exists
}

// next gives the view after another look.
func (v view) next(id ID, detail control.Detail, err error) view {
	switch {
	case errors.Is(err, admin.ErrNotFound):
		return view{err: err}
	case err != nil && v.Health == "":
		return unanswered(id, nil, err)
	case err != nil:
		return unanswered(id, &v.Detail, err)
	}
	t := Topology{ID: id, Detail: detail}
	t.Health, t.Problems = judge(detail.Status)
	_, masterAway := detail.Status.Away[admin.AwayMaster]
	switch ended := detail.Status.State == control.Finished || detail.Status.State == control.Failed; {
	case detail.Measured != nil:
		t.Measured = new(time.Now())
	case ended:
	case v.Measured != nil && v.Submission == detail.Submission:
		t.Detail, t.Stale = v.Detail, true
		t.Status = detail.Status
	default:
		t.Stale = masterAway
	}
	return view{Topology: t}
}

// unanswered is the view of a topology of which nothing is known but, perhaps, how it last stood.
func unanswered(id ID, last *control.Detail, err error) view {
	if last == nil {
		last = new(control.EmptyDetail(control.Status{
			Name: id.Name, Components: map[string]control.Component{}, Containers: []control.Container{}, Order: []string{},
		}))
	}
	return view{Topology: Topology{ID: id, Time: time.Now(), Health: Unknown, Problems: []string{err.Error()}, Stale: true, Detail: *last}}
}

// at gives the view as it is to be shown at a later time.
func (v view) at(now time.Time) Topology {
	v.Time = now
	v.Stale = v.Stale || v.Measured != nil && now.Sub(*v.Measured) > staleAfter
	if v.Stale && v.Health == Healthy { // which is only what the master said last
		v.Health, v.Problems = Unknown, []string{"the master has stopped answering"}
	}
	return v.Topology
}

func judge(s control.Status) (Health, []string) {
	problems := []string{}
	for _, part := range slices.Sorted(maps.Keys(s.Away)) {
		problems = append(problems, fmt.Sprintf("the %s is away: %s", part, s.Away[part]))
	}
	if s.Autopilot != nil {
		problems = append(problems, s.Autopilot.Missed...)
	}
	if problem, down := map[control.State]string{control.Failed: "it has failed", control.Recovering: "it is recovering"}[s.State]; down {
		if s.Failure != nil {
			problem += ": " + s.Failure.Error()
		}
		return Down, slices.Insert(problems, 0, problem)
	}
	if len(problems) > 0 {
		return Degraded, problems
	}
	return Healthy, problems
}

// A Summary is a Topology as a row of a list.
type Summary struct {
	ID
	Health   Health     `json:"health"`
	Problems []string   `json:"problems"`
	Stale    bool       `json:"stale"`
	Measured *time.Time `json:"measured"`

	State      control.State `json:"state"`
	Submitted  time.Time     `json:"submitted"`
	LagSeconds *float64      `json:"lag_seconds"`
	Rate       *float64      `json:"rate"` // of the spouts; nil if none is measured
	Instances  int           `json:"instances"`
	Containers int           `json:"containers"` // not counting the master
	Restores   int           `json:"restores"`
	Autopilot  string        `json:"autopilot"` // its mode; empty without a master
	Culprits   []string      `json:"culprits"`  // the components that cause backpressure
}

// Summary gives the topology's row.
func (t *Topology) Summary() Summary {
	s := Summary{
		ID: t.ID, Health: t.Health, Problems: t.Problems, Stale: t.Stale, Measured: t.Measured, Culprits: []string{},
		State: t.Status.State, Submitted: t.Status.Submitted, LagSeconds: t.Status.LagSeconds, Restores: t.Status.Restores,
	}
	if t.Status.Autopilot != nil {
		s.Autopilot = t.Status.Autopilot.Mode
	}
	var rate float64
	for _, c := range t.Components {
		if s.Instances += len(c.Instances); c.IsSpout() && c.Measured {
			rate += c.Rate
			s.Rate = &rate
		}
		if c.Pressure == control.Culprit {
			s.Culprits = append(s.Culprits, c.Name)
		}
	}
	for _, c := range t.Containers {
		if c.ID != 0 {
			s.Containers++
		}
	}
	return s
}

// Instance finds an instance by its name, such as count-0.
func (t *Topology) Instance(name string) (control.Instance, bool) {
	for _, c := range t.Components {
		for _, in := range c.Instances {
			if in.Name == name {
				return in, true
			}
		}
	}
	return control.Instance{}, false
}

// MayHaveHad reports whether a name is that of an instance of one of the components, in this plan or another.
func (t *Topology) MayHaveHad(instance string) bool {
	parts := instanceName.FindStringSubmatch(instance)
	return parts != nil && slices.ContainsFunc(t.Components, func(c control.ComponentDetail) bool { return c.Name == parts[1] })
}
