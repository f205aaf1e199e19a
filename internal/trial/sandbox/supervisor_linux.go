package sandbox

import (
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"

	"golang.org/x/sys/unix"
)

// The supervisor's own files. They cover /tmp, in its mount namespace only.
const (
	stateDir   = "/tmp"
	imagesDir  = stateDir + "/images"
	scratchDir = stateDir + "/scratch" // all that containers can write
	binDir     = stateDir + "/bin"
)

// bytesPerInode makes the limit on disk a limit on the number of files too.
const bytesPerInode = 4096

type supervisor struct {
	setup
	decoder    *gob.Decoder
	mu         sync.Mutex // guards containers
	containers []*running
	tasks      atomic.Int64
}

// Supervise is the supervisor's main function. It serves requests until they end.
func Supervise(requests io.Reader, responses io.Writer) error {
	if os.Getpid() != 1 {
		return errors.New("this command is landfall try's own, and runs only inside its sandbox")
	}
	s, encoder := &supervisor{decoder: gob.NewDecoder(requests)}, gob.NewEncoder(responses)
	for {
		var next request
		if s.decoder.Decode(&next) != nil {
			return nil //nolint:nilerr // the caller has gone, and ending is all that there is to do
		}
		answer, err := s.serve(next)
		if err != nil {
			answer.Err = err.Error()
		}
		if err := encoder.Encode(answer); err != nil {
			return err
		}
	}
}

func (s *supervisor) serve(r request) (answer response, err error) {
	switch {
	case r.Setup != nil:
		err = s.enter(*r.Setup)
	case r.Unpack != nil:
		answer.OK, err = s.unpack(*r.Unpack)
	case r.Prune:
		err = prune()
	case r.Network != nil:
		err = setNetwork(*r.Network)
	case r.Sync != nil:
		err = syncVolume(r.ID, r.Sync)
	case r.List:
		answer.Entries, err = list(volumeDir(r.ID), volumeTop)
	case r.Start != nil:
		answer.ID, err = s.start(*r.Start)
	default:
		return s.containers[r.ID-1].serve(r)
	}
	return answer, err
}

func (c *running) serve(r request) (answer response, err error) {
	switch {
	case r.Execute != nil:
		answer.State = c.execute(r.Execute, *r.Watch)
	case r.Watch != nil:
		answer.State = c.watch(*r.Watch)
	case r.Probe != nil:
		answer.OK = c.probe(*r.Probe)
	case r.Signal != 0:
		c.hangUp()
		c.trace.stop(syscall.Signal(r.Signal))
	case r.Look != "":
		answer.Entries = c.trace.look(r.Look)
	case r.Changes:
		answer.Entries, err = list(c.path(rootLayer), upperName)
	case r.Remove:
		err = c.remove()
	}
	return answer, err
}

// enter opens what it needs of the caller's, then becomes the namespace's root for good.
func (s *supervisor) enter(config setup) error {
	s.setup = config
	borrowed := map[string]string{filepath.Join(binDir, filepath.Base(config.Runtime)): config.Runtime}
	if config.ImageDir != "" {
		borrowed[imagesDir] = config.ImageDir
	}
	opened := map[string]*os.File{}
	for target, source := range borrowed {
		file, err := os.OpenFile(source, unix.O_PATH, 0)
		if err != nil {
			return err
		}
		defer file.Close()
		opened[target] = file
	}
	s.Runtime = filepath.Join(binDir, filepath.Base(config.Runtime))
	unix.Umask(0)
	if err := errors.Join(syscall.Setgroups(nil), syscall.Setresgid(0, 0, 0), syscall.Setresuid(0, 0, 0)); err != nil {
		return fmt.Errorf("becoming its root: %w", err)
	}
	if err := s.mountOwn(); err != nil {
		return err
	}
	for target, file := range opened {
		if err := bindOpened(file, target); err != nil {
			return err
		}
	}
	go s.holdLimits()
	return raiseLoopback()
}

func (s *supervisor) mountOwn() error {
	limited := fmt.Sprintf("mode=0755,size=%d,nr_inodes=%d", s.Limits.Disk, s.Limits.Disk/bytesPerInode)
	for _, m := range []struct {
		kind, target string
		flags        uintptr
		options      string
	}{
		{"", "/", unix.MS_REC | unix.MS_PRIVATE, ""},
		{"proc", "/proc", unix.MS_NOSUID | unix.MS_NODEV | unix.MS_NOEXEC, ""},
		{"tmpfs", stateDir, 0, "mode=0755"},
		{"tmpfs", scratchDir, 0, limited},
	} {
		if err := errors.Join(os.MkdirAll(m.target, 0o755), unix.Mount(m.kind, m.target, m.kind, m.flags, m.options)); err != nil {
			return fmt.Errorf("mounting %s: %w", m.target, err)
		}
	}
	if s.usesCrun() { // it refuses some layouts of cgroups, even when told to use none
		_ = unix.Mount("tmpfs", "/sys/fs/cgroup", "tmpfs", unix.MS_RDONLY, "")
	}
	return errors.Join(os.Mkdir(imagesDir, 0o755), os.Mkdir(binDir, 0o755))
}

func (s *supervisor) usesCrun() bool {
	return strings.Contains(filepath.Base(s.Runtime), "crun")
}

// bindOpened mounts an open file or folder at a new place. No path of the source is looked up again.
func bindOpened(source *os.File, target string) error {
	info, err := source.Stat()
	if err != nil {
		return err
	}
	if info.IsDir() {
		err = os.MkdirAll(target, 0o755)
	} else {
		err = os.WriteFile(target, nil, 0o644)
	}
	if err == nil {
		err = unix.Mount(fmt.Sprintf("/proc/self/fd/%d", source.Fd()), target, "", unix.MS_BIND, "")
	}
	if err != nil {
		return fmt.Errorf("mounting %s: %w", source.Name(), err)
	}
	return nil
}
