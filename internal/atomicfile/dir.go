package atomicfile

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

// MakeDir creates a folder with what fill writes into the empty folder that it is given.
// If another process creates it first, that one is kept. Nothing is synced to the disk.
func MakeDir(path string, fill func(dir string) error) error {
	scratch := scratchBeside(path)
	if err := os.Mkdir(scratch, 0o700); err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	if err := fill(scratch); err != nil {
		return err
	}
	if err := os.Rename(scratch, path); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

// RemoveDir removes a folder so that no part of it is ever left under its name.
func RemoveDir(path string) error {
	scratch := scratchBeside(path)
	if err := os.Rename(path, scratch); err != nil {
		return err
	}
	return os.RemoveAll(scratch)
}

// abandonedAfter is the age at which an unfinished write must be that of a process that was killed.
const abandonedAfter = 24 * time.Hour

// Sweep removes, as far as it can, what killed processes have left unfinished in a folder.
func Sweep(dir string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if path := filepath.Join(dir, entry.Name()); IsScratch(entry.Name()) && !changedLately(path) {
			_ = os.RemoveAll(path)
		}
	}
}

func changedLately(path string) bool {
	info, err := os.Lstat(path)
	return err != nil || time.Since(info.ModTime()) <= abandonedAfter
}
