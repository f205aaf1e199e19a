package console

import (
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

// paceCollector sets the growth that leads to the next collection, and runs again after that one.
func paceCollector(struct{}) {
	const smallestHeap = 4 << 20 // the runtime's percentage applies to at least this much
	sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(sample)
	live := max(sample[0].Value.Uint64(), smallestHeap)
	growth := max(leastGrowth, min(3*live, mostGrowth), live)
	debug.SetGCPercent(int(100 * growth / live))
	runtime.AddCleanup(new([64]byte), paceCollector, struct{}{})
}
