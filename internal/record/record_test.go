package record

import (
	"errors"
	"math"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/egret-stream/egret/internal/plan"
	"github.com/egret-stream/egret/internal/statemgr"
	"github.com/egret-stream/egret/internal/storage"
)

func fullRecord() *Record {
	at := time.Date(2026, 3, 1, 12, 0, 0, 5, time.UTC)
	marker := Marker{ID: 9, Kind: FullMarker, Epoch: 3}
	return &Record{
		Submission: "s", Revision: 40, Term: 2, Attempt: 3, Restores: 2, Phase: Running, Since: at,
		OnTrial: true, Unsettled: []string{"r"}, Upgrading: true, Settled: true,
		Paused: true, Killed: true, Activated: at, Config: plan.Config{"count:cost": "1ms"}, Plan: "plans/3",
		Members:     map[int]Member{4: {math.MaxUint64, "peer", "web", "n1", 77, true}},
		Lost:        []int{2},
		Change:      &Change{"grow", Prepare, at, "plans/4", "plans/5", 1, true},
		Outcomes:    []Outcome{{"shrink", at, "no room", true}},
		Discovered:  true,
		Marker:      marker,
		Pending:     &Pending{marker, at, []int{4}},
		Checkpoints: []Checkpoint{{ID: 7}, {8, "checkpoints/8", at, time.Second, true}},
		Failure:     &Failure{Time: at, Message: "boom", Instance: "count-1", Stack: "a\n\tb", Fatal: true},
		Streak:      1, LastEpoch: 5, LastTask: 12, LastContainer: 4,
	}
}

func TestARecordComesBackAsItWasStored(t *testing.T) {
	want := fullRecord()
	for field, value := range reflect.ValueOf(*want).Fields() {
		if value.IsZero() {
			t.Errorf("the sample leaves out %s", field.Name)
		}
	}
	state, files := statemgr.NewMemory().Client(), storage.NewMemory()
	defer state.Close()
	created, err := state.Create(t.Context(), "r", Encode(want))
	if err := errors.Join(err, files.Put(t.Context(), "r", Encode(want))); err != nil {
		t.Fatal(err)
	}
	if got, version, err := Get[Record](t.Context(), state, "r"); err != nil ||
		version != created || !reflect.DeepEqual(got, want) {
		t.Errorf("the state manager gives %+v, %v, %v", got, version, err)
	}
	if got, err := Read[Record](t.Context(), files, "r"); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("storage gives %+v, %v", got, err)
	}
	if _, _, err := Get[Record](t.Context(), state, "other"); !errors.Is(err, statemgr.ErrNotFound) {
		t.Errorf("a missing node gives %v", err)
	}
	if _, err := Read[Record](t.Context(), files, "other"); !errors.Is(err, storage.ErrNotFound) {
		t.Errorf("a missing file gives %v", err)
	}
}

func TestUnreadableDataIsNamedWithItsCause(t *testing.T) {
	const newer = "has format 2, and this Egret reads up to 1; use a newer Egret"
	for data, want := range map[string]string{
		``:                                    "is damaged",
		`{"format":1,"value":{"term":`:        "is damaged",
		`{"format":1,"value":{"term":"one"}}`: "is damaged",
		`{"format":1}`:                        "was not written by Egret",
		`{"value":{}}`:                        "was not written by Egret",
		`{"format":2,"value":{}}`:             newer,
		`{"value":["other"],"format":2}`:      newer,
		`{"format":2,"value":{"since":7}}`:    newer,
	} {
		_, err := Decode[Record]("the/node", []byte(data))
		if _, ok := errors.AsType[*UnreadableError](err); !ok || !strings.HasPrefix(err.Error(), "the/node "+want) {
			t.Errorf("%s gives %v; want that it %s", data, err, want)
		}
	}
}

func TestEditingACloneLeavesTheRecordAlone(t *testing.T) {
	r := fullRecord()
	c := r.Clone()
	if !reflect.DeepEqual(c, r) {
		t.Fatalf("the clone is %+v", c)
	}
	clear(c.Members)
	clear(c.Config)
	c.Lost[0], c.Outcomes[0].ID, c.Checkpoints[0].ID, c.Change.Steps = 0, "", 0, 0
	c.Pending.ID, c.Pending.Containers[0], c.Failure.Message = 0, 0, ""
	if !reflect.DeepEqual(r, fullRecord()) {
		t.Errorf("the record has become %s", Encode(r))
	}
}

func TestNamesSortByAge(t *testing.T) {
	f := Topology{"role", "env", "words"}.Folder("s")
	for _, pair := range [][2]string{{f.Plan(9, 12), f.Plan(10, 1)}, {f.Master(9), f.Master(10)}, {f.Fence(9), f.Fence(10)}} {
		if pair[0] >= pair[1] {
			t.Errorf("%s does not come before %s", pair[0], pair[1])
		}
	}
}

func TestEveryTopologyHasAValidJobNameOfItsOwn(t *testing.T) {
	if got := (Topology{"billing", "live", "words.v2"}).Job(); got != "egret~billing~live~words~v2" {
		t.Errorf("the job is %s", got)
	}
	long, valid := strings.Repeat("x", 63), regexp.MustCompile(`^[\w~-]{1,96}$`)
	shortened := Topology{"a", "b", long + long[:50]}
	seen := map[string]Topology{}
	for _, topology := range []Topology{
		{"a", "b", "c.d"}, {"a", "b", "c-d"}, {"a", "b", "c_d"}, {"a-b", "c", "d"}, {"a", "b-c", "d"},
		{long, long, "a"}, {long, long, "b"}, shortened,
		{"a", "b", strings.ReplaceAll(strings.TrimPrefix(shortened.Job(), "egret~a~b~"), "~", ".")},
	} {
		job := topology.Job()
		if other, taken := seen[job]; taken || !valid.MatchString(job) {
			t.Errorf("%v has the job %s, which is not valid or is that of %v", topology, job, other)
		}
		seen[job] = topology
	}
}
