//go:build unix

package atomicfile

import (
	"io/fs"
	"os"
	"path/filepath"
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
