package file

import (
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/egret-stream/egret/engine"
)

// markSize is how much of its start a file is known by. An inode would not do: it differs between nodes, and is
// used again after a deletion.
const markSize = 1 << 10

// A disk reads the bytes of a file that may only grow. It opens the file for each read, so that an instance holds one
// descriptor however many splits it has, and checks each time that the file is still the same.
type disk struct {
	path     string
	size     int64
	mark     uint32 // the checksum of the first min(size, markSize) bytes
	modified time.Time
}

// ReadAt reads no further than the size that it leaves in d.
func (d *disk) ReadAt(p []byte, offset int64) (int, error) {
	f, err := os.Open(d.path)
	if err != nil {
		return 0, d.explain(err)
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return 0, err
	}
	size := info.Size()
	head, part := make([]byte, min(size, markSize)), p[:min(int64(len(p)), max(0, size-offset))]
	if _, err = f.ReadAt(head, 0); err == nil {
		_, err = f.ReadAt(part, offset)
	}
	switch {
	case size < d.size || errors.Is(err, io.EOF):
		return 0, d.lost("was cut short: it had %d bytes", max(size, d.size))
	case err != nil:
		return 0, err
	case crc32.ChecksumIEEE(head[:min(d.size, markSize)]) != d.mark:
		return 0, d.lost("was replaced: it no longer starts as it did")
	}
	if d.size, d.mark, d.modified = size, crc32.ChecksumIEEE(head), info.ModTime(); len(part) < len(p) {
		return len(part), io.EOF
	}
	return len(part), nil
}

// grown reports whether the file is longer than when it was last read.
func (d *disk) grown() (bool, error) {
	info, err := os.Stat(d.path)
	if err != nil || info.Size() == d.size && info.ModTime().Equal(d.modified) {
		return false, d.explain(err)
	}
	before := d.size
	_, err = d.ReadAt(nil, 0)
	return d.size > before, err
}

// explain tells a deleted file from a folder that is missing, which may only have to be mounted.
func (d *disk) explain(err error) error {
	if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if _, err := os.Stat(filepath.Dir(d.path)); err != nil {
		return fmt.Errorf("the folder of %s cannot be reached, and every node must see it: %v", d.path, err)
	}
	return deleted{d.lost("was deleted or renamed before it had been read to its end")}
}

type deleted struct{ error }

func (d deleted) Unwrap() []error { return []error{d.error, fs.ErrNotExist} }

func (d *disk) lost(format string, args ...any) error {
	return fmt.Errorf("%s %s; put the original file back, or submit the topology without its old state: %w",
		d.path, fmt.Sprintf(format, args...), engine.ErrPositionLost)
}
