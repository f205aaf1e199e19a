package edit

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"

	"sigs.k8s.io/kustomize/api/types"

	"landfall/internal/manifest"
	"landfall/internal/render/remote"
)

func (f *File) list(field string) *[]string {
	return map[string]*[]string{
		"resources": &f.fields.Resources, "components": &f.fields.Components, "transformers": &f.fields.Transformers,
		"generators": &f.fields.Generators, "buildMetadata": &f.fields.BuildMetadata,
	}[field]
}

// AddPaths adds to a list such as resources the files that patterns match, or remote bases.
func (f *File) AddPaths(field string, patterns []string) error {
	for _, pattern := range patterns {
		paths, err := glob(pattern)
		if _, isBase := remote.ParseBase(pattern); len(paths) == 0 && (isBase || remote.IsURL(pattern)) {
			paths, err = []string{pattern}, nil
		}
		if err != nil {
			return err
		}
		f.Add(field, slices.DeleteFunc(paths, func(path string) bool { return path == f.path }))
	}
	return nil
}

// glob matches a pattern to files. As in a shell, "*" skips hidden files.
func glob(pattern string) ([]string, error) {
	paths, err := filepath.Glob(pattern)
	if filepath.Base(pattern)[0] != '.' {
		paths = slices.DeleteFunc(paths, func(path string) bool { return filepath.Base(path)[0] == '.' })
	}
	if err == nil && len(paths) == 0 {
		err = fmt.Errorf("%s matches no file or folder", pattern)
	}
	return paths, err
}

// AddDetected adds to resources the files that hold objects. With recursive it
// goes into folders, and adds those that have a kustomization as a whole.
func (f *File) AddDetected(recursive bool) error {
	return filepath.WalkDir(".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || path == ".":
			return err
		case !entry.IsDir():
			if holdsObjects(path) {
				f.Add("resources", []string{filepath.ToSlash(path)})
			}
			return nil
		case recursive && len(existing(path)) == 0:
			return nil
		case recursive:
			f.Add("resources", []string{filepath.ToSlash(path)})
		}
		return filepath.SkipDir
	})
}

func holdsObjects(path string) bool {
	source, err := manifest.ReadFile(path)
	if err != nil {
		return false
	}
	objects, err := manifest.ReadObjects(source)
	return err == nil && len(objects) > 0
}

// Add adds to a list the items that it lacks.
func (f *File) Add(field string, items []string) {
	list := f.list(field)
	for _, item := range items {
		if !slices.Contains(*list, item) {
			*list = append(*list, item)
		}
	}
}

// Remove removes from a list the items that match any of the patterns.
func (f *File) Remove(field string, patterns []string) error {
	list := f.list(field)
	for _, pattern := range patterns {
		if _, err := filepath.Match(pattern, ""); err != nil {
			return fmt.Errorf("%q: %w", pattern, err)
		}
		*list = slices.DeleteFunc(*list, func(item string) bool {
			matched, _ := filepath.Match(pattern, item)
			return matched
		})
	}
	return nil
}

// Clear empties a list.
func (f *File) Clear(field string) { *f.list(field) = nil }

// A Patch is an entry of patches.
type Patch struct {
	Path, Text string
	Target     types.Selector
}

func (p Patch) entry() (*types.Patch, error) {
	if (p.Path == "") == (p.Text == "") {
		return nil, errors.New("give either --path or --patch")
	}
	entry := &types.Patch{Path: p.Path, Patch: p.Text}
	if p.Target != (types.Selector{}) {
		entry.Target = &p.Target
	}
	return entry, nil
}

// AddPatch adds a patch, unless the same one is there.
func (f *File) AddPatch(patch Patch) error {
	entry, err := patch.entry()
	if err == nil && !slices.ContainsFunc(f.fields.Patches, entry.Equals) {
		f.fields.Patches = append(f.fields.Patches, *entry)
	}
	return err
}

// RemovePatch removes the patches that are the same as this one.
func (f *File) RemovePatch(patch Patch) error {
	entry, err := patch.entry()
	if err == nil {
		f.fields.Patches = slices.DeleteFunc(f.fields.Patches, entry.Equals)
	}
	return err
}
