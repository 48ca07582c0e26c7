package record

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/egret-stream/egret/internal/packing"
	"github.com/egret-stream/egret/internal/plan"
	"github.com/egret-stream/egret/internal/statemgr"
	"github.com/egret-stream/egret/internal/storage"
)

// A Spec is what was submitted. It never changes.
type Spec struct {
	Logical   *plan.Logical `json:"logical"`
	Size      packing.Size  `json:"size"` // of a new container
	Submitted time.Time     `json:"submitted"`
	Version   string        `json:"version"`            // of Egret
	Revision  string        `json:"revision,omitempty"` // of the topology's source
	Program   Program       `json:"program,omitzero"`
	// Overrides is the part of the logical plan's configuration that the submitter set, and not the program.
	Overrides plan.Config `json:"overrides,omitempty"`
	// Policy is in force until another is applied, which is then kept in the state manager.
	Policy Policy `json:"policy"`
}

// A Program says how the submission's executable is run.
type Program struct {
	Args    []string          `json:"args,omitempty"`
	Env     map[string]string `json:"env,omitempty"`
	Dir     string            `json:"dir,omitempty"`
	Secrets []string          `json:"secrets,omitempty"` // their names
}

// A Policy is a policy file as its author wrote it.
type Policy struct {
	File string `json:"file"`
	Text string `json:"text"`
}

// A Location is where a master listens.
type Location struct {
	Addr string `json:"addr"` // for containers and commands
	HTTP string `json:"http"` // for metrics
	Node string `json:"node"`
	PID  int    `json:"pid"`
}

// format is the version of everything that Encode writes.
const format = 1

type envelope[T any] struct {
	Format int `json:"format"`
	Value  *T  `json:"value"`
}

// Encode gives the stored form of a value, which is JSON with a format version. T must be plain data.
func Encode[T any](v *T) []byte {
	data, err := json.Marshal(envelope[T]{format, v})
	if err != nil {
		panic(fmt.Sprintf("record: encoding %T: %v", v, err))
	}
	return data
}

// Decode reverses Encode. where names the data in errors.
func Decode[T any](where string, data []byte) (*T, error) {
	var e envelope[T]
	err := json.Unmarshal(data, &e)
	switch {
	case e.Format > format:
		return nil, &UnreadableError{where, fmt.Sprintf("has format %d, and this Egret reads up to %d; use a newer Egret", e.Format, format)}
	case err != nil:
		return nil, &UnreadableError{where, "is damaged: " + err.Error()}
	case e.Format < 1 || e.Value == nil:
		return nil, &UnreadableError{where, "was not written by Egret"}
	}
	return e.Value, nil
}

// An UnreadableError says that stored data is there, and cannot be understood.
type UnreadableError struct{ Where, Cause string }

func (e *UnreadableError) Error() string { return e.Where + " " + e.Cause }

// Get reads a value from the state manager.
func Get[T any](ctx context.Context, m statemgr.Manager, node string) (*T, statemgr.Version, error) {
	data, version, err := m.Get(ctx, node)
	if err != nil {
		return nil, 0, err
	}
	v, err := Decode[T](node, data)
	return v, version, err
}

// Read reads a value from storage.
func Read[T any](ctx context.Context, s storage.Storage, name string) (*T, error) {
	data, err := s.Get(ctx, name)
	if err != nil {
		return nil, err
	}
	return Decode[T](s.Address(name), data)
}
