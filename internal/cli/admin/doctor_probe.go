package admin

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/egret-stream/egret/internal/scheduler/nomad"
	"github.com/egret-stream/egret/internal/storage"
	"github.com/egret-stream/egret/scheduler"
)

// probeScript is a shell script, since this program may not run on the nodes' platform.
//
//go:embed doctor_probe.sh
var probeScript []byte

const (
	maxProbes    = 50
	probeTimeout = 2 * time.Minute // time enough to pull an image
	probeKey     = "operator"
)

// curlTiming is what would make one failure read differently on each node.
var curlTiming = regexp.MustCompile(` after \d+ m\w*s`)

// A trouble is what a probe has met on a node.
type trouble struct {
	status      Verdict
	detail, fix string
}

// probe stores a script as Submit stores a program, and runs it on the nodes as Submit would.
func (e *examination) probe(ctx context.Context, nodes []scheduler.Node) {
	containers := probeContainers(nodes)
	if len(containers) == 0 {
		e.skip("no node has room for it", "probe")
		return
	}
	e.Progress.report("starting a probe on each node")
	defer e.removeProbe(ctx)
	stored, err := e.Storage.PutProgram(ctx, e.probeProgram(), probeScript)
	if err != nil {
		e.fail("probe", err.Error(), "get the right to write to the storage")
		return
	}
	err = e.Scheduler.Submit(ctx, scheduler.Job{
		Name: e.scratch.Job(), Command: stored.Path, Download: e.download(stored), Args: e.serviceAddresses(),
		Containers: containers, Secrets: map[string]string{"EGRET_PROBE_SECRET": "1"}, Keys: map[string]string{probeKey: "1"},
	})
	var troubles map[trouble][]string
	if err == nil {
		troubles, err = e.hearProbes(ctx, stored)
	}
	if err != nil {
		e.fail("probe", err.Error(), fixFor(err))
		return
	}
	for _, t := range slices.SortedFunc(maps.Keys(troubles), func(a, b trouble) int { return cmp.Compare(a.detail, b.detail) }) {
		detail := fmt.Sprintf("on %s, %s", nameSome(slices.Sorted(slices.Values(troubles[t]))), t.detail)
		e.findings = append(e.findings, Finding{"probe", t.status, detail, t.fix})
	}
	if len(troubles) == 0 {
		e.pass("probe", "on %d of %d nodes, a program from the storage ran, got its secrets and reached the services",
			len(containers), len(nodes))
	}
	e.checkRights(ctx, containers[0].Name)
}

func (e *examination) probeProgram() string { return e.scratch.Folder("probe").Program() }

// probeContainers pins a container to each node that has room for one.
func probeContainers(nodes []scheduler.Node) (containers []scheduler.Container) {
	size := scheduler.Resources{CPU: 0.05, Memory: 64 << 20}
	for i, node := range nodes {
		if len(containers) == maxProbes || node.Free != nil && fit(size, *node.Free) == 0 {
			continue
		}
		c := scheduler.Container{Name: fmt.Sprint("probe-", i), Resources: size, Prefer: node.Name}
		for _, other := range nodes {
			if other.Name != node.Name {
				c.Avoid = append(c.Avoid, other.Name)
			}
		}
		containers = append(containers, c)
	}
	return containers
}

// serviceAddresses lists the host:port of what containers connect to, besides the storage.
func (e *examination) serviceAddresses() (addresses []string) {
	if rest, ok := strings.CutPrefix(e.Config.State, "zk://"); ok {
		servers, _, _ := strings.Cut(strings.Replace(rest, "?", "/", 1), "/")
		for server := range strings.SplitSeq(servers, ",") {
			u := url.URL{Host: server}
			addresses = append(addresses, net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), "2181")))
		}
	}
	if s, ok := e.Scheduler.(*nomad.Scheduler); ok {
		if u, err := url.Parse(s.Config().Address); err == nil && u.Host != "" {
			port := cmp.Or(u.Port(), map[string]string{"http": "80", "https": "443"}[u.Scheme])
			addresses = append(addresses, net.JoinHostPort(u.Hostname(), port))
		}
	}
	return addresses
}

// hearProbes waits until every probe has finished or failed, and gives the nodes that have each trouble.
func (e *examination) hearProbes(ctx context.Context, stored storage.Program) (map[trouble][]string, error) {
	troubles, heard := map[trouble][]string{}, map[string]bool{}
	deadline := time.Now().Add(probeTimeout)
	err := e.await(ctx, "the probe", func() (string, error) {
		job, err := e.Scheduler.Inspect(ctx, e.scratch.Job())
		if err != nil {
			return "", err
		}
		var silent []string
		for _, c := range job.Containers {
			if heard[c.Name] {
				continue
			}
			found, done, err := e.hearProbe(ctx, c, stored)
			switch {
			case err != nil:
				return "", err
			case !done && time.Now().Before(deadline):
				silent = append(silent, c.Prefer)
				continue
			case !done:
				found = []trouble{{Failed, fmt.Sprint("nothing ran in ", probeTimeout), "read the log of Nomad's agent there"}}
			}
			heard[c.Name] = true
			for _, t := range found {
				troubles[t] = append(troubles[t], c.Prefer)
			}
		}
		return nameSome(silent), nil
	})
	return troubles, err
}

