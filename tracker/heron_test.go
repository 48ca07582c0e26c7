package tracker

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"
)

// The ids that Heron would give to instances of words.
const (
	lines0 = "container_1_lines_1"
	check0 = "container_1_check_2"
)

func askHeron(t *testing.T, route, parameters string) reply {
	t.Helper()
	return get(t, "/topologies/"+route+"?cluster=local&environ=default&role=default&topology=words&"+parameters)
}

func TestHeronsListsHaveHeronsShapes(t *testing.T) {
	must(t, get(t, "/clusters").has("status", "success", "message", "", "result", "[edge local wrong]"))
	eventually(t, func() error {
		return get(t, "/topologies").has("result", "map[local:map[default:map[default:[words]] ops:map[default:[words]]]]", "message", "…cluster wrong…")
	})
	must(t, get(t, "/topologies?cluster=edge&cluster=local&role=ops").has("result", "map[local:map[ops:map[default:[words]]]]", "message", ""))
	must(t, get(t, "/topologies?environ=live").has("result", "map[]"))
	must(t, get(t, "/machines?topology=words").has("result", "map[local:map[default:map[words:[127.0.0.1]]]]"))
	must(t, get(t, "/topologies/states?role=ops").has("result local default words status", "Running", "result local default words role", "ops"))
}

func TestHeronsPlansDescribeTheTopology(t *testing.T) {
	hotInstance(t)
	must(t, askHeron(t, "logicalplan", "").has(
		"result stages", "3", "result spouts lines outputs", "[map[stream_name:default]]",
		"result bolts count inputs", "[map[component_name:check grouping:FIELDS stream_name:keys]]",
		"result bolts count config", "map[colour:red topology.component.parallelism:2]"))
	must(t, askHeron(t, "physicalplan", "").has(
		"result spouts lines", "["+lines0+"]", "result bolts count", "[container_1_count_3 container_1_count_4]",
		"result instances "+check0+" stmgrId", "stmgr-1", "result stmgrs stmgr-1 host", "127.0.0.1", "result stmgrs stmgr-0", "<nil>"))
	must(t, askHeron(t, "packingplan", "").has("result container_plans 0 id", "1", "result container_plans 0 instances 3 component_index", "1"))
	must(t, askHeron(t, "config", "").has("result topology.reliability.mode", "…_ONCE", "result egret.checkpoint_interval", "1s", "result colour", "<nil>"))
	must(t, askHeron(t, "runtimestate", "").has("result stmgrs", "map[stmgr-1:map[is_registered:true]]", "result has_tmaster_location", "true"))
	must(t, askHeron(t, "info", "").has("result logical_plan spouts lines type", "default", "result tmaster_location host", "127.0.0.1"))
}

func TestHeronsMetricNamesGiveEgretsMeasurements(t *testing.T) {
	index := hotInstance(t)
	hot, cold := "container_1_count_3", "container_1_count_4"
	if index == "1" {
		hot, cold = cold, hot
	}
	const pressure, queue = "__time_spent_back_pressure_by_compid/", "__connection_buffer_length_by_instanceid/"
	for _, test := range []struct {
		component, metric, instance string
		least, most                 float64 // over 4 s, in which count can do at most 400 tuples
	}{
		{"count", "__execute-count/default", hot, 40, 440},
		{"count", "__execute-count/check/keys", hot, 40, 440},
		{"count", "__execute-count/keys", cold, 0, 0},
		{"count", "__execute-latency/default", hot, 9e6, 1e8},
		{"count", "egret_tuples_in_total", hot, 40, 440},
		{"check", "__emit-count/keys", check0, 40, 480},
		{"check", "__fail-count/default", check0, 4, 60},
		{"lines", "__emit-count/default", lines0, 40, 480},
		{"lines", "__jvm-memory-used-mb", lines0, 2, 2000},
		{"lines", "__jvm-process-cpu-load", lines0, 0.01, 2},
		{"lines", "__jvm-uptime-secs", lines0, 1, 3600},
		{"__stmgr__", pressure + hot, "stmgr-1", 2000, 4400},
		{"__stmgr__", pressure + cold, "stmgr-1", 0, 0},
		{"__stmgr__", pressure + check0, "stmgr-1", 0, 0},
		{"__stmgr__", queue + hot + "/packets", "stmgr-1", 1, 1000},
	} {
		eventually(t, func() error {
			r := askHeron(t, "metrics", "interval=4&component="+test.component+"&metricname="+test.metric)
			path := "result metrics " + test.metric + " " + test.instance
			_, text := r.at(path).(string)
			return unless(text && r.number(path) >= test.least && r.number(path) <= test.most, "want %+v in %s", test, r.text)
		})
	}
	must(t, askHeron(t, "metrics", "component=count&metricname=__execute-count/default&metricname=__jvm-gc-collection-count&instance=count-"+index).has(
		"status", "success", "message", "Egret does not measure __jvm-gc-collection-count for count",
		"result metrics", "…"+hot+"…", "result metrics __execute-count/default "+cold, "<nil>"))
}

