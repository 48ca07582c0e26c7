package multilang

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"

	"github.com/egret-stream/egret/engine/internal/instance"
)

const (
	terminator = "end"
	maxMessage = 128 << 20
)

// A message is whatever a shell may say.
type message struct {
	PID     json.RawMessage `json:"pid"`
	Command string          `json:"command"`
	ID      json.RawMessage `json:"id"`

	Stream      string      `json:"stream"`
	Tuple       []any       `json:"tuple"`
	Anchors     anchors     `json:"anchors"`
	Task        json.Number `json:"task"`
	NeedTaskIDs *bool       `json:"need_task_ids"`

	Msg    any `json:"msg"`
	Level  any `json:"level"`
	Name   any `json:"name"`
	Params any `json:"params"`

	afterError bool // it directly follows the command "error"
}

func (m *message) direct() bool { return m.Task != "" && m.Task != "0" }

// awaitsTasks reports whether the shell is to be told which tasks an emit has gone to.
func (m *message) awaitsTasks() bool { return !m.direct() && (m.NeedTaskIDs == nil || *m.NeedTaskIDs) }

// anchors is a list of ids, or one alone.
type anchors []json.RawMessage

func (a *anchors) UnmarshalJSON(text []byte) error {
	if text[0] == '[' || text[0] == 'n' {
		return json.Unmarshal(text, (*[]json.RawMessage)(a))
	}
	*a = anchors{bytes.Clone(text)}
	return nil
}

// A messageReader reads JSON objects, each followed by the line "end".
type messageReader struct {
	lines *bufio.Scanner
	text  []byte
}

func newMessageReader(r io.Reader) *messageReader {
	lines := bufio.NewScanner(r)
	lines.Buffer(make([]byte, 64<<10), maxMessage)
	return &messageReader{lines: lines}
}

// next gives io.EOF if the output ends between messages.
func (r *messageReader) next() (*message, error) {
	for r.text = r.text[:0]; len(r.text) <= maxMessage && r.lines.Scan(); {
		line := bytes.TrimSpace(r.lines.Bytes())
		if len(r.text) == 0 {
			if line = bytes.TrimPrefix(line, []byte("\ufeff")); len(line) == 0 {
				continue
			} else if line[0] != '{' { // there is no need to wait for an end that may never come
				return nil, nonsense(line, errors.New("print to standard error, or send a log command"))
			}
		}
		if string(line) == terminator {
			return decode(r.text)
		}
		r.text = append(append(r.text, line...), '\n')
	}
	switch {
	case len(r.text) > maxMessage || errors.Is(r.lines.Err(), bufio.ErrTooLong):
		return nil, errors.New("it wrote a message of more than 128 MiB; send a reference to the data")
	case len(r.text) > 0:
		return nil, nonsense(r.text, errors.New(`its output stopped before the line "end"`))
	}
	return nil, io.EOF
}

func decode(text []byte) (*message, error) {
	m, decoder := new(message), json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	if err := decoder.Decode(m); err != nil {
		return nil, nonsense(text, err)
	} else if len(bytes.TrimSpace(text[decoder.InputOffset():])) > 0 {
		return nil, nonsense(text, errors.New(`the line "end" must follow each object`))
	}
	return m, nil
}

func nonsense(text []byte, why error) error {
	return fmt.Errorf("it wrote %q, which is no multilang message: %w", instance.Clip(string(bytes.TrimSpace(text)), 200), why)
}

// appendMessage appends what is sent to a shell.
func appendMessage(to []byte, v any) ([]byte, error) {
	text, err := json.Marshal(v)
	if err != nil {
		return to, err
	}
	return append(append(to, text...), "\n"+terminator+"\n"...), nil
}

// portable rewrites one of a row's values so that it can be marshaled, and a whole float stays a float.
func portable(v any) any {
	switch v := v.(type) {
	case float64:
		if text := strconv.FormatFloat(v, 'g', -1, 64); v == math.Trunc(v) && !strings.ContainsAny(text, "eI") {
			return json.Number(text + ".0")
		}
	case []any:
		for i := range v {
			v[i] = portable(v[i])
		}
	case map[string]any:
		for key := range v {
			v[key] = portable(v[key])
		}
	case map[any]any:
		object := make(map[string]any, len(v))
		for key := range v {
			object[fmt.Sprint(key)] = portable(v[key])
		}
		return object
	}
	return v
}
