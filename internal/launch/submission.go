package launch

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/egret-stream/egret/internal/checkpoint"
	"github.com/egret-stream/egret/internal/plan"
	"github.com/egret-stream/egret/internal/record"
	"github.com/egret-stream/egret/internal/statemgr"
	"github.com/egret-stream/egret/internal/storage"
)

// A Submission is all that a new topology starts from.
type Submission struct {
	Topology record.Topology
	ID       string // from NewID
	Spec     record.Spec
	Packing  plan.Packing
	Paused   bool
	Restore  *checkpoint.Checkpoint // may be nil
}

// NewID makes a submission's id. Ids sort by age.
func NewID() string {
	return time.Now().UTC().Format("20060102-150405") + "-" + strings.ToLower(rand.Text()[:6])
}

// Store writes a submission's files and then its record, which fails with statemgr.ErrExists if the name is taken.
// The checkpoint to restore is checked and copied, so the topology never depends on the original. After an error,
// the caller deletes the submission's folder.
func (s Submission) Store(ctx context.Context, state statemgr.Manager, files storage.Storage) error {
	r := &record.Record{Paused: s.Paused}
	if err := s.storeFiles(ctx, files, r); err != nil {
		return err
	}
	_, err := state.Create(ctx, s.Topology.Node(), record.Encode(r))
	return err
}

// Succeed is Store for a submission that takes the place of one whose job has ended, and that has left a record.
func (s Submission) Succeed(ctx context.Context, state statemgr.Manager, files storage.Storage, left *record.Record) error {
	r := &record.Record{Paused: left.Paused, Activated: left.Activated, Restores: left.Restores, LastEpoch: left.LastEpoch, OnTrial: true}
	if !left.Published() {
		r.Unsettled = append(slices.Clone(left.Unsettled), left.Submission)
	}
	if err := s.storeFiles(ctx, files, r); err != nil {
		return err
	}
	present, version, err := record.Get[record.Record](ctx, state, s.Topology.Node())
	if err == nil && (present.Submission != left.Submission || present.Revision != left.Revision) {
		err = fmt.Errorf("%s: %w", s.Topology.Name, statemgr.ErrConflict)
	} else if err == nil {
		_, err = state.Put(ctx, s.Topology.Node(), record.Encode(r), version)
	}
	return err
}

// FirstCommit gives the least id of a checkpoint that the submission takes itself.
func (s Submission) FirstCommit() uint64 {
	if s.Restore != nil {
		return 2
	}
	return 1
}

// storeFiles writes the submission's files, and fills in its record.
func (s Submission) storeFiles(ctx context.Context, files storage.Storage, r *record.Record) error {
	folder, now := s.Topology.Folder(s.ID), time.Now()
	r.LastEpoch++
	r.Submission, r.Attempt, r.Phase, r.Since, r.Plan = s.ID, 1, record.Stopping, now, folder.Plan(r.LastEpoch, 0)
	layout := plan.Layout{Splits: map[string][]string{}}
	if s.Restore != nil {
		if err := s.Restore.Fits(s.Spec.Logical); err != nil {
			return fmt.Errorf("the savepoint does not fit %s: %w", s.Topology.Name, err)
		}
		first := record.Checkpoint{ID: 1, Folder: folder.Checkpoints() + "/" + checkpoint.Folder(1, 0), Time: now}
		if err := s.Restore.Copy(ctx, files, first.Folder); err != nil {
			return err
		}
		r.Marker.ID, r.Checkpoints = first.ID, []record.Checkpoint{first}
		for _, c := range s.Restore.Components {
			if i := s.Spec.Logical.Index(c.Name); i >= 0 && s.Spec.Logical.Components[i].Kind == plan.Spout {
				layout.Splits[c.Name] = c.Splits
			}
		}
	}
	physical := plan.Place(s.Spec.Logical, s.Packing, layout)
	physical.Epoch, r.LastTask = r.LastEpoch, physical.LastTask()
	for _, id := range s.Packing.IDs() {
		r.LastContainer = max(r.LastContainer, id)
	}
	if err := files.Put(ctx, folder.Spec(), record.Encode(&s.Spec)); err != nil {
		return err
	}
	return files.Put(ctx, r.Plan, record.Encode(physical))
}
