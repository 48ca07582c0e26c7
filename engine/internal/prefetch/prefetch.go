//go:build amd64 || arm64

// Package prefetch asks the processor for memory ahead of its use, which Go has no way to say.
package prefetch

// Addresses starts to bring 64 bytes at each address into the cache, and does not wait. The addresses need not be valid.
//
//go:noescape
func Addresses(addresses []uintptr)

// lines does the same for a range that is about to be written.
//
//go:noescape
func lines(start, size uintptr)
