package sandbox

import (
	"fmt"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"
)

// limitInterval is how often memory and disk are measured. Cgroups would be exact, but
// are rarely a user's to make, and would outlive a run that is killed.
const limitInterval = 100 * time.Millisecond

func (s *supervisor) holdLimits() {
	for range time.Tick(limitInterval) {
		limit := s.diskLimit()
		if s.exceedsMemory() {
			limit = fmt.Sprintf("%d MiB of memory", s.Limits.Memory>>20)
		}
		s.mu.Lock()
		for _, container := range s.containers {
			container.trace.measure()
			if limit != "" {
				container.trace.kill(limit)
			}
		}
		s.mu.Unlock()
	}
}

// diskLimit names the limit on disk if it has been reached. The tmpfs itself holds it.
func (s *supervisor) diskLimit() string {
	var disk unix.Statfs_t
	if unix.Statfs(scratchDir, &disk) != nil || disk.Bavail > 0 && disk.Ffree > 0 {
		return ""
	}
	return fmt.Sprintf("%d MiB of disk", s.Limits.Disk>>20)
}

// exceedsMemory measures twice. The quick sum counts a page once for each fork that shares
// it, and the exact one walks all of each process's memory.
func (s *supervisor) exceedsMemory() bool {
	return memoryIn("status", quickKeys) > s.Limits.Memory && memoryIn("smaps_rollup", exactKeys) > s.Limits.Memory
}

// memoryIn adds up some lines of a file in /proc/PID, for every process but the supervisor.
func memoryIn(file string, keys []string) (bytes int64) {
	names, _ := filepath.Glob("/proc/[0-9]*/" + file)
	for _, name := range names {
		if name == "/proc/1/"+file {
			continue
		}
		bytes += readStatus(name).bytes(keys)
	}
	return bytes
}
