package admin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/egret-stream/egret/healthmgr/policy"
	"github.com/egret-stream/egret/internal/launch"
	"github.com/egret-stream/egret/internal/packing"
	"github.com/egret-stream/egret/internal/plan"
)

// prepare applies a request to what a release's program has described, and packs the result, starting from a packing
// that may be empty. It changes nothing in the cluster.
func (c *Client) prepare(
	ctx context.Context, r *release, request SubmitRequest, d *launch.Description, from plan.Packing,
) (overridden []string, err error) {
	l, s, size := d.Logical, &r.Submission, c.Config.Container
	l.Name, l.Config = cmp.Or(request.Name, l.Name), l.Config.With(request.Config)
	s.Topology, s.ID, s.Paused = c.Topology(l.Name), launch.NewID(), request.Paused
	s.Spec.Logical, s.Spec.Overrides, s.Spec.Submitted = l, request.Config, time.Now()
	s.Spec.Size = packing.Size{Resources: plan.Resources{CPU: size.CPU, Memory: size.Memory}, Instances: size.Instances}.OrDefault()
	if request.Policy != nil {
		s.Spec.Policy = normalized(*request.Policy)
	}
	if err := r.checkSecrets(); err != nil { // before any error can quote one
		return nil, err
	}
	if err := errors.Join(plan.CheckName("topology", l.Name), l.CheckConfig(l.Config), c.Config.CheckForContainers()); err != nil {
		return nil, err
	}

	var limits policy.Limits
	if request.Policy != nil {
		parsed, err := parsePolicy(*request.Policy, d)
		if err != nil {
			return nil, err
		}
		limits = parsed.Limits
	}
	if overridden, err = resize(l, request, limits); err != nil {
		return nil, err
	}

	if request.Restore != "" {
		if s.Restore, err = c.openCheckpoint(ctx, request.Restore); err != nil {
			return nil, err
		}
		s.Restore = s.Restore.Without(request.DropState)
		if err := s.Restore.Fits(l); err != nil {
			return nil, fmt.Errorf("%s does not fit %s: %w", request.Restore, l.Name, err)
		}
	}
	if s.Packing, err = c.pack(ctx, *s, from, request.Containers, limits.Containers); err != nil {
		return nil, err
	}
	if err := c.CheckMaster(ctx); err != nil {
		return nil, fmt.Errorf("%s: %w", l.Name, err)
	}
	return overridden, nil
}

// resize sets each component's first size: the request's, or else the program's, brought within the limits.
func resize(l *plan.Logical, request SubmitRequest, limits policy.Limits) (overridden []string, err error) {
	for _, name := range slices.Sorted(maps.Keys(request.Parallelism)) {
		if l.Index(name) < 0 {
			return nil, l.Unknown(name)
		}
	}
	for i := range l.Components {
		c := &l.Components[i]
		limit := limits.Components[c.Name].Range
		n, asked := request.Parallelism[c.Name]
		if !asked {
			n = clamp(c.Parallelism, limit)
		}
		if err := c.CheckParallelism(n); err != nil && !asked {
			return nil, fmt.Errorf("%s: limits.components.%s cannot be met: %w", request.Policy.File, c.Name, err)
		} else if err != nil {
			return nil, err
		}
		if allowed := clamp(n, limit); allowed != n {
			overridden = append(overridden,
				fmt.Sprintf("the size of %s is %d, and the policy's limit is %d", c.Name, n, allowed))
		}
		c.Parallelism = n
	}
	if n, allowed := request.Containers, clamp(request.Containers, limits.Containers); n > 0 && allowed != n {
		overridden = append(overridden,
			fmt.Sprintf("the number of containers is %d, and the policy's limit is %d", n, allowed))
	}
	return overridden, nil
}

func clamp(n int, limit policy.Range) int {
	return max(limit.Min, min(n, cmp.Or(limit.Max, n)))
}

func (c *Client) pack(ctx context.Context, s launch.Submission, from plan.Packing, containers int, limit policy.Range) (plan.Packing, error) {
	const asking = "waiting for the scheduler to list its nodes"
	l := s.Spec.Logical
	c.Progress.report(asking)
	nodes, err := c.Scheduler.Nodes(ctx)
	if ctx.Err() != nil {
		return plan.Packing{}, gaveUp(ctx, l.Name, asking)
	} else if err != nil {
		return plan.Packing{}, err
	}
	request := packing.Request{Size: s.Spec.Size, Algorithm: l.Config.Settings("").Packing, Containers: containers}
	if containers == 0 {
		request.MinContainers, request.MaxContainers = limit.Min, limit.Max
	}
	request.Parallelism = map[string]int{}
	for _, c := range l.Components {
		request.Parallelism[c.Name] = c.Parallelism
	}
	for _, id := range from.IDs() {
		request.LastContainer = max(request.LastContainer, id)
	}
	for _, node := range nodes {
		request.Nodes = append(request.Nodes, node.Name)
	}
	packed, err := packing.Repack(l, from, request)
	if errors.Is(err, packing.ErrFull) {
		return packed, fmt.Errorf("%s: %w; raise limits.containers.max, or ask for fewer instances", s.Spec.Policy.File, err)
	} else if err != nil {
		return packed, fmt.Errorf("%s: %w", l.Name, err)
	}
	return packed, nil
}
