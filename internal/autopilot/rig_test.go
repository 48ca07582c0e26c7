package autopilot_test

import (
	"cmp"
	"encoding/json"
	"testing"
	"time"

	"github.com/egret-stream/egret/healthmgr"
	"github.com/egret-stream/egret/healthmgr/policy"
	"github.com/egret-stream/egret/internal/autopilot"
	"github.com/egret-stream/egret/internal/autopilot/policyfile"
)

// A rig is a spout and a bolt whose instances can do 1,000 tuples a second. It shows the autopilot what the
// simulator does not, through edit, and carries out resizings at once.
type rig struct {
	t      *testing.T
	stages healthmgr.Stages
	terms  policy.Terms
	memory autopilot.Memory
	now    time.Time

	offered, backlog float64
	ceiling          float64 // of a service that the bolt waits for, if not 0
	size, generation int
	refusal          healthmgr.Change // the answer to every action, if it has an error
	edit             func(*healthmgr.Observation)

	actions []healthmgr.Action
	waiting []string
}

func newRig(t *testing.T, policyFile string, size int, offered float64) *rig {
	t.Helper()
	p, err := policyfile.Parse("policy.yaml", []byte(policyFile), policyfile.Known{})
	if err != nil {
		t.Fatal(err)
	}
	return &rig{t: t, stages: autopilot.Stages(), terms: p.Terms, size: size, offered: offered, now: time.Date(2027, 1, 4, 9, 0, 0, 0, time.UTC)}
}

func (r *rig) observe() *healthmgr.Observation {
	capacity := 1000 * float64(r.size)
	if r.ceiling > 0 {
		capacity = min(capacity, r.ceiling)
	}
	rate := min(r.offered+r.backlog, capacity)
	r.backlog += r.offered - rate
	spout := healthmgr.Component{
		Name: "events", Instances: []healthmgr.Instance{{Rate: rate, Blocked: min(r.backlog, 1)}},
		Backlog: &healthmgr.Backlog{Tuples: r.backlog, Lag: r.backlog / max(r.offered, 1), Arriving: r.offered},
	}
	bolt := healthmgr.Component{Name: "work", Inputs: []healthmgr.Input{{Rate: rate}}}
	for range r.size {
		bolt.Instances = append(bolt.Instances, healthmgr.Instance{Rate: rate / float64(r.size), Busy: rate / capacity})
	}
	o := &healthmgr.Observation{
		State: healthmgr.Running, Generation: r.generation, Change: cmp.Or(r.refusal, healthmgr.Change{Done: true}),
		Components: []healthmgr.Component{spout, bolt}, Containers: []healthmgr.Container{{ID: 1, Node: "n1"}},
		Cluster: healthmgr.Cluster{InstancesPerContainer: 8},
	}
	if r.edit != nil {
		r.edit(o)
	}
	return o
}

func (r *rig) carryOut(a healthmgr.Action) {
	r.actions = append(r.actions, a)
	if size, ok := a.Parallelism["work"]; ok && r.refusal.Error == "" {
		r.size = size
	}
	r.generation++
}

func (r *rig) run(d time.Duration) {
	for end := r.now.Add(d); r.now.Before(end); r.now = r.now.Add(time.Second) {
		var decision autopilot.Decision
		r.memory, decision = autopilot.Step(r.stages, r.terms, r.memory, r.observe(), r.now)
		if r.waiting = decision.Waiting; decision.Action != nil {
			r.carryOut(*decision.Action)
		}
	}
}

// replaceMaster keeps only what is stored of the memory.
func (r *rig) replaceMaster() {
	stored, err := json.Marshal(r.memory)
	if r.memory = (autopilot.Memory{}); err == nil {
		err = json.Unmarshal(stored, &r.memory)
	}
	if err != nil {
		r.t.Fatal(err)
	}
}
