package sim

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/egret-stream/egret/healthmgr"
	"github.com/egret-stream/egret/internal/autopilot"
	"github.com/egret-stream/egret/internal/packing"
	"github.com/egret-stream/egret/internal/plan"
)

var errNoRoom = errors.New("the cluster has no room")

// A deployment is a plan whose containers have their nodes.
type deployment struct {
	plan          *plan.Physical
	hosts         map[int]string // by container
	lastContainer int
	lastTask      plan.TaskID
}

// A change is a deployment whose new containers are starting.
type change struct {
	deployment
	ready int
}

func (w *world) submit(fewest int) error {
	first, err := w.prepare(packing.Request{MinContainers: fewest}, nil)
	if errors.Is(err, errNoRoom) {
		return fmt.Errorf("the topology cannot start, as %w; give the cluster more nodes", err)
	} else if err != nil {
		return err
	}
	w.deploy(first)
	w.phase = -1
	return nil
}

// act begins an action, at the end of the present second.
func (w *world) act(a *healthmgr.Action) {
	now := w.state.Second + 1
	if w.progress = (healthmgr.Change{}); a.Restart != nil {
		w.restore(now, w.scenario.Cluster.StartDelay, a.Restart.String()+": it was stuck, so the autopilot restarted it")
		w.progress.Done = true
		return
	}
	to, err := w.prepare(autopilot.Request(w.logical, *a, w.hosts))
	if err != nil {
		w.progress = healthmgr.Change{Error: err.Error(), NoRoom: errors.Is(err, errNoRoom) || errors.Is(err, packing.ErrFull)}
		return
	}
	w.next = &change{to, now + seconds(w.scenario.Cluster.StartDelay)}
	w.observeRoom()
}

// prepare plans a change as the master does, and places its new containers beside the ones that run.
func (w *world) prepare(r packing.Request, redeal map[string]bool) (deployment, error) {
	nodes := w.nodes()
	r.Size, r.Algorithm = packing.Size{Instances: w.scenario.Cluster.InstancesPerContainer}, w.engine.Packing
	r.LastContainer = w.lastContainer
	for _, n := range nodes {
		if n.Room > 0 {
			r.Nodes = append(r.Nodes, n.Name)
		}
	}
	var old plan.Packing
	if w.plan != nil {
		old = w.plan.Packing
	}
	packed, err := packing.Repack(w.logical, old, r)
	if err != nil {
		return deployment{}, err
	}
	to := deployment{hosts: map[int]string{}, lastContainer: w.lastContainer}
	for _, c := range packed.Containers {
		node, runs := w.hosts[c.ID]
		if !runs {
			if node = schedule(c, nodes); node == "" {
				return deployment{}, fmt.Errorf("%w for container %d on its %d nodes", errNoRoom, c.ID, len(nodes))
			}
		}
		to.hosts[c.ID], to.lastContainer = node, max(to.lastContainer, c.ID)
	}
	loads := map[string][]float64{}
	for _, c := range w.components {
		if c.shards != nil {
			loads[c.Name] = c.shards.loads()
		}
	}
	to.plan = plan.Place(w.logical, packed, plan.Layout{
		Previous: w.plan, LastTask: w.lastTask, Splits: w.splits, Loads: loads, Redeal: redeal,
	})
	to.lastTask = max(w.lastTask, to.plan.LastTask())
	return to, nil
}

// schedule takes room on the node that a container prefers, or else on the emptiest. It returns "" if there is none.
func schedule(c plan.Container, nodes []healthmgr.Node) string {
	var best *healthmgr.Node
	for i := range nodes {
		n := &nodes[i]
		if n.Room == 0 || slices.Contains(c.Avoid, n.Name) {
			continue
		}
		if best == nil || n.Name == c.Prefer || best.Name != c.Prefer && n.Room > best.Room {
			best = n
		}
	}
	if best == nil {
		return ""
	}
	best.Room--
	return best.Name
}

