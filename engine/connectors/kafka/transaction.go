package kafka

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/egret-stream/egret/engine"
)

// framing is more than a batch adds to its one record, with the longest name that a topic can have.
const framing = 512

// A transaction is a Kafka transaction with a client of its own, or under [AtLeastOnce] the records between two flushes.
type transaction[T any] struct {
	sink    *sink[T]
	client  *kgo.Client
	ticket  ticket
	written atomic.Pointer[kgo.Record] // any one that the broker has taken
	failure atomic.Pointer[error]      // the first
}

func (s *sink[T]) begin(ctx context.Context, id string) (*transaction[T], error) {
	client, err := s.connect(kgo.TransactionalID(id), kgo.TransactionTimeout(s.timeout))
	if err != nil {
		return nil, err
	}
	t := &transaction[T]{sink: s, client: client, ticket: ticket{ID: id, Topic: s.topic.name}}
	if t.ticket.Producer, t.ticket.Epoch, err = client.ProducerID(ctx); err == nil {
		err = client.BeginTransaction()
	}
	if err != nil {
		client.Close()
		return nil, err
	}
	return t, nil
}

func adviseOnTimeout(err error) error {
	if errors.Is(err, kerr.InvalidTransactionTimeout) {
		return fmt.Errorf("%w; lower it with kafka.TransactionTimeout", err)
	}
	return err
}

// Write blocks only while the client's buffer is full. What the broker refuses is left for Prepare to tell, since it
// is not this tuple's fault.
func (t *transaction[T]) Write(c *engine.Context, tuple T) error {
	m, err := t.sink.encode(tuple)
	if err != nil {
		return err
	}
	if t.sink.key != nil {
		m.Key = []byte(t.sink.key(tuple))
	}
	record, size := &kgo.Record{Key: m.Key, Value: m.Value}, framing+len(m.Key)+len(m.Value)
	for _, h := range m.Headers {
		record.Headers = append(record.Headers, kgo.RecordHeader(h))
		size += len(h.Key) + len(h.Value) + 10 // for the two lengths
	}
	if size > t.sink.maxBytes {
		return engine.Reject(fmt.Errorf("a record for topic %q takes %d bytes, and the limit is %d; raise kafka.MaxBytes and the topic's max.message.bytes",
			t.sink.topic.name, size, t.sink.maxBytes))
	}
	t.client.Produce(c, record, t.produced)
	return nil
}

func (t *transaction[T]) produced(record *kgo.Record, err error) {
	if err == nil {
		t.written.CompareAndSwap(nil, record)
		return
	}
	failure := err // so that only a failure allocates
	t.failure.CompareAndSwap(nil, &failure)
}

func (t *transaction[T]) Prepare(c *engine.Context) ([]byte, error) {
	err := t.client.Flush(c)
	if failure := t.failure.Load(); failure != nil {
		err = *failure
	}
	if err != nil {
		return nil, t.sink.topic.explain(err)
	}
	var prepared ticket // empty if there is nothing to commit, which Kafka would refuse
	if !t.sink.atLeastOnce {
		t.client.Close() // which leaves the transaction open
		if record := t.written.Load(); record != nil {
			prepared = t.ticket
			prepared.Partition, prepared.Offset = record.Partition, record.Offset
		}
	}
	return json.Marshal(prepared)
}

// Discard tries briefly to abort, so that consumers need not wait for the master to do it.
func (t *transaction[T]) Discard() error {
	if t.sink.atLeastOnce {
		return nil
	}
	t.client.Close()
	ctx, cancel := context.WithTimeout(context.Background(), 500*time.Millisecond)
	defer cancel()
	_ = t.sink.topic.call(ctx, func(ctx context.Context, client *kgo.Client) error { return t.ticket.end(ctx, client, false) })
	return nil
}
