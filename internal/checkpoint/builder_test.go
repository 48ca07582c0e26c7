package checkpoint

import (
	"runtime"
	"testing"

	"github.com/egret-stream/egret/internal/storage"
)

func TestWritingAFileDoesNotCopyItsShards(t *testing.T) {
	var b Builder
	for index := range 64 {
		b.Add(index, make([]byte, 256<<10))
	}
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	file, err := b.Write(t.Context(), storage.NewDir(t.TempDir()), "folder", "file")
	runtime.ReadMemStats(&after)
	if allocated := int64(after.TotalAlloc - before.TotalAlloc); err != nil || allocated > file.Size/4 {
		t.Errorf("writing %d bytes allocates %d, and gives %v", file.Size, allocated, err)
	}
}
