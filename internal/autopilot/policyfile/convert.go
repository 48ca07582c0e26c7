package policyfile

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/egret-stream/egret/internal/yamlfile"
)

// The keys of Heron's healthmgr.yaml that decide what runs.
const (
	heronMode       = "heron.topology.healthmgr.mode"
	heronPolicies   = "heron.class.health.policies"
	heronClass      = "health.policy.class"
	heronPolicyMode = "health.policy.mode"
)

// Convert turns Heron's healthmgr.yaml, which errors call file, into a policy. The policy acts by itself only where
// Heron did and advises elsewhere, and its comments name every key that has no equivalent.
func Convert(file string, data []byte) ([]byte, error) {
	f, err := yamlfile.Parse(file, data)
	if err != nil {
		return nil, err
	}
	var top map[string]yamlfile.Value
	f.Decode(&top)
	c := conversion{acting: map[string]bool{}, thresholds: map[string]threshold{}}
	c.read(f, top)
	if err := f.Err(); err != nil {
		return nil, err
	}
	return []byte(c.text()), nil
}

type conversion struct {
	disabled        bool
	acting          map[string]bool      // the actions of Heron's activated policies
	thresholds      map[string]threshold // by detector
	restartsPerHour int
	notes           []string
}

type threshold struct {
	above float64
	from  string
}

func (c *conversion) read(f *yamlfile.File, top map[string]yamlfile.Value) {
	keys := slices.Sorted(maps.Keys(top))
	if !slices.ContainsFunc(keys, func(key string) bool { return strings.HasPrefix(key, "heron.") }) {
		f.Errorf(nil, "this is not Heron's healthmgr.yaml, which has keys such as %s", heronPolicies)
		return
	}
	c.disabled = choice(top[heronMode], "cluster", "disabled") == "disabled"

	var ids []string
	top[heronPolicies].Decode(&ids)
	for i, id := range ids {
		if section, ok := top[id]; !ok {
			f.Errorf(yamlfile.Path{heronPolicies, i}, "the policy %.60q has no settings; add a key of that name, with %s",
				id, heronClass)
		} else if slices.Index(ids, id) == i {
			c.readPolicy(id, section)
		}
	}
	for _, key := range keys {
		switch {
		case key == heronMode || key == heronPolicies || slices.Contains(ids, key):
		case f.Has(yamlfile.Path{key, heronClass}):
			c.note("", key, "it is not in "+heronPolicies+", so Heron did not run it")
		default:
			c.note("", key, whyNot(key))
		}
	}
}

func (c *conversion) readPolicy(id string, section yamlfile.Value) {
	var settings map[string]yamlfile.Value
	if !section.Decode(&settings) {
		return
	}
	var class, action string
	settings[heronClass].Decode(&class)
	switch class[strings.LastIndex(class, ".")+1:] {
	case "":
		section.File().Errorf(section.Path(heronClass), "the policy %.60q has no class; add %s", id, heronClass)
	case "DynamicResourceAllocationPolicy":
		action = "scale"
	case "AutoRestartBackpressureContainerPolicy":
		action = "restart"
	default:
		c.note(id, class, "Java classes do not run here; write it as rules, or as a detector, diagnoser and resolver in Go")
	}
	activated := choice(settings[heronPolicyMode], "activated", "deactivated") != "deactivated"
	if activated && action != "" {
		c.acting[action] = true
	}
	for _, key := range section.Keys() {
		switch v := settings[key]; {
		case key == heronClass || key == heronPolicyMode || v.Kind() == yamlfile.Null:
		case !activated:
			c.note(id, key, "its policy is deactivated")
		default:
			c.readSetting(id, key, v)
		}
	}
}

func (c *conversion) readSetting(id, key string, v yamlfile.Value) {
	switch key {
	case "BackPressureDetector.noiseFilterMillis":
		c.setThreshold(id, key, "backpressure", atLeast(v, 0)/1000, "milliseconds a second")
	case "ProcessingRateSkewDetector.skewRatio":
		// Heron compares the busiest instance with the idlest, and Egret with the mean.
		c.setThreshold(id, key, "rate_skew", 2/(1+1/atLeast(v, 1)), "busiest over idlest; the same for two instances")
	case "AutoRestartBackpressureContainerPolicy.conf_post_action_wait_interval_ms":
		if wait := atLeast(v, 0); wait >= 1000 {
			c.restartsPerHour = max(1, int(3600_000/wait))
		}
	default:
		c.note(id, key, whyNot(key))
	}
}

func (c *conversion) setThreshold(id, key, name string, above float64, unit string) {
	s := builtIn(name).span
	above = min(max(math.Round(above*1e4)/1e4, s.least), s.most)
	if earlier, ok := c.thresholds[name]; !ok {
		c.thresholds[name] = threshold{above, key + ", " + unit}
	} else if earlier.above != above {
		c.note(id, key, "a detector has one threshold, and an earlier policy set it")
	}
}

