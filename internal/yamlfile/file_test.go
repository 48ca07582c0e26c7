package yamlfile

import (
	"errors"
	"fmt"
	"io/fs"
	"net/netip"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"
)

type limit struct {
	Min int `yaml:"min"`
	Max int `yaml:"max"`
}

func (l *limit) SetDefaults() { l.Min, l.Max = 1, 32 }

// capacity is a number or a table.
type capacity struct {
	Each  float64
	Table map[int]float64
}

func (c *capacity) UnmarshalValue(v Value) {
	switch v.Kind() {
	case Scalar:
		v.Decode(&c.Each)
	case Map:
		v.Decode(&c.Table)
	default:
		v.Errorf("expected a number or a table")
	}
}

type header struct {
	Mode string `yaml:"mode"`
}

type settings struct {
	header     `yaml:",inline"`
	Objectives struct {
		MaxLag      time.Duration `yaml:"max_lag"`
		Utilization float64       `yaml:"utilization,share"`
	} `yaml:"objectives"`
	Components map[string]limit `yaml:"components"`
	Steps      []*limit         `yaml:"steps"`
	Optional   *limit           `yaml:"optional"`
	Hot        []float64        `yaml:"hot,share"`
	Range      [2]uint8         `yaml:"range"`
	Memory     int64            `yaml:"memory,bytes"`
	Count      int              `yaml:"count"`
	Rate       float64          `yaml:"rate"`
	Keyed      bool             `yaml:"keyed"`
	Capacity   capacity         `yaml:"capacity"`
	Addr       netip.Addr       `yaml:"addr"`
	Config     map[string]any   `yaml:"config"`
}

func defaults() settings {
	s := settings{header: header{"auto"}, Components: map[string]limit{"sink": {2, 4}}, Hot: []float64{1, 1, 1}}
	s.Objectives.MaxLag, s.Objectives.Utilization = 30*time.Second, 0.8
	return s
}

func load(text string) (settings, error) {
	s := defaults()
	f, err := Parse("p.yaml", []byte(text))
	if err != nil {
		return s, err
	}
	f.Decode(&s)
	return s, f.Err()
}

const full = `mode: off # ünïcode
objectives:
  utilization: 70%
x-wide: &wide {min: 3, max: 64}
components:
  enrich: {max: 99, <<: *wide}
  sink: {max: 8}
  split:
steps: [{min: 5}, *wide]
optional: {max: 2}
hot: [0.1, 5 %]
range: [1, 010]
memory: 1.5GiB
count: 1e3
rate: 1_000.5
keyed: Yes
capacity: {1: 100, 4: 300}
addr: 10.0.0.1
config: {a: 1, b: [true, 1.5, "2", 007]}
`

func TestFilesLoadHoweverTheyWereSaved(t *testing.T) {
	want := defaults()
	want.Mode, want.Objectives.Utilization = "off", 0.7
	want.Components = map[string]limit{"enrich": {3, 99}, "sink": {2, 8}, "split": {1, 32}}
	want.Steps, want.Optional = []*limit{{5, 32}, {3, 64}}, &limit{1, 2}
	want.Hot, want.Range, want.Memory = []float64{0.1, 0.05}, [2]uint8{1, 10}, 3<<29
	want.Count, want.Rate, want.Keyed = 1000, 1000.5, true
	want.Capacity.Table, want.Addr = map[int]float64{1: 100, 4: 300}, netip.MustParseAddr("10.0.0.1")
	want.Config = map[string]any{"a": int64(1), "b": []any{true, 1.5, "2", "007"}}

	utf16 := func(order unicode.Endianness, bom unicode.BOMPolicy) string {
		text, err := unicode.UTF16(order, bom).NewEncoder().String(strings.ReplaceAll(full, "\n", "\r\n"))
		if err != nil {
			t.Fatal(err)
		}
		return text
	}
	for name, text := range map[string]string{
		"plain":              full,
		"byte-order mark":    "\ufeff" + full,
		"CRLF":               strings.ReplaceAll(full, "\n", "\r\n"),
		"UTF-16LE":           utf16(unicode.LittleEndian, unicode.UseBOM),
		"UTF-16BE":           utf16(unicode.BigEndian, unicode.UseBOM),
		"UTF-16 unmarked":    utf16(unicode.LittleEndian, unicode.IgnoreBOM),
		"document markers":   "%YAML 1.2\n---\n" + full + "...\n",
		"empty documents":    "---\n---\n" + full + "---\n# the end\n",
		"tabs on idle lines": strings.ReplaceAll(full, "\n", "\n\t\n\t# note\n"),
	} {
		if got, err := load(text); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: error %v\n got %+v\nwant %+v", name, err, got, want)
		}
	}
}

