package e2e

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/chromedp/chromedp/kb"

	"github.com/egret-stream/egret/healthmgr"
)

// hostileKey has no quotes, since Egret would escape them, and so disarm it for a page that took it for HTML.
const hostileKey = "<img src=x onerror=window.injected=1>"

// serveUI runs `egret ui` until the test ends, and gives its address.
func (s *site) serveUI() string {
	s.t.Helper()
	// Not the site's own link to egret, or it would count as a process that a killed topology has left.
	cmd := exec.Command(program(s.t, "egret"), "ui", "--port", "0")
	cmd.Env, cmd.Stderr = append(os.Environ(), "EGRET_HOME="+s.home), os.Stderr
	stdout, err := cmd.StdoutPipe()
	must(s.t, err)
	must(s.t, cmd.Start())
	s.t.Cleanup(func() {
		must(s.t, cmd.Process.Signal(os.Interrupt))
		must(s.t, cmd.Wait())
	})
	greeting, err := bufio.NewReader(stdout).ReadString('\n')
	must(s.t, err)
	return regexp.MustCompile(`http://[\d.:]+`).FindString(greeting)
}

// Each step begins on the page at which the last one ended.
func TestUIOfARunningTopologyWithAHostileHotKey(t *testing.T) {
	t.Parallel()
	s := newSite(t, nil)
	top := s.submit("hotkey", "--deploy-deactivated", "--", "--key", hostileKey, "--dead-letters", s.path("dead"))
	b := newBrowser(t)
	b.open(s.serveUI())
	eval[bool](b, "window.neverReloaded = true")

	seeAScaleUpAndItsExplanation(b, top)
	seeTheHotKeyAsText(b)
	seeInsideAnInstance(b)
	seeCheckpointsAndAQuery(b)
	seeTheHoldForTheHotKey(b, top) // late, since the autopilot takes 20 s to be sure of it
	seeTheOutcomeOfTheScaleUp(b, top)
	seeTheMasterGoAndReturn(b, s, top)
	if !eval[bool](b, "'neverReloaded' in window") {
		t.Error("the page was reloaded")
	}
}

func seeAScaleUpAndItsExplanation(b *browser, top *topology) {
	b.use("a.name", top.Name)
	b.see(".answer", "Paused")
	b.see(".answer", "None yet")
	b.see(".component[aria-label^=count]", "×1")

	top.run("activate")
	b.use("summary", "Scale up count")
	b.await("the graph to grow", "$('.component[aria-label^=count] .size').innerText !== '×1'")
	b.see(".decision[open] dd", "Overload at count")
	b.see(".decision[open] dd", "count is offered")
	b.see(".decision[open] dd", "count can do")
	b.await("the decision's mark on the charts", "$('.charts .pin[title*=\"Scale up count\"]') && $$('.charts svg[role=img]').length === 3")
}

func seeTheHotKeyAsText(b *browser) {
	b.see(".component.culprit", "count")
	b.see(".component.victim", "parse")
	b.see(".answer", `the key "`+hostileKey)
	b.see(".exceptions", hostileKey+" is not a page")
	b.look("overview")

	b.use(".tabs a", "Instances")
	b.see("td code", hostileKey)
	b.look("instances")
}

func seeInsideAnInstance(b *browser) {
	b.use("a.name", "parse-0")
	b.see("figure", "blocked")
	b.look("instance")
	b.use(".choices a", "Exceptions")
	b.use("summary", hostileKey)
	b.look("exceptions")
	b.use(".choices a", "Log")
	b.see(".log", hostileKey)
	b.look("log")
	b.use(".choices a", "Stack")
	b.see("pre", "1 goroutine")
	b.see("pre .muted", "engine/internal/instance")
	b.look("stack")
	b.use(".choices a", "CPU profile")
	b.use("button", "Profile for")
	b.see(".card", "CPU time in ")
	b.look("profile")
	b.use(".aside a", "container")
	b.see("figure", "MiB")
	b.look("container")
}

func seeCheckpointsAndAQuery(b *browser) {
	b.use(".tabs a", "Checkpoints")
	b.see("tbody tr", ":")
	b.look("checkpoints")

	b.use(".tabs a", "Query")
	b.see("h2", "PromQL")
	b.press("/egret_parallelism\r")
	b.see("td", `component="count"`)
	b.look("query")
}

