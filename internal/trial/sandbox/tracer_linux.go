package sandbox

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"sync"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"landfall/internal/finding"
)

const traceOptions = unix.PTRACE_O_TRACESYSGOOD | unix.PTRACE_O_TRACESECCOMP | unix.PTRACE_O_TRACEEXEC | unix.PTRACE_O_TRACEEXIT |
	unix.PTRACE_O_TRACEFORK | unix.PTRACE_O_TRACEVFORK | unix.PTRACE_O_TRACECLONE | unix.PTRACE_O_EXITKILL

const killPatience = 10 * time.Second

// A trace follows the runtime and all that it starts. Only the container has the
// seccomp filter, so only its calls stop: that is how it is told from the runtime.
type trace struct {
	*supervisor
	done chan struct{} // closed when every process has ended
	// mainEnded is closed when the command itself has.
	mainEnded   chan struct{}
	log         *tail
	input       *os.File // our end of its standard input
	memoryLimit int64

	mu      sync.Mutex
	threads map[int]*thread
	runtime int   // its pid
	started []int // the processes that the runtime forked
	killed  bool
	history
}

type thread struct {
	process  *process // nil until its parent's fork has been seen
	attached bool     // its first stop has been seen
	call     *watchedCall
	args     [6]uint64
}

// syscallInfo is struct ptrace_syscall_info. At a call's exit, number holds the result.
type syscallInfo struct {
	_      [24]byte
	number int64
	args   [6]uint64
	data   uint32
	_      uint32
}

// startTraced starts the runtime under a tracer, and collects its output.
func (s *supervisor) startTraced(command []string, container Container) (*trace, error) {
	t := &trace{supervisor: s, memoryLimit: container.MemoryLimit, done: make(chan struct{}), mainEnded: make(chan struct{}), threads: map[int]*thread{}}
	t.seen, t.lastActive = map[eventKey]*record{}, time.Now()
	started := make(chan error)
	go onOwnThread(func() {
		defer close(t.done)
		err := t.launch(command, container)
		started <- err
		if err == nil {
			t.follow()
			t.reapOrphans()
		}
	})
	return t, <-started
}

// onOwnThread runs work on one thread, as ptrace demands, and not on the first:
// orphans become that one's children, and it would see their stops too.
func onOwnThread(work func()) {
	runtime.LockOSThread()
	if unix.Gettid() != unix.Getpid() {
		work()
		return
	}
	defer runtime.UnlockOSThread()
	moved := make(chan struct{})
	go onOwnThread(func() {
		close(moved)
		work()
	})
	<-moved
}

func (t *trace) launch(command []string, container Container) error {
	stdin, input, inputErr := os.Pipe()
	output, stdout, outputErr := os.Pipe()
	err := errors.Join(inputErr, outputErr, stdout.Chmod(fileMode(container.StreamMode)))
	if err != nil {
		return err
	}
	defer stdin.Close()
	defer stdout.Close()
	t.input, t.log = input, tailOf(output)
	if !container.OpenInput {
		_ = input.Close()
	}
	t.runtime, err = syscall.ForkExec(command[0], command, &syscall.ProcAttr{
		Files: []uintptr{stdin.Fd(), stdout.Fd(), stdout.Fd()}, Sys: &syscall.SysProcAttr{Ptrace: true},
	})
	if err == nil {
		_, err = unix.Wait4(t.runtime, nil, unix.WALL, nil)
	}
	if err == nil {
		t.add(t.runtime).attached = true
		t.threads[t.runtime].process = &process{pid: t.runtime}
		err = errors.Join(unix.PtraceSetOptions(t.runtime, traceOptions), unix.PtraceCont(t.runtime, 0))
	}
	if err != nil {
		return fmt.Errorf("starting the runtime under ptrace: %w", err)
	}
	return nil
}

func (t *trace) follow() {
	for {
		var status unix.WaitStatus
		tid, err := unix.Wait4(-1, &status, unix.WALL|unix.WNOTHREAD, nil)
		if errors.Is(err, unix.EINTR) {
			continue
		} else if err != nil {
			return
		}
		t.mu.Lock()
		if status.Stopped() {
			t.stopped(tid, status)
		} else {
			t.exited(tid, status)
		}
		t.mu.Unlock()
	}
}

// reapOrphans collects what ended before the runtime did, and so came to the supervisor as a
// zombie. A container cannot end while the zombie of one of its probes is left.
func (t *trace) reapOrphans() {
	for _, pid := range t.started {
		_, _ = unix.Wait4(pid, nil, unix.WNOHANG, nil)
	}
}

func (t *trace) add(tid int) *thread {
	if t.threads[tid] == nil {
		t.threads[tid] = &thread{}
		if t.tasks.Add(1) > int64(t.Limits.Processes) {
			t.killLocked(fmt.Sprintf("%d processes", t.Limits.Processes))
		}
	}
	return t.threads[tid]
}

