package stored

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/egret-stream/egret/internal/autopilot"
	"github.com/egret-stream/egret/internal/autopilot/policyfile"
	"github.com/egret-stream/egret/internal/checkpoint"
	"github.com/egret-stream/egret/internal/cli/admin"
	"github.com/egret-stream/egret/internal/plan"
	"github.com/egret-stream/egret/internal/record"
)

// What a format's folder holds.
const (
	clusterFolder = "cluster"     // the state manager's files and the storage
	outputFolder  = "unpublished" // the file sink's prepared transactions
	policyFile    = "policy.yaml" // with every key
	policyValues  = "policy.txt"  // what that was taken to mean
)

func TestWhatEachFormatHasStoredOpens(t *testing.T) {
	folders, _ := filepath.Glob("testdata/format-*") // which is well formed
	if len(folders) == 0 {
		t.Fatal("there are no folders")
	}
	for _, folder := range folders {
		t.Run(filepath.Base(folder), func(t *testing.T) { opens(t, folder) })
	}
}

func opens(t *testing.T, folder string) {
	t.Run("no value of a record is lost", func(t *testing.T) { recordsAreRead(t, folder) })
	t.Run("the policy means what it did", func(t *testing.T) { policyIsRead(t, folder) })
	t.Run("the savepoint goes on at another size", func(t *testing.T) { savepointGoesOn(t, folder) })
	t.Run("an upgrade goes on from the checkpoint at another size", func(t *testing.T) { checkpointGoesOn(t, folder) })
}

// otherSizes differ from those at which the state was written.
func otherSizes() map[string]int {
	return map[string]int{
		"visits": 2, "kinds": 3, "expiring": 2, "reduce": 2, "timers": 2, "tumbling": 1, "sliding": 2, "session": 3,
		"threes": 2, "join": 2, "python-count": 2, "report": 2,
	}
}

// reopen gives a rig with a folder's cluster, and the input that there was then.
func reopen(t *testing.T, folder string) *rig {
	r := newRig(t, filepath.Join(folder, clusterFolder))
	r.prepare()
	r.feed(beforeSavepoint())
	r.feed(beforeCheckpoint())
	return r
}

// goesOn checks that the topology does what it would have done had it never stopped.
func (r *rig) goesOn() {
	r.t.Helper()
	status, err := r.Status(r.ctx, name)
	must(r.t, err)
	for component, size := range otherSizes() {
		if got := status.Components[component].Parallelism; got != size {
			r.t.Errorf("%s has %d instances, want %d", component, got, size)
		}
	}
	stages := afterRestore()
	stages[0].lines += beforeCheckpoint().lines
	for _, s := range stages {
		r.feed(s)
		r.expect("*.txt", s)
	}
	r.commit()
	r.commit()
	r.expect("*.txt", stage{})
}

func savepointGoesOn(t *testing.T, folder string) {
	r := reopen(t, folder)
	must(t, os.Mkdir(r.output(), 0o755))
	must(t, r.State.Delete(r.ctx, r.Topology(name).Node()))
	stored, err := r.Snapshots(r.ctx, name)
	must(t, err)
	i := slices.IndexFunc(stored, func(s admin.Snapshot) bool { return s.Kind == "savepoint" })
	if i < 0 {
		t.Fatalf("no savepoint is among %+v", stored)
	}
	_, err = r.Submit(r.ctx, admin.SubmitRequest{Program: r.program, Restore: stored[i].Address, Parallelism: otherSizes(), Containers: 1})
	must(t, err)
	r.goesOn()
}

func checkpointGoesOn(t *testing.T, folder string) {
	r := reopen(t, folder)
	must(t, os.CopyFS(r.output(), os.DirFS(filepath.Join(folder, outputFolder))))
	r.produce("copies", stage{visits: make([]visit, 12)}) // up to the transaction's record, counting markers
	last, err := checkpoint.Open(r.ctx, r.Storage, r.record().Committed().Folder)
	must(t, err)
	before := r.orders()

	upgraded, err := r.Upgrade(r.ctx, admin.UpgradeRequest{SubmitRequest: admin.SubmitRequest{
		Name: name, Program: r.program, Parallelism: otherSizes(), Containers: 1,
	}})
	must(t, err)
	for _, change := range upgraded.Changes {
		if strings.Contains(change, "loses") { // which is also what becomes of a field that is renamed
			t.Error(change)
		}
	}
	r.goesOn()

	if after := r.orders(); !slices.Equal(before, wantedOrders()) || !slices.Equal(after, append(before, "upgrade by operator")) {
		t.Errorf("before the upgrade there is\n%q, after it\n%q, and before it there should be\n%q", before, after, wantedOrders())
	}
	// This Kafka has never heard of the transaction, so the sink must go on to look for its record.
	var ticket struct {
		ID                                 string
		Producer, Epoch, Partition, Offset int64
	}
	must(t, json.Unmarshal(last.Component("copies").Transactions[0].Data, &ticket))
	for _, request := range []string{
		fmt.Sprint("end ", ticket.ID, " ", ticket.Producer, " ", ticket.Epoch, " true"), fmt.Sprint("fetch ", ticket.Partition, " ", ticket.Offset),
	} {
		if _, ok := r.asked.Load(request); !ok {
			t.Errorf("Kafka was not asked to %s", request)
		}
	}
}

