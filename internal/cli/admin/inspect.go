package admin

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/egret-stream/egret/internal/control"
)

// Stack gives the stacks of the goroutines of one of a container's instances. It needs no master.
func (c *Client) Stack(ctx context.Context, name string, container int, instance string) (string, error) {
	return probe(ctx, c, name, container, control.GetStack, control.Probe{Instance: instance})
}

// Profile samples the CPU of an instance's container for a while. It needs no master.
func (c *Client) Profile(ctx context.Context, name string, container int, instance string, d time.Duration) ([]byte, error) {
	return probe(ctx, c, name, container, control.GetProfile, control.Probe{Instance: instance, For: d})
}

func probe[Reply any](
	ctx context.Context, c *Client, name string, container int, call control.Call[control.Probe, Reply], p control.Probe,
) (reply Reply, err error) {
	r, err := c.Record(ctx, name)
	if err != nil {
		return reply, err
	}
	member, ok := r.Members[container]
	if err := checkAlive(name, r); err != nil {
		return reply, err
	} else if !ok {
		return reply, fmt.Errorf("%s: container %d, which has %s, is not running", name, container, p.Instance)
	}
	ctx, cancel := context.WithTimeout(ctx, p.For+5*patience)
	defer cancel()
	if reply, err = callAt(ctx, c, name, r.Submission, member.Addr, call, p); errors.Is(err, control.ErrNoMaster) {
		err = fmt.Errorf("%s: container %d on %s does not answer; it may be frozen, or have ended", name, container, member.Node)
	}
	return reply, err
}
