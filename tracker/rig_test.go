package tracker

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/egret-stream/egret/engine"
	"github.com/egret-stream/egret/examples/wordcount/workload"
	"github.com/egret-stream/egret/internal/cli/admin"
	"github.com/egret-stream/egret/internal/launch"
	"github.com/egret-stream/egret/internal/record"
	"github.com/egret-stream/egret/scheduler/local"
)

// The tests share one tracker. It has the clusters local and edge, which run real processes, and one whose file is
// wrong. On local, two roles each run a topology named words, whose program is this test's own.

const (
	hotKey = "<img src=x onerror=alert(1)>"
	words  = "/api/egret/topologies/local/default/default/words"
)

var rig struct {
	url   string
	start func() error
}

func TestMain(m *testing.M) {
	local.Supervise()
	if os.Getenv(launch.EnvDescribe) != "" || os.Getenv(launch.EnvJob) != "" {
		engine.Main(wordsTopology())
		return
	}
	if err := runSuite(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// wordsTopology is lines → check → count. count cannot keep up, and has a hot key. check fails every tenth call,
// which is then retried, and count panics once the setting "panic" is given.
func wordsTopology() *engine.Topology {
	t := engine.New("words")
	lines := engine.AddSpout(t, "lines", workload.Sentences(10, workload.Endless, workload.Rate{{PerSecond: 400}}))
	check := engine.AddBolt(t, "check", engine.OnError(engine.ErrorPolicy{Retries: 2, Backoff: time.Microsecond}))
	keys, calls := engine.AddStream[string](check, "keys"), 0
	engine.Handle(check, lines.Shuffle(), func(c *engine.Context, _ string) error {
		if calls++; calls%10 == 0 {
			return fmt.Errorf("lookup: line %d timed out", calls)
		}
		keys.Emit(c, hotKey)
		return nil
	})
	count := engine.AddBolt(t, "count", engine.Parallelism(2))
	engine.Handle(count, engine.Fields(keys, func(key string) string { return key }), func(*engine.Context, string) error {
		spin(time.Millisecond)
		time.Sleep(9 * time.Millisecond)
		return nil
	})
	check.OnTick(200*time.Millisecond, func(c *engine.Context) error {
		c.Logger().Info("tick")
		return nil
	})
	count.OnTick(200*time.Millisecond, func(c *engine.Context) error {
		if text := c.Config("panic"); text != "" {
			panic(text)
		}
		return nil
	})
	return t
}

//go:noinline
func spin(d time.Duration) {
	for began := time.Now(); time.Since(began) < d; {
	}
}

func runSuite(m *testing.M) (err error) {
	home, err := os.MkdirTemp("", "tracker")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(home)) }()
	err = errors.Join(os.Setenv("EGRET_HOME", home), os.Mkdir(filepath.Join(home, "clusters"), 0o755),
		os.WriteFile(filepath.Join(home, "clusters", "edge.yaml"), []byte("scheduler: local\n"), 0o644),
		os.WriteFile(filepath.Join(home, "clusters", "wrong.yaml"), []byte("sheduler: local\n"), 0o644))
	if err != nil {
		return err
	}
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	tracker, served := New(Config{}), make(chan error)
	ctx, stop := context.WithCancel(context.Background())
	go func() { served <- tracker.Serve(ctx, l) }()
	shared := []string{"local", "local/ops"}
	rig.url, rig.start = "http://"+l.Addr().String(), sync.OnceValue(func() error { return cmp.Or(submit(shared[0]), submit(shared[1])) })
	m.Run()
	stop()
	return errors.Join(<-served, tracker.Close(), kill(shared[0]), kill(shared[1]))
}

func withClient(cluster string, use func(context.Context, *admin.Client) error) error {
	client, err := admin.Open(cluster)
	if err != nil {
		return err
	}
	defer client.Close()
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	return use(ctx, client)
}

const adviseOnly = "mode: advise\n"

