// Package wire owns the conversation between a master and its containers, and the greeting that opens every
// connection within a topology.
//
// The conversation is of states, not of commands. The master sends the whole of what it wants, and a container the
// whole of how it stands, so a message that is repeated or lost, or a master that is new, needs no special care.
package wire

import (
	"time"

	"github.com/egret-stream/egret/internal/checkpoint"
	"github.com/egret-stream/egret/internal/plan"
	"github.com/egret-stream/egret/internal/record"
	"github.com/egret-stream/egret/metricsmgr"
)

// HeartbeatInterval is the longest that either side stays silent.
const HeartbeatInterval = time.Second

// LeaveTime is how long a process holds on after SIGTERM, which is a little less than schedulers allow it.
const LeaveTime = 25 * time.Second

// Hello is a container's first message.
type Hello struct {
	record.Member
	Fingerprint string // of the logical plan that its program built
	Admitted    bool   // some master has accepted this incarnation before
}

// A Directive is what the master wants of one container. It is sent on every change, and in reply to heartbeats.
type Directive struct {
	Revision int  // of the record; a container ignores one that is older than its last
	Exit     bool // another incarnation has taken this one's place, or it is leaving and need not wait
	Attempt  int
	Run      bool // false while the attempt's containers are being gathered

	// Epoch names the plan to run, and NextEpoch, unless 0, the one to prepare for. Plans holds those of the
	// two that this connection has not carried before.
	Epoch, NextEpoch int
	Plans            []*plan.Physical
	Peers            map[int]string // the address of each member

	Marker    record.Marker
	Committed record.Checkpoint // until Run, and for as long as any container is loading, the one to restore
	Paused    bool
	Activated time.Time
	Config    plan.Config
}

// A Report is how a container stands. It is sent on every change, and as a heartbeat.
type Report struct {
	Revision int // of the last directive that its tasks have obeyed
	Attempt  int // it runs nothing of any earlier one

	Leaving bool // it has been told to end, and waits for its instances to be moved

	Ready    bool   // its tasks have loaded their state, and it is connected to its peers
	Prepared int    // the epoch that it is ready to switch to
	Passed   uint64 // the last marker that all its tasks have acted on, and received all shards for
	Progress uint64 // grows while tasks that have yet to pass the marker get work done

	Durable uint64            // the last checkpoint that all its tasks have stored
	Parts   []checkpoint.Part // of that checkpoint, until it is committed
	Storage string            // why storing fails, if it does
	Publish string            // why a sink cannot publish, if it cannot

	Ended   bool // its spouts have read all of their splits
	Settled bool // its leaving spouts have no tuples in flight

	Broken  map[int]string  // the peers to which a connection has failed, and how
	Failure *record.Failure // the first of this attempt

	// A task that was to join with the plan of epoch Unprepared has failed, which harms nothing that runs.
	Unprepared int
	Cause      *record.Failure

	Stats *Stats // in heartbeats only
}

// Stats are a container's measurements. Durations and counts are totals since the start of its process or task.
type Stats struct {
	Attempt int           // that Tasks belong to
	Uptime  time.Duration // the clock against which the totals are differenced
	CPU     time.Duration
	CPUWait time.Duration // runnable, and without a core
	Memory  int64
	Cores   int     // of the machine
	Idle    float64 // seconds that the machine's cores have been idle, or negative if unknown
	Tasks   []TaskStats
	Samples []metricsmgr.Sample
}

// TaskStats are one task's measurements.
type TaskStats struct {
	ID        plan.TaskID
	Component int
	Index     int

	In, Errors uint64
	Out        []uint64 // by stream
	Sent       []uint64 // by the component that they went to, counting each copy

	Busy, Idle, Blocked, Aligning time.Duration

	QueuedTuples, QueuedBytes int64
	QueuedTime                time.Duration // at the task's present pace

	Keys int // in its state, at the last checkpoint

	Switches int            // that the task has been through
	Shards   map[int]uint64 // tuples of each shard since the last of them
	HotKeys  []HotKey

	// Of spouts whose source tells its backlog. Arrived tuples came to the source during Watched.
	Tells   bool // the source can tell
	Told    bool // and has done so lately
	Backlog int64
	Lag     time.Duration
	Arrived float64
	Watched time.Duration
	Splits  int // that have yet to end

	// Of tasks that go by event time, in Unix nanoseconds, which are the least int64 while they are unknown.
	Watermark int64
	Newest    int64 // that a spout has read
	Laggard   *Laggard
	Late      uint64
	Fired     uint64 // timers

	Acked, Failed   uint64
	CompleteLatency time.Duration // summed over Acked

	Stuck    time.Duration // busy, since it last finished a tuple or waited
	Stack    string        // if that is long
	Retrying int           // tuples that have failed, and are being tried again
	Mishaps  []Mishap      // the recent ones

	SwitchPause time.Duration // the longest that a shard waited in the last switch
}

// A Laggard is the split that is furthest behind in event time, among those of a task that are not idle.
type Laggard struct {
	Split  string
	Newest int64
}

// A HotKey is a key with a large share of one task's tuples.
type HotKey struct {
	Key   string
	Shard int
	Share float64
}
