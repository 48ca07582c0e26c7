package admin

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/egret-stream/egret/healthmgr"
	"github.com/egret-stream/egret/internal/autopilot"
	"github.com/egret-stream/egret/internal/autopilot/policyfile"
	"github.com/egret-stream/egret/internal/control"
	"github.com/egret-stream/egret/internal/launch"
	"github.com/egret-stream/egret/internal/record"
	"github.com/egret-stream/egret/internal/statemgr"
	"github.com/egret-stream/egret/internal/yamlfile"
)

// ReadPolicy reads a policy file, without checking it.
func ReadPolicy(path string) (record.Policy, error) {
	const most = 1 << 20
	f, err := os.Open(path)
	if err != nil {
		return record.Policy{}, err
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, most+1))
	if len(data) > most {
		return record.Policy{}, fmt.Errorf("%s is larger than 1 MiB, which is the limit for a policy file", path)
	}
	return record.Policy{File: path, Text: string(data)}, err
}

// CheckPolicy reports all of a policy's mistakes. With a topology, these include the names that it does not have.
func CheckPolicy(p record.Policy, topology *launch.Description) error {
	_, err := parsePolicy(p, topology)
	return err
}

func parsePolicy(p record.Policy, d *launch.Description) (*policyfile.Policy, error) {
	var known policyfile.Known
	if d != nil {
		known = policyfile.Known{Components: d.Logical.Names(), Detectors: d.Detectors, Diagnoses: d.Diagnoses, Resolvers: d.Resolvers}
	}
	return policyfile.Parse(p.File, []byte(p.Text), known)
}

// normalized gives a policy in UTF-8, which is all that JSON can carry.
func normalized(p record.Policy) record.Policy {
	return record.Policy{File: p.File, Text: string(yamlfile.ToUTF8([]byte(p.Text)))}
}

// ApplyPolicy puts a policy in force. If the master refuses it, the present one stays.
func (c *Client) ApplyPolicy(ctx context.Context, name string, p record.Policy) error {
	// JSON would replace bytes that are not text, and the master would never see that mistake.
	if _, err := yamlfile.Parse(p.File, []byte(p.Text)); err != nil {
		return err
	}
	_, err := ask(ctx, c, name, control.ApplyPolicy, control.PolicyRequest{Policy: normalized(p), By: c.User}, "the master to apply the policy")
	return err
}

// Policy gives the policy in force. Its File is empty if that is the default one.
func (c *Client) Policy(ctx context.Context, name string) (record.Policy, error) {
	spec, err := c.Spec(ctx, name)
	if err != nil {
		return record.Policy{}, err
	}
	applied, _, err := record.Get[record.Policy](ctx, c.State, c.Topology(name).PolicyNode())
	switch {
	case err == nil:
		return *applied, nil
	case !errors.Is(err, statemgr.ErrNotFound):
		return record.Policy{}, err
	case spec.Policy != record.Policy{}:
		return spec.Policy, nil
	}
	return record.Policy{Text: policyfile.DefaultText()}, nil
}

// Suspend pauses or resumes the autopilot.
func (c *Client) Suspend(ctx context.Context, name string, request control.SuspendRequest) error {
	request.By = c.User
	_, err := ask(ctx, c, name, control.Suspend, request, "the master to tell the autopilot")
	return err
}

// Journal gives the autopilot's decisions and people's changes, oldest first. It needs no master, and is never nil.
func (c *Client) Journal(ctx context.Context, name string) ([]healthmgr.Record, error) {
	if _, err := c.Record(ctx, name); err != nil {
		return nil, err
	}
	memory, _, err := record.Get[autopilot.Memory](ctx, c.State, c.Topology(name).AutopilotNode())
	if errors.Is(err, statemgr.ErrNotFound) {
		return []healthmgr.Record{}, nil
	} else if err != nil {
		return nil, err
	}
	return append([]healthmgr.Record{}, memory.Journal...), nil
}
