package cluster

import (
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/egret-stream/egret/internal/statemgr"
	"github.com/egret-stream/egret/internal/storage"
	"github.com/egret-stream/egret/internal/yamlfile"
)

// These bounds only catch slips, such as a memory size without its unit.
const (
	minCPU, maxCPU       = 0.01, 1024
	minMemory, maxMemory = 32 << 20, 16 << 40
	maxInstances         = 10_000
	maxNodes             = 1000
)

var validNamespace = regexp.MustCompile(`^[A-Za-z0-9-]{1,128}$`)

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
		given(checkAddress(c.Nomad.Address), "nomad", "address")
		given(checkNamespace(c.Nomad.Namespace), "nomad", "namespace")
		given(oneOf("driver", c.Nomad.Driver, "raw_exec", "exec"), "nomad", "driver")
		for i, name := range c.Nomad.Datacenters {
			if strings.TrimSpace(name) == "" || strings.Contains(name, ",") {
				given(fmt.Errorf("%q is not one datacenter; write a list such as [dc1, dc2]", name),
					"nomad", "datacenters", i)
			}
		}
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

func checkNamespace(namespace string) error {
	if !validNamespace.MatchString(namespace) {
		return fmt.Errorf("%q is not one Nomad namespace; name one, in letters, digits and -", namespace)
	}
	return nil
}