func TestWhatIsLeftOutKeepsItsDefault(t *testing.T) {
	for _, text := range []string{"", "\ufeff", "# nothing\n", "---\n", "~", "{}", "mode:\nobjectives: ~\noptional:"} {
		if got, err := load(text); err != nil || !reflect.DeepEqual(got, defaults()) {
			t.Errorf("%q: got %+v, error %v", text, got, err)
		}
	}
}

func TestEachMistakeHasItsPlaceAndFix(t *testing.T) {
	for text, want := range map[string]string{
		"objectives:\n  utilisation: 1":   `2:3: unknown key "utilisation"; did you mean "utilization"?`,
		"objectives: {zzz: 1}":            `1:14: unknown key "zzz"; the known ones are max_lag, utilization`,
		"max_lag: 1s":                     `1:1: unknown key "max_lag"; did you mean to indent it under "objectives"?`,
		"optional: {min:2}":               `1:12: unknown key "min:2"; put a space after the colon`,
		"objectives: {utilization: 0,8}":  `1:29: unknown key "8"; within { } a comma ends a value`,
		"capacity: {1: 1,500}":            `1:17: the key "500" has no value; within { } a comma`,
		"objectives:\n  max_lag:5s":       `2:3: objectives: expected keys such as "max_lag: ...", found "max_lag:5s"; put`,
		"objectives: {max_lag: 30}":       `1:23: max_lag: 30 has no unit; write 30s for seconds or 30m for minutes`,
		"objectives: {max_lag: 5 min}":    `1:23: max_lag: expected a duration such as`,
		"mode: a\r\nmode: b":              `2:1: the key "mode" is already set on line 1`,
		"capacity: {1: 5, 01: 6}":         `1:18: the key 1 is already set on line 1`,
		"capacity: {one: 5}":              `1:12: capacity: expected a number, found "one"`,
		"capacity: [1]":                   `1:11: capacity: expected a number or a table`,
		"rate: .nan":                      `1:7: rate: ".nan" is not a finite number`,
		"config: {a: -.inf}":              `1:13: a: "-.inf" is not a finite number`,
		"rate: 1e999":                     `1:7: rate: "1e999" is too large`,
		"rate: 1,500":                     `1:7: rate: "1,500" is ambiguous`,
		"rate: 70%":                       `1:7: rate: expected a number`,
		"count: 2.5":                      `1:8: count: expected a whole number`,
		"count: 8.000":                    `1:8: count: expected a whole number`,
		"count: [1]":                      `1:8: count: expected a whole number, found a list`,
		"range: [1, 256]":                 `1:12: range: 256 does not fit in 8 bits`,
		"range: [-1, 2]":                  `1:9: range: -1 is negative`,
		"range: [1]":                      `1:8: range: expected a list of 2 items, found 1`,
		"hot: 5%":                         `1:6: hot: expected a list, found "5%"; put it in [brackets]`,
		"steps:\n-\n- min: 1":             `2:2: steps: this item is empty`,
		"memory: 512M":                    `1:9: memory: "512M" is ambiguous; write 512MiB or 512MB`,
		"keyed: maybe":                    `1:8: keyed: expected true or false`,
		"addr: here":                      `1:7: addr: ParseAddr("here")`,
		"- mode: a":                       `1:1: expected keys such as "mode: ...", found a list`,
		"mode: “auto”":                    `1:7: "“auto”" has typographic quotes`,
		"mode: !env MODE":                 `1:7: the tag "!env" has no meaning here`,
		"optional: {<<: 1}":               `1:16: only maps can be merged`,
		"optional:\n\u00a0\u00a0min: 1":   `2:1: found a no-break space`,
		"optional:\n\tmin: 1":             `2:1: this line is indented with a tab`,
		"optional:\n  min: 1\n\tmax: 2":   `3:1: this line is indented with a tab`,
		"optional:\n   min: 1\n  max: 2":  `3:3: this line is out of step`,
		"optional:\n  min: 1\n   max: 2":  `3:7: a colon cannot come here`,
		"mode: a\ncount 1\nrate: 2":       `2:1: expected "key: value"`,
		"mode: a\nhot: [1, 2\nrate: 2":    `2:6: this [ has no matching ]`,
		"rate: 1\nmode: \"a\ncount: 2":    `2:7: this quote is never closed`,
		`mode: "C:\data"`:                 `1:10: found unknown escape character; put text with backslashes in 'single`,
		"rate: 1\noptional: *none":        `2:11: unknown anchor 'none'`,
		"mode: a\n---\nmode: b":           `2:1: a second document begins here`,
		"a: 1\n<<<<<<< HEAD\nb: 2\n=====": `2:1: a merge conflict begins here`,
		"rate: 1\nmode: caf\xe9":          `2:10: the byte 0xe9 is not UTF-8`,
		"mode:\u00a0a\nrate: 1":           `1:6: found a no-break space`,
		"```yaml\nrate: 1\n```":           `1:1: this is a Markdown code fence`,
		"mode: \x1b":                      `1:7: found the control character U+001B`,
		"x-a: &a [*a]":                    `1:10: values nest more than 64 deep`,
	} {
		_, err := load(text)
		if err == nil || !strings.HasPrefix(err.Error(), "p.yaml:"+want) || strings.Contains(err.Error(), "\n") {
			t.Errorf("%q\n got %v\nwant p.yaml:%s", text, err, want)
		}
	}
}

