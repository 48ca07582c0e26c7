package sim

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/egret-stream/egret/internal/sim/scenario"
)

// A draft is a random scenario. Each property adds its events and expectations to one, so that what a failure
// prints is a file for egret policy test.
type draft struct {
	*rand.Rand
	parts                    []part
	policy, events, expected []string
	utilization              float64
	maxLag, perContainer     int
}

type part struct {
	name         string
	keys         []string
	source       bool
	load, output float64
	need         int // instances, at 100% busy
	parallelism  int
	splits       int
}

func pick[T any](d *draft, from ...T) T { return from[d.IntN(len(from))] }

func (d *draft) between(low, high float64) float64 { return low * math.Pow(high/low, d.Float64()) }

// newDraft makes a graph of one or two sources and up to five bolts, each of which starts at a size that has
// nothing to do with its load.
func newDraft(seed uint64) *draft {
	d := &draft{Rand: rand.New(rand.NewPCG(seed, 1))}
	d.utilization, d.maxLag, d.perContainer = pick(d, 0.5, 0.7, 0.8, 0.9), pick(d, 10, 30, 120), pick(d, 2, 4, 8)
	d.policy = []string{
		fmt.Sprintf("objectives: {utilization: %g, max_lag: %ds, catch_up: %s}", d.utilization, d.maxLag, pick(d, "1m", "5m", "10m")),
		fmt.Sprintf("scale_up: {for: %s}", pick(d, "5s", "10s", "30s")),
		fmt.Sprintf("scale_down: {for: %s, max_step: %g}", pick(d, "1m", "5m"), pick(d, 0.5, 1, 1)),
	}
	for i := range 1 + d.IntN(2) {
		p := part{name: fmt.Sprint("source", i), source: true, load: math.Round(d.between(20, 50000)), splits: 1, need: 1, parallelism: 1}
		p.output, p.keys = p.load, []string{fmt.Sprintf("rate: %g, noise: %g", p.load, pick(d, 0, 0, 0.05, 0.2))}
		if d.IntN(4) == 0 {
			p.splits = pick(d, 12, 24, 64)
			d.size(&p, 4)
			p.keys = append(p.keys, fmt.Sprint("splits: ", p.splits))
		}
		if d.IntN(6) == 0 {
			p.keys = append(p.keys, "reports_lag: false")
		}
		d.parts = append(d.parts, p)
	}
	for i := range 1 + d.IntN(5) {
		p, fanout := part{name: fmt.Sprint("bolt", i)}, pick(d, 0.2, 1, 1, 3, 10)
		var from []string
		for _, j := range d.Perm(len(d.parts))[:min(pick(d, 1, 1, 2, 3), len(d.parts))] {
			from, p.load = append(from, d.parts[j].name), p.load+d.parts[j].output
		}
		p.output = p.load * fanout
		p.keys = []string{fmt.Sprintf("from: [%s], fanout: %g, keyed: %t", strings.Join(from, ", "), fanout, d.IntN(2) == 0)}
		d.size(&p, 20)
		d.parts = append(d.parts, p)
	}
	return d
}

func (d *draft) size(p *part, most float64) {
	need := d.between(0.3, most)
	p.need, p.parallelism = int(math.Ceil(need)), int(d.between(1, 1.5*most))
	p.keys = append(p.keys, fmt.Sprintf("capacity: %.4g", p.load/need))
}

func (d *draft) event(at int, format string, args ...any) {
	d.events = append(d.events, fmt.Sprintf("{at: %ds, %s}", at, fmt.Sprintf(format, args...)))
}

func (d *draft) expect(format string, args ...any) {
	d.expected = append(d.expected, "{"+fmt.Sprintf(format, args...)+"}")
}

// moveLoad sets a source's rate to anything from nothing to ten times its first.
func (d *draft) moveLoad(at int) {
	p := pick(d, slices.DeleteFunc(slices.Clone(d.parts), func(p part) bool { return !p.source })...)
	d.event(at, "set: {%s: {rate: %g}}", p.name, p.load*pick(d, 0, 0.1, 0.5, 2, 4, 10))
}

