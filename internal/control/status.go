package control

import (
	"time"

	"github.com/egret-stream/egret/internal/plan"
	"github.com/egret-stream/egret/internal/record"
)

// Status is how a topology stands. It is what `egret status --json` prints.
type Status struct {
	Name       string               `json:"name"`
	State      State                `json:"state"`
	Epoch      int                  `json:"epoch"`
	Restores   int                  `json:"restores"`
	LagSeconds *float64             `json:"lag_seconds"` // null while it is unknown
	Components map[string]Component `json:"components"`
	Containers []Container          `json:"containers"`

	Order     []string        `json:"order"` // of the components, each after those that feed it
	Guarantee plan.Guarantee  `json:"guarantee"`
	Submitted time.Time       `json:"submitted"`
	Version   string          `json:"version,omitempty"`  // of the Egret that it was built with
	Revision  string          `json:"revision,omitempty"` // of its source, with "+" if that had uncommitted changes
	Waiting   string          `json:"waiting,omitempty"`  // what a start, a restore or a change is waiting for
	Failure   *record.Failure `json:"failure,omitempty"`  // the cause of the last restore, or of the state failed

	// Away names what does not answer, which is "master", "state manager", "scheduler", "storage" or "sink",
	// each with its error.
	Away map[string]string `json:"away,omitempty"`
	// Checkpoint is the last committed one. UnpublishedSeconds is the time since then, or since the start.
	Checkpoint         uint64  `json:"checkpoint"`
	UnpublishedSeconds float64 `json:"unpublished_seconds"`

	Autopilot *Autopilot `json:"autopilot,omitempty"`
}

// State is a topology's state as users see it.
type State string

// The states.
const (
	Starting   State = "starting"
	Running    State = "running"
	Paused     State = "paused"
	Recovering State = "recovering"
	Finished   State = "finished"
	Failed     State = "failed"
)

// Component is a component's size, and its work over the last 5 s.
type Component struct {
	Parallelism  int     `json:"parallelism"`
	Rate         float64 `json:"rate"`
	Utilization  float64 `json:"utilization"`
	Backpressure float64 `json:"backpressure"` // the share of time blocked on output
}

// Container is a running container. The master is 0.
type Container struct {
	ID        int      `json:"id"`
	Node      string   `json:"node"`
	PID       int      `json:"pid"`
	Instances []string `json:"instances"`
	Metrics   string   `json:"metrics,omitempty"` // the URL
}

// Autopilot is what the health manager is doing.
type Autopilot struct {
	Mode    string   `json:"mode"`             // auto, advise, off or paused
	Waiting []string `json:"waiting"`          // why it is doing nothing, in sentences
	Missed  []string `json:"missed,omitempty"` // the objectives that are not met, in sentences
}

// StatusOf gives all of a status that is stored, which is all that there is without a master.
func StatusOf(r *record.Record, spec *record.Spec, p *plan.Physical, now time.Time) Status {
	s := Status{
		Name: spec.Logical.Name, State: StateOf(r), Epoch: p.Epoch, Restores: r.Restores,
		Components: map[string]Component{}, Containers: []Container{}, Order: spec.Logical.Names(),
		Guarantee: spec.Logical.Guarantee, Submitted: spec.Submitted, Failure: r.Failure, Checkpoint: r.Committed().ID,
		Version: spec.Version, Revision: spec.Revision,
	}
	for _, c := range p.Components {
		s.Components[c.Name] = Component{Parallelism: len(c.Staying())}
	}
	if r.Phase == record.Finished {
		s.LagSeconds = new(0.0)
	}
	if r.Phase.Ended() {
		return s
	}
	s.UnpublishedSeconds = now.Sub(spec.Submitted).Seconds()
	if s.Checkpoint > 0 {
		s.UnpublishedSeconds = now.Sub(r.Committed().Time).Seconds()
	}
	for _, c := range p.Containers {
		if m, ok := r.Members[c.ID]; ok {
			running := Container{ID: c.ID, Node: m.Node, PID: m.PID, Instances: []string{}, Metrics: MetricsURL(m.HTTP)}
			for _, in := range c.Instances {
				running.Instances = append(running.Instances, in.String())
			}
			s.Containers = append(s.Containers, running)
		}
	}
	return s
}

// StateOf gives the state that a record stands for.
func StateOf(r *record.Record) State {
	switch {
	case r.Phase == record.Finished:
		return Finished
	case r.Phase == record.Failed:
		return Failed
	case r.Phase != record.Running && r.Restores == 0:
		return Starting
	case r.Phase != record.Running:
		return Recovering
	case r.Paused:
		return Paused
	}
	return Running
}

// MetricsURL gives the page of metrics that is served at a container's HTTP address, if it has one.
func MetricsURL(addr string) string {
	if addr == "" {
		return ""
	}
	return "http://" + addr + "/metrics"
}
