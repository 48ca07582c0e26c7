package hosted

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/egret-stream/egret/engine"
	"github.com/egret-stream/egret/internal/plan"
	"github.com/egret-stream/egret/internal/yamlfile"
)

var (
	variableName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)
	dottedName   = regexp.MustCompile(`^[\pL_][\pL\pN_]*(\.[\pL_][\pL\pN_]*)+$`)
	javaPackage  = regexp.MustCompile(`^(com|org|backtype)\.\w+\.`)
)

// decode reads a topology, and finds the mistakes that show without running any of it. They wait in the file.
// overrides take the place of keys in its config.
func decode(f *yamlfile.File, fromScript bool, overrides map[string]string) *topology {
	t := &topology{file: f, settings: map[string]string{}}
	f.Decode(t)
	if t.Name == "" {
		f.Errorf(yamlfile.Path{"name"}, `the topology has no name; add one, as in "name: wordcount"`)
	} else if err := plan.CheckName("topology", t.Name); err != nil {
		f.Errorf(yamlfile.Path{"name"}, "%v", err)
	}
	if t.Guarantee != "" {
		oneOf(f, yamlfile.Path{"guarantee"}, "guarantee", &t.Guarantee,
			string(engine.EffectivelyOnce), string(engine.AtLeastOnce), string(engine.AtMostOnce))
	}
	if t.Type != "" {
		oneOf(f, yamlfile.Path{"type"}, "type", &t.Type, "heron", "storm")
	}
	if t.Helpers.Kind() != yamlfile.Null {
		f.Errorf(yamlfile.Path{"components"}, "these are Java objects, and Java does not run yet; "+
			"list spouts under spouts and bolts under bolts, and give them plain parameters")
	}
	if len(t.Spouts) == 0 {
		f.Errorf(yamlfile.Path{"spouts"}, "the topology has no spout; list one under spouts")
	}
	for i, c := range t.Spouts {
		c.path, c.spout = yamlfile.Path{"spouts", i}, true
	}
	for i, c := range t.Bolts {
		c.path = yamlfile.Path{"bolts", i}
	}
	for _, c := range t.components() {
		t.checkID(c)
		t.checkSizes(c)
		t.checkKind(c, fromScript)
	}
	t.checkStreams()
	t.checkDeadLetters()
	t.readConfig(overrides)
	return t
}

func (t *topology) components() []*component { return slices.Concat(t.Spouts, t.Bolts) }

// component gives the first component with an id, or nil.
func (t *topology) component(id string) *component {
	for _, c := range t.components() {
		if c.ID == id {
			return c
		}
	}
	return nil
}

func (t *topology) ids() (ids []string) {
	for _, c := range t.components() {
		if c.ID != "" {
			ids = append(ids, c.ID)
		}
	}
	return ids
}

// oneOf reports whether a word is one of the known ones, whatever its case, and spells it as that one is.
func oneOf(f *yamlfile.File, path yamlfile.Path, what string, word *string, known ...string) bool {
	i := slices.IndexFunc(known, func(k string) bool { return strings.EqualFold(k, *word) })
	if i < 0 {
		f.Errorf(path, "unknown %s %q%s", what, *word, yamlfile.Suggest(*word, known))
		return false
	}
	*word = known[i]
	return true
}

func (t *topology) checkID(c *component) {
	switch err := plan.CheckName("component", c.ID); {
	case c.ID == "":
		t.file.Errorf(c.at("id"), `this component has no id; add one, as in "id: count"`)
	case err != nil:
		t.file.Errorf(c.at("id"), "%v", err)
	case t.component(c.ID) != c:
		t.file.Errorf(c.at("id"), "two components have the id %q; give each its own", c.ID)
	}
}

func (t *topology) checkSizes(c *component) {
	within := func(key string, n *int, most int) {
		if n != nil && (*n < 1 || *n > most) {
			t.file.Errorf(c.at(key), "the %s of %s is %d; choose from 1 to %d", key, c.ID, *n, most)
		}
	}
	within("parallelism", c.Parallelism, plan.MaxParallelism)
	within("keyGroups", c.KeyGroups, plan.MaxKeyGroups)
	if c.Parallelism != nil && c.KeyGroups != nil && *c.KeyGroups > 0 && *c.Parallelism > *c.KeyGroups {
		t.file.Errorf(c.at("parallelism"), "%s has more instances than its %d key groups; raise keyGroups", c.ID, *c.KeyGroups)
	}
	t.checkResources(c.at("resources"), "memory", c.ID, c.Resources)
	if c.OnError.DeadLetter && !t.file.Has(yamlfile.Path{"deadLetters"}) {
		t.file.Errorf(c.at("onError", "deadLetter"), "the dead letters of %s have nowhere to go; add deadLetters to the topology", c.ID)
	}
}

