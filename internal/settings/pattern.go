package settings

import (
	"path"
	"path/filepath"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"landfall/internal/manifest"
	"landfall/internal/source"
)

// maxAlternatives bounds a pattern's cost, which each {a,b,c} multiplies by its number of words.
const maxAlternatives = 4096

func checkPattern(pattern string, at manifest.Position) error {
	if !doublestar.ValidatePattern(pattern) {
		return manifest.Errorf(at, "%q is not a usable pattern", pattern).WithHint("use *, ** and ?, and close each [ and {")
	}
	alternatives := 1
	for _, group := range strings.Split(pattern, "{")[1:] {
		alternatives *= max(strings.Count(group, ",")+1, 2)
		if alternatives > maxAlternatives {
			return manifest.Errorf(at, "the braces of this pattern stand for more than %d patterns", maxAlternatives).
				WithHint("use * in place of a list of words, or write several entries")
		}
	}
	return nil
}

// matches reports whether the pattern names the file or a folder above it. As in .gitignore, it may start with a slash.
func (f *File) matches(pattern, file string) bool {
	if !source.Within(f.Dir, file) {
		return false
	}
	relative := source.Relative(f.Dir, file)
	pattern = path.Clean(strings.TrimPrefix(filepath.ToSlash(pattern), "/"))
	return pattern == "." || doublestar.MatchUnvalidated(pattern, relative) || doublestar.MatchUnvalidated(pattern+"/**", relative)
}
