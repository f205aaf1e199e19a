package kernel_test

import (
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"

	"landfall/internal/image"
	"landfall/internal/node/kernel"
	"landfall/internal/testenv"
)

// onSpareThread runs work on a thread that is then thrown away, with whatever credentials and mounts it gave itself.
func onSpareThread(t *testing.T, work func() error) {
	t.Helper()
	done := make(chan error)
	go func() {
		runtime.LockOSThread()
		done <- work()
	}()
	if err := <-done; err != nil {
		t.Fatal(err)
	}
}

// raw makes a call for this thread alone. The wrappers would make it for all.
func raw(number uintptr, a, b, c int64) error {
	if _, _, errno := unix.RawSyscall(number, uintptr(a), uintptr(b), uintptr(c)); errno != 0 {
		return errno
	}
	return nil
}

func setGroups(groups []int64) error {
	list := make([]uint32, len(groups)+1)
	for i, gid := range groups {
		list[i] = uint32(gid)
	}
	if _, _, errno := unix.RawSyscall(unix.SYS_SETGROUPS, uintptr(len(groups)), uintptr(unsafe.Pointer(&list[0])), 0); errno != 0 {
		return errno
	}
	return nil
}

func setCaps(effective, permitted, inheritable kernel.Caps) error {
	data := [2]unix.CapUserData{{Effective: uint32(effective), Permitted: uint32(permitted), Inheritable: uint32(inheritable)}}
	return unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &data[0])
}

const (
	fileCaps  = kernel.Chown | kernel.DACOverride | kernel.DACReadSearch | kernel.FOwner | kernel.FSetID
	adminCaps = fileCaps | kernel.SetUID | kernel.SetGID | kernel.SysAdmin | kernel.SysChroot
)

// become gives the thread the credentials as far as files go, and keeps the power to come back.
func become(c kernel.Credentials) error {
	return errors.Join(setCaps(adminCaps, adminCaps, 0), setGroups(c.Groups), unix.Setfsgid(int(c.GID)), unix.Setfsuid(int(c.UID)), setCaps(c.Effective, adminCaps, 0))
}

type dice struct{ *rand.Rand }

func (d dice) id() int64 { return int64(d.IntN(3)) * 1000 }

func (d dice) mode() uint32 {
	mode := d.Uint32N(0o1000) | d.Uint32N(0o1000) | d.Uint32N(0o1000)&0o111
	mode |= d.Uint32N(8) & d.Uint32N(8) << 9
	if guardsStickyFolders() {
		mode &^= kernel.ModeSticky
	}
	return mode
}

// guardsStickyFolders reports whether this kernel refuses more there than the model, which knows nothing of a node's sysctls.
var guardsStickyFolders = sync.OnceValue(func() bool {
	regular, _ := os.ReadFile("/proc/sys/fs/protected_regular")
	symlinks, _ := os.ReadFile("/proc/sys/fs/protected_symlinks")
	return string(regular)+string(symlinks) != "0\n0\n"
})

func (d dice) path() string {
	parts := []string{[]string{"", "", "/ro", "/rw"}[d.IntN(4)]}
	for range 1 + d.IntN(2) + d.IntN(2)*d.IntN(2) {
		parts = append(parts, string("abc"[d.IntN(3)]))
	}
	return strings.Join(parts, "/")
}

func (d dice) credentials() kernel.Credentials {
	c := kernel.Credentials{Groups: []int64{d.id()}[:d.IntN(2)], Effective: kernel.Caps(d.Uint64()&d.Uint64()) & fileCaps}
	return c.As(d.id(), d.id())
}

// An operation is one call, for the kernel and for the model.
type operation struct {
	name   string
	actual func() error
	model  func(*kernel.Task) *kernel.Denial
}

func openAndClose(name string, flags int) error {
	fd, err := unix.Open(name, flags, 0o666)
	if err == nil {
		err = unix.Close(fd)
	}
	return err
}

func (d dice) operations() []operation {
	name, other, mode := d.path(), d.path(), d.mode()
	uid, gid := []int64{kernel.Keep, d.id()}[d.IntN(2)], []int64{kernel.Keep, d.id()}[d.IntN(2)]
	target := []string{other, ".." + other, other[1:]}[d.IntN(3)]
	type task = *kernel.Task
	type denial = *kernel.Denial
	all := []operation{
		{"mkdir", func() error { return unix.Mkdir(name, mode) }, func(t task) denial { return t.Mkdir(name, mode) }},
		{"write", func() error { return openAndClose(name, unix.O_WRONLY|unix.O_CREAT|unix.O_TRUNC) }, func(t task) denial { return t.WriteFile(name, kernel.Content{}) }},
		{"chmod", func() error { return unix.Chmod(name, mode) }, func(t task) denial { return t.Chmod(name, mode) }},
		{"chown", func() error { return unix.Chown(name, int(uid), int(gid)) }, func(t task) denial { return t.Chown(name, uid, gid) }},
		{"symlink", func() error { return unix.Symlink(target, name) }, func(t task) denial { return t.Symlink(target, name) }},
		{"lchown", func() error { return unix.Lchown(name, int(uid), int(gid)) }, func(t task) denial { return t.Lchown(name, uid, gid) }},
		{"read", func() error { return openAndClose(name, unix.O_RDONLY) }, func(t task) denial { return t.Access(name, kernel.Read) }},
		{"remove", func() error { return remove(name) }, func(t task) denial { return t.Remove(name) }},
		{"rename", func() error { return rename(name, other) }, func(t task) denial { return t.Rename(name, other) }},
		{"touch", func() error { return touch(name) }, func(t task) denial { return t.Touch(name) }},
		{"chdir", func() error { return unix.Chdir(name) }, func(t task) denial { return t.Chdir(name) }},
	}
	for i := range all {
		all[i].name += fmt.Sprintf(" %s (other %s, target %s, mode %o, owner %d:%d)", name, other, target, mode, uid, gid)
	}
	return all
}

