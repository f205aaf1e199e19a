package sandbox

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"landfall/internal/finding"
	"landfall/internal/node/kernel"
)

const (
	maxEvents = 500
	maxCauses = 8
	// A process has got over a denial once this many of its children have since succeeded.
	childrenToRecover = 4
	// Sockets that are opened within this time are for one try at the network.
	oneTry = 300 * time.Millisecond
)

// history is what the processes of a container did, and which denial led to which failure.
type history struct {
	main     *process // nil until the runtime has executed the command
	identity kernel.Credentials
	// root is the container's; mounts keeps its mounts attached after it has ended.
	root, mounts *os.File

	events         []*record
	seen           map[eventKey]*record
	lastActive     time.Time
	stopping       bool
	exitCode       int
	limit          string
	excess         Excess
	networkTries   int
	lastNetworkTry time.Time
}

type process struct {
	pid      int
	parent   *process
	filtered bool // it has the container's seccomp filter
	worker   bool // a fork of the first process, with no exec since
	ended    bool
	name     string
	culprit  string // the program whose failure it last heard of
	// causes are the denials, its own or its children's, that would explain it if it failed now.
	causes    []*record
	recovered int
}

type record struct {
	Event
	caller *process
}

type eventKey struct {
	call, path, program string
	port                int
	uid                 int64
}

func (h *history) spawned(parent *process, pid int) *process {
	h.lastActive = time.Now()
	return &process{pid: pid, parent: parent, name: parent.name, filtered: parent.filtered, worker: parent == h.main || parent.worker}
}

func (h *history) executed(p *process) {
	if !p.filtered {
		return
	}
	status := statusOf(p.pid)
	credentials := status.credentials()
	p.name, p.culprit = status.field("Name", 0), ""
	if h.main == nil {
		h.main, h.identity, p.parent = p, credentials, nil
		h.root, _ = os.OpenFile(fmt.Sprintf("/proc/%d/root", p.pid), unix.O_PATH, 0)
		h.mounts, _ = os.Open(fmt.Sprintf("/proc/%d/ns/mnt", p.pid))
	}
	p.worker, p.causes, h.lastActive = false, nil, time.Now()
	// No call fails when no_new_privs makes a set-uid bit count for nothing.
	var binary unix.Stat_t
	link := fmt.Sprintf("/proc/%d/exe", p.pid)
	if credentials.NoNewPrivs && unix.Stat(link, &binary) == nil && binary.Mode&unix.S_ISUID != 0 && int64(binary.Uid) != credentials.UID {
		name, _ := os.Readlink(link)
		h.add(p, p.pid, Event{Call: "execve", Operation: finding.OpEscalate, Path: name})
	}
}

func (h *history) judge(p *process, call invocation, errno unix.Errno) {
	switch errno {
	case unix.ECONNREFUSED, unix.ENETUNREACH, unix.EHOSTUNREACH, unix.EINPROGRESS:
		if call.reachesOut() { // there is nothing out there, which is the likelier cause of whatever follows
			p.causes = nil
		}
	case unix.EACCES, unix.EPERM, unix.EROFS:
		for _, event := range call.events() {
			event.Errno = kernel.Errno(unix.ErrnoName(errno))
			h.add(p, call.tid, event)
		}
	case 0:
		if call.opensNetwork() && time.Since(h.lastNetworkTry) > oneTry {
			h.networkTries, h.lastNetworkTry = h.networkTries+1, time.Now()
		}
		if call.opensNetlink() && !statusOf(call.tid).credentials().Effective.Has(kernel.NetAdmin) {
			h.add(p, call.tid, Event{Call: "netlink", Operation: finding.OpPrivileged, Errno: kernel.EPERM, Needs: kernel.NetAdmin, Suspected: true})
		}
	default:
	}
}

func (h *history) add(p *process, tid int, event Event) {
	event.By, event.Program = statusOf(tid).credentials(), statusOf(p.pid).field("Name", 0)
	key := eventKey{event.Call, event.Path, event.Program, event.Port, event.By.UID}
	entry := h.seen[key]
	if entry == nil {
		if event.Path != "" && h.root != nil {
			event.Path, event.Way = unlinked(wayTo(h.root, event.Path))
		}
		event.Stopping = h.stopping
		entry = &record{Event: event}
		if len(h.events) == maxEvents { // the first and the last say most
			h.events = slices.Delete(h.events, maxEvents/2, maxEvents/2+1)
		} else {
			h.seen[key] = entry
		}
		h.events = append(h.events, entry)
	}
	entry.caller, entry.ByMain, entry.ByWorker = p, p == h.main, p.worker
	p.blame(entry)
}

func (p *process) blame(causes ...*record) {
	for _, cause := range causes {
		if !slices.Contains(p.causes, cause) {
			p.causes = append(p.causes, cause)
		}
	}
	p.causes, p.recovered = p.causes[max(0, len(p.causes)-maxCauses):], 0
}

// ended passes a failure's causes to the parent, in place of any that it had.
func (h *history) ended(p *process, code int) {
	p.ended, h.lastActive = true, time.Now()
	if p == h.main {
		h.exitCode = code
	}
	for _, cause := range p.causes {
		cause.Fatal = cause.Fatal || code != 0 && cause.caller == p
		cause.Final = code != 0 && p == h.main
	}
	switch parent := p.parent; {
	case parent == nil:
	case code != 0:
		parent.causes, parent.culprit = nil, cmp.Or(p.culprit, p.name)
		parent.blame(p.causes...)
	default:
		parent.culprit = ""
		parent.recovered++
		if parent.recovered >= childrenToRecover {
			parent.causes = nil
		}
	}
}

func (t *trace) state() State {
	t.mu.Lock()
	defer t.mu.Unlock()
	state := State{Started: t.main != nil, Identity: t.identity, ExitCode: t.exitCode, Limit: t.limit, Excess: t.excess, NetworkTries: t.networkTries}
	if t.main != nil {
		state.LastFailed = cmp.Or(t.main.culprit, t.main.name)
	}
	select {
	case <-t.done:
		state.Ended = true
	case <-t.mainEnded:
		state.Ended = true
	default:
		t.describeLiving(&state)
	}
	for _, entry := range t.events {
		state.Events = append(state.Events, entry.Event)
	}
	return state
}

func (t *trace) describeLiving(state *State) {
	for tid, thread := range t.threads {
		status := statusOf(tid)
		if letter := status.field("State", 0); letter != "S" && letter != "Z" || t.main == nil {
			t.lastActive = time.Now()
		}
		if p := thread.process; p != nil && p.pid == tid && p.filtered {
			state.Users = append(state.Users, status.field("Uid", 1)+":"+status.field("Gid", 1))
			if p.worker {
				state.Workers++
			}
		}
	}
	slices.Sort(state.Users)
	state.Users, state.Idle = slices.Compact(state.Users), time.Since(t.lastActive)
}

func (t *trace) look(name string) []Entry {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.root == nil {
		return nil
	}
	resolved, way := unlinked(wayTo(t.root, name))
	if len(way) == 0 || way[len(way)-1].Path != resolved {
		return nil
	}
	return way
}
