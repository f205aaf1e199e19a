package sandbox

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"landfall/internal/image"
)

// volumeTop is the name of a volume's top, which may be a file, in the volume's folder.
const volumeTop = "top"

func volumeDir(volume int) string {
	return fmt.Sprintf("%s/volume-%d", scratchDir, volume)
}

func syncVolume(volume int, entries []Entry) error {
	if err := os.MkdirAll(volumeDir(volume), 0o755); err != nil {
		return err
	}
	return syncEntries(volumeDir(volume), volumeTop, entries)
}

// syncEntries works through os.Root, since containers may have put links anywhere.
func syncEntries(dir, top string, entries []Entry) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for _, entry := range entries {
		if err := syncEntry(root, path.Join(top, entry.Path), entry); err != nil {
			return err
		}
	}
	return nil
}

func syncEntry(root *os.Root, name string, entry Entry) error {
	info, err := root.Lstat(name)
	switch {
	case !errors.Is(err, fs.ErrNotExist):
	case entry.Kind == image.Dir:
		err = root.Mkdir(name, 0o700)
	case entry.Kind == image.Symlink:
		err = root.Symlink(entry.Link, name)
	default:
		err = root.WriteFile(name, entry.Data, 0o600)
	}
	if err == nil {
		err = root.Lchown(name, int(entry.UID), int(entry.GID))
	}
	if err != nil || entry.Kind == image.Symlink || info != nil && info.Mode().Type() == fs.ModeSymlink {
		return err
	}
	return root.Chmod(name, fileMode(entry.Mode))
}

func fileMode(mode uint32) fs.FileMode {
	converted := fs.FileMode(mode & 0o777)
	for bit, flag := range map[uint32]fs.FileMode{unix.S_ISUID: fs.ModeSetuid, unix.S_ISGID: fs.ModeSetgid, unix.S_ISVTX: fs.ModeSticky} {
		if mode&bit != 0 {
			converted |= flag
		}
	}
	return converted
}

func entryOf(name string, mode, uid, gid uint32) Entry {
	kind, known := map[uint32]image.Kind{unix.S_IFREG: image.File, unix.S_IFDIR: image.Dir, unix.S_IFLNK: image.Symlink}[mode&unix.S_IFMT]
	if !known {
		kind = image.Special
	}
	return Entry{Path: name, Kind: kind, Mode: mode & 0o7777, UID: int64(uid), GID: int64(gid)}
}

// list describes top and everything below it. What a running container removes meanwhile is left out.
func list(dir, top string) ([]Entry, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	var entries []Entry
	err = fs.WalkDir(root.FS(), top, func(name string, _ fs.DirEntry, _ error) error {
		if len(name) > unix.PathMax { // each level costs a lookup of all above it
			return fs.SkipDir
		}
		if info, err := root.Lstat(name); err == nil {
			stat := info.Sys().(*syscall.Stat_t)
			entry := entryOf(path.Join(".", strings.TrimPrefix(name, top)), stat.Mode, stat.Uid, stat.Gid)
			if entry.Kind == image.Symlink {
				entry.Link, _ = root.Readlink(name)
			}
			entries = append(entries, entry)
		}
		return nil
	})
	return entries, err
}

// openIn opens a path, only to refer to it, as if root were "/".
func openIn(root *os.File, name string) (*os.File, error) {
	how := unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_IN_ROOT | unix.RESOLVE_NO_MAGICLINKS}
	for tries := 0; ; tries++ {
		fd, err := unix.Openat2(int(root.Fd()), name, &how)
		if err == nil {
			return os.NewFile(uintptr(fd), name), nil
		}
		if !errors.Is(err, unix.EAGAIN) || tries > 100 { // any mount or rename on the machine may interrupt it
			return nil, &fs.PathError{Op: "open", Path: name, Err: err}
		}
	}
}

// wayTo describes the entries from root down to the deepest one that exists on a
// path, and returns the path with that part resolved.
func wayTo(root *os.File, name string) (resolved string, way []Entry) {
	rest := ""
	deepest, err := openIn(root, name)
	for err != nil && name != "/" {
		name, rest = path.Dir(name), path.Join(path.Base(name), rest)
		deepest, err = openIn(root, name)
	}
	if err != nil {
		return path.Join(name, rest), nil
	}
	defer deepest.Close()
	// The kernel names a file of another mount namespace from the root of that namespace.
	if actual, err := os.Readlink(fmt.Sprintf("/proc/self/fd/%d", deepest.Fd())); err == nil && path.IsAbs(actual) {
		name = actual
	}
	for at := name; at != "/"; at = path.Dir(at) {
		if step, err := openIn(root, at); err == nil {
			var stat unix.Stat_t
			if unix.Fstat(int(step.Fd()), &stat) == nil {
				way = append([]Entry{entryOf(at, stat.Mode, stat.Uid, stat.Gid)}, way...)
			}
			_ = step.Close()
		}
	}
	return path.Join(name, rest), way
}
