package sandbox

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// The supervisor's own files. They cover /tmp, in its mount namespace only.
const (
	stateDir   = "/tmp"
	imagesDir  = stateDir + "/images"
	scratchDir = stateDir + "/scratch" // all that containers can write
	binDir     = stateDir + "/bin"
	shmDir     = stateDir + "/shm" // the /dev/shm of the present pod
)

// bytesPerInode makes the limit on disk a limit on the number of files too.
const bytesPerInode = 4096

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
	return errors.Join(os.Mkdir(imagesDir, 0o755), os.Mkdir(binDir, 0o755), os.Mkdir(shmDir, 0o755))
}

func renewSharedMemory() error {
	_ = unix.Unmount(shmDir, unix.MNT_DETACH) // the last pod's, if there was one
	return unix.Mount("shm", shmDir, "tmpfs", unix.MS_NOSUID|unix.MS_NODEV|unix.MS_NOEXEC, "mode=1777,size=64m,nr_inodes=16k")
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
