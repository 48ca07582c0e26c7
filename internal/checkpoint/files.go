package checkpoint

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/egret-stream/egret/internal/storage"
)

// Folder names the folder of a checkpoint, among its topology's. The names sort by age.
func Folder(id uint64, attempt int) string { return fmt.Sprintf("%012d-a%d", id, attempt) }

// FolderID gives the id of the checkpoint that a folder belongs to.
func FolderID(folder string) (uint64, bool) {
	digits, _, _ := strings.Cut(path.Base(folder), "-")
	id, err := strconv.ParseUint(digits, 10, 64)
	return id, err == nil
}

// Find lists the folders below folder that hold a manifest.
func Find(ctx context.Context, s storage.Storage, folder string) ([]string, error) {
	names, err := s.List(ctx, folder)
	var found []string
	for _, name := range names {
		if path.Base(name) == manifestFile {
			found = append(found, path.Dir(name))
		}
	}
	return found, err
}

// A Builder lays out one file.
type Builder struct {
	shards []Shard
	pieces [][]byte
	size   int64
}

// Add appends a shard, whose data must not change.
func (b *Builder) Add(index int, data []byte) {
	b.shards = append(b.shards, Shard{index, b.size, int64(len(data)), checksum(data)})
	b.pieces, b.size = append(b.pieces, data), b.size+int64(len(data))
}

// Write stores the file as folder/name, unless it has no shards. It may be called again after an error.
func (b *Builder) Write(ctx context.Context, s storage.Storage, folder, name string) (File, error) {
	if len(b.shards) == 0 {
		return File{}, nil
	}
	return File{name, b.size, b.shards}, s.Put(ctx, path.Join(folder, name), b.pieces...)
}

// A Checkpoint is a manifest with the place where it was found.
type Checkpoint struct {
	*Manifest
	storage storage.Storage
	folder  string
}

// Open reads the manifest in a folder. If it is missing or unreadable, the error is a *DamagedError.
func Open(ctx context.Context, s storage.Storage, folder string) (*Checkpoint, error) {
	name := path.Join(folder, manifestFile)
	data, err := s.Get(ctx, name)
	if err != nil {
		return nil, classify(err, s.Address(name))
	}
	m, err := decodeManifest(data)
	if err != nil {
		return nil, &DamagedError{s.Address(name), err.Error()}
	}
	return m.At(s, folder), nil
}

// At gives the checkpoint that m is once it has been written to folder.
func (m *Manifest) At(s storage.Storage, folder string) *Checkpoint { return &Checkpoint{m, s, folder} }

// Files lists all that the checkpoint needs, by their names in storage.
func (c *Checkpoint) Files() []string {
	names := []string{path.Join(c.folder, manifestFile)}
	for _, component := range c.Components {
		for _, f := range component.Files {
			names = append(names, c.path(f))
		}
	}
	return names
}

func (c *Checkpoint) path(f File) string {
	if strings.Contains(f.Name, "/") {
		return path.Join(path.Dir(c.folder), f.Name)
	}
	return path.Join(c.folder, f.Name)
}

// Read passes to each the bytes of those of a component's shards that want accepts, having checked them.
func (c *Checkpoint) Read(ctx context.Context, component string, want func(index int) bool, each func(index int, data []byte) error) error {
	for _, f := range c.Component(component).Files {
		var wanted []Shard
		for _, s := range f.Shards {
			if want(s.Index) {
				wanted = append(wanted, s)
			}
		}
		for len(wanted) > 0 {
			n := neighbours(wanted)
			if err := c.readRun(ctx, c.path(f), wanted[:n], each); err != nil {
				return err
			}
			wanted = wanted[n:]
		}
	}
	return nil
}

// neighbours counts the leading shards that are close enough together for one read.
func neighbours(shards []Shard) int {
	const maxGap, maxRun = 256 << 10, 16 << 20
	n := 1
	for n < len(shards) && shards[n].Offset-shards[n-1].Offset-shards[n-1].Size <= maxGap &&
		shards[n].Offset-shards[0].Offset <= maxRun {
		n++
	}
	return n
}

func (c *Checkpoint) readRun(ctx context.Context, name string, run []Shard, each func(int, []byte) error) error {
	first, last := run[0], run[len(run)-1]
	data, err := c.storage.GetRange(ctx, name, first.Offset, last.Offset+last.Size-first.Offset)
	if err != nil {
		return classify(err, c.storage.Address(name))
	}
	for _, s := range run {
		shard := data[s.Offset-first.Offset:][:s.Size:s.Size]
		if checksum(shard) != s.Checksum {
			return &DamagedError{c.storage.Address(name), fmt.Sprintf("is damaged: the checksum of shard %d is wrong", s.Index)}
		}
		if err := each(s.Index, shard); err != nil {
			return &DamagedError{c.storage.Address(name), fmt.Sprintf("holds a shard %d that cannot be decoded: %v", s.Index, err)}
		}
	}
	return nil
}

// classify tells damage from an outage.
func classify(err error, address string) error {
	switch {
	case errors.Is(err, storage.ErrNotFound):
		return &DamagedError{address, "is missing"}
	case errors.Is(err, io.ErrUnexpectedEOF):
		return &DamagedError{address, "is damaged: it is cut short"}
	case errors.Is(err, storage.ErrDamaged):
		return &DamagedError{address, "is damaged: its checksum is wrong"}
	}
	return err
}

// Copy writes the checkpoint to a folder as one that needs no other, checking every shard on the way.
// The manifest comes last, so a copy that fails is not a checkpoint.
func (c *Checkpoint) Copy(ctx context.Context, to storage.Storage, folder string) error {
	m := *c.Manifest
	m.Components = nil
	for i, component := range c.Components {
		files := component.Files
		component.Files = nil
		for j, f := range files {
			var b Builder
			for shards := f.Shards; len(shards) > 0; {
				n := neighbours(shards)
				add := func(index int, data []byte) error { b.Add(index, data); return nil }
				if err := c.readRun(ctx, c.path(f), shards[:n], add); err != nil {
					return err
				}
				shards = shards[n:]
			}
			copied, err := b.Write(ctx, to, folder, fmt.Sprintf("shards-%d-%d", i, j))
			if err != nil {
				return err
			}
			component.Files = append(component.Files, copied)
		}
		m.Components = append(m.Components, component)
	}
	return m.Write(ctx, to, folder)
}

// Published gives the checkpoint as it stands once its transactions have been committed, which is without them.
func (c *Checkpoint) Published() *Checkpoint {
	m := *c.Manifest
	m.Components = slices.Clone(m.Components)
	for i := range m.Components {
		m.Components[i].Transactions = nil
	}
	return m.At(c.storage, c.folder)
}
