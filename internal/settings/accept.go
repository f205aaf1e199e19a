package settings

import (
	"github.com/bmatcuk/doublestar/v4"

	"landfall/internal/finding"
)

// Accepts returns the first entry that accepts a finding of the root at an absolute path, or nil.
func (f *File) Accepts(found finding.Finding, root string) *Acceptance {
	if f == nil {
		return nil
	}
	like := func(pattern, name string) bool { return pattern == "" || doublestar.MatchUnvalidated(pattern, name) }
	for i, entry := range f.Accept {
		if entry.Rule == string(found.Rule) &&
			like(entry.Object, found.Object) && like(entry.Task, found.Task) && like(entry.Container, found.Container) &&
			(entry.Path == "" || f.matches(entry.Path, root) || f.matches(entry.Path, found.At.File())) {
			return &f.Accept[i]
		}
	}
	return nil
}
