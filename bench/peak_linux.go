package main

import (
	"os"
	"runtime/debug"
	"syscall"
)

// forgetPeak lowers this process's own peak, which Linux counts towards that of each child.
func forgetPeak() error {
	debug.FreeOSMemory()
	return os.WriteFile("/proc/self/clear_refs", []byte("5"), 0)
}

func peakMB(state *os.ProcessState) int64 {
	if usage, ok := state.SysUsage().(*syscall.Rusage); ok {
		return usage.Maxrss >> 10
	}
	return 0
}