func submit(cluster string) error {
	return withClient(cluster, func(ctx context.Context, c *admin.Client) error {
		self, err := os.Executable()
		if err == nil {
			_, err = c.Submit(ctx, admin.SubmitRequest{
				Program: admin.Program{Path: self}, Policy: &record.Policy{File: "advise.yaml", Text: adviseOnly},
				Config: map[string]string{"count:colour": "red", "egret.checkpoint_interval": "1s"},
			})
		}
		return err
	})
}

func kill(cluster string) error {
	return withClient(cluster, func(ctx context.Context, c *admin.Client) error {
		return c.Scheduler.Kill(ctx, c.Topology("words").Job())
	})
}

// patience bounds every wait. It is far more than any needs on an idle machine.
const patience = 90 * time.Second

// eventually waits until check returns nil, and otherwise ends the test with check's last error.
func eventually(t *testing.T, check func() error) {
	t.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(200 * time.Millisecond) {
		if err := check(); err == nil {
			return
		} else if time.Now().After(deadline) {
			t.Fatalf("gave up waiting: %v", err)
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A reply is the tracker's.
type reply struct {
	status int
	header http.Header
	text   string
	json   any
}

// get is send for a GET.
func get(t *testing.T, path string) reply {
	t.Helper()
	return send(t, http.MethodGet, path, "")
}

// send makes a request, and checks it and its reply against the OpenAPI description.
func send(t *testing.T, method, path, form string) reply {
	t.Helper()
	must(t, rig.start())
	request, err := http.NewRequestWithContext(t.Context(), method, rig.url+path, strings.NewReader(form))
	must(t, err)
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	r := do(t, request)
	if err := conforms(request, r); err != nil {
		t.Fatalf("%s %s is not as openapi.yaml describes it: %v\n%.2000s", method, path, err, r.text)
	}
	return r
}

func do(t *testing.T, request *http.Request) reply {
	t.Helper()
	response, err := http.DefaultTransport.RoundTrip(request)
	must(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	must(t, err)
	r := reply{status: response.StatusCode, header: response.Header, text: string(body)}
	if r.header.Get("Content-Type") == "application/json" {
		must(t, json.Unmarshal(body, &r.json))
	}
	return r
}

// at gives the value at a path of keys and indexes with spaces between them, or nil.
func (r reply) at(path string) any { return at(r.json, strings.Fields(path)...) }

func at(value any, path ...string) any {
	for _, key := range path {
		list, _ := value.([]any)
		object, _ := value.(map[string]any)
		if i, err := strconv.Atoi(key); err == nil && i < len(list) {
			value = list[i]
		} else {
			value = object[key]
		}
	}
	return value
}

// number reads a number, also one that is in a string.
func (r reply) number(path string) float64 {
	n, _ := strconv.ParseFloat(fmt.Sprint(r.at(path)), 64)
	return n
}

// has takes pairs of a path and its value as fmt prints it, which may begin and end with "…".
func (r reply) has(pairs ...string) error {
	for i := 0; i < len(pairs); i += 2 {
		got, want := fmt.Sprint(r.at(pairs[i])), pairs[i+1]
		if part := strings.Trim(want, "…"); got != want && (part == want || !strings.Contains(got, part)) {
			return fmt.Errorf("%s is %.300s, want %s, in %.3000s", pairs[i], got, want, r.text)
		}
	}
	return nil
}

// unless gives an error unless ok.
func unless(ok bool, format string, args ...any) error {
	if ok {
		return nil
	}
	return fmt.Errorf(format, args...)
}

// hotInstance waits for count's busy instance to show, and gives its index.
func hotInstance(t *testing.T) (index string) {
	t.Helper()
	eventually(t, func() (err error) {
		r := get(t, words)
		for _, index = range []string{"0", "1"} {
			if err = r.has("components 2 instances "+index+" pressure", "culprit"); err == nil {
				break
			}
		}
		return err
	})
	return index
}
