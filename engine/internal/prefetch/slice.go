package prefetch

import "unsafe"

// ForWriting starts to bring a slice into the cache, and to take it from any other core that has it.
func ForWriting[T any](s []T) {
	const most = 32 << 10 // what the nearest cache holds
	lines(uintptr(unsafe.Pointer(unsafe.SliceData(s))), min(uintptr(len(s))*unsafe.Sizeof(s[0]), most))
}
