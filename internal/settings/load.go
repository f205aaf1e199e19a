package settings

import (
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"

	"landfall/internal/manifest"
)

// Name is the file's name. It may also end in .yml.
const Name = ".landfall.yaml"

// Find reads the nearest settings file at or above a path, and stops at the top
// of the git repository. It returns nil if there is none.
func Find(path string) (*File, error) { return new(Finder).Find(path) }

// A Finder is Find for many paths: it reads each file once. It is safe for concurrent use.
type Finder struct {
	mu    sync.Mutex
	byDir map[string]*File
}

// Find is like the function Find.
func (f *Finder) Find(path string) (*File, error) {
	start, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.byDir == nil {
		f.byDir = map[string]*File{}
	}
	return f.find(start)
}

func (f *Finder) find(dir string) (file *File, err error) {
	if file, ok := f.byDir[dir]; ok {
		return file, nil
	}
	paths := []string{filepath.Join(dir, Name), filepath.Join(dir, ".landfall.yml")}
	if i := slices.IndexFunc(paths, exists); i >= 0 {
		file, err = Load(paths[i])
	} else if !exists(filepath.Join(dir, ".git")) && dir != filepath.Dir(dir) {
		file, err = f.find(filepath.Dir(dir))
	}
	if err == nil {
		f.byDir[dir] = file
	}
	return file, err
}

// Repository returns the top of the git repository that holds an absolute path.
// If there is none it returns the path itself, and false.
func Repository(path string) (string, bool) {
	for dir := path; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if exists(filepath.Join(dir, ".git")) {
			return dir, true
		}
	}
	return path, false
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// Load reads the settings file at an absolute path.
func Load(path string) (*File, error) {
	file := &File{Dir: filepath.Dir(path)}
	file.Repository, _ = Repository(file.Dir)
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
	file.tree = tree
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

// Locate gives an error about one of some values the position of that value, if this file holds it.
// It is for the values that only a later stage can judge, such as a profile's name.
func (f *File) Locate(err error, values ...string) error {
	fault, typed := errors.AsType[*manifest.Error](err)
	if f == nil || err == nil || typed && fault.At.Known() {
		return err
	}
	located := manifest.Errorf(manifest.Position{}, "%w", err)
	if typed {
		located.Hint = fault.Hint
	}
	for _, value := range values {
		if strings.Contains(located.Message, strconv.Quote(value)) {
			located.At = f.PositionOf(value)
		}
	}
	return located
}

// PositionOf returns the first place at which the file has a value, if it has it.
func (f *File) PositionOf(value string) (at manifest.Position) {
	if f == nil || f.tree == nil {
		return at
	}
	f.tree.Rewrite(func(node *manifest.Node) *manifest.Node {
		if !at.Known() && node.IsScalar() && node.Text == value {
			at = node.At
		}
		return node
	})
	return at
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
