package fix

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"landfall/internal/fix/yamledit"
	"landfall/internal/manifest"
	"landfall/internal/once"
	"landfall/internal/plan"
	"landfall/internal/render"
	"landfall/internal/render/kustomize"
	"landfall/internal/source"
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
	slices.Sort(paths)
	return paths
}

// fingerprint is equal for equal edits on top of the same earlier ones.
func (e edits) fingerprint(earlier edits) (sum [sha256.Size]byte) {
	hash := sha256.New()
	for _, path := range e.since(earlier) {
		fmt.Fprintf(hash, "%q %d\n%s", path, len(e[path].Bytes()), e[path].Bytes())
	}
	hash.Sum(sum[:0])
	return sum
}

// A disk gives each file as the check has read it, so that a plan rests on one version of it.
type disk struct {
	// allowed lists the files and folders in which fix may write.
	allowed []string
	checked *source.FS
	read    once.Map[string, *yamledit.File]
}

func newDisk(checked *source.FS, paths []string, units []*plan.Unit) *disk {
	allowed := map[string]bool{}
	for _, unit := range units {
		paths = append(paths, unit.Flags.Values...)
	}
	for _, path := range paths {
		path = source.Resolved(path)
		if name := filepath.Base(path); name == render.ChartFile || slices.Contains(kustomize.FileNames(), name) { // it stands for its folder
			path = filepath.Dir(path)
		}
		allowed[path] = true
	}
	return &disk{checked: checked, allowed: slices.Collect(maps.Keys(allowed))}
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
	text, err := d.checked.Read(path)
	if err != nil {
		return nil, err
	}
	file, err := yamledit.Parse(text.Text)
	if err != nil {
		return nil, manifest.Errorf(manifest.WholeFile(path), "%w", err)
	}
	for i := range file.Len(nil) {
		if file.Has(yamledit.Path{fmt.Sprint(i), "sops", "mac"}) {
			return nil, manifest.Errorf(manifest.WholeFile(path), "the file is encrypted, so it is left alone")
		}
	}
	return file, nil
}

func (d *disk) exists(e edits, path string) bool {
	// A link that leads nowhere takes a name too.
	return e[path] != nil || d.checked.Exists(path) || slices.Contains(d.checked.Names(filepath.Dir(path)), filepath.Base(path))
}

// mayWrite is false for anything outside the paths that the user gave, also by way of a link.
func (d *disk) mayWrite(path string) bool {
	if entry, err := d.checked.Resolve(path); err == nil {
		path = entry.Path
	}
	return slices.ContainsFunc(d.allowed, func(top string) bool { return source.Within(top, path) })
}
