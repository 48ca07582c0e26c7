package kafka

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

type topic struct {
	cluster Cluster
	name    string
}

// explain adds the topic and its cluster to an error, which may be nil.
func (t topic) explain(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("topic %q: %w", t.name, t.cluster.explain(err))
}

// call lends f a client. The engine never closes a source or a sink, so what the master uses cannot outlive the call.
func (t topic) call(ctx context.Context, f func(context.Context, *kgo.Client) error) error {
	client, err := t.cluster.connect()
	if err != nil {
		return err
	}
	defer client.Close()
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	defer context.AfterFunc(ctx, client.Close)() // a handshake heeds only the client's own end
	err = f(ctx, client)
	if errors.Is(err, kgo.ErrClientClosed) || err != nil && ctx.Err() != nil {
		err = ctx.Err()
	}
	return t.explain(err)
}

// A layout is a topic as the cluster now has it.
type layout struct {
	id      [16]byte        // zero before Kafka 2.8
	leaders map[int32]int32 // by partition; negative while there is none
}

// replaces reports whether the topic is another than the one of the same name that had this id.
func (l layout) replaces(id [16]byte) bool {
	return id != l.id && id != [16]byte{} && l.id != [16]byte{}
}

// describe asks a broker, where kadm would answer from a cache.
func (t topic) describe(ctx context.Context, client *kgo.Client) (layout, error) {
	request := kmsg.NewPtrMetadataRequest()
	request.Topics = []kmsg.MetadataRequestTopic{{Topic: &t.name}}
	response, err := request.RequestWith(ctx, client)
	if err != nil {
		return layout{}, err
	}
	if len(response.Topics) != 1 {
		return layout{}, kerr.UnknownTopicOrPartition
	}
	found := response.Topics[0]
	l := layout{found.TopicID, map[int32]int32{}}
	for _, p := range found.Partitions {
		l.leaders[p.Partition] = p.Leader
	}
	return l, kerr.ErrorForCode(found.ErrorCode)
}

// The times that stand for a partition's two ends.
const (
	earliest = -2
	latest   = -1
)

// offsets gives each partition's first offset at or after a time in milliseconds, or -1 if it has none. The latest is
// that of the first transaction still open. With an error, it still gives those that it could find.
func (t topic) offsets(ctx context.Context, client *kgo.Client, l layout, at int64) (map[int32]int64, error) {
	wanted := kmsg.ListOffsetsRequestTopic{Topic: t.name}
	for partition := range l.leaders {
		p := kmsg.NewListOffsetsRequestTopicPartition()
		p.Partition, p.Timestamp = partition, at
		wanted.Partitions = append(wanted.Partitions, p)
	}
	request := kmsg.NewPtrListOffsetsRequest()
	request.IsolationLevel, request.Topics = 1, []kmsg.ListOffsetsRequestTopic{wanted}
	response, err := request.RequestWith(ctx, client)
	offsets := map[int32]int64{}
	if response == nil {
		return offsets, err
	}
	for _, found := range response.Topics {
		for _, p := range found.Partitions {
			if p.ErrorCode == 0 {
				offsets[p.Partition] = p.Offset
			} else if err == nil {
				err = fmt.Errorf("partition %d: %w", p.Partition, kerr.ErrorForCode(p.ErrorCode))
			}
		}
	}
	if err == nil && len(offsets) < len(l.leaders) {
		err = kerr.LeaderNotAvailable
	}
	return offsets, err
}

// A batch is all the committed records in a range of offsets. It never changes.
type batch struct {
	records []*kgo.Record
	next    int64 // the end of the range, which may lie past markers, aborted records and gaps
	aborted []kmsg.FetchResponseTopicPartitionAbortedTransaction
	held    bool  // an open transaction keeps later records back
	err     error // why there is no more
}

// fetch reads some partitions of one leader, each from an offset, and waits so long for the first record. kgo's
// consumer would do this too, but does not tell how far it has come when the last offsets hold no record.
func (t topic) fetch(ctx context.Context, client *kgo.Client, id [16]byte, leader int32, from map[int32]int64,
	bytesEach int32, wait time.Duration,
) (map[int32]batch, error) {
	wanted := kmsg.FetchRequestTopic{Topic: t.name, TopicID: id}
	for partition, offset := range from { // in random order, so that none starves when the response is full
		p := kmsg.NewFetchRequestTopicPartition()
		p.Partition, p.FetchOffset, p.PartitionMaxBytes = partition, offset, bytesEach
		wanted.Partitions = append(wanted.Partitions, p)
	}
	request := kmsg.NewPtrFetchRequest()
	request.MaxWaitMillis, request.MinBytes, request.MaxBytes = int32(wait.Milliseconds()), 1, 16<<20
	request.IsolationLevel, request.Topics = 1, []kmsg.FetchRequestTopic{wanted}
	response, err := request.RequestWith(ctx, client.Broker(int(leader)))
	if err == nil {
		err = kerr.ErrorForCode(response.ErrorCode)
	}
	if err != nil {
		return nil, err
	}
	batches, decompressor := map[int32]batch{}, kgo.DefaultDecompressor()
	for _, found := range response.Topics {
		for _, p := range found.Partitions {
			read, next := kgo.ProcessFetchPartition(kgo.ProcessFetchPartitionOpts{
				Offset: from[p.Partition], IsolationLevel: kgo.ReadCommitted(), Topic: t.name, Partition: p.Partition,
			}, &p, decompressor, nil)
			batches[p.Partition] = batch{read.Records, next, p.AbortedTransactions, p.HighWatermark > p.LastStableOffset, read.Err}
		}
	}
	return batches, nil
}

// peek reads a little of a partition.
func (t topic) peek(ctx context.Context, client *kgo.Client, l layout, partition int32, offset int64) (batch, error) {
	batches, err := t.fetch(ctx, client, l.id, l.leaders[partition], map[int32]int64{partition: offset}, 16<<10, 0)
	if b, ok := batches[partition]; ok {
		return b, b.err
	} else if err == nil {
		err = kerr.LeaderNotAvailable
	}
	return batch{}, err
}

// groupOffsets gives what a consumer group has committed.
func (t topic) groupOffsets(ctx context.Context, client *kgo.Client, group string) (map[int32]int64, error) {
	found, err := kadm.NewClient(client).FetchOffsets(ctx, group)
	if errors.Is(err, kerr.GroupIDNotFound) {
		return nil, nil
	} else if err == nil {
		err = found.Error()
	}
	if err != nil {
		return nil, fmt.Errorf("the offsets of group %q: %w", group, err)
	}
	offsets := map[int32]int64{}
	for partition, o := range found[t.name] {
		offsets[partition] = o.At
	}
	return offsets, nil
}

// lasting reports whether a broker has refused a request in a way that waiting does not mend.
func lasting(err error) bool {
	refusal, ok := errors.AsType[*kerr.Error](err)
	return ok && !refusal.Retriable && !errors.Is(err, kerr.ConcurrentTransactions) && !errors.Is(err, kerr.UnknownServerError)
}

// retryEvery spaces out the tries while a broker is away.
const retryEvery = 250 * time.Millisecond

// sleep reports whether ctx has outlasted d.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}
