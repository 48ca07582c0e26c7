package file

import (
	"errors"
	"fmt"
	"path/filepath"
)

const (
	defaultSplitSize = 128 << 20
	minSplitSize     = 1 << 10
)

// An Option changes how a source reads. A mistake in one is reported when the topology starts.
type Option func(*config)

type config struct {
	path      string
	pattern   string
	watch     bool  // files may be added
	follow    bool  // files may grow
	splitSize int64 // 0 if files are read whole
	delimiter byte  // 0 if it is to be found
	err       error
}

// Follow keeps a source open for files that are added to its folder, and for lines that are appended to its files.
// A line is given only once its ending has been written.
//
// A file is known by its name, and may only grow. If it is truncated or replaced by other content, or deleted with
// records unread, the topology stops with [engine.ErrPositionLost]. A folder can be followed through 65,536 names,
// counting those of deleted files.
func Follow() Option { return func(c *config) { c.watch, c.follow = true, true } }

// FollowWhole is [Follow] for files that are complete when they get their names. Each is read once, to its end, so
// its last line needs no ending, and a large one is cut into splits.
func FollowWhole() Option { return func(c *config) { c.watch, c.follow = true, false } }

// Match reads only those files in the folder whose names match a pattern of [filepath.Match], such as "*.csv".
func Match(pattern string) Option {
	return func(c *config) {
		if _, err := filepath.Match(pattern, ""); err != nil || pattern != filepath.Base(pattern) {
			c.fail("%q is not a pattern for the names of files; use one such as \"*.csv\"", pattern)
		}
		c.pattern = pattern
	}
}

// SplitSize sets the number of bytes at which [Lines] and [JSONLines] cut a file into splits that are read in
// parallel. It is 128 MiB by default, and 0 keeps files whole, and so in order. Compressed and followed files are
// never cut. The size is part of the splits' names, so it must stay the same while the topology keeps its state.
func SplitSize(bytes int64) Option {
	return func(c *config) {
		if bytes != 0 && bytes < minSplitSize {
			c.fail("a split size of %d bytes is too small; give at least %d, or 0 to keep files whole", bytes, minSplitSize)
		}
		c.splitSize = bytes
	}
}

// Delimiter sets the character between the fields of [CSV], in place of finding it from each file's header.
func Delimiter(delimiter rune) Option {
	return func(c *config) {
		if delimiter != '\t' && (delimiter < ' ' || delimiter > '~' || delimiter == '"') {
			c.fail("%q cannot be a delimiter; use a tab or a printable ASCII character other than a quote", delimiter)
		}
		c.delimiter = byte(delimiter)
	}
}

func newConfig(path string, csv bool, options []Option) config {
	const unset = -1
	c := config{path: path, pattern: "*", splitSize: unset}
	for _, option := range options {
		option(&c)
	}
	switch whole := csv || c.follow; {
	case whole && c.splitSize > 0:
		c.fail("CSV and followed files are not cut into splits; leave out SplitSize")
	case whole:
		c.splitSize = 0
	case c.splitSize == unset:
		c.splitSize = defaultSplitSize
	}
	if !csv && c.delimiter != 0 {
		c.fail("only CSV has a delimiter; leave out Delimiter")
	}
	return c
}

func (c *config) fail(format string, args ...any) {
	c.err = errors.Join(c.err, fmt.Errorf(format, args...))
}
