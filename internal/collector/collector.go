// Package collector paces the garbage collector for a short run, unless GOGC is set. An executable
// imports it for that effect. It imports little, so that its init comes before those of the
// libraries, which allocate enough for a collection: https://go.dev/ref/spec#Program_initialization
package collector

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// A run is short, and much of what it allocates lives to the end. So between collections the heap
// may grow by three times what is live, within these bounds, or double where that is more.
const (
	leastGrowth = 80 << 20 // most runs end before their first collection
	mostGrowth  = 1 << 30
)

func init() {
	runtime.MemProfileRate = 0 // a library links the profiler, which then samples though nothing reads it
	if os.Getenv("GOGC") == "" {
		pace(struct{}{})
	}
}

// pace sets the growth that leads to the next collection, and runs again after that one.
func pace(struct{}) {
	const smallestHeap = 4 << 20 // the runtime's percentage applies to at least this much
	sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(sample)
	live := max(sample[0].Value.Uint64(), smallestHeap)
	growth := max(leastGrowth, min(3*live, mostGrowth), live)
	debug.SetGCPercent(int(100 * growth / live))
	runtime.AddCleanup(new([64]byte), pace, struct{}{})
}
