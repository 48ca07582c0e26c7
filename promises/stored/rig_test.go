package stored

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/egret-stream/egret/internal/cli/admin"
	"github.com/egret-stream/egret/internal/record"
)

// A rig is a cluster `local`, a Kafka and the topology's input. Its methods end the test if they fail.
type rig struct {
	*admin.Client
	place
	t       *testing.T
	ctx     context.Context
	program admin.Program
	kafka   *kgo.Client
	asked   sync.Map // what Kafka has been asked to commit and to fetch, in sentences
	want    []string // the lines that should have been published so far
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// newRig starts from a copy of a folder with the cluster's state and storage, or from nothing if that is "".
func newRig(t *testing.T, from string) *rig {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	r := &rig{place: place(dir), t: t, ctx: ctx}
	if from != "" {
		must(t, os.CopyFS(r.cluster(), os.DirFS(from)))
	}
	t.Setenv("EGRET_HOME", dir)
	r.Client, err = admin.Open("local")
	must(t, err)
	r.User = "operator"
	t.Cleanup(func() { must(t, r.Close()) })
	return r
}

func (r *rig) cluster() string { return filepath.Join(string(r.place), "local") }

// prepare sets up all that the topology needs in order to run.
func (r *rig) prepare() {
	t := r.t
	if _, err := exec.LookPath("python3"); err != nil {
		t.Skip(err)
	}
	self, err := os.Executable()
	must(t, err)
	module, err := filepath.Abs("../..")
	must(t, err)
	r.program = admin.Program{Path: self, Args: []string{"--any", "argument"}}
	t.Setenv(envFolder, string(r.place))
	t.Setenv(envBroker, r.startKafka())
	t.Setenv(envModule, module)
	t.Setenv(envSecret, "stored nowhere")
	must(t, errors.Join(os.Mkdir(r.input(), 0o755), os.WriteFile(r.names(), nil, 0o644)))
	r.append(filepath.Join(r.input(), "b.jsonl"), r.json(farAhead()))
	t.Cleanup(func() {
		if t.Failed() {
			_ = r.Logs(context.Background(), name, admin.LogsRequest{Container: admin.AllContainers}, func(l admin.LogLine) { t.Log(l) })
		}
		must(t, r.Scheduler.Kill(context.Background(), r.Topology(name).Job()))
	})
}

func (r *rig) startKafka() (broker string) {
	fake, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(1, "names"), kfake.SeedTopics(3, "copies"))
	must(r.t, err)
	r.t.Cleanup(fake.Close)
	fake.Control(func(request kmsg.Request) (kmsg.Response, error, bool) {
		switch request := request.(type) {
		case *kmsg.EndTxnRequest:
			r.asked.Store(fmt.Sprint("end ", request.TransactionalID, " ", request.ProducerID, " ", request.ProducerEpoch, " ", request.Commit), nil)
		case *kmsg.FetchRequest:
			for _, topic := range request.Topics {
				for _, p := range topic.Partitions {
					r.asked.Store(fmt.Sprint("fetch ", p.Partition, " ", p.FetchOffset), nil)
				}
			}
		}
		return nil, nil, false
	})
	r.kafka, err = kgo.NewClient(kgo.SeedBrokers(fake.ListenAddrs()...), kgo.DisableClientMetrics(), kgo.ProducerLinger(0))
	must(r.t, err)
	r.t.Cleanup(r.kafka.Close)
	return fake.ListenAddrs()[0]
}

func (r *rig) json(v any) string {
	text, err := json.Marshal(v)
	must(r.t, err)
	return string(text)
}

func (r *rig) append(path, line string) {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	must(r.t, err)
	_, err = f.WriteString(line + "\n")
	must(r.t, errors.Join(err, f.Close()))
}

func (r *rig) produce(topic string, s stage) {
	for _, v := range s.visits {
		must(r.t, r.kafka.ProduceSync(r.ctx, &kgo.Record{Topic: topic, Key: []byte("a"), Value: []byte(v.Who)}).FirstErr())
	}
}

// feed gives a stage's input to each of the sources.
func (r *rig) feed(s stage) {
	r.produce("names", s)
	for _, v := range s.visits {
		r.append(filepath.Join(r.input(), "a.jsonl"), r.json(v))
		r.append(r.names(), v.Who)
	}
}

// expect waits until the output files that match a pattern have exactly the lines so far, and those of a stage.
func (r *rig) expect(pattern string, s stage) {
	r.t.Helper()
	for line := range strings.FieldsFuncSeq(s.lines, func(c rune) bool { return c == '|' || c == '\n' }) {
		r.want = append(r.want, strings.TrimSpace(line))
	}
	r.await(func(*record.Record) error {
		got := r.lines(pattern)
		if unexpected := without(got, r.want); len(unexpected) > 0 {
			r.t.Fatalf("these lines are wrong:\n%s", strings.Join(unexpected, "\n"))
		} else if missing := without(r.want, got); len(missing) > 0 {
			return fmt.Errorf("these lines are missing:\n%s", strings.Join(missing, "\n"))
		}
		return nil
	})
}

func (r *rig) lines(pattern string) (lines []string) {
	files, err := filepath.Glob(filepath.Join(r.output(), pattern))
	must(r.t, err)
	for _, file := range files {
		text, err := os.ReadFile(file)
		must(r.t, err)
		for line := range strings.Lines(string(text)) {
			lines = append(lines, strings.TrimSuffix(line, "\n"))
		}
	}
	return lines
}

// without takes one of lines away for each of others.
func without(lines, others []string) []string {
	lines = slices.Clone(lines)
	for _, other := range others {
		if i := slices.Index(lines, other); i >= 0 {
			lines = slices.Delete(lines, i, i+1)
		}
	}
	return lines
}

func (r *rig) record() *record.Record {
	r.t.Helper()
	rec, err := r.Record(context.WithoutCancel(r.ctx), name)
	must(r.t, err)
	return rec
}

// await waits until check finds nothing amiss, and fails if the topology has to restore meanwhile.
func (r *rig) await(check func(*record.Record) error) {
	r.t.Helper()
	for restores := r.record().Restores; ; time.Sleep(10 * time.Millisecond) {
		rec := r.record()
		if rec.Restores > restores || rec.Phase.Ended() {
			r.t.Fatalf("the topology has failed: %v", rec.Failure)
		} else if err := check(rec); err == nil {
			return
		} else if r.ctx.Err() != nil {
			r.t.Fatal(err)
		}
	}
}

// commit waits for a checkpoint that has yet to begin.
func (r *rig) commit() {
	r.t.Helper()
	last := r.record().Marker.ID
	r.await(func(rec *record.Record) error {
		if rec.Committed().ID <= last {
			return errors.New("no checkpoint is committed")
		}
		return nil
	})
}
