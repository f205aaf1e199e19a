// Package report prints results: a check.Result goes in, and text, JSON, SARIF,
// GitHub annotations or Markdown comes out.
//
// Names, messages and source lines come from untrusted input. Each format
// escapes them, and no source frame shows the value of a Secret.
package report

import (
	"bytes"
	"fmt"
	"io"
	"path/filepath"
	"regexp"
	"strings"
	"sync"

	"landfall/internal/check"
	"landfall/internal/finding"
	"landfall/internal/manifest"
)

// Format is a value of --format.
type Format string

// The formats.
const (
	Text     Format = "text"
	JSON     Format = "json"
	SARIF    Format = "sarif"
	GitHub   Format = "github"
	Markdown Format = "markdown"
)

// Style says how to print.
type Style struct {
	Format Format
	Color  bool
	Width  int // in columns; 0 means that lines are not wrapped
	// Verbose prints every finding and unchecked item in full, however many there are.
	Verbose bool
	// Dir is the folder that paths are relative to.
	Dir string
	// Repository takes Dir's place in the formats that a code host reads.
	Repository string
	// Version is landfall's own.
	Version string
	// Advice ends the summary of a result in which a pod will fail.
	Advice string
	// Redact, if set, hides secrets in a text before wrapping or escaping can make them hard to recognise.
	Redact func(string) string
}

// Findings prints what a check found.
func Findings(w io.Writer, result *check.Result, style Style) error {
	p := &printer{Style: style}
	switch style.Format {
	case JSON:
		return writeJSON(w, p.findingsJSON(result))
	case SARIF:
		p.Dir = style.Repository
		return writeJSON(w, p.sarif(result))
	case GitHub:
		p.Dir = style.Repository
		p.github(result)
	case Markdown:
		p.Dir = style.Repository
		p.markdown(result)
	default:
		p.text(result)
	}
	return p.flush(w)
}

// printer collects one report, so that it is written whole or not at all.
type printer struct {
	Style
	out   bytes.Buffer
	masks map[*manifest.Source]*mask
	tried bool // the containers were run, so one may be unchecked for that reason too
}

func (p *printer) flush(w io.Writer) error {
	_, err := w.Write(p.out.Bytes())
	return err
}

func (p *printer) line(parts ...string) {
	p.out.WriteString(strings.TrimRight(strings.Join(parts, ""), " "))
	p.out.WriteByte('\n')
}

// gap parts what follows from what came before, if anything did.
func (p *printer) gap() {
	if p.out.Len() > 0 && !bytes.HasSuffix(p.out.Bytes(), []byte("\n\n")) {
		p.out.WriteByte('\n')
	}
}

// path returns a local path relative to Dir, unless it is far from there.
func (p *printer) path(name string) string {
	relative, err := filepath.Rel(p.Dir, name)
	if !filepath.IsAbs(name) || err != nil || strings.HasPrefix(filepath.ToSlash(relative), "../../../") {
		return name
	}
	return filepath.ToSlash(relative)
}

func (p *printer) file(at manifest.Position) string {
	if at.Known() && at.Source.Origin == "" {
		return p.path(at.File())
	}
	return at.File()
}

// place returns "file:line:column".
func (p *printer) place(at manifest.Position) string {
	return p.file(at) + strings.TrimPrefix(at.String(), at.File())
}

func (p *printer) redacted(text string) string {
	if p.Redact == nil {
		return text
	}
	return p.Redact(text)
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

func (p *printer) rootNames(roots []*check.Root) []string {
	names := make([]string, 0, len(roots))
	seen := map[string]bool{}
	for _, root := range roots {
		if !seen[root.Path] && root.Path != "" {
			seen[root.Path] = true
			names = append(names, p.path(root.Path))
		}
	}
	return names
}

func isLocal(at manifest.Position) bool {
	return at.Known() && at.Source.Origin == "" && filepath.IsAbs(at.File())
}

// localPlace returns where in the repository a code host should show a finding.
func localPlace(found check.Finding) manifest.Position {
	places := []manifest.Position{found.At}
	for _, note := range found.Because {
		places = append(places, note.At)
	}
	if found.Pod != nil {
		places = append(places, found.Pod.Workload.Owner.Position())
	}
	for _, at := range places {
		if isLocal(at) {
			return at
		}
	}
	return found.At
}

// account returns all that a finding says, a sentence a line, for formats that have no frames.
func (p *printer) account(found check.Finding) string {
	lines := []string{p.prose(found.Message) + inParentheses(subject(found.Object, found.Task, ""))}
	if found.Label != "" {
		lines = append(lines, p.prose(found.Label))
	}
	for _, note := range found.Because {
		lines = append(lines, p.cause(note))
	}
	if found.Symptom != "" {
		lines = append(lines, "symptom: "+p.redacted(found.Symptom))
	}
	if len(found.Roots) > 1 {
		lines = append(lines, "affects: "+some(p.rootNames(found.Roots), 5))
	}
	if found.Fix != "" {
		lines = append(lines, "fix: "+p.prose(found.Fix))
	}
	return strings.Join(lines, "\n")
}

func subject(object, task, container string) string {
	var parts []string
	for _, part := range [][2]string{{"", object}, {"task ", task}, {"container ", container}} {
		if part[1] != "" {
			parts = append(parts, part[0]+part[1])
		}
	}
	return strings.Join(parts, ", ")
}

func uncheckedSubject(item finding.Unchecked) string {
	return subject(item.Object, item.Task, item.Container)
}

func inParentheses(text string) string {
	if text == "" {
		return ""
	}
	return " (" + text + ")"
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// some lists the first few names and counts the rest.
func some(names []string, most int) string {
	if len(names) <= most+1 {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
}
