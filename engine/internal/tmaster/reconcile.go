package tmaster

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/egret-stream/egret/engine/internal/instance"
	"github.com/egret-stream/egret/internal/launch"
	"github.com/egret-stream/egret/internal/plan"
	"github.com/egret-stream/egret/internal/record"
	"github.com/egret-stream/egret/scheduler"
)

// pollEvery is how often the scheduler is asked when nothing needs doing.
const pollEvery = 5 * time.Second

// A clusterView is what the scheduler last said.
type clusterView struct {
	nodes     []scheduler.Node
	job       scheduler.Status
	unwelcome []string // the containers on nodes that take no more work
	at        time.Time
	gone      bool // the job has been stopped
}

// lastExit says how a container's process last ended, if it ever has.
func (v clusterView) lastExit(id int) string {
	for _, c := range v.job.Containers {
		if launch.ContainerID(c.Name) == id {
			return instance.Clip(c.LastExit, 500)
		}
	}
	return ""
}

// nodesWithRoom lists the nodes that can take a container.
func (v clusterView) nodesWithRoom(need plan.Resources) []string {
	var names []string
	for _, n := range v.nodes {
		if n.Free == nil || need.Within(plan.Resources(*n.Free)) {
			names = append(names, n.Name)
		}
	}
	return names
}

// A jobOrder is what the record asks of the scheduler.
type jobOrder struct {
	term, attempt int
	change        string
	phase         record.Phase
	ids           []int
	planned       map[int]plan.Container
	lost          []int
	master        string
	moving        bool // the master needs a successor
	draining      bool
}

func (w *world) jobOrder() jobOrder {
	r := w.record
	o := jobOrder{term: r.Term, attempt: r.Attempt, phase: r.Phase, ids: w.members(), planned: map[int]plan.Container{}, lost: r.Lost}
	o.master, o.moving, o.draining = w.self, w.mustMove(), !w.drained()
	if r.Change != nil {
		o.change = r.Change.ID
	}
	for _, name := range planNames(r) {
		for _, c := range w.plans[name].Containers {
			o.ids, o.planned[c.ID] = append(o.ids, c.ID), c
		}
	}
	slices.Sort(o.ids)
	o.ids = slices.Compact(o.ids)
	return o
}

func (o jobOrder) equal(p jobOrder) bool {
	return o.phase == p.phase && slices.Equal(o.ids, p.ids) && slices.Equal(o.lost, p.lost) && o.moving == p.moving && o.draining == p.draining
}

// containers gives the set that a job should have, and whether that differs from the set that it has.
func (o jobOrder) containers(job scheduler.Status) (set []scheduler.Container, differs bool) {
	if o.phase.Ended() {
		return nil, len(job.Containers) > 0
	}
	has, hasMaster := map[int]bool{}, func(name string) bool {
		return slices.ContainsFunc(job.Containers, func(c scheduler.ContainerStatus) bool { return c.Name == name })
	}
	other := launch.OtherMaster(o.master)
	for _, c := range job.Containers {
		id := launch.ContainerID(c.Name)
		if has[id] = true; id == 0 && (c.Name != other || o.moving || !hasMaster(o.master)) || slices.Contains(o.ids, id) {
			set = append(set, c.Container)
		}
	}
	differs = len(set) != len(job.Containers)
	for _, id := range o.ids {
		if c, ok := o.planned[id]; ok && !has[id] {
			set, differs = append(set, launch.Container(c)), true
		}
	}
	if o.moving && o.change == "" && !hasMaster(other) { // apart from a change, which a lack of room for it would drop
		set, differs = append(set, launch.MasterContainer(other)), true
	}
	return set, differs
}

// reconcile makes the scheduler's job agree with the record, whatever either was when the term began. Nothing else
// waits for the scheduler, so checkpoints and restores go on while it is away.
func (r *reign) reconcile() {
	restarted := map[int]int{} // the attempt in which each lost container was
	for {
		var order jobOrder
		r.read(func(w *world) { order = w.jobOrder() })
		next := time.Now().Add(pollEvery)
		err := r.carryOut(order, restarted)
		if noRoom, ok := errors.AsType[*scheduler.NoRoomError](err); ok {
			cause := fmt.Sprintf("container %d cannot be placed: %s", launch.ContainerID(noRoom.Container), noRoom.Cause)
			r.update(func(w *world) { w.noRoom = record.Outcome{ID: order.change, Error: cause, NoRoom: true} })
			err = nil
		} else if err != nil || order.moving || order.draining {
			next = time.Now().Add(retryTime)
		}
		if !errors.Is(err, scheduler.ErrConflict) && !order.phase.Ended() {
			r.note(awayScheduler, err)
		}
		if r.await(r.ctx, func(w *world) bool { return !time.Now().Before(next) || !w.jobOrder().equal(order) }) != nil || r.ctx.Err() != nil {
			return
		}
	}
}

func (r *reign) carryOut(order jobOrder, restarted map[int]int) error {
	name, asked := r.Topology.Job(), time.Now()
	job, err := r.Scheduler.Inspect(r.ctx, name)
	if errors.Is(err, scheduler.ErrNotFound) {
		r.update(func(w *world) { w.cluster.gone = true })
	}
	if err != nil {
		return err
	}
	set, differs := order.containers(job)
	lost := slices.DeleteFunc(slices.Clone(order.lost), func(id int) bool { return order.phase.Ended() || restarted[id] == order.attempt })
	if (differs || len(lost) > 0) && !r.stillMaster(order.term) {
		return nil
	}
	if differs {
		err := r.Scheduler.Update(r.ctx, name, job.Version, set)
		if noRoom, ok := errors.AsType[*scheduler.NoRoomError](err); ok && order.moving && launch.ContainerID(noRoom.Container) == 0 {
			order.moving = false // the rest does not wait for the master's successor
			return r.carryOut(order, restarted)
		} else if err != nil {
			return err
		}
	}
	for _, id := range lost {
		if err := r.Scheduler.Restart(r.ctx, name, order.planned[id].Name()); err != nil && !errors.Is(err, scheduler.ErrNotFound) {
			return err
		}
		restarted[id] = order.attempt
	}
	nodes, err := r.Scheduler.Nodes(r.ctx)
	if err == nil {
		view := clusterView{nodes: nodes, job: job, unwelcome: unwelcome(job, nodes), at: asked}
		r.update(func(w *world) { w.cluster = view })
	}
	return err
}

// stillMaster checks the record for a later term. Asked between reading a job's version and using it, it keeps a
// master that was frozen from undoing its successor's work.
func (r *reign) stillMaster(term int) bool {
	rec, _, err := record.Get[record.Record](r.ctx, r.State, r.Topology.Node())
	if err == nil && (rec.Submission != r.Submission || rec.Term != term) {
		err = errors.New("another master has taken over")
	}
	if err != nil {
		r.end(err)
	}
	return err == nil
}
