package main

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// paceCollector lets a small heap grow fivefold between collections, since a run is short and most
// of what it allocates lives to the end. A large heap goes back to Go's default, which is to double.
func paceCollector(struct{}) {
	const headroom = 256 << 20
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetGCPercent(int(min(max(100*headroom/(live[0].Value.Uint64()+1), 100), 400)))
	runtime.AddCleanup(new([64]byte), paceCollector, struct{}{}) // runs after the next collection
}
