// Package atomicfile writes a file or a folder so that it is whole, old or new, whenever the
// process ends. The work is done under a scratch name beside the path, and then renamed.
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

const scratchPrefix = ".landfall-"

func scratchBeside(path string) string {
	return filepath.Join(filepath.Dir(path), scratchPrefix+rand.Text())
}

// IsScratch reports whether a name is that of a write that is under way, or whose writer was killed.
func IsScratch(name string) bool {
	return strings.HasPrefix(name, scratchPrefix) && filepath.Ext(name) == name
}

// Write replaces or creates a file. An existing file keeps its mode and owner, and a link stays a link.
func Write(path string, data []byte) error { return Update(path, nil, data) }

// Update is Write that refuses to undo a change: the file must still hold old, unless that is nil.
func Update(path string, old, data []byte) error {
	return explain(path, replace(path, old, data, fs.ModePerm))
}

// WritePrivate is Write for a file that only its owner may read.
func WritePrivate(path string, data []byte) error {
	return explain(path, replace(path, nil, data, 0o700))
}

// Put puts a private file in place of whatever is at the path, a link too. It does not wait for the
// disk, so a power cut may damage the file.
func Put(path string, data []byte) error {
	scratch := scratchBeside(path)
	return explain(path, finish(scratch, path, os.WriteFile(scratch, data, 0o600)))
}

// explain names the path in place of the scratch file.
func explain(path string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("cannot write %s: %w", path, cmp.Or(errors.Unwrap(err), err))
}

// replace gives the file at most the allowed permissions.
func replace(path string, old, data []byte, allowed fs.FileMode) error {
	existing, err := os.Stat(path)
	if err == nil && !existing.Mode().IsRegular() {
		return os.WriteFile(path, data, allowed) // a device or a pipe cannot be replaced
	}
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		path = resolved
	}
	scratch := scratchBeside(path)
	err = create(scratch, data, allowed, existing)
	if err == nil && old != nil {
		if now, _ := os.ReadFile(path); !bytes.Equal(now, old) {
			err = errors.New("something else has changed the file meanwhile")
		}
	}
	return finish(scratch, path, err)
}

// create writes a new file, with the mode and owner of the one that it will replace, if there is one.
func create(path string, data []byte, allowed fs.FileMode, existing fs.FileInfo) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666&allowed)
	if err != nil {
		return err
	}
	if existing != nil {
		keepOwner(file, existing)
		err = file.Chmod(existing.Mode().Perm() & allowed)
	}
	if err == nil {
		_, err = file.Write(data)
	}
	return cmp.Or(err, file.Sync(), file.Close())
}

// finish gives the scratch file its name, or removes it if its writing has failed.
func finish(scratch, path string, err error) error {
	if err == nil {
		err = os.Rename(scratch, path)
	}
	if err != nil {
		_ = os.Remove(scratch) // the first failure is the one to report
	}
	return err
}
