package instance

import (
	"context"
	"time"
)

type activationKey struct{}

// WithActivation returns a context for the user's code, in which Activated works.
func WithActivation(ctx context.Context, activated func() time.Time) context.Context {
	return context.WithValue(ctx, activationKey{}, activated)
}

// Activated gives the time at which the topology first read input, or zero if it has yet to.
func Activated(ctx context.Context) time.Time {
	if activated, ok := ctx.Value(activationKey{}).(func() time.Time); ok {
		return activated()
	}
	return time.Time{}
}
