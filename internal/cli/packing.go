package cli

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/egret-stream/egret/internal/plan"
)

// The values of --dry-run-format.
const (
	formatTable        = "table"
	formatColoredTable = "colored_table"
	formatJSON         = "json"
	formatRaw          = "raw"
)

// A dryRun is the plan of a submit or an update.
type dryRun struct {
	Name        string           `json:"name"`
	Parallelism map[string]int   `json:"parallelism"`
	Containers  []plan.Container `json:"containers"`
	Before      *plan.Packing    `json:"before,omitempty"` // nil for a submit
}

func printDryRun(c *console, format, name string, before *plan.Packing, after plan.Packing) error {
	switch format {
	case formatJSON:
		return c.json(dryRun{name, after.Parallelism(), after.Containers, before})
	case formatRaw:
		for _, container := range after.Containers {
			for _, in := range container.Instances {
				c.printf("%d\t%s\t%d", container.ID, in.Component, in.Index)
			}
		}
		return nil
	}
	if before == nil {
		c.printf("%s would run %s.\n", name, sizeOf(after))
	} else {
		c.printf("%s would run %s (%s).\n", name, sizeOf(after), cmp.Or(changes(*before, after), "no change in size"))
	}
	const bold, green, yellow, red = "1", "32", "33", "31"
	rows := packingRows(before, after)
	for i, line := range align(rows) {
		color := map[string]string{"new": green, "changed": yellow, "removed": red}[rows[i][1]]
		if i == 0 {
			color = bold
		}
		if color != "" && (format == formatColoredTable || format == "" && c.color) {
			line = "\x1b[" + color + "m" + line + "\x1b[0m"
		}
		c.write(line + "\n")
	}
	return nil
}

// packingRows has a row for each container of either packing. Where one changes, + and - mark the instances.
func packingRows(before *plan.Packing, after plan.Packing) [][]string {
	before = cmp.Or(before, new(plan.Packing))
	ids := slices.Concat(before.IDs(), after.IDs())
	slices.Sort(ids)
	rows := [][]string{{"CONTAINER", "CHANGE", "CPU", "MEMORY", "NODE", "INSTANCES"}}
	for _, id := range slices.Compact(ids) {
		old, was := before.Container(id)
		container, is := after.Container(id)
		change, instances := "none", instanceNames(container.Instances, "", nil)
		switch {
		case !was:
			change = "new"
		case !is:
			change, container, instances = "removed", old, instanceNames(old.Instances, "", nil)
		case !slices.Equal(old.Instances, container.Instances):
			change, instances = "changed", instanceNames(container.Instances, "+", old.Instances)
			for _, in := range old.Instances {
				if !slices.Contains(container.Instances, in) {
					instances = append(instances, "-"+in.String())
				}
			}
		}
		rows = append(rows, []string{
			strconv.Itoa(id), change, fmt.Sprintf("%.4g", container.Resources.CPU), byteSize(container.Resources.Memory),
			cmp.Or(container.Prefer, "any"), strings.Join(instances, " "),
		})
	}
	return rows
}

// instanceNames puts a mark before those of the instances that are not among old.
func instanceNames(instances []plan.Instance, mark string, old []plan.Instance) []string {
	names := make([]string, len(instances))
	for i, in := range instances {
		if names[i] = in.String(); !slices.Contains(old, in) {
			names[i] = mark + names[i]
		}
	}
	return names
}

func sizeOf(p plan.Packing) string {
	instances := 0
	for _, n := range p.Parallelism() {
		instances += n
	}
	return counted(instances, "instance") + " in " + counted(len(p.Containers), "container")
}

// changes lists the sizes that differ, such as "count 1 → 4, containers 1 → 2".
func changes(before, after plan.Packing) string {
	var parts []string
	was, is := before.Parallelism(), after.Parallelism()
	for _, name := range slices.Sorted(maps.Keys(is)) {
		if was[name] != is[name] {
			parts = append(parts, fmt.Sprintf("%s %d → %d", name, was[name], is[name]))
		}
	}
	if was, is := len(before.Containers), len(after.Containers); was != is {
		parts = append(parts, fmt.Sprintf("containers %d → %d", was, is))
	}
	return strings.Join(parts, ", ")
}
