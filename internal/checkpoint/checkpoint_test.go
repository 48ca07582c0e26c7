package checkpoint

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/egret-stream/egret/internal/plan"
	"github.com/egret-stream/egret/internal/storage"
)

func counting() *plan.Logical {
	return &plan.Logical{Components: []plan.Component{
		{Name: "count", Kind: plan.Bolt, State: "map[string]int64", KeyGroups: 8}, {Name: "out", Kind: plan.Sink},
	}}
}

type fataler interface{ Fatal(...any) }

func check(t fataler, err error) {
	if err != nil {
		t.Fatal(err)
	}
}

// commit stores the checkpoint that follows previous, in which some shards have changed, and opens it.
func commit(t fataler, s storage.Storage, previous *Checkpoint, changed map[int]string) *Checkpoint {
	ctx, m := context.Background(), &Manifest{Topology: "<words>", ID: 1}
	if previous != nil {
		m.ID = previous.ID + 1
	}
	var b Builder
	for _, index := range slices.Sorted(maps.Keys(changed)) {
		b.Add(index, []byte(changed[index]))
	}
	folder := "all/" + Folder(m.ID, 1)
	file, err := b.Write(ctx, s, folder, "task-1")
	check(t, err)
	m.Components = Assemble(counting(), &plan.Physical{Components: make([]plan.Placement, 2)}, previous, []Part{
		{Component: "count", File: file}, {Component: "out", Transactions: []Transaction{{m.ID, []byte{0xff, 0}}}},
	})
	check(t, m.Write(ctx, s, folder))
	c, err := Open(ctx, s, folder)
	if check(t, err); !reflect.DeepEqual(c.Manifest, m) {
		t.Fatal("the manifest", m, "came back as", c.Manifest)
	}
	return c
}

func read(c *Checkpoint, want func(int) bool) (map[int]string, error) {
	shards := map[int]string{}
	return shards, c.Read(context.Background(), "count", want, func(index int, data []byte) error {
		shards[index] += string(data)
		return nil
	})
}

func every(int) bool { return true }

func TestACheckpointHoldsTheNewestVersionOfEachShard(t *testing.T) {
	far := strings.Repeat("x", 300<<10) // more than one read passes over
	rapid.Check(t, func(t *rapid.T) {
		s, want := storage.NewMemory(), map[int]string{}
		var c *Checkpoint
		for range rapid.IntRange(1, 5).Draw(t, "checkpoints") {
			changed := rapid.MapOf(rapid.IntRange(0, 7), rapid.String()).Draw(t, "changed")
			if rapid.IntRange(0, 9).Draw(t, "large") == 9 {
				changed[3] = far
			}
			c = commit(t, s, c, changed)
			maps.Copy(want, changed)
		}
		names, err := s.List(t.Context(), "all")
		check(t, err)
		for _, name := range names {
			if !slices.Contains(c.Files(), name) {
				check(t, s.Delete(t.Context(), name))
			}
		}
		if live, _ := c.Size(); live != int64(len(strings.Join(slices.Collect(maps.Values(want)), ""))) {
			t.Fatalf("its size is %d", live)
		}
		skipped := rapid.SliceOf(rapid.IntRange(0, 7)).Draw(t, "skipped")
		maps.DeleteFunc(want, func(index int, _ string) bool { return slices.Contains(skipped, index) })
		got, err := read(c, func(index int) bool { return !slices.Contains(skipped, index) })
		if err != nil || !maps.Equal(got, want) {
			t.Fatalf("got %.20v, %v; want %.20v", got, err, want)
		}
	})
}

