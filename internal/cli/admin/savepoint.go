package admin

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/egret-stream/egret/internal/checkpoint"
	"github.com/egret-stream/egret/internal/control"
	"github.com/egret-stream/egret/internal/launch"
	"github.com/egret-stream/egret/internal/plan"
)

// Savepoint stores a full copy of a topology's state, and gives its address. For a topology that has ended, it is a
// copy of the last checkpoint.
func (c *Client) Savepoint(ctx context.Context, name string) (string, error) {
	saved, err := ask(ctx, c, name, control.Savepoint, struct{}{}, "the savepoint to be written")
	if _, ended := errors.AsType[*EndedError](err); !ended {
		return saved.Address, err
	}
	r, err := c.Record(ctx, name)
	if err != nil {
		return "", err
	}
	if len(r.Checkpoints) == 0 {
		return "", fmt.Errorf("%s has %s without a checkpoint, so there is no state to save", name, r.Phase)
	}
	last, err := c.lastState(ctx, r)
	if err != nil {
		return "", err
	}
	return c.save(ctx, name, last)
}

// save copies a checkpoint to a new savepoint.
func (c *Client) save(ctx context.Context, name string, last *checkpoint.Checkpoint) (string, error) {
	const copying = "copying the last checkpoint"
	c.Progress.report(copying)
	folder := path.Join(c.Topology(name).Savepoints(), launch.NewID())
	if err := last.Copy(ctx, c.Storage, folder); err != nil {
		if ctx.Err() != nil {
			err = gaveUp(ctx, name, copying)
		}
		return "", errors.Join(err, c.Storage.Delete(context.WithoutCancel(ctx), folder))
	}
	return c.Storage.Address(folder), nil
}

// A Snapshot is stored state from which a topology can be submitted.
type Snapshot struct {
	Kind    string    `json:"kind"` // savepoint or checkpoint
	Time    time.Time `json:"time,omitzero"`
	Bytes   int64     `json:"bytes"` // of the state
	Address string    `json:"address"`
	Damage  string    `json:"damage,omitempty"` // why its manifest cannot be read
}

// Snapshots lists a name's savepoints, and the checkpoints of all its submissions, oldest first. It reads storage alone.
func (c *Client) Snapshots(ctx context.Context, name string) ([]Snapshot, error) {
	if err := plan.CheckName("topology", name); err != nil {
		return nil, err
	}
	checkpoints, err := c.snapshotsIn(ctx, "checkpoint", c.Topology(name).Submissions())
	if err != nil {
		return nil, err
	}
	savepoints, err := c.snapshotsIn(ctx, "savepoint", c.Topology(name).Savepoints())
	all := append(checkpoints, savepoints...)
	slices.SortStableFunc(all, func(a, b Snapshot) int { return a.Time.Compare(b.Time) })
	return all, err
}

func (c *Client) snapshotsIn(ctx context.Context, kind, parent string) ([]Snapshot, error) {
	folders, err := checkpoint.Find(ctx, c.Storage, parent)
	if err != nil {
		return nil, err
	}
	found := []Snapshot{}
	for _, folder := range folders {
		s := Snapshot{Kind: kind, Address: c.Storage.Address(folder)}
		opened, err := checkpoint.Open(ctx, c.Storage, folder)
		if damaged, ok := errors.AsType[*checkpoint.DamagedError](err); ok {
			if still, err := checkpoint.Find(ctx, c.Storage, folder); err == nil && len(still) == 0 {
				continue // the master has just dropped it
			}
			s.Damage = damaged.Error()
		} else if err != nil {
			return nil, err
		} else {
			s.Time = opened.Time
			s.Bytes, _ = opened.Size()
		}
		found = append(found, s)
	}
	return found, nil
}

// lastCheckpoint gives the address of the newest checkpoint of any submission of a name, or "".
func (c *Client) lastCheckpoint(ctx context.Context, name string) (string, error) {
	found, err := c.snapshotsIn(ctx, "checkpoint", c.Topology(name).Submissions())
	if len(found) == 0 {
		return "", err
	}
	return slices.MaxFunc(found, func(a, b Snapshot) int { return a.Time.Compare(b.Time) }).Address, nil
}

// openCheckpoint opens a savepoint or checkpoint, in any storage, by the URL or path of its folder or its manifest.
func (c *Client) openCheckpoint(ctx context.Context, address string) (*checkpoint.Checkpoint, error) {
	var (
		u   = &url.URL{Scheme: "file"}
		err error
	)
	if strings.Contains(address, "://") {
		u, err = url.Parse(address)
	} else if u.Path, err = filepath.Abs(address); err == nil {
		if target, err := filepath.EvalSymlinks(u.Path); err == nil { // storage follows no link out of its folder
			u.Path = target
		}
	}
	if err != nil {
		return nil, fmt.Errorf("cannot restore %s: %w", address, err)
	}
	// A checkpoint needs files of its neighbours, so the storage starts one folder up.
	folder := strings.TrimSuffix(path.Clean(u.Path), "/manifest.json")
	u.Path, u.RawPath = path.Dir(folder), ""
	files, err := c.Config.OpenStorage(u.String())
	if err != nil {
		return nil, fmt.Errorf("cannot restore %s: %w", address, err)
	}
	opened, err := checkpoint.Open(ctx, files, path.Base(folder))
	if err != nil {
		return nil, fmt.Errorf("cannot restore: %w; `egret savepoint --list` shows what can be restored", err)
	}
	return opened, nil
}

// checkRestore reads all of a checkpoint, which may be nil, as a restore would.
func checkRestore(ctx context.Context, from *checkpoint.Checkpoint) error {
	if from == nil {
		return nil
	}
	for _, component := range from.Components {
		err := from.Read(ctx, component.Name, func(int) bool { return true }, func(int, []byte) error { return nil })
		if err != nil {
			return fmt.Errorf("cannot restore: %w", err)
		}
	}
	return nil
}