// checkResources takes the key for memory, which is "ram" in Heron's settings.
func (t *topology) checkResources(path yamlfile.Path, memory, id string, r resources) {
	if r.CPU != nil && (*r.CPU <= 0 || *r.CPU > 1024) {
		t.file.Errorf(below(path, "cpu"), "%s asks for %v cores; ask for more than 0, and at most 1024", id, *r.CPU)
	}
	if r.Memory != nil && *r.Memory < 1<<20 {
		t.file.Errorf(below(path, memory), "%s asks for %d bytes of memory; give a size with its unit, such as 64MiB", id, *r.Memory)
	}
}

// checkKind finds how a component runs, and checks the keys that go with that.
func (t *topology) checkKind(c *component, fromScript bool) {
	f := t.file
	var given []kind
	for _, k := range []kind{connector, shell, program, pythonClass} {
		if f.Has(c.at(string(k))) {
			given = append(given, k)
		}
	}
	if len(given) == 0 {
		f.Errorf(c.path, "nothing says what %s is; give it a className (Python), a command, a shell (multilang) or a connector", c.ID)
		return
	}
	c.kind = given[0]
	onlyFor := func(key string, kinds ...kind) {
		if f.Has(c.at(key)) && !slices.Contains(kinds, c.kind) {
			f.Errorf(c.at(key), "%s has a %s, and so takes no %s; leave one of the two out", c.ID, c.kind, key)
		}
	}
	onlyFor("shell", shell)
	onlyFor("command", program)
	onlyFor("className", pythonClass, program)
	onlyFor("outputs", shell)
	onlyFor("tick", shell)
	onlyFor("env", pythonClass, program, shell)
	onlyFor("parameters", pythonClass, program, connector)
	onlyFor("properties", pythonClass, program)
	for _, key := range []string{"constructorArgs", "configMethods"} {
		if f.Has(c.at(key)) {
			f.Errorf(c.at(key), "%s is for Java classes; give %s its values by name, under parameters", key, c.ID)
		}
	}
	for name := range c.Env {
		if !variableName.MatchString(name) {
			f.Errorf(c.at("env", name), "%q cannot name an environment variable; use letters, digits and _", name)
		}
	}

	switch c.kind {
	case connector:
		t.checkConnector(c)
	case shell:
		t.checkWords(c, c.Shell)
		t.checkShell(c)
	case program:
		t.checkWords(c, c.Command)
		t.readParameters(c)
	case pythonClass:
		if !fromScript {
			t.checkClassName(c)
		}
		t.readParameters(c)
	}
}

func (t *topology) checkWords(c *component, words []string) {
	if len(words) == 0 || words[0] == "" {
		t.file.Errorf(c.at(string(c.kind)), "the %s of %s is empty; list a program and its arguments", c.kind, c.ID)
	}
}

func (t *topology) checkClassName(c *component) {
	if !dottedName.MatchString(c.ClassName) {
		t.file.Errorf(c.at("className"), "%q does not name a Python class; write MODULE.CLASS, as in counting.Count", c.ClassName)
	}
}

func (t *topology) checkShell(c *component) {
	if t.file.Has(c.at("tick")) && c.spout {
		t.file.Errorf(c.at("tick"), "%s is a spout, and only bolts get ticks; leave tick out", c.ID)
	} else if t.file.Has(c.at("tick")) && c.Tick < time.Millisecond {
		t.file.Errorf(c.at("tick"), "%s ticks every %v; use a millisecond or more", c.ID, c.Tick)
	}
	if c.spout && len(c.Outputs) == 0 {
		t.file.Errorf(c.at("outputs"), `a shell cannot declare its own streams; give %s outputs, as in "outputs: [word]"`, c.ID)
	}
	for _, o := range c.Outputs {
		if err := plan.CheckName("stream", o.name); err != nil {
			t.file.Errorf(c.at("outputs", o.name), "%v", err)
		}
		checkFields(t.file, c.at("outputs", o.name), fmt.Sprintf("stream %q of %s", o.name, c.ID), o.fields)
	}
}

