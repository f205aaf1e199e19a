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
	return replacement{old: old, allowed: fs.ModePerm}.write(path, data)
}

// WritePrivate is Write for a file that only its owner may read.
func WritePrivate(path string, data []byte) error {
	return replacement{allowed: 0o700}.write(path, data)
}

// WriteUnsynced is WritePrivate that does not wait for the disk, so a power cut may damage the file.
func WriteUnsynced(path string, data []byte) error {
	return replacement{allowed: 0o700, unsynced: true}.write(path, data)
}

// A replacement is the way in which a file is written.
type replacement struct {
	old      []byte
	allowed  fs.FileMode // the permissions that the file may have at most
	unsynced bool
}

func (r replacement) write(path string, data []byte) error {
	err := r.replace(path, data)
	if err == nil {
		return nil
	}
	// The system's errors are unwrapped, since they name the scratch file.
	return fmt.Errorf("cannot write %s: %w", path, cmp.Or(errors.Unwrap(err), err))
}

func (r replacement) replace(path string, data []byte) error {
	existing, err := os.Stat(path)
	if err == nil && !existing.Mode().IsRegular() {
		return os.WriteFile(path, data, r.allowed) // a device or a pipe cannot be replaced
	}
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		path = resolved
	}
	scratch := scratchBeside(path)
	err = r.create(scratch, data, existing)
	if err == nil && r.old != nil {
		if now, _ := os.ReadFile(path); !bytes.Equal(now, r.old) {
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

// create writes a new file, with the mode and owner of the one that it will replace, if there is one.
func (r replacement) create(path string, data []byte, existing fs.FileInfo) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666&r.allowed)
	if err != nil {
		return err
	}
	if existing != nil {
		keepOwner(file, existing)
		err = file.Chmod(existing.Mode().Perm() & r.allowed)
	}
	if err == nil {
		_, err = file.Write(data)
	}
	if err == nil && !r.unsynced {
		err = file.Sync()
	}
	return cmp.Or(err, file.Close())
}
