package hosted

import (
	"encoding/json"
	"errors"
	"maps"
	"strconv"
	"strings"
	"time"

	"github.com/egret-stream/egret/engine"
	"github.com/egret-stream/egret/internal/plan"
	"github.com/egret-stream/egret/internal/yamlfile"
)

// heronPrefix begins the keys of Heron's and Storm's configuration.
const heronPrefix = "topology."

// Those of their keys that mean something here.
const (
	keyReliability     = heronPrefix + "reliability.mode"
	keyAcking          = heronPrefix + "acking"
	keyMessageTimeout  = heronPrefix + "message.timeout.secs"
	keyMaxSpoutPending = heronPrefix + "max.spout.pending"
	keyCheckpoints     = heronPrefix + "stateful.checkpoint.interval.seconds"
	keyTickSeconds     = heronPrefix + "tick.tuple.freq.secs"
	keyTickMillis      = heronPrefix + "tick.tuple.freq.ms"
	keyResourceMap     = heronPrefix + "component.resourcemap"
	keyCPUMap          = heronPrefix + "component.cpumap"
	keyRAMMap          = heronPrefix + "component.rammap"
)

// A scope is the config of the whole topology, or of one component.
type scope struct {
	*topology
	path   yamlfile.Path
	prefix string // of its keys in the settings
	values map[string]string
}

// readConfig fills in the settings, and applies Heron's keys. Whatever the file says in Egret's own terms goes first.
func (t *topology) readConfig(overrides map[string]string) {
	whole := t.scope(yamlfile.Path{"config"}, "", t.Config)
	maps.Copy(whole.values, overrides)
	whole.apply()
	whole.applyGuarantee()
	whole.applyResources()
	for _, c := range t.components() {
		own := t.scope(c.at("config"), c.ID+":", c.Config)
		own.apply()
		if c.kind == shell && !c.spout {
			own.applyTick(c)
			whole.applyTick(c)
		}
	}
}

func (t *topology) scope(path yamlfile.Path, prefix string, config map[string]yamlfile.Value) scope {
	s := scope{t, path, prefix, map[string]string{}}
	for key, v := range config {
		if s.values[key] = v.Text(); v.Kind() == yamlfile.List || v.Kind() == yamlfile.Map {
			var value any
			v.Decode(&value)
			text, _ := json.Marshal(value) // it is plain data, and its numbers are finite
			s.values[key] = string(text)
		}
	}
	return s
}

func (s scope) errorf(key, format string, args ...any) {
	s.file.Errorf(below(s.path, key), format, args...)
}

func (s scope) apply() {
	for key, value := range s.values {
		s.set(key, key, value)
	}
	translate := func(from, to, value string) {
		if _, given := s.values[to]; !given {
			s.set(from, to, value)
		}
	}
	if d, ok := s.duration(keyMessageTimeout, time.Second); ok {
		translate(keyMessageTimeout, plan.KeyMessageTimeout, d.String())
	}
	if d, ok := s.duration(keyCheckpoints, time.Second); ok {
		translate(keyCheckpoints, plan.KeyCheckpointInterval, d.String())
	}
	if n, ok := s.values[keyMaxSpoutPending]; ok {
		translate(keyMaxSpoutPending, plan.KeyMaxSpoutPending, n)
	}
}

// set adds a setting, which the file has under the key written.
func (s scope) set(written, key, value string) {
	known := plan.Logical{Name: s.Name}
	for _, id := range s.ids() {
		known.Components = append(known.Components, plan.Component{Name: id})
	}
	if err := known.CheckConfig(plan.Config{s.prefix + key: value}); err != nil {
		s.errorf(written, "%v", err)
	}
	s.settings[s.prefix+key] = value
}

func (s scope) duration(key string, unit time.Duration) (time.Duration, bool) {
	text, given := s.values[key]
	n, err := strconv.ParseFloat(text, 64)
	ok := err == nil && n > 0 && n*float64(unit) >= float64(time.Millisecond) && n < 1e9
	if given && !ok {
		s.errorf(key, "%s is %q; write a number without a unit, for a millisecond or more", key, text)
	}
	return time.Duration(n * float64(unit)), ok
}

func (s scope) applyTick(c *component) {
	if d, ok := s.duration(keyTickMillis, time.Millisecond); ok && c.Tick == 0 {
		c.Tick = d
	}
	if d, ok := s.duration(keyTickSeconds, time.Second); ok && c.Tick == 0 {
		c.Tick = d
	}
}

func (s scope) applyGuarantee() {
	modes := map[string]engine.Guarantee{
		"ATMOST_ONCE": engine.AtMostOnce, "ATLEAST_ONCE": engine.AtLeastOnce, "EFFECTIVELY_ONCE": engine.EffectivelyOnce,
	}
	mode, given := s.values[keyReliability]
	switch {
	case !given:
		if s.Guarantee == "" && strings.EqualFold(s.values[keyAcking], "true") {
			s.Guarantee = string(engine.AtLeastOnce)
		}
	case !oneOf(s.file, below(s.path, keyReliability), keyReliability, &mode, sortedKeys(modes)...):
	case s.Guarantee != "" && s.Guarantee != string(modes[mode]):
		s.errorf(keyReliability, "%s is %s, and the guarantee is %s; keep one of the two", keyReliability, mode, s.Guarantee)
	default:
		s.Guarantee = string(modes[mode])
	}
}

func (s scope) applyResources() {
	var list []struct {
		ID   string   `yaml:"id"`
		CPU  *float64 `yaml:"cpu"`
		RAM  *int64   `yaml:"ram,bytes"`
		Disk string   `yaml:"disk"` // nothing reserves any
	}
	s.Config[keyResourceMap].Decode(&list)
	for i, item := range list {
		s.reserve(below(s.path, keyResourceMap, i), item.ID, resources{item.CPU, item.RAM})
	}
	s.eachPair(keyCPUMap, "count:0.5", func(text string) (resources, error) {
		cores, err := strconv.ParseFloat(text, 64)
		return resources{CPU: &cores}, err
	})
	s.eachPair(keyRAMMap, "count:268435456", func(text string) (resources, error) {
		bytes, err := strconv.ParseInt(text, 10, 64)
		return resources{Memory: &bytes}, err
	})
}

// eachPair reserves what a key of the form "component:amount,..." asks for.
func (s scope) eachPair(key, example string, parse func(string) (resources, error)) {
	for pair := range strings.FieldsFuncSeq(s.values[key], func(r rune) bool { return r == ',' }) {
		id, amount, _ := strings.Cut(pair, ":")
		r, err := parse(strings.TrimSpace(amount))
		if err != nil {
			s.errorf(key, "%s has %q (%v); write pairs such as %s, with commas between them", key, pair, errors.Unwrap(err), example)
			continue
		}
		s.reserve(below(s.path, key), strings.TrimSpace(id), r)
	}
}

func (s scope) reserve(path yamlfile.Path, id string, r resources) {
	c := s.component(id)
	if c == nil {
		s.file.Errorf(below(path, "id"), "there is no component %q%s", id, yamlfile.Suggest(id, s.ids()))
		return
	}
	s.checkResources(path, "ram", id, r)
	if c.Resources.CPU == nil {
		c.Resources.CPU = r.CPU
	}
	if c.Resources.Memory == nil {
		c.Resources.Memory = r.Memory
	}
}