func seeTheHoldForTheHotKey(b *browser, top *topology) {
	b.use(".tabs a", "Autopilot")
	b.use("summary", "Hot key at count")
	b.see(".decision[open] dd", `the key "`+hostileKey)
	b.see("pre", "max_lag")
	b.look("autopilot")

	text := top.run("top")
	for _, want := range []string{top.Name + " on local", "under_provisioned (count) → scale", "hot_key (count)", hostileKey} {
		if !strings.Contains(strings.Join(strings.Fields(text), " "), want) {
			b.t.Errorf("egret top does not show %q:\n%s", want, text)
		}
	}
}

func seeTheOutcomeOfTheScaleUp(b *browser, top *topology) {
	var scale healthmgr.Record
	eventually(b.t, "the scale-up to be judged", func() error {
		var journal []healthmgr.Record
		must(b.t, json.Unmarshal([]byte(top.run("explain", "--json")), &journal))
		scale = journal[slices.IndexFunc(journal, func(r healthmgr.Record) bool { return r.Action == healthmgr.Scale })]
		if scale.Measured == "" {
			return errors.New("nothing is measured")
		}
		return nil
	})
	b.use("summary", fmt.Sprint("Scale up count to ", scale.Parallelism["count"]))
	b.see(".decision[open] dd", scale.Measured)
}

func seeTheMasterGoAndReturn(b *browser, s *site, top *topology) {
	b.use(".tabs a", "Overview")
	b.see("figure", "arriving")
	b.see(".masthead", "Live")
	b.excuse(http.StatusServiceUnavailable)
	master := masterPID(top.status())
	s.signal(syscall.SIGSTOP, master)
	b.see(".notice", "All figures are those of")
	b.see(".masthead", "Stale")
	b.see(".answer", "There are no fresh measurements")
	b.see(".decision", "Hot key at count")
	b.see(".notice", "newer exceptions are not known without the master")
	b.see(".exceptions", hostileKey+" is not a page")
	b.look("master away")

	s.signal(syscall.SIGCONT, master)
	b.see(".masthead", "Live")
	b.await("the warning to go", "!$('.notice') && !$('.stale')")
}

// The steps share a browser, which costs more to start than they do to run.
func TestUIWithThirtyComponentsAndFiveHundredInstances(t *testing.T) {
	s := newStandIn(t)
	b := newBrowser(t)
	for _, step := range []struct {
		name string
		run  func(*browser, *standIn)
	}{
		{"lists troubled topologies first", listsTroubleFirst},
		{"keeps the graph readable on any screen", keepsTheGraphReadable},
		{"keeps focus, scroll and open sections through an update", keepsItsPlace},
		{"shows the same to whoever opens its link", sharesLinks},
		{"reads the charts by keyboard", readsChartsByKeyboard},
		{"dates its figures while the master or the tracker is away", admitsStaleness},
	} {
		t.Run(step.name, func(t *testing.T) {
			defer func(outer *testing.T) { b.t = outer }(b.t)
			b.t = t
			s.change(s.reset)
			step.run(b, s)
		})
	}
}

func listsTroubleFirst(b *browser, s *standIn) {
	root, _, _ := strings.Cut(s.page, "#")
	b.open(root)
	b.see("tbody tr:first-child", "the bottleneck is fraud-score")
	b.see("tbody tr:last-child", "Healthy")
	b.see(".notice", "staging cannot be read")
	b.look("list")
}

func keepsTheGraphReadable(b *browser, s *standIn) {
	const apart = `$$('.component').map((e) => e.getBoundingClientRect()).every((a, i, all) => a.width >= 120 &&
		all.slice(i + 1).every((b) => a.right < b.left || b.right < a.left || a.bottom < b.top || b.bottom < a.top))`
	b.open(s.page)
	b.see(".answer", "fraud-score is 99% busy")
	b.await("one culprit among its victims", "$$('.culprit').length === 1 && $$('.victim').length === 10 && $$('.bar').length === 500")
	b.await("components that do not overlap", "$$('.component').length === 30 && %s", apart)
	b.await("a graph that needs no scrolling", "$('.graph').scrollWidth === $('.graph').clientWidth")
	b.look("large")

	b.resize(375, 800)
	defer b.resize(1400, 900)
	b.await("the graph to turn downwards", "$('.canvas.down') && %s", apart)
	b.look("narrow")
	for _, tab := range []string{"Autopilot", "Instances", "Checkpoints", "Query"} {
		b.use(".tabs a", tab)
		b.see(".tabs [aria-current]", tab)
		b.look("narrow " + strings.ToLower(tab))
	}
	b.use(".tabs a", "Instances")
	b.see("td .badge", "Bottleneck")
}

