package kafka

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/egret-stream/egret/engine"
)

// transactionalID is used for one transaction only. A checkpoint's transactions are committed again at every restore
// from it, and Kafka answers that truthfully only while their ids are left alone. No part has a colon.
func transactionalID(id engine.TransactionID) string {
	return fmt.Sprintf("%s%d:%s", scopePrefix(id.Scope), id.Attempt, id.Serial)
}

func scopePrefix(scope string) string { return "egret:" + scope + ":" }

// A ticket lets any client end a transaction. It is kept in checkpoints.
type ticket struct {
	ID       string `json:"id,omitempty"`
	Producer int64  `json:"producer,omitempty"`
	Epoch    int16  `json:"epoch,omitempty"`

	// One of the transaction's records.
	Topic     string `json:"topic,omitempty"`
	Partition int32  `json:"partition,omitempty"`
	Offset    int64  `json:"offset,omitempty"`
}

func (t ticket) end(ctx context.Context, client *kgo.Client, commit bool) error {
	request := kmsg.NewPtrEndTxnRequest()
	request.TransactionalID, request.ProducerID, request.ProducerEpoch, request.Commit = t.ID, t.Producer, t.Epoch, commit
	return whenSettled(ctx, func() error {
		response, err := request.RequestWith(ctx, client)
		if err != nil {
			return err
		}
		return kerr.ErrorForCode(response.ErrorCode)
	})
}

// whenSettled repeats a request while the coordinator is still writing the transaction's markers.
func whenSettled(ctx context.Context, request func() error) error {
	for {
		if err := request(); !errors.Is(err, kerr.ConcurrentTransactions) || !sleep(ctx, 20*time.Millisecond) {
			return err
		}
	}
}

func (s *sink[T]) Commit(ctx context.Context, prepared []byte) error {
	var t ticket
	decoder := json.NewDecoder(bytes.NewReader(prepared))
	decoder.DisallowUnknownFields() // or else another sink's would pass for an empty one
	if decoder.Decode(&t) != nil {
		return fmt.Errorf("a transaction was prepared by another kind of sink, or by a newer Egret: %w", engine.ErrTransactionLost)
	}
	if t.ID == "" {
		return nil
	}
	var aborted bool
	written := topic{s.topic.cluster, t.Topic}
	err := written.call(ctx, func(ctx context.Context, client *kgo.Client) error {
		err := t.end(ctx, client, true)
		if errors.Is(err, kerr.InvalidProducerIDMapping) {
			aborted, err = t.wasAborted(ctx, client, written)
			return err
		}
		aborted = errors.Is(err, kerr.InvalidTxnState) || errors.Is(err, kerr.ProducerFenced) || errors.Is(err, kerr.InvalidProducerEpoch)
		return err
	})
	if aborted {
		return fmt.Errorf("%w: Kafka has aborted transaction %s on topic %q, as it does after the TransactionTimeout of %v; "+
			"restore an earlier savepoint to write its records again", engine.ErrTransactionLost, t.ID, t.Topic, s.timeout)
	}
	return err
}

// wasAborted asks the log about a transaction that its coordinator has forgotten, as that of an old savepoint.
func (t ticket) wasAborted(ctx context.Context, client *kgo.Client, written topic) (bool, error) {
	l, err := written.describe(ctx, client)
	if err != nil {
		return false, err
	}
	b, err := written.peek(ctx, client, l, t.Partition, t.Offset)
	if errors.Is(err, kerr.OffsetOutOfRange) {
		slog.Warn("Kafka has forgotten a transaction and deleted its records, so it is taken as committed", "transaction", t.ID)
		return false, nil
	}
	for _, aborted := range b.aborted {
		if aborted.ProducerID == t.Producer {
			return true, nil
		}
	}
	if err == nil && b.next <= t.Offset {
		err = fmt.Errorf("the fate of transaction %s is hidden behind an open one: %w", t.ID, kerr.OffsetNotAvailable)
	}
	return false, err
}

func (s *sink[T]) Abort(ctx context.Context, scope string, before int) error {
	if before <= 1 || s.atLeastOnce {
		return nil
	}
	return s.topic.call(ctx, func(ctx context.Context, client *kgo.Client) error {
		// Only those that are open: one that has been committed must keep its epoch.
		open, err := kadm.NewClient(client).ListTransactions(ctx, nil, []string{"Ongoing"})
		for id := range open {
			rest, ours := strings.CutPrefix(id, scopePrefix(scope))
			number, _, _ := strings.Cut(rest, ":")
			if attempt, bad := strconv.Atoi(number); ours && bad == nil && attempt < before {
				if err := s.fence(ctx, client, id); err != nil {
					return fmt.Errorf("aborting transaction %s: %w", id, err)
				}
			}
		}
		return err
	})
}

// fence aborts an id's open transaction, and shuts out its producer in case that still runs.
func (s *sink[T]) fence(ctx context.Context, client *kgo.Client, id string) error {
	request := kmsg.NewPtrInitProducerIDRequest()
	request.TransactionalID, request.TransactionTimeoutMillis = &id, int32(s.timeout.Milliseconds())
	return whenSettled(ctx, func() error {
		response, err := request.RequestWith(ctx, client)
		if err != nil {
			return err
		}
		return adviseOnTimeout(kerr.ErrorForCode(response.ErrorCode))
	})
}

func (s *sink[T]) Check(ctx context.Context) error {
	if s.mistake != nil {
		return s.mistake
	}
	return s.topic.call(ctx, func(ctx context.Context, client *kgo.Client) error {
		_, err := s.topic.describe(ctx, client)
		if err != nil || s.atLeastOnce {
			return err
		}
		if err := s.fence(ctx, client, scopePrefix(rand.Text())+"check"); lasting(err) {
			return err
		}
		return nil // a new cluster takes a while to make its first coordinator
	})
}
