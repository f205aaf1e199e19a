package settings

import (
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"landfall/internal/finding"
	"landfall/internal/manifest"
)

// An Acceptance silences findings that the repository has decided to live with.
// A field that is not set matches everything.
type Acceptance struct {
	Rule      string `json:"rule"`
	Object    string `json:"object"` // a pattern for Kind/namespace/name
	Task      string `json:"task"`
	Container string `json:"container"`
	Path      string `json:"path"` // a pattern for the root, or for the file that the finding points to
	Reason    string `json:"reason"`

	At manifest.Position `json:"-"`
}

// Validate checks that the entry names a rule and gives its reason.
func (a *Acceptance) Validate() error {
	if rules := finding.RuleNames(); !slices.Contains(rules, a.Rule) {
		return manifest.Errorf(a.At, "an accepted finding needs a rule, and %q is none", a.Rule).
			WithHint("landfall explain lists the rules").Suggest(a.Rule, rules)
	}
	if strings.TrimSpace(a.Reason) == "" {
		return manifest.Errorf(a.At, "an accepted finding needs a reason").WithHint("add reason: and say why this is safe")
	}
	for _, pattern := range []string{a.Object, a.Task, a.Container, a.Path} {
		if err := checkPattern(pattern, a.At); err != nil {
			return err
		}
	}
	return nil
}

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