func (d *draft) text(seed uint64, duration string) string {
	var b strings.Builder
	fmt.Fprintf(&b, "seed: %d\nduration: %s\ncluster: {nodes: 64, containers_per_node: 8, instances_per_container: %d, start_delay: %s}\n",
		seed, duration, d.perContainer, pick(d, "2s", "2s", "20s"))
	section := func(title, prefix string, lines []string) {
		if len(lines) > 0 {
			b.WriteString(title + ":\n" + prefix + strings.Join(lines, "\n"+prefix) + "\n")
		}
	}
	var topology []string
	for _, p := range d.parts {
		topology = append(topology, fmt.Sprintf("%s: {%s, parallelism: %d}", p.name, strings.Join(p.keys, ", "), p.parallelism))
	}
	section("policy", "  ", d.policy)
	section("topology", "  ", topology)
	section("events", "  - ", d.events)
	section("expect", "  - ", d.expected)
	return b.String()
}

// forAll runs a property on a draft for each seed. check, if there is one, adds what a scenario cannot say.
func forAll(t *testing.T, duration string, property func(d *draft) (check func(*scenario.Result) string)) {
	for seed := range uint64(propertySeeds) {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			t.Parallel()
			d := newDraft(seed)
			check := property(d)
			text := d.text(seed, duration)
			result := run(t, text, Options{Timeline: check != nil})
			if check != nil {
				result.Failures = slices.DeleteFunc(append(result.Failures, check(result)), func(f string) bool { return f == "" })
			}
			if len(result.Failures) > 0 {
				t.Errorf("%s\n%s", strings.Join(result.Failures, "\n"), text)
			}
		})
	}
}

func TestLimitsHoldWhateverHappens(t *testing.T) {
	forAll(t, "20m", func(d *draft) func(*scenario.Result) string {
		var limits []string
		instances := 0
		for _, p := range d.parts {
			least, most := 1+d.IntN(p.parallelism), p.parallelism+d.IntN(p.need+1)
			if d.IntN(3) > 0 {
				limits = append(limits, fmt.Sprintf("%s: {min: %d, max: %d}", p.name, least, most))
				d.expect("parallelism: {%s: [%d, %d]}", p.name, least, most)
			}
			if instances += p.parallelism; p.source {
				d.expect("parallelism: {%s: [1, %d]}", p.name, p.splits)
			}
		}
		containers := (instances+d.perContainer-1)/d.perContainer + d.IntN(6)
		fewest := 1 + d.IntN(min(containers, len(d.parts)))
		d.policy = append(d.policy, fmt.Sprintf("limits: {containers: {min: %d, max: %d}, components: {%s}}", fewest, containers, strings.Join(limits, ", ")))
		for range 8 {
			switch at, victim := d.IntN(1100), d.parts[len(d.parts)-1].name; d.IntN(9) {
			case 0:
				d.event(at, "kill: master")
			case 1:
				d.event(at, "stall: %s", victim)
			case 2:
				d.event(at, "for: 3m, slow: {host_of: %s, speed: 0.3}", victim)
			case 3:
				d.event(at, "set: {%s: {ceiling: %.0f}}", victim, d.parts[len(d.parts)-1].load)
			default:
				d.moveLoad(at)
			}
		}
		return func(r *scenario.Result) string {
			for second, n := range r.Timeline.Containers {
				if n > containers || n < fewest {
					return fmt.Sprintf("at %v there were %d containers", time.Duration(second)*time.Second, n)
				}
			}
			return ""
		}
	})
}

func TestSteadyLoadReachesASizeAndStaysThere(t *testing.T) {
	forAll(t, "80m", func(d *draft) func(*scenario.Result) string {
		d.policy = append(d.policy, "limits: {containers: {max: 512}}")
		d.expect("from: 1h, actions: [0, 0], lag: %ds", d.maxLag)
		for _, p := range d.parts {
			// There is room for the noise, and for the fifth that is not worth shedding.
			d.expect("from: 1h, parallelism: {%s: [1, %.0f]}", p.name, 2+1.6*float64(p.need)/d.utilization)
		}
		return nil
	})
}

func TestMissingDataNeverCausesAChange(t *testing.T) {
	forAll(t, "25m", func(d *draft) func(*scenario.Result) string {
		d.policy = append(d.policy, "limits: {containers: {max: 512}}")
		at, length := pick(d, d.IntN(30), d.IntN(600)), 5+d.IntN(800)
		d.event(at, "for: %ds, metrics: missing", length)
		d.moveLoad(d.IntN(at + length))
		if d.IntN(3) == 0 {
			d.event(at+d.IntN(length), "kill: master")
		}
		// A decision is made at the end of the second that it is about.
		d.expect("from: %ds, until: %ds, actions: [0, 0]", at+1, at+length+1)
		return nil
	})
}
