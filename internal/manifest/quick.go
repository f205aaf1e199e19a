package manifest

import (
	"strings"
	"unicode/utf8"
)

// The YAML library takes most of the time of a large build, for tokens, events and a tree that are
// all thrown away. So a quickReader makes Nodes straight from everyday YAML. It gives up on the whole
// text at anything else: an anchor, a tag, a carriage return, a tab outside a string, and every fault.
// The library is then asked, and it is the oracle in the tests.
type quickReader struct {
	source *Source
	text   string // ends with a newline, which stops every scan
	// unterminated is set if that newline was added.
	unterminated bool

	next, line, lineStart int
	// indent is that of the next content, between two values of a block, or else documentEnd.
	indent int
	// counted is a place in the line whose column is known, so that a long line is counted once.
	counted struct{ offset, column int }
	depth   int
	// open has the children, so far, of each map and list that is being read.
	open    []Node
	scratch []byte
}

const (
	documentEnd = -1
	// The library has limits of its own, a little further out.
	quickDepth, quickKeyLength = 200, 1000
)

// parseQuickly reports false for a text that is left to the library.
func parseQuickly(source *Source, text []byte) (documents []*Node, ok bool) {
	if !isEverydayText(text) {
		return nil, false
	}
	r := quickReader{source: source, text: string(text), line: 1}
	if !strings.HasSuffix(r.text, "\n") {
		r.text, r.unterminated = r.text+"\n", true
	}
	ok = r.skipToContent()
	for ok && r.next < len(r.text) {
		if r.indent == documentEnd {
			r.next += len("---")
			ok = r.endLine()
			continue
		}
		document := new(Node)
		ok = r.block(document, documentEnd) && !document.IsScalar() && r.indent == documentEnd
		documents = append(documents, document)
	}
	return documents, ok
}

// isEverydayText is false for characters that YAML forbids, and for each line break but "\n".
func isEverydayText(text []byte) bool {
	for i := 0; i < len(text); i++ {
		c := text[i]
		if c-' ' <= '~'-' ' || c == '\n' || c == '\t' {
			continue
		}
		char, size := utf8.DecodeRune(text[i:])
		if size == 1 || char < 0xA0 || char == 0x2028 || char == 0x2029 || char == 0xFEFF || char == 0xFFFE || char == 0xFFFF {
			return false
		}
		i += size - 1
	}
	return true
}

func (r *quickReader) here() Position {
	if r.counted.offset <= r.lineStart {
		r.counted.offset, r.counted.column = r.lineStart, 1
	}
	r.counted.column += utf8.RuneCountInString(r.text[r.counted.offset:r.next])
	r.counted.offset = r.next
	return r.source.At(r.line, r.counted.column)
}

func (r *quickReader) skipSpaces() {
	text, i := r.text, r.next
	for strings.HasPrefix(text[i:], "        ") {
		i += 8
	}
	for i < len(text) && text[i] == ' ' {
		i++
	}
	r.next = i
}

// startLine steps over the newline that comes next.
func (r *quickReader) startLine() {
	r.next++
	r.line, r.lineStart = r.line+1, r.next
}

// skipBlankLines goes to the next character that is no space or newline, and counts the newlines.
func (r *quickReader) skipBlankLines() int {
	first := r.line
	for r.skipSpaces(); r.next < len(r.text) && r.text[r.next] == '\n'; r.skipSpaces() {
		r.startLine()
	}
	return r.line - first
}

// skipToContent also skips comments, and sets indent.
func (r *quickReader) skipToContent() bool {
	for r.skipBlankLines(); r.next < len(r.text) && r.text[r.next] == '#'; r.skipBlankLines() {
		r.next += strings.IndexByte(r.text[r.next:], '\n')
	}
	r.indent = r.next - r.lineStart
	if r.next == len(r.text) || r.indent == 0 && r.atWord("---") {
		r.indent = documentEnd
	}
	return r.indent != 0 || !r.atWord("...")
}

// atWord reports whether a mark comes next, and then a space or the line's end.
func (r *quickReader) atWord(mark string) bool {
	return strings.HasPrefix(r.text[r.next:], mark) && r.text[r.next+len(mark)] <= ' '
}

func (r *quickReader) atLineEnd() bool {
	r.skipSpaces()
	return r.text[r.next] == '\n' || r.text[r.next] == '#'
}

func (r *quickReader) endLine() bool { return r.atLineEnd() && r.skipToContent() }

