package control

import "time"

// The calls that a worker container serves, each about one of its instances.
const (
	GetStack   Call[Probe, string] = "/api/v1/read/stack"
	GetProfile Call[Probe, []byte] = "/api/v1/read/profile" // in pprof's format, of the whole process
)

// MaxProfile is the longest that a profile may take.
const MaxProfile = 30 * time.Second

// ProfileLabel is the label of the samples in a profile that names the instance at work.
const ProfileLabel = "instance"

// A Probe looks into an instance.
type Probe struct {
	Instance string        `json:"instance"`
	For      time.Duration `json:"for,omitempty"` // of a profile
}
