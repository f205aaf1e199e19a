package kernel_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"landfall/internal/image"
	"landfall/internal/image/imagetest"
	"landfall/internal/node/kernel"
	"landfall/internal/testenv"
)

const execCaps = kernel.DACOverride | kernel.SetUID | kernel.SetGID | kernel.NetBindService

func (d dice) caps() kernel.Caps { return kernel.Caps(d.Uint64()) & execCaps }

func (d dice) mostCaps() kernel.Caps { return d.caps() | execCaps&^d.caps() }

// assume gives the thread all of the credentials for good, as a runtime does.
func assume(c kernel.Credentials) error {
	err := setCaps(adminCaps|kernel.SetPCap, adminCaps|kernel.SetPCap|execCaps, c.Inheritable)
	for bit := range len(kernel.AllCaps.Names()) {
		if !c.Bounding.Has(1 << bit) {
			_ = unix.Prctl(unix.PR_CAPBSET_DROP, uintptr(bit), 0, 0, 0) // an older kernel lacks the last ones
		}
	}
	err = errors.Join(err, unix.Prctl(unix.PR_SET_KEEPCAPS, 1, 0, 0, 0), setGroups(c.Groups),
		raw(unix.SYS_SETRESGID, c.GID, c.GID, c.GID), raw(unix.SYS_SETRESUID, c.UID, c.UID, c.UID),
		unix.Prctl(unix.PR_SET_KEEPCAPS, 0, 0, 0, 0), setCaps(c.Effective, c.Permitted, c.Inheritable))
	if c.NoNewPrivs {
		err = errors.Join(err, unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0))
	}
	return err
}

func errnoOf(err error) string {
	errno, _ := errors.AsType[unix.Errno](err)
	return unix.ErrnoName(errno)
}

// actualExec changes ids, runs grep on its own status, and tells what came of each.
func actualExec(grep string, uid, gid int64) string {
	story := errnoOf(raw(unix.SYS_SETRESGID, gid, gid, gid)) + "," + errnoOf(raw(unix.SYS_SETRESUID, uid, uid, uid)) + ","
	command := &exec.Cmd{Path: grep, Args: []string{"grep", "-E", "^(Uid|Gid|CapPrm|CapEff):", "/proc/self/status"}}
	status, err := command.Output()
	return story + errnoOf(err) + strings.Join(strings.Fields(string(status)), " ")
}

func modelExec(t *kernel.Task, uid, gid int64) string {
	name := func(denial *kernel.Denial) string {
		if denial == nil {
			return ""
		}
		return string(denial.Errno)
	}
	story := name(t.SetGID(gid)) + "," + name(t.SetUID(uid)) + ","
	if _, denial := t.Exec("/grep"); denial != nil {
		return story + name(denial)
	}
	return story + fmt.Sprintf("Uid: %d %d %d %[2]d ", t.RealUID, t.UID, t.SavedUID) + fmt.Sprintf("Gid: %d %d %d %[2]d ", t.RealGID, t.GID, t.SavedGID) +
		fmt.Sprintf("CapPrm: %016x CapEff: %016x", uint64(t.Permitted), uint64(t.Effective))
}

func TestExecAgreesWithTheKernel(t *testing.T) {
	testenv.Root(t)
	binary, err := os.ReadFile(testenv.Tool(t, "grep"))
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	for seed := range uint64(400) {
		d := dice{rand.New(rand.NewPCG(seed, 1))}
		file := kernel.Attributes{Mode: d.mode() | 0o004, UID: d.id(), GID: d.id()}
		if d.IntN(2) == 0 {
			file.Caps = image.FileCaps{Permitted: uint64(execCaps&^d.mostCaps() | kernel.NetBindService), Inheritable: uint64(d.caps()), Effective: d.IntN(2) == 0}
		}
		set := d.mostCaps()
		c := kernel.Credentials{Bounding: set, Permitted: set & d.mostCaps(), Inheritable: set & d.caps(), NoNewPrivs: d.IntN(3) == 0}.As(d.id(), d.id())
		c.Effective = c.Permitted
		uid, gid := d.id(), d.id()

		root := kernel.NewVolume(kernel.Attributes{Kind: image.Dir, Mode: 0o755}, kernel.Content{})
		root.Put("grep", file, kernel.Content{Data: []byte(imagetest.ELF)})
		got := modelExec(&kernel.Task{Credentials: c, FS: root.FS()}, uid, gid)
		onSpareThread(t, func() error {
			if err := errors.Join(install(dir, binary, file), assume(c)); err != nil {
				return err
			}
			if want := actualExec("./grep", uid, gid); got != want {
				return fmt.Errorf("seed %d: %+v becomes %d:%d and runs %+v\n model: %s\nkernel: %s", seed, c, uid, gid, file, got, want)
			}
			return nil
		})
	}
}

// install puts the binary in a tmpfs that only this thread sees, and changes into it.
func install(dir string, binary []byte, file kernel.Attributes) error {
	err := errors.Join(unix.Unshare(unix.CLONE_NEWNS), unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""))
	if err == nil {
		err = errors.Join(unix.Mount("tmpfs", dir, "tmpfs", 0, "mode=0755"), unix.Chdir(dir))
	}
	if err == nil {
		err = errors.Join(os.WriteFile("grep", binary, 0o600), unix.Chown("grep", int(file.UID), int(file.GID)), unix.Chmod("grep", file.Mode))
	}
	if err == nil && file.Caps != (image.FileCaps{}) {
		err = unix.Setxattr("grep", "security.capability", imagetest.Attribute(file.Caps), 0)
	}
	return err
}
