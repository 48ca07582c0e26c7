package plan

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/egret-stream/egret/internal/yamlfile"
)

// Config holds a topology's settings as text. A key of the form "component:key" applies to that component alone.
// Keys that start with "egret." are the engine's; all others are the user's.
type Config map[string]string

// The engine's keys.
const (
	KeyCheckpointInterval  = "egret.checkpoint_interval"
	KeyCheckpointsRetained = "egret.checkpoints_retained"
	KeyHeartbeatTimeout    = "egret.heartbeat_timeout"
	KeyMarkerTimeout       = "egret.marker_timeout"
	KeyPrepareTimeout      = "egret.prepare_timeout"
	KeyMessageTimeout      = "egret.message_timeout"
	KeyMaxSpoutPending     = "egret.max_spout_pending"
	KeyPacking             = "egret.packing"
	KeyIsolation           = "egret.isolation"
	KeyProcessTimeout      = "egret.process_timeout"
)

// The values of KeyPacking.
const (
	RoundRobin         = "round-robin"
	FirstFitDecreasing = "first-fit-decreasing"
)

// The values of KeyIsolation.
const (
	Goroutine = "goroutine"
	Process   = "process"
)

// Settings are the values of the engine's keys.
type Settings struct {
	CheckpointInterval  time.Duration
	CheckpointsRetained int
	HeartbeatTimeout    time.Duration // a container that is silent for so long is lost
	MarkerTimeout       time.Duration // a marker that makes no progress for so long causes a restore
	PrepareTimeout      time.Duration // a change whose containers take so long to come is dropped
	MessageTimeout      time.Duration // a tuple tree that is incomplete for so long fails
	MaxSpoutPending     int           // incomplete tuple trees of one spout instance
	Packing             string
	Isolation           string
	ProcessTimeout      time.Duration // a process that is silent for so long in a request has hung
}

// Get gives the value that a component sees.
func (c Config) Get(component, key string) (string, bool) {
	if v, ok := c[component+":"+key]; ok {
		return v, true
	}
	v, ok := c[key]
	return v, ok
}

// For gives all that a component sees, under plain keys.
func (c Config) For(component string) Config {
	seen := Config{}
	for key := range c {
		if key = strings.TrimPrefix(key, component+":"); !strings.Contains(key, ":") {
			seen[key], _ = c.Get(component, key)
		}
	}
	return seen
}

// With returns a copy of c in which overrides take precedence.
func (c Config) With(overrides Config) Config {
	merged := Config{}
	maps.Copy(merged, c)
	maps.Copy(merged, overrides)
	return merged
}

// Settings reads the engine's keys as a component sees them, or as the master does if component is empty.
// c must have passed CheckConfig.
func (c Config) Settings(component string) Settings {
	s := Settings{
		CheckpointInterval:  5 * time.Second,
		CheckpointsRetained: 3,
		HeartbeatTimeout:    10 * time.Second,
		MarkerTimeout:       2 * time.Minute,
		PrepareTimeout:      5 * time.Minute,
		MessageTimeout:      30 * time.Second,
		MaxSpoutPending:     10_000,
		Packing:             RoundRobin,
		Isolation:           Goroutine,
		ProcessTimeout:      30 * time.Second,
	}
	for key, set := range s.setters() {
		if v, ok := c.Get(component, key); ok {
			_ = set(v) // checked already
		}
	}
	return s
}

// CheckConfig refuses keys for components that the topology lacks, and wrong uses of the engine's keys.
func (l *Logical) CheckConfig(c Config) error {
	const maxBytes = 256 << 10 // the configuration lives in the topology's record
	setters := new(Settings).setters()
	var errs []error
	size := 0
	for _, full := range slices.Sorted(maps.Keys(c)) {
		size += len(full) + len(c[full])
		component, key, scoped := strings.Cut(full, ":")
		if !scoped {
			key = full
		}
		set, known := setters[key]
		switch {
		case key == "":
			errs = append(errs, fmt.Errorf("configuration key %q is empty; write KEY or COMPONENT:KEY", full))
		case scoped && l.Index(component) < 0:
			errs = append(errs, l.Unknown(component))
		case !strings.HasPrefix(key, "egret."):
		case !known:
			errs = append(errs, fmt.Errorf("unknown setting %q%s", key, yamlfile.Suggest(key, slices.Sorted(maps.Keys(setters)))))
		case scoped && !slices.Contains([]string{KeyMessageTimeout, KeyMaxSpoutPending, KeyIsolation, KeyProcessTimeout}, key):
			errs = append(errs, fmt.Errorf("%s applies to the whole topology; leave out %q", key, component+":"))
		default:
			if err := set(c[full]); err != nil {
				errs = append(errs, fmt.Errorf("%s is %q; %w", key, c[full], err))
			}
		}
	}
	if size > maxBytes {
		errs = append(errs, fmt.Errorf("the configuration has %d bytes, and the limit is %d; put large values in a file", size, maxBytes))
	}
	return errors.Join(errs...)
}

// Unknown is the error for a name that is not one of the topology's components.
func (l *Logical) Unknown(component string) error {
	return fmt.Errorf("%s has no component %q%s", l.Name, component, yamlfile.Suggest(component, l.Names()))
}

func (s *Settings) setters() map[string]func(string) error {
	duration := func(into *time.Duration, least time.Duration) func(string) error {
		return func(v string) (err error) {
			if *into, err = time.ParseDuration(v); err != nil || *into < least {
				return fmt.Errorf("write a duration of at least %v, such as 5s", least)
			}
			return nil
		}
	}
	count := func(into *int, most int) func(string) error {
		return func(v string) (err error) {
			if *into, err = strconv.Atoi(v); err != nil || *into < 1 || *into > most {
				return fmt.Errorf("write a whole number from 1 to %d", most)
			}
			return nil
		}
	}
	either := func(into *string, a, b string) func(string) error {
		return func(v string) error {
			if *into = v; v != a && v != b {
				return fmt.Errorf("write %s or %s", a, b)
			}
			return nil
		}
	}
	return map[string]func(string) error{
		KeyCheckpointInterval:  duration(&s.CheckpointInterval, 10*time.Millisecond),
		KeyCheckpointsRetained: count(&s.CheckpointsRetained, 1000),
		KeyHeartbeatTimeout:    duration(&s.HeartbeatTimeout, 2*time.Second),
		KeyMarkerTimeout:       duration(&s.MarkerTimeout, time.Second),
		KeyPrepareTimeout:      duration(&s.PrepareTimeout, time.Second),
		KeyMessageTimeout:      duration(&s.MessageTimeout, 10*time.Millisecond),
		KeyMaxSpoutPending:     count(&s.MaxSpoutPending, 100_000_000),
		KeyPacking:             either(&s.Packing, RoundRobin, FirstFitDecreasing),
		KeyIsolation:           either(&s.Isolation, Goroutine, Process),
		KeyProcessTimeout:      duration(&s.ProcessTimeout, 100*time.Millisecond),
	}
}
