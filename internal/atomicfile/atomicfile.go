// Package atomicfile writes a file so that it is whole, old or new, whenever the process ends.
package atomicfile

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// Write replaces or creates a file. An existing file keeps its mode, and a link stays a link.
func Write(path string, data []byte) error { return write(path, data, 0o666) }

// WritePrivate is Write for a file that only its owner may read.
func WritePrivate(path string, data []byte) error { return write(path, data, 0o600) }

func write(path string, data []byte, allowed fs.FileMode) error {
	old, err := os.Stat(path)
	if err == nil && !old.Mode().IsRegular() {
		return os.WriteFile(path, data, allowed) // a device or a pipe cannot be replaced
	}
	target := path
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		target = resolved
	}
	scratch := filepath.Join(filepath.Dir(target), ".landfall-"+rand.Text())
	file, err := os.OpenFile(scratch, os.O_WRONLY|os.O_CREATE|os.O_EXCL, allowed)
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", path, errors.Unwrap(err))
	}
	if old != nil {
		err = file.Chmod(old.Mode().Perm() & (allowed | allowed>>2&0o111))
	}
	if err == nil {
		_, err = file.Write(data)
	}
	if err = errors.Join(err, file.Sync(), file.Close()); err == nil {
		err = os.Rename(scratch, target)
	}
	if err != nil {
		_ = os.Remove(scratch) // the first failure is the one to report
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	return nil
}
