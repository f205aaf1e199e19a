package sops

import (
	"regexp"
	"strings"
	"sync"

	"landfall/internal/manifest"
)

const conflictStart = "<<<<<<<"

var sealLines = sync.OnceValues(func() (lastModified, mac *regexp.Regexp) {
	return regexp.MustCompile(`^\s*"?(sops_)?lastmodified"?\s*[:=]\s*["']?\d{4}-`), regexp.MustCompile(`^\s*"?(sops_)?mac"?\s*[:=]\s*"?ENC\[`)
})

// A conflict is the lines between git's markers.
type conflict struct {
	line               int
	ours, base, theirs []string
}

// ResolveConflicts returns a source without the conflict markers that git has left in it. Two edits
// of a file always conflict in its MAC and time, where either side will do for a file that is then
// sealed again. Other lines are resolved if the markers hold the base, and only one side changed them.
func ResolveConflicts(source *manifest.Source) (*manifest.Source, error) {
	var resolved []string
	var open *conflict
	side, number := &resolved, 0
	for line := range strings.Lines(string(source.Text)) {
		number++
		switch {
		case open == nil && strings.HasPrefix(line, conflictStart):
			open = &conflict{line: number}
			side = &open.ours
		case open != nil && strings.HasPrefix(line, "|||||||"):
			side = &open.base
		case open != nil && strings.HasPrefix(line, "======="):
			side = &open.theirs
		case open != nil && strings.HasPrefix(line, ">>>>>>>"):
			var ok bool
			resolved, ok = open.appendResolved(resolved)
			if !ok {
				return nil, open.unresolved(source)
			}
			open, side = nil, &resolved
		default:
			*side = append(*side, line)
		}
	}
	if open != nil {
		return nil, open.unresolved(source)
	}
	return manifest.NewSource(source.Name, []byte(strings.Join(resolved, ""))), nil
}

func (c *conflict) appendResolved(lines []string) (resolved []string, ok bool) {
	if len(c.ours) != len(c.theirs) {
		return nil, false
	}
	lastModified, mac := sealLines()
	hasBase := len(c.base) == len(c.ours)
	for i, ours := range c.ours {
		theirs := c.theirs[i]
		followsTime := len(lines) > 0 && lastModified.MatchString(lines[len(lines)-1])
		switch {
		case lastModified.MatchString(ours) && lastModified.MatchString(theirs), followsTime && mac.MatchString(ours) && mac.MatchString(theirs):
			lines = append(lines, ours)
		case ours == theirs, hasBase && theirs == c.base[i]:
			lines = append(lines, ours)
		case hasBase && ours == c.base[i]:
			lines = append(lines, theirs)
		default:
			return nil, false
		}
	}
	return lines, true
}

func (c *conflict) unresolved(source *manifest.Source) error {
	hint := "keep the lines that you want and remove its markers, then run this again"
	if c.base == nil {
		hint = "run `git checkout --conflict=diff3` on the file, which shows what each side changed, and then this again; or " + hint
	}
	return manifest.Errorf(source.At(0, 0), "cannot tell which side of the merge conflict on line %d is meant", c.line).WithHint("%s", hint)
}
