package heron

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/common/model"

	"github.com/egret-stream/egret/internal/control"
	"github.com/egret-stream/egret/internal/plan"
)

// stmgrs is the component under which Heron has its stream managers' metrics.
const stmgrs = "__stmgr__"

// A metric is one of Heron's in Egret's terms.
type metric struct {
	query formula
	// owners gives the ids to which a series of the result belongs, by the value of its label.
	label  model.LabelName
	owners map[model.LabelValue][]string
}

// A formula gives the PromQL for a value over a window. The window 0 is the whole life of an instance.
type formula func(window time.Duration) string

// gained is what a counter has gained, for each value of a label.
func gained(label, selector string) formula {
	return func(window time.Duration) string {
		if window == 0 {
			return fmt.Sprintf("sum by (%s) (%s)", label, selector)
		}
		return fmt.Sprintf("sum by (%s) (increase(%s[%dms]))", label, selector, window.Milliseconds())
	}
}

// last is a gauge's value at the window's end.
func last(label, expression string) formula {
	return func(time.Duration) string { return fmt.Sprintf("sum by (%s) (%s)", label, expression) }
}

// compose puts formulas into a format.
func compose(format string, parts ...formula) formula {
	return func(window time.Duration) string {
		args := make([]any, len(parts))
		for i, part := range parts {
			args[i] = part(window)
		}
		return fmt.Sprintf(format, args...)
	}
}

// translate finds one of a component's metrics. It reports false for one that Egret does not measure.
func (s *subject) translate(component, name string) (m metric, ok bool, err error) {
	if component == stmgrs {
		m, ok = s.streamManagerMetric(name)
		return m, ok, nil
	}
	c, err := s.component(component)
	if err != nil {
		return m, false, err
	}
	m = metric{query: processMetric(name), label: "container", owners: map[model.LabelValue][]string{}}
	if m.query == nil {
		m.query, m.label = s.instanceMetric(c, name), "task"
	}
	for _, in := range instancesOf(c) {
		value := model.LabelValue(in.Name)
		if m.label == "container" {
			value = model.LabelValue(strconv.Itoa(in.Container))
		}
		m.owners[value] = append(m.owners[value], in.id)
	}
	return m, m.query != nil, nil
}

func (s *subject) instanceMetric(c control.ComponentDetail, name string) formula {
	base, stream, _ := strings.Cut(name, "/")
	selector := func(name, more string) string { return fmt.Sprintf("%s{component=%q%s}", name, c.Name, more) }
	counter := func(name string) formula { return gained("task", selector("egret_"+name+"_total", "")) }
	count := func(name string) formula { return compose("round(%s)", counter(name)) }
	mean := func(seconds formula, tuples formula) formula { return compose("1e9 * %s / (%s > 0)", seconds, tuples) }

	switch {
	case base == "__emit-count" && slices.Contains(c.Outputs, stream):
		return compose("round(%s)", gained("task", selector("egret_tuples_out_total", fmt.Sprintf(",stream=%q", stream))))
	case !strings.HasPrefix(name, "__") && model.LegacyValidation.IsValidMetricName(name): // Egret's, or the user's own
		if strings.HasSuffix(name, "_total") {
			return gained("task", selector(name, ""))
		}
		return last("task", selector(name, ""))
	case !s.coversAll(c, stream):
		return nil
	case base == "__emit-count" && (stream == "" || stream == "default"):
		return count("tuples_out")
	case c.Kind == plan.AckedSpout:
		return map[string]formula{
			"__ack-count": count("acks"), "__fail-count": count("fails"),
			"__complete-latency": mean(counter("complete_latency_seconds"), counter("acks")),
		}[base]
	case c.IsSpout():
		return map[string]formula{"__fail-count": count("errors")}[base]
	}
	latency := mean(counter("busy_seconds"), counter("tuples_in"))
	return map[string]formula{
		"__execute-count": count("tuples_in"), "__ack-count": count("tuples_in"), "__fail-count": count("errors"),
		"__execute-latency": latency, "__process-latency": latency,
		"__execute-time-ns": compose("round(1e9 * %s)", counter("busy_seconds")),
	}[base]
}

