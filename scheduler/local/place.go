package local

import (
	"crypto/rand"
	"fmt"
	"slices"
	"strings"

	"github.com/egret-stream/egret/scheduler"
)

// A placement is a container and its place.
type placement struct {
	scheduler.Container
	Node       string
	Allocation string
}

// place finds a node for each wanted container that is not among the old ones, and sorts them all by name.
// Use is counted within the job, so that its spread does not depend on what else runs.
func place(nodes []string, old []placement, want []scheduler.Container) ([]placement, error) {
	placed := make([]placement, len(want))
	used := make(map[string]int)
	for i, c := range want {
		placed[i] = placement{Container: c, Allocation: rand.Text()}
		if j := slices.IndexFunc(old, func(p placement) bool { return p.Name == c.Name }); j >= 0 {
			placed[i] = old[j]
		} else if slices.Contains(nodes, c.Prefer) && !slices.Contains(c.Avoid, c.Prefer) {
			placed[i].Node = c.Prefer
		}
		used[placed[i].Node]++
	}
	for i := range placed {
		p := &placed[i]
		if p.Node != "" {
			continue
		}
		for _, node := range nodes {
			if !slices.Contains(p.Avoid, node) && (p.Node == "" || used[node] < used[p.Node]) {
				p.Node = node
			}
		}
		if p.Node == "" {
			return nil, &scheduler.NoRoomError{
				Container: p.Name,
				Cause:     fmt.Sprintf("it must avoid every node (the cluster has %d)", len(nodes)),
			}
		}
		used[p.Node]++
	}
	slices.SortFunc(placed, func(a, b placement) int { return strings.Compare(a.Name, b.Name) })
	return placed, nil
}
