package page

import (
	"bytes"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"landfall/internal/manifest"
)

// hidden stands for a value in a source frame.
const hidden = "***"

// A mask tells which parts of a source may be secret. It works on the text,
// since the frames that matter most are of files that do not parse.
type mask struct {
	source *manifest.Source
	// opaque marks a file of no known form, such as an input of a secretGenerator.
	opaque bool
	// documents has the first line of each YAML document, and secrecy what it holds.
	documents []int
	secrecy   []secrecy
}

type secrecy int

const (
	noSecret   secrecy = iota
	someSecret         // a list, a template or a kustomization with a Secret in it
	allSecret          // the document is a Secret, or holds one and is too broken to tell where
)

type maskPatterns struct{ secret, nested, mention, entry, inline, credential, reference, login *regexp.Regexp }

var patterns = sync.OnceValue(func() maskPatterns {
	return maskPatterns{
		secret:     regexp.MustCompile(`^({.*)?["']?kind["']?\s*:\s*["']?\w*Secret\b`),
		nested:     regexp.MustCompile(`kind["']?\s*:\s*["']?\w*Secret\b`),
		mention:    regexp.MustCompile(`(?i)kind["']?\s*:\s*["']?\w*Secret|secretGenerator|stringData|\bpath["']?\s*:\s*["']?/data\b`),
		entry:      regexp.MustCompile(`^[\s-]*["']?([\w./-]+)["']?\s*(:\s+|:$|=)`),
		inline:     regexp.MustCompile(`\b(data|stringData|literals|value|last-applied-configuration)["']?\s*:\s*`),
		credential: regexp.MustCompile(`(?i)(pass(w(or)?d|phrase)?|pwd|token|secret|credentials?|(api|access|private|secret)[_-]?key)$`),
		login:      regexp.MustCompile(`(?i)\b(https?://)[^\s/]+@|(://)[^\s/:]*:[^\s/]+@`), // over HTTP a token may be the user
		reference:  regexp.MustCompile(`(?i)^(automount.*|existing.*|.*pullsecret|tokenRequests)$`),
	}
})

func newMask(source *manifest.Source) *mask {
	m := &mask{source: source, documents: []int{1}, secrecy: []secrecy{noSecret}}
	forms := []string{".yaml", ".yml", ".json", ".tpl", ".sh", ".bash", ".conf"}
	m.opaque = source.Origin == "" && filepath.IsAbs(source.Name) && filepath.Base(source.Name) != "Kustomization" &&
		!slices.Contains(forms, strings.ToLower(filepath.Ext(source.Name))) && !bytes.HasPrefix(source.Text, []byte("#!")) &&
		!bytes.Contains(source.Text, []byte("apiVersion"))
	broken := sync.OnceValue(func() bool {
		_, err := manifest.Parse(source)
		return err != nil && !bytes.Contains(source.Text, []byte("{{"))
	})
	for number := range bytes.Count(source.Text, []byte("\n")) + 1 {
		line, last := source.Line(number+1), len(m.secrecy)-1
		switch {
		case strings.HasPrefix(line, "---") && !strings.HasPrefix(line, "----"):
			m.documents, m.secrecy = append(m.documents, number+1), append(m.secrecy, noSecret)
		case !strings.Contains(line, "ecret") && !strings.Contains(line, "ata"): // spares most lines the patterns
		case patterns().secret.MatchString(line), patterns().nested.MatchString(line) && !strings.Contains(line, "ExternalSecret") && broken():
			m.secrecy[last] = allSecret
		case patterns().mention.MatchString(line):
			m.secrecy[last] = max(m.secrecy[last], someSecret)
		}
	}
	return m
}

