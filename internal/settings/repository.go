package settings

import (
	"os"
	"path/filepath"
)

// Repository returns the top of the git repository that holds an absolute path.
// If there is none it returns the path itself, and false.
func Repository(path string) (string, bool) {
	for dir := path; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if isTop(dir) {
			return dir, true
		}
	}
	return path, false
}

func isTop(dir string) bool { return exists(filepath.Join(dir, ".git")) }

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// Resolved spells a path as roots and sources do: absolute, with its links followed if it exists.
func Resolved(path string) string {
	if full, err := filepath.Abs(path); err == nil {
		path = full
	}
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	return path
}

// Within returns a path relative to a folder, and whether it is that folder or lies under it.
func Within(folder, path string) (string, bool) {
	relative, err := filepath.Rel(folder, path)
	return relative, err == nil && filepath.IsLocal(relative)
}

// Holds reports whether an absolute path stays inside the file's repository, links included.
func (f *File) Holds(path string) bool {
	if _, inside := Within(f.repository, path); !inside {
		return false
	}
	target, err := filepath.EvalSymlinks(path)
	if err != nil {
		return true // nothing is there to read; whoever tries will say so
	}
	_, inside := Within(Resolved(f.repository), target)
	return inside
}