func TestACopyNeedsNoOtherCheckpoint(t *testing.T) {
	from, to := storage.NewMemory(), storage.NewMemory()
	c := commit(t, from, commit(t, from, nil, map[int]string{0: "old", 1: "kept"}), map[int]string{0: "new"})
	check(t, c.Published().Copy(t.Context(), to, "saved/one"))
	copied, err := Open(t.Context(), to, "saved/one")
	check(t, err)
	if got, err := read(copied, every); err != nil || !maps.Equal(got, map[int]string{0: "new", 1: "kept"}) {
		t.Errorf("the copy holds %v, %v", got, err)
	}
	if live, stored := copied.Size(); live != 7 || stored != 7 {
		t.Errorf("the copy stores %d bytes for %d; want 7 for 7", stored, live)
	}
	if len(copied.Component("out").Transactions) != 0 || len(c.Component("out").Transactions) != 1 {
		t.Error("only the copy should be without its transaction")
	}
	if found, err := Find(t.Context(), to, "saved"); err != nil || !slices.Equal(found, []string{"saved/one"}) {
		t.Errorf("Find gives %v, %v", found, err)
	}
}

func TestEveryKindOfDamageIsNamed(t *testing.T) {
	const manifest, shards = "all/000000000002-a1/manifest.json", "all/000000000001-a1/task-1"
	replace := func(old, with string) func(string) string {
		return func(data string) string { return strings.Replace(data, old, with, 1) }
	}
	become := func(text string) func(string) string { return func(string) string { return text } }
	const newer = "has format 2, and this Egret reads up to 1; use a newer Egret"
	for name, c := range map[string]struct {
		file   string
		damage func(string) string // nil deletes
		want   string
	}{
		"no manifest":               {manifest, nil, "is missing"},
		"empty manifest":            {manifest, become(""), "is damaged: it is not a manifest"},
		"half a manifest":           {manifest, func(s string) string { return s[:len(s)/2] }, "is damaged: it is not a manifest"},
		"other JSON":                {manifest, become(`{"name":"x"}`), "is damaged: it is not a manifest"},
		"edited manifest":           {manifest, replace(`"id":2`, `"id":3`), "is damaged: its checksum is wrong"},
		"newer format":              {manifest, replace(`"format":1`, `"format":2`), newer},
		"newer format, other shape": {manifest, become(`{"crc32c":"0a1b","format":2}`), newer},
		"no shards":                 {shards, nil, "is missing"},
		"short shards":              {shards, become("oldke"), "is damaged: it is cut short"},
		"edited shards":             {shards, replace("kept", "kelp"), "is damaged: the checksum of shard 1 is wrong"},
	} {
		t.Run(name, func(t *testing.T) {
			ctx, s := t.Context(), storage.NewMemory()
			commit(t, s, commit(t, s, nil, map[int]string{0: "old", 1: "kept"}), map[int]string{0: "new"})
			data, err := s.Get(ctx, c.file)
			check(t, errors.Join(err, s.Delete(ctx, c.file)))
			if c.damage != nil {
				check(t, s.Put(ctx, c.file, []byte(c.damage(string(data)))))
			}
			opened, err := Open(ctx, s, "all/"+Folder(2, 1))
			errs := []error{err}
			if err == nil {
				_, err = read(opened, every)
				errs = []error{err, opened.Copy(ctx, s, "copy")}
			}
			for _, err := range errs {
				if _, ok := errors.AsType[*DamagedError](err); !ok || err.Error() != s.Address(c.file)+" "+c.want {
					t.Errorf("got %v; want that %s %s", err, c.file, c.want)
				}
			}
			if found, _ := Find(ctx, s, "copy"); len(found) > 0 {
				t.Error("a copy that failed is a checkpoint")
			}
		})
	}
}

func TestAShardThatCannotBeDecodedIsDamage(t *testing.T) {
	c := commit(t, storage.NewMemory(), nil, map[int]string{5: "x"})
	err := c.Read(t.Context(), "count", every, func(int, []byte) error { return errors.New("no key") })
	if _, ok := errors.AsType[*DamagedError](err); !ok ||
		!strings.HasSuffix(err.Error(), "task-1 holds a shard 5 that cannot be decoded: no key") {
		t.Errorf("got %v", err)
	}
}

func TestAnOutageIsNotDamage(t *testing.T) {
	s := storage.NewMemory()
	c := commit(t, s, nil, map[int]string{0: "x"})
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := Open(ctx, s, c.folder)
	for _, err := range []error{err, c.Read(ctx, "count", every, nil)} {
		if _, damaged := errors.AsType[*DamagedError](err); damaged || !errors.Is(err, context.Canceled) {
			t.Errorf("got %v", err)
		}
	}
}

