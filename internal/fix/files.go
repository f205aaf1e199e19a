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
	"landfall/internal/once"
)

// errNoPlace says that one way of landing a change does not apply.
var errNoPlace = errors.New("no file has a place for the change")

// edits holds the new contents of files, by absolute path. It is never changed in place.
type edits map[string]*yamledit.File

func (e edits) with(path string, file *yamledit.File) edits {
	changed := make(edits, len(e)+1)
	maps.Copy(changed, e)
	changed[path] = file
	return changed
}

func (e edits) contents() map[string][]byte {
	contents := make(map[string][]byte, len(e))
	for path, file := range e {
		contents[path] = file.Bytes()
	}
	return contents
}

// since lists the files that were edited after an earlier set of edits.
func (e edits) since(earlier edits) []string {
	var paths []string
	for path, file := range e {
		if earlier[path] != file {
			paths = append(paths, path)
		}
	}
	return paths
}

// fingerprint is equal for equal contents.
func (e edits) fingerprint() (sum [sha256.Size]byte) {
	hash := sha256.New()
	for _, path := range slices.Sorted(maps.Keys(e)) {
		fmt.Fprintf(hash, "%q %d\n%s", path, len(e[path].Bytes()), e[path].Bytes())
	}
	hash.Sum(sum[:0])
	return sum
}

// A disk reads each file once, so that a plan rests on one version of it.
type disk struct {
	// allowed lists the files and folders in which fix may write.
	allowed []string
	read    once.Map[string, *yamledit.File]
}

// open returns a file as it is after the edits, if fix may change it.
func (d *disk) open(e edits, path string) (*yamledit.File, error) {
	if file := e[path]; file != nil {
		return file, nil
	}
	return d.read.Do(path, func() (*yamledit.File, error) { return d.parse(path) })
}

func (d *disk) parse(path string) (*yamledit.File, error) {
	if !d.mayWrite(path) {
		return nil, errNoPlace
	}
	source, err := manifest.ReadFile(path)
	if err != nil {
		return nil, err
	}
	file, err := yamledit.Parse(source.Text)
	if err != nil {
		return nil, manifest.Errorf(fileAt(path), "%w", err)
	}
	for i := range file.Len(nil) {
		if file.Has(yamledit.Path{fmt.Sprint(i), "sops", "mac"}) {
			return nil, manifest.Errorf(fileAt(path), "the file is encrypted, so it is left alone")
		}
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
		// A file that cannot be opened was edited only by being made.
		switch before, err := d.open(nil, path); {
		case err != nil:
			created = append(created, File{Path: path, After: e[path].Bytes()})
		case !bytes.Equal(before.Bytes(), e[path].Bytes()):
			changed = append(changed, File{path, before.Bytes(), e[path].Bytes()})
		}
	}
	return append(created, changed...)
}