func TestBackPressureIsGivenForAnyWindow(t *testing.T) {
	metric := "__time_spent_back_pressure_by_compid/count-" + hotInstance(t)
	eventually(t, func() error {
		life := askHeron(t, "metrics", "component=__stmgr__&metricname="+metric)
		day := askHeron(t, "metricsquery", fmt.Sprintf("query=TS(__stmgr__,*,%s)&starttime=%d&endtime=%d", metric, time.Now().Unix()-86400, time.Now().Unix()))
		caused, age := life.number("result metrics "+metric+" stmgr-1")/1000, life.number("result interval")
		return cmp.Or(day.has("result timeline 0 instance", "stmgr-1"), unless(caused > age/2 && caused < age+3, "got %s", life.text))
	})
}

func TestTheIntervalIsTheSpanThatTheValuesCover(t *testing.T) {
	eventually(t, func() error {
		interval := func(asked string) float64 {
			return askHeron(t, "metrics", "component=check&metricname=__execute-count/default&interval="+asked).number("result interval")
		}
		short, day, life := interval("4"), interval("86400"), interval("-1")
		submitted, err := time.Parse(time.RFC3339, get(t, words).at("status submitted").(string))
		age := time.Since(submitted).Seconds()
		return cmp.Or(err, unless(short == 4 && min(day, life) > age/2 && max(day, life) < age+2,
			"at an age of %v s, got %v for 4 s, %v for a day and %v for all time", age, short, day, life))
	})
}

func TestATimelinesMinutesAddUpToTheWholeLife(t *testing.T) {
	const metric = "__execute-count/default"
	sum := func(values any) (total float64) {
		minutes, _ := values.(map[string]any)
		for minute, value := range minutes {
			if int64(reply{json: minute}.number(""))%60 != 0 {
				t.Fatalf("%s is not the start of a minute", minute)
			}
			total += reply{json: value}.number("")
		}
		return total
	}
	eventually(t, func() error {
		span := fmt.Sprintf("&starttime=%d&endtime=%d", time.Now().Unix()-3600, time.Now().Unix()+600)
		whole := askHeron(t, "metrics", "component=check&metricname="+metric).number("result metrics " + metric + " " + check0)
		timeline := sum(askHeron(t, "metricstimeline", "component=check&metricname="+metric+span).at("result timeline " + metric + " " + check0))
		r := askHeron(t, "metricsquery", "query="+url.QueryEscape("MULTIPLY(2, SUM(TS(check, *, "+metric+")))")+span)
		doubled := sum(r.at("result timeline 0 data"))
		return cmp.Or(r.has("result timeline 0 instance", "<nil>"),
			unless(whole > 300 && math.Abs(timeline/whole-1) < 0.25 && math.Abs(doubled/whole-2) < 0.5,
				"%v tuples in all, %v by minute, and %v when doubled", whole, timeline, doubled))
	})
}

