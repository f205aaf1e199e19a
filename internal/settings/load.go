package settings

import (
	"os"
	"path/filepath"
	"reflect"

	"landfall/internal/manifest"
)

// Name is the file's name. It may also end in .yml.
const Name = ".landfall.yaml"

// Find reads the nearest settings file at or above a path, and stops at the top
// of the git repository. It returns nil if there is none.
func Find(path string) (*File, error) {
	start, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	for dir := start; ; dir = filepath.Dir(dir) {
		for _, name := range []string{Name, ".landfall.yml"} {
			if exists(filepath.Join(dir, name)) {
				return Load(filepath.Join(dir, name))
			}
		}
		if exists(filepath.Join(dir, ".git")) || dir == filepath.Dir(dir) {
			return nil, nil
		}
	}
}

// Repository returns the top of the git repository that holds a folder, or else the folder itself.
func Repository(folder string) string {
	for dir := folder; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if exists(filepath.Join(dir, ".git")) {
			return dir
		}
	}
	return folder
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// Load reads the settings file at an absolute path.
func Load(path string) (*File, error) {
	file := &File{Dir: filepath.Dir(path)}
	file.Repository = Repository(file.Dir)
	if !file.Holds(path) {
		return nil, manifest.Errorf(manifest.NewSource(path, nil).At(0, 0), "a link that leaves the repository").
			WithHint("keep the settings in the repository itself")
	}
	source, err := manifest.ReadFile(path)
	if err != nil {
		return nil, err
	}
	documents, err := manifest.Parse(source)
	if err != nil || len(documents) == 0 {
		return file, err
	}
	if len(documents) > 1 {
		return nil, manifest.Errorf(documents[1].At, "a second document").WithHint("keep all settings in one")
	}
	tree := documents[0]
	if err := checkVersion(tree); err != nil {
		return nil, err
	}
	if err := decode(tree, reflect.ValueOf(file).Elem()); err != nil {
		return nil, err
	}
	if err := file.validate(tree); err != nil {
		return nil, err
	}
	return file, nil
}

// checkVersion comes before all else: a newer format may have keys that are unknown here.
func checkVersion(tree *manifest.Node) error {
	node := tree.Get("version")
	if version, ok := node.Int(); ok && (version < 1 || version > Version) {
		return manifest.Errorf(node.At, "this release reads settings of version %d, not %d", Version, version).
			WithHint("upgrade landfall")
	}
	return nil
}

// Holds reports whether an absolute path stays inside the repository, links included.
func (f *File) Holds(path string) bool {
	inside := func(top, path string) bool {
		relative, err := filepath.Rel(top, path)
		return err == nil && filepath.IsLocal(relative)
	}
	if !inside(f.Repository, path) {
		return false
	}
	target, err := filepath.EvalSymlinks(path)
	if err != nil {
		return true // nothing is there to read; whoever tries will say so
	}
	top, err := filepath.EvalSymlinks(f.Repository)
	return err == nil && inside(top, target)
}
