package cluster

import (
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/egret-stream/egret/internal/scheduler/nomad"
	"github.com/egret-stream/egret/internal/statemgr"
	"github.com/egret-stream/egret/internal/storage"
	"github.com/egret-stream/egret/internal/yamlfile"
)

// These bounds only catch slips, such as a memory size without its unit.
const (
	minCPU, maxCPU       = 0.01, 1024
	minMemory, maxMemory = 32 << 20, 16 << 40
	maxInstances         = 10_000
	maxPriority          = 32766 // a server allows 100 unless its job_max_priority says more
	maxNodes             = 1000
)

var (
	validNomadName = regexp.MustCompile(`^[\w.-]{1,128}$`)
	validImage     = regexp.MustCompile(`^\w[\w./:@-]*$`)
)

// check reports to f what is wrong with the values that were decoded from it.
func (c *Config) check(f *yamlfile.File) {
	// given checks the value at a path, if the file has one.
	given := func(err error, path ...any) {
		if err != nil && f.Has(path) {
			f.Errorf(path, "%v", err)
		}
	}
	require := func(key, example string) {
		if !f.Has(yamlfile.Path{key}) {
			f.Errorf(yamlfile.Path{key}, `%s is missing; add a line such as "%[1]s: %s"`, key, example)
		}
	}

	if c.Name != builtIn {
		require("scheduler", SchedulerNomad)
	}
	given(oneOf("scheduler", c.Scheduler, SchedulerLocal, SchedulerNomad), "scheduler")
	switch {
	case c.Scheduler == SchedulerLocal:
		given(errors.New("the local scheduler has no use for nomad; remove it"), "nomad")
		given(errors.New("the local scheduler runs on this machine; remove platform"), "platform")
		given(within("nodes", c.Nodes, 1, maxNodes), "nodes")
	case c.Scheduler == SchedulerNomad && c.Name == builtIn:
		given(errors.New("the cluster named local always has the local scheduler; rename this file"), "scheduler")
	case c.Scheduler == SchedulerNomad:
		require("state", "zk://127.0.0.1:2181/egret")
		require("storage", "file:///srv/egret")
		given(errors.New("only the local scheduler has stand-in nodes; remove nodes"), "nodes")
		given(oneOf("platform", c.Platform, "linux/amd64", "linux/arm64", "darwin/amd64", "darwin/arm64"), "platform")
		c.checkNomad(given)
	}

	c.Metrics.check(f)
	given(checkState(c.State), "state")
	given(checkStorage(c.Storage), "storage")
	given(within("cpu, which counts cores,", c.Container.CPU, minCPU, maxCPU), "container", "cpu")
	given(within("instances", c.Container.Instances, 1, maxInstances), "container", "instances")
	if memory := c.Container.Memory; memory < minMemory || memory > maxMemory {
		given(fmt.Errorf("memory is %d bytes; make it from 32MiB to 16TiB, such as 512MiB", memory),
			"container", "memory")
	}
}

func (c *Config) checkNomad(report func(err error, path ...any)) {
	given := func(err error, path ...any) { report(err, append([]any{"nomad"}, path...)...) }
	n := c.Nomad
	given(checkAddress(n.Address), "address")
	given(checkName("region", n.Region), "region")
	given(checkName("namespace", n.Namespace), "namespace")
	given(checkName("node pool", n.NodePool), "node_pool")
	given(within("priority", n.Priority, 1, maxPriority), "priority")
	for i, name := range n.Datacenters {
		if strings.TrimSpace(name) == "" || strings.Contains(name, ",") {
			given(fmt.Errorf("%q is not one datacenter; write a list such as [dc1, dc2]", name), "datacenters", i)
		}
	}
	for i, constraint := range n.Constraints {
		given(constraint.Check(), "constraints", i)
	}

	given(oneOf("driver", n.Driver, nomad.DriverRawExec, nomad.DriverExec, nomad.DriverDocker), "driver")
	if (n.Driver == nomad.DriverExec || n.Driver == nomad.DriverDocker) && strings.HasPrefix(c.Storage, "file:") {
		given(fmt.Errorf("the driver %s hides the node's folders, and so the storage; use s3:// storage, or raw_exec",
			n.Driver), "driver")
	}
	if n.Driver != nomad.DriverDocker {
		given(errors.New("only the driver docker has an image; remove it, or add driver: docker"), "image")
	} else if !validImage.MatchString(n.Image) {
		given(fmt.Errorf("%q is not an image; write one such as buildpack-deps:bookworm-curl", n.Image), "image")
	}
}

func oneOf(what, value string, known ...string) error {
	if slices.Contains(known, value) {
		return nil
	}
	return fmt.Errorf("unknown %s %q%s", what, value, yamlfile.Suggest(value, known))
}

func within[N int | float64](what string, n, lo, hi N) error {
	if n < lo || n > hi {
		return fmt.Errorf("%s is %v; make it from %v to %v", what, n, lo, hi)
	}
	return nil
}

// checkState and checkStorage leave the URLs' syntax to the packages that own it, whose Open touches nothing.
func checkState(address string) error {
	state, err := statemgr.Open(address, statemgr.Credentials{})
	if err != nil {
		return err
	}
	return state.Close()
}

func checkStorage(address string) error {
	_, err := storage.Open(address, storage.Credentials{})
	return err
}

func checkAddress(address string) error {
	if strings.Contains(address, "@") {
		return errors.New("the Nomad address holds a login, which would be copied into every job; " +
			"remove it and set NOMAD_HTTP_AUTH")
	}
	if u, err := url.Parse(address); err == nil && u.RawQuery == "" && u.Fragment == "" {
		port, portErr := strconv.ParseUint(u.Port(), 10, 16)
		validHost := u.Hostname() != "" && (u.Port() == "" || portErr == nil && port > 0)
		if (u.Scheme == "http" || u.Scheme == "https") && validHost || u.Scheme == "unix" && u.Path != "" {
			return nil
		}
	}
	return fmt.Errorf("%q is not a Nomad address; write it like http://127.0.0.1:4646", address)
}

func checkName(what, name string) error {
	if !validNomadName.MatchString(name) {
		return fmt.Errorf("%q is not one Nomad %s; name one, in letters, digits and -", name, what)
	}
	return nil
}
