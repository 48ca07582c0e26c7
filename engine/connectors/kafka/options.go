package kafka

import "time"

// A SourceOption changes a [Source]. Without any, it reads from the earliest records and never ends.
type SourceOption func(*source)

// StartAtEarliest begins with the oldest records that the topic has. That is the default.
func StartAtEarliest() SourceOption { return func(s *source) { s.start = start{} } }

// StartAtLatest begins with the records that are committed after the topology's submission.
func StartAtLatest() SourceOption { return func(s *source) { s.start = start{latest: true} } }

// StartAtTime begins in each partition with the first record of that time or later, or at its end if it has none.
func StartAtTime(t time.Time) SourceOption { return func(s *source) { s.start = start{time: &t} } }

// StartAtGroup begins at a consumer group's committed offsets, and at the earliest record where it has none.
func StartAtGroup(group string) SourceOption {
	return func(s *source) { s.start = start{group: group} }
}

// CommitTo commits each checkpoint's offsets to a consumer group, for lag alerts to watch. The source does not join
// the group, which must have no members.
func CommitTo(group string) SourceOption { return func(s *source) { s.group = group } }

// Bounded reads up to the ends that the partitions have at submission, so that the topology can finish.
func Bounded() SourceOption { return func(s *source) { s.bounded = true } }

type start struct {
	latest bool
	time   *time.Time
	group  string
}

// A SinkOption changes a [Sink], a [JSONSink] or [DeadLetters].
type SinkOption func(*sinkSettings)

type sinkSettings struct {
	atLeastOnce bool
	timeout     time.Duration
	maxBytes    int
	anyKey      any // a func(T) string
}

// Key gives each record a key, and thereby its partition. T is the sink's type of tuple.
func Key[T any](key func(T) string) SinkOption { return func(s *sinkSettings) { s.anyKey = key } }

// AtLeastOnce writes without transactions. Records are visible at once, and a restore may repeat them.
func AtLeastOnce() SinkOption { return func(s *sinkSettings) { s.atLeastOnce = true } }

// TransactionTimeout sets how long Kafka keeps a transaction that has not been committed, and so how long an outage
// may last. The default is 15 minutes, the most that brokers allow unless transaction.max.timeout.ms is raised.
func TransactionTimeout(d time.Duration) SinkOption { return func(s *sinkSettings) { s.timeout = d } }

// MaxBytes sets the size of the largest batch, and so of the largest record. It must not exceed the topic's
// max.message.bytes. The default is 1,000,000.
func MaxBytes(n int) SinkOption { return func(s *sinkSettings) { s.maxBytes = n } }
