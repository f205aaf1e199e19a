package sops

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"landfall/internal/manifest"
)

// Scope says which values of a file are encrypted.
type Scope struct {
	Setting string // one of scopeSettings
	Pattern string
}

var (
	scopeSettings = []string{
		"unencrypted_suffix", "encrypted_suffix", "unencrypted_regex", "encrypted_regex",
		"unencrypted_comment_regex", "encrypted_comment_regex",
	}
	defaultScope = Scope{Setting: "unencrypted_suffix", Pattern: "_unencrypted"}

	// patterns holds compiled expressions by their text: a tree's files share a few.
	patterns sync.Map
)

func (s Scope) String() string { return s.Setting + ": " + s.Pattern }

// readScope finds the one scope among a rule's or a file's settings.
func readScope(at manifest.Position, setting func(name string) string) (Scope, error) {
	var scope Scope
	for _, name := range scopeSettings {
		pattern := setting(name)
		if pattern != "" && scope.Setting != "" {
			return Scope{}, manifest.Errorf(at, "both %s and %s are set", scope.Setting, name).WithHint("keep one of them")
		}
		if pattern != "" {
			scope = Scope{Setting: name, Pattern: pattern}
		}
	}
	if scope.Setting == "" {
		return defaultScope, nil
	}
	return scope, nil
}

func (s Scope) matcher() (func(string) bool, error) {
	if strings.HasSuffix(s.Setting, "_suffix") {
		return func(key string) bool { return strings.HasSuffix(key, s.Pattern) }, nil
	}
	compiled, ok := patterns.Load(s.Pattern)
	if !ok {
		expression, err := regexp.Compile(s.Pattern)
		if err != nil {
			return func(string) bool { return false }, fmt.Errorf("%s is not a regular expression: %w", s.Setting, err)
		}
		compiled, _ = patterns.LoadOrStore(s.Pattern, expression)
	}
	return compiled.(*regexp.Regexp).MatchString, nil
}

// covers returns the test of whether a leaf is encrypted. As in sops, an expression that does not
// compile matches nothing; a rule with one is refused when it is read.
func (s Scope) covers() func(leaf item, at leafSite) bool {
	matches, _ := s.matcher()
	marksSecrets := strings.HasPrefix(s.Setting, "encrypted_")
	byComment := strings.HasSuffix(s.Setting, "_comment_regex")
	return func(leaf item, at leafSite) bool {
		subjects := at.path
		if byComment {
			subjects = at.comments
			if marksSecrets && leaf.kind == commentItem {
				subjects = subjects[:len(subjects)-1] // the marker itself must stay readable
			}
		}
		return slices.ContainsFunc(subjects, matches) == marksSecrets
	}
}