func TestHeronsExceptionsPidAndStack(t *testing.T) {
	eventually(t, func() error {
		return askHeron(t, "exceptions", "component=check&instance="+check0).has("result 0 instance_id", check0, "result 0 stack_trace", "lookup: line …")
	})
	must(t, askHeron(t, "exceptions", "component=check&instance="+lines0).has("result", "[]"))
	must(t, askHeron(t, "exceptionsummary", "component=check").has("result 0 class_name", "lookup", "result 1", "<nil>"))

	stdout := func(route string) (r reply) {
		text, _ := askHeron(t, route, "instance="+check0).at("result").(string)
		must(t, json.Unmarshal([]byte(text), &r.json))
		return r
	}
	must(t, stdout("pid").has("stdout", fmt.Sprintln(int(get(t, words).number("containers 1 pid")))))
	must(t, stdout("jstack").has("stdout", "…check-0…"))
}

func TestALogCanBeListedReadInPiecesAndDownloaded(t *testing.T) {
	folder := askHeron(t, "containerfilestats", "container=1").at("result log-files path").(string)
	file := "container=1&path=" + url.QueryEscape(askHeron(t, "containerfilestats", "container=1&path="+folder).at("result "+check0+".log.0 path").(string))
	var whole string
	eventually(t, func() error {
		whole = askHeron(t, "containerfiledownload", file).text
		return unless(strings.Count(whole, "\n") > 3, "the log is %q", whole)
	})
	if strings.Count(whole, "instance=check-0") != strings.Count(whole, "\n") {
		t.Errorf("got %q, want the instance's lines alone", whole)
	}
	listing := askHeron(t, "containerfilestats", "container=1&path="+folder)
	size := func(name string) float64 {
		return reply{json: strings.Fields(listing.at("result " + name + ".log.0 formatted_stat").(string))[1]}.number("")
	}
	if size(check0) < float64(len(whole)) || size("container_1") <= size(check0) || size(lines0) != 0 {
		t.Errorf("got the sizes in %s, with %d bytes read of check-0", listing.text, len(whole))
	}
	must(t, askHeron(t, "containerfiledata", file+"&offset=30&length=150").has("result data", whole[30:180], "result length", "150"))
	if end := askHeron(t, "containerfiledata", file+"&offset=-1&length=-1"); end.number("result offset") < float64(len(whole)) || end.at("result data") != "" {
		t.Errorf("got %s, want the size of at least %d", end.text, len(whole))
	}
}

func TestNoPathLeadsOutOfAContainersLogs(t *testing.T) {
	// These are files of the tests' own cluster, as seen from where a container's log is kept.
	for _, path := range []string{"..", "../../../clusters/edge.yaml", "log-files/../../state", "%2e%2e%2f%2e%2e", "log-files/container_0.log.0"} {
		for _, route := range []string{"containerfilestats", "containerfiledata", "containerfiledownload"} {
			if r := askHeron(t, route, "container=1&path="+url.QueryEscape(path)); r.status != http.StatusNotFound || r.has("message", "… is not …") != nil {
				t.Errorf("%s of %s: got %d %s", route, path, r.status, r.text)
			}
		}
	}
}

func TestEveryFailureIsA404WithItsCauseInTheEnvelope(t *testing.T) {
	const subject = "?cluster=local&environ=default&role=default&topology=words"
	for path, want := range map[string]string{
		"info?cluster=local&environ=default":                            "topology is missing",
		"info?cluster=local&environ=default&topology=words":             "add the parameter role",
		"info?cluster=local&environ=default&topology=wrds":              `did you mean "words"`,
		"metrics" + subject + "&component=cont&metricname=x":            `did you mean "count"`,
		"metricsquery" + subject + "&query=SUM(&starttime=0&endtime=1":  "not valid",
		"metricsquery" + subject + "&query=1&starttime=0&endtime=99999": "at most a day",
		"pid" + subject + "&instance=container_9_count_9":               "no instance",
		"jmap" + subject + "&instance=" + check0:                        "no heap of its own",
	} {
		if r := get(t, "/topologies/"+path); r.status != http.StatusNotFound || r.has("status", "failure", "result", "<nil>", "message", "…"+want) != nil {
			t.Errorf("%s: got %d %s, want %s", path, r.status, r.text, want)
		}
	}
}
