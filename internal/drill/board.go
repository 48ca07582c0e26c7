package drill

import (
	"context"
	"fmt"
	"time"

	"github.com/egret-stream/egret/internal/plan"
	"github.com/egret-stream/egret/internal/record"
	"github.com/egret-stream/egret/internal/sim/scenario"
	"github.com/egret-stream/egret/internal/storage"
)

// masterAway is how long a killed master stays away, unless its event lasts longer.
const masterAway = 10 * time.Second

// A board is the folder in storage through which a drill speaks to its topology's processes.
type board struct {
	storage storage.Storage
	folder  string
}

// A script is all that a process needs to build the topology.
type script struct {
	Scenario *scenario.Scenario `json:"scenario"`
	Instance plan.Resources     `json:"instance"`
}

// A cue sets off an event that a process cannot work out from the script and its instances' clock.
type cue struct {
	Time time.Time `json:"time"`
	Node string    `json:"node,omitempty"` // that turns slow
}

// cued lists the events that need a cue, by their positions. Cues are posted in that order.
func cued(s *scenario.Scenario) (events []int) {
	for i, e := range s.Events {
		if e.Slow != nil || e.Kill != "" {
			events = append(events, i)
		}
	}
	return events
}

func (b board) scriptFile() string       { return b.folder + "/script.json" }
func (b board) cueFile(event int) string { return fmt.Sprintf("%s/cue-%d.json", b.folder, event) }

func (b board) postScript(ctx context.Context, s script) error {
	return b.storage.Put(ctx, b.scriptFile(), record.Encode(&s))
}

func (b board) postCue(ctx context.Context, event int, c cue) error {
	return b.storage.Put(ctx, b.cueFile(event), record.Encode(&c))
}

func (b board) script(ctx context.Context) (*script, error) {
	return record.Read[script](ctx, b.storage, b.scriptFile())
}

func (b board) cue(ctx context.Context, event int) (*cue, error) {
	return record.Read[cue](ctx, b.storage, b.cueFile(event))
}
