package child

import (
	"bytes"
	"log/slog"
	"strings"
	"sync"
)

// An output logs lines, and keeps the last few.
type output struct {
	logger *slog.Logger

	mu      sync.Mutex
	partial []byte
	tail    []string
	size    int
	keeping bool // the lines that come first, as those of a stack dump say most
}

const (
	maxLine = 16 << 10
	maxTail = 1500 // bytes, so that it fits into a stored failure
)

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for line := range bytes.Lines(p) {
		if o.partial = append(o.partial, line...); line[len(line)-1] == '\n' || len(o.partial) >= maxLine {
			o.endLine()
		}
	}
	return len(p), nil
}

func (o *output) endLine() {
	line := strings.TrimRight(string(o.partial), "\r\n")
	if o.partial = o.partial[:0]; line == "" {
		return
	}
	o.logger.Info(line)
	if line = strings.ToValidUTF8(line[:min(len(line), maxTail/2)], "?"); o.keeping && o.size+len(line) > maxTail {
		return
	}
	o.tail, o.size = append(o.tail, line), o.size+len(line)+indent
	o.trim(maxTail + indent)
}

const indent = len("\n    ")

func (o *output) trim(size int) {
	for o.size > size {
		o.tail, o.size = o.tail[1:], o.size-len(o.tail[0])-indent
	}
}

func (o *output) flush() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.endLine()
}

func (o *output) keepNext() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.keeping = true
	o.trim(maxTail / 4)
}

func (o *output) last() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return strings.Join(o.tail, "\n")
}
