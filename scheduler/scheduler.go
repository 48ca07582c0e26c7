// Package scheduler defines what Egret asks of a cluster: run a set of containers, change that set without
// disturbing the rest, and say where there is room. Egret has two implementations, between which a
// cluster file chooses: package local, and one for Nomad.
package scheduler

import (
	"context"
	"errors"
	"fmt"
	"io"
)

// A Scheduler runs jobs. It restarts a container that exits, whatever its exit status, until the container is
// removed from its job. It stops a container with SIGTERM, and with SIGKILL after 30 s.
type Scheduler interface {
	// Submit creates a job. It returns once every container has a place, which may be before they run.
	// If it fails, with ErrExists, a *NoRoomError or otherwise, it has left nothing behind.
	Submit(ctx context.Context, job Job) error

	// Inspect describes a job, or fails with ErrNotFound.
	Inspect(ctx context.Context, job string) (Status, error)

	// Update makes containers the job's whole set. They are matched by name, and one that the job already has
	// is left exactly as it is. It fails with ErrConflict unless the job is at the given version, and with a
	// *NoRoomError, the job's set being as it was, if a new container has no place. It does not wait for
	// containers to start or stop. With no containers the job ends, but stays known and keeps its logs.
	Update(ctx context.Context, job string, version uint64, containers []Container) error

	// Restart replaces a container's process, even a frozen one, and even if its node has been lost.
	Restart(ctx context.Context, job, container string) error

	// Kill stops a job, waits until its processes are gone, and forgets it. Killing an unknown job succeeds.
	// As they have nobody to hand their work to, the processes get only 5 s between the two signals.
	Kill(ctx context.Context, job string) error

	// Nodes lists the nodes that may take new containers, by name.
	Nodes(ctx context.Context) ([]Node, error)

	// Logs reads what a container has printed, on both streams and across restarts. With follow, the reader
	// waits for more until ctx ends. It fails with ErrLogsGone if the cluster no longer has them.
	Logs(ctx context.Context, job, container string, follow bool) (io.ReadCloser, error)

	// Secrets gives a job's Secrets, and Key one of its Keys. They fail with ErrNotFound, or with ErrDenied if
	// the caller has no right to them.
	Secrets(ctx context.Context, job string) (map[string]string, error)
	Key(ctx context.Context, job, name string) (string, error)
}

// A Job is one program, run once for each container. Command, Args and Env reach the process exactly as given.
type Job struct {
	Name       string // letters, digits, _, - and ~, up to MaxJobName bytes
	Command    string // an absolute path that every node can run; empty if there is a Download
	Download   *Download
	Args       []string
	Env        map[string]string
	Containers []Container
	// Labels, if there are any, announce each container's HTTP address to monitoring, where the cluster can.
	// Their names and values have only letters, digits, dots, underscores and hyphens.
	Labels map[string]string

	// The rest is kept where those who may read jobs cannot see it, until the job is killed. The names of these
	// containers and keys have at most 20 bytes. Private wins over Secrets, and both over Env.
	Secrets map[string]string            // added to the environment of every container
	Private map[string]map[string]string // the same, for the container of one name, whenever the job has it
	Keys    map[string]string            // for the job's clients, who can be given the right to each name apart
}

// A Download is a program in S3, which each container fetches and checks when it first starts on a node. With keys,
// that takes curl 7.75 or later there; they are kept like a job's Secrets. Without, it takes the node's own role.
type Download struct {
	Endpoint, Region, Bucket, Key      string
	SHA256                             string // in hex
	CA                                 string // PEM, trusted besides the node's own authorities
	AccessKey, SecretKey, SessionToken string
}

// MaxJobName leaves room for the paths of a job's secrets, which on Nomad have 128 bytes.
const MaxJobName = 96

// A Container is one process of a job.
type Container struct {
	Name      string // unique in the job: letters, digits and hyphens
	Resources Resources
	Prefer    string   // a node to use if it has room
	Avoid     []string // nodes never to use
}

// Resources is an amount of a node.
type Resources struct {
	CPU    float64 // cores
	Memory int64   // bytes
}

// The scheduler adds these variables to each container's environment.
const (
	EnvContainer = "EGRET_CONTAINER" // the container's name
	EnvNode      = "EGRET_NODE"      // the name of its node
	EnvPeerAddr  = "EGRET_PEER_ADDR" // host:port to listen on for other containers; port 0 means any
	EnvHTTPAddr  = "EGRET_HTTP_ADDR" // host:port to serve HTTP on; port 0 means any
)

// Status is a job as the cluster sees it.
type Status struct {
	Version    uint64 // changes with every Update
	Containers []ContainerStatus
}

// ContainerStatus is one container of the job's present set.
type ContainerStatus struct {
	Container
	Running    bool
	Node       string // empty until it is placed
	Allocation string // identifies this placement; it changes if the container is placed anew
	Restarts   int
	LastExit   string // why its process last ended, such as "exit status 2" or "out of memory"
}

// A Node is a machine that runs containers.
type Node struct {
	Name string
	// Free is what the node has not yet promised to containers. It is nil where nothing is reserved, so that
	// any container fits.
	Free *Resources
}

// Errors that every Scheduler reports alike. Test for them with errors.Is.
var (
	ErrExists      = errors.New("the job exists")
	ErrNotFound    = errors.New("no such job or container")
	ErrConflict    = errors.New("the job was changed meanwhile")
	ErrLogsGone    = errors.New("the cluster no longer has these logs")
	ErrDenied      = errors.New("permission denied")
	ErrUnreachable = errors.New("the scheduler does not answer")
)

// A NoRoomError says that a container cannot be placed.
type NoRoomError struct {
	Container string
	Cause     string // such as "all 3 nodes are out of memory (it needs 512 MiB)"
}

func (e *NoRoomError) Error() string {
	return fmt.Sprintf("%s cannot be placed: %s", e.Container, e.Cause)
}
