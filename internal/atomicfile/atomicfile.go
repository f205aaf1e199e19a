// Package atomicfile writes a file so that it is whole, old or new, whenever the process ends.
package atomicfile

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// scratchPrefix starts the name of a file that is being written, or whose writer was killed.
const scratchPrefix = ".landfall-"

// IsScratch reports whether a file's name is that of an unfinished write.
func IsScratch(name string) bool {
	return strings.HasPrefix(name, scratchPrefix) && filepath.Ext(name) == name
}

// Write replaces or creates a file. An existing file keeps its mode, and a link stays a link.
func Write(path string, data []byte) error { return write(path, nil, data, 0o666) }

// WritePrivate is Write for a file that only its owner may read.
func WritePrivate(path string, data []byte) error { return write(path, nil, data, 0o600) }

// Update is Write that refuses to undo a change: the file must still hold old, unless that is nil.
func Update(path string, old, data []byte) error { return write(path, old, data, 0o666) }

func write(path string, old, data []byte, allowed fs.FileMode) error {
	err := replace(path, old, data, allowed)
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		err = cause.Err // without the scratch file's name
	}
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	return nil
}

func replace(path string, old, data []byte, allowed fs.FileMode) error {
	existing, err := os.Stat(path)
	if err == nil && !existing.Mode().IsRegular() {
		return os.WriteFile(path, data, allowed) // a device or a pipe cannot be replaced
	}
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		path = resolved
	}
	scratch := filepath.Join(filepath.Dir(path), scratchPrefix+rand.Text())
	file, err := os.OpenFile(scratch, os.O_WRONLY|os.O_CREATE|os.O_EXCL, allowed)
	if err != nil {
		return err
	}
	if existing != nil {
		err = file.Chmod(existing.Mode().Perm() & (allowed | allowed>>2&0o111))
	}
	if err == nil {
		_, err = file.Write(data)
	}
	if err = cmp.Or(err, file.Sync(), file.Close()); err == nil && old != nil {
		if now, _ := os.ReadFile(path); !bytes.Equal(now, old) {
			err = errors.New("something else has changed the file meanwhile")
		}
	}
	if err == nil {
		err = os.Rename(scratch, path)
	}
	if err != nil {
		_ = os.Remove(scratch) // the first failure is the one to report
	}
	return err
}
