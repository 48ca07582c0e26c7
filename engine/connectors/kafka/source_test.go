package kafka

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/egret-stream/egret/engine"
)

func TestEachStartIsResolvedAtSubmission(t *testing.T) {
	t.Parallel()
	noon := time.Now().Add(-time.Hour)
	for name, c := range map[string]struct {
		option SourceOption
		want   []string
	}{
		"earliest":      {StartAtEarliest(), []string{"a", "b", "c", "x"}},
		"latest":        {StartAtLatest(), nil},
		"time":          {StartAtTime(noon.Add(time.Minute)), []string{"b", "c"}},
		"group":         {StartAtGroup("old"), []string{"c", "x"}},
		"unknown group": {StartAtGroup("none"), []string{"a", "b", "c", "x"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, 2)
			for i, value := range []string{"a", "b", "c"} {
				r.put(&kgo.Record{Value: []byte(value), Timestamp: noon.Add(time.Duration(i) * time.Minute)})
			}
			r.put(&kgo.Record{Partition: 1, Value: []byte("x"), Timestamp: noon})
			var offsets kadm.Offsets
			offsets.AddOffset("in", 0, 2, -1)
			must(t, r.admin.CommitAllOffsets(t.Context(), "old", offsets))
			r.read(watched{r.source(c.option), func() { r.send(0, "y"); r.send(1, "z") }}).awaitValues(append(c.want, "y", "z")...)
		})
	}
}

func TestBoundedReadStopsAtTheEndsOfSubmission(t *testing.T) {
	t.Parallel()
	r := newRig(t, 3)
	want := r.fill(5000, 2)
	r.read(watched{r.source(Bounded()), func() { r.send(0, "late"); r.send(2, "late") }}).finishesWith(want...)
}

func (r *rig) backlog(s *source, partition int, at *Position) engine.Backlog {
	r.Helper()
	backlog, err := s.Backlog(r.Context(), fmt.Sprint("in/", partition), at)
	must(r.T, err)
	return backlog
}

func (r *rig) awaitGroup(group string, want int64) {
	r.Helper()
	r.await(fmt.Sprint("the group's offset ", want), func() bool {
		offsets, _ := r.admin.FetchOffsets(r.Context(), group)
		offset, ok := offsets.Lookup("in", 0)
		return ok && offset.At == want
	})
}

func TestMarkersAndAbortedRecordsAreNoLag(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1)
	r.begin("one", "in", "a", "b")(true)
	r.begin("two", "in", "aborted")(false)
	abort := r.begin("three", "in", "aborted too")
	commit := r.begin("four", "in", "open") // so the last stable offset follows an aborted record, and no marker
	abort(false)
	if backlog := r.backlog(r.source(), 0, &Position{Offset: 2}); backlog != (engine.Backlog{}) {
		t.Errorf("after the last record, the backlog is %+v", backlog)
	}
	r.read(r.source(Bounded())).finishesWith("a", "b")

	g := r.read(Source(r.cluster, "in", CommitTo("alerts")))
	r.awaitGroup("alerts", 6)
	commit(true)
	r.awaitGroup("alerts", 9)
	g.awaitValues("a", "b", "open")
}

func TestAPartitionBehindAnOpenTransactionIsNotIdle(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1)
	end, s := r.begin("hung", "in", "aborted"), r.source()
	r.send(0, "waiting")
	g := r.read(s)
	r.await("a backlog", func() bool { return r.backlog(s, 0, &Position{}).Tuples > 0 })
	end(false)
	g.awaitValues("waiting")
	r.await("no backlog", func() bool { return r.backlog(s, 0, &Position{Offset: 3}) == engine.Backlog{} })
}

// A resumed is a source that starts from the positions of another.
type resumed struct {
	*source
	from map[string]Position
}

func (s resumed) Start(context.Context, []string) (map[string]Position, error) { return s.from, nil }

func TestABoundedReadGoesOnFromAnUnboundedOneToThePresentEnds(t *testing.T) {
	t.Parallel()
	r := newRig(t, 2)
	from, err := r.source().Start(t.Context(), []string{"in/0"}) // as if the other were added later
	must(t, err)
	want := r.fill(10, 2)
	r.read(resumed{r.source(Bounded()), from}).finishesWith(want...)
}

func TestAGroupThatRetentionHasOvertakenIsRefusedByName(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1)
	r.fill(10, 1)
	var offsets kadm.Offsets
	offsets.AddOffset("in", 0, 2, -1)
	must(t, r.admin.CommitAllOffsets(t.Context(), "old", offsets))
	r.trim(4)
	wantError(t, r.read(r.source(StartAtGroup("old"))).wait(), `group "old" is at offset 2`, "starts at 4", "StartAtEarliest")
}

func TestCheckpointsPassGaps(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1)
	_, err := r.admin.AlterTopicConfigs(t.Context(), []kadm.AlterConfig{{Name: "cleanup.policy", Value: new("compact")}}, "in")
	must(t, err)
	for i, key := range "xyabbbbc" {
		r.put(&kgo.Record{Key: []byte{byte(key)}, Value: fmt.Appendf(nil, "%c%d", key, i)})
	}
	r.fake.Compact()
	r.trim(2)
	if backlog := r.backlog(r.source(), 0, nil); backlog.Tuples != 6 {
		t.Errorf("from the start, the backlog is %+v, want 6 offsets", backlog)
	}
	r.read(Source(r.cluster, "in", Bounded(), CommitTo("alerts"))).finishesWith("a2", "b6", "c7")
	r.awaitGroup("alerts", 8)
	if backlog := r.backlog(r.source(), 0, &Position{Offset: 8}); backlog != (engine.Backlog{}) {
		t.Errorf("at the end, the backlog is %+v", backlog)
	}
}