// coversAll reports whether the end of a metric's name stands for all of a component's tuples, which is the only way
// in which Egret counts those that it handles. "default" always does, since that is what scripts ask for.
func (s *subject) coversAll(c control.ComponentDetail, stream string) bool {
	switch inputs := s.inputs(c.Name); {
	case stream == "" || stream == "default":
		return true
	case c.IsSpout():
		return slices.Equal(c.Outputs, []string{stream})
	default:
		return len(inputs) == 1 && (stream == inputs[0].Stream || stream == inputs[0].From+"/"+inputs[0].Stream)
	}
}

// processMetric gives a JVM's metric as that of the container.
func processMetric(name string) formula {
	const megabyte = " / 2^20"
	return map[string]formula{
		"__jvm-uptime-secs":           last("container", "floor(timestamp(process_start_time_seconds) - process_start_time_seconds)"),
		"__jvm-process-cpu-load":      func(w time.Duration) string { return perSecond("container", "egret_container_cpu_seconds_total", w) },
		"__jvm-memory-used-mb":        last("container", "egret_container_memory_bytes"+megabyte),
		"__jvm-memory-mb-total":       last("container", "egret_container_reserved_memory_bytes"+megabyte),
		"__jvm-gc-collection-time-ms": last("container", "go_cpu_classes_gc_total_cpu_seconds_total * 1000"),
		"__jvm-thread-count":          last("container", "go_goroutines"),
		"__jvm-fd-count":              last("container", "process_open_fds"),
	}[name]
}

func perSecond(label, selector string, window time.Duration) string {
	if window == 0 {
		window = time.Minute
	}
	return fmt.Sprintf("sum by (%s) (rate(%s[%dms]))", label, selector, window.Milliseconds())
}

// streamManagerMetric finds one that a stream manager has about an instance, whose id is the name's second part.
func (s *subject) streamManagerMetric(name string) (m metric, ok bool) {
	parts := append(strings.SplitN(name, "/", 3), "", "")
	in, err := s.instance(parts[1])
	if err != nil {
		return m, false
	}
	selector := func(name string) string { return fmt.Sprintf("egret_%s{task=%q}", name, in.Name) }
	m = metric{label: "task", owners: map[model.LabelValue][]string{model.LabelValue(in.Name): {stmgrID(in.Container)}}}
	m.query = map[string]formula{
		"__connection_buffer_by_instanceid/bytes":          last("task", selector("stmgr_queue_bytes")),
		"__connection_buffer_length_by_instanceid/packets": last("task", selector("stmgr_queue_tuples")),
		"__time_spent_back_pressure_by_compid/":            s.pressureBy(in),
	}[parts[0]+"/"+parts[2]]
	return m, m.query != nil
}

// pressureBy gives the milliseconds for which an instance caused backpressure. Egret measures who waits, and not for
// whom, so this is the longest wait of what feeds the instance, at those moments when that was itself saturated.
func (s *subject) pressureBy(in instance) formula {
	var feeders []string
	for _, e := range s.inputs(in.component) {
		feeders = append(feeders, regexp.QuoteMeta(e.From))
	}
	// irate takes the last two samples, and so suits the cache's recent ones as well as its old ones, 20 s apart.
	share := func(what, selector string) string {
		return fmt.Sprintf("sum by (task) (irate(egret_%s_seconds_total{%s}[45s]))", what, selector)
	}
	own := fmt.Sprintf("task=%q", in.Name)
	momentary := fmt.Sprintf("scalar(max(%[1]s) or vector(0)) * (%[2]s >= bool %[3]v * (%[2]s + %[4]s + %[5]s))",
		share("backpressure", fmt.Sprintf("component=~%q", strings.Join(feeders, "|"))),
		share("busy", own), control.Saturated, share("idle", own), share("backpressure", own))
	return func(window time.Duration) string {
		window = cmp.Or(window, control.Retention)
		step := min(window/30, 2*time.Second).Milliseconds()
		return fmt.Sprintf("round(%d * sum_over_time((%s)[%dms:%[1]dms]))", step, momentary, window.Milliseconds())
	}
}
