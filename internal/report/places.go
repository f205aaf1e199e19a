package report

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"landfall/internal/check"
	"landfall/internal/manifest"
	"landfall/internal/once"
	"landfall/internal/plan"
	"landfall/internal/render"
)

// path returns a local path relative to Dir, unless it is far from there.
func (p *printer) path(name string) string {
	relative, err := filepath.Rel(p.Dir, name)
	if !filepath.IsAbs(name) || err != nil || strings.HasPrefix(filepath.ToSlash(relative), "../../../") {
		return name
	}
	return filepath.ToSlash(relative)
}

func (p *printer) file(at manifest.Position) string {
	if isLocal(at) {
		return p.path(at.File())
	}
	return at.File()
}

// place returns "file:line:column".
func (p *printer) place(at manifest.Position) string {
	return p.file(at) + strings.TrimPrefix(at.String(), at.File())
}

var manifestPath = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\S*(\.ya?ml|\.json|:\d+)\b`) })

// prose shortens the paths of manifests in a sentence. It leaves other paths
// alone, since a container may well have a folder that is named like Dir.
func (p *printer) prose(text string) string {
	text = p.redacted(text)
	prefix := p.Dir + string(filepath.Separator)
	if p.Dir == "" || !strings.Contains(text, prefix) {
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

// cause returns a note as one sentence.
func (p *printer) cause(note manifest.Note) string {
	if !note.At.Known() {
		return p.prose(note.Text)
	}
	return p.place(note.At) + inParentheses(note.At.Source.Origin) + ": " + p.prose(note.Text)
}

func (p *printer) rootNames(units []*plan.Unit) []string {
	return once.DropRepeats(each(units, func(unit *plan.Unit) string { return p.path(unit.Path) }))
}

// localPlace returns where in the repository a code host should show a finding. One
// that lies wholly in a remote chart or base is shown at the file that brings that in.
func localPlace(found check.Finding) manifest.Position {
	places := []manifest.Position{found.At}
	for _, note := range found.Because {
		places = append(places, note.At)
	}
	if found.Pod != nil {
		places = append(places, found.Pod.Workload.Owner.Position())
	}
	if i := slices.IndexFunc(places, func(at manifest.Position) bool { return isLocal(at) && filepath.IsAbs(at.File()) }); i >= 0 {
		return places[i]
	}
	if len(found.Units) == 0 || found.Units[0].Path == render.StdinPath && isLocal(found.At) {
		return found.At
	}
	return found.Units[0].Entry()
}

// isLocal is false for a place in an image, or in a chart or base that was fetched.
func isLocal(at manifest.Position) bool { return at.Known() && at.Source.Origin == "" }