func TestAllMistakesComeTogetherInOrderAndOnce(t *testing.T) {
	f, err := Parse("p.yaml", []byte(`components:
  enrich: &e {min: 9, mx: 2}
  copy: *e
steps:
  - min: 1
  - min: lots
mode:
mode: x
`))
	if err != nil {
		t.Fatal(err)
	}
	f.Decode(new(settings))
	f.Errorf(Path{"steps", 1, "min"}, "a default was judged")
	f.Errorf(Path{"steps", 0, "max"}, "max is missing")
	f.Errorf(Path{"components", "enrich", "min"}, "min is above %d", 8)
	const want = `p.yaml:2:15: min is above 8
p.yaml:2:23: unknown key "mx"; did you mean "max"?
p.yaml:5:5: max is missing
p.yaml:6:10: min: expected a number, found "lots"; write digits alone, with no unit
p.yaml:8:1: the key "mode" is already set on line 7; keep one of the two`
	if got := fmt.Sprint(f.Err()); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
	if !f.Has(Path{"components", "copy", "min"}) || f.Has(Path{"mode"}) || f.Has(Path{"steps", 2}) {
		t.Error("Has is wrong about an alias, a null or a missing item")
	}
}

func TestAValueCanBeDecodedLater(t *testing.T) {
	f, err := Parse("s.yaml", []byte("policy: {min: 4, max: 2}"))
	if err != nil {
		t.Fatal(err)
	}
	var scenario struct {
		Policy Value `yaml:"policy"`
		Absent Value `yaml:"absent"`
	}
	f.Decode(&scenario)
	var l limit
	if v := scenario.Policy; !v.Decode(&l) || !scenario.Absent.Decode(&l) || l != (limit{4, 2}) {
		t.Fatalf("got %v, error %v", l, f.Err())
	}
	scenario.Policy.File().Errorf(scenario.Policy.Path("max"), "%v", scenario.Policy.Keys())
	if got := fmt.Sprint(f.Err()); got != "s.yaml:1:18: [min max]" {
		t.Error(got)
	}
}

