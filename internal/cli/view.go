package cli

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/egret-stream/egret/healthmgr"
	"github.com/egret-stream/egret/internal/cli/fleet"
	"github.com/egret-stream/egret/internal/control"
)

// A view is a running topology on one screen: its input rate, lag and size over time, its components and nodes,
// and the autopilot's decisions. Its owner adds a header and a footer.
type view struct {
	window time.Duration          // of the charts, which scroll once it is full
	stamp  func(time.Time) string // writes the time of a decision; by default on the view's clock

	start    time.Time // of the view's clock
	elapsed  time.Duration
	topology fleet.Topology
	journal  []healthmgr.Record
	unread   bool            // the journal could not be read, and is as it last was
	nodes    map[string]bool // all that have had an instance, so that one that is left is seen to be empty

	rate, lag, instances chart
}

func newView(window time.Duration) *view {
	v := &view{
		window:    window,
		nodes:     map[string]bool{},
		rate:      chart{name: "rate", style: cyan, floor: 1, format: perSecond},
		lag:       chart{name: "lag", style: yellow, floor: 2, format: func(s float64) string { return fmt.Sprintf("%.1fs", s) }},
		instances: chart{name: "instances", style: magenta, floor: 8, format: func(n float64) string { return fmt.Sprint(n) }},
	}
	v.stamp = func(at time.Time) string { return stopwatch(at.Sub(v.start)) }
	return v
}

// observe takes in how the topology stands at a time on the view's clock. Stale figures leave a gap in the charts.
func (v *view) observe(elapsed time.Duration, t fleet.Topology, journal []healthmgr.Record) {
	v.start, v.elapsed, v.topology, v.journal = time.Now().Add(-elapsed), elapsed, t, journal
	summary, rate, lag := t.Summary(), math.NaN(), math.NaN()
	if !t.Stale && summary.Rate != nil {
		rate = *summary.Rate
	}
	if !t.Stale && summary.LagSeconds != nil {
		lag = *summary.LagSeconds
	}
	for c, value := range map[*chart]float64{&v.rate: rate, &v.lag: lag, &v.instances: float64(summary.Instances)} {
		c.points = append(c.points, point{elapsed, value})
		for c.points[0].at < elapsed-v.window {
			c.points = c.points[1:]
		}
	}
	for _, c := range t.Status.Containers {
		if len(c.Instances) > 0 {
			v.nodes[c.Node] = true
		}
	}
}

// summary is the view in one plain line.
func (v *view) summary() string {
	var sizes []string
	for _, c := range v.topology.Components {
		sizes = append(sizes, fmt.Sprintf("%s %d", c.Name, len(c.Instances)))
	}
	return fmt.Sprintf("rate %-6s lag %-6s instances: %s", v.rate.now(), v.lag.now(), strings.Join(sizes, ", "))
}

// render fills a screen. On a small one the charts go first, and then the components that matter least.
func (v *view) render(header, footer []line, width, height int) []line {
	const minDecisions, minTable = 5, 3
	lines := append(slices.Clone(header), nil)
	room := height - len(lines) - len(footer) - 1 - minDecisions
	table := v.table(width, max(room, minTable))
	if spare := room - len(table); spare >= 3*2+1 {
		rows := min(max(2, spare/6), 5)
		for _, c := range []*chart{&v.rate, &v.lag, &v.instances} {
			lines = append(lines, c.render(max(0, v.elapsed-v.window), max(v.elapsed, v.window), width, rows)...)
		}
		lines = append(lines, nil)
	}
	if room >= len(table) {
		lines = append(append(lines, table...), nil)
	}
	lines = append(lines, v.decisions(width, height-len(lines)-len(footer))...)
	lines = append(lines, footer...)
	lines = lines[:min(len(lines), height)]
	for i := range lines {
		lines[i] = lines[i].fit(width)
	}
	return lines
}

// table has the components at the left and the nodes at the right, on at most height lines.
func (v *view) table(width, height int) []line {
	left, leftWidth := v.components(height), 0
	for _, l := range left {
		leftWidth = max(leftWidth, l.width()+2)
	}
	if leftWidth+16 > width {
		return left
	}
	right := v.placement()
	lines := make([]line, max(len(left), min(len(right), 8, height)))
	if len(right) > len(lines) {
		right[len(lines)-1] = styled(faint, "and "+counted(len(right)-len(lines)+1, "more node"))
	}
	for i := range lines {
		if i < len(left) {
			lines[i] = left[i]
		}
		if i < len(right) {
			lines[i] = lines[i].fit(leftWidth).join(right[i])
		}
	}
	return lines
}

