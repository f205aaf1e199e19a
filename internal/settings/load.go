package settings

import (
	"errors"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"landfall/internal/manifest"
	"landfall/internal/once"
	"landfall/internal/source"
)

// Name is the file's usual name.
const (
	Name      = ".landfall.yaml"
	otherName = ".landfall.yml"
)

// Find reads the nearest settings file at or above a path, and stops at the top
// of the git repository. It returns nil if there is none.
func Find(path string) (*File, error) { return NewFinder(source.Disk(nil)).Find(path) }

// A Finder is Find for many paths: it reads each file once. It is safe for concurrent use.
type Finder struct {
	files *source.FS
	byDir once.Map[string, *File]
}

// NewFinder returns a Finder of the settings among some files.
func NewFinder(files *source.FS) *Finder { return &Finder{files: files} }

// Find is like the function Find.
func (f *Finder) Find(path string) (*File, error) {
	dir, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	return f.byDir.Do(dir, func() (*File, error) {
		names := slices.DeleteFunc([]string{filepath.Join(dir, Name), filepath.Join(dir, otherName)}, func(name string) bool { return !f.files.Exists(name) })
		switch {
		case len(names) > 1:
			return nil, manifest.Errorf(manifest.WholeFile(names[1]), "this folder has %s too", Name).WithHint("keep all settings in one")
		case len(names) == 1:
			return load(f.files, names[0])
		case f.files.IsTop(dir) || dir == filepath.Dir(dir):
			return nil, nil
		}
		return f.Find(filepath.Dir(dir))
	})
}

// load reads the settings file at an absolute path.
func load(files *source.FS, path string) (*File, error) {
	file := &File{Dir: filepath.Dir(path), files: files}
	file.repository, _ = files.Repository(file.Dir)
	if !file.Holds(path) {
		return nil, manifest.Errorf(manifest.WholeFile(path), "a link that leaves the repository").
			WithHint("keep the settings in the repository itself")
	}
	text, err := files.Read(path)
	if err == nil {
		err = file.parse(text)
	}
	if err != nil {
		return nil, err
	}
	return file, nil
}

// Holds reports whether an absolute path stays inside the file's repository, links included.
func (f *File) Holds(path string) bool {
	if !source.Within(f.repository, path) {
		return false
	}
	target, err := f.files.Resolve(path)
	if err != nil {
		return true // nothing is there to read; whoever tries will say so
	}
	return source.Within(source.Resolved(f.repository), target.Path)
}

func (f *File) parse(source *manifest.Source) error {
	documents, err := manifest.Parse(source)
	if err != nil || len(documents) == 0 {
		return err
	}
	if len(documents) > 1 {
		return manifest.Errorf(documents[1].At, "a second document").WithHint("keep all settings in one")
	}
	f.tree = documents[0].AsYAML12()
	if err := checkVersion(f.tree); err != nil {
		return err
	}
	if err := decode(f.tree, reflect.ValueOf(f).Elem()); err != nil {
		return err
	}
	return f.validate()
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
