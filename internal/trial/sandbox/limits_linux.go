package sandbox

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"landfall/internal/node/kernel"
)

// limitInterval is how often memory and disk are measured. Cgroups would be exact, but
// are rarely a user's to make, and would outlive a run that is killed.
const limitInterval = 100 * time.Millisecond

func (s *supervisor) holdLimits() {
	for range time.Tick(limitInterval) {
		limit := s.diskLimit()
		if residentMemory() > s.Limits.Memory {
			limit = fmt.Sprintf("%d MiB of memory", s.Limits.Memory>>20)
		}
		if limit == "" {
			continue
		}
		s.mu.Lock()
		for _, container := range s.containers {
			container.trace.kill(limit)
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

// residentMemory adds up the private memory of every process but the supervisor, and the most shared memory of any.
func residentMemory() int64 {
	var private, shared int64
	statuses, _ := filepath.Glob("/proc/[0-9]*/status")
	for _, name := range statuses {
		if status := readStatus(name); name != "/proc/1/status" {
			private += status.number("RssAnon", 0) + status.number("VmSwap", 0)
			shared = max(shared, status.number("RssShmem", 0))
		}
	}
	return (private + shared) << 10
}

// A status is the text of a /proc/PID/status.
type status string

func readStatus(name string) status {
	text, _ := os.ReadFile(name)
	return status("\n" + string(text))
}

func statusOf(tid int) status {
	return readStatus("/proc/" + strconv.Itoa(tid) + "/status")
}

func (s status) fields(key string) []string {
	_, after, _ := strings.Cut(string(s), "\n"+key+":")
	line, _, _ := strings.Cut(after, "\n")
	return strings.Fields(line)
}

func (s status) field(key string, index int) string {
	if fields := s.fields(key); index < len(fields) {
		return fields[index]
	}
	return ""
}

func (s status) number(key string, index int) int64 {
	number, _ := strconv.ParseInt(s.field(key, index), 10, 64)
	return number
}

func (s status) credentials() kernel.Credentials {
	caps := func(key string) kernel.Caps {
		mask, _ := strconv.ParseUint(s.field(key, 0), 16, 64)
		return kernel.Caps(mask)
	}
	c := kernel.Credentials{
		RealUID: s.number("Uid", 0), UID: s.number("Uid", 1), SavedUID: s.number("Uid", 2),
		RealGID: s.number("Gid", 0), GID: s.number("Gid", 1), SavedGID: s.number("Gid", 2),
		Effective: caps("CapEff"), Permitted: caps("CapPrm"), Inheritable: caps("CapInh"), Bounding: caps("CapBnd"), Ambient: caps("CapAmb"),
		NoNewPrivs: s.number("NoNewPrivs", 0) == 1,
	}
	for _, group := range s.fields("Groups") {
		gid, _ := strconv.ParseInt(group, 10, 64)
		c.Groups = append(c.Groups, gid)
	}
	slices.Sort(c.Groups)
	c.Groups = slices.Compact(c.Groups)
	return c
}
