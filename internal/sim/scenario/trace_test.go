package scenario

import (
	"slices"
	"strings"
	"testing"
)

func TestTraceReadsAlikeHoweverItWasSaved(t *testing.T) {
	for _, text := range []string{
		"time,value\n09:00,1200.5\n09:05,30\n",
		"1200.5\n30",
		"rate\n1200,5\n30\n",
		"time;value\n09:00;1.200,5\n09:05;30\n",
		"sep=;\nLoad in 2024;\n\ntime;value;\n09:00;1 200,50;\n;;\n09:05;30;\n",
		"Load, by minute\ntime,value\n09:00,\"1,200.5\"\n\n09:05, 30\n",
		"# a comment\ntime\tnote\tvalue\n09:00\ta, b\t1200,5\n09:05\t\t3e1\n",
	} {
		if got, err := parseTrace("t.csv", text); err != nil || !slices.Equal(got, []float64{1200.5, 30}) {
			t.Errorf("%q gives %v, %v", text, got, err)
		}
	}
}

func TestTraceNamesWhatIsAmbiguousOrWrong(t *testing.T) {
	for text, want := range map[string]string{
		"time;value\n09:00;1.200\n09:05;30\n":     `t.csv:2: "1.200" may have a decimal mark or a thousands separator`,
		"12,5\n7,25\n9,5\n":                       `t.csv:1: "12,5" may be two columns or a number with a decimal comma`,
		"time,value\n09:00,12,5\n09:05,3\n":       "t.csv:2: the row ends in column 3",
		"time,value\n09:00,\n09:05,3\n":           "t.csv:2: the row ends in column 1",
		"time,value\n09:00,-1\n":                  `t.csv:2: "-1" is not a rate`,
		"time,value\n09:00,NaN\n":                 `t.csv:2: "NaN" is not a rate`,
		"rate\nn/a\n3\n":                          `t.csv:2: "n/a" is not a rate`,
		"rate\n1\n#DIV/0!\n3\n":                   `t.csv:3: "#DIV/0!" is not a rate`,
		"time,value\n09:00,1\n09:05,2\nTotal,3\n": `t.csv:4: "Total" looks like a total`,
		"value,time\n1,2024-01-01\n":              "t.csv: no row ends in a number",
		"":                                        "t.csv: no row ends in a number",
	} {
		if got, err := parseTrace("t.csv", text); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%q gives %v, %v; want %s", text, got, err, want)
		}
	}
}

func FuzzTraceGivesRatesOrAnError(f *testing.F) {
	f.Add("Title\ntime;value\n09:00;1.200,5\n")
	f.Add("rate\n'\n1,5\n")
	f.Fuzz(func(t *testing.T, text string) {
		if rows, err := parseTrace("t.csv", text); err == nil && (len(rows) == 0 || !(slices.Min(rows) >= 0)) {
			t.Errorf("got %v", rows)
		}
	})
}
