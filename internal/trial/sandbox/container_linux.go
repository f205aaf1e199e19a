package sandbox

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	specs "github.com/opencontainers/runtime-spec/specs-go"
	"golang.org/x/sys/unix"
)

// A container has two overlays of its image: its root, and one that copies are mounted from.
const (
	rootLayer = "root"
	copyLayer = "copy"
	upperName = "upper"
	mergeName = "merged"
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
	log         *tail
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
	if c.trace, c.log, err = c.startLogged(c.runtimeCommand("run", "--detach", "--no-new-keyring", "--bundle", c.bundle())); err != nil {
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

// mountAll makes the root, and returns the mounts for the runtime to put in it.
func (c *running) mountAll() ([]specs.Mount, error) {
	if err := errors.Join(os.Mkdir(c.bundle(), 0o755), c.mountOverlay(rootLayer)); err != nil {
		return nil, err
	}
	if err := syncEntries(c.path(rootLayer), mergeName, c.Made); err != nil {
		return nil, err
	}
	var mounts []specs.Mount
	for i, mount := range c.Mounts {
		staged := c.bundle("mount-" + strconv.Itoa(i))
		if err := c.stage(mount, staged); err != nil {
			return nil, fmt.Errorf("mounting %s: %w", mount.Path, err)
		}
		options := []string{"bind"}
		if mount.ReadOnly {
			options = append(options, "ro")
		}
		mounts = append(mounts, specs.Mount{Destination: mount.Path, Type: "bind", Source: staged, Options: options})
	}
	return mounts, nil
}

func (c *running) mountOverlay(layer string) error {
	upper, work, merged := c.path(layer, upperName), c.path(layer, "work"), c.path(layer, mergeName)
	if slices.Contains(c.mounted, merged) {
		return nil
	}
	if err := errors.Join(os.MkdirAll(upper, 0o755), os.Mkdir(work, 0o755), os.Mkdir(merged, 0o755)); err != nil {
		return err
	}
	options := fmt.Sprintf("lowerdir=%s,upperdir=%s,workdir=%s,userxattr", imagePath(c.Image), upper, work)
	if err := unix.Mount("overlay", merged, "overlay", 0, options); err != nil {
		return fmt.Errorf("mounting an overlay in a user namespace, which needs Linux 5.11: %w", err)
	}
	c.mounted = append(c.mounted, merged)
	return nil
}

// stage mounts the source of a mount at a path of our own. Given the source itself, the
// runtime would follow a link that an earlier container left there, out to the machine.
func (c *running) stage(mount Mount, target string) error {
	dir, name := volumeDir(mount.Volume), path.Join(volumeTop, path.Join("/", mount.SubPath))
	if mount.Volume == 0 {
		dir, name = c.path(copyLayer), path.Join(mergeName, mount.Path)
		if err := c.mountOverlay(copyLayer); err != nil {
			return err
		}
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	if mount.Volume == 0 {
		_ = root.MkdirAll(name, 0o755) // if the image lacks it
	}
	source, err := root.OpenFile(name, os.O_RDONLY|unix.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	defer source.Close()
	c.mounted = append(c.mounted, target)
	return bindOpened(source, target)
}

func (c *running) watch(patience time.Duration) State {
	select {
	case <-c.trace.done:
	case <-time.After(patience):
	}
	state := c.trace.state()
	if state.Ended {
		c.log.await(time.Second) // another container may have been handed its output
	} else {
		state.Ports = listeningPorts()
	}
	if state.Log = c.log.String(); state.ExitCode != 0 && state.Limit == "" {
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
	traced, log, err := c.startLogged(c.runtimeCommand("exec", "--detach", "--process", c.bundle("command.json")))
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
	log.await(time.Second / 10) // what it leaves running, such as a daemon, may keep its output open
	state := traced.state()
	state.Log = log.String()
	return state
}

// startLogged starts the runtime under a tracer, and collects the output.
func (c *running) startLogged(command []string) (*trace, *tail, error) {
	output, input, err := os.Pipe()
	if err != nil {
		return nil, nil, err
	}
	defer input.Close()
	log := &tail{ended: make(chan struct{})}
	go func() {
		_, _ = io.Copy(log, output)
		_ = output.Close()
		close(log.ended)
	}()
	traced, err := c.startTraced(command, input)
	return traced, log, err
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
