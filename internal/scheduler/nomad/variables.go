package nomad

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/hashicorp/nomad/api"

	"github.com/egret-stream/egret/internal/scheduler/check"
	"github.com/egret-stream/egret/internal/scheduler/fetch"
	"github.com/egret-stream/egret/scheduler"
)

// Nomad lets every task of a job read jobsPrefix+JOB, and those of one group jobsPrefix+JOB/GROUP, with no policy.
// A key's name comes before its job's, so that a policy can grant one name for all jobs.
const (
	jobsPrefix = "nomad/jobs/"
	keysPrefix = "egret/keys/"
	keyItem    = "key"
)

func secretsPath(job string) string            { return jobsPrefix + job }
func privatePath(job, container string) string { return jobsPrefix + job + "/" + container }
func keyPath(job, name string) string          { return keysPrefix + name + "/" + job }

// variablesOf returns a job's Nomad Variables, by path. Nomad refuses an empty one.
func variablesOf(job scheduler.Job) map[string]api.VariableItems {
	variables := map[string]api.VariableItems{secretsPath(job.Name): job.Secrets}
	for container, private := range job.Private {
		variables[privatePath(job.Name, container)] = private
	}
	for name, key := range job.Keys {
		variables[keyPath(job.Name, name)] = api.VariableItems{keyItem: key}
	}
	maps.DeleteFunc(variables, func(_ string, items api.VariableItems) bool { return len(items) == 0 })
	return variables
}

// environmentPaths lists the variables that are to reach a container's environment.
func environmentPaths(job scheduler.Job) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(variablesOf(job))), func(p string) bool {
		return !strings.HasPrefix(p, jobsPrefix)
	})
}

// secretTemplates puts a container's variables into its environment, the later winning. Nomad reads the rendered
// file with JSON's escapes and does not interpolate it, so every value arrives as it is.
func secretTemplates(job *api.Job, container string) []*api.Template {
	var text strings.Builder
	have := strings.Fields(job.Meta[metaVariables])
	for _, p := range []string{secretsPath(*job.ID), privatePath(*job.ID, container)} {
		if slices.Contains(have, p) {
			fmt.Fprintf(&text, "{{ with nomadVar %q }}{{ range .Tuples }}{{ .K }}={{ toJSON .V }}\n{{ end }}{{ end }}", p)
		}
	}
	if text.Len() == 0 {
		return nil
	}
	return []*api.Template{{
		EmbeddedTmpl: new(text.String()), DestPath: new("secrets/env"), Perms: new("0600"), Envvars: new(true),
		ChangeMode: new("noop"),
		Once:       new(true), // a template that keeps watching kills its task if the servers stay away for long
	}}
}

// Secrets implements [scheduler.Scheduler].
func (s *Scheduler) Secrets(ctx context.Context, job string) (map[string]string, error) {
	if _, err := s.find(ctx, job); err != nil {
		return nil, err
	}
	secrets, err := s.readVariable(ctx, secretsPath(job))
	if err != nil {
		return nil, fmt.Errorf("read the secrets of job %s: %w", job, err)
	}
	return fetch.Unwrap(secrets), nil
}

// Key implements [scheduler.Scheduler].
func (s *Scheduler) Key(ctx context.Context, job, name string) (string, error) {
	var items api.VariableItems
	var err error
	if check.JobName(job) && check.ShortName(name) {
		items, err = s.readVariable(ctx, keyPath(job, name))
	}
	if err == nil && items == nil {
		err = scheduler.ErrNotFound
	}
	if err != nil {
		return "", fmt.Errorf("job %s, key %q: %w", job, name, err)
	}
	return items[keyItem], nil
}

// readVariable returns nil if there is no such variable.
func (s *Scheduler) readVariable(ctx context.Context, path string) (api.VariableItems, error) {
	variable, err := get(ctx, s, onVariable("read", path), func(q *api.QueryOptions) (*api.Variable, *api.QueryMeta, error) {
		return s.client.Variables().Peek(path, q)
	})
	if variable == nil {
		return nil, err
	}
	return variable.Items, nil
}

// storeVariables replaces whatever an earlier job of the name has left. The caller must have registered the job.
func (s *Scheduler) storeVariables(ctx context.Context, job scheduler.Job, owner *api.Job) error {
	if err := s.dropVariables(ctx, job.Name, owner); err != nil {
		return err
	}
	for path, items := range variablesOf(job) {
		err := s.call(ctx, onVariable("write", path), func(ctx context.Context) error {
			_, _, err := s.client.Variables().Create(&api.Variable{Path: path, Items: items}, write(ctx))
			return err
		})
		if err != nil {
			return fmt.Errorf("store the secrets of job %s: %w", job.Name, err)
		}
	}
	return nil
}

// dropVariables deletes the variables of a name, unless a job other than owner, which may be nil, has that name.
// It lists them before it looks at the job, and deletes only those versions, so a successor's are safe.
func (s *Scheduler) dropVariables(ctx context.Context, name string, owner *api.Job) error {
	variables, err := s.listVariables(ctx, name)
	if len(variables) == 0 {
		return err
	}
	if now, err := s.fetch(ctx, name); err != nil || now != nil && !sameSubmission(now, owner) {
		return err
	}
	for _, v := range variables {
		err := s.call(ctx, onVariable("destroy", v.Path), func(ctx context.Context) error {
			_, err := s.client.Variables().CheckedDelete(v.Path, v.ModifyIndex, write(ctx))
			if _, replaced := errors.AsType[api.ErrCASConflict](err); replaced {
				return nil
			}
			return err
		})
		if err != nil {
			return fmt.Errorf("delete the secrets of job %s: %w", name, err)
		}
	}
	return nil
}

func (s *Scheduler) listVariables(ctx context.Context, job string) (all []*api.VariableMetadata, _ error) {
	for _, prefix := range []string{secretsPath(job), keysPrefix} {
		needed := onVariable("list", prefix+"*")
		listed, err := get(ctx, s, needed, func(q *api.QueryOptions) ([]*api.VariableMetadata, *api.QueryMeta, error) {
			return s.client.Variables().PrefixList(prefix, q)
		})
		if err != nil {
			return nil, fmt.Errorf("list the secrets of job %s: %w", job, err)
		}
		for _, v := range listed {
			isKey, _ := path.Match(keyPath(job, "*"), v.Path)
			if isKey || v.Path == secretsPath(job) || path.Dir(v.Path) == secretsPath(job) {
				all = append(all, v)
			}
		}
	}
	return all, nil
}
