package sandbox

import (
	"errors"
	"testing"

	"golang.org/x/sys/unix"
)

// A quick probe can end before the runtime that started it. Its zombie then falls
// to the supervisor, and while it is there the container can never end.
func TestNoZombieOutlivesTheRuntime(t *testing.T) {
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		t.Fatal(err)
	}
	s := &supervisor{setup: setup{Limits: Limits{Processes: 10}}}
	traced, err := s.startTraced([]string{"/bin/sh", "-c", "true & exec /bin/sleep 0.3"}, Container{})
	if errors.Is(err, unix.EPERM) {
		t.Skip("ptrace is not allowed here")
	} else if err != nil {
		t.Fatal(err)
	}
	defer traced.close()
	<-traced.done
	if pid, err := unix.Wait4(-1, nil, unix.WNOHANG|unix.WALL, nil); !errors.Is(err, unix.ECHILD) {
		t.Errorf("process %d was left: %v", pid, err)
	}
}