func TestShardsOutOfPlaceAreRefused(t *testing.T) {
	for name, f := range map[string]File{
		"beyond the file":   {"f", 4, []Shard{{Offset: 2, Size: 3}}},
		"overlapping":       {"f", 4, []Shard{{Size: 3}, {Index: 1, Offset: 2, Size: 1}}},
		"of negative size":  {"f", 4, []Shard{{Size: -1}}},
		"of no key group":   {"f", 4, []Shard{{Index: 8}}},
		"in another folder": {"../../f", 4, []Shard{{}}},
	} {
		s, m := storage.NewMemory(), Manifest{Components: []Component{{Name: "count", KeyGroups: 8, Files: []File{f}}}}
		check(t, m.Write(t.Context(), s, "c"))
		if _, err := Open(t.Context(), s, "c"); err == nil || !strings.HasSuffix(err.Error(), `of "count" is out of place`) {
			t.Errorf("a shard %s gives %v", name, err)
		}
	}
}

func TestATopologyMustBeAbleToTakeOverAllState(t *testing.T) {
	c := commit(t, storage.NewMemory(), nil, map[int]string{0: "x"})
	for want, change := range map[string]func([]plan.Component){
		"<nil>": func(c []plan.Component) { c[0].Parallelism = 7 },
		`the keys of "count" were string, and are now int64`:                        func(c []plan.Component) { c[0].State = "map[int64]int64" },
		`"count", which now keeps none; give up that state with --drop-state count`: func(c []plan.Component) { c[0].State = "" },
		"and is now map[string]int64 with timers":                                   func(c []plan.Component) { c[0].State += plan.WithTimers },
		`there is state for "count", which this topology lacks`:                     func(c []plan.Component) { c[0].Name = "tally" },
		`it was int64, and is now bool; convert it with engine.Migrate`: func(c []plan.Component) {
			c[0].State = "map[string]bool"
		},
		"and it now has 16; set engine.KeyGroups(8)":                             func(c []plan.Component) { c[0].KeyGroups = 16 },
		`output of "out" to publish, and this topology has no sink of that name`: func(c []plan.Component) { c[1].Kind = plan.Bolt },
	} {
		l := counting()
		change(l.Components)
		if got := fmt.Sprint(c.Fits(l)); !strings.Contains(got, want) {
			t.Errorf("got %s; want %s", got, want)
		}
	}
}

func TestFoldersSortByAgeAndGiveTheirIDs(t *testing.T) {
	if id, ok := FolderID("a/b-c/" + Folder(10, 2)); !ok || id != 10 || Folder(9, 11) >= Folder(10, 2) {
		t.Errorf("%s has the id %d, and follows %s", Folder(10, 2), id, Folder(9, 11))
	}
	if _, ok := FolderID("a/notes"); ok {
		t.Error("a stranger's folder has an id")
	}
}

// FuzzManifest also seals its input, or else hardly any would get past the checksum.
func FuzzManifest(f *testing.F) {
	s := storage.NewMemory()
	c := commit(f, s, commit(f, s, nil, map[int]string{0: "old", 1: "kept"}), map[int]string{0: "new"})
	whole, err := s.Get(f.Context(), c.Files()[0])
	check(f, err)
	_, body, _ := strings.Cut(strings.TrimSuffix(string(whole), "}"), `"manifest":`)
	f.Add(whole)
	f.Add([]byte(body))
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, data := range [][]byte{data, fmt.Appendf(nil, `{"format":1,"crc32c":%d,"manifest":%s}`, checksum(data), data)} {
			m, err := decodeManifest(data)
			if err != nil {
				continue
			}
			to := storage.NewMemory()
			if m.At(s, c.folder).Copy(t.Context(), to, "copy") == nil {
				copied, err := Open(t.Context(), to, "copy")
				check(t, err)
				_, err = read(copied, every)
				check(t, err)
			}
		}
	})
}
