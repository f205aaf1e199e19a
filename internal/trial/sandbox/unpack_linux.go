package sandbox

import (
	"archive/tar"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"landfall/internal/image"
)

// nobody owns the files of an id that the sandbox does not map.
const nobody = 65534

// An unpacker applies one layer as an overlay would show it. It never follows a link, and os.Root would not let it out if it did.
type unpacker struct {
	root *os.Root
	own  map[string]bool // what this layer has put down, and the folders above that
}

func applyLayer(dir string, layer io.Reader) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	u := unpacker{root: root, own: map[string]bool{}}
	for archive := tar.NewReader(layer); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil {
			err = u.apply(header, archive)
		}
		if err != nil {
			return err
		}
	}
}

func (u unpacker) apply(header *tar.Header, content io.Reader) error {
	name, err := image.EntryPath(header.Name)
	if err != nil || name == "/" || header.Typeflag == tar.TypeXGlobalHeader {
		return err
	}
	name = name[1:]
	dir, base := path.Dir(name), path.Base(name)
	if err := u.makeParents(dir); err != nil {
		return err
	}
	if hidden, ok := strings.CutPrefix(base, image.WhiteoutPrefix); base == image.OpaqueMarker {
		return u.hideLower(dir)
	} else if ok {
		return u.hideLower(path.Join(dir, hidden))
	}
	u.own[name] = true
	existing, err := u.root.Lstat(name)
	if err == nil && (!existing.IsDir() || header.Typeflag != tar.TypeDir) {
		if err := u.root.RemoveAll(name); err != nil {
			return err
		}
	}
	return u.create(name, header, content)
}

// makeParents makes real folders of everything on a path.
func (u unpacker) makeParents(dir string) error {
	if dir == "." {
		return nil
	}
	if !u.own[dir] {
		if err := u.makeParents(path.Dir(dir)); err != nil {
			return err
		}
		u.own[dir] = true
		if info, err := u.root.Lstat(dir); err != nil || !info.IsDir() {
			return errors.Join(u.root.RemoveAll(dir), u.root.Mkdir(dir, 0o755))
		}
	}
	return nil
}

// hideLower removes what earlier layers left at or below a path.
func (u unpacker) hideLower(name string) error {
	if name != "." && !u.own[name] {
		return u.root.RemoveAll(name)
	}
	if info, err := u.root.Lstat(name); err != nil || !info.IsDir() {
		return err
	}
	children, err := fs.ReadDir(u.root.FS(), name)
	for _, child := range children {
		err = errors.Join(err, u.hideLower(path.Join(name, child.Name())))
	}
	return err
}

func (u unpacker) create(name string, header *tar.Header, content io.Reader) error {
	switch header.Typeflag {
	case tar.TypeDir:
		if err := u.root.Mkdir(name, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
		return errors.Join(setOwner(header, func(uid, gid int) error { return u.root.Lchown(name, uid, gid) }),
			u.root.Chmod(name, fileMode(uint32(header.Mode))))
	case tar.TypeSymlink:
		if err := u.root.Symlink(header.Linkname, name); err != nil {
			return err
		}
		return setOwner(header, func(uid, gid int) error { return u.root.Lchown(name, uid, gid) })
	case tar.TypeLink:
		return u.createLink(name, header)
	case tar.TypeReg, tar.TypeGNUSparse:
		return u.createFile(name, header, content)
	}
	return nil // no device can be made in a user namespace, and none should be
}

// createLink applies a hard link's own owner and mode, as runtimes do, where they differ from its target's.
func (u unpacker) createLink(name string, header *tar.Header) error {
	target, err := image.EntryPath(header.Linkname)
	if err == nil {
		err = u.root.Link("."+target, name)
	}
	if err != nil {
		return err
	}
	info, err := u.root.Lstat(name)
	if err != nil || !info.Mode().IsRegular() {
		return err
	}
	if stat := info.Sys().(*syscall.Stat_t); int(stat.Uid) != header.Uid || int(stat.Gid) != header.Gid {
		err = setOwner(header, func(uid, gid int) error { return u.root.Lchown(name, uid, gid) })
	}
	return errors.Join(err, u.root.Chmod(name, fileMode(uint32(header.Mode))))
}

func (u unpacker) createFile(name string, header *tar.Header, content io.Reader) error {
	file, err := u.root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	// In this order, since a change of owner clears set-uid bits and capabilities.
	err = errors.Join(err, setOwner(header, file.Chown), unix.Fchmod(int(file.Fd()), uint32(header.Mode)&0o7777))
	if caps := header.PAXRecords[image.CapsRecord]; caps != "" {
		err = errors.Join(err, unix.Fsetxattr(int(file.Fd()), "security.capability", []byte(caps), 0))
	}
	modified := unix.NsecToTimeval(header.ModTime.UnixNano())
	_ = unix.Futimes(int(file.Fd()), []unix.Timeval{modified, modified}) // interpreters compare it with their caches'
	return errors.Join(err, file.Close())
}

func setOwner(header *tar.Header, chown func(uid, gid int) error) error {
	var err error
	for _, owner := range [][2]int{{header.Uid, header.Gid}, {nobody, header.Gid}, {header.Uid, nobody}, {nobody, nobody}} {
		err = chown(owner[0], owner[1])
		if !errors.Is(err, unix.EINVAL) {
			break
		}
	}
	return err
}