// nodes gives the room that the running containers and the starting ones leave. A node that has left the cluster
// keeps its containers, and takes no more.
func (w *world) nodes() []healthmgr.Node {
	used := map[string]int{}
	for _, node := range w.hosts {
		used[node]++
	}
	if w.next != nil {
		for id, node := range w.next.hosts {
			if id > w.lastContainer {
				used[node]++
			}
		}
	}
	nodes := make([]healthmgr.Node, w.state.Nodes)
	for i := range nodes {
		name := "node-" + strconv.Itoa(i+1)
		nodes[i] = healthmgr.Node{Name: name, Room: w.scenario.Cluster.ContainersPerNode - used[name]}
	}
	return nodes
}

// followChange switches to the next plan once its containers run. That takes the master, and markers that get through.
func (w *world) followChange() {
	now := w.state.Second
	if w.next == nil || now < w.next.ready || now < w.masterBack || w.stalled >= 0 && w.downtime == 0 || w.down() {
		return
	}
	to := w.next.deployment
	w.next, w.progress.Done = nil, true
	w.generation, w.unmeasured = w.generation+1, max(w.unmeasured, now)
	if w.deploy(to); w.downtime > 0 {
		w.commit() // it stops with a savepoint, so nothing is replayed
		w.restore(now, w.downtime, "it was resized")
	}
}

func (w *world) deploy(to deployment) {
	w.deployment = to
	for i, placement := range to.plan.Components {
		c, index := &w.components[i], map[plan.TaskID]int{}
		old := c.instances
		c.instances, w.sizes[i] = make([]instance, len(placement.Tasks)), len(placement.Tasks)
		for j, t := range placement.Tasks {
			if index[t.ID] = j; j < len(old) && old[j].task == t.ID {
				c.instances[j] = old[j]
			} else {
				c.instances[j] = instance{task: t.ID, node: to.hosts[t.Container], progress: w.random.Float64()}
			}
		}
		owners := make([]int, len(placement.Owners))
		for shard, task := range placement.Owners {
			owners[shard] = index[task]
		}
		if c.input != nil {
			c.input.assign(owners, len(c.instances))
		} else if c.shards != nil {
			c.shards.owners = owners
		}
	}
	w.rate()
	w.observePlan()
}

// followCheckpoints commits one when it is due, and restores when a marker has been stuck for too long.
func (w *world) followCheckpoints() {
	now := w.state.Second
	switch {
	case w.down() || now < w.masterBack:
	case w.stalled >= 0 && now-w.stalled >= seconds(w.engine.MarkerTimeout):
		cause := fmt.Sprintf("a marker has made no progress for %v", w.engine.MarkerTimeout)
		if w.next != nil {
			w.next, w.progress.Error = nil, cause
			w.observeRoom()
		}
		w.restore(now, w.scenario.Cluster.StartDelay, cause)
	case w.stalled < 0 && now-max(w.committed, w.downUntil) >= seconds(w.engine.CheckpointInterval):
		w.commit()
	}
	for i := range w.components {
		if q := w.components[i].input; q != nil {
			q.frozen = now-max(w.committed, w.downUntil) >= seconds(w.engine.CheckpointInterval)
		}
	}
}

func (w *world) commit() {
	w.committed, w.restores = w.state.Second, 0
	for i := range w.components {
		if q := w.components[i].input; q != nil {
			clear(q.replay)
		}
	}
}

// restore starts every instance again from the last checkpoint, after a time in which nothing runs.
func (w *world) restore(now int, takes time.Duration, cause string) {
	w.downUntil = now + seconds(takes)
	w.unmeasured = max(w.unmeasured, w.downUntil)
	w.generation, w.restores, w.failure = w.generation+1, w.restores+1, cause
	for i := range w.components {
		c := &w.components[i]
		for j := range c.instances {
			c.instances[j].stall = nil
		}
		if c.input != nil {
			c.input.rewind()
		}
	}
	w.rate()
}
