package sandbox

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// launch starts the supervisor in its namespaces and maps its ids.
func (s *Sandbox) launch(options Options) (*setup, error) {
	runtime, err := findRuntime(options.Runtime)
	if err != nil {
		return nil, err
	}
	ids, err := chooseIDs(options.IDs)
	if err != nil {
		return nil, err
	}
	// It starts with the caller's uid, which the namespace does not map, so that it can
	// still open the caller's cache. Ambient capabilities carry it over the exec.
	process := &exec.Cmd{Path: "/proc/self/exe", Args: []string{"landfall", Command}, Env: []string{}, Dir: "/"}
	process.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  unix.CLONE_NEWUSER | unix.CLONE_NEWNS | unix.CLONE_NEWPID | unix.CLONE_NEWNET | unix.CLONE_NEWIPC | unix.CLONE_NEWUTS,
		Setsid:      true,
		AmbientCaps: []uintptr{unix.CAP_SYS_ADMIN, unix.CAP_SETUID, unix.CAP_SETGID, unix.CAP_NET_ADMIN, unix.CAP_SYS_PTRACE, unix.CAP_KILL, unix.CAP_CHOWN, unix.CAP_FOWNER, unix.CAP_FSETID, unix.CAP_DAC_OVERRIDE, unix.CAP_SETFCAP},
	}
	if err := s.connect(process); err != nil {
		return nil, &UnavailableError{
			Missing: fmt.Sprintf("the kernel refuses a new user namespace (%v)", err),
			Remedy:  "check the sysctls user.max_user_namespaces, kernel.unprivileged_userns_clone and kernel.apparmor_restrict_unprivileged_userns; in a container, run it privileged",
		}
	}
	if err := ids.apply(process.Process.Pid); err != nil {
		s.Close()
		return nil, err
	}
	return &setup{Runtime: runtime, ImageDir: imageDir(options.ImageDir, ids), Limits: options.Limits}, nil
}

func findRuntime(named string) (string, error) {
	names := []string{"runc", "crun"}
	if named != "" {
		names = []string{named}
	}
	for _, name := range names {
		if found, err := exec.LookPath(name); err == nil {
			return filepath.Abs(found)
		}
		if found, err := exec.LookPath("/usr/sbin/" + name); err == nil { // Debian's place, which is not on a user's PATH
			return found, nil
		}
	}
	return "", &UnavailableError{Missing: "there is no " + strings.Join(names, " or ") + " on PATH", Remedy: "install runc or crun, such as with apt-get install runc"}
}

// imageDir makes the folder for images with these owners. The sandbox's root may write
// it, and the private folder above it keeps everyone else out. It returns "" if it cannot.
func imageDir(parent string, ids idMaps) string {
	if parent == "" {
		return ""
	}
	dir := filepath.Join(parent, strconv.FormatInt(ids.users[0].ParentID, 10)+"-"+strconv.FormatInt(ids.groups[0].ParentID, 10))
	if os.MkdirAll(dir, 0o700) != nil || os.Chmod(parent, 0o700) != nil || os.Chmod(dir, 0o777) != nil {
		return ""
	}
	return dir
}