func choice(v yamlfile.Value, words ...string) (word string) {
	if !v.Decode(&word) || v.Kind() == yamlfile.Null {
		return ""
	}
	if word = strings.ToLower(word); !slices.Contains(words, word) {
		v.Errorf("unknown value %.60q%s", word, yamlfile.Suggest(word, words))
	}
	return word
}

func atLeast(v yamlfile.Value, least float64) float64 {
	x := least
	if v.Decode(&x); x < least {
		v.Errorf("%g is too low; use %g or more", x, least)
	}
	return x
}

func whyNot(key string) string {
	switch {
	case key == "health.policy.interval.ms", strings.HasSuffix(key, "Sensor.duration"):
		return "the autopilot looks all the time; scale_up.for and scale_down.for say how long evidence must last"
	case strings.Contains(key, "conf_post_action_wait_interval"):
		return "the next action waits until the last is judged; resolvers.scale.max_per_hour sets a budget"
	case key == "LargeWaitQueueDetector.limit":
		return "it is in bytes, and detectors.queue_depth in seconds of work"
	case key == "GrowingWaitQueueDetector.limit":
		return "it is in bytes, and detectors.queue_growth in seconds of work"
	case key == "WaitQueueSkewDetector.skewRatio":
		return "queues are not compared; detectors.time_skew tells a slow host from uneven load"
	case strings.Contains(key, "metricsource"), strings.Contains(key, "metricscachemgr"):
		return "the master always keeps the metrics; a rule's source can name a Prometheus"
	case strings.Contains(key, "ThresholdDetector."), strings.HasPrefix(key, "Excess"), strings.HasPrefix(key, "Scarce"):
		return "write it as a rule, or see detectors.cpu and detectors.memory"
	}
	return "Egret has no such setting"
}

// note leaves out the value, which may be a secret, and quotes the key, which may have a line break.
func (c *conversion) note(id, key, why string) {
	name := fmt.Sprintf("%.100q", key)
	if id != "" {
		name += fmt.Sprintf(" in %.60q", id)
	}
	c.notes = append(c.notes, "#   "+name+"\n#     "+why+"\n")
}

func (c *conversion) text() string {
	var b strings.Builder
	b.WriteString("# Converted from Heron's healthmgr.yaml. What it leaves out has Egret's default.\nversion: 1\n")
	switch {
	case c.disabled:
		b.WriteString("mode: off   # Heron's health manager was disabled; advise shows what the autopilot would do\n")
	case len(c.acting) == 0:
		b.WriteString("mode: advise   # none of Heron's own policies was activated; auto lets the autopilot act\n")
	default:
		b.WriteString("mode: auto\n")
	}
	if c.acting["scale"] {
		fmt.Fprintf(&b, "\n# Heron only scaled up, and without limit. The autopilot also scales down; limits.components sets "+
			"a floor.\nlimits:\n  containers: {max: %d}\n", Default().Limits.Containers.Max)
	}
	if len(c.thresholds) > 0 {
		b.WriteString("\ndetectors:\n")
		for _, name := range slices.Sorted(maps.Keys(c.thresholds)) {
			fmt.Fprintf(&b, "  %s: {above: %g}   # %s\n", name, c.thresholds[name].above, c.thresholds[name].from)
		}
	}
	if len(c.acting) > 0 {
		c.writeResolvers(&b)
	}
	const most = 200
	if len(c.notes) > 0 {
		b.WriteString("\n# No equivalent:\n" + strings.Join(c.notes[:min(len(c.notes), most)], ""))
	}
	if len(c.notes) > most {
		fmt.Fprintf(&b, "#   and %d more\n", len(c.notes)-most)
	}
	return b.String()
}

func (c *conversion) writeResolvers(b *strings.Builder) {
	b.WriteString("\n# What Heron did not do is only advised. Remove a line with advise to let the autopilot do it.\n")
	b.WriteString("resolvers:\n")
	for _, name := range resolvers() {
		switch {
		case name == "undo": // it only takes back a scale-up
		case !c.acting[name]:
			fmt.Fprintf(b, "  %s: {mode: advise}\n", name)
		case name == "restart":
			budget := ""
			if c.restartsPerHour > 0 {
				budget = fmt.Sprintf(", max_per_hour: %d", c.restartsPerHour)
			}
			fmt.Fprintf(b, "  restart: {mode: auto%s}   # for a stall, not for any backpressure as in Heron\n", budget)
		default:
			fmt.Fprintf(b, "  %s: {mode: auto}\n", name)
		}
	}
}
