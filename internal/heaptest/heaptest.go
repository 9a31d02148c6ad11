// Package heaptest measures memory for tests that bound it. Only tests import it.
package heaptest

import "runtime"

// Live returns the bytes that the whole process can still reach, so its caller must not be a parallel test.
func Live() int {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC() // the second empties the pools
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

// Growth returns how many more bytes are live after build, whose result it keeps.
func Growth[T any](build func() T) int {
	from := Live()
	defer runtime.KeepAlive(build())
	return Live() - from
}
