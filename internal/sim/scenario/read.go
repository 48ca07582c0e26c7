package scenario

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/egret-stream/egret/internal/yamlfile"
)

// document is the top of the file.
type document struct {
	Name     string         `yaml:"name"`
	Duration time.Duration  `yaml:"duration"`
	Seed     int            `yaml:"seed"`
	Start    string         `yaml:"start"`
	Policy   yamlfile.Value `yaml:"policy"`
	Cluster  Cluster        `yaml:"cluster"`
	Topology yamlfile.Value `yaml:"topology"`
	Events   []Event        `yaml:"events"`
	Expect   []Expectation  `yaml:"expect"`
}

// A Reading is what [Read] gives for one file.
type Reading struct {
	*Scenario
	Err error
}

// ReadAll reads the files among paths, and the scenarios in and below the folders.
func ReadAll(paths ...string) (readings []Reading, err error) {
	add := func(s *Scenario, err error) { readings = append(readings, Reading{s, err}) }
	for _, path := range paths {
		if info, err := os.Stat(path); err != nil || !info.IsDir() {
			add(Read(path))
			continue
		}
		before := len(readings)
		err := filepath.WalkDir(path+string(filepath.Separator), func(file string, entry os.DirEntry, err error) error {
			if ext := filepath.Ext(file); err == nil && !entry.IsDir() && (ext == ".yaml" || ext == ".yml") {
				if f, err := yamlfile.Read(file); err != nil {
					add(nil, err)
				} else if isScenario(f) {
					add(load(f, file))
				}
			}
			return err
		})
		if err != nil {
			return nil, err
		} else if len(readings) == before {
			return nil, fmt.Errorf("the folder %s has no scenario; their names end in .yaml, and they have a topology", path)
		}
	}
	return readings, nil
}

// isScenario tells a scenario, however mistaken, from the policies and topology files that lie beside it.
func isScenario(f *yamlfile.File) bool {
	return slices.ContainsFunc([]string{"topology", "duration", "events", "expect"}, func(key string) bool {
		return f.Has(yamlfile.Path{key})
	})
}

// Read reads a scenario, and the policy and traces that it names. The error has every mistake, one a line, as
// "file:line:column: what is wrong; the likely fix".
func Read(path string) (*Scenario, error) {
	f, err := yamlfile.Read(path)
	if err != nil {
		return nil, err
	}
	return load(f, path)
}

// Parse is Read for a file whose content is at hand. The paths in it are relative to path.
func Parse(path string, data []byte) (*Scenario, error) {
	f, err := yamlfile.Parse(path, data)
	if err != nil {
		return nil, err
	}
	return load(f, path)
}

// A reader checks one file.
type reader struct {
	*Scenario
	file      *yamlfile.File
	elsewhere []error // mistakes in the files that it names
}

func load(f *yamlfile.File, path string) (*Scenario, error) {
	if !isScenario(f) {
		f.Errorf(nil, "this is no scenario, as it has neither a topology nor a duration; give a policy with --policy")
		return nil, f.Err()
	}
	doc := document{Seed: 1}
	doc.Cluster = Cluster{Nodes: 8, ContainersPerNode: 4, InstancesPerContainer: 4, StartDelay: 2 * time.Second}
	f.Decode(&doc)
	r := reader{file: f, Scenario: &Scenario{
		File: path, Name: cmp.Or(doc.Name, strings.TrimSuffix(filepath.Base(path), filepath.Ext(path))),
		Duration: doc.Duration, Seed: uint64(doc.Seed), Cluster: doc.Cluster, Events: doc.Events, Expect: doc.Expect,
	}}
	r.checkTop(doc)
	r.readStart(doc.Start)
	r.readTopology(doc.Topology)
	r.readPolicy(doc.Policy)
	for i := range r.Events {
		r.checkEvent(&r.Events[i], r.at("events", i))
	}
	for i := range r.Expect {
		r.checkExpectation(&r.Expect[i], r.at("expect", i))
	}
	if err := errors.Join(f.Err(), errors.Join(r.elsewhere...)); err != nil {
		return nil, err
	}
	slices.SortStableFunc(r.Events, func(a, b Event) int { return cmp.Compare(a.At, b.At) })
	return r.Scenario, nil
}

