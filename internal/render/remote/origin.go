package remote

import (
	"path/filepath"
	"strings"

	"landfall/internal/manifest"
)

// Origin names the repository whose checkout holds a path. It is empty for any
// other path, and for a nil Fetcher.
func (f *Fetcher) Origin(path string) string {
	origin, _ := f.split(path)
	return origin
}

// Describe renames a source that was read from a checkout: to its path in its
// repository, which becomes its Origin. So nobody takes it for a file to edit.
func (f *Fetcher) Describe(source *manifest.Source) {
	if origin, name := f.split(source.Name); origin != "" {
		source.Origin, source.Name = origin, name
	}
}

func (f *Fetcher) split(path string) (origin, inside string) {
	for dir := path; f != nil && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if origin, ok := f.origins.Load(dir); ok {
			return origin.(string), strings.TrimPrefix(filepath.ToSlash(path[len(dir):]), "/")
		}
	}
	return "", ""
}
