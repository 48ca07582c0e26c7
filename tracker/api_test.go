package tracker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/google/pprof/profile"

	"github.com/egret-stream/egret/internal/cli/admin"
	"github.com/egret-stream/egret/internal/control"
)

func TestTheListHasEveryRoleAndNamesAClusterThatCannotBeRead(t *testing.T) {
	eventually(t, func() error {
		return get(t, "/api/egret/topologies").has(
			"clusters 0", "map[name:edge]", "clusters 1", "map[name:local]", "clusters 2 error", `…unknown key "sheduler"…`,
			"topologies 0 role", "default", "topologies 1 role", "ops", "topologies 1 name", "words", "topologies 1 state", "running",
			"topologies 1 instances", "4", "topologies 1 autopilot", "advise", "topologies 1 culprits", "[count]")
	})
}

func TestATopologyShowsItsCulpritItsVictimsAndItsHotKey(t *testing.T) {
	hot := hotInstance(t)
	cold := map[string]string{"0": "1", "1": "0"}[hot]
	eventually(t, func() error {
		r := get(t, words)
		rate, sent := r.number("components 2 rate"), r.number("edges 1 rate")
		return cmp.Or(r.has(
			"stale", "false", "components 0 pressure", "victim", "components 1 pressure", "victim", "components 2 pressure", "culprit",
			"components 2 instances "+hot+" hot_keys 0 key", strconv.Quote(hotKey), "components 2 instances "+cold+" pressure", "",
			"edges 1 from", "check", "edges 1 grouping", "fields", "containers 0 id", "0", "containers 1 measured", "true",
			"config count:colour", "red", "checkpoints 0", "…seconds…"),
			unless(rate > 10 && rate <= 101 && sent > rate/2 && sent < rate*2, "count does %v a second of at most 100, and is sent %v", rate, sent),
			unless(r.number("components 0 instances 0 lag_seconds") > 0, "the spout has no lag"),
			unless(!strings.Contains(r.text, "<img"), "the key is not escaped"))
	})
}

func TestThePolicyAndTheJournalAreServed(t *testing.T) {
	must(t, get(t, words+"/policy").has("file", "advise.yaml", "text", adviseOnly))
	must(t, withClient("local/ops", func(ctx context.Context, c *admin.Client) error {
		return cmp.Or(c.Suspend(ctx, "words", control.SuspendRequest{Paused: true, Reason: "a test"}), c.Suspend(ctx, "words", control.SuspendRequest{}))
	}))
	must(t, get(t, "/api/egret/topologies/local/ops/default/words/journal").has("", "…a test…"))
}

func TestRetriedErrorsAreCountedTogether(t *testing.T) {
	eventually(t, func() error {
		r := get(t, words+"/exceptions?instance=check-0")
		return cmp.Or(r.has("0 kind", "retried", "0 message", "lookup: line …", "0 container", "1", "1", "<nil>"),
			unless(r.number("0 count") > 5, "got %s", r.text))
	})
	must(t, get(t, words+"/exceptions?component=count").has("", "[]"))
}

func TestLogsGiveTheLastLinesOfOneInstance(t *testing.T) {
	eventually(t, func() error {
		return get(t, words+"/logs?instance=check-0&lines=2").has("truncated", "true", "lines 1 text", "…msg=tick…", "lines 2", "<nil>")
	})
	if r := get(t, words+"/logs?instance=count-0"); r.status != http.StatusOK || strings.Contains(r.text, "tick") {
		t.Errorf("got %d, %s; want none of another instance's lines", r.status, r.text)
	}
	must(t, get(t, words+"/logs?container=0&lines=5000").has("lines", "…attempt 1 is running…"))
}

func TestTheLogOfAnInstanceThatIsNotInThePlanIsStillSought(t *testing.T) {
	for _, query := range []string{"instance=count-7", "instance=count-7&container=1"} {
		must(t, get(t, words+"/logs?"+query).has("lines", "[]", "error", "<nil>"))
	}
}

func TestAStackAndAProfileAreOfOneInstanceAlone(t *testing.T) {
	hot := words + "/instances/count-" + hotInstance(t)
	eventually(t, func() error { return get(t, hot+"/stack").has("text", "…tracker.wordsTopology…") })
	if r := get(t, words+"/instances/lines-0/stack"); !strings.Contains(r.text, "lines-0") || strings.Contains(r.text, "count-") {
		t.Errorf("got %s, want the spout's stack alone", r.text)
	}
	eventually(t, func() error {
		r := get(t, hot+"/profile?seconds=1")
		return cmp.Or(r.has("functions", "…tracker.spin…"), unless(r.number("cpu_seconds") > 0, "it has used no CPU"))
	})
	p, err := profile.ParseData([]byte(get(t, words+"/instances/check-0/profile?seconds=1&format=pprof").text))
	must(t, err)
	if slices.ContainsFunc(p.Function, func(f *profile.Function) bool { return strings.HasSuffix(f.Name, ".spin") }) {
		t.Error("the profile of check-0 has the work of count")
	}
}