func (r *reader) readStart(text string) {
	r.Start = time.Date(2024, time.January, 1, 0, 0, 0, 0, time.UTC) // a Monday
	if text == "" {
		return
	}
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05", time.DateTime, "2006-01-02 15:04", time.DateOnly} {
		if start, err := time.Parse(layout, text); err == nil {
			r.Start = start.UTC()
			return
		}
	}
	r.at("start").errorf("start: %.60q is not a time; write one such as 2024-01-01T08:00:00Z", text)
}

// readTopology puts each component after all that feed it, and moves none further than that takes.
func (r *reader) readTopology(v yamlfile.Value) {
	var byName map[string]Component
	v.Decode(&byName)
	var visit func(name string, trail []string)
	visit = func(name string, trail []string) {
		c, known := byName[name]
		if i := slices.Index(trail, name); i >= 0 {
			r.at("topology", name, "from").errorf("%s reads from %s, which is a cycle; tuples must flow one way",
				name, strings.Join(slices.Concat(trail[i+1:], []string{name}), ", which reads from "))
		} else if known && r.Index(name) < 0 {
			for _, from := range c.From {
				visit(from, append(trail, name))
			}
			c.Name = name
			r.Components = append(r.Components, c)
		}
	}
	if n := len(byName); n == 0 || n > mostComponents {
		r.at("topology").errorf(`the topology has %d components; give it 1 to %d, as in "topology: {events: {rate: 1000}}"`,
			n, mostComponents)
		return
	}
	for _, name := range v.Keys() {
		visit(name, nil)
	}
	for i := range r.Components {
		r.checkComponent(&r.Components[i], r.at("topology", r.Components[i].Name))
	}
}

// resolve gives the path of a file that the scenario names.
func (r *reader) resolve(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(filepath.Dir(r.File), path)
}

func (r *reader) readPolicy(v yamlfile.Value) {
	switch v.Kind() {
	case yamlfile.Null:
	case yamlfile.Scalar:
		path := r.resolve(v.Text())
		text, err := readFile(path, 1)
		if err != nil {
			v.Errorf("%v; paths are relative to the scenario", err)
			return
		}
		r.Policy = Policy{path, string(text)}
		if _, err := r.ParsePolicy(r.Policy); err != nil {
			r.elsewhere = append(r.elsewhere, err)
		}
	case yamlfile.Map:
		r.readPolicyInPlace(v)
	default:
		v.Errorf("expected the path of a policy file or a policy's keys, found a list")
	}
}

// readPolicyInPlace writes the policy out as a file of its own, and moves that file's mistakes back to their places.
func (r *reader) readPolicyInPlace(v yamlfile.Value) {
	var content any
	v.Decode(&content)
	text, err := yaml.Marshal(content)
	var root yaml.Node
	if err := errors.Join(err, yaml.Unmarshal(text, &root)); err != nil {
		v.Errorf("%v", err)
		return
	}
	r.Policy = Policy{r.File, string(text)}
	if _, err = r.ParsePolicy(Policy{Text: string(text)}); err == nil {
		return
	}
	paths := map[int]yamlfile.Path{}
	indexLines(root.Content[0], v.Path(), paths)
	for mistake := range strings.SplitSeq(err.Error(), "\n") {
		var line, column int
		place, what, _ := strings.Cut(mistake, ": ")
		if _, err := fmt.Sscanf(place, ":%d:%d", &line, &column); err != nil || paths[line] == nil {
			paths[line] = v.Path()
		}
		r.file.Errorf(paths[line], "%s", what)
	}
}

// indexLines notes the innermost path that begins on each line.
func indexLines(n *yaml.Node, path yamlfile.Path, paths map[int]yamlfile.Path) {
	for i, child := range n.Content {
		var step any = i
		if n.Kind == yaml.MappingNode {
			step = n.Content[i&^1].Value
		}
		inner := append(slices.Clip(path), step)
		paths[child.Line] = inner
		indexLines(child, inner, paths)
	}
}

func readFile(path string, mostMiB int) ([]byte, error) {
	in, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer in.Close()
	data, err := io.ReadAll(io.LimitReader(in, int64(mostMiB)<<20+1))
	if len(data) > mostMiB<<20 {
		return nil, fmt.Errorf("%s is larger than the limit of %d MiB", path, mostMiB)
	}
	return yamlfile.ToUTF8(data), err
}
