package source

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// Resolved spells a path as units and sources do: absolute, with its links followed if it exists on the disk.
func Resolved(path string) string {
	if full, err := filepath.Abs(path); err == nil {
		path = full
	}
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	return path
}

// Within reports whether a clean path is a folder or lies under it.
func Within(folder, path string) bool {
	rest, ok := strings.CutPrefix(path, folder)
	return ok && folder != "" && (rest == "" || os.IsPathSeparator(rest[0]) || os.IsPathSeparator(folder[len(folder)-1]))
}

// Relative returns a path from a folder that holds it, with slashes.
func Relative(folder, path string) string {
	relative, err := filepath.Rel(folder, path)
	if err != nil {
		return path
	}
	return filepath.ToSlash(relative)
}

// Repository returns the top of the git repository on the disk that holds an absolute path.
// If there is none it returns the path itself, and false.
func Repository(path string) (string, bool) { return Disk(nil).Repository(path) }

// Repository is the function of that name, for these files.
func (f *FS) Repository(path string) (string, bool) {
	for dir := path; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if f.IsTop(dir) {
			return dir, true
		}
	}
	return path, false
}

// IsTop reports whether a folder is the top of a git repository.
func (f *FS) IsTop(dir string) bool { return f.Exists(filepath.Join(dir, ".git")) }

// Walk visits all under a folder, in the order of names, and a folder before what it holds.
// visit may return fs.SkipDir for a folder. Links are not followed, and .git is left out.
func (f *FS) Walk(dir string, visit func(Entry) error) error {
	entries, err := f.List(dir)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if entry.Name() == ".git" {
			continue
		}
		err := visit(entry)
		if err == nil && entry.IsDir() {
			err = f.Walk(entry.Path, visit)
		}
		if err != nil && err != fs.SkipDir { //nolint:errorlint // it is never wrapped
			return err
		}
	}
	return nil
}