func checkFields(f *yamlfile.File, path yamlfile.Path, of string, fields []string) {
	if len(fields) == 0 {
		f.Errorf(path, "%s has no fields; list their names, as in [word, count]", of)
	}
	for i, field := range fields {
		if slices.Index(fields, field) != i {
			f.Errorf(below(path, i), "%s has the field %q twice; remove one", of, field)
		}
	}
}

func (t *topology) readParameters(c *component) {
	c.parameters = map[string]any{}
	c.Parameters.Decode(&c.parameters)
	for i, p := range c.Properties {
		if _, taken := c.parameters[p.Name]; taken || p.Name == "" {
			t.file.Errorf(c.at("properties", i), "each property of %s needs a name of its own", c.ID)
		}
		c.parameters[p.Name] = p.Value
	}
}

func (t *topology) checkStreams() {
	feeders := map[string][]string{}
	for i := range t.Streams {
		s, path := &t.Streams[i], yamlfile.Path{"streams", i}
		from, to := t.end(path, "from", s.From), t.end(path, "to", s.To)
		t.checkGrouping(below(path, "grouping"), &s.Grouping)
		switch same := func(o stream) bool {
			return o.From == s.From && o.To == s.To && o.Grouping.StreamID == s.Grouping.StreamID
		}; {
		case from == nil || to == nil:
		case to.spout:
			t.file.Errorf(below(path, "to"), "%s is a spout, and so has no input; send the stream to a bolt", s.To)
		case from.kind == connector && !from.spout:
			t.file.Errorf(below(path, "from"), "%s is a sink, and so has no output; take the stream from what feeds it", s.From)
		case slices.IndexFunc(t.Streams, same) != i:
			t.file.Errorf(path, "%s already gets stream %q of %s; remove one of the two", s.To, s.Grouping.StreamID, s.From)
		case feeds(feeders, s.To, s.From):
			t.file.Errorf(path, "the stream from %s to %s closes a cycle, and a topology can have none; remove it", s.From, s.To)
		default:
			feeders[s.To] = append(feeders[s.To], s.From)
		}
	}
	// A stream whose end is misspelled is probably the missing one.
	if slices.ContainsFunc(t.Streams, func(s stream) bool { return t.component(s.To) == nil }) {
		return
	}
	for _, c := range t.Bolts {
		if c.ID != "" && !slices.ContainsFunc(t.Streams, func(s stream) bool { return s.To == c.ID }) {
			t.file.Errorf(c.path, "no stream goes to %s; add one under streams", c.ID)
		}
	}
}

// feeds reports whether one component is the other, or its tuples reach the other.
func feeds(feeders map[string][]string, from, to string) bool {
	reached := map[string]bool{to: true}
	for queue := []string{to}; len(queue) > 0; queue = queue[1:] {
		for _, id := range feeders[queue[0]] {
			if !reached[id] {
				reached[id], queue = true, append(queue, id)
			}
		}
	}
	return reached[from]
}

// end gives the component at one end of a stream, or nil.
func (t *topology) end(path yamlfile.Path, key, id string) *component {
	c := t.component(id)
	if id == "" {
		t.file.Errorf(below(path, key), "this stream has no %q; give it the id of a component", key)
		return nil
	} else if c == nil {
		t.file.Errorf(below(path, key), "there is no component %q%s", id, yamlfile.Suggest(id, t.ids()))
	}
	return c
}

func (t *topology) checkGrouping(path yamlfile.Path, g *grouping) {
	switch {
	case strings.EqualFold(g.Type, "CUSTOM") || g.CustomClass.Kind() != yamlfile.Null:
		t.file.Errorf(below(path, "type"), "there is no custom grouping; use DIRECT, and have the sender choose the instance")
	case !oneOf(t.file, below(path, "type"), "grouping", &g.Type, shuffle, localOrShuffle, none, byFields, all, global, lowest, direct):
	case g.Type == byFields && len(g.Args) == 0:
		t.file.Errorf(below(path, "args"), `a FIELDS grouping needs the fields of its key, as in "args: [word]"`)
	case g.Type != byFields && len(g.Args) > 0:
		t.file.Errorf(below(path, "args"), `a %s grouping takes no args; write "type: FIELDS" to group by these`, g.Type)
	}
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }
