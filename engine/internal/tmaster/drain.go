package tmaster

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/egret-stream/egret/engine/internal/wire"
	"github.com/egret-stream/egret/healthmgr"
	"github.com/egret-stream/egret/internal/launch"
	"github.com/egret-stream/egret/internal/packing"
	"github.com/egret-stream/egret/internal/plan"
	"github.com/egret-stream/egret/internal/record"
	"github.com/egret-stream/egret/scheduler"
)

// These start the ids of the changes that empty containers which are to leave.
const (
	moveChange    = "move-"    // into new containers
	squeezeChange = "squeeze-" // into those that stay
)

const (
	// moveTime is how long the containers that replace signalled ones may take to come. What is left of
	// wire.LeaveTime is for squeezing instead.
	moveTime = 15 * time.Second
	// retryMove is how long a failed move counts against trying another.
	retryMove = 30 * time.Second
)

// unwelcome names the containers that run on a node that takes no more work, as before a drain.
func unwelcome(job scheduler.Status, nodes []scheduler.Node) (names []string) {
	for _, c := range job.Containers {
		if c.Running && !slices.ContainsFunc(nodes, func(n scheduler.Node) bool { return n.Name == c.Node }) {
			names = append(names, c.Name)
		}
	}
	return names
}

// signalled reports whether a member has been told to end, and is holding on until its shards have gone.
func (w *world) signalled(id int) bool {
	c := w.member(id)
	return c != nil && c.connected && c.report.Leaving
}

// leaving lists the plan's containers that have been signalled, and those that are likely to be.
func (w *world) leaving() (signalled, warned []int) {
	room := len(w.cluster.unwelcome) > 0 && len(w.cluster.nodesWithRoom(w.spec.Size.OrDefault().Resources)) > 0
	for _, c := range w.plan().Containers {
		if w.signalled(c.ID) {
			signalled = append(signalled, c.ID)
		} else if room && slices.Contains(w.cluster.unwelcome, c.Name()) {
			warned = append(warned, c.ID)
		}
	}
	return signalled, warned
}

// failedLately reports whether a kind of change has.
func (w *world) failedLately(kind string, now time.Time) bool {
	return slices.ContainsFunc(w.record.Outcomes, func(o record.Outcome) bool {
		return strings.HasPrefix(o.ID, kind) && o.Error != "" && now.Sub(o.Time) < retryMove
	})
}

// evacuate moves the instances of containers that are to leave, by a change like any other. They go to new
// containers or, for a signalled one that cannot wait for those, to the others.
func (w *world) evacuate(now time.Time) *move {
	signalled, warned := w.leaving()
	if c := w.record.Change; c != nil {
		urgent := slices.ContainsFunc(w.members(), w.signalled)
		switch {
		case !urgent || c.Steps > 0 || strings.HasPrefix(c.ID, squeezeChange):
		case !strings.HasPrefix(c.ID, moveChange):
			return w.dropChange(now, record.Outcome{Error: "it gave way to a drain"})
		case now.Sub(c.Since) > moveTime:
			return w.dropChange(now, record.Outcome{Error: containers(w.unprepared()) + " did not come in time for a drain"})
		}
		return nil
	}
	kind, r := moveChange, packing.Request{Replace: slices.Concat(signalled, warned)}
	if w.failedLately(moveChange, now) {
		kind, r = squeezeChange, packing.Request{Drop: signalled, Containers: len(w.plan().Containers) - len(signalled)}
	}
	if len(r.Replace)+len(r.Drop) == 0 || w.cannotEvacuate(now) {
		return nil
	}
	q := request{id: kind + strconv.Itoa(w.record.Revision), Request: r}
	to, err := w.repack(q)
	if err != nil {
		return nil // the containers give up waiting, and are restored
	}
	m, _ := w.beginChange(now, q, to) // unless the input has ended
	return m
}

// cannotEvacuate reports whether signalled containers would wait in vain, so that they may as well go now.
func (w *world) cannotEvacuate(now time.Time) bool {
	signalled, _ := w.leaving()
	nobodyStays := len(signalled) == len(w.plan().Containers)
	return w.cluster.gone || w.record.Change == nil && w.failedLately(moveChange, now) && (nobodyStays || w.failedLately(squeezeChange, now))
}

// journalDrains tells of each evacuation as it begins, since the master itself may have gone by its end.
func (r *reign) journalDrains() {
	var told string
	news := func(w *world) bool {
		c := w.record.Change
		return c != nil && c.ID != told && (strings.HasPrefix(c.ID, moveChange) || strings.HasPrefix(c.ID, squeezeChange))
	}
	for {
		var ids []int
		err := r.await(r.ctx, func(w *world) bool {
			if !news(w) {
				return false
			}
			signalled, warned := w.leaving()
			told, ids = w.record.Change.ID, slices.Concat(signalled, warned)
			return len(ids) > 0
		})
		if err != nil {
			return
		}
		reason := "the instances of " + containers(ids) + " must move, as for a drain"
		_ = r.pilot.order(healthmgr.Record{Action: "drain", By: "the scheduler", Reason: reason}, nil) // or else the term is over
	}
}

// mustMove reports whether the master's own container should be replaced, and can be.
func (w *world) mustMove() bool {
	return slices.Contains(w.cluster.unwelcome, w.self) &&
		len(w.cluster.nodesWithRoom(plan.Resources(launch.MasterContainer(w.self).Resources))) > 0
}

// drained reports whether no container is waiting for this master to move its instances.
func (w *world) drained() bool {
	return w.record.Phase.Ended() || !slices.ContainsFunc(w.members(), w.signalled)
}

// mayStepDown reports whether the master's successor is running, and nothing is lost by leaving the office to it.
func (w *world) mayStepDown() bool {
	return w.mustMove() && w.record.Change == nil && w.drained() && slices.ContainsFunc(w.cluster.job.Containers, func(c scheduler.ContainerStatus) bool {
		return c.Name == launch.OtherMaster(w.self) && c.Running
	})
}

var errSteppedDown = errors.New("its node takes no more work, so it leaves the office to a successor")

// stepDown ends the term once the master can move.
func (r *reign) stepDown() {
	if r.await(r.ctx, (*world).mayStepDown) == nil {
		r.end(errSteppedDown)
	}
}

// finishDrain holds a master that has been told to end for as long as containers need it.
func (m *Master) finishDrain(ctx context.Context) {
	const together = time.Second // the containers of a node are signalled at about the same time
	r, err := m.inOffice()
	if err != nil {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, wire.LeaveTime)
	defer cancel()
	began := time.Now()
	_ = r.await(ctx, func(w *world) bool { // it leaves either way
		return w.record.Phase.Ended() || w.drained() && time.Since(began) >= together
	})
}
