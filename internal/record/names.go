package record

import (
	"crypto/sha256"
	"fmt"
	"path"
	"strings"

	"github.com/egret-stream/egret/internal/plan"
)

// A Topology is the full name of a topology within its cluster.
type Topology struct {
	Role string `json:"role"`
	Env  string `json:"env"`
	Name string `json:"name"`
}

// maxJob is the longest name that schedulers take.
const maxJob = 96

// Job is its name in the scheduler, such as egret~billing~live~words. A job's name can have no dot, and a topology's
// no tilde, so one stands for the other. A name that fills the limit ends in a hash, and no other is that long.
func (t Topology) Job() string {
	job := strings.Join([]string{"egret", t.Role, t.Env, strings.ReplaceAll(t.Name, ".", "~")}, "~")
	if len(job) < maxJob {
		return job
	}
	sum := sha256.Sum256([]byte(job))
	tail := fmt.Sprintf("~%x", sum[:10])
	return job[:maxJob-len(tail)] + tail
}

// Node is its record's path in the state manager. With an empty Name, it is the parent of the environment's records.
func (t Topology) Node() string { return path.Join("topologies", t.Role, t.Env, t.Name) }

// MasterNode is the ephemeral node that holds the master's Location.
func (t Topology) MasterNode() string { return t.Node() + "/master" }

// AutopilotNode holds the autopilot's memory and journal.
func (t Topology) AutopilotNode() string { return t.Node() + "/autopilot" }

// PolicyNode holds the Policy in force.
func (t Topology) PolicyNode() string { return t.Node() + "/policy" }

// UpgradeNode is the ephemeral node of whoever is upgrading the topology.
func (t Topology) UpgradeNode() string { return t.Node() + "/upgrade" }

// Submissions is the folder in storage that holds a folder for each time that the name was submitted.
func (t Topology) Submissions() string { return path.Join(t.Role, t.Env, t.Name, "submissions") }

// Savepoints is the folder in storage that holds its savepoints, which outlive every submission.
func (t Topology) Savepoints() string { return path.Join(t.Role, t.Env, t.Name, "savepoints") }

// Folder gives one submission's folder.
func (t Topology) Folder(submission string) Folder {
	return Folder(path.Join(t.Submissions(), submission))
}

// A Folder holds all of one submission's files.
type Folder string

// Program is the topology's executable.
func (f Folder) Program() string { return string(f) + "/program" }

// Spec is the file that holds the Spec.
func (f Folder) Spec() string { return string(f) + "/spec.json" }

// Plans holds the physical plans.
func (f Folder) Plans() string { return string(f) + "/plans" }

// Plan names a plan. The term keeps apart the plans of a deposed master and of its successor.
func (f Folder) Plan(epoch, term int) string {
	return fmt.Sprintf("%s/%08d-t%d.json", f.Plans(), epoch, term)
}

// Checkpoints holds a folder for each checkpoint.
func (f Folder) Checkpoints() string { return string(f) + "/checkpoints" }

// Masters holds the Location of the latest master, for use while the state manager is away.
func (f Folder) Masters() string { return string(f) + "/masters" }

// Master names the Location of one term's master. The names sort by term.
func (f Folder) Master(term int) string { return fmt.Sprintf("%s/%08d.json", f.Masters(), term) }

// Dump names the stack of an instance that one of the autopilot's actions restarted.
func (f Folder) Dump(action int, of plan.Instance) string {
	return fmt.Sprintf("%s/dumps/%d-%s.txt", f, action, of)
}

// Reservations holds the ranges that at-most-once spouts have claimed.
func (f Folder) Reservations() string { return string(f) + "/reservations" }

// Fences holds a file for each attempt that may no longer reserve.
func (f Folder) Fences() string { return string(f) + "/fences" }

// Fence is the file whose existence ends an attempt's right to reserve. The names sort by attempt.
func (f Folder) Fence(attempt int) string { return fmt.Sprintf("%s/%08d", f.Fences(), attempt) }
