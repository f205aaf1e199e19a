package yamledit

import (
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

// The parser records where a node starts. This file finds where it ends.

const blanks = " \t\r\n"

func isFlow(node *yaml.Node) bool { return node.Style&yaml.FlowStyle != 0 }

func isBlockScalar(node *yaml.Node) bool {
	return node.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0
}

// start returns the offset of a node, or of its anchor or tag if it has one.
func (f *section) start(node *yaml.Node) int {
	if node.Line > len(f.lineStart) {
		return len(f.text)
	}
	at := f.lineStart[node.Line-1]
	for range node.Column - 1 {
		_, size := utf8.DecodeRuneInString(f.text[at:])
		at += size
	}
	return at
}

// contentStart returns the offset of a node past its anchor and tag.
func (f *section) contentStart(node *yaml.Node) int {
	at := f.start(node)
	for f.isAny(at, "&!") {
		for at < len(f.text) && !f.isAny(at, blanks) {
			at++
		}
		at = f.skip(at, blanks)
	}
	return at
}

// end returns the offset just past a node's last character.
func (f *section) end(node *yaml.Node) int {
	switch {
	case node.Kind == yaml.AliasNode:
		return f.start(node) + len("*") + len(node.Value)
	case node.Kind == yaml.ScalarNode:
		return f.scalarEnd(node)
	case len(node.Content) == 0:
		return min(f.skip(f.contentStart(node)+1, blanks)+1, len(f.text))
	}
	last := f.end(node.Content[len(node.Content)-1])
	if isFlow(node) {
		return min(f.skip(last, blanks+",")+1, len(f.text))
	}
	return last
}

func (f *section) scalarEnd(node *yaml.Node) int {
	at := f.contentStart(node)
	switch {
	case node.Style&(yaml.DoubleQuotedStyle|yaml.SingleQuotedStyle) != 0:
		return f.quotedEnd(at)
	case isBlockScalar(node):
		at = f.lineEnd(at)
	case node.Value == "":
		return f.start(node)
	}
	// Folding and indentation change only white space, so the rest can be counted.
	for _, b := range []byte(node.Value) {
		if strings.IndexByte(blanks, b) < 0 {
			for f.isAny(at, blanks) {
				at++
			}
			at++
		}
	}
	at = min(at, len(f.text))
	if isBlockScalar(node) { // its last lines may be blank, and still be text
		for range strings.Count(strings.TrimSuffix(node.Value[len(strings.TrimRight(node.Value, blanks)):], "\n"), "\n") {
			at = f.lineEnd(min(f.lineEnd(at)+len(f.newline), len(f.text)))
		}
	}
	return at
}

func (f *section) quotedEnd(open int) int {
	for at := open + 1; at < len(f.text); at++ {
		quote := f.text[open]
		switch {
		case quote == '"' && f.text[at] == '\\', quote == '\'' && strings.HasPrefix(f.text[at:], "''"):
			at++
		case f.text[at] == quote:
			return at + 1
		}
	}
	return len(f.text)
}

func (f *section) isAny(at int, set string) bool {
	return at >= 0 && at < len(f.text) && strings.IndexByte(set, f.text[at]) >= 0
}

// skip moves past comments and the characters in set.
func (f *section) skip(at int, set string) int {
	for {
		switch {
		case f.isAny(at, set):
			at++
		case f.isAny(at, "#"):
			at = f.lineEnd(at)
		default:
			return at
		}
	}
}

// lineBegin returns the offset of the first character on the line of at.
func (f *section) lineBegin(at int) int {
	return strings.LastIndexAny(f.text[:at], "\r\n") + 1
}

// lineEnd returns the offset of the line break after at, or the text's end.
func (f *section) lineEnd(at int) int {
	if i := strings.IndexAny(f.text[at:], "\r\n"); i >= 0 {
		return at + i
	}
	return len(f.text)
}

// indentAt returns the white space that opens the line of at.
func (f *section) indentAt(at int) string {
	line := f.text[f.lineBegin(at):f.lineEnd(at)]
	return line[:len(line)-len(strings.TrimLeft(line, " \t"))]
}

// entryStart returns the offset of the key, or of a block list's dash, that
// opens the entry whose first node is collection.Content[i].
func (f *section) entryStart(collection *yaml.Node, i int) int {
	switch {
	case collection.Kind == yaml.MappingNode || isFlow(collection):
		return f.start(collection.Content[i])
	case i == 0:
		return f.contentStart(collection)
	}
	return f.skip(f.end(collection.Content[i-1]), blanks)
}

// blockIndent returns the column, from 0, of a block collection's entries.
func (f *section) blockIndent(collection *yaml.Node) int {
	at := f.entryStart(collection, 0)
	return at - f.lineBegin(at)
}

// pastComments moves from the end of a line past the comment lines that follow
// at once and are indented at least so far. Often they are items that were switched off.
func (f *section) pastComments(at, indent int) int {
	for {
		next := at + len(f.newline)
		if !strings.HasPrefix(f.text[at:], f.newline) {
			return at
		}
		if own := len(f.indentAt(next)); own < indent || !f.isAny(next+own, "#") {
			return at
		}
		at = f.lineEnd(next)
	}
}
