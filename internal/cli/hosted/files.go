package hosted

import (
	"fmt"
	"path/filepath"
	"reflect"
	"slices"
	"time"

	"github.com/egret-stream/egret/engine"
	"github.com/egret-stream/egret/engine/connectors/file"
	"github.com/egret-stream/egret/examples/wordcount/workload"
	"github.com/egret-stream/egret/internal/yamlfile"
)

// The formats of files.
const (
	linesFormat = "lines"
	jsonlFormat = "jsonl"
	csvFormat   = "csv"
	tsvFormat   = "tsv"
)

type fileSource struct {
	Path        string            `yaml:"path"`
	Format      string            `yaml:"format"`
	Fields      []string          `yaml:"fields"`
	Types       map[string]string `yaml:"types"`
	Follow      bool              `yaml:"follow"`
	FollowWhole bool              `yaml:"followWhole"`
	Match       string            `yaml:"match"`
	SplitSize   *int64            `yaml:"splitSize,bytes"`
	Delimiter   string            `yaml:"delimiter"`
	Rate        string            `yaml:"rate"`

	rate    workload.Rate
	columns []file.Column
}

func (s *fileSource) check(p parameters) {
	p.require("path", s.Path, "a file or a folder to read")
	if _, err := filepath.Match(s.Match, ""); err != nil || s.Match != "" && s.Match != filepath.Base(s.Match) {
		p.errorf("match", `%q is not a pattern for the names of files; use one such as "*.csv"`, s.Match)
	}
	if s.SplitSize != nil && *s.SplitSize != 0 && *s.SplitSize < 1<<10 {
		p.errorf("splitSize", "a split of %d bytes is too small; give 1KiB or more, or 0 to keep files whole", *s.SplitSize)
	}
	if s.Follow {
		p.refuse("followed files are not cut into splits", "splitSize")
		if s.FollowWhole {
			p.refuse("follow is for files that grow", "followWhole")
		}
	}
	if !p.format(&s.Format, linesFormat, jsonlFormat, csvFormat) {
		return
	}
	because := "its format is " + s.Format
	switch s.Format {
	case linesFormat:
		p.refuse(because, "fields", "types", "delimiter")
		s.checkRate(p)
	case jsonlFormat:
		p.refuse(because, "rate", "types", "delimiter")
		checkFields(p.file, p.at("fields"), p.owner, s.Fields)
	case csvFormat:
		p.refuse(because, "rate", "splitSize")
		checkFields(p.file, p.at("fields"), p.owner, s.Fields)
		s.checkColumns(p)
	}
}

func (s *fileSource) checkRate(p parameters) {
	if s.Rate == "" {
		return
	}
	if err := s.rate.Set(s.Rate); err != nil {
		p.errorf("rate", "rate: %v", err)
	} else if (s.Follow || s.FollowWhole) && len(s.rate) > 0 {
		p.refuse("followed files are read as they grow", "rate")
	}
}

func (s *fileSource) checkColumns(p parameters) {
	if d := s.Delimiter; p.has("delimiter") && d != "\t" && (len(d) != 1 || d < " " || d > "~" || d == `"`) {
		p.errorf("delimiter", `%q cannot be a delimiter; use one ASCII character, or "\t" in double quotes`, d)
	}
	// An empty cell is null, except as a string.
	types := map[string]reflect.Type{
		"string": reflect.TypeFor[string](), "integer": reflect.TypeFor[*int64](), "float": reflect.TypeFor[*float64](),
		"bool": reflect.TypeFor[*bool](), "time": reflect.TypeFor[*time.Time](), "duration": reflect.TypeFor[*time.Duration](),
	}
	for field := range s.Types {
		if !slices.Contains(s.Fields, field) {
			p.file.Errorf(below(p.at("types"), field), "%s has no field %q%s", p.owner, field, yamlfile.Suggest(field, s.Fields))
		}
	}
	for _, field := range s.Fields {
		name, typed := s.Types[field]
		if !typed || !oneOf(p.file, below(p.at("types"), field), "type", &name, sortedKeys(types)...) {
			name = "string"
		}
		s.columns = append(s.columns, file.Column{Name: field, Type: types[name]})
	}
}

func (s *fileSource) add(t *engine.Topology, id string, options []engine.Option) (rows, error) {
	switch s.Format {
	case jsonlFormat:
		return addRows(t, id, options, file.JSONLines[object](s.Path, s.options()...), s.Fields,
			func(o object) (engine.Row, error) {
				row, err := o.row(s.Fields)
				if err != nil {
					err = engine.BadRecord(o.text, err)
				}
				return row, err
			}), nil
	case csvFormat:
		return addRows(t, id, options, file.CSVColumns(s.Path, s.columns, s.options()...), s.Fields,
			func(values []any) (engine.Row, error) { return engine.NewRow(values...) }), nil
	}
	return addRows(t, id, options, workload.Files(s.Path, s.rate, s.options()...), []string{"line"},
		func(line string) (engine.Row, error) { return engine.NewRow(line) }), nil
}

func (s *fileSource) options() (options []file.Option) {
	if s.Follow {
		options = append(options, file.Follow())
	} else if s.FollowWhole {
		options = append(options, file.FollowWhole())
	}
	if s.Match != "" {
		options = append(options, file.Match(s.Match))
	}
	if s.SplitSize != nil {
		options = append(options, file.SplitSize(*s.SplitSize))
	}
	if s.Delimiter != "" {
		options = append(options, file.Delimiter(rune(s.Delimiter[0])))
	}
	return options
}

type fileSink struct {
	Path   string `yaml:"path"`
	Format string `yaml:"format"`
}

func (s *fileSink) check(p parameters) {
	p.require("path", s.Path, "a folder to write to")
	p.format(&s.Format, jsonlFormat, tsvFormat, csvFormat, linesFormat)
}

func (s *fileSink) open(fields []string) (engine.Sink[engine.Row], error) {
	switch s.Format {
	case tsvFormat:
		return file.Sink(s.Path, "tsv", appendTSV), nil
	case csvFormat:
		return file.Sink(s.Path, "csv", appendCSV), nil
	case jsonlFormat:
		return file.Sink(s.Path, "jsonl", objectsOf(fields)), nil
	}
	if len(fields) != 1 {
		return nil, fmt.Errorf("the format lines takes one field, and its input has %q; use tsv, csv or jsonl", fields)
	}
	return file.Sink(s.Path, "txt", func(line []byte, r engine.Row) []byte { return appendText(line, r.Values()[0]) }), nil
}

type fileLetters struct {
	Path string `yaml:"path"`
}

func (s *fileLetters) check(p parameters) { p.require("path", s.Path, "a folder to write to") }

func (s *fileLetters) open() (engine.Sink[engine.DeadLetter], error) {
	return file.JSONSink[engine.DeadLetter](s.Path), nil
}