// remove and rename look first, as rm and mv do.
func remove(name string) error {
	var stat unix.Stat_t
	if err := unix.Lstat(name, &stat); err != nil {
		return err
	} else if stat.Mode&unix.S_IFMT == unix.S_IFDIR {
		return unix.Rmdir(name)
	}
	return unix.Unlink(name)
}

func rename(from, to string) error {
	if err := unix.Lstat(from, new(unix.Stat_t)); err != nil {
		return err
	}
	return unix.Rename(from, to)
}

func touch(name string) error {
	err := unix.UtimesNano(name, nil)
	if errors.Is(err, unix.ENOENT) {
		return openAndClose(name, unix.O_WRONLY|unix.O_CREAT)
	}
	return err
}

// A twin is a real file system and its model, each a root with two mounts.
type twin struct {
	*kernel.Task
	readOnly *kernel.Mount
	outcomes map[kernel.Errno]int
}

func newTwin(dir string, outcomes map[kernel.Errno]int) (twin, error) {
	volume := func() *kernel.Volume {
		return kernel.NewVolume(kernel.Attributes{Kind: image.Dir, Mode: 0o777}, kernel.Content{})
	}
	w := twin{Task: &kernel.Task{FS: volume().FS(), Dir: "/", Umask: 0o022}, outcomes: outcomes}
	w.FS.Mount(kernel.Mount{Path: "/rw", Volume: volume()})
	w.readOnly, _ = w.FS.Mount(kernel.Mount{Path: "/ro", Volume: volume()})
	err := errors.Join(unix.Unshare(unix.CLONE_NEWNS), unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""))
	for _, target := range []string{dir, dir + "/ro", dir + "/rw"} {
		if err == nil {
			err = errors.Join(os.MkdirAll(target, 0o755), unix.Mount("tmpfs", target, "tmpfs", 0, "mode=0777"))
		}
	}
	if err == nil {
		unix.Umask(0o022)
		err = errors.Join(unix.Chroot(dir), unix.Chdir("/"))
	}
	return w, err
}

func (w twin) apply(c kernel.Credentials, op operation) error {
	if err := become(c); err != nil {
		return err
	}
	w.Credentials = c
	var got, want kernel.Errno
	if errno, failed := errors.AsType[unix.Errno](op.actual()); failed {
		want = kernel.Errno(unix.ErrnoName(errno))
	}
	if denial := op.model(w.Task); denial != nil {
		got = denial.Errno
	}
	w.outcomes[want]++
	if got != want {
		return fmt.Errorf("%s as %+v: the model gives %q, the kernel %q", op.name, c, got, want)
	}
	return nil
}

func (w twin) compare() error {
	if err := become(kernel.Credentials{Effective: adminCaps}); err != nil {
		return err
	}
	return filepath.WalkDir("/", func(name string, entry fs.DirEntry, err error) error {
		var stat unix.Stat_t
		if err := errors.Join(err, unix.Lstat(name, &stat)); err != nil {
			return err
		}
		info, _ := w.Forced().Lstat(name)
		got, want := fmt.Sprintf("%d:%d %o", info.UID, info.GID, info.Mode), fmt.Sprintf("%d:%d %o", stat.Uid, stat.Gid, stat.Mode&0o7777)
		if got != want || info.IsDir() != entry.IsDir() {
			return fmt.Errorf("%s: the model has %s, the kernel %s", name, got, want)
		}
		return nil
	})
}

func (w twin) play(d dice) error {
	for range 80 {
		if err := w.apply(kernel.Credentials{Effective: adminCaps}, d.operations()[[]int{0, 0, 0, 1, 1, 2, 2, 3, 3, 4}[d.IntN(10)]]); err != nil {
			return err
		}
	}
	w.readOnly.ReadOnly = true
	if err := unix.Mount("", "/ro", "", unix.MS_REMOUNT|unix.MS_RDONLY, ""); err != nil {
		return err
	}
	for range 200 {
		all := d.operations()
		op, c := all[d.IntN(len(all))], d.credentials()
		if err := errors.Join(w.apply(c, op), w.compare()); err != nil {
			return fmt.Errorf("after %s as %+v: %w", op.name, c, err)
		}
	}
	return nil
}

func TestFileCallsAgreeWithTheKernel(t *testing.T) {
	testenv.Root(t)
	dir, outcomes := t.TempDir(), map[kernel.Errno]int{}
	for seed := range uint64(60) {
		onSpareThread(t, func() error {
			w, err := newTwin(dir, outcomes)
			if err == nil {
				err = w.play(dice{rand.New(rand.NewPCG(seed, 0))})
			}
			if err != nil {
				return fmt.Errorf("seed %d: %w", seed, err)
			}
			return nil
		})
	}
	t.Log(outcomes)
	if slices.Min([]int{outcomes[""], outcomes[kernel.EACCES], outcomes[kernel.EPERM], outcomes[kernel.EROFS]}) < 200 {
		t.Errorf("too few calls of some outcome: %v", outcomes)
	}
}