// orders says what people and the autopilot have done to the topology, as the commands find it.
func (r *rig) orders() (lines []string) {
	inForce, err := r.Policy(r.ctx, name)
	must(r.t, err)
	spec, err := r.Spec(r.ctx, name)
	must(r.t, err)
	config := spec.Logical.Config.With(r.record().Config)
	lines = append(lines, inForce.File, config["currency"], config["reduce:rounding"], strings.Join(spec.Program.Secrets, " "))
	journal, err := r.Journal(r.ctx, name)
	must(r.t, err)
	for _, entry := range journal {
		if entry.By == r.User {
			lines = append(lines, entry.Action+" by "+entry.By)
		} else if entry.Action == "scale" {
			lines = append(lines, fmt.Sprint("scale to ", entry.Parallelism))
		}
	}
	return lines
}

func wantedOrders() []string {
	return []string{
		"applied.yaml", "EUR", "up", envSecret,
		"update by operator", "restart by operator", "apply by operator", "scale to map[sides:2]", "pause by operator",
	}
}

func recordsAreRead(t *testing.T, folder string) {
	r := newRig(t, filepath.Join(folder, clusterFolder))
	topology, rec := r.Topology(name), r.record()
	node := func(path string) []byte {
		data, _, err := r.State.Get(r.ctx, path)
		must(t, err)
		return data
	}
	file := func(path string) []byte {
		data, err := r.Storage.Get(r.ctx, path)
		must(t, err)
		return data
	}
	keeps[record.Record](t, "record", node(topology.Node()))
	keeps[autopilot.Memory](t, "autopilot", node(topology.AutopilotNode()))
	keeps[record.Policy](t, "policy", node(topology.PolicyNode()))
	keeps[record.Spec](t, "spec", file(topology.Folder(rec.Submission).Spec()))
	keeps[plan.Physical](t, "plan", file(rec.Plan))
	keeps[record.Location](t, "master", file(topology.Folder(rec.Submission).Master(rec.Term)))

	savepoints, err := checkpoint.Find(r.ctx, r.Storage, topology.Savepoints())
	must(t, err)
	for _, folder := range append(savepoints, rec.Committed().Folder) {
		opened, err := checkpoint.Open(r.ctx, r.Storage, folder)
		must(t, err)
		compare(t, folder, parse(t, file(folder+"/manifest.json"))["manifest"], parse(t, []byte(r.json(opened.Manifest))))
	}
}

// keeps checks that every stored value is still there when today's code has read it and written it again.
func keeps[T any](t *testing.T, what string, stored []byte) {
	t.Helper()
	value, err := record.Decode[T](what, stored)
	must(t, err)
	compare(t, what, parse(t, stored)["value"], parse(t, record.Encode(value))["value"])
}

func parse(t *testing.T, data []byte) (object map[string]any) {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	must(t, decoder.Decode(&object))
	return object
}

func compare(t *testing.T, what string, stored, read any) {
	t.Helper()
	all := values(what, reflect.ValueOf(stored))
	if stored == nil || len(all) == 0 {
		t.Errorf("%s is empty", what)
	}
	for _, line := range without(all, values(what, reflect.ValueOf(read))) {
		t.Errorf("this is stored, and is not read: %s", line)
	}
}

// values gives a line for each number, string and boolean in v, with its path. Fields go by their YAML names,
// and are left out if they are zero.
func values(path string, v reflect.Value) (lines []string) {
	switch v.Kind() {
	case reflect.Invalid:
	case reflect.Pointer, reflect.Interface:
		return values(path, v.Elem())
	case reflect.Slice:
		for i := range v.Len() {
			lines = append(lines, values(fmt.Sprintf("%s[%d]", path, i), v.Index(i))...)
		}
	case reflect.Map:
		for key, value := range v.Seq2() {
			lines = append(lines, values(fmt.Sprint(path, ".", key), value)...)
		}
	case reflect.Struct:
		for field, value := range v.Fields() {
			if key, _, _ := strings.Cut(field.Tag.Get("yaml"), ","); key != "-" && field.Tag != "" && !value.IsZero() {
				lines = append(lines, values(strings.TrimSuffix(path+"."+key, "."), value)...)
			}
		}
	default:
		return []string{fmt.Sprint(path, " = ", v)}
	}
	return lines
}

// meaning gives all that a folder's policy says or leaves to a default, and then the defaults themselves.
func meaning(t *testing.T, folder string) []string {
	text, err := os.ReadFile(filepath.Join(folder, policyFile))
	must(t, err)
	var lines []string
	for what, text := range map[string][]byte{"policy": text, "default": []byte("version: 1")} {
		parsed, err := policyfile.Parse(policyFile, text, policyfile.Known{})
		must(t, err)
		lines = append(lines, values(what, reflect.ValueOf(parsed))...)
	}
	return slices.Sorted(slices.Values(lines))
}

func policyIsRead(t *testing.T, folder string) {
	then, err := os.ReadFile(filepath.Join(folder, policyValues))
	must(t, err)
	for _, line := range without(strings.Split(strings.TrimSuffix(string(then), "\n"), "\n"), meaning(t, folder)) {
		t.Errorf("the policy no longer means this: %s", line)
	}
}
