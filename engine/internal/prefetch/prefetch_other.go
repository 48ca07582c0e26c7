//go:build !amd64 && !arm64

package prefetch

// Addresses does nothing on this processor.
func Addresses([]uintptr) {}

func lines(_, _ uintptr) {}
