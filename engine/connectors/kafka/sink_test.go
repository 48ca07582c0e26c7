package kafka

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os/exec"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/egret-stream/egret/engine"
)

// failAt causes a restore, once at each of some numbers.
func failAt(numbers ...int) func(int) (int, error) {
	var failed sync.Map
	return func(n int) (int, error) {
		if n%50 == 0 {
			time.Sleep(5 * time.Millisecond) // a slow step, so that the run spans checkpoints
		}
		if slices.Contains(numbers, n) {
			if _, again := failed.LoadOrStore(n, true); !again {
				panic("a crash")
			}
		}
		return n, nil
	}
}

func TestRestoresLeaveEachRecordOnce(t *testing.T) {
	t.Parallel()
	r := newRig(t, 3)
	bad := &kgo.Record{Key: []byte{0xff}, Value: []byte("{oops"), Headers: []kgo.RecordHeader{{Key: "from", Value: []byte("é")}}}
	r.put(bad)
	want := r.fill(6000, 3)
	must(t, r.run(r.copying(JSONSink[int](r.cluster, "out", Key(func(n int) string { return strconv.Itoa(n % 7) })), failAt(2500, 5000))))
	r.wantCommitted("out", want...)
	partitions := map[string]int32{}
	for _, record := range r.committed("out") {
		n, _ := strconv.Atoi(string(record.Value))
		if p, ok := partitions[string(record.Key)]; string(record.Key) != strconv.Itoa(n%7) || ok && p != record.Partition {
			t.Fatalf("%d has the key %q and is in partition %d", n, record.Key, record.Partition)
		}
		partitions[string(record.Key)] = record.Partition
	}

	letters := r.committed("dlq")
	if len(letters) != 1 {
		t.Fatalf("there are %d dead letters, want 1", len(letters))
	}
	var letter engine.DeadLetter
	must(t, json.Unmarshal(letters[0].Value, &letter))
	at, _ := json.Marshal(bad.Timestamp.UTC())
	if want := `{"topic":"in","partition":0,"offset":0,"time":` + string(at) +
		`,"key":{"base64":"/w=="},"value":"{oops","headers":[{"key":"from","value":"é"}]}`; letter.Tuple != want {
		t.Errorf("the dead letter shows\n%s, want\n%s", letter.Tuple, want)
	}
}

func TestKcatSeesOnlyWhatIsCommitted(t *testing.T) {
	if _, err := exec.LookPath("kcat"); err != nil {
		t.Skip("kcat is not installed; put it on PATH, or run `make tools`")
	}
	t.Parallel()
	r := newRig(t, 2)
	want := r.fill(1000, 2)
	s := r.sink()
	r.prepare(s, "other", 1, "aborted")
	must(t, s.Abort(t.Context(), "other", 2))
	must(t, r.run(r.copying(JSONSink[int](r.cluster, "out"), failAt(900))))
	kcat := func(isolation string) []string {
		ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
		defer cancel()
		out, err := exec.CommandContext(ctx, "kcat", "-C", "-e", "-q", "-b", r.cluster.Brokers[0], "-t", "out",
			"-X", "fetch.wait.max.ms=20", "-X", "isolation.level="+isolation).Output()
		must(t, err)
		return strings.Fields(string(out))
	}
	r.wantSame(kcat("read_committed"), want)
	if !slices.Contains(kcat("read_uncommitted"), "aborted") {
		t.Error("the aborted record never reached the log")
	}
}

func TestAtLeastOnceUsesNoTransactions(t *testing.T) {
	t.Parallel()
	r := newRig(t, 2)
	want := r.fill(2000, 2)
	sink := Sink(r.cluster, "out", func(n int) (Message, error) {
		return Message{Key: []byte("k"), Value: []byte(strconv.Itoa(n)), Headers: []Header{{"h", []byte("v")}}}, nil
	}, AtLeastOnce())
	must(t, r.run(r.copying(sink, failAt(1500))))
	var got []string
	for _, record := range r.committed("out") {
		if record.Attrs.IsTransactional() || string(record.Key) != "k" || !reflect.DeepEqual(record.Headers, []kgo.RecordHeader{{Key: "h", Value: []byte("v")}}) {
			t.Fatalf("got the record %+v", record)
		}
		got = append(got, string(record.Value))
	}
	slices.Sort(got)
	r.wantSame(slices.Compact(got), want)
}

func TestRecordThatIsTooLargeBecomesAShortenedDeadLetter(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1)
	r.send(0, "1", "2", strings.Repeat(`"`, 900_000))
	sink := Sink(r.cluster, "out", func(n int) (Message, error) { return Message{Value: make([]byte, 8192-framing+n-1)}, nil }, MaxBytes(8192))
	must(t, r.run(r.copying(sink, nil)))
	if n := len(r.committed("out")); n != 1 {
		t.Errorf("%d records were written, want the one that just fits", n)
	}
	var got []string
	for _, record := range r.committed("dlq") {
		var letter engine.DeadLetter
		must(t, json.Unmarshal(record.Value, &letter))
		got = append(got, fmt.Sprintf("%.38s %t %d", letter.Tuple, strings.Contains(letter.Error, "MaxBytes"), len(record.Headers)))
	}
	r.wantSame(got, []string{"2 true 0", `{"topic":"in","partition":0,"offset":2 false 1`})
}