func TestSizeAndExpansionAreLimited(t *testing.T) {
	bomb := "a0: &a0 [x]\n"
	for i := 1; i < 30; i++ {
		bomb += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i, strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 9))
	}
	wide := "a: &a " + strings.Repeat("x", 500_000) + "\nb: [" + strings.Repeat("*a, ", 100) + "]"
	for _, text := range []string{bomb, wide} {
		if _, err := load(text); err == nil || !strings.Contains(err.Error(), "100,000 values or 4 MiB") {
			t.Errorf("got %v", err)
		}
	}

	path := filepath.Join(t.TempDir(), "big.yaml")
	if _, err := Read(path); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("missing file: %v", err)
	}
	if err := os.WriteFile(path, []byte(strings.Repeat("#", maxFileBytes+1)), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := Read(path); err == nil || !strings.Contains(err.Error(), "limit of 1 MiB") {
		t.Errorf("large file: %v", err)
	}
}

func TestDurationsAndSizes(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"0": 0, "90s": 90 * time.Second, "5m30s": 330 * time.Second, "1h 5ms": time.Hour + 5*time.Millisecond,
		"1.5s": 1500 * time.Millisecond, "7d": 168 * time.Hour, "0.5w": 84 * time.Hour, "1y": 8760 * time.Hour,
	} {
		if got, err := ParseDuration(text); err != nil || got != want {
			t.Errorf("%s: got %v, error %v", text, got, err)
		}
	}
	for _, text := range []string{"", "5", "-1s", "1M", "5m30", "300y", "200y200y", "1:30", "s"} {
		if got, err := ParseDuration(text); err == nil {
			t.Errorf("%q was read as %v", text, got)
		}
	}
	for text, want := range map[string]int64{"512MiB": 512 << 20, "1GB": 1e9, "2 gi": 2 << 30, "4096": 4096, "1kB": 1e3} {
		if got, err := parseBytes(text); err != nil || got != want {
			t.Errorf("%s: got %v, error %v", text, got, err)
		}
	}
	for _, text := range []string{"", "1.5", "-1MiB", "1iB", "9999999TiB"} {
		if got, err := parseBytes(text); err == nil {
			t.Errorf("%q was read as %v", text, got)
		}
	}
}

func TestSuggestOffersOnlyCloseWords(t *testing.T) {
	known := []string{"min", "max", "max_lag", "mode"}
	for word, want := range map[string]string{
		"maxLag":  `; did you mean "max_lag"?`,
		"mdoe":    `; did you mean "mode"?`,
		"minimum": `; did you mean "min"?`,
		"rate":    "; the known ones are max, max_lag, min, mode",
	} {
		if got := Suggest(word, known); got != want {
			t.Errorf("%s: got %s, want %s", word, got, want)
		}
	}
}

func FuzzEveryMistakeHasAPlace(f *testing.F) {
	f.Add(full)
	f.Add("a: &a {<<: *a}\n\t- \"")
	placed := regexp.MustCompile(`^p\.yaml:([1-9]\d*:[1-9]\d*: .| and \d+ more$| the file is larger)`)
	f.Fuzz(func(t *testing.T, text string) {
		if _, err := load(text); err != nil {
			for line := range strings.SplitSeq(err.Error(), "\n") {
				if !placed.MatchString(line) {
					t.Errorf("no place in %q", line)
				}
			}
		}
	})
}