// block reads a value where a map or a list may start. outer is the indent of what holds it.
// Like all that read in a block, it stops at the next content.
func (r *quickReader) block(node *Node, outer int) bool {
	if r.atWord("-") {
		return r.blockList(node)
	}
	before := *r
	var field Node
	if r.key(&field, false) {
		return r.blockMap(node, field)
	}
	*r = before
	return r.inline(node, outer)
}

// inline reads a value that may follow a key on its line.
func (r *quickReader) inline(node *Node, outer int) bool {
	switch r.text[r.next] {
	case '|', '>':
		return r.blockScalar(node, outer) && r.skipToContent()
	case '"', '\'':
		return r.quoted(node) && r.endLine()
	case '[', '{':
		return r.flowCollection(node) && r.endLine()
	}
	return r.plain(node, outer)
}

// key reads a key and its colon, and gives a field its name, position and marks.
func (r *quickReader) key(field *Node, inFlow bool) bool {
	start, key := r.next, Node{At: r.here()}
	if !r.word(&key, inFlow) || key.Text == "<<" || r.line != key.At.Line {
		return false
	}
	r.skipSpaces()
	if !r.atWord(":") || r.next-start > quickKeyLength {
		return false
	}
	r.next++
	field.setKey(&key)
	return true
}

// blockMap starts after the key of its first field.
func (r *quickReader) blockMap(node *Node, field Node) bool {
	at, first := field.At, len(r.open)
	indent := at.Column - 1 // only spaces and dashes come before it
	r.depth++
	var value Node // declared in the loop, it would go on the heap
	for {
		value = Node{}
		if r.depth > quickDepth || !r.fieldValue(&value, indent) || r.indent > indent {
			return false
		}
		r.addField(&field, &value)
		if r.indent < indent {
			node.At = at
			r.close(node, Map, first)
			return true
		}
		field = Node{}
		if !r.key(&field, false) {
			return false
		}
	}
}

func (r *quickReader) fieldValue(value *Node, indent int) bool {
	switch {
	case !r.atLineEnd():
		return r.inline(value, indent)
	case !r.skipToContent():
		return false
	case r.indent > indent || r.indent == indent && r.atWord("-"):
		return r.block(value, indent)
	}
	return true // it is null
}

func (r *quickReader) addField(field, value *Node) {
	value.Key, value.At, value.Style = field.Key, field.At, value.Style|field.Style
	r.open = append(r.open, *value)
}

func (r *quickReader) blockList(node *Node) bool {
	indent, first := r.next-r.lineStart, len(r.open)
	node.At = r.here()
	r.depth++
	var item Node
	for {
		r.next++
		if r.atLineEnd() && (!r.skipToContent() || r.indent <= indent) {
			return false
		}
		item = Node{At: r.here()}
		if r.depth > quickDepth || !r.block(&item, indent) || r.indent > indent {
			return false
		}
		r.open = append(r.open, item)
		if r.indent < indent || !r.atWord("-") {
			r.close(node, List, first)
			return true
		}
	}
}

// flowCollection reads a map or a list in brackets.
func (r *quickReader) flowCollection(node *Node) bool {
	kind, closing, first := List, byte(']'), len(r.open)
	if r.text[r.next] == '{' {
		kind, closing = Map, '}'
	}
	node.At, node.Style = r.here(), Flow
	r.depth++
	r.next++
	for r.depth <= quickDepth && r.skipInFlow() {
		if r.text[r.next] == closing {
			r.next++
			r.close(node, kind, first)
			return true
		}
		if !r.flowEntry(kind) || !r.skipInFlow() {
			return false
		}
		if r.text[r.next] == ',' {
			r.next++
		} else if r.text[r.next] != closing {
			return false
		}
	}
	return false
}

func (r *quickReader) skipInFlow() bool { return r.skipToContent() && r.indent != documentEnd }

func (r *quickReader) flowEntry(of Kind) bool {
	var field, value Node
	if of == List {
		field.At = r.here()
	} else if !r.key(&field, true) || !r.skipInFlow() {
		return false
	}
	var ok bool
	if c := r.text[r.next]; c == '[' || c == '{' {
		ok = r.flowCollection(&value)
	} else {
		ok = r.word(&value, true)
	}
	r.addField(&field, &value)
	return ok
}

// close gives a map or a list the open children from first on.
func (r *quickReader) close(node *Node, kind Kind, first int) {
	children := make([]Node, len(r.open)-first)
	copy(children, r.open[first:])
	r.open = r.open[:first]
	r.depth--
	node.Kind, node.Children = kind, make([]*Node, 0, len(children))
	var keys keySet
	for i := range children {
		if kind == Map {
			keys.addOrRepeat(node, &children[i])
		} else {
			node.Children = append(node.Children, &children[i])
		}
	}
}
