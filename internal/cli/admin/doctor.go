package admin

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/egret-stream/egret/internal/launch"
	"github.com/egret-stream/egret/internal/packing"
	"github.com/egret-stream/egret/internal/plan"
	"github.com/egret-stream/egret/internal/record"
	"github.com/egret-stream/egret/internal/scheduler/nomad"
	"github.com/egret-stream/egret/internal/statemgr"
	"github.com/egret-stream/egret/scheduler"
)

// serviceTimeout keeps one silent service from using up the time of the checks after it.
const serviceTimeout = 20 * time.Second

// A Finding is the result of one of Doctor's checks.
type Finding struct {
	Check  string  `json:"check"`
	Status Verdict `json:"status"`
	Detail string  `json:"detail"`
	Fix    string  `json:"fix,omitempty"` // set for a warning and for a failure
}

// A Verdict is how a check ended.
type Verdict string

// The verdicts.
const (
	Passed  Verdict = "ok"
	Warning Verdict = "warning" // topologies would run
	Failed  Verdict = "failed"
	Skipped Verdict = "skipped" // it needs what has failed
)

// An examination is one run of Doctor.
type examination struct {
	*Client
	scratch  record.Topology // names whatever the checks write, so that the rights to topologies cover it
	findings []Finding
}

// Doctor checks that the cluster can run topologies. It removes what it makes, also if ctx ends.
func (c *Client) Doctor(ctx context.Context) []Finding {
	e := &examination{Client: c, scratch: c.Topology("doctor-" + strings.ToLower(rand.Text()[:10]))}
	e.checkState(ctx)
	storageWorks := e.checkStorage(ctx)

	var nodes []scheduler.Node
	if s, ok := c.Scheduler.(*nomad.Scheduler); ok {
		nodes = e.checkNomad(ctx, s)
	} else {
		nodes, _ = c.Scheduler.Nodes(ctx) // the local scheduler always has its nodes
	}
	if len(nodes) == 0 {
		e.skip("no node is known to be usable", "room", "probe")
		return e.findings
	}
	if e.checkRoom(nodes); storageWorks {
		e.probe(ctx, nodes)
	} else {
		e.skip("it needs the storage", "probe")
	}
	return e.findings
}

func (e *examination) pass(check, format string, args ...any) {
	e.findings = append(e.findings, Finding{check, Passed, fmt.Sprintf(format, args...), ""})
}

func (e *examination) warn(check, detail, fix string) {
	e.findings = append(e.findings, Finding{check, Warning, detail, fix})
}

func (e *examination) fail(check, detail, fix string) {
	e.findings = append(e.findings, Finding{check, Failed, detail, fix})
}

func (e *examination) skip(why string, checks ...string) {
	for _, check := range checks {
		e.findings = append(e.findings, Finding{check, Skipped, why, ""})
	}
}

// tidy runs a step that removes something, even if ctx has ended.
func tidy(ctx context.Context, limit time.Duration, remove func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), limit)
	defer cancel()
	return remove(ctx)
}

func (e *examination) checkState(ctx context.Context) {
	e.Progress.report("writing to the state manager")
	ctx, cancel := context.WithTimeout(ctx, serviceTimeout)
	defer cancel()
	node := e.scratch.Name // not among the topologies, where it would be listed
	_, err := e.Names(ctx)
	if err == nil {
		_, err = e.State.Create(ctx, node, nil)
		removal := tidy(ctx, serviceTimeout, func(ctx context.Context) error { return e.State.Delete(ctx, node) })
		err = cmp.Or(err, removal)
	}
	switch {
	case err == nil:
		e.pass("state", "%s can be read and written", e.Config.State)
	case errors.Is(err, statemgr.ErrUnreachable), ctx.Err() != nil:
		e.fail("state", err.Error(), "start ZooKeeper, or correct state in the cluster's file")
	default:
		e.fail("state", err.Error(), "use a login that may read, create and delete below "+e.Config.State)
	}
}

func (e *examination) checkStorage(ctx context.Context) bool {
	e.Progress.report("writing to the storage")
	if err := e.useStorage(ctx); err != nil {
		e.fail("storage", err.Error(),
			"correct storage in the cluster's file, or get the rights to list, read, write and delete there")
		return false
	}
	if err := e.Config.CheckForContainers(); err != nil {
		e.fail("storage", err.Error(), "change the credentials in your environment, which containers get")
		return false
	}
	e.pass("storage", "%s can be read and written", e.Config.Storage)
	return true
}

func (e *examination) useStorage(ctx context.Context) (err error) {
	ctx, cancel := context.WithTimeout(ctx, serviceTimeout)
	defer cancel()
	name, data := e.scratch.Submissions()+"/check", []byte(e.scratch.Name)
	if err := e.Storage.Put(ctx, name, data); err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, e.removeFiles(ctx)) }()
	read, readErr := e.Storage.Get(ctx, name)
	listed, listErr := e.Storage.List(ctx, e.scratch.Submissions())
	if err = cmp.Or(readErr, listErr); err == nil && (!bytes.Equal(read, data) || !slices.Contains(listed, name)) {
		err = fmt.Errorf("%s was written, and is then not read back or not listed", e.Storage.Address(name))
	}
	return err
}

func (e *examination) removeFiles(ctx context.Context) error {
	return tidy(ctx, serviceTimeout, func(ctx context.Context) error {
		return e.Storage.Delete(ctx, path.Dir(e.scratch.Submissions()))
	})
}

// checkRoom counts the containers of the cluster's size that fit beside one master.
func (e *examination) checkRoom(nodes []scheduler.Node) {
	if nodes[0].Free == nil {
		e.pass("room", "nothing is reserved on this machine, so any topology fits")
		return
	}
	configured := plan.Resources{CPU: e.Config.Container.CPU, Memory: e.Config.Container.Memory}
	size := packing.Size{Resources: configured}.OrDefault().Resources
	worker, master := scheduler.Resources{CPU: size.CPU, Memory: size.Memory}, launch.Containers(plan.Packing{})[0].Resources

	total, displaced := 0, -1 // the fewest containers that the master takes the place of; -1 if it fits nowhere
	for _, node := range nodes {
		free := *node.Free
		total += fit(worker, free)
		if fit(master, free) > 0 {
			rest := scheduler.Resources{CPU: free.CPU - master.CPU, Memory: free.Memory - master.Memory}
			if lost := fit(worker, free) - fit(worker, rest); displaced < 0 || lost < displaced {
				displaced = lost
			}
		}
	}
	const fix = "add nodes, stop other jobs, or lower container in the cluster's file"
	each := fmt.Sprintf("of %g CPU and %d MiB", worker.CPU, worker.Memory>>20)
	switch n := total - displaced; {
	case displaced < 0 || n == 0:
		e.fail("room", "a master and one container "+each+" do not fit", fix)
	case n == 1:
		e.warn("room", "a master and only one container "+each+" fit, which could then neither grow nor move", fix)
	default:
		e.pass("room", "a master and %d containers %s fit", n, each)
	}
}

func fit(size, free scheduler.Resources) int {
	const rounding = 1e-9
	return int(min(int64(free.CPU/size.CPU+rounding), free.Memory/size.Memory))
}

// nameSome words a list of nodes that may be long.
func nameSome(names []string) string {
	const most = 5
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}
