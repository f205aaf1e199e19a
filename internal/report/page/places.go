package page

import (
	"path/filepath"
	"regexp"
	"strings"
	"sync"

	"landfall/internal/manifest"
)

// Path returns a local path relative to Dir, unless it is far from there.
func (p *Page) Path(name string) string {
	relative, err := filepath.Rel(p.layout.Dir, name)
	if !filepath.IsAbs(name) || err != nil || strings.HasPrefix(filepath.ToSlash(relative), "../../../") {
		return name
	}
	return filepath.ToSlash(relative)
}

// File returns the name of a position's file.
func (p *Page) File(at manifest.Position) string {
	if IsLocal(at) {
		return p.Path(at.File())
	}
	return at.File()
}

// Place returns "file:line:column".
func (p *Page) Place(at manifest.Position) string {
	return p.File(at) + strings.TrimPrefix(at.String(), at.File())
}

var manifestPath = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\S*(\.ya?ml|\.json|:\d+)\b`) })

// Prose shortens the paths of manifests in a sentence. It leaves other paths
// alone, since a container may well have a folder that is named like Dir.
func (p *Page) Prose(text string) string {
	text = p.Redacted(text)
	prefix := p.layout.Dir + string(filepath.Separator)
	if p.layout.Dir == "" || !strings.Contains(text, prefix) {
		return text
	}
	parts := strings.Split(text, prefix)
	for i, part := range parts[1:] {
		startsWord := parts[i] == "" || strings.ContainsAny(parts[i][len(parts[i])-1:], " \n(\"'`")
		if !startsWord || !manifestPath().MatchString(part) {
			parts[i+1] = prefix + part
		}
	}
	return strings.Join(parts, "")
}

// Cause returns a note as one sentence.
func (p *Page) Cause(note manifest.Note) string {
	if !note.At.Known() {
		return p.Prose(note.Text)
	}
	return p.Place(note.At) + InParentheses(note.At.Source.Origin) + ": " + p.Prose(note.Text)
}

// IsLocal is false for a place in an image, or in a chart or base that was fetched.
func IsLocal(at manifest.Position) bool { return at.Known() && at.Source.Origin == "" }

// InParentheses returns text in them, after a space, or "" for no text.
func InParentheses(text string) string {
	if text == "" {
		return ""
	}
	return " (" + text + ")"
}
