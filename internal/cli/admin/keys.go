package admin

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/egret-stream/egret/internal/cluster"
	"github.com/egret-stream/egret/internal/control"
	"github.com/egret-stream/egret/internal/trust"
	"github.com/egret-stream/egret/scheduler"
)

// errNoKey says that waiting for a master would not help.
var errNoKey = errors.New("cannot get the topology's key")

// clientKeys gives the keys that the scheduler is to keep for a submission's clients. Each names its submission,
// since a job's name outlives that.
func clientKeys(submission string, key trust.Key) map[string]string {
	keys := map[string]string{}
	for _, role := range []trust.Role{trust.Operator, trust.Observer} {
		keys[string(role)] = submission + " " + key.For(role).Reveal()
	}
	return keys
}

// key gives a submission's key for a role. The scheduler decides who may have it. A copy is then kept, so that
// the master can be reached while the scheduler is away.
func (c *Client) key(ctx context.Context, name, submission string, role trust.Role) (trust.Key, error) {
	id := c.keyID(name, string(role))
	if key, ok := strings.CutPrefix(c.keptKey(id), submission+" "); ok {
		if parsed, err := trust.Parse(key); err == nil {
			return parsed, nil
		}
	}
	ctx, cancel := context.WithTimeout(ctx, 2*patience)
	defer cancel()
	text, err := c.Scheduler.Key(ctx, c.Topology(name).Job(), string(role))
	key, current := strings.CutPrefix(text, submission+" ")
	switch {
	case errors.Is(err, scheduler.ErrNotFound), err == nil && !current:
		return trust.Key{}, fmt.Errorf("%w: the scheduler has no job of its present submission", control.ErrNoMaster)
	case err != nil:
		return trust.Key{}, fmt.Errorf("%s: %w for an %s: %w", name, errNoKey, role, err)
	}
	c.keepKey(id, text)
	return trust.Parse(key)
}

func (c *Client) keyID(name, role string) string {
	return filepath.Join(c.Config.Role, c.Config.Env, name, role)
}

// keyFile gives the place of a copy, or "" if none is kept on disk. A local scheduler is never away.
func (c *Client) keyFile(id string) string {
	home, err := cluster.Home()
	if err != nil || c.Config.Scheduler == cluster.SchedulerLocal {
		return ""
	}
	return filepath.Join(home, ".keys", c.Config.Name, id)
}

func (c *Client) keptKey(id string) string {
	if text, ok := c.keys.Load(id); ok {
		return text.(string)
	}
	text, _ := os.ReadFile(c.keyFile(id)) // without it, the scheduler is asked
	return string(text)
}

func (c *Client) keepKey(id, text string) {
	c.keys.Store(id, text)
	if file := c.keyFile(id); file != "" && os.MkdirAll(filepath.Dir(file), 0o700) == nil {
		_ = os.WriteFile(file, []byte(text), 0o600) // a home may be read-only
	}
}

func (c *Client) forgetKeys(name string) {
	_ = os.RemoveAll(c.keyFile(c.keyID(name, ""))) // they open nothing any more
}