// components lists them on at most height lines. If not all fit, it keeps the bottlenecks, and then the busiest.
func (v *view) components(height int) []line {
	const row, longestName = "%4v%10s  ", 24
	shown := slices.Clone(v.topology.Components)
	if len(shown) >= height {
		weight := func(c control.ComponentDetail) float64 {
			if c.Pressure == control.Culprit {
				return 2
			}
			return c.Utilization
		}
		slices.SortStableFunc(shown, func(a, b control.ComponentDetail) int { return cmp.Compare(weight(b), weight(a)) })
		shown = shown[:height-2]
	}
	names := chartGutter
	for _, c := range shown {
		names = max(names, min(len(c.Name), longestName)+1)
	}
	lines := []line{styled(faint, "component").fit(names).add(faint, fmt.Sprintf(row+"busy", "size", "rate"))}
	for _, c := range shown {
		rate := "unknown"
		if c.Measured {
			rate = perSecond(c.Rate)
		}
		lines = append(lines, styled(plain, c.Name).fit(names).add(plain, fmt.Sprintf(row, len(c.Instances), rate)).join(workLine(c.Work)))
	}
	if hidden := len(v.topology.Components) - len(shown); hidden > 0 {
		lines = append(lines, styled(faint, fmt.Sprintf("and %d that are less busy", hidden)))
	}
	return lines
}

// workLine has a bar that is solid for the time busy and dotted for the time blocked, and the part in backpressure.
func workLine(w control.Work) line {
	const bar, roleWidth = 8, len(" bottleneck")
	if !w.Measured {
		return nil
	}
	cells := func(share float64, most int) int { return min(max(int(math.Round(share*bar)), 0), most) }
	busy, color := cells(w.Utilization, bar), green
	if w.Utilization >= 0.95 {
		color = red
	}
	blocked := cells(w.Backpressure, bar-busy)
	var role line
	switch w.Pressure {
	case control.Culprit:
		role = styled(bold+";"+red, " bottleneck")
	case control.Victim:
		role = styled(yellow, " held back")
	}
	return styled(color, strings.Repeat("━", busy)).add(yellow, strings.Repeat("┅", blocked)).
		add(faint, strings.Repeat("─", bar-busy-blocked)).add(plain, fmt.Sprintf("%5s", percent(w.Utilization))).
		join(role.fit(roleWidth))
}

// placement says what runs on each node.
func (v *view) placement() []line {
	running, names := map[string]map[string]int{}, len("node")
	for node := range v.nodes {
		running[node], names = map[string]int{}, max(names, len(node))
	}
	for _, c := range v.topology.Status.Containers {
		for _, instance := range c.Instances {
			running[c.Node][instance[:max(0, strings.LastIndex(instance, "-"))]]++
		}
	}
	lines := []line{styled(faint, "node").fit(names+1).add(faint, "instances")}
	for _, node := range slices.Sorted(maps.Keys(running)) {
		l := styled(plain, node).fit(names)
		for _, name := range v.topology.Status.Order {
			if n := running[node][name]; n == 1 {
				l = l.add(plain, " "+name)
			} else if n > 1 {
				l = l.add(plain, fmt.Sprintf(" %s×%d", name, n))
			}
		}
		if len(running[node]) == 0 {
			l = l.add(faint, " none")
		}
		lines = append(lines, l)
	}
	return lines
}

// decisions gives exactly height lines: the latest decisions, and the evidence for as many of them as it fits.
func (v *view) decisions(width, height int) []line {
	if height < 1 {
		return nil
	}
	heading := styled(faint, "autopilot")
	if v.unread {
		heading = heading.fit(chartGutter).add(yellow, "the journal cannot be read, so decisions may be missing")
	} else if a := v.topology.Status.Autopilot; a != nil && len(a.Waiting) > 0 && !v.topology.Stale {
		heading = heading.fit(chartGutter).add(faint, a.Waiting[0])
	}
	const kept = 2 // lines, for the evidence of the latest
	shown := v.journal[max(0, len(v.journal)-max(height-1-kept, min(height-1, 1))):]
	var lines []line
	spare, full := height-1-len(shown), false
	for _, r := range slices.Backward(shown) {
		evidence := wrap(plain, "      ", oneLine(r.Reason), " ", width)
		if r.Measured != "" {
			evidence = append(evidence, wrap(faint, "      ", "then: "+oneLine(r.Measured), " ", width)...)
		}
		if full = full || len(evidence) > spare; full && lines == nil && spare > 0 {
			evidence = append(evidence[:spare-1], evidence[spare-1].add(faint, " …"))
		} else if full {
			evidence = nil
		}
		spare -= len(evidence)
		lines = slices.Concat([]line{v.headline(r, width)}, evidence, lines)
	}
	return slices.Concat([]line{heading}, lines, make([]line, spare))
}

func (v *view) headline(r healthmgr.Record, width int) line {
	var outcome line
	switch r.Outcome {
	case healthmgr.Noted:
	case healthmgr.Helped:
		outcome = styled(green, " ✓ helped")
	case healthmgr.Pending:
		outcome = styled(yellow, " … judging")
	case healthmgr.Advised:
		outcome = styled(cyan, " advised")
	default:
		outcome = styled(red, " ✗ "+string(r.Outcome))
	}
	return spread(styled(faint, v.stamp(r.Time)).add(bold, "  "+decision(r)), outcome, width)
}

// stopwatch writes a time as minutes and seconds.
func stopwatch(d time.Duration) string {
	if d <= -time.Second {
		return "-" + stopwatch(d.Abs())
	}
	return fmt.Sprintf("%d:%02d", d/time.Minute, d%time.Minute/time.Second)
}
