package yamledit

import (
	"cmp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

func (f *section) addDocument(document *yaml.Node) (*section, error) {
	text := f.writer().entries(document, 0) + "\n"
	if len(f.root.Content) > 0 {
		text = "---\n" + text
	}
	if f.text != "" && !strings.HasSuffix(f.text, "\n") {
		text = "\n" + text
	}
	return f.extended(splice{len(f.text), len(f.text), text})
}

// extended applies an insertion. A block scalar that ends a text with no final
// newline would gain one by it, so its header is made to say that it has none.
func (f *section) extended(insertion splice) (*section, error) {
	last := f.root
	for len(last.Content) > 0 {
		last = last.Content[len(last.Content)-1]
	}
	if insertion.from < len(f.text) || !isBlockScalar(last) || f.end(last) < len(f.text) {
		return f.spliced(insertion)
	}
	header := f.contentStart(last) + 1
	if f.isAny(header, "-") {
		return f.spliced(insertion)
	}
	return f.spliced(splice{header, header, "-"}, insertion)
}

// insert adds the one entry of a collection after the last entry of parent.
func (f *section) insert(parent, entry *yaml.Node) splice {
	w := f.writer()
	last := parent.Content[len(parent.Content)-1]
	at := f.end(last)
	if !isFlow(parent) {
		if parent.Kind == yaml.SequenceNode && isFlow(last) {
			entry.Content[0].Style = yaml.FlowStyle
		}
		indent := f.blockIndent(parent)
		at = f.pastComments(f.lineEnd(at), indent+1)
		if parent.Kind == yaml.MappingNode {
			at = f.pastComments(at, indent) // in a list's own column, a comment may speak of the next key
		}
		return splice{at, at, "\n" + spaces(indent) + w.entries(entry, indent)}
	}
	if parent.Content[0].Line == parent.Line {
		return splice{at, at, ", " + w.inlineEntries(entry)}
	}
	indent := f.indentAt(f.start(parent.Content[0]))
	step := cmp.Or(strings.TrimPrefix(indent, f.indentAt(f.start(parent))), "  ")
	line := "\n" + indent + w.ownLine(entry, indent, step)
	// A comment stays on the line that it speaks of.
	rest := f.text[at:f.lineEnd(at)]
	switch trimmed := strings.TrimSpace(rest); {
	case strings.HasPrefix(trimmed, "#"):
		return splice{at, at + len(rest), "," + rest + line}
	case f.skip(at, " ,") == at+len(rest) && strings.HasPrefix(trimmed, ","):
		return splice{at, at + len(rest), rest + line + ","}
	}
	return splice{at, at, "," + line}
}

// replace puts value in place of parent.Content[i].
func (f *section) replace(parent *yaml.Node, i int, value *yaml.Node) []splice {
	w, old := f.writer(), parent.Content[i]
	from, to := f.start(old), f.end(old)
	switch {
	case parent == f.root && from == to:
		return []splice{{from, to, "\n" + w.entries(value, 0) + "\n"}}
	case isBlockScalar(old) && fitsLiteral(value):
		header := f.lineEnd(from)
		body := len(f.text) - len(strings.TrimLeft(f.text[header:], blanks))
		return []splice{{from, to, literal(value.Value, len(f.indentAt(body)))}}
	case isFlow(parent) || parent == f.root || parent.Kind == yaml.SequenceNode || isFlow(old) && len(old.Content) > 0:
		return []splice{{from, to, quotedLike(old, w.inline(value))}}
	}
	colon := min(f.skip(f.end(parent.Content[i-1]), blanks)+1, len(f.text))
	to = max(to, colon)
	text := w.afterKey(value, f.blockIndent(parent))
	switch {
	case strings.HasPrefix(text, "\n") && f.lineEnd(colon) >= to:
		// A comment after the old value stays on the key's line.
		return []splice{{colon, to, ""}, {f.lineEnd(to), f.lineEnd(to), text}}
	case old.Kind == yaml.ScalarNode && from < to && !strings.Contains(text, "\n"):
		return []splice{{from, to, quotedLike(old, text[1:])}}
	}
	return []splice{{colon, to, text}}
}

// quotedLike gives a bare word the quotes of the text that it replaces.
func quotedLike(old *yaml.Node, text string) string {
	var value any
	if yaml.Unmarshal([]byte(text), &value) != nil || value != text || strings.ContainsAny(text, `"'\`) {
		return text
	}
	switch old.Style {
	case yaml.DoubleQuotedStyle:
		return `"` + text + `"`
	case yaml.SingleQuotedStyle:
		return "'" + text + "'"
	}
	return text
}

// remove cuts out the entry whose value is parent.Content[i]. It has others.
func (f *section) remove(parent *yaml.Node, i int) splice {
	first := i + 1 - stride(parent)
	from, to := f.entryStart(parent, first), f.end(parent.Content[i])
	opensLine := strings.TrimSpace(f.text[f.lineBegin(from):from]) == ""
	switch {
	case opensLine && !isFlow(parent):
		from, to = f.lineBegin(from), f.lineEnd(to)
		if next, _ := slices.BinarySearch(f.lineStart, to+1); next < len(f.lineStart) {
			to = f.lineStart[next]
		}
		return splice{from, to, ""}
	case i+1 < len(parent.Content):
		return splice{from, f.entryStart(parent, i+1), ""}
	case first > 0:
		return splice{f.end(parent.Content[first-1]), to, ""}
	}
	return splice{from, to, ""}
}
