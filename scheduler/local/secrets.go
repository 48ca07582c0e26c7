package local

import (
	"context"
	"fmt"

	"github.com/egret-stream/egret/internal/scheduler/fetch"
	"github.com/egret-stream/egret/scheduler"
)

// Secrets implements [scheduler.Scheduler]. They are in the job's folder, which only its user can open.
func (s *Scheduler) Secrets(_ context.Context, job string) (map[string]string, error) {
	spec, err := s.specOf(job)
	return fetch.Unwrap(spec.Secrets), err
}

// Key implements [scheduler.Scheduler]. The job's user has the right to every key.
func (s *Scheduler) Key(_ context.Context, job, name string) (string, error) {
	spec, err := s.specOf(job)
	if err != nil {
		return "", err
	}
	key, ok := spec.Keys[name]
	if !ok {
		return "", fmt.Errorf("job %s, key %q: %w", job, name, scheduler.ErrNotFound)
	}
	return key, nil
}

func (s *Scheduler) specOf(job string) (spec, error) {
	f, err := s.open(job)
	if err != nil {
		return spec{}, err
	}
	defer f.close()
	return f.readSpec()
}
