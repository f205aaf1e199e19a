package fix

import (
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

// A disk reads each file once, so that a plan rests on one version of it.
type disk struct {
	// allowed lists the files and folders in which fix may write.
	allowed []string
	read    once.Map[string, *yamledit.File]
}

func newDisk(paths []string, roots []*plan.Unit) *disk {
	allowed := map[string]bool{}
	for _, root := range roots {
		paths = append(paths, root.Flags.Values...)
	}
	for _, path := range paths {
		path = source.Resolved(path)
		if name := filepath.Base(path); name == render.ChartFile || slices.Contains(kustomize.FileNames(), name) { // it stands for its folder
			path = filepath.Dir(path)
		}
		allowed[path] = true
	}
	return &disk{allowed: slices.Collect(maps.Keys(allowed))}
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
	_, err := os.Lstat(path)
	return e[path] != nil || !errors.Is(err, fs.ErrNotExist)
}

// mayWrite is false for anything outside the paths that the user gave, also by way of a link.
func (d *disk) mayWrite(path string) bool {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		path = resolved
	}
	return slices.ContainsFunc(d.allowed, func(top string) bool { return source.Within(top, path) })
}
