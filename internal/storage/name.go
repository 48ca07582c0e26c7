package storage

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"strings"
)

// partialPrefix starts the name of a file that is still being written.
const partialPrefix = ".partial-"

// admit refuses a call whose context has ended, or whose name is not that of something inside the storage.
func admit(ctx context.Context, name string) error {
	switch {
	case !fs.ValidPath(name) || name == "." || strings.ContainsRune(name, 0):
		return fmt.Errorf(`%q is no name in storage: it must be a relative path without empty, "." or ".." elements`, name)
	case strings.Contains("/"+name, "/"+partialPrefix):
		return fmt.Errorf("%q is no name in storage: %q is kept for unfinished files", name, partialPrefix)
	}
	return ctx.Err()
}

// admitFolder is admit for a folder to list, where "" and "." are the whole storage.
func admitFolder(ctx context.Context, folder string) (string, error) {
	if folder == "" || folder == "." {
		return ".", ctx.Err()
	}
	folder = strings.TrimSuffix(folder, "/")
	return folder, admit(ctx, folder)
}

// checkRange comes before any allocation, since a range may be read from a damaged file.
func checkRange(offset, size, length int64) error {
	if offset < 0 || size < 0 {
		return fmt.Errorf("the range of %d bytes from %d is negative", size, offset)
	}
	if size > length-offset {
		return fmt.Errorf("it has %d bytes, too few for %d from %d: %w", length, size, offset, io.ErrUnexpectedEOF)
	}
	return nil
}
