package kafka

import (
	"context"
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/egret-stream/egret/engine"
)

// A Message is what a [Sink] writes for a tuple. Its bytes are sent later, so they must not be reused.
type Message struct {
	Key     []byte // chooses the partition as Java's client does; nil for any
	Value   []byte
	Headers []Header
}

// Sink writes each tuple to a topic as the message that encode makes of it. A consumer with the isolation level
// read_committed sees it when the next checkpoint has been committed.
func Sink[T any](cluster Cluster, topicName string, encode func(T) (Message, error), options ...SinkOption) engine.Sink[T] {
	return newSink(topic{cluster, topicName}, encode, options)
}

// JSONSink is a [Sink] whose values are the tuples as JSON. They have no key unless [Key] gives them one.
func JSONSink[T any](cluster Cluster, topicName string, options ...SinkOption) engine.Sink[T] {
	return Sink(cluster, topicName, encodeJSON[T], options...)
}

func encodeJSON[T any](tuple T) (Message, error) {
	value, err := json.Marshal(tuple)
	return Message{Value: value}, engine.Reject(err)
}

// DeadLetters is a [JSONSink] for [engine.Topology.DeadLetters]. It shortens a letter that would not fit in a record,
// as that has nowhere else to go, and gives it the header egret-truncated.
func DeadLetters(cluster Cluster, topicName string, options ...SinkOption) engine.Sink[engine.DeadLetter] {
	s := newSink[engine.DeadLetter](topic{cluster, topicName}, nil, options)
	s.encode = func(letter engine.DeadLetter) (Message, error) {
		room := s.maxBytes - 2*framing
		if s.key != nil {
			room -= len(s.key(letter))
		}
		m, err := encodeJSON(letter)
		for err == nil && len(m.Value) > room && letter.Tuple+letter.Error != "" {
			longer := &letter.Tuple
			if len(letter.Error) > len(letter.Tuple) {
				longer = &letter.Error
			}
			*longer = strings.ToValidUTF8((*longer)[:len(*longer)/2], "")
			m, err = encodeJSON(letter)
			m.Headers = []Header{{"egret-truncated", []byte("true")}}
		}
		return m, err
	}
	return s
}

type sink[T any] struct {
	sinkSettings
	topic   topic
	encode  func(T) (Message, error)
	key     func(T) string
	mistake error // in the options

	mu      sync.Mutex
	clients map[*engine.Context]*kgo.Client // without transactions, each instance keeps one
}

func newSink[T any](t topic, encode func(T) (Message, error), options []SinkOption) *sink[T] {
	s := &sink[T]{topic: t, encode: encode, clients: map[*engine.Context]*kgo.Client{}}
	s.timeout, s.maxBytes = 15*time.Minute, 1_000_000
	for _, option := range options {
		option(&s.sinkSettings)
	}
	var fits bool
	switch s.key, fits = s.anyKey.(func(T) string); {
	case s.anyKey != nil && !fits:
		s.mistake = fmt.Errorf("the Key for topic %q is a %T, but the sink's tuples are of type %v", t.name, s.anyKey, reflect.TypeFor[T]())
	case s.timeout < time.Second || s.timeout > 24*24*time.Hour:
		s.mistake = fmt.Errorf("the TransactionTimeout for topic %q is %v; make it 1 s to 24 days", t.name, s.timeout)
	case s.maxBytes < 4<<10 || s.maxBytes > 64<<20:
		s.mistake = fmt.Errorf("MaxBytes for topic %q is %d; make it 4 KiB to 64 MiB", t.name, s.maxBytes)
	}
	return s
}

func (s *sink[T]) connect(more ...kgo.Opt) (*kgo.Client, error) {
	return s.topic.cluster.connect(append(more,
		kgo.DefaultProduceTopic(s.topic.name), kgo.ProducerBatchMaxBytes(int32(s.maxBytes)),
		kgo.MaxBufferedBytes(max(16<<20, 2*s.maxBytes)), kgo.UnknownTopicRetries(20))...)
}

func (s *sink[T]) Begin(c *engine.Context, id engine.TransactionID) (engine.Transaction[T], error) {
	if s.mistake != nil {
		return nil, s.mistake
	}
	if s.atLeastOnce {
		client, err := s.clientOf(c)
		return &transaction[T]{sink: s, client: client}, err
	}
	// An error here would be blamed on the tuple, so a broker that is away is waited for.
	for warned := false; ; warned = true {
		t, err := s.begin(c, transactionalID(id))
		if err == nil {
			return t, nil
		} else if lasting(err) || c.Err() != nil {
			return nil, s.topic.explain(adviseOnTimeout(err))
		}
		if !warned {
			c.Logger().Warn("waiting for Kafka", "error", s.topic.explain(err))
		}
		sleep(c, retryEvery)
	}
}

// clientOf gives a client that is closed when the instance stops.
func (s *sink[T]) clientOf(c *engine.Context) (*kgo.Client, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if client := s.clients[c]; client != nil {
		return client, nil
	}
	client, err := s.connect()
	if err != nil {
		return nil, err
	}
	s.clients[c] = client
	context.AfterFunc(c, func() {
		client.Close()
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.clients, c)
	})
	return client, nil
}
