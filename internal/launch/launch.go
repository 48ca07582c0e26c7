// Package launch owns the contract between the egret command and a topology's program: how the program is asked for
// its logical plan, what a submission stores, and how a container learns what it is.
package launch

import (
	"runtime/debug"
	"strconv"
	"strings"

	"github.com/egret-stream/egret/internal/cluster"
	"github.com/egret-stream/egret/internal/plan"
	"github.com/egret-stream/egret/internal/record"
	"github.com/egret-stream/egret/scheduler"
)

const (
	// EnvDescribe names a file. A program that finds it set writes its Description there, as record.Encode
	// gives it, and exits.
	EnvDescribe = "EGRET_DESCRIBE_TOPOLOGY_TO"

	// EnvJob holds a Job, as record.Encode gives it, in each of a topology's containers.
	EnvJob = "EGRET_JOB"

	// EnvProcess is set in a process that a container has started for an instance.
	EnvProcess = "EGRET_PROCESS"

	// Master is the name of the first master's container.
	Master = "master-a"
)

// OtherMaster gives the name of the container to which a master moves. There are only two, so that a scheduler can be
// told beforehand which containers get the master's rights.
func OtherMaster(name string) string {
	if name == Master {
		return "master-b"
	}
	return Master
}

// MasterContainer describes a master's container to the scheduler.
func MasterContainer(name string) scheduler.Container {
	return scheduler.Container{Name: name, Resources: scheduler.Resources{CPU: 0.25, Memory: 256 << 20}}
}

// A Description is what a program says of its topology: its plan, or what is wrong with it.
type Description struct {
	Logical *plan.Logical `json:"logical,omitempty"`
	Error   string        `json:"error,omitempty"`
	Version string        `json:"version"` // of the Egret that it was built with
	// The names of the autopilot's stages that the topology adds.
	Detectors []string `json:"detectors,omitempty"`
	Diagnoses []string `json:"diagnoses,omitempty"`
	Resolvers []string `json:"resolvers,omitempty"`
}

// A Job tells a container which topology it belongs to.
type Job struct {
	Cluster    cluster.Config  `json:"cluster"`
	Topology   record.Topology `json:"topology"`
	Submission string          `json:"submission"`
	// Dir is where the submitter stood. Containers work there if they can, so that relative paths mean the same.
	Dir string `json:"dir,omitempty"`
	// Secrets names the variables that hold the user's.
	Secrets []string `json:"secrets,omitempty"`
}

// ContainerID gives the id that a container's name stands for, which is 0 for a master.
func ContainerID(name string) int {
	id, _ := strconv.Atoi(strings.TrimPrefix(name, "c"))
	return id
}

// Container describes a container of a plan to the scheduler.
func Container(c plan.Container) scheduler.Container {
	return scheduler.Container{Name: c.Name(), Resources: scheduler.Resources(c.Resources), Prefer: c.Prefer, Avoid: c.Avoid}
}

// Containers gives a new job's whole set: the master, and the containers of its first packing.
func Containers(p plan.Packing) []scheduler.Container {
	set := []scheduler.Container{MasterContainer(Master)}
	for _, c := range p.Containers {
		set = append(set, Container(c))
	}
	return set
}

// Version gives the version of Egret in the running program.
func Version() string {
	const module = "github.com/egret-stream/egret"
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, m := range append(info.Deps, &info.Main) {
			if m.Path == module && m.Version != "" && m.Version != "(devel)" && m.Replace == nil {
				return m.Version
			}
		}
	}
	return "devel"
}