func (t *trace) forget(tid int) {
	if t.threads[tid] != nil {
		delete(t.threads, tid)
		t.tasks.Add(-1)
	}
}

// stopped handles one stop and resumes the thread. A thread may be killed at any moment, so failures of ptrace mean nothing.
func (t *trace) stopped(tid int, status unix.WaitStatus) {
	current, signal := t.add(tid), 0
	switch event := int(status) >> 16; {
	case t.killed:
		_ = unix.Kill(tid, unix.SIGKILL)
	case !current.attached: // the SIGSTOP with which a new thread begins
		current.attached = true
		if current.process == nil {
			return // it waits until we know whose it is
		}
	case event == unix.PTRACE_EVENT_SECCOMP:
		if t.entered(tid, current) {
			_ = unix.PtraceSyscall(tid, 0)
			return
		}
	case status.StopSignal() == unix.SIGTRAP|0x80:
		t.returned(tid, current)
	case event == unix.PTRACE_EVENT_EXEC:
		if former, err := unix.PtraceGetEventMsg(tid); err == nil && int(former) != tid {
			t.forget(int(former))
		}
		current.call = nil
		t.executed(current.process)
	case event == unix.PTRACE_EVENT_EXIT:
		t.measureAtExit(tid, current.process)
	case event != 0:
		t.forked(tid, current)
	default:
		signal = int(status.StopSignal())
	}
	_ = unix.PtraceCont(tid, signal)
}

func (t *trace) forked(tid int, parent *thread) {
	message, err := unix.PtraceGetEventMsg(tid)
	if err != nil {
		return
	}
	childID := int(message)
	child := t.add(childID)
	child.process = parent.process
	if int(statusOf(childID).number("Tgid", 0)) != parent.process.pid {
		child.process = t.spawned(parent.process, childID)
		if !child.process.filtered {
			t.started = append(t.started, childID)
		}
	}
	if child.attached {
		_ = unix.PtraceCont(childID, 0)
	}
}

func readSyscall(tid int) (info syscallInfo, ok bool) {
	_, _, errno := unix.Syscall6(unix.SYS_PTRACE, unix.PTRACE_GET_SYSCALL_INFO, uintptr(tid), unsafe.Sizeof(info), uintptr(unsafe.Pointer(&info)), 0, 0)
	return info, errno == 0
}

// entered notes a watched call, and reports whether its result is wanted.
func (t *trace) entered(tid int, current *thread) bool {
	current.process.filtered = true
	info, ok := readSyscall(tid)
	calls := watchedCalls()
	if !ok || t.main == nil || info.data < 1 || int(info.data) > len(calls) {
		return false
	}
	current.call, current.args = &calls[info.data-1], info.args
	if current.call.operation != finding.OpRead { // idle servers read /proc on a timer
		t.lastActive = time.Now()
	}
	return true
}

func (t *trace) returned(tid int, current *thread) {
	if info, ok := readSyscall(tid); ok && current.call != nil {
		t.judge(current.process, invocation{watchedCall: current.call, tid: tid, args: current.args}, unix.Errno(max(-info.number, 0)))
	}
	current.call = nil
}

func (t *trace) exited(tid int, status unix.WaitStatus) {
	current := t.threads[tid]
	t.forget(tid)
	code := status.ExitStatus()
	if status.Signaled() {
		code = 128 + int(status.Signal())
	}
	switch {
	case current == nil || current.process == nil || current.process.pid != tid:
	case tid == t.runtime:
		if code != 0 && t.main == nil {
			t.exitCode = code
			t.killLocked("")
		}
	default:
		t.ended(current.process, code)
		if current.process == t.main {
			close(t.mainEnded)
		}
	}
}

// closeIfDone frees a trace whose processes have all ended.
func (t *trace) closeIfDone() bool {
	select {
	case <-t.done:
		t.close()
		return true
	default:
		return false
	}
}

// kill ends every process. limit says which limit was passed, if one was.
func (t *trace) kill(limit string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.killLocked(limit)
}

func (t *trace) killLocked(limit string) {
	if t.killed || len(t.threads) == 0 {
		return
	}
	t.killed, t.limit = true, limit
	for tid := range t.threads {
		_ = unix.Kill(tid, unix.SIGKILL)
	}
}

func (t *trace) stop(signal syscall.Signal) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.stopping, t.lastActive = true, time.Now()
	if t.main != nil && !t.main.ended {
		_ = unix.Kill(t.main.pid, signal)
	}
}

func (t *trace) close() {
	t.kill("")
	select {
	case <-t.done:
	case <-time.After(killPatience): // whatever is stuck ends with the supervisor
	}
	for _, held := range []*os.File{t.root, t.mounts, t.input} {
		_ = held.Close()
	}
}
