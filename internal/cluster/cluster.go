// Package cluster owns what a CLUSTER argument means: it turns cluster[/role[/env]] into a checked [Config], and a
// Config into clients of the cluster's scheduler, state manager and storage.
package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"

	"github.com/egret-stream/egret/internal/scheduler/nomad"
	"github.com/egret-stream/egret/internal/statemgr"
	"github.com/egret-stream/egret/internal/storage"
	"github.com/egret-stream/egret/scheduler"
	"github.com/egret-stream/egret/scheduler/local"
)

// The values of Config.Scheduler.
const (
	SchedulerLocal = "local"
	SchedulerNomad = "nomad"
)

// Config is all that is needed to reach a cluster. It travels to containers as JSON, which must hold no secret and no
// relative path.
type Config struct {
	Name string `json:"name"`
	Role string `json:"role"`
	Env  string `json:"env"`

	Scheduler string    `json:"scheduler" yaml:"scheduler"`
	Nomad     Nomad     `json:"nomad,omitzero" yaml:"nomad"`
	State     string    `json:"state" yaml:"state"`     // a URL for statemgr.Open
	Storage   string    `json:"storage" yaml:"storage"` // a URL for storage.Open
	Container Container `json:"container,omitzero" yaml:"container"`
	Metrics   Metrics   `json:"metrics,omitzero" yaml:"metrics"`
	Platform  string    `json:"platform,omitempty" yaml:"platform"` // GOOS/GOARCH of the nodes; "" is this machine's

	// Dir and Nodes are the local scheduler's folder and its number of stand-in nodes.
	Dir   string `json:"dir,omitempty"`
	Nodes int    `json:"nodes,omitempty" yaml:"nodes"`

	// Credentials come from the environment, and reach containers apart from the rest; see ForContainers.
	Credentials Credentials `json:"-"`
}

// Nomad says which Nomad cluster to use. What is empty takes the scheduler's default.
type Nomad struct {
	Address     string             `json:"address,omitempty" yaml:"address"`
	Region      string             `json:"region,omitempty" yaml:"region"`
	Namespace   string             `json:"namespace,omitempty" yaml:"namespace"`
	Datacenters []string           `json:"datacenters,omitempty" yaml:"datacenters"`
	NodePool    string             `json:"node_pool,omitempty" yaml:"node_pool"`
	Constraints []nomad.Constraint `json:"constraints,omitempty" yaml:"constraints"`
	Priority    int                `json:"priority,omitempty" yaml:"priority"`
	Driver      string             `json:"driver,omitempty" yaml:"driver"`
	Image       string             `json:"image,omitempty" yaml:"image"`
}

// Container is the size of a new container. A field is zero when the cluster's file does not set it.
type Container struct {
	CPU       float64 `json:"cpu,omitempty" yaml:"cpu"`             // cores
	Memory    int64   `json:"memory,omitempty" yaml:"memory,bytes"` // bytes
	Instances int     `json:"instances,omitempty" yaml:"instances"`
}

// Cluster holds the clients of one cluster.
type Cluster struct {
	Config    Config
	Scheduler scheduler.Scheduler
	State     statemgr.Manager
	Storage   storage.Storage
}

// Open makes the clients. It contacts no server, so one that is down shows only when it is first used.
func (c Config) Open() (*Cluster, error) {
	store, err := storage.Open(c.Storage, c.Credentials.Storage)
	if err != nil {
		return nil, fmt.Errorf("cluster %s: %w", c.Name, err)
	}
	if c.Scheduler == SchedulerLocal {
		store = storage.Private(store)
	}
	sched, err := c.openScheduler()
	if err != nil {
		return nil, fmt.Errorf("cluster %s: %w", c.Name, err)
	}
	state, err := statemgr.Open(c.State, c.Credentials.State)
	if err != nil {
		return nil, fmt.Errorf("cluster %s: %w", c.Name, err)
	}
	return &Cluster{Config: c, Scheduler: sched, State: state, Storage: store}, nil
}

func (c Config) openScheduler() (scheduler.Scheduler, error) {
	switch c.Scheduler {
	case SchedulerLocal:
		return local.New(c.Dir, c.Nodes), nil
	case SchedulerNomad:
		return nomad.New(nomad.Config{
			Address:     c.Nomad.Address,
			Region:      c.Nomad.Region,
			Namespace:   c.Nomad.Namespace,
			Credentials: c.Credentials.Nomad,
			Datacenters: c.Nomad.Datacenters,
			NodePool:    c.Nomad.NodePool,
			Constraints: c.Nomad.Constraints,
			Platform:    cmp.Or(c.Platform, runtime.GOOS+"/"+runtime.GOARCH),
			Priority:    c.Nomad.Priority,
			Driver:      c.Nomad.Driver,
			Image:       c.Nomad.Image,
		})
	default:
		return nil, fmt.Errorf("unknown scheduler %q; use %s or %s", c.Scheduler, SchedulerLocal, SchedulerNomad)
	}
}

// CheckMaster fails if the master of a topology that is submitted now would lack the rights to resize it.
func (c *Cluster) CheckMaster(ctx context.Context) error {
	if s, ok := c.Scheduler.(*nomad.Scheduler); ok {
		return s.CheckMaster(ctx)
	}
	return nil
}

// Close ends the clients' connections, leases and watches. Topologies keep running.
func (c *Cluster) Close() error {
	err := c.State.Close()
	if closer, ok := c.Scheduler.(io.Closer); ok {
		err = errors.Join(err, closer.Close())
	}
	return err
}
