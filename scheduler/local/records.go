package local

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/egret-stream/egret/scheduler"
)

// specFormat changes when an older program could misread a spec.
const specFormat = 1

// A spec is what a job should be running.
type spec struct {
	Format     int
	Version    uint64
	Command    string
	Args       []string
	Env        [][]byte // NAME=value, the last of a name winning; bytes, since inherited ones need not be UTF-8
	Secrets    map[string]string
	Private    map[string]map[string]string
	Keys       map[string]string
	Grace      time.Duration
	Containers []placement
}

// A state is what has become of one allocation.
type state struct {
	Running  bool
	Starts   int // failed ones too
	LastExit string
}

func newSpec(job scheduler.Job, placed []placement, grace time.Duration) spec {
	s := spec{Format: specFormat, Version: 1, Command: job.Command, Args: job.Args, Grace: grace, Containers: placed}
	s.Secrets, s.Private, s.Keys = job.Secrets, job.Private, job.Keys
	for _, variable := range os.Environ() {
		s.Env = append(s.Env, []byte(variable))
	}
	for name, value := range job.Env {
		s.Env = append(s.Env, []byte(name+"="+value))
	}
	return s
}

func (f *folder) readSpec() (spec, error) {
	data, err := f.root.ReadFile(specFile)
	if errors.Is(err, fs.ErrNotExist) || f.gone() {
		err = scheduler.ErrNotFound
	}
	if err != nil {
		return spec{}, fmt.Errorf("job %s: %w", f.job, err)
	}
	var s spec
	path := filepath.Join(f.root.Name(), specFile)
	if err := json.Unmarshal(data, &s); err != nil {
		return spec{}, fmt.Errorf("%s is damaged (%w); kill job %s and submit it again", path, err, f.job)
	}
	if s.Format != specFormat {
		return spec{}, fmt.Errorf("%s has format %d and this program reads format %d; use the version that "+
			"submitted job %s, or kill the job", path, s.Format, specFormat, f.job)
	}
	return s, nil
}

func (f *folder) readContainer(name string) (placement, error) {
	spec, err := f.readSpec()
	if err != nil {
		return placement{}, err
	}
	for _, c := range spec.Containers {
		if c.Name == name {
			return c, nil
		}
	}
	return placement{}, fmt.Errorf("job %s, container %q: %w", f.job, name, scheduler.ErrNotFound)
}

func (f *folder) changeSpec(ctx context.Context, change func(*spec) error) error {
	lock, err := f.lock(ctx, specLock, "update it", patience)
	if err != nil {
		return err
	}
	defer func() { _ = lock.Close() }()
	spec, err := f.readSpec()
	if err != nil {
		return err
	}
	if err := change(&spec); err != nil {
		return err
	}
	return f.writeSpec(spec)
}

func (f *folder) writeSpec(s spec) error {
	for _, c := range s.Containers {
		if err := f.root.MkdirAll(filepath.Join(logsDir, c.Name), 0o700); err != nil {
			return fmt.Errorf("job %s: %w", f.job, err)
		}
	}
	return f.replace(specFile, s, true)
}

// readStates returns the states by allocation. They are only a report, and not synced to disk, so a missing or
// damaged file means that nothing is known to have run.
func (f *folder) readStates() map[string]state {
	var states map[string]state
	data, err := f.root.ReadFile(statesFile)
	if err != nil || json.Unmarshal(data, &states) != nil || states == nil {
		return make(map[string]state)
	}
	return states
}

func (f *folder) writeStates(states map[string]state) error {
	return f.replace(statesFile, states, false)
}

// replace changes a file so that readers see all of the old or all of the new. The caller holds that file's lock.
func (f *folder) replace(name string, value any, durable bool) error {
	file, err := f.root.OpenFile(name+".new", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return fmt.Errorf("job %s: %w", f.job, err)
	}
	err = json.NewEncoder(file).Encode(value)
	if err == nil && durable {
		err = file.Sync()
	}
	if err = errors.Join(err, file.Close()); err == nil {
		err = f.root.Rename(name+".new", name)
	}
	if err != nil {
		return fmt.Errorf("job %s: %w", f.job, err)
	}
	return nil
}
