package kafka

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"time"
	"unicode/utf8"

	"github.com/egret-stream/egret/engine"
)

// A Record is what a [Source] reads. Its JSON, which dead letters show, loses nothing: a key or value is a string if
// it is UTF-8, {"base64": "..."} if it is not, and null if it is nil.
type Record struct {
	Topic     string
	Partition int32
	Offset    int64
	Time      time.Time
	Key       []byte
	Value     []byte // nil for a tombstone
	Headers   []Header
}

// A Header is one of a record's. Its key need not be unique.
type Header struct {
	Key   string
	Value []byte
}

// JSON parses a record's value. It rejects one that is null or does not parse, which thus becomes a dead letter.
func JSON[T any](r Record) (T, error) {
	var value T
	err := json.Unmarshal(r.Value, &value)
	if string(bytes.TrimSpace(r.Value)) == "null" { // which would silently become a zero T
		err = errors.New("it is null")
	}
	if err != nil {
		var zero T
		return zero, engine.Reject(fmt.Errorf("offset %d of partition %d of %s is not JSON for %T: %w", r.Offset, r.Partition, r.Topic, zero, err))
	}
	return value, nil
}

type shownRecord struct {
	Topic     string        `json:"topic"`
	Partition int32         `json:"partition"`
	Offset    int64         `json:"offset"`
	Time      shownTime     `json:"time"`
	Key       shownBytes    `json:"key"`
	Value     shownBytes    `json:"value"`
	Headers   []shownHeader `json:"headers,omitempty"`
}

type shownHeader struct {
	Key   shownBytes `json:"key"`
	Value shownBytes `json:"value"`
}

// MarshalJSON implements [json.Marshaler].
func (r Record) MarshalJSON() ([]byte, error) {
	shown := shownRecord{r.Topic, r.Partition, r.Offset, shownTime(r.Time), r.Key, r.Value, nil}
	for _, h := range r.Headers {
		shown.Headers = append(shown.Headers, shownHeader{[]byte(h.Key), h.Value})
	}
	return json.Marshal(shown)
}

// UnmarshalJSON recovers a record, as from the Tuple of a dead letter.
func (r *Record) UnmarshalJSON(data []byte) error {
	var shown shownRecord
	if err := json.Unmarshal(data, &shown); err != nil {
		return err
	}
	*r = Record{shown.Topic, shown.Partition, shown.Offset, time.Time(shown.Time), shown.Key, shown.Value, nil}
	for _, h := range shown.Headers {
		r.Headers = append(r.Headers, Header{string(h.Key), h.Value})
	}
	return nil
}

type shownBytes []byte

type shownBinary struct {
	Base64 []byte `json:"base64"`
}

func (b shownBytes) MarshalJSON() ([]byte, error) {
	switch {
	case b == nil:
		return []byte("null"), nil
	case utf8.Valid(b):
		return json.Marshal(string(b))
	}
	return json.Marshal(shownBinary{b})
}

func (b *shownBytes) UnmarshalJSON(data []byte) error {
	var text string
	if data[0] == '"' {
		err := json.Unmarshal(data, &text)
		*b = []byte(text)
		return err
	}
	var binary shownBinary
	err := json.Unmarshal(data, &binary)
	*b = binary.Base64
	return err
}

// A shownTime is in RFC 3339, or in milliseconds if its year does not fit, as when a producer has sent microseconds.
type shownTime time.Time

func (t shownTime) MarshalJSON() ([]byte, error) {
	if text, err := time.Time(t).MarshalJSON(); err == nil {
		return text, nil
	}
	return json.Marshal(time.Time(t).UnixMilli())
}

func (t *shownTime) UnmarshalJSON(data []byte) error {
	var milliseconds int64
	if data[0] == '"' {
		return (*time.Time)(t).UnmarshalJSON(data)
	}
	err := json.Unmarshal(data, &milliseconds)
	*t = shownTime(time.UnixMilli(milliseconds).UTC())
	return err
}
