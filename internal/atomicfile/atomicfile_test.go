//go:build unix

package atomicfile

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"testing"
)

func TestWriteKeepsLinkAndMode(t *testing.T) {
	for name, c := range map[string]struct {
		write func(string, []byte) error
		want  fs.FileMode
	}{"shared": {Write, 0o750}, "private": {WritePrivate, 0o700}} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			file, link := filepath.Join(dir, "file"), filepath.Join(dir, "link")
			for _, err := range []error{os.WriteFile(file, []byte("old"), 0o600), os.Chmod(file, 0o750), os.Symlink("file", link), c.write(link, []byte("new"))} {
				if err != nil {
					t.Fatal(err)
				}
			}
			text, _ := os.ReadFile(file)
			info, _ := os.Stat(file)
			entries, _ := os.ReadDir(dir)
			if string(text) != "new" || info.Mode() != c.want || len(entries) != 2 {
				t.Errorf("got %q, mode %v and %d entries; want new, %v and 2", text, info.Mode(), len(entries), c.want)
			}
		})
	}
}

func TestWriteNamesTheFileThatFailed(t *testing.T) {
	path := filepath.Join(t.TempDir(), "missing", "file")
	if err := Write(path, nil); err == nil || err.Error() != "cannot write "+path+": no such file or directory" {
		t.Errorf("got %v", err)
	}
}

func TestRootLeavesAFileWithItsOwner(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("only root can give a file away")
	}
	path := filepath.Join(t.TempDir(), "file")
	if err := errors.Join(Write(path, nil), os.Chown(path, 1000, 2000), Write(path, []byte("new"))); err != nil {
		t.Fatal(err)
	}
	info, _ := os.Stat(path)
	if owner := info.Sys().(*syscall.Stat_t); owner.Uid != 1000 || owner.Gid != 2000 {
		t.Errorf("the owner is %d:%d", owner.Uid, owner.Gid)
	}
}

func TestTheFirstFolderToBeFinishedIsKept(t *testing.T) {
	path := filepath.Join(t.TempDir(), "folder")
	err := MakeDir(path, func(slow string) error {
		faster := MakeDir(path, func(fast string) error { return Write(filepath.Join(fast, "fast"), nil) })
		return errors.Join(faster, Write(filepath.Join(slow, "slow"), nil))
	})
	files, _ := filepath.Glob(filepath.Join(filepath.Dir(path), "*", "*"))
	if err != nil || len(files) != 1 || files[0] != filepath.Join(path, "fast") {
		t.Errorf("got %v, %v", files, err)
	}
}

func TestOneChangeThatCannotBeMadeStopsAll(t *testing.T) {
	dir := t.TempDir()
	first, second := filepath.Join(dir, "first"), filepath.Join(dir, "second")
	if err := Update(Change{Path: first, Old: []byte{}, New: []byte("1")}, Change{Path: second, New: []byte("2")}); err != nil {
		t.Fatal(err)
	}
	for name, bad := range map[string]Change{
		"changed meanwhile": {Path: second, Old: []byte("other")},
		"created meanwhile": {Path: second, Old: []byte{}},
		"cannot be written": {Path: filepath.Join(dir, "missing", "third")},
	} {
		err := Update(Change{Path: first, New: []byte("new")}, bad)
		text, _ := os.ReadFile(first)
		if entries, _ := os.ReadDir(dir); err == nil || string(text) != "1" || len(entries) != 2 {
			t.Errorf("%s: got %v, %q and %d files", name, err, text, len(entries))
		}
	}
}