func TestAWrongRequestIsToldWhatIsWrong(t *testing.T) {
	for path, want := range map[string]string{
		"/api/egret/topologies/locl/default/default/words":  `404 did you mean "local"`,
		"/api/egret/topologies/local/default/default/wrds":  `404 did you mean "words"`,
		"/api/egret/topologies/local/%2e%2e/default/words":  "404 no topology can have the name",
		"/api/egret/topologies/local/default/default/a%2fb": "404 no topology can have the name",
		"/api/egret/topologies/wrong/default/default/words": "503 wrong.yaml",
		words + "/logs":                                       "400 say whose log",
		words + "/logs?container=1&lines=5001":                "400 from 1 to 5000",
		words + "/logs?container=99":                          "404 no container 99",
		words + "/logs?container=1&instance=x":                "404 no instance",
		words + "/instances/count-7/stack":                    "404 no instance",
		words + "/instances/count-0/profile?seconds=31":       "400 from 1 to 30",
		words + "/instances/count-0/profile?format=svg":       "400 json or pprof",
		words + "/query?query=sum(":                           "400 not valid PromQL",
		"/api/egret/topologies/local/a/b/words/query?query=1": "404 no topology",
	} {
		r := get(t, path)
		if status, text, _ := strings.Cut(want, " "); fmt.Sprint(r.status) != status || r.has("error", "…"+text) != nil {
			t.Errorf("%s: got %d %s, want %s", path, r.status, r.text, want)
		}
	}
}

func TestTheServerIsGuardedAndTakesNoOrders(t *testing.T) {
	status := func(method, path, host string) int {
		request, err := http.NewRequestWithContext(t.Context(), method, rig.url+path, nil)
		must(t, err)
		request.Host = host
		return do(t, request).status
	}
	if got := status(http.MethodGet, "/clusters", "other.example"); got != http.StatusForbidden {
		t.Errorf("a foreign host: got %d", got)
	}
	for _, method := range []string{http.MethodPost, http.MethodPut, http.MethodDelete} {
		for _, path := range []string{words, words + "/policy", "/topologies", "/api/v1/stop"} {
			if got := status(method, path, ""); got != http.StatusMethodNotAllowed {
				t.Errorf("%s %s: got %d", method, path, got)
			}
		}
	}
}

// elsewhere is a listener on loopback that claims to be on every interface.
type elsewhere struct{ net.Listener }

func (elsewhere) Addr() net.Addr { return &net.TCPAddr{IP: net.IPv4zero, Port: 8888} }

func TestBeyondLoopbackItServesOnlyWithAToken(t *testing.T) {
	serve := func(ctx context.Context, token string) (url string, ended <-chan error) {
		l, err := net.Listen("tcp", "127.0.0.1:0")
		must(t, err)
		page := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "the page") })
		tracker, served := New(Config{Clusters: []string{"edge"}, Token: token, UI: page}), make(chan error, 1)
		go func() { served <- errors.Join(tracker.Serve(ctx, elsewhere{l}), tracker.Close()) }()
		return "http://" + l.Addr().String(), served
	}
	if _, ended := serve(t.Context(), ""); !errors.Is(<-ended, ErrNoToken) {
		t.Error("it served without a token")
	}

	const token = "0123456789abcdef"
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	url, ended := serve(ctx, token)
	for path, want := range map[string]string{"/": "the page", "/clusters": `["edge"]`} {
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, url+path, nil)
		must(t, err)
		if r := do(t, request); r.status != http.StatusUnauthorized {
			t.Errorf("%s without the token: got %d", path, r.status)
		}
		if request.SetBasicAuth("", token); !strings.Contains(do(t, request).text, want) {
			t.Errorf("%s with the token: want %s", path, want)
		}
	}
	stop()
	must(t, <-ended)
}

func TestATopologyIsShownThroughAFrozenMasterAFailureAndAKill(t *testing.T) {
	const edge = "/api/egret/topologies/edge/default/default/words"
	must(t, submit("edge"))
	defer func() { must(t, kill("edge")) }()
	var live reply
	eventually(t, func() error {
		live = get(t, edge)
		return live.has("stale", "false", "components 2 pressure", "culprit")
	})

	master := int(live.number("containers 0 pid"))
	if master <= 1 {
		t.Fatalf("the master has the pid %d", master)
	}
	must(t, syscall.Kill(master, syscall.SIGSTOP))
	eventually(t, func() error {
		return get(t, edge).has("stale", "true", "health", "degraded", "problems", "…the master is away…", "components 2 pressure", "culprit")
	})
	must(t, get(t, "/api/v1/query?query=count(egret_parallelism)%2Bcount(egret_parallelism)").has(
		"data result 0 value 1", "12", "warnings", "…the series of edge/default/default/words are missing…"))
	if r := get(t, edge+"/exceptions"); r.status != http.StatusServiceUnavailable {
		t.Errorf("exceptions without the master: got %d %s", r.status, r.text)
	}
	must(t, get(t, edge+"/instances/lines-0/stack").has("text", "…lines-0…"))
	if err := syscall.Kill(master, syscall.SIGCONT); !errors.Is(err, syscall.ESRCH) {
		must(t, err)
	}
	eventually(t, func() error { return get(t, edge).has("stale", "false") })

	must(t, withClient("edge", func(ctx context.Context, c *admin.Client) error {
		_, err := c.Update(ctx, "words", control.UpdateRequest{Config: map[string]string{"panic": "out of cheese"}})
		return err
	}))
	eventually(t, func() error {
		r := get(t, edge+"/exceptions?component=count")
		return cmp.Or(r.has("0 kind", "failure", "0 message", "panic: out of cheese", "0 stack", "…wordsTopology…", "0 container", "1"),
			unless(r.number("0 count")+r.number("1 count") >= 2, "got %s", r.text))
	})

	must(t, withClient("edge", func(ctx context.Context, c *admin.Client) error {
		_, err := c.Kill(ctx, "words", true)
		return err
	}))
	eventually(t, func() error {
		return cmp.Or(get(t, edge).has("error", "…no topology…"), get(t, "/api/egret/topologies").has("topologies 0 cluster", "local"))
	})
}
