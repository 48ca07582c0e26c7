package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	prometheusapi "github.com/prometheus/client_golang/api"
	prometheusv1 "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/promql/parser"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/egret-stream/egret/engine"
	"github.com/egret-stream/egret/healthmgr"
	"github.com/egret-stream/egret/internal/control"
)

const deployDir = "../deploy/nomad"

func TestShippedMonitoringFollowsATopologyAsItGrows(t *testing.T) {
	t.Parallel()
	s := newSite(t, sharedServers(t))
	carbon := startCarbon(t)
	p := startPrometheus(s)
	s.configure("container: {instances: 3}\nmetrics: {interval: 2s, graphite: {address: %q}}", carbon.address)
	l := startLedger(s, effectivelyOnce(), []string{"--policy", s.policy("objectives: {catch_up: 30s}")}, "--cost", tallyCost)
	small, _ := l.awaitAllocations()
	p.awaitAbove(0, `up{topology=%q, container="0"}`, l.Name)

	l.rate.Store(overload)
	// The dashboard also shows acks and event time, which this ledger lacks.
	acked := startLedger(newSite(t, s.servers), promise{"acked", engine.AtLeastOnce, true}, nil)
	windowed := startOneOrder(newSite(t, s.servers))
	l.awaitHelped(healthmgr.UnderProvisioned, healthmgr.Scale)
	large, _ := l.awaitAllocations()

	added := slices.MaxFunc(large.Containers, func(a, b control.Container) int { return a.ID - b.ID })
	if slices.ContainsFunc(small.Containers, func(c control.Container) bool { return c.ID == added.ID }) {
		t.Fatalf("no container was added to %+v: %+v", small.Containers, large.Containers)
	}
	task := added.Instances[0]
	p.awaitAbove(0, `egret_tuples_in_total{role="default", env="default", topology=%q, container="%d", node=%q, task=%q,
		exported_topology="", exported_container=""}`, l.Name, added.ID, added.Node, task)
	carbon.awaitPositive(fmt.Sprintf("egret.%s.%s:%d.%s.%s.egret_tuples_in_total",
		l.Name, added.Node, added.ID, task[:strings.LastIndex(task, "-")], task))

	p.checkDashboard(l.Name, acked.Name, windowed.Name)
	p.checkCoreHours(l.Name)

	alerts := p.alerts()
	for _, expression := range alerts {
		p.checkNames(expression)
	}
	masterDown := fmt.Sprintf(`(%s) and on (topology) up{topology=%q}`, alerts["EgretMasterDown"], acked.Name)
	if found := p.mustQuery(masterDown, time.Now()); len(found) > 0 {
		t.Errorf("a live master is down: %v", found)
	}
	master := acked.status().Containers[0].PID
	acked.signal(syscall.SIGSTOP, master)
	p.awaitAbove(0, "%s", masterDown)
	acked.signal(syscall.SIGCONT, master)
	acked.awaitSteady()
	p.awaitAbove(0, "absent(%s)", masterDown)
}

// needProgram gives the path of a server's program, or skips the test.
func needProgram(t *testing.T, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil && os.Getenv("EGRET_REQUIRE_SERVERS") != "1" {
		t.Skipf("%v; run `make tools`", err)
	}
	must(t, err)
	return path
}

// startOneOrder submits examples/billing with just enough input to give it a watermark.
func startOneOrder(s *site) *topology {
	t := s.t
	broker, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(1, "orders", "totals", "orders.dlq"))
	must(t, err)
	t.Cleanup(broker.Close)
	crm := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "{}") }))
	t.Cleanup(crm.Close)
	client, err := kgo.NewClient(kgo.SeedBrokers(broker.ListenAddrs()...), kgo.DefaultProduceTopic("orders"))
	must(t, err)
	defer client.Close()
	must(t, client.ProduceSync(t.Context(), kgo.StringRecord(orderAt("ada", int(time.Now().Unix())))).FirstErr())
	return s.submit("billing", "--container-number", "1", "--", "--brokers", broker.ListenAddrs()[0], "--crm", crm.URL)
}

// A prometheus is the one of deploy/nomad. It also scrapes the topologies of other tests.
type prometheus struct {
	t *testing.T
	prometheusv1.API
}

