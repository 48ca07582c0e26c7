package stored

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/egret-stream/egret/engine"
	"github.com/egret-stream/egret/engine/connectors/file"
	"github.com/egret-stream/egret/engine/connectors/kafka"
)

// A place is the folder of one run. The connectors store absolute paths and Kafka's random ids, so the types below
// stand between them and the engine, and make what is stored good for any place and any broker.
type place string

const anyPlace = "/srv/shop"

func (p place) input() string  { return filepath.Join(string(p), "input") }
func (p place) names() string  { return filepath.Join(string(p), "names") }
func (p place) output() string { return filepath.Join(string(p), "output") }

// outage is a file whose existence keeps the sinks from publishing.
func (p place) outage() string { return filepath.Join(string(p), "outage") }

type portableFiles struct {
	place place
	files engine.Source[visit, file.Position]
}

func (s portableFiles) Splits(ctx context.Context) ([]string, bool, error) {
	splits, complete, err := s.files.Splits(ctx)
	for i := range splits {
		splits[i] = strings.Replace(splits[i], string(s.place), anyPlace, 1)
	}
	return splits, complete, err
}

func (s portableFiles) Open(c *engine.Context, split string, at *file.Position) (engine.Reader[visit, file.Position], error) {
	return s.files.Open(c, strings.Replace(split, anyPlace, string(s.place), 1), at)
}

type portableTopic struct {
	engine.Source[kafka.Record, kafka.Position]
}

func (s portableTopic) Start(ctx context.Context, splits []string) (map[string]kafka.Position, error) {
	return s.Source.(engine.Starter[kafka.Position]).Start(ctx, splits)
}

func (s portableTopic) Open(c *engine.Context, split string, at *kafka.Position) (engine.Reader[kafka.Record, kafka.Position], error) {
	return s.Source.Open(c, split, &kafka.Position{Offset: at.Offset, End: at.End})
}

type portableSink[T any] struct {
	place place
	engine.Sink[T]
}

func (s portableSink[T]) Begin(c *engine.Context, id engine.TransactionID) (engine.Transaction[T], error) {
	transaction, err := s.Sink.Begin(c, id)
	return portableTransaction[T]{s.place, transaction}, err
}

func (s portableSink[T]) Commit(ctx context.Context, prepared []byte) error {
	if _, err := os.Stat(s.place.outage()); err == nil {
		return errors.New("the sink is away")
	}
	return s.Sink.Commit(ctx, bytes.ReplaceAll(prepared, []byte(anyPlace), []byte(s.place)))
}

type portableTransaction[T any] struct {
	place place
	engine.Transaction[T]
}

func (t portableTransaction[T]) Prepare(c *engine.Context) ([]byte, error) {
	prepared, err := t.Transaction.Prepare(c)
	return bytes.ReplaceAll(prepared, []byte(t.place), []byte(anyPlace)), err
}
