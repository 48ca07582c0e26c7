// Package checkpoint owns the stored form of a topology's state. A checkpoint is a manifest, and the files that
// hold the shards that it names. A savepoint is a checkpoint with files of its own.
package checkpoint

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"path"
	"slices"
	"time"

	"github.com/egret-stream/egret/internal/plan"
	"github.com/egret-stream/egret/internal/storage"
)

const (
	format       = 1
	manifestFile = "manifest.json"
)

// A Manifest says where each shard of a checkpoint is.
type Manifest struct {
	Topology   string      `json:"topology"`
	Submission string      `json:"submission"`
	ID         uint64      `json:"id"`
	Time       time.Time   `json:"time"`
	Components []Component `json:"components"`
}

// A Component is one component's state.
type Component struct {
	Name         string        `json:"name"`
	State        string        `json:"state,omitempty"` // the schema of its shards
	KeyGroups    int           `json:"key_groups,omitempty"`
	Splits       []string      `json:"splits,omitempty"`
	Files        []File        `json:"files,omitempty"`
	Transactions []Transaction `json:"transactions,omitempty"` // those not known to be published
}

// A File is the shards that one task wrote for one checkpoint, end to end.
type File struct {
	Name   string  `json:"name"` // in the manifest's folder, or as FOLDER/FILE in an earlier checkpoint's beside it
	Size   int64   `json:"size"`
	Shards []Shard `json:"shards"` // those of which this is still the newest version, by offset
}

// A Shard is a key group's or a split's bytes in a file. A shard that is in no file has never had state.
type Shard struct {
	Index    int    `json:"index"`
	Offset   int64  `json:"offset"`
	Size     int64  `json:"size"`
	Checksum uint32 `json:"crc32c"`
}

// A Transaction is output that a sink has prepared.
type Transaction struct {
	// Checkpoint is the first marker that covers its tuples. It may be published once a checkpoint with that
	// id or a higher one is committed.
	Checkpoint uint64 `json:"checkpoint"`
	Data       []byte `json:"data"`
}

// A Part is what one task contributes to a checkpoint.
type Part struct {
	Component    string
	File         File // without shards if none had changed
	Transactions []Transaction
}

// A DamagedError says that a checkpoint cannot be restored, however often it is tried.
type DamagedError struct {
	Address string // of the file
	Cause   string
}

func (e *DamagedError) Error() string { return fmt.Sprintf("%s %s", e.Address, e.Cause) }

// Assemble makes a manifest's components from the tasks' parts. A shard that no part holds has not changed since
// previous, the last committed checkpoint, which may be nil.
func Assemble(l *plan.Logical, p *plan.Physical, previous *Checkpoint, parts []Part) []Component {
	components := make([]Component, len(l.Components))
	for i, lc := range l.Components {
		c := Component{Name: lc.Name, State: lc.State, KeyGroups: lc.KeyGroups, Splits: p.Components[i].Splits}
		written := map[int]bool{}
		for _, part := range parts {
			if part.Component != c.Name {
				continue
			}
			c.Transactions = append(c.Transactions, part.Transactions...)
			if len(part.File.Shards) > 0 {
				c.Files = append(c.Files, part.File)
			}
			for _, s := range part.File.Shards {
				written[s.Index] = true
			}
		}
		if previous != nil {
			c.Files = append(c.Files, previous.without(c.Name, written)...)
		}
		components[i] = c
	}
	return components
}

// without gives a component's files as a later checkpoint names them, less the shards that have been written anew.
func (c *Checkpoint) without(component string, written map[int]bool) []File {
	var files []File
	for _, f := range c.Component(component).Files {
		f.Shards = slices.DeleteFunc(slices.Clone(f.Shards), func(s Shard) bool { return written[s.Index] })
		if path.Dir(f.Name) == "." {
			f.Name = path.Join(path.Base(c.folder), f.Name)
		}
		if len(f.Shards) > 0 {
			files = append(files, f)
		}
	}
	return files
}

// Component gives a component's state, which is empty if m lacks it.
func (m *Manifest) Component(name string) Component {
	for _, c := range m.Components {
		if c.Name == name {
			return c
		}
	}
	return Component{}
}

// Size gives the bytes of the shards, and of the files that hold them along with their outdated neighbours.
func (m *Manifest) Size() (live, stored int64) {
	for _, c := range m.Components {
		for _, f := range c.Files {
			stored += f.Size
			for _, s := range f.Shards {
				live += s.Size
			}
		}
	}
	return live, stored
}

// sealed is a manifest as it is stored. The checksum is over Manifest's bytes as they stand in the file.
type sealed struct {
	Format   int             `json:"format"`
	Checksum uint32          `json:"crc32c"`
	Manifest json.RawMessage `json:"manifest"`
}

func checksum(data []byte) uint32 { return crc32.Checksum(data, crc32.MakeTable(crc32.Castagnoli)) }

// Write stores a manifest in a folder, which makes the folder a checkpoint.
func (m *Manifest) Write(ctx context.Context, s storage.Storage, folder string) error {
	body, err := json.Marshal(m)
	if err != nil {
		return err
	}
	data, err := json.Marshal(sealed{format, checksum(body), body})
	if err != nil {
		return err
	}
	return s.Put(ctx, path.Join(folder, manifestFile), data)
}

func decodeManifest(data []byte) (*Manifest, error) {
	var seal sealed
	if err := json.Unmarshal(data, &seal); seal.Format > format { // whose other fields may be of other types
		return nil, fmt.Errorf("has format %d, and this Egret reads up to %d; use a newer Egret", seal.Format, format)
	} else if err != nil || seal.Format < 1 {
		return nil, errors.New("is damaged: it is not a manifest")
	}
	m := new(Manifest)
	if checksum(seal.Manifest) != seal.Checksum || json.Unmarshal(seal.Manifest, m) != nil {
		return nil, errors.New("is damaged: its checksum is wrong")
	}
	for _, c := range m.Components {
		for _, f := range c.Files {
			end := int64(0)
			for _, s := range f.Shards {
				if !fs.ValidPath(f.Name) || s.Index < 0 || s.Index >= c.KeyGroups+len(c.Splits) ||
					s.Offset < end || s.Size < 0 || s.Offset > f.Size || s.Size > f.Size-s.Offset {
					return nil, fmt.Errorf("is damaged: shard %d of %q is out of place", s.Index, c.Name)
				}
				end = s.Offset + s.Size
			}
		}
	}
	return m, nil
}
