package admin

import (
	"bytes"
	"context"
	"debug/buildinfo"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/egret-stream/egret/internal/launch"
	"github.com/egret-stream/egret/internal/record"
	"github.com/egret-stream/egret/internal/secret"
	"github.com/egret-stream/egret/internal/trust"
	"github.com/egret-stream/egret/scheduler"
)

// A release is a submission with what the scheduler needs in order to run it.
type release struct {
	launch.Submission
	executable []byte
	secrets    map[string]string
}

// lookUpSecrets gives the secrets of earlier, with the named ones added or replaced from the environment.
func lookUpSecrets(names []string, earlier map[string]string) (map[string]string, error) {
	secrets := map[string]string{}
	maps.Copy(secrets, earlier)
	for _, name := range names {
		if err := launch.CheckSecretName(name); err != nil {
			return nil, fmt.Errorf("--secret: %w", err)
		}
		if secrets[name] = os.Getenv(name); secrets[name] == "" {
			return nil, fmt.Errorf("--secret %s: that variable is not set, or is empty; export it first", name)
		}
	}
	return secrets, nil
}

// assemble builds a request's program and asks it for its topology, with the secrets that its containers will have.
func (c *Client) assemble(ctx context.Context, request SubmitRequest, earlier map[string]string) (r release, d *launch.Description, err error) {
	if r.secrets, err = lookUpSecrets(request.Secrets, earlier); err != nil {
		return r, nil, err
	}
	p := request.Program
	r.Spec.Program = record.Program{Args: p.Args, Env: p.Env, Dir: p.dir, Secrets: slices.Sorted(maps.Keys(r.secrets))}
	if p.dir == "" {
		r.Spec.Program.Dir, _ = os.Getwd() // without one, relative paths mean nothing here either
	}
	p.submitted, p.config, p.secrets = true, request.Config, r.Spec.Program.Secrets
	p.Env = maps.Clone(r.secrets)
	maps.Copy(p.Env, request.Program.Env)
	if d, r.executable, err = p.load(ctx, c.Config.Platform, c.Progress); err != nil {
		if filter := secret.NewFilter(slices.Collect(maps.Values(r.secrets))...); filter.Finds(err.Error()) {
			err = errors.New(filter.Hide(err.Error()))
		}
		return r, nil, err
	}
	r.Spec.Version, r.Spec.Revision = d.Version, revisionOf(ctx, p.Path, r.executable)
	return r, d, nil
}

// checkSecrets refuses a release that would store a secret where others can read it.
func (r release) checkSecrets() error {
	spec := r.Spec
	spec.Program.Dir = "" // a password may well be a word of a path
	for _, name := range spec.Program.Secrets {
		filter := secret.NewFilter(r.secrets[name])
		for _, place := range []struct {
			what  string
			value any
		}{{"arguments", spec.Program.Args}, {"configuration", spec.Logical.Config}, {"policy", spec.Policy.Text}} {
			if filter.Finds(fmt.Sprint(place.value)) {
				return fmt.Errorf("the value of the secret %s is in the topology's %s, which all who can read jobs or storage "+
					"can see; have the code that needs it read the environment variable", name, place.what)
			}
		}
	}
	return nil
}

// revisionOf gives the commit that a program was built from, with "+" if it had changes, or "" if that is unknown.
func revisionOf(ctx context.Context, path string, executable []byte) string {
	mark := func(commit string, modified bool) string {
		if commit = commit[:min(len(commit), 12)]; modified && commit != "" {
			commit += "+"
		}
		return commit
	}
	if onDisk, _ := os.ReadFile(path); bytes.Equal(onDisk, executable) { // where a binary lies says nothing of its source
		settings := map[string]string{}
		if info, err := buildinfo.Read(bytes.NewReader(executable)); err == nil {
			for _, s := range info.Settings {
				settings[s.Key] = s.Value
			}
		}
		return mark(settings["vcs.revision"], settings["vcs.modified"] == "true")
	} else if onDisk != nil {
		path = filepath.Dir(path)
	}
	git := func(args ...string) string {
		cmd := exec.CommandContext(ctx, "git", append([]string{"--no-optional-locks"}, args...)...)
		cmd.Dir = path
		output, err := cmd.Output()
		if err != nil {
			return ""
		}
		return strings.TrimSpace(string(output))
	}
	return mark(git("rev-parse", "HEAD"), git("status", "--porcelain", "--untracked-files=no") != "")
}

// upload stores a release's program, and describes the job that will run it.
func (c *Client) upload(ctx context.Context, r release) (scheduler.Job, error) {
	program, err := c.Storage.PutProgram(ctx, r.Topology.Folder(r.ID).Program(), r.executable)
	if err != nil {
		return scheduler.Job{}, err
	}
	p := r.Spec.Program
	job := scheduler.Job{Name: r.Topology.Job(), Command: program.Path, Args: p.Args, Env: map[string]string{}, Containers: launch.Containers(r.Packing)}
	job.Download, job.Labels = c.download(program), labels(r.Topology)
	maps.Copy(job.Env, p.Env)
	job.Env[launch.EnvJob] = string(record.Encode(&launch.Job{
		Cluster: c.Config, Topology: r.Topology, Submission: r.ID, Dir: p.Dir, Secrets: p.Secrets,
	}))
	all, master := c.Config.ForContainers()
	secrets := launch.Secrets{Key: trust.New(), Credentials: all, User: r.secrets}
	job.Secrets, job.Private = secrets.Env(master)
	job.Keys = clientKeys(r.ID, secrets.Key)
	return job, nil
}

// schedule submits a job that upload has described.
func (c *Client) schedule(ctx context.Context, name string, job scheduler.Job) error {
	if err := c.Scheduler.Submit(ctx, job); err != nil {
		return err
	}
	for role, key := range job.Keys {
		c.keepKey(c.keyID(name, role), key)
	}
	return nil
}
