package cli

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/egret-stream/egret/healthmgr"
	"github.com/egret-stream/egret/internal/control"
)

// A view is a running topology on one screen: its input rate, lag and size over time, its components and nodes,
// and the autopilot's decisions. Its owner adds a header and a footer.
type view struct {
	window time.Duration // of the charts, which scroll once it is full

	start   time.Time // of the view's clock
	elapsed time.Duration
	status  control.Status
	journal []healthmgr.Record
	nodes   map[string]bool // all that have had an instance, so that one that is left is seen to be empty

	rate, lag, instances chart
}

func newView(window time.Duration) *view {
	return &view{
		window:    window,
		nodes:     map[string]bool{},
		rate:      chart{name: "rate", style: cyan, floor: 1, format: perSecond},
		lag:       chart{name: "lag", style: yellow, floor: 2, format: func(s float64) string { return fmt.Sprintf("%.1fs", s) }},
		instances: chart{name: "instances", style: magenta, floor: 8, format: func(n float64) string { return fmt.Sprint(n) }},
	}
}

// observe takes in how the topology stands at a time on the view's clock.
func (v *view) observe(elapsed time.Duration, s control.Status, journal []healthmgr.Record) {
	v.start, v.elapsed, v.status, v.journal = time.Now().Add(-elapsed), elapsed, s, journal
	rate, lag, instances := math.NaN(), math.NaN(), 0.0
	if len(s.Order) > 0 {
		rate = s.Components[s.Order[0]].Rate
	}
	if s.LagSeconds != nil {
		lag = *s.LagSeconds
	}
	for _, c := range s.Components {
		instances += float64(c.Parallelism)
	}
	for c, value := range map[*chart]float64{&v.rate: rate, &v.lag: lag, &v.instances: instances} {
		c.points = append(c.points, point{elapsed, value})
		for c.points[0].at < elapsed-v.window {
			c.points = c.points[1:]
		}
	}
	for _, c := range s.Containers {
		if len(c.Instances) > 0 {
			v.nodes[c.Node] = true
		}
	}
}

// summary is the view in one plain line.
func (v *view) summary() string {
	lag := "unknown"
	if v.status.LagSeconds != nil {
		lag = v.lag.format(*v.status.LagSeconds)
	}
	var sizes []string
	for _, name := range v.status.Order {
		sizes = append(sizes, fmt.Sprintf("%s %d", name, v.status.Components[name].Parallelism))
	}
	rate := v.rate.points[len(v.rate.points)-1].value
	return fmt.Sprintf("rate %-6s lag %-6s instances: %s", perSecond(rate), lag, strings.Join(sizes, ", "))
}

// render fills a screen. On a small one the charts go first, and then the table.
func (v *view) render(header, footer []line, width, height int) []line {
	const minDecisions = 5
	lines, table := append(slices.Clone(header), nil), v.table(width)
	room := height - len(lines) - len(footer)
	if spare := room - len(table) - 1 - minDecisions; spare >= 3*2+1 {
		rows := min(max(2, spare/6), 5)
		for _, c := range []*chart{&v.rate, &v.lag, &v.instances} {
			lines = append(lines, c.render(max(0, v.elapsed-v.window), max(v.elapsed, v.window), width, rows)...)
		}
		lines = append(lines, nil)
	}
	if room > len(table)+minDecisions {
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

// table has the components at the left and the nodes at the right.
func (v *view) table(width int) []line {
	names := chartGutter
	for _, name := range v.status.Order {
		names = max(names, len(name)+1)
	}
	const row, bar = "%-*s%4v%10s  ", 8
	left := []line{styled(faint, fmt.Sprintf(row+"busy", names, "component", "size", "rate"))}
	for _, name := range v.status.Order {
		c := v.status.Components[name]
		filled, color := min(max(int(math.Round(c.Utilization*bar)), 0), bar), green
		if c.Utilization >= 0.95 {
			color = red
		}
		left = append(left, styled(plain, fmt.Sprintf(row, names, name, c.Parallelism, perSecond(c.Rate))).
			add(color, strings.Repeat("━", filled)).add(faint, strings.Repeat("─", bar-filled)).
			add(plain, fmt.Sprintf("%5s", percent(c.Utilization))))
	}
	right, leftWidth := v.placement(), left[len(left)-1].width()+3
	if leftWidth+16 > width {
		return left
	}
	lines := make([]line, max(len(left), min(len(right), 8)))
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

// placement says what runs on each node.
func (v *view) placement() []line {
	running, names := map[string]map[string]int{}, len("node")
	for node := range v.nodes {
		running[node], names = map[string]int{}, max(names, len(node))
	}
	for _, c := range v.status.Containers {
		for _, instance := range c.Instances {
			running[c.Node][instance[:max(0, strings.LastIndex(instance, "-"))]]++
		}
	}
	lines := []line{styled(faint, "node").fit(names+1).add(faint, "instances")}
	for _, node := range slices.Sorted(maps.Keys(running)) {
		l := styled(plain, node).fit(names)
		for _, name := range v.status.Order {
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
	if a := v.status.Autopilot; a != nil && len(a.Waiting) > 0 {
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
	return spread(styled(faint, stopwatch(r.Time.Sub(v.start))).add(bold, "  "+decision(r)), outcome, width)
}

// stopwatch writes a time as minutes and seconds.
func stopwatch(d time.Duration) string {
	if d <= -time.Second {
		return "-" + stopwatch(-d)
	}
	return fmt.Sprintf("%d:%02d", d/time.Minute, d%time.Minute/time.Second)
}
