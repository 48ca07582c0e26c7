package tmaster

import (
	"context"
	"time"

	"github.com/egret-stream/egret/healthmgr"
	"github.com/egret-stream/egret/internal/control"
	"github.com/egret-stream/egret/internal/record"
)

type pilot struct{}
type kind struct {
	Diagnosis, Action string
	Outcome           healthmgr.Outcome
}

func newPilot(*reign) (*pilot, error)                                   { return nil, nil }
func (p *pilot) step()                                                  {}
func (p *pilot) stop()                                                  {}
func (p *pilot) conclude()                                              {}
func (p *pilot) manages() bool                                          { return false }
func (p *pilot) status() *control.Autopilot                             { return nil }
func (p *pilot) tally() (map[kind]int, time.Time)                       { return nil, time.Now() }
func (p *pilot) noteManual(control.Note, map[string]int, time.Duration) {}
func (p *pilot) noteUpdate(control.UpdateRequest)                       {}
func (r *reign) applyPolicy(context.Context, record.Policy) error       { return nil }
func (r *reign) suspend(context.Context, control.SuspendRequest) error  { return nil }
func (r *reign) journal(context.Context, control.Note) error            { return nil }
