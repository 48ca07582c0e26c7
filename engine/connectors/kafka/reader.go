package kafka

import (
	"io"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/egret-stream/egret/engine"
)

// A reader hands out what its instance's fetcher has brought for one partition.
type reader struct {
	source   *source
	instance *engine.Context
	fetcher  *fetcher
	feed     *feed
	position Position

	records []*kgo.Record // what is left of the batch at hand
	next    int64         // where that batch ends
}

func (r *reader) Next(*engine.Context) (Record, error) {
	for len(r.records) == 0 {
		if r.ended() {
			return Record{}, io.EOF
		}
		b, id, err := r.fetcher.take(r.feed)
		if err != nil {
			return Record{}, err
		}
		r.records, r.next, r.position.TopicID = b.records, b.next, id
		r.advance()
	}
	if r.ended() {
		return Record{}, io.EOF
	}
	read := r.records[0]
	r.records = r.records[1:]
	r.advance()
	record := Record{read.Topic, read.Partition, read.Offset, read.Timestamp.UTC(), read.Key, read.Value, nil}
	for _, h := range read.Headers {
		record.Headers = append(record.Headers, Header(h))
	}
	return record, nil
}

// advance moves the position up to the next record, so that it never rests on a marker or in a gap.
func (r *reader) advance() {
	next := r.next
	if len(r.records) > 0 {
		next = r.records[0].Offset
	}
	if r.source.bounded {
		next = min(next, r.position.End)
	}
	r.position.Offset = next
}

func (r *reader) ended() bool { return r.source.bounded && max(r.position.Offset, 0) >= r.position.End }

func (r *reader) Position() Position { return r.position }

func (r *reader) Close() error {
	r.source.close(r)
	return nil
}
