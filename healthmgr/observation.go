package healthmgr

import "time"

// An Observation is a topology as its metrics show it over about the last second. Rates are a second.
type Observation struct {
	State State
	// Generation changes whenever a change of plan or a restore makes earlier measurements misleading.
	Generation int
	Components []Component // each after all that feed it
	Containers []Container
	Cluster    Cluster

	// Change is how the autopilot's latest action stands.
	Change Change

	Crashes int    // restores since the last commit
	Failure string // the cause of the last, with its source position

	Overdue      time.Duration // how much later than its interval the next commit is
	OverdueCause string

	TimeHeld      time.Duration // for how long one split has held event time back, while others have gone on
	TimeHeldCause string
}

// State is what a topology is doing.
type State int

// The states. The autopilot acts only on a topology that is Running.
const (
	Recovering State = iota // or starting
	Running
	Changing // by somebody else's order
	Paused
	Finished
)

// A Component is a spout or a bolt.
type Component struct {
	Name string
	// Keyed says that each tuple must go to one certain instance, so that the busiest sets the pace of all.
	Keyed bool
	// MaxParallelism is the most instances that can have work, and MaxCause says why, as in "it has 7 splits".
	MaxParallelism int
	MaxCause       string
	Declared       Resources // what its author says that an instance needs
	Instances      []Instance
	Inputs         []Input  // none for a spout
	Backlog        *Backlog // nil for a bolt, and for a spout that cannot tell

	// Shards holds the shares of its tuples that go to its busiest key groups, largest first; a few dozen are
	// enough. It is nil if the component has no key groups to deal.
	Shards []float64
	HotKey string // the commonest key of the busiest group, if one stands out
}

// An Input is all the streams from one component to another.
type Input struct {
	From int     // in Observation.Components
	Rate float64 // sent
}

// A Backlog is a spout's unread input.
type Backlog struct {
	Missing  bool // the source should have told, and has not
	Tuples   float64
	Lag      float64 // seconds that the oldest has waited
	Arriving float64 // rate
}

// An Instance is one of a component's.
type Instance struct {
	Container int // in Observation.Containers
	Missing   bool
	Rate      float64 // tuples finished
	Errors    float64
	Timers    float64 // fired
	Busy      float64 // share of the time
	Blocked   float64 // share of the time, on output
	Queue     float64 // seconds of work that wait for it in the stream manager
	Retrying  bool    // its error policy is at work on the tuple at hand
}

// A Container is a worker process.
type Container struct {
	ID   int
	Node string
	// Reserved is zero where nothing is reserved.
	Used, Reserved Resources
	CPUWait        float64 // cores that it would have used, had they been free
	Cores          float64 // of its node; 0 if unknown
	IdleCores      float64
}

// Resources is an amount of a node.
type Resources struct {
	CPU    float64 `json:"cpu"`    // cores
	Memory float64 `json:"memory"` // bytes
}

// A Cluster is the room that there is to grow into.
type Cluster struct {
	InstancesPerContainer int
	ContainerSize         Resources // of a new container; zero if only the number of instances counts
	Nodes                 []Node    // none if the scheduler has yet to say
}

// A Node is a machine of the cluster.
type Node struct {
	Name string
	Room int // for new containers, or Unlimited
}

// Unlimited is the room where nothing is reserved.
const Unlimited = 1 << 20

// A Change is the progress of an action. The zero Change is one that is under way.
type Change struct {
	Done   bool
	Error  string // it has been given up, and nothing has changed
	NoRoom bool   // that was for lack of room
	Note   string // for the journal
}

// IsSpout reports whether tuples enter the topology at this component.
func (c *Component) IsSpout() bool { return len(c.Inputs) == 0 }
