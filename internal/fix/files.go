package fix

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"landfall/internal/fix/yamledit"
	"landfall/internal/manifest"
)

// errNoPlace says that one way of landing a change does not apply.
var errNoPlace = errors.New("no file has a place for the change")

// edits holds the new contents of files, by absolute path. It is never changed in place.
type edits map[string][]byte

func (e edits) with(path string, file *yamledit.File) edits {
	changed := edits{}
	maps.Copy(changed, e)
	changed[path] = file.Bytes()
	return changed
}

// fingerprint is equal for equal contents.
func (e edits) fingerprint() (sum [sha256.Size]byte) {
	hash := sha256.New()
	for _, path := range slices.Sorted(maps.Keys(e)) {
		fmt.Fprintf(hash, "%q %q\n", path, e[path])
	}
	hash.Sum(sum[:0])
	return sum
}

// A disk reads each file once, so that a plan rests on one version of it.
type disk struct {
	// allowed lists the files and folders in which fix may write.
	allowed []string
	read    map[string][]byte
}

// open parses a file as it is after the edits, if fix may change it.
func (d *disk) open(e edits, path string) (*yamledit.File, error) {
	if !d.mayWrite(path) {
		return nil, errNoPlace
	}
	file, err := d.parse(e, path)
	if err != nil {
		return nil, err
	}
	for i := range file.Len(nil) {
		if file.Has(yamledit.Path{fmt.Sprint(i), "sops", "mac"}) {
			return nil, manifest.Errorf(fileAt(path), "the file is encrypted, so it is left alone")
		}
	}
	return file, nil
}

func (d *disk) parse(e edits, path string) (*yamledit.File, error) {
	text, ok := e[path]
	if !ok {
		if text, ok = d.read[path]; !ok {
			source, err := manifest.ReadFile(path)
			if err != nil {
				return nil, err
			}
			text, d.read[path] = source.Text, source.Text
		}
	}
	file, err := yamledit.Parse(text)
	if err != nil {
		return nil, manifest.Errorf(fileAt(path), "%w", err)
	}
	return file, nil
}

func (d *disk) exists(e edits, path string) bool {
	_, err := os.Lstat(path)
	return e[path] != nil || !errors.Is(err, fs.ErrNotExist)
}

// mayWrite is false for anything outside the paths that the user gave, also by way of a link.
func (d *disk) mayWrite(path string) bool {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		path = resolved
	}
	return slices.ContainsFunc(d.allowed, func(top string) bool { return within(path, top) })
}

func within(path, top string) bool {
	relative, err := filepath.Rel(top, path)
	return err == nil && filepath.IsLocal(relative)
}

func fileAt(path string) manifest.Position { return manifest.NewSource(path, nil).At(0, 0) }

// changed lists the files that differ between two sets of edits, of which the second came later.
func (d *disk) changed(before, after edits) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(after)), func(path string) bool {
		old, edited := before[path]
		if !edited {
			old = d.read[path]
		}
		return bytes.Equal(old, after[path])
	})
}

// A File is one file that a plan changes.
type File struct {
	Path string
	// Before is nil for a new file.
	Before, After []byte
}

// files lists new files first, so that no file names one that is not yet written.
func (d *disk) files(e edits) []File {
	var created, changed []File
	for _, path := range slices.Sorted(maps.Keys(e)) {
		switch before, existed := d.read[path]; {
		case !existed:
			created = append(created, File{Path: path, After: e[path]})
		case !bytes.Equal(before, e[path]):
			changed = append(changed, File{path, append([]byte{}, before...), e[path]})
		}
	}
	return append(created, changed...)
}
