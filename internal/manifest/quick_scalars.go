package manifest

import (
	"strconv"
	"strings"
)

// The rules for scalars are those of https://yaml.org/spec/1.2.2/#73-flow-scalar-styles and #81-block-scalar-styles.

// word reads a quoted scalar, or a plain one as far as it goes on this line.
func (r *quickReader) word(node *Node, inFlow bool) bool {
	switch r.text[r.next] {
	case '"', '\'':
		return r.quoted(node)
	case '?', ':', ',', '[', ']', '{', '}', '#', '&', '*', '!', '|', '>', '%', '@', '`', '\t':
		return false
	case '-':
		if r.atWord("-") {
			return false
		}
	}
	node.Text = r.plainLine(inFlow)
	node.Kind = ScalarKind(node.Text)
	return true
}

// plainLine stops before a tab too, which nothing then accepts.
func (r *quickReader) plainLine(inFlow bool) string {
	text, start := r.text, r.next
	end := start
	for ; ; end++ {
		c := text[end]
		if c < ' ' || c == ':' && text[end+1] <= ' ' || c == '#' && text[end-1] == ' ' || inFlow && strings.IndexByte(",?[]{}", c) >= 0 {
			break
		}
	}
	r.next = end
	return strings.TrimRight(text[start:end], " ")
}

// plain reads a scalar without quotes in a block, which goes on in the lines that are indented further than outer.
func (r *quickReader) plain(node *Node, outer int) bool {
	if outer == documentEnd || !r.word(node, false) {
		return false
	}
	var folded []byte
	for r.text[r.next] != '#' {
		if r.text[r.next] != '\n' {
			return false // a colon or a tab has ended it
		}
		newlines := r.skipBlankLines()
		if r.next-r.lineStart <= outer || r.text[r.next] == '#' {
			break
		}
		if folded == nil {
			folded = []byte(node.Text)
		}
		folded = append(appendFold(folded, newlines), r.plainLine(false)...)
	}
	if folded != nil {
		node.Text = string(folded)
		node.Kind = ScalarKind(node.Text)
	}
	return r.skipToContent()
}

// appendFold joins two lines: one newline becomes a space, and of more, one is dropped.
func appendFold(text []byte, newlines int) []byte {
	if newlines == 1 {
		return append(text, ' ')
	}
	return appendNewlines(text, newlines-1)
}

func appendNewlines(text []byte, count int) []byte {
	for range count {
		text = append(text, '\n')
	}
	return text
}

func (r *quickReader) quoted(node *Node) bool {
	quote, stops := r.text[r.next], "'\n"
	if quote == '"' {
		stops = "\"\n\\"
	}
	node.Kind, node.Style = String, Quoted
	r.next++
	var text []byte
	for ok := true; ok; {
		part := r.text[r.next : r.next+strings.IndexAny(r.text[r.next:], stops)]
		r.next += len(part)
		switch rest := r.text[r.next:]; {
		case rest[0] == '\n':
			var newlines int
			newlines, ok = r.breakInQuotes()
			text = appendFold(append(text, strings.TrimRight(part, " \t")...), newlines)
		case rest[0] == '\\':
			text, ok = r.escape(append(text, part...))
		case strings.HasPrefix(rest, "''"):
			text = append(append(text, part...), '\'')
			r.next += 2
		default:
			r.next++
			node.Text = part
			if text != nil {
				node.Text = string(text) + part
			}
			return true
		}
	}
	return false
}

func (r *quickReader) breakInQuotes() (newlines int, ok bool) {
	newlines = r.skipBlankLines()
	return newlines, r.next < len(r.text) && r.next > r.lineStart && r.text[r.next] != '\t'
}

// escape appends what a backslash and its sequel stand for.
func (r *quickReader) escape(text []byte) ([]byte, bool) {
	switch r.text[r.next+1] {
	case '\n':
		r.next++
		newlines, ok := r.breakInQuotes()
		return appendNewlines(text, newlines-1), ok
	case ' ':
		r.next += 2
		return append(text, ' '), true
	case '"', '\\', 'n', 'r', 't', 'u', 'U': // these mean the same in Go
		char, _, rest, err := strconv.UnquoteChar(r.text[r.next:], '"')
		r.next = len(r.text) - len(rest)
		return append(text, string(char)...), err == nil
	}
	return nil, false
}

// blockScalar reads a scalar that starts with "|" or ">".
func (r *quickReader) blockScalar(node *Node, outer int) bool {
	node.Kind, node.Style = String, Quoted
	if r.text[r.next] == '>' {
		node.Style |= Folded
	}
	r.next++
	chomping := r.text[r.next]
	if chomping == '-' || chomping == '+' {
		r.next++
	}
	if !r.atLineEnd() {
		return false
	}
	r.next += strings.IndexByte(r.text[r.next:], '\n')
	r.startLine()
	r.skipSpaces()
	indent := r.next - r.lineStart
	if indent <= max(outer, 0) || r.text[r.next] <= ' ' {
		return false // it is empty, or its first line does not tell its indent
	}
	text, newlines := r.blockLines(indent, node.Style&Folded != 0)
	switch chomping {
	case '-':
	case '+':
		text = appendNewlines(text, newlines)
	default:
		text = append(text, '\n')
	}
	node.Text, r.scratch = string(text), text
	return r.next < len(r.text) || !r.unterminated
}

// blockLines returns the lines of a block scalar, and the number of newlines after the last.
func (r *quickReader) blockLines(indent int, folded bool) (text []byte, newlines int) {
	text = r.scratch[:0]
	wasFlush := false
	for r.next-r.lineStart >= indent {
		start := r.lineStart + indent
		r.next += strings.IndexByte(r.text[r.next:], '\n')
		isFlush := r.text[start] > ' '
		if folded && wasFlush && isFlush {
			text = appendFold(text, newlines)
		} else {
			text = appendNewlines(text, newlines)
		}
		text, wasFlush = append(text, r.text[start:r.next]...), isFlush
		for newlines = 0; r.next < len(r.text) && r.text[r.next] == '\n' && (newlines == 0 || r.next-r.lineStart <= indent); newlines++ {
			r.startLine()
			r.skipSpaces()
		}
	}
	return text, newlines
}
