//go:build !linux

package statemgr

// Without inotify a notifier can never tell of a change, so its users poll.
type notifier struct{}

func (*notifier) next(_, _ string) <-chan struct{} { return nil }

func (*notifier) close() {}
