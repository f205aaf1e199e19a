// Package atomicfile writes a file or a folder so that it is whole, old or new, whenever the
// process ends. The work is done under a scratch name beside the path, and then renamed. What a
// killed process leaves is removed by the next one that writes there.
package atomicfile

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// A Change is the new content of a file.
type Change struct {
	Path string
	// Old is what the file must still hold, so that nobody's change is undone. It is empty for a
	// file that is absent, and nil if anything may be replaced.
	Old []byte
	New []byte
}

// Update replaces or creates files. All are written out before the first is replaced, so a full
// disk changes none. An existing file keeps its mode and owner, and a link stays a link.
func Update(changes ...Change) error { return update(changes, fs.ModePerm) }

// Write is Update of one file, whatever it holds.
func Write(path string, data []byte) error { return Update(Change{Path: path, New: data}) }

// WritePrivate is Write for a file that only its owner may read. Where the system has unnamed
// files, the data has no name until all of it is on the disk.
func WritePrivate(path string, data []byte) error {
	return update([]Change{{Path: path, New: data}}, private)
}

const private fs.FileMode = 0o700

// Put puts a private file in place of whatever is at the path, a link too. It does not wait for the
// disk, so a power cut may damage the file.
func Put(path string, data []byte) error {
	d := &draft{target: path, scratch: scratchBeside(path)}
	defer d.discard()
	if err := os.WriteFile(d.scratch, data, 0o600); err != nil {
		return err
	}
	return d.publish()
}

func update(changes []Change, allowed fs.FileMode) error {
	folders := workplaces{}
	defer folders.leave()
	drafts := make([]*draft, len(changes))
	for i, change := range changes {
		drafts[i] = &draft{Change: change, allowed: allowed, folders: folders}
		defer drafts[i].discard()
	}
	for _, step := range []func(*draft) error{(*draft).write, (*draft).checkOld, (*draft).publish} {
		for _, d := range drafts {
			if err := step(d); err != nil {
				// The system's error is unwrapped, since it names the scratch file.
				return fmt.Errorf("cannot write %s: %w", d.Path, cmp.Or(errors.Unwrap(err), err))
			}
		}
	}
	return nil
}

// A draft is a change on its way to the disk.
type draft struct {
	Change
	allowed fs.FileMode // the most permissions that the file may have
	folders workplaces
	target  string   // Path, with its links followed; empty if it was written in place
	unnamed *os.File // the new content, unless it is in scratch
	scratch string   // empty while there is no such file
}

func (d *draft) write() error {
	existing, err := os.Stat(d.Path)
	if err == nil && !existing.Mode().IsRegular() {
		return os.WriteFile(d.Path, d.New, d.allowed) // a device or a pipe cannot be replaced
	}
	d.target, err = filepath.EvalSymlinks(d.Path)
	if err != nil {
		d.target = d.Path
	}
	d.folders.enter(filepath.Dir(d.target))
	if d.allowed == private { // an unnamed file must stay open, and Update may have thousands
		d.unnamed = openUnnamed(filepath.Dir(d.target))
	}
	if d.unnamed != nil {
		return d.fill(d.unnamed, existing)
	}
	d.scratch = scratchBeside(d.target)
	file, err := os.OpenFile(d.scratch, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666&d.allowed)
	if err != nil {
		return err
	}
	return cmp.Or(d.fill(file, existing), file.Close())
}

func (d *draft) fill(file *os.File, existing fs.FileInfo) error {
	if existing != nil {
		keepOwner(file, existing)
		if err := file.Chmod(existing.Mode().Perm() & d.allowed); err != nil {
			return err
		}
	}
	_, err := file.Write(d.New)
	return cmp.Or(err, file.Sync())
}

func (d *draft) checkOld() error {
	if d.Old == nil || d.target == "" {
		return nil
	}
	if now, _ := os.ReadFile(d.target); !bytes.Equal(now, d.Old) {
		return errors.New("something else has changed the file meanwhile")
	}
	return nil
}

func (d *draft) publish() error {
	if d.unnamed != nil {
		err := giveName(d.unnamed, d.target)
		if !errors.Is(err, fs.ErrExist) {
			return err
		}
		// Only a rename replaces a file, so the data has a scratch name from this call to the next.
		d.scratch = scratchBeside(d.target)
		if err := giveName(d.unnamed, d.scratch); err != nil {
			return err
		}
	}
	if d.scratch == "" {
		return nil
	}
	err := os.Rename(d.scratch, d.target)
	if err == nil {
		d.scratch = ""
	}
	return err
}

// discard reports nothing: the failure that led here is the one to report.
func (d *draft) discard() {
	if d.unnamed != nil {
		_ = d.unnamed.Close()
	}
	if d.scratch != "" {
		_ = os.Remove(d.scratch)
	}
}