// sink gives a new sink each time, as another process would have.
func (r *rig) sink(options ...SinkOption) engine.Sink[string] {
	return Sink(r.cluster, "out", func(s string) (Message, error) { return Message{Value: []byte(s)}, nil }, options...)
}

func (r *rig) prepare(s engine.Sink[string], scope string, attempt int, values ...string) []byte {
	r.Helper()
	c := &engine.Context{Context: r.Context()}
	open, err := s.Begin(c, engine.TransactionID{Scope: scope, Attempt: attempt, Serial: "t-" + strings.Join(values, "")})
	must(r.T, err)
	for _, value := range values {
		must(r.T, open.Write(c, value))
	}
	prepared, err := open.Prepare(c)
	must(r.T, err)
	return prepared
}

func TestAnyClientCommitsAnyNumberOfTimes(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1)
	first, empty := r.prepare(r.sink(), "s", 1, "a", "b"), r.prepare(r.sink(), "s", 1)
	r.prepare(r.sink(), "s", 1, "never")
	var committers sync.WaitGroup
	for range 3 {
		committers.Go(func() {
			if err := errors.Join(r.sink().Commit(t.Context(), first), r.sink().Commit(t.Context(), empty)); err != nil {
				t.Error(err)
			}
		})
	}
	committers.Wait()
	must(t, r.sink().Abort(t.Context(), "s", 2))
	must(t, r.sink().Commit(t.Context(), first))
	r.wantCommitted("out", "a", "b")
}

func TestAnotherSinksTransactionIsNotTakenAsCommitted(t *testing.T) {
	t.Parallel()
	err := newRig(t, 1).sink().Commit(t.Context(), []byte(`{"version":1,"dir":"out"}`))
	wantError(t, err, "another kind of sink", engine.ErrTransactionLost.Error())
}

func TestAbortTakesOnlyItsScopesEarlierAttempts(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1)
	s := r.sink()
	old := r.prepare(s, "s", 9, "old")
	kept := [][]byte{r.prepare(s, "s", 10, "new"), r.prepare(s, "s-a1", 1, "other")}
	must(t, s.Abort(t.Context(), "s", 10))
	for _, prepared := range kept {
		must(t, s.Commit(t.Context(), prepared))
	}
	if err := s.Commit(t.Context(), old); !errors.Is(err, engine.ErrTransactionLost) {
		t.Errorf("committing what was aborted gives %v", err)
	}
	r.wantCommitted("out", "new", "other")
}

func TestExpiryIsToldFromACommitThatKafkaHasForgotten(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1, kfake.BrokerConfigs(map[string]string{"transactional.id.expiration.ms": "2000"}))
	s := r.sink(TransactionTimeout(time.Second))
	done := r.prepare(r.sink(), "s", 1, "done")
	must(t, s.Commit(t.Context(), done))
	late := r.prepare(s, "s", 1, "late")
	check := func() {
		t.Helper()
		must(t, s.Commit(t.Context(), done))
		err := s.Commit(t.Context(), late)
		if wantError(t, err, "egret:s:1:t-late", "TransactionTimeout"); !errors.Is(err, engine.ErrTransactionLost) {
			t.Errorf("%v is not ErrTransactionLost", err)
		}
	}
	r.wantCommitted("out", "done") // which waits for the time-out
	check()
	r.await("Kafka to forget", func() bool {
		known, err := r.admin.ListTransactions(t.Context(), nil, nil)
		return err == nil && len(known) == 0
	})
	check()
}

// A lossyListener's connections break in place of the reply to an EndTxn, while there are any to lose.
type lossyListener struct {
	net.Listener
	toLose *atomic.Int32
}

func (l lossyListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	return &lossyConn{Conn: conn, toLose: l.toLose}, err
}

type lossyConn struct {
	net.Conn
	toLose *atomic.Int32
	doomed atomic.Bool
}

// Read relies on kfake reading a request's size and its body apart. The body starts with the request's key.
func (c *lossyConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if n > 4 && p[0] == 0 && int16(p[1]) == kmsg.EndTxn.Int16() && c.toLose.Add(-1) >= 0 {
		c.doomed.Store(true)
	}
	return n, err
}

func (c *lossyConn) Write(p []byte) (int, error) {
	if c.doomed.Load() {
		_ = c.Close()
	}
	return c.Conn.Write(p)
}

func TestDroppedEndTxnLeavesEachRecordOnce(t *testing.T) {
	t.Parallel()
	for _, dropped := range []string{"request", "reply"} {
		t.Run(dropped, func(t *testing.T) {
			t.Parallel()
			var requests, replies atomic.Int32
			toLose := map[string]*atomic.Int32{"request": &requests, "reply": &replies}[dropped]
			toLose.Store(5)
			r := newRig(t, 2, kfake.ListenFn(func(network, address string) (net.Listener, error) {
				l, err := net.Listen(network, address)
				return lossyListener{l, &replies}, err
			}))
			r.fake.ControlKey(kmsg.EndTxn.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) {
				r.fake.KeepControl()
				if requests.Add(-1) < 0 {
					return nil, nil, false
				}
				return nil, errors.New("dropped"), true
			})
			want := r.fill(3000, 2)
			must(t, r.run(r.copying(JSONSink[int](r.cluster, "out"), failAt(2500))))
			if left := toLose.Load(); left > 0 {
				t.Fatalf("%d were not dropped", left)
			}
			r.wantCommitted("out", want...)
		})
	}
}
