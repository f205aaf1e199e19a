package sandbox

import (
	"strconv"
)

// The lines of /proc/PID/status and of /proc/PID/smaps_rollup for the memory that the kernel cannot reclaim.
var (
	quickKeys = []string{"RssAnon", "RssShmem", "VmSwap"}
	exactKeys = []string{"Pss_Anon", "Pss_Shmem", "SwapPss"}
)

func (s status) bytes(keys []string) (total int64) {
	for _, key := range keys {
		total += s.number(key, 0) << 10
	}
	return total
}

// measure notes it if the container's processes together are past its own limit.
func (t *trace) measure() {
	t.mu.Lock()
	var pids []int
	for tid, thread := range t.threads {
		if p := thread.process; t.memoryLimit > 0 && t.main != nil && p != nil && p.pid == tid && p.filtered {
			pids = append(pids, tid)
		}
	}
	t.mu.Unlock()
	var quick, exact, most int64
	var largest string
	for _, pid := range pids {
		status := statusOf(pid)
		used := status.bytes(quickKeys)
		quick += used
		if used > most {
			most, largest = used, status.field("Name", 0)
		}
	}
	if quick <= t.memoryLimit {
		return
	}
	for _, pid := range pids {
		exact += readStatus("/proc/" + strconv.Itoa(pid) + "/smaps_rollup").bytes(exactKeys)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.noteUse(exact, largest)
}

// measureAtExit catches a process that lives for less time than lies between two measurements.
func (t *trace) measureAtExit(tid int, p *process) {
	if t.memoryLimit > 0 && t.main != nil && p != nil && p.filtered {
		t.noteUse(statusOf(tid).bytes(quickKeys), p.name)
	}
}

func (t *trace) noteUse(bytes int64, program string) {
	if bytes > max(t.memoryLimit, t.excess.Bytes) {
		t.excess = Excess{bytes, program}
	}
}
