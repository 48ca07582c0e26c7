// Package demo owns the story that `egret demo` tells: a word count whose load rises, one of whose hosts turns slow,
// and whose load falls. It submits and watches the topology as any user could, and prints nothing.
package demo

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/egret-stream/egret/healthmgr"
	"github.com/egret-stream/egret/internal/cli/admin"
	"github.com/egret-stream/egret/internal/control"
	"github.com/egret-stream/egret/internal/record"
)

const (
	lookEvery = 250 * time.Millisecond
	overtime  = 2 * time.Minute // after the story's end, for the topology to finish
)

// A Demo is one telling of the story. Call Start, Play and Check in turn, and Purge if Start has succeeded.
type Demo struct {
	Name   string // of its topology
	Policy Policy

	client    *admin.Client
	story     story
	activated time.Time

	// folder is in the cluster's storage, which every node sees. It lies among the topology's submissions, so that
	// `egret kill --purge` leaves nothing even of a demo that was itself killed.
	folder string
}

// A Scene is the demo at one moment.
type Scene struct {
	Elapsed time.Duration
	Acts    []Act
	Begun   int // how many of the acts
	Status  control.Status
	Journal []healthmgr.Record
}

// New prepares a demo of a length from MinDuration to MaxDuration. It changes the client's size of a container.
func New(client *admin.Client, length time.Duration) *Demo {
	client.Config.Container.Instances = instancesPerContainer
	name := "demo-" + strings.ToLower(rand.Text()[:8])
	s := story{length}
	return &Demo{
		Name: name, Policy: s.policy(), client: client, story: s,
		folder: path.Join(client.Topology(name).Submissions(), "demo"),
	}
}

// Start submits the running program as the topology. If it fails, it leaves nothing behind.
func (d *Demo) Start(ctx context.Context) error {
	dir, err := url.Parse(d.client.Storage.Address(d.folder))
	if err != nil || dir.Scheme != "file" {
		return fmt.Errorf("the demo writes files, so it needs a cluster whose storage is a folder, and that of %s is %s",
			d.client.Label(), d.client.Config.Storage)
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	_, err = d.client.Submit(ctx, admin.SubmitRequest{
		Name:    d.Name,
		Program: admin.Program{Path: self, Args: []string{Program, d.story.length.String(), dir.Path}},
		Policy:  &record.Policy{File: "demo.yaml", Text: d.Policy.File()},
	})
	return err
}

// Play tells the story, and calls show a few times a second until the topology has finished or show fails.
func (d *Demo) Play(ctx context.Context, show func(Scene) error) error {
	ctx, cancel := context.WithTimeoutCause(ctx, d.story.length+overtime,
		fmt.Errorf("%s has not finished %v after its input ended", d.Name, overtime))
	defer cancel()
	tick := time.NewTicker(lookEvery)
	defer tick.Stop()
	for scene := (Scene{Acts: d.story.acts()}); ; {
		err := d.advance(ctx, &scene)
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if err == nil {
			err = show(scene)
		}
		switch {
		case err != nil || scene.Status.State == control.Finished:
			return err
		case scene.Status.State == control.Failed:
			return fmt.Errorf("%s has failed: %w", d.Name, scene.Status.Failure)
		}
		select {
		case <-tick.C:
		case <-ctx.Done():
		}
	}
}

// advance brings a scene up to date, and begins the acts that are due.
func (d *Demo) advance(ctx context.Context, s *Scene) (err error) {
	if d.activated.IsZero() {
		r, err := d.client.Record(ctx, d.Name)
		if err != nil {
			return err
		}
		d.activated = r.Activated
	}
	// In this order, the journal is complete when the status says finished.
	if s.Status, err = d.client.Status(ctx, d.Name); err != nil {
		return err
	}
	if s.Journal, err = d.client.Journal(ctx, d.Name); err != nil {
		return err
	}
	if !d.activated.IsZero() {
		s.Elapsed = max(0, time.Since(d.activated))
	}
	for ; s.Begun < len(s.Acts) && s.Elapsed >= s.Acts[s.Begun].At; s.Begun++ {
		switch s.Begun { // in the other acts the source changes its rate by itself
		case slow:
			node := victim(s.Status)
			if node == "" {
				return nil // a restore is under way, so try again
			}
			s.Acts[slow].Text = fmt.Sprintf("Work on node %s now takes %d times as long. The engine is not told.",
				node, slowFactor)
			err = d.stretch(ctx, node, slowFactor)
		case end:
			err = d.hurry(ctx)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// stretch multiplies the workload's waits on a node.
func (d *Demo) stretch(ctx context.Context, node string, factor float64) error {
	return d.client.Storage.Put(ctx, path.Join(d.folder, slowHostsFolder, node), fmt.Append(nil, factor))
}

// hurry ends the demo on time, also when the story was too short for the autopilot to catch up.
func (d *Demo) hurry(ctx context.Context) error {
	nodes, err := d.client.Scheduler.Nodes(ctx)
	for _, node := range nodes {
		err = cmp.Or(err, d.stretch(ctx, node.Name, fastFactor))
	}
	return err
}

// victim gives the node with the most instances of count, or "" if none is running.
func victim(s control.Status) string {
	counts := map[string]int{}
	for _, c := range s.Containers {
		for _, instance := range c.Instances {
			if strings.HasPrefix(instance, "count-") {
				counts[c.Node]++
			}
		}
	}
	if len(counts) == 0 {
		return ""
	}
	return slices.MaxFunc(slices.Sorted(maps.Keys(counts)), func(a, b string) int { return cmp.Compare(counts[a], counts[b]) })
}

// Purge ends the topology and deletes its files. It does so also when ctx has ended.
func (d *Demo) Purge(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
	defer cancel()
	if _, err := d.client.Kill(ctx, d.Name, true); err != nil && !errors.Is(err, admin.ErrNotFound) {
		return fmt.Errorf("%w: egret kill --purge %s %s", err, d.client.Label(), d.Name)
	}
	return nil
}
