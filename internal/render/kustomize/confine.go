package kustomize

import (
	"errors"
	"path/filepath"

	"landfall/internal/manifest"
	"landfall/internal/source"
)

// ErrOutsideRepository marks a base that a Confined build does not read. It says nothing about the manifests.
var ErrOutsideRepository = errors.New("outside the repository")

// confine refuses a local folder that a Confined build may not read.
func (l *layer) confine(name, path string, at manifest.Position) error {
	if l.options.Confined && l.restricted && l.checkout == "" {
		if top, known := l.outermostWorkTree(l.dir); known && !source.Within(top, path) {
			return outsideRepository(name, at)
		}
	}
	return nil
}

func outsideRepository(name string, at manifest.Position) error {
	return manifest.Errorf(at, "%s lies %w", name, ErrOutsideRepository).
		WithHint("if you trust this repository, pass --load-restrictor LoadRestrictionsNone")
}

// outermostWorkTree returns the git work tree that holds a folder. Unlike source.Repository
// it goes on past a submodule, whose kustomizations may use the bases of its parent.
func (b *Builder) outermostWorkTree(dir string) (top string, known bool) {
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		found, err := b.resolve(filepath.Join(dir, ".git"))
		if err != nil {
			continue
		}
		// A submodule's .git is a file.
		top, known = dir, true
		if found.IsDir() {
			break
		}
	}
	return top, known
}

// mayReach reports whether a name may lead to a path outside the kustomization's folder.
func (l *layer) mayReach(name, path string) bool {
	if l.checkout != "" {
		return source.Within(l.checkout, path)
	}
	if top, known := l.options.Files.Repository(l.dir); known {
		return !l.restricted || source.Within(top, path)
	}
	return !l.restricted || !filepath.IsAbs(name) && path == l.absolute(name) // as far as a base could go
}