func startPrometheus(s *site) prometheus {
	const job = "egret-prometheus"
	t := s.t
	run := exec.Command("nomad", "job", "run", "-detach", "-var", "program="+needProgram(t, "prometheus"),
		"-var", "port=0", "-var", "interval=1s", "prometheus.nomad.hcl")
	run.Dir, run.Env = deployDir, []string{"NOMAD_ADDR=" + s.servers.Nomad.Address}
	if output, err := run.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	t.Cleanup(func() {
		_, _, err := s.nomad.Jobs().Deregister(job, false, nil)
		must(t, err)
		eventually(t, "Prometheus to stop", func() error {
			allocations, _, err := s.nomad.Jobs().Allocations(job, true, nil)
			for _, a := range allocations {
				err = errors.Join(err, unless(a.ClientStatus != "pending" && a.ClientStatus != "running", "it is %s", a.ClientStatus))
			}
			return err
		})
	})
	var address string
	eventually(t, "Prometheus to start", func() error {
		services, _, err := s.nomad.Services().Get(job, nil)
		for _, service := range services {
			address = fmt.Sprintf("http://%s:%d", service.Address, service.Port)
		}
		return errors.Join(err, unless(address != "", "it has no service"))
	})
	client, err := prometheusapi.NewClient(prometheusapi.Config{Address: address})
	must(t, err)
	return prometheus{t, prometheusv1.NewAPI(client)}
}

func (p prometheus) query(expression string, at time.Time) (model.Vector, error) {
	value, _, _, err := p.Query(p.t.Context(), expression, at)
	vector, _ := value.(model.Vector)
	return vector, err
}

func (p prometheus) mustQuery(expression string, at time.Time) model.Vector {
	p.t.Helper()
	vector, err := p.query(expression, at)
	if err != nil {
		p.t.Fatalf("%s: %v", expression, err)
	}
	return vector
}

// awaitAbove waits until an expression gives a series with a value above the floor, and returns that series.
func (p prometheus) awaitAbove(floor model.SampleValue, format string, args ...any) (found *model.Sample) {
	p.t.Helper()
	expression := fmt.Sprintf(format, args...)
	eventually(p.t, expression, func() error {
		vector, err := p.query(expression, time.Now())
		for _, found = range vector {
			if found.Value > floor {
				return nil
			}
		}
		return fmt.Errorf("it gives %v; error %v", vector, err)
	})
	return found
}

// alerts gives the expressions that Prometheus has loaded, by name, once it has evaluated each without an error.
func (p prometheus) alerts() map[string]string {
	expressions := map[string]string{}
	eventually(p.t, "healthy rules", func() error {
		rules, err := p.Rules(p.t.Context(), nil)
		for _, group := range rules.Groups {
			for _, rule := range group.Rules {
				alert := rule.(prometheusv1.AlertingRule)
				expressions[alert.Name] = alert.Query
				err = errors.Join(err, unless(alert.Health == prometheusv1.RuleHealthGood, "%s: %s", alert.Name, alert.LastError))
			}
		}
		return errors.Join(err, unless(len(expressions) > 0, "there are none"))
	})
	return expressions
}

// checkNames checks that an expression's metrics exist, with every label that it selects or groups them by. A
// healthy topology sets off no alert, so an empty result would hide a wrong name.
func (p prometheus) checkNames(expression string) {
	p.t.Helper()
	tree, err := parser.NewParser(parser.Options{}).ParseExpr(expression)
	must(p.t, err)
	parser.Inspect(tree, func(node parser.Node, ancestors []parser.Node) error {
		selector, ok := node.(*parser.VectorSelector)
		if !ok {
			return nil
		}
		var labels []string
		for _, matcher := range selector.LabelMatchers {
			if matcher.Name != model.MetricNameLabel {
				labels = append(labels, matcher.Name)
			}
		}
		for _, ancestor := range ancestors {
			if aggregate, ok := ancestor.(*parser.AggregateExpr); ok {
				labels = append(labels, aggregate.Grouping...)
			}
		}
		present := ""
		for _, label := range labels {
			present += label + `!="",`
		}
		p.awaitAbove(0, "count(%s{%s})", selector.Name, present)
		return nil
	})
}

type dashboard struct {
	Templating struct {
		List []struct{ Type, Query string }
	}
	Panels []struct {
		Type, Title string
		Targets     []struct{ Expr, LegendFormat string }
	}
}

// loadDashboard fills in the variables as Grafana would for some topologies.
func loadDashboard(t *testing.T, topologies ...string) (d dashboard) {
	text, err := os.ReadFile(filepath.Join(deployDir, "grafana", "egret.json"))
	must(t, err)
	fill := strings.NewReplacer("$role", ".+", "$env", ".+", "$topology", strings.Join(topologies, "|"),
		"$__rate_interval", "30s", "$__range", "10m", "$__interval_ms", "500", "$__interval", "500ms")
	must(t, json.Unmarshal([]byte(fill.Replace(string(text))), &d))
	return d
}

