package sandbox

import (
	"encoding/json"
	"errors"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"golang.org/x/sys/unix"
)

// A running container, or one that has ended and not been removed.
type running struct {
	*supervisor
	Container
	id          int
	mounted     []string
	connections []net.Conn
	trace       *trace
	commands    []*trace // of probes and hooks
}

func (c *running) path(names ...string) string {
	return filepath.Join(scratchDir, "container-"+strconv.Itoa(c.id), filepath.Join(names...))
}

// bundle holds the container's environment, which may be secret. Like everything here, it is in memory.
func (c *running) bundle(names ...string) string {
	return filepath.Join(stateDir, "bundle-"+strconv.Itoa(c.id), filepath.Join(names...))
}

func (s *supervisor) start(container Container) (int, error) {
	c := &running{supervisor: s, Container: container, id: len(s.containers) + 1}
	mounts, err := c.mountAll()
	if err == nil {
		err = writeJSON(c.bundle("config.json"), c.spec(mounts))
	}
	if err != nil {
		return 0, err
	}
	c.trace, err = s.startTraced(c.runtimeCommand("run", "--detach", "--no-new-keyring", "--bundle", c.bundle()), c.Container)
	if err != nil {
		return 0, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.containers = append(s.containers, c)
	return c.id, nil
}

// runtimeCommand keeps the runtime away from cgroups, which belong to the machine.
func (c *running) runtimeCommand(args ...string) []string {
	noCgroups := "--rootless=true"
	if c.usesCrun() {
		noCgroups = "--cgroup-manager=disabled"
	}
	return slices.Concat([]string{c.Runtime, "--root", stateDir + "/runtime", noCgroups}, args, []string{"container-" + strconv.Itoa(c.id)})
}

func writeJSON(name string, value any) error {
	text, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return os.WriteFile(name, text, 0o600)
}

func (c *running) watch(patience time.Duration) State {
	select {
	case <-c.trace.done:
	case <-time.After(patience):
	}
	state := c.trace.state()
	if state.Ended {
		c.trace.log.await(time.Second) // another container may have been handed its output
	} else {
		state.Ports = listeningPorts()
	}
	state.Log = c.trace.log.String()
	if state.ExitCode != 0 && state.Limit == "" {
		state.Limit = c.diskLimit()
	}
	return state
}

// execute runs a command in the container, as a probe or a hook does. It is not Started if it could not be.
func (c *running) execute(command []string, patience time.Duration) State {
	process := c.process()
	process.Args = command
	if writeJSON(c.bundle("command.json"), process) != nil {
		return State{}
	}
	traced, err := c.startTraced(c.runtimeCommand("exec", "--detach", "--process", c.bundle("command.json")), Container{StreamMode: c.StreamMode})
	if err != nil {
		return State{}
	}
	c.commands = append(slices.DeleteFunc(c.commands, (*trace).closeIfDone), traced)
	select {
	case <-traced.mainEnded:
	case <-traced.done:
	case <-time.After(patience):
		defer traced.kill("")
	}
	traced.log.await(time.Second / 10) // what it leaves running, such as a daemon, may keep its output open
	state := traced.state()
	state.Log = traced.log.String()
	return state
}

func (c *running) remove() error {
	c.hangUp()
	for _, traced := range append(c.commands, c.trace) {
		traced.close()
	}
	var err error
	for _, target := range slices.Backward(c.mounted) {
		err = errors.Join(err, unix.Unmount(target, unix.MNT_DETACH))
	}
	if err != nil {
		return err
	}
	return errors.Join(os.RemoveAll(c.path()), os.RemoveAll(c.bundle()))
}