func (r *rig) trim(to int64) {
	var offsets kadm.Offsets
	offsets.AddOffset("in", 0, to, -1)
	_, err := r.admin.DeleteRecords(r.Context(), offsets)
	must(r.T, err)
}

func TestLostPositionStopsTheTopology(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1)
	r.fill(10, 1)
	err := r.read(watched{r.source(), func() { r.trim(4) }}).wait()
	wantError(t, err, "position is lost", `partition 0 of topic "in"`, "from offset 0", "starts at 4 and ends at 10")
}

func TestRecreatedTopicStopsTheTopology(t *testing.T) {
	t.Parallel()
	recreate := func(r *rig) {
		_, err := r.admin.DeleteTopic(r.Context(), "in")
		must(r.T, err)
		_, err = r.admin.CreateTopic(r.Context(), 1, 1, nil, "in")
		must(r.T, err)
		r.client = r.connect()
		r.fill(5, 1) // so that the old offset is in range
	}
	t.Run("before it is opened", func(t *testing.T) {
		r := newRig(t, 1)
		g := r.read(watched{r.source(), func() { recreate(r) }})
		wantError(t, g.wait(), "position is lost", "created again", "offset 0 of partition 0")
		r.wantSame(g.seen(), nil)
	})
	t.Run("while it is read", func(t *testing.T) {
		r := newRig(t, 1)
		r.send(0, "a", "b")
		g := r.read(r.source())
		g.awaitValues("a", "b")
		recreate(r)
		wantError(t, g.wait(), "position is lost", "created again", "offset 2 of partition 0")
		r.wantSame(g.seen(), []string{"a", "b"})
	})
}

func TestNewPartitionIsReadFromItsStartByTheSameClient(t *testing.T) {
	t.Parallel()
	r := newRig(t, 2)
	s := r.source(StartAtLatest())
	g := r.read(watched{s, func() { r.send(0, "a") }})
	g.awaitValues("a")
	_, err := r.admin.CreatePartitions(t.Context(), 1, "in")
	must(t, err)
	r.client = r.connect()
	r.send(2, "b", "c")
	g.awaitValues("a", "b", "c")
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.fetchers) != 1 {
		t.Errorf("one instance has %d clients", len(s.fetchers))
	}
}

func TestBacklogIsInRecordsAndSecondsAndSharesRequests(t *testing.T) {
	t.Parallel()
	r := newRig(t, 20)
	for _, age := range []time.Duration{time.Hour, time.Minute, 0} {
		r.put(&kgo.Record{Value: []byte("a"), Timestamp: time.Now().Add(-age)})
	}
	var listed atomic.Int32
	r.fake.ControlKey(kmsg.ListOffsets.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) {
		listed.Add(1)
		return nil, nil, false
	})
	s := r.source()
	for offset, age := range []time.Duration{time.Hour, time.Minute} {
		if got := r.backlog(s, 0, &Position{Offset: int64(offset)}); got.Tuples != int64(3-offset) || got.Age < age || got.Age > age+20*time.Second {
			t.Errorf("at offset %d the backlog is %+v, want %d records and %v", offset, got, 3-offset, age)
		}
	}
	for partition := 1; partition < 20; partition++ {
		if got := r.backlog(s, partition, nil); got != (engine.Backlog{}) {
			t.Errorf("an empty partition's backlog is %+v", got)
		}
	}
	if n := listed.Load(); n > 6 {
		t.Errorf("20 partitions on 2 brokers took %d requests", n)
	}

	r.put(&kgo.Record{Partition: 1, Value: []byte("old news"), Timestamp: time.Now().Add(-time.Hour)})
	r.await("the new record", func() bool { return r.backlog(s, 1, nil).Tuples == 1 })
	if got := r.backlog(s, 1, nil); got.Age <= 0 || got.Age > 20*time.Second {
		t.Errorf("a record that has just come with an old timestamp has waited %v", got.Age)
	}
}

func TestSourceRidesOutAnOutageAndNewLeaders(t *testing.T) {
	t.Parallel()
	r := newRig(t, 2)
	r.send(0, "a")
	g := r.read(r.source())
	g.awaitValues("a")
	var refused atomic.Int32
	r.fake.Control(func(kmsg.Request) (kmsg.Response, error, bool) {
		r.fake.KeepControl()
		if refused.Load() >= 12 {
			return nil, nil, false
		}
		refused.Add(1)
		return nil, errors.New("away"), true
	})
	r.await("the outage", func() bool { return refused.Load() >= 12 })
	r.send(1, "b")
	g.awaitValues("a", "b")
	must(t, r.fake.MoveTopicPartition("in", 0, 1-r.fake.LeaderFor("in", 0)))
	r.send(0, "c")
	g.awaitValues("a", "b", "c") // a restore would have repeated some
}

func TestRefusedFetchIsAnError(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1)
	r.fake.ControlKey(kmsg.Fetch.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		r.fake.KeepControl()
		response := request.ResponseKind().(*kmsg.FetchResponse)
		response.Topics = []kmsg.FetchResponseTopic{{Partitions: []kmsg.FetchResponseTopicPartition{{ErrorCode: kerr.TopicAuthorizationFailed.Code}}}}
		return response, nil, true
	})
	wantError(t, r.read(r.source()).wait(), `topic "in"`, "TOPIC_AUTHORIZATION_FAILED")
}
