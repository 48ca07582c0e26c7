// Package hosted owns the topologies that are not Go programs: YAML files, and Python scripts, which describe
// themselves in the same format. Their program is the egret binary itself. [Pack] appends a topology's files to it,
// and [Carried] finds them there again, so that the rest of Egret sees one executable like any other.
package hosted

import (
	"time"

	"github.com/egret-stream/egret/internal/yamlfile"
)

// defaultStream is the stream that is meant where none is named.
const defaultStream = "default"

// A topology is a topology file that has been read. Its keys follow those of Heron's ECO.
type topology struct {
	Name        string                    `yaml:"name"`
	Guarantee   string                    `yaml:"guarantee"`
	Config      map[string]yamlfile.Value `yaml:"config"`
	Files       []string                  `yaml:"files"`
	Spouts      []*component              `yaml:"spouts"`
	Bolts       []*component              `yaml:"bolts"`
	Streams     []stream                  `yaml:"streams"`
	DeadLetters *deadLetters              `yaml:"deadLetters"`

	Type    string         `yaml:"type"` // ECO's choice between Storm's and Heron's classes, which changes nothing here
	Helpers yamlfile.Value `yaml:"components"`

	file      *yamlfile.File
	settings  map[string]string // the configuration, with the components' own and the engine's keys for Heron's
	passwords []password
}

// A password is a variable that a connector will read.
type password struct {
	variable string
	path     yamlfile.Path
}

type component struct {
	ID          string                    `yaml:"id"`
	Parallelism *int                      `yaml:"parallelism"`
	KeyGroups   *int                      `yaml:"keyGroups"`
	Resources   resources                 `yaml:"resources"`
	OnError     errorPolicy               `yaml:"onError"`
	Config      map[string]yamlfile.Value `yaml:"config"`

	ClassName string   `yaml:"className"`
	Command   []string `yaml:"command"`
	Shell     []string `yaml:"shell"`
	Connector string   `yaml:"connector"`

	Parameters yamlfile.Value    `yaml:"parameters"`
	Properties []property        `yaml:"properties"`
	Env        map[string]string `yaml:"env"`
	Outputs    outputs           `yaml:"outputs"`
	Tick       time.Duration     `yaml:"tick"`

	ConstructorArgs yamlfile.Value `yaml:"constructorArgs"`
	ConfigMethods   yamlfile.Value `yaml:"configMethods"`

	path       yamlfile.Path
	spout      bool
	kind       kind
	parameters map[string]any // of a process
	source     source         // of a connector that is a spout
	sink       sink           // of one that is a bolt, unless it discards
}

// A kind is a way to run a component. Its value is the key that chooses it.
type kind string

const (
	pythonClass kind = "className"
	program     kind = "command"
	shell       kind = "shell"
	connector   kind = "connector"
)

// at gives the path of something in the component.
func (c *component) at(steps ...any) yamlfile.Path { return below(c.path, steps...) }

func below(path yamlfile.Path, steps ...any) yamlfile.Path {
	return append(path[:len(path):len(path)], steps...)
}

type resources struct {
	CPU    *float64 `yaml:"cpu"`
	Memory *int64   `yaml:"memory,bytes"`
}

type errorPolicy struct {
	Retries    uint16        `yaml:"retries"`
	Backoff    time.Duration `yaml:"backoff"`
	DeadLetter bool          `yaml:"deadLetter"`
}

// A property is ECO's way to write a parameter.
type property struct {
	Name  string `yaml:"name"`
	Value any    `yaml:"value"`
}

// outputs are the streams of a shell, which cannot declare them itself.
type outputs []output

type output struct {
	name   string
	fields []string
}

// UnmarshalValue takes a map of streams, or the fields of the default one.
func (o *outputs) UnmarshalValue(v yamlfile.Value) {
	if v.Kind() != yamlfile.Map {
		var fields []string
		v.Decode(&fields)
		*o = outputs{{defaultStream, fields}}
		return
	}
	var streams map[string][]string
	v.Decode(&streams)
	for _, name := range v.Keys() {
		*o = append(*o, output{name, streams[name]})
	}
}

type stream struct {
	Name     string   `yaml:"name"` // a remark, as in ECO
	From     string   `yaml:"from"`
	To       string   `yaml:"to"`
	Grouping grouping `yaml:"grouping"`
}

// SetDefaults implements [yamlfile.Defaulter].
func (s *stream) SetDefaults() { s.Grouping = grouping{Type: shuffle, StreamID: defaultStream} }

type grouping struct {
	Type        string         `yaml:"type"`
	Args        []string       `yaml:"args"`
	StreamID    string         `yaml:"streamId"`
	CustomClass yamlfile.Value `yaml:"customClass"`
}

// The types of grouping.
const (
	shuffle        = "SHUFFLE"
	localOrShuffle = "LOCAL_OR_SHUFFLE"
	none           = "NONE"
	byFields       = "FIELDS"
	all            = "ALL"
	global         = "GLOBAL"
	lowest         = "LOWEST"
	direct         = "DIRECT"
)

type deadLetters struct {
	Connector  string         `yaml:"connector"`
	Parameters yamlfile.Value `yaml:"parameters"`

	sink letterSink
}
