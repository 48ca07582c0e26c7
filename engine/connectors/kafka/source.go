package kafka

import "github.com/egret-stream/egret/engine"

// A Position is a place in a partition.
type Position struct{ Offset int64 }

// Source reads the committed records of a topic.
func Source(cluster Cluster, topic string, options ...SourceOption) engine.Source[Record, Position] {
	return &source{}
}

type source struct {
	engine.Source[Record, Position]
	start   start
	group   string
	bounded bool
}