func keepsItsPlace(b *browser, s *standIn) {
	b.open(s.page)
	b.use("summary", "fraud-score to 11") // the oldest, which a new one would push off the list
	b.see(".decision[open]", "is offered")
	scrolled := eval[float64](b, "scrollY")
	s.change(func() { s.decide(0, healthmgr.Pending) })
	b.see(".decision", "fraud-score to 16")
	b.await("the decision to keep its focus and stay open",
		"document.activeElement.matches('[open] > summary') && document.activeElement.innerText.includes('to 11')")
	b.await("the page not to jump", "scrollY > 0 && Math.abs(scrollY - %v) < 100", scrolled) // it may follow the row

	b.open(s.page + "/instances?sort=rate")
	b.see("tbody tr:first-child", "archive-0")
	b.await("the last row to take the focus", "$('tbody tr:last-child a').focus() ?? (window.last = document.activeElement).innerText === 'orders-16'")
	s.change(func() { s.topology.Components[0].Instances[16].Rate = 1e6 })
	b.await("a row to keep its focus as it moves to the top", "$('tbody a') === last && document.activeElement === last")
}

func sharesLinks(b *browser, s *standIn) {
	b.open(s.page + "/instances")
	b.see("h2", "500 instances")
	b.press("/fraud worker-2")
	b.use("th a", "Busy")
	b.see("th[aria-sort]", "Busy")
	b.see("h2", "of 500")
	rows := eval[string](b, "$('tbody').innerText")
	b.open(eval[string](b, "location.href"))
	b.await("the same rows", "$('tbody')?.innerText === %q && $('input').value === 'fraud worker-2'", rows)

	b.open(s.page)
	b.use(".charts .pin", "2")
	b.see(".decision[open]", "fraud-score to 12")
	b.open(eval[string](b, "location.href"))
	b.await("the decision to be open and in focus", "document.activeElement.matches('[open] > summary') && document.activeElement.innerText.includes('to 12')")
	b.look("large autopilot")
	b.use(".decision[open] a", "Charts at that time")
	b.see(".aside", "Until ")
	b.await("charts around the decision", "$$('.charts .pin').map((e) => e.innerText).join() === '1,2,3'")
}

func readsChartsByKeyboard(b *browser, s *standIn) {
	b.open(s.page + "?range=5m")
	b.await("the charts", "$$('.charts svg[role=img]').length === 3 && ($('.charts').focus(), true)")
	b.press(kb.End + kb.ArrowLeft)
	b.await("a cursor through each chart", "$$('.cursor').length === 3 && /^\\d\\d:\\d\\d:\\d\\d$/.test($('.times .now').textContent)")
	b.press(kb.Escape)
	b.await("the cursor to go", "!$('.cursor')")
}

func admitsStaleness(b *browser, s *standIn) {
	b.open(s.page)
	b.see(".masthead", "Live")
	b.see("figure", "arriving")
	s.change(func() { s.topology.Health, s.topology.Problems = "healthy", []string{} })
	b.see(".title", "Healthy")
	b.await("a hidden tab to drop its verdict", `document.title.includes('Healthy') &&
		(Object.defineProperty(document, 'hidden', { value: true }), document.dispatchEvent(new Event('visibilitychange')), document.title === 'orders · Egret')`)
	s.change(func() { s.topology.Health, s.topology.Stale = "unknown", true })
	b.see(".title", "Unknown")
	s.change(func() {
		s.topology.Health, s.topology.Measured = "degraded", new(time.Now().Add(-10*time.Minute))
		s.topology.Status.Away, s.topology.Status.UnpublishedSeconds = map[string]string{"master": "connection refused"}, 603
		s.topology.Problems = []string{"the master is away: connection refused"}
	})
	b.see(".notice", "10\u00a0min ago")
	b.see(".masthead", "Stale")
	b.see(".answer", "It was fraud-score when last measured")
	b.see("figure", "arriving")
	b.look("stale")

	b.excuse(http.StatusBadGateway)
	s.change(func() { s.topology, s.away = largeTopology(), true })
	b.see(".notice", "This page is not live")
	b.see(".title", "Unknown")
	s.change(func() { s.away = false })
	b.see(".masthead", "Live")
	b.await("the warnings to go", "!$('.notice') && !$('.stale')")
}
