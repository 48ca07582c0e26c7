// Package process owns the protocol between a container and an instance that is a process of its own, as
// docs/process-protocol.md gives it: its messages, its layouts of tuples, and the container's end of a conversation.
package process

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"reflect"
	"slices"

	"github.com/egret-stream/egret/engine/internal/instance"
	"github.com/egret-stream/egret/internal/launch"
	"github.com/egret-stream/egret/internal/schema"
)

const (
	// Version is the protocol's.
	Version = 1
	// EnvProcess is set in the environment of a process that is to serve the protocol.
	EnvProcess = launch.EnvProcess

	descriptor = 3
	maxMessage = 128 << 20
)

// A Message is a request or an answer. Its values are those of schema.ReadValue.
type Message map[string]any

// Op says what the message is.
func (m Message) Op() string { op, _ := m["op"].(string); return op }

// appendTo encodes a message. As one value it would be sorted, at the price of copying its tuples.
func (m Message) appendTo(to []byte) (_ []byte, err error) {
	to = binary.AppendUvarint(append(to, schema.TagMap), uint64(len(m)+1))
	for key, value := range m {
		to = append(binary.AppendUvarint(append(to, schema.TagString), uint64(len(key))), key...)
		if to, err = schema.AppendValue(to, value); err != nil {
			return nil, err
		}
	}
	return to, nil
}

// Get gives the value of a key, or zero if it is missing. One of another kind fails the call at hand.
func Get[T any](m Message, key string) T {
	v, ok := m[key].(T)
	if !ok && m[key] != nil {
		Violation("%q in %q is a %T, and must be a %v", key, m.Op(), m[key], reflect.TypeFor[T]())
	}
	return v
}

// Int is Get for an integer.
func Int(m Message, key string) int { return int(Get[int64](m, key)) }

// List is Get for a list of one kind.
func List[T any](m Message, key string) (items []T) {
	for _, item := range Get[[]any](m, key) {
		items = append(items, Get[T](Message{"op": m["op"], key: item}, key))
	}
	return items
}

// Maps is Get for a list of maps.
func Maps(m Message, key string) (items []Message) {
	for _, item := range List[map[string]any](m, key) {
		items = append(items, item)
	}
	return items
}

// A Column has one little-endian number for each tuple, or none at all.
type Column struct {
	data []byte
	size int
}

// GetColumn gives the column of a key, whose numbers have a size in bytes.
func GetColumn(m Message, key string, size int) Column {
	data := Get[[]byte](m, key)
	if len(data) != 0 && len(data) != size*Int(m, "n") {
		Violation("%q has %d bytes for %d tuples", key, len(data), Int(m, "n"))
	}
	return Column{data, size}
}

// At gives the number of a tuple, or otherwise if the column is missing.
func (c Column) At(i int, otherwise int64) int64 {
	switch {
	case len(c.data) == 0:
		return otherwise
	case c.size == 4:
		return int64(int32(binary.LittleEndian.Uint32(c.data[4*i:])))
	}
	return int64(binary.LittleEndian.Uint64(c.data[8*i:]))
}

// runEnd gives the first tuple after i, and up to end, whose number is another.
func (c Column) runEnd(i, end int) int {
	if len(c.data) == 0 {
		return end
	}
	first := c.At(i, 0)
	for i++; i < end && c.At(i, 0) == first; {
		i++
	}
	return i
}

// Violation fails the call at hand, for a message that the protocol does not allow.
func Violation(format string, args ...any) {
	instance.Refuse("%w: %w: %s", instance.ErrProcess, errViolation, fmt.Sprintf(format, args...))
}

var errViolation = errors.New("it does not follow the protocol")

// A Conn carries messages.
type Conn struct {
	net.Conn
	in  *bufio.Reader
	out []byte
}

// Inherited gives the connection that a process was started with.
func Inherited() (*Conn, error) { return connOf(os.NewFile(descriptor, "container")) }

func connOf(socket *os.File) (*Conn, error) {
	defer socket.Close()
	conn, err := net.FileConn(socket)
	if err != nil {
		return nil, err
	}
	return &Conn{Conn: conn, in: bufio.NewReaderSize(conn, 64<<10)}, nil
}

// Queue adds a message to those that the next Send writes.
func (c *Conn) Queue(m Message) error {
	start := len(c.out)
	out, err := m.appendTo(append(c.out, 0, 0, 0, 0))
	if err != nil {
		return err
	} else if size := len(out) - start - 4; size > maxMessage {
		return fmt.Errorf("a message has %d bytes, and the limit is %d", size, maxMessage)
	}
	binary.LittleEndian.PutUint32(out[start:], uint32(len(out)-start-4))
	c.out = out
	return nil
}

// Send writes a message.
func (c *Conn) Send(m Message) error {
	if err := c.Queue(m); err != nil {
		return err
	}
	return c.Flush()
}

// Flush writes the messages that are queued.
func (c *Conn) Flush() error {
	_, err := c.Write(c.out)
	if c.out = c.out[:0]; cap(c.out) > 4<<20 {
		c.out = nil
	}
	return err
}

var errNonsense = errors.New("it wrote nonsense")

// A ballast is held, and never touched, by whoever receives messages. Go collects when the heap has doubled, and a
// heap of little else than messages would have that happen many times a second.
type ballast [4 << 20]byte

// Receive reads a message, whose memory is never used again.
func (c *Conn) Receive() (Message, error) {
	head, err := c.in.Peek(5)
	if err != nil {
		return nil, err
	}
	size := binary.LittleEndian.Uint32(head)
	if size > maxMessage || head[4] != schema.TagMap {
		seen, _ := c.in.Peek(min(c.in.Buffered(), 40)) // they are there
		return nil, fmt.Errorf("%w where a message should start: %q", errNonsense, slices.Clone(seen))
	}
	data := make([]byte, 4+size)
	if _, err := io.ReadFull(c.in, data); err != nil {
		return nil, err
	}
	v, rest, err := schema.ReadValue(data[4:])
	m, ok := v.(map[string]any)
	if err != nil || !ok || len(rest) > 0 {
		return nil, fmt.Errorf("%w: a message is not one map with string keys (%v)", errNonsense, err)
	}
	return m, nil
}