func (e *examination) hearProbe(
	ctx context.Context, c scheduler.ContainerStatus, stored storage.Program,
) (found []trouble, done bool, err error) {
	if !c.Running && c.LastExit == "" {
		return nil, false, nil
	}
	lines, err := e.probeLog(ctx, c.Name)
	switch {
	case errors.Is(err, scheduler.ErrDenied):
		return nil, false, err
	case slices.Contains(lines, "probe: done"):
		return append(troublesIn(lines), e.checkShared(ctx, c.Name, stored)...), true, nil
	case c.LastExit == "", len(lines) == 0 && strings.HasPrefix(c.LastExit, "exit status"): // its last words are on their way
		return nil, false, nil
	}
	t := trouble{Failed, "the program did not run: " + c.LastExit, "mount " + e.Config.Storage +
		" at the same path there, readable by the user of Nomad's tasks, or use s3:// storage"}
	if len(lines) > 0 {
		t.detail += quoted(strings.Join(lines[:min(len(lines), 4)], "\n"))
	}
	if stored.Object != nil {
		t.fix = "install curl 7.75 or later there, and let the node reach " + stored.Object.Endpoint
	}
	return []trouble{t}, true, nil
}

// probeLog gives each line once, since a probe that fails is restarted.
func (e *examination) probeLog(ctx context.Context, container string) (lines []string, _ error) {
	log, err := e.Scheduler.Logs(ctx, e.scratch.Job(), container, false)
	if err != nil {
		return nil, err
	}
	text, err := io.ReadAll(log)
	for line := range strings.Lines(string(text)) {
		if !strings.HasSuffix(line, "\n") && len(lines) > 0 {
			break // it is still being written
		}
		if line = curlTiming.ReplaceAllString(strings.TrimSpace(line), ""); !slices.Contains(lines, line) {
			lines = append(lines, line)
		}
	}
	return lines, errors.Join(err, log.Close())
}

func troublesIn(lines []string) (found []trouble) {
	for _, line := range lines {
		if address, ok := strings.CutPrefix(line, "probe: unreachable "); ok {
			found = append(found, trouble{Failed, address + " cannot be reached",
				"open the way to it, or give state and nomad.address in the cluster's file addresses that nodes can use"})
		} else if strings.HasPrefix(line, "probe: untested ") {
			found = append(found, trouble{Warning, "the way to the services could not be tried", "install curl or nc there"})
		} else if line == "probe: no secret" {
			found = append(found, trouble{Failed, "secrets do not arrive", "let Nomad's agent there render templates"})
		}
	}
	return slices.Compact(found)
}

// checkShared looks in a folder for the file that a probe has written beside its program.
func (e *examination) checkShared(ctx context.Context, container string, stored storage.Program) []trouble {
	if stored.Object != nil {
		return nil
	}
	// A listing, unlike a read, does not trust a network file system's memory that the file is missing.
	names, _ := e.Storage.List(ctx, e.scratch.Submissions())
	if slices.Contains(names, e.probeProgram()+"."+container) {
		return nil
	}
	return []trouble{{Failed, "what is written to the storage does not arrive here",
		"let the user of Nomad's tasks write to " + e.Config.Storage + ", or use s3:// storage"}}
}

// checkRights tries, on the probe's job, what only a job that exists can show.
func (e *examination) checkRights(ctx context.Context, container string) {
	s, ok := e.Scheduler.(*nomad.Scheduler)
	if !ok {
		return
	}
	job := e.scratch.Job()
	_, keyErr := s.Key(ctx, job, probeKey)
	_, secretsErr := s.Secrets(ctx, job)
	if err := cmp.Or(keyErr, secretsErr, s.Restart(ctx, job, container)); err != nil {
		e.fail("rights", err.Error(), fixFor(err))
		return
	}
	master, err := s.Master()
	if err == nil {
		defer master.Close()
		err = master.Restart(ctx, job, container)
	}
	if err != nil {
		e.fail("rights", "a master cannot restart a container: "+err.Error(), fixMaster)
		return
	}
	e.pass("rights", "you can submit, read logs and keys, and restart, and a master can restart")
}

func (e *examination) removeProbe(ctx context.Context) {
	e.Progress.report("removing the probe")
	job := e.scratch.Job()
	if err := tidy(ctx, undoTimeout, func(ctx context.Context) error { return e.Scheduler.Kill(ctx, job) }); err != nil {
		e.fail("clean-up", err.Error(), fixFor(err)+"; then run "+e.command("kill", e.scratch.Name))
	}
	if err := e.removeFiles(ctx); err != nil {
		e.fail("clean-up", err.Error(), "delete "+e.Storage.Address(e.scratch.Submissions()))
	}
}
