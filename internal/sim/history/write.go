package history

import (
	"cmp"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/egret-stream/egret/internal/plan"
	"github.com/egret-stream/egret/internal/sim/scenario"
)

// Duration is how long the recording is.
func (r *Recording) Duration() time.Duration { return time.Duration(r.steps) * r.step }

// Text gives the scenario as one file, in which events set the load.
func (r *Recording) Text() string { return r.text(nil) }

// Save writes the scenario, and beside it a trace for each source. It returns the names of all that it has written.
func (r *Recording) Save(path string) (files []string, err error) {
	traces := map[string]string{}
	for _, c := range r.components {
		if !c.IsSpout() {
			continue
		}
		var csv strings.Builder
		csv.WriteString("time,tuples_per_second\n")
		for i, rate := range c.load {
			fmt.Fprintf(&csv, "%s,%s\n", r.start.Add(time.Duration(i)*r.step).UTC().Format(time.RFC3339), number(rate))
		}
		file := strings.TrimSuffix(path, filepath.Ext(path)) + "." + c.Name + ".csv"
		if err := os.WriteFile(file, []byte(csv.String()), 0o644); err != nil {
			return nil, err
		}
		traces[c.Name], files = filepath.Base(file), append(files, file)
	}
	return append([]string{path}, files...), os.WriteFile(path, []byte(r.text(traces)), 0o644)
}

// text uses events for the load unless there are traces.
func (r *Recording) text(traces map[string]string) string {
	var b strings.Builder
	fmt.Fprintf(&b, `# Recorded by egret policy record. The metrics do not show hot keys, outside ceilings, bursts or the
# cluster's size, so add those that matter. Give the policy to try with --policy.
name: %q
start: %s
duration: %s
cluster: {nodes: %d, containers_per_node: 4, instances_per_container: %d}
topology:
`, r.Name+", as recorded", r.start.UTC().Format(time.RFC3339), scenario.Clock(r.Duration()),
		r.nodes(), r.InstancesPerContainer)
	for _, c := range r.components {
		fmt.Fprintf(&b, "  %s: {%s}%s\n", quoted(c.Name), strings.Join(r.keys(c, traces[c.Name]), ", "), c.caveat())
	}
	if events := r.events(); traces == nil && events != "" {
		b.WriteString("events:\n" + events)
	}
	b.WriteString("expect:\n  - {in_objective: 0.99}\n")
	return b.String()
}

// nodes leaves room to grow to twice the size, and is at least a scenario's default.
func (r *Recording) nodes() int {
	instances := 0
	for _, c := range r.components {
		instances += c.parallelism
	}
	return max(8, instances/(2*r.InstancesPerContainer)+1)
}

func (r *Recording) keys(c component, trace string) (keys []string) {
	add := func(wanted bool, format string, args ...any) {
		if wanted {
			keys = append(keys, fmt.Sprintf(format, args...))
		}
	}
	if c.IsSpout() {
		add(trace != "", "trace: {file: %q, step: %s}", trace, scenario.Clock(r.step))
		add(trace == "", "rate: %s", number(c.load[0]))
		add(true, "splits: %d", min(cmp.Or(r.Splits[c.Name], scenario.MostSplits), scenario.MostSplits))
		add(c.lag >= 1, "backlog: %s", scenario.Clock(time.Duration(c.lag)*time.Second))
		add(!c.reportsLag, "reports_lag: false")
	} else {
		var from []string
		for _, i := range r.Logical.Upstream(r.Logical.Index(c.Name)) {
			from = append(from, quoted(r.Logical.Components[i].Name))
		}
		add(true, "from: [%s]", strings.Join(from, ", "))
		add(number(c.fanout) != "1", "fanout: %s", number(c.fanout))
		add(c.grouped(plan.Fields), "keyed: true")
	}
	add(c.capacity > 0, "capacity: %s", number(c.capacity))
	add(true, "parallelism: %d", c.parallelism)
	return keys
}

func (c component) grouped(by ...plan.Grouping) bool {
	return slices.ContainsFunc(c.Inputs, func(in plan.Input) bool { return slices.Contains(by, in.Grouping) })
}

// caveat says where a scenario cannot describe a component as it is.
func (c component) caveat() string {
	switch {
	case c.grouped(plan.All, plan.Global, plan.Direct, plan.Custom):
		return " # it has a grouping that scenarios lack"
	case c.IsSpout() && (c.uneven || math.Abs(c.fanout-1) > 0.05) && slices.Max(c.load) > 0:
		return " # its readers do not each get one tuple for each that it reads, as they do here"
	case c.uneven:
		return " # its readers get different shares; the fanout is the largest"
	}
	return ""
}

// events sets a source's rate whenever it has moved by more than noise.
func (r *Recording) events() string {
	const noise = 0.03
	var b strings.Builder
	rates := map[string]float64{}
	for step := range r.steps {
		var changes []string
		for _, c := range r.components {
			if c.IsSpout() && math.Abs(c.load[step]-rates[c.Name]) > noise*rates[c.Name] {
				rates[c.Name] = c.load[step]
				changes = append(changes, fmt.Sprintf("%s: {rate: %s}", quoted(c.Name), number(c.load[step])))
			}
		}
		if step > 0 && len(changes) > 0 {
			fmt.Fprintf(&b, "  - {at: %s, set: {%s}}\n", scenario.Clock(time.Duration(step)*r.step), strings.Join(changes, ", "))
		}
	}
	return b.String()
}

// number keeps four significant digits.
func number(x float64) string {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(x, 'e', 3, 64), 64)
	return strconv.FormatFloat(rounded, 'f', -1, 64)
}

// quoted protects the one name of a component that YAML would not read as text.
func quoted(name string) string {
	if strings.EqualFold(name, "null") {
		return strconv.Quote(name)
	}
	return name
}
