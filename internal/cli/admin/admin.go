// Package admin owns what can be done to a cluster's topologies from outside: submitting, watching, changing and
// killing them. It prints nothing. An operation returns when its effect has taken place; if its context ends first,
// the error wraps the context's cause and says what the operation was waiting for.
package admin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/user"
	"sync"
	"time"

	"github.com/egret-stream/egret/internal/cluster"
	"github.com/egret-stream/egret/internal/plan"
	"github.com/egret-stream/egret/internal/record"
	"github.com/egret-stream/egret/internal/statemgr"
	"github.com/egret-stream/egret/internal/yamlfile"
)

// A Client operates on the topologies of one cluster, role and environment. It is safe for concurrent use if its
// Progress is. A program that uses a local cluster must call local.Supervise first.
type Client struct {
	*cluster.Cluster
	Progress Progress
	User     string // to whom the journal attributes changes

	keys *sync.Map // the copies of topologies' keys
}

// Progress hears, repeatedly, what an operation is doing, such as "waiting for a master". It may be nil.
type Progress func(doing string)

func (p Progress) report(doing string) {
	if p != nil {
		p(doing)
	}
}

// Open gives a client of cluster[/role[/env]], which the caller closes. It contacts no server.
func Open(spec string) (*Client, error) {
	config, err := cluster.Load(spec)
	if err != nil {
		return nil, err
	}
	return New(config)
}

// New is Open for a cluster that has no file.
func New(config cluster.Config) (*Client, error) {
	opened, err := config.Open()
	if err != nil {
		return nil, err
	}
	c := &Client{Cluster: opened, User: os.Getenv("USER"), keys: new(sync.Map)}
	if u, err := user.Current(); err == nil {
		c.User = u.Username
	}
	return c, nil
}

// Label is the shortest CLUSTER argument that means this client's cluster, role and environment.
func (c *Client) Label() string {
	switch config := c.Config; {
	case config.Env != "default":
		return config.Name + "/" + config.Role + "/" + config.Env
	case config.Role != "default":
		return config.Name + "/" + config.Role
	default:
		return config.Name
	}
}

// Topology gives the full name of one of the client's topologies.
func (c *Client) Topology(name string) record.Topology {
	return record.Topology{Role: c.Config.Role, Env: c.Config.Env, Name: name}
}

// Names lists the topologies that have been submitted and not killed.
func (c *Client) Names(ctx context.Context) ([]string, error) {
	return c.State.List(ctx, c.Topology("").Node())
}

// ErrNotFound is wrapped by the error for a name that no topology has.
var ErrNotFound = errors.New("no topology")

func (c *Client) notFound(ctx context.Context, name string) error {
	names, _ := c.Names(ctx) // they only improve the message
	return fmt.Errorf("%s has %w named %q%s", c.Label(), ErrNotFound, name, yamlfile.Suggest(name, names))
}

// An EndedError says that a topology cannot do what was asked, since it will never run again.
type EndedError struct {
	Name      string
	Killed    bool            // a kill has stopped it, and has yet to free its name
	Upgrading bool            // an upgrade has stopped it, and has yet to start the new code
	Failure   *record.Failure // set if it has failed
}

func (e *EndedError) Error() string {
	const wayOut = "to run it again, kill it and submit it"
	switch {
	case e.Upgrading:
		return e.Name + " is being upgraded; if that was interrupted, run the upgrade again"
	case e.Killed:
		return e.Name + " is being killed; if that was interrupted, run the kill again"
	case e.Failure != nil:
		return fmt.Sprintf("%s has failed: %v; %s", e.Name, e.Failure, wayOut)
	}
	return fmt.Sprintf("%s has finished; %s", e.Name, wayOut)
}

// checkAlive fails with an *EndedError if the record is of a topology that has ended.
func checkAlive(name string, r *record.Record) error {
	switch {
	case !r.Phase.Ended():
		return nil
	case r.Killed && r.Upgrading:
		return &EndedError{Name: name, Upgrading: true}
	case r.Phase == record.Finished:
		return &EndedError{Name: name, Killed: r.Killed}
	}
	return &EndedError{Name: name, Killed: r.Killed, Failure: failureOf(r)}
}

func failureOf(r *record.Record) *record.Failure {
	return cmp.Or(r.Failure, &record.Failure{Message: "no cause was recorded"})
}

// Record reads a topology's record.
func (c *Client) Record(ctx context.Context, name string) (*record.Record, error) {
	if err := plan.CheckName("topology", name); err != nil {
		return nil, err
	}
	r, _, err := record.Get[record.Record](ctx, c.State, c.Topology(name).Node())
	switch {
	case errors.Is(err, statemgr.ErrNotFound):
		return nil, c.notFound(ctx, name)
	case err != nil && ctx.Err() != nil:
		return nil, gaveUp(ctx, name, "waiting for the state manager")
	}
	return r, err
}

// Spec reads what was submitted.
func (c *Client) Spec(ctx context.Context, name string) (*record.Spec, error) {
	r, err := c.Record(ctx, name)
	if err != nil {
		return nil, err
	}
	return record.Read[record.Spec](ctx, c.Storage, c.Topology(name).Folder(r.Submission).Spec())
}

// command gives the command line that does something to a topology, for a message's way out.
func (c *Client) command(verb, name string) string {
	return fmt.Sprintf("`egret %s %s %s`", verb, c.Label(), name)
}

// gaveUp is the error of an operation whose context has ended.
func gaveUp(ctx context.Context, name, doing string) error {
	return fmt.Errorf("%s: %w while %s", name, context.Cause(ctx), doing)
}

// await calls look until it fails, or has nothing left to wait for.
func (c *Client) await(ctx context.Context, name string, look func() (waitingFor string, err error)) error {
	const minPause, maxPause = 20 * time.Millisecond, 250 * time.Millisecond
	doing := ""
	for pause := minPause; ; pause = min(pause*3/2, maxPause) {
		waitingFor, err := look()
		switch {
		case err == nil && waitingFor == "":
			return nil
		case ctx.Err() != nil && doing != "":
			return gaveUp(ctx, name, doing) // a look that was cut short saw less than the one before
		case err != nil:
			return err
		}
		doing = "waiting for " + waitingFor
		c.Progress.report(doing)
		if !sleep(ctx, pause) {
			return gaveUp(ctx, name, doing)
		}
	}
}

// sleep reports whether d passed before ctx ended.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