// line returns a line of the source, with what may be secret hidden.
func (m *mask) line(number int) string {
	text := m.source.Line(number)
	document, found := slices.BinarySearch(m.documents, number)
	if !found {
		document--
	}
	level := m.secrecy[document]
	key, value := SplitEntry(text)
	switch {
	case strings.ContainsRune(text, 0): // UTF-16, in which the patterns see nothing
		return hidden
	case m.opaque:
		return HideFrom(text, 0)
	case level != noSecret && m.insideData(number, m.documents[document]):
		// A line within a value may look like a key too, as base64 that ends in "=" does.
		parent, _ := SplitEntry(m.source.Line(parentLine(m.source, number)))
		if !slices.Contains([]string{"data", "stringData", "literals"}, parent) || strings.Trim(text[value:], "= ") == "" {
			value = 0
		}
		return HideFrom(text, value)
	case level == allSecret:
		return m.lineOfSecret(number)
	case level == someSecret && strings.Contains(text, "=") && m.isUnder(number, "secretGenerator"):
		return HideFrom(text, min(strings.Index(text, "=")+1, inlineValue(text)))
	case patterns().credential.MatchString(key) && !patterns().reference.MatchString(key):
		return HideFrom(text, value)
	}
	if level != noSecret {
		return HideFrom(text, inlineValue(text))
	}
	return text
}

// inlineValue returns where a Secret's values may start in a line of flow style, or else its length.
func inlineValue(text string) int {
	if at := patterns().inline.FindStringIndex(text); at != nil {
		return at[1]
	}
	return len(text)
}

// lineOfSecret shows only what is known to be harmless, since a value that
// lost its indentation can look like any key.
func (m *mask) lineOfSecret(number int) string {
	text := m.source.Line(number)
	key, value := SplitEntry(text)
	inMetadata := m.isUnder(number, "metadata")
	switch {
	case slices.Contains([]string{"apiVersion", "kind", "metadata", "type", "immutable", "sops"}, key),
		inMetadata && (key == "name" || key == "namespace"):
		return HideFrom(text, inlineValue(text))
	case inMetadata, key == "data", key == "stringData":
		return HideFrom(text, value)
	}
	return HideFrom(text, 0)
}

// isUnder reports whether a line is, or is nested under, the entry with that key.
func (m *mask) isUnder(number int, key string) bool {
	for ; number > 0; number = parentLine(m.source, number) {
		if own, _ := SplitEntry(m.source.Line(number)); strings.EqualFold(own, key) {
			return true
		}
	}
	return false
}

// SplitEntry returns a line's key and where its value starts, or "" and 0.
func SplitEntry(text string) (key string, value int) {
	if match := patterns().entry.FindStringSubmatch(text); match != nil {
		return match[1], len(match[0])
	}
	return "", 0
}

// HideFrom hides a line from an offset on, and keeps its indentation.
func HideFrom(text string, start int) string {
	start = max(start, len(text)-len(strings.TrimLeft(text, " \t")))
	if start >= len(text) {
		return text
	}
	return text[:start] + hidden
}

// insideData reports whether a line is nested under a key that holds a Secret's values.
func (m *mask) insideData(number, first int) bool {
	for parent := parentLine(m.source, number); parent >= first; parent = parentLine(m.source, parent) {
		if patterns().inline.MatchString(m.source.Line(parent)) {
			return true
		}
	}
	return false
}

// parentLine returns the number of the line that a line is nested under, or 0.
func parentLine(source *manifest.Source, number int) int {
	depth := func(line string) int {
		content := strings.TrimLeft(line, " \t")
		indent := 2 * (len(line) - len(content))
		if strings.HasPrefix(content, "-") { // an item may be as far left as its list's key
			indent++
		}
		return indent
	}
	own := depth(source.Line(number))
	for number--; number > 0 && own > 0; number-- {
		line := source.Line(number)
		if content := strings.TrimSpace(line); content != "" && content[0] != '#' && depth(line) < own {
			return number
		}
	}
	return 0
}

// sourceLine returns a line as a frame may show it.
func (p *Page) sourceLine(source *manifest.Source, number int) string {
	if p.masks[source] == nil {
		p.masks[source] = newMask(source)
	}
	return HideLogins(p.masks[source].line(number))
}

// HideLogins returns text without the users and passwords in its URLs.
func HideLogins(text string) string {
	return patterns().login.ReplaceAllString(text, "$1$2"+hidden+"@")
}

// IsCredential reports whether a key is named like one whose value is secret.
func IsCredential(key string) bool {
	return patterns().credential.MatchString(key) && !patterns().reference.MatchString(key)
}
