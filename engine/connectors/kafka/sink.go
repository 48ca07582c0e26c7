package kafka

import "github.com/egret-stream/egret/engine"

// A Message is what a [Sink] writes for a tuple.
type Message struct {
	Key, Value []byte
	Headers    []Header
}

// Sink writes each tuple to a topic as the message that encode makes of it.
func Sink[T any](cluster Cluster, topic string, encode func(T) (Message, error), options ...SinkOption) engine.Sink[T] {
	return &sink[T]{}
}

// JSONSink writes each tuple to a topic as JSON.
func JSONSink[T any](cluster Cluster, topic string, options ...SinkOption) engine.Sink[T] {
	return &sink[T]{}
}

// DeadLetters writes dead letters to a topic as JSON.
func DeadLetters(cluster Cluster, topic string, options ...SinkOption) engine.Sink[engine.DeadLetter] {
	return &sink[engine.DeadLetter]{}
}

type sink[T any] struct{ engine.Sink[T] }
