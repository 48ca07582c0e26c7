package metricsquery

import (
	"reflect"
	"strings"
	"testing"
)

// fetch has two instances of "a", of which one has a gap and a zero, and of "b" one of those and another.
func fetch(source Source, span Span) (Result, error) {
	all := map[string]Result{
		"a": {"x": {0: 1, 60: 2, 120: 4, 180: 8}, "y": {60: 0, 180: 30}},
		"b": {"x": {60: 10, 120: 0, 180: 2}, "z": {60: 5}},
	}[source.Component]
	result := Result{}
	for instance, values := range all {
		if source.Instance == "*" || source.Instance == instance {
			result[instance] = Timeline{}
			for t := range span.Minutes() {
				if value, ok := values[t]; ok {
					result[instance][t] = value
				}
			}
		}
	}
	return result, nil
}

func TestOperatorsComputeWhatHeronsDo(t *testing.T) {
	for text, want := range map[string]Result{
		"TS(a, *, m/default)":                    {"x": {60: 2, 120: 4, 180: 8}, "y": {60: 0, 180: 30}},
		" ( TS (a,\n\ty , m) ) ":                 {"y": {60: 0, 180: 30}},
		"DEFAULT(-1, TS(a, y, m))":               {"y": {60: 0, 120: -1, 180: 30}},
		"SUM(TS(a, *, m))":                       {"": {60: 2, 120: 4, 180: 38}},
		"SUM(TS(a, y, m))":                       {"": {60: 0, 120: 0, 180: 30}},
		"SUM(1, TS(a, y, m), 2e0)":               {"": {60: 3, 120: 3, 180: 33}},
		"MAX(TS(a, y, m))":                       {"": {60: 0, 180: 30}},
		"MAX(5, TS(a, *, m))":                    {"": {60: 5, 120: 5, 180: 30}},
		"PERCENTILE(50, TS(a,*,m), TS(b,*,m))":   {"": {60: 2, 120: 0, 180: 8}},
		"PERCENTILE(100, 99, TS(a, *, m))":       {"": {60: 2, 120: 4, 180: 30}},
		"RATE(TS(a, *, m))":                      {"x": {60: 1, 120: 2, 180: 4}, "y": {}},
		"RATE(RATE(TS(a, x, m)))":                {"x": {120: 1, 180: 2}},
		"DIVIDE(TS(a, *, m), TS(b, *, m))":       {"x": {60: 0.2, 180: 4}},
		"DIVIDE(TS(a, *, m), 2)":                 {"x": {60: 1, 120: 2, 180: 4}, "y": {60: 0, 180: 15}},
		"SUBTRACT(SUM(TS(a, *, m)), TS(a,*,m))":  {"x": {60: 0, 120: 0, 180: 30}, "y": {60: 2, 180: 8}},
		"MULTIPLY(SUM(TS(a, x, m)), MAX(2, 3))":  {"": {60: 6, 120: 12, 180: 24}},
		"MULTIPLY(TS(none, *, m), 2)":            {},
		"MULTIPLY(1e308, MULTIPLY(1e308, 1e10))": {"": {}},
	} {
		query, err := Parse(text)
		if err != nil {
			t.Errorf("%s: %v", text, err)
		} else if got, err := query.Evaluate(fetch, Span{1, 200}); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %v, %v; want %v", text, got, err, want)
		}
	}
}

func TestAWrongQueryIsToldWhatIsWrong(t *testing.T) {
	for text, want := range map[string]string{
		"":                     "it ends where a number or an operator should be",
		"SUM(TS(a, *, m)":      "it ends where a comma or a closing bracket should be",
		"SUM(1))":              `expected the end, and found ")"`,
		"SUM(1,,2)":            "expected a number or an operator",
		"SUMM(1)":              `did you mean "SUM"`,
		"(1, 2)":               "no operator",
		"__execute-count":      "write TS(component, instance, metric)",
		"NaN":                  "not a number",
		"TS(a, *)":             "TS takes a component, an instance or *, and a metric",
		"DEFAULT(TS(a,*,m),0)": "DEFAULT takes a number and an expression",
		"PERCENTILE(101, 1)":   "from 0 to 100",
		"DIVIDE(1, 0)":         "the second is not 0",
		"SUBTRACT(1)":          "two expressions",
		"RATE(1, 2)":           "one expression",

		"SUM(" + strings.Repeat("TS(a,*,m),", 65) + "1)": "more than 64 times",
		strings.Repeat("(", 20_000):                      "shorten it",
	} {
		if _, err := Parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40s: got %v, want %q", text, err, want)
		}
	}
}

func TestAQueryOfTooManyValuesIsGivenUp(t *testing.T) {
	query, err := Parse("SUM(" + strings.Repeat("1,", 2000) + "1)")
	if err == nil {
		_, err = query.Evaluate(fetch, Span{0, 24 * 3600})
	}
	if err == nil || !strings.Contains(err.Error(), "shorter time") {
		t.Errorf("got %v, want the limit", err)
	}
}

func FuzzQuery(f *testing.F) {
	f.Add("DIVIDE(DEFAULT(0, RATE(TS(a, *, m))), PERCENTILE(99.5, TS(b, x, m), MAX(1, (2))))")
	f.Fuzz(func(t *testing.T, text string) {
		if query, err := Parse(text); err == nil {
			result, _ := query.Evaluate(fetch, Span{0, 200})
			if _, single := result[""]; single && len(result) > 1 {
				t.Errorf("%q mixes instances with what is no instance's: %v", text, result)
			}
		}
	})
}
