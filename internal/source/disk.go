package source

import (
	"io/fs"
	"os"
	"path/filepath"

	"landfall/internal/manifest"
)

type disk struct{}

func (disk) typeOf(path string) (fs.FileMode, error) {
	info, err := os.Lstat(path)
	if err != nil {
		return 0, err
	}
	return info.Mode().Type(), nil
}

func (disk) follow(link string) (string, error) { return filepath.EvalSymlinks(link) }

func (disk) list(dir string) ([]Entry, error) {
	listing, err := os.ReadDir(dir)
	entries := make([]Entry, len(listing))
	for i, entry := range listing {
		entries[i] = Entry{filepath.Join(dir, entry.Name()), entry.Type()}
	}
	return entries, err
}

func (disk) readFile(path string) (*manifest.Source, error) { return manifest.ReadFile(path) }
