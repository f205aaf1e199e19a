package plan

import (
	"bytes"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fluxcd/pkg/sourceignore"
	"github.com/fluxcd/pkg/sourceignore/gitignore"

	"landfall/internal/source"
)

// IgnoreFiles are the files of one name under a folder, in the format of .gitignore. They are not safe for concurrent use.
type IgnoreFiles struct {
	files      *source.FS
	root, name string
	byDir      map[string][]gitignore.Pattern
}

// NewIgnoreFiles reads each file when it is first needed.
func NewIgnoreFiles(files *source.FS, root, name string) IgnoreFiles {
	return IgnoreFiles{files, root, name, map[string][]gitignore.Pattern{}}
}

// Names returns a path under the root as a pattern takes it.
func (i IgnoreFiles) Names(path string) []string {
	if path == i.root {
		return nil
	}
	return strings.Split(source.Relative(i.root, path), "/")
}

// Patterns returns those of each file from the root down to a folder.
func (i IgnoreFiles) Patterns(dir string) []gitignore.Pattern {
	patterns, known := i.byDir[dir]
	if known {
		return patterns
	}
	if dir != i.root {
		patterns = slices.Clip(i.Patterns(filepath.Dir(dir)))
	}
	if file, err := i.files.Read(filepath.Join(dir, i.name)); err == nil {
		patterns = append(patterns, sourceignore.ReadPatterns(bytes.NewReader(file.Text), i.Names(dir))...)
	}
	i.byDir[dir] = patterns
	return patterns
}

// lacksIgnoredFile reports whether a unit fails for want of a file that git ignores. A script or its user then writes that before a build.
func (u *Unit) lacksIgnoredFile(files *source.FS, err error) bool {
	lack, ok := errors.AsType[*fs.PathError](err)
	if !ok || !errors.Is(lack, fs.ErrNotExist) || lack.Path == u.top || !source.Within(u.top, lack.Path) {
		return false
	}
	ignored := NewIgnoreFiles(files, u.top, ".gitignore")
	return sourceignore.NewMatcher(ignored.Patterns(filepath.Dir(lack.Path))).Match(ignored.Names(lack.Path), false)
}
