package tracker

import (
	"cmp"
	"fmt"
	"math"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"time"
)

func query(t *testing.T, path, promQL, more string) reply {
	t.Helper()
	return get(t, path+"?query="+url.QueryEscape(promQL)+more)
}

func TestPromtoolReadsFromTheTracker(t *testing.T) {
	if _, err := exec.LookPath("promtool"); err != nil && os.Getenv("EGRET_REQUIRE_SERVERS") != "1" {
		t.Skip("promtool is not installed; put it on PATH, or run `make tools`")
	}
	must(t, rig.start())
	for want, args := range map[string][]string{
		`\{role="default"\} => 4 @.*\n\{role="ops"\} => 4 @`: {"instant", rig.url, "sum by (role) (egret_parallelism)"},
		`^scalar: 2 @`: {"instant", rig.url, "1 + 1"},
		`component="count".*role="ops".* =>\n2 @.*\n2 @`: {"instant", rig.url, `egret_parallelism{component="count",role="ops"}[1m]`},
		`^\{\} =>\n(.*\n)*8 @.*\n8 @`:                    {"range", "--step=1s", rig.url, "sum(egret_parallelism)"},
		`^check\ncount\nlines\n$`:                        {"labels", rig.url, "component"},
		`^\{__name__="egret_plan_epoch", cluster="local", .*role="ops", topology="words"\}\n$`: {"series", `--match=egret_plan_epoch{role!="default"}`, rig.url},
	} {
		eventually(t, func() error {
			promtool, stderr := exec.CommandContext(t.Context(), "promtool", append([]string{"query"}, args...)...), new(strings.Builder)
			promtool.Stderr = stderr // has the warning about the cluster whose file is wrong
			output, err := promtool.Output()
			return unless(err == nil && regexp.MustCompile(want).Match(output), "promtool query %q gave %v and %s%s, want %s", args, err, stderr, output, want)
		})
	}
}

func TestAQueryIsEvaluatedOverAllTopologiesAtOnce(t *testing.T) {
	// No master could compute one of these, nor could their results be merged.
	for promQL, want := range map[string]string{
		`count(count by (component) (egret_parallelism))`:                                    "3",
		`sum(egret_parallelism{role="ops"}) / sum(egret_parallelism)`:                        "0.5",
		`count(topk(1, egret_parallelism))`:                                                  "1",
		`sum(egret_parallelism{role="ops"} * on (component) egret_parallelism{role!="ops"})`: "6",
		`absent(egret_parallelism{cluster="edge"})`:                                          "1",
		`count({topology="words", env=~"def.*"} and egret_plan_epoch) > bool 0`:              "1",
	} {
		eventually(t, func() error {
			return query(t, "/api/v1/query", promQL, "").has("data result 0 value 1", want, "data result 1", "<nil>")
		})
	}
}

func TestTheTrackerAndAMasterComputeTheSameValues(t *testing.T) {
	const rate = `sum by (task) (rate(egret_tuples_in_total{task="check-0"%s}[3s]))`
	eventually(t, func() error {
		end := time.Now().Unix() - 2
		span := fmt.Sprintf("&start=%d&end=%d&step=500ms", end-2, end)
		own := query(t, words+"/query_range", fmt.Sprintf(rate, ""), span)
		if own.number("data result 0 values 4 1") == 0 {
			return fmt.Errorf("the master has yet to have five values: %s", own.text)
		}
		must(t, query(t, "/api/v1/query_range", fmt.Sprintf(rate, `,role="default"`), span).has("data", fmt.Sprint(own.at("data"))))
		return nil
	})
}

func TestItAnswersWhatGrafanaAsks(t *testing.T) {
	r := send(t, http.MethodPost, "/api/v1/query", "query=1%2B1&time=4")
	must(t, r.has("data resultType", "scalar", "data result", "[4 2]"))
	must(t, get(t, "/api/v1/status/buildinfo").has("data version", "3.0.0"))
	must(t, query(t, "/api/v1/query", "nothing", "").has("data result", "[]"))
	must(t, query(t, "/api/v1/query_range", "nothing", "&start=1970-01-01T00:00:00Z&end=60.5&step=15").has("data result", "[]"))
	eventually(t, func() error {
		return cmp.Or(
			send(t, http.MethodPost, "/api/v1/labels", "match[]=egret_plan_epoch").has("data", "[__name__ cluster container env node role topology]"),
			get(t, "/api/v1/label/__name__/values").has("data", "… egret_tuples_in_total …"),
			get(t, "/api/v1/label/role/values?limit=1").has("data", "[default]", "warnings", "…truncated…"),
			get(t, "/api/v1/label/role/values?start=0&end=60").has("data", "[]"))
	})
	must(t, get(t, "/api/v1/labels").has("warnings", "…cluster wrong cannot be listed…"))
	must(t, query(t, "/api/v1/query", `up{cluster="local"}`, "").has("warnings", "<nil>"))
}

func TestAQueryIsBoundedInTimeAndSize(t *testing.T) {
	many := strings.Repeat("rate(egret_busy_seconds_total[1h:1s]) + ", 300) + "1"
	for form, want := range map[string]string{
		"query=up&start=0&end=1000000&step=1":                                        "400 more than 11000 steps",
		fmt.Sprintf("query=up&start=%d&end=%d&step=1", math.MinInt64, math.MaxInt64): "400 more than 11000 steps",
		"query=up&start=9&end=1&step=1":                                              "400 swap its ends",
		"query=up&start=0&end=1&step=0":                                              "400 at least 1ms",
		"query=up&start=0&end=1&step=NaN":                                            "400 at least 1ms",
		"query=up&start=0&end=1":                                                     "400 step is missing",
		"query=up&start=yesterday&end=1&step=1":                                      "400 seconds since 1970",
		"query=up[1m]&start=0&end=1&step=1":                                          "400 a range of values",
		"query=max_over_time(up[10y:1ms])&start=0&end=1&step=1":                      "400 more than 11000 steps",
		"start=0&end=1&step=1&query=" + strings.Repeat("a", 20<<10):                  "400 shorten it",
		"start=0&end=1&step=1&query=" + strings.Repeat("a", 100<<10):                 "400 too large",
		"start=0&end=1&step=1&timeout=1ms&query=" + url.QueryEscape(many):            "503 timeout",
	} {
		r := send(t, http.MethodPost, "/api/v1/query_range", form)
		if status, text, _ := strings.Cut(want, " "); fmt.Sprint(r.status) != status || r.has("error", "…"+text) != nil {
			t.Errorf("%.80s: got %d %s, want %s", form, r.status, r.text, want)
		}
	}
}