// checkDashboard checks that every query gives a number, with the labels that its menu or legend shows.
func (p prometheus) checkDashboard(topologies ...string) {
	d := loadDashboard(p.t, topologies...)
	labelValues, inLegend := regexp.MustCompile(`^label_values\((.*), (\w+)\)$`), regexp.MustCompile(`{{(\w+)}}`)
	check := func(expression string, labels ...string) {
		series := p.awaitAbove(-1, "%s", expression)
		for _, label := range labels {
			if series.Metric[model.LabelName(label)] == "" {
				p.t.Errorf("%s gives %v, which has no label %s", expression, series, label)
			}
		}
	}
	for _, variable := range d.Templating.List {
		if parts := labelValues.FindStringSubmatch(variable.Query); parts != nil {
			check(parts[1], parts[2])
		} else if variable.Type != "datasource" {
			p.t.Errorf("the variable %+v is of an unknown kind", variable)
		}
	}
	for _, panel := range d.Panels {
		if len(panel.Targets) == 0 && panel.Type != "row" {
			p.t.Errorf("the panel %q has no query", panel.Title)
		}
		for _, target := range panel.Targets {
			var labels []string
			for _, parts := range inLegend.FindAllStringSubmatch(target.LegendFormat, -1) {
				labels = append(labels, parts[1])
			}
			check(target.Expr, labels...)
		}
	}
}

// checkCoreHours compares the dashboard's figures with the area under the raw samples of a topology's containers.
func (p prometheus) checkCoreHours(topology string) {
	at := time.Now().Add(-2 * time.Second) // no scrape from before then is still under way
	raw, _, _, err := p.Query(p.t.Context(), fmt.Sprintf("egret_container_reserved_cores{topology=%q}[10m]", topology), at)
	must(p.t, err)
	var want, slack float64
	for _, container := range raw.(model.Matrix) {
		first, last := container.Values[0], container.Values[len(container.Values)-1]
		want += float64(first.Value) * last.Timestamp.Sub(first.Timestamp).Hours()
		slack += float64(first.Value) * (2 * time.Second).Hours() // the last sample lasts until the next scrape
	}
	panels := 0
	for _, panel := range loadDashboard(p.t, topology).Panels {
		if strings.HasPrefix(panel.Title, "Reserved core-hours") {
			panels++
			got := p.mustQuery(panel.Targets[0].Expr, at)
			if len(got) != 1 || float64(got[0].Value) < 0.75*want-slack || float64(got[0].Value) > want+slack {
				p.t.Errorf("%s is %v, want %v ± %v", panel.Title, got, want, slack)
			}
		}
	}
	if panels == 0 {
		p.t.Error("the dashboard has no reserved core-hours")
	}
}

// A carbon is Graphite's real receiver, on loopback.
type carbon struct {
	t            *testing.T
	address, dir string
}

func startCarbon(t *testing.T) carbon {
	program, dir := needProgram(t, "carbon-cache"), t.TempDir()
	config, err := os.ReadFile("../metricsmgr/testdata/carbon.conf")
	must(t, err)
	free, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	fill := strings.NewReplacer("$DIR", dir, "$PORT", strconv.Itoa(free.Addr().(*net.TCPAddr).Port))
	must(t, errors.Join(free.Close(),
		os.WriteFile(filepath.Join(dir, "storage-schemas.conf"), []byte("[all]\npattern = .*\nretentions = 1s:5m\n"), 0o600),
		os.WriteFile(filepath.Join(dir, "carbon.conf"), []byte(fill.Replace(string(config))), 0o600)))
	cmd := exec.CommandContext(t.Context(), program, "--config="+filepath.Join(dir, "carbon.conf"), "--debug", "start")
	must(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() }) // the end of the test's context has killed it
	return carbon{t, free.Addr().String(), dir}
}

// awaitPositive reads a series with Whisper's own tool.
func (c carbon) awaitPositive(series string) {
	c.t.Helper()
	file := filepath.Join(c.dir, "whisper", strings.ReplaceAll(series, ".", "/")+".wsp")
	positive := regexp.MustCompile(`\t[1-9]`)
	eventually(c.t, "carbon to store "+series, func() error {
		points, err := exec.Command("whisper-fetch", "--drop=nulls", file).CombinedOutput()
		return errors.Join(err, unless(positive.Match(points), "it has %s", points))
	})
}
