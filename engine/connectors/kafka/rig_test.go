package kafka

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"go.uber.org/goleak"

	"github.com/egret-stream/egret/engine"
	"github.com/egret-stream/egret/engine/streamlet"
)

// TestMain shows that no test leaves a client or a goroutine behind.
func TestMain(m *testing.M) {
	slog.SetDefault(slog.New(slog.DiscardHandler))
	goleak.VerifyTestMain(m)
}

// A rig is a fake cluster with the topics in, out and dlq.
type rig struct {
	*testing.T
	fake    *kfake.Cluster
	cluster Cluster
	client  *kgo.Client
	admin   *kadm.Client
}

func newRig(t *testing.T, partitions int32, options ...kfake.Opt) *rig {
	t.Helper()
	return newRigAs(t, Cluster{}, partitions, options...)
}

func newRigAs(t *testing.T, cluster Cluster, partitions int32, options ...kfake.Opt) *rig {
	t.Helper()
	fake, err := kfake.NewCluster(append([]kfake.Opt{kfake.NumBrokers(2), kfake.SeedTopics(partitions, "in", "out", "dlq")}, options...)...)
	must(t, err)
	t.Cleanup(fake.Close)
	cluster.Brokers = fake.ListenAddrs()
	r := &rig{T: t, fake: fake, cluster: cluster}
	r.client = r.connect()
	r.admin = kadm.NewClient(r.client)
	return r
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Fatalf("got the error %v, want one with %q", err, part)
		}
	}
}

func (r *rig) connect(options ...kgo.Opt) *kgo.Client {
	client, err := r.cluster.connect(append(options, kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerLinger(0))...)
	must(r.T, err)
	r.Cleanup(client.Close)
	return client
}

func (r *rig) put(records ...*kgo.Record) {
	r.Helper()
	for _, record := range records {
		record.Topic = "in"
	}
	must(r.T, r.client.ProduceSync(r.Context(), records...).FirstErr())
}

func (r *rig) send(partition int32, values ...string) {
	r.Helper()
	for _, value := range values {
		r.put(&kgo.Record{Partition: partition, Value: []byte(value)})
	}
}

// begin writes to partition 0 in a transaction, and returns what ends it.
func (r *rig) begin(id, topic string, values ...string) (end func(commit bool)) {
	client := r.connect(kgo.TransactionalID(id))
	must(r.T, client.BeginTransaction())
	for _, value := range values {
		must(r.T, client.ProduceSync(r.Context(), &kgo.Record{Topic: topic, Value: []byte(value)}).FirstErr())
	}
	return func(commit bool) { must(r.T, client.EndTransaction(r.Context(), kgo.TransactionEndTry(commit))) }
}

// committed reads a topic with kgo's own consumer, up to a record that it adds to each partition. So it fails if a
// transaction has been left open.
func (r *rig) committed(topic string) (records []*kgo.Record) {
	r.Helper()
	ctx, cancel := context.WithTimeout(r.Context(), 10*time.Second)
	defer cancel()
	ends, err := r.admin.ListEndOffsets(ctx, topic)
	must(r.T, err)
	last := fmt.Sprint("end ", time.Now().UnixNano())
	for partition := range ends[topic] {
		must(r.T, r.client.ProduceSync(ctx, &kgo.Record{Topic: topic, Partition: partition, Value: []byte(last)}).FirstErr())
	}
	client := r.connect(kgo.ConsumeTopics(topic), kgo.FetchIsolationLevel(kgo.ReadCommitted()))
	defer client.Close()
	for left := len(ends[topic]); left > 0; {
		fetches := client.PollFetches(ctx)
		must(r.T, fetches.Err())
		for _, record := range fetches.Records() {
			if value := string(record.Value); value == last {
				left--
			} else if !strings.HasPrefix(value, "end ") {
				records = append(records, record)
			}
		}
	}
	return records
}

func (r *rig) wantCommitted(topic string, want ...string) {
	r.Helper()
	var got []string
	for _, record := range r.committed(topic) {
		got = append(got, string(record.Value))
	}
	r.wantSame(got, want)
}

func (r *rig) wantSame(got, want []string) {
	r.Helper()
	if got, want = slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want)); !slices.Equal(got, want) {
		r.Fatalf("got %d values %.20q, want %d %.20q", len(got), got[:min(len(got), 20)], len(want), want[:min(len(want), 20)])
	}
}

// fill spreads the numbers below n over the partitions of the topic in.
func (r *rig) fill(n, partitions int) (values []string) {
	var records []*kgo.Record
	for i := range n {
		values = append(values, strconv.Itoa(i))
		records = append(records, &kgo.Record{Partition: int32(i % partitions), Value: []byte(values[i])})
	}
	r.put(records...)
	return values
}

func (r *rig) await(what string, done func() bool) {
	r.Helper()
	for deadline := time.Now().Add(20 * time.Second); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			r.Fatalf("timed out waiting for %s", what)
		}
	}
}

func newTopology() *engine.Topology {
	t := engine.New("test")
	t.SetCheckpointInterval(100 * time.Millisecond)
	return t
}

func (r *rig) run(t *engine.Topology) error {
	ctx, cancel := context.WithTimeout(r.Context(), 30*time.Second)
	defer cancel()
	return engine.Run(ctx, t)
}

// A reading is a topology that notes the values of a source, in the background.
type reading struct {
	*rig
	ended chan struct{}
	err   error

	mu     sync.Mutex
	values []string
}

func (r *rig) read(source engine.Source[Record, Position]) *reading {
	g, t := &reading{rig: r, ended: make(chan struct{})}, newTopology()
	engine.Handle(engine.AddBolt(t, "note"), engine.AddSpout(t, "in", source).Shuffle(), func(_ *engine.Context, record Record) error {
		g.mu.Lock()
		defer g.mu.Unlock()
		g.values = append(g.values, string(record.Value))
		return nil
	})
	go func() {
		defer close(g.ended)
		g.err = r.run(t)
	}()
	r.Cleanup(func() { <-g.ended })
	return g
}

func (g *reading) seen() []string {
	g.mu.Lock()
	defer g.mu.Unlock()
	return slices.Clone(g.values)
}

func (g *reading) awaitValues(want ...string) {
	g.Helper()
	g.await(fmt.Sprint(want), func() bool { return len(g.seen()) >= len(want) })
	g.wantSame(g.seen(), want)
}

func (g *reading) wait() error {
	<-g.ended
	return g.err
}

func (g *reading) finishesWith(want ...string) {
	g.Helper()
	must(g.T, g.wait())
	g.wantSame(g.seen(), want)
}

// A watched is a source that lets a test act between its submission and its first read.
type watched struct {
	*source
	submitted func()
}

func (w watched) Start(ctx context.Context, splits []string) (map[string]Position, error) {
	defer w.submitted()
	return w.source.Start(ctx, splits)
}

func (r *rig) source(options ...SourceOption) *source {
	return Source(r.cluster, "in", options...).(*source)
}

// copying parses the numbers of the topic in, and writes them to a sink.
func (r *rig) copying(sink engine.Sink[int], step func(int) (int, error)) *engine.Topology {
	t := newTopology()
	t.DeadLetters(DeadLetters(r.cluster, "dlq"))
	numbers := streamlet.Map(streamlet.From(t, "in", Source(r.cluster, "in", Bounded())), "parse", JSON[int])
	if step != nil {
		numbers = streamlet.Map(numbers, "step", step)
	}
	numbers.To("out", sink)
	return t
}
