package engine

import (
	"context"

	"github.com/egret-stream/egret/engine/internal/instance"
)

// maxConcurrency bounds the goroutines of one instance.
const maxConcurrency = 1 << 16

// AddAsyncBolt adds a bolt whose instances each have up to concurrency calls in hand, each in a goroutine of its own,
// and returns the stream of their results, which is named "default". Results come as calls finish, but under [Fields]
// the calls for one key run one after another. The share of its slots in use is an instance's utilization.
//
// The bolt's [ErrorPolicy] applies to each call. A checkpoint or a change waits for the calls in hand, so give them
// a time-out.
func AddAsyncBolt[T, U any](t *Topology, name string, input Input[T], concurrency int, call func(context.Context, T) (U, error), options ...Option) *Stream[U] {
	if concurrency < 1 || concurrency > maxConcurrency {
		t.failf("%s cannot have %d calls in hand; choose from 1 to %d", name, concurrency, maxConcurrency)
	}
	b := AddBolt(t, name, options...)
	b.definition.Concurrency = concurrency
	results := AddStream[U](b, "default")
	Handle(b, input, func(c *Context, tuple T) error {
		var result U
		c.env.Go(&instance.Call{
			Run:    func(ctx context.Context) (err error) { result, err = call(ctx, tuple); return err },
			Emit:   func() { results.Emit(c, result) },
			Format: func() string { return format(tuple) },
		})
		return nil
	})
	return results
}
