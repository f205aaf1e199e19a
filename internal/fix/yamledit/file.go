// Package yamledit changes values in YAML and JSON text and leaves every other
// byte alone: comments, order, quoting, flow style and line ends.
//
// Each change is made twice, on the text and on the parsed tree, and is refused
// unless the two agree. So an odd layout can make an edit fail, but cannot make
// it mean something else.
package yamledit

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

const byteOrderMark = "\uFEFF"

// A Path leads to a node: the document's index, then keys and list indexes.
type Path []string

// Join returns the path that leads on from p.
func (p Path) Join(keys ...string) Path {
	return slices.Concat(p, keys)
}

// A File is a parsed text. It never changes: each edit returns a new File.
type File struct {
	bom, text string
	newline   string
	lineStart []int
	// root is a sequence that holds the top node of each document.
	root   *yaml.Node
	isJSON bool
}

// Parse reads a YAML stream or a JSON value.
func Parse(data []byte) (*File, error) {
	body, hasBOM := bytes.CutPrefix(data, []byte(byteOrderMark))
	if !utf8.Valid(body) {
		return nil, errors.New("the file is not UTF-8")
	}
	f := &File{text: string(body), root: &yaml.Node{Kind: yaml.SequenceNode}, isJSON: json.Valid(body)}
	if hasBOM {
		f.bom = byteOrderMark
	}
	f.lineStart, f.newline = lineStarts(f.text), "\n"
	if strings.HasPrefix(f.text[f.lineEnd(0):], "\r\n") {
		f.newline = "\r\n"
	}
	decoder := yaml.NewDecoder(bytes.NewReader(body))
	for {
		var document yaml.Node
		err := decoder.Decode(&document)
		if errors.Is(err, io.EOF) {
			return f, nil
		}
		if err != nil {
			return nil, err
		}
		f.root.Content = append(f.root.Content, document.Content[0])
	}
}

// lineStarts counts lines as the YAML parser does.
func lineStarts(text string) []int {
	starts := []int{0}
	for i, r := range text {
		if strings.ContainsRune("\n\r\u0085\u2028\u2029", r) && !strings.HasPrefix(text[i:], "\r\n") {
			starts = append(starts, i+utf8.RuneLen(r))
		}
	}
	return starts
}

// Bytes returns the text.
func (f *File) Bytes() []byte {
	return []byte(f.bom + f.text)
}

// Has reports whether the path leads to a node, also through aliases.
func (f *File) Has(path Path) bool {
	return f.lookup(path) != nil
}

// Scalar returns the text of the scalar at path, or "" if there is none.
func (f *File) Scalar(path Path) string {
	if node := f.lookup(path); node != nil {
		return node.Value
	}
	return ""
}

// Len returns the number of items or fields at path. The empty path gives the
// number of documents.
func (f *File) Len(path Path) int {
	if node := f.lookup(path); node != nil {
		return len(entries(node)) / stride(node)
	}
	return 0
}

// Blank returns an empty file that will have the same line ends.
func (f *File) Blank() *File {
	return &File{root: &yaml.Node{Kind: yaml.SequenceNode}, lineStart: []int{0}, newline: f.newline}
}

func (f *File) lookup(path Path) *yaml.Node {
	node := f.root
	for _, key := range path {
		holder := &yaml.Node{Kind: node.Kind, Content: entries(node)}
		i := childIndex(holder, key)
		if i < 0 {
			return nil
		}
		node = resolved(holder.Content[i])
	}
	return node
}

// PathsAt returns the paths of the nodes that start at a line and column,
// outermost first: a block mapping starts where its first key does. A key
// stands for its value.
func (f *File) PathsAt(line, column int) []Path {
	var found []Path
	var visit func(node *yaml.Node, path Path)
	visit = func(node *yaml.Node, path Path) {
		for i, child := range node.Content {
			if child.Line > line {
				return
			}
			key := strconv.Itoa(i)
			if node.Kind == yaml.MappingNode {
				key = node.Content[i-i%2].Value
			}
			childPath := path.Join(key)
			if child.Line == line && child.Column == column {
				found = append(found, childPath)
			}
			if i+1 == len(node.Content) || node.Content[i+1].Line >= line {
				visit(child, childPath)
			}
		}
	}
	visit(f.root, nil)
	return found
}

// childIndex returns where in node.Content the value for key is, or -1.
func childIndex(node *yaml.Node, key string) int {
	switch node.Kind {
	case yaml.MappingNode:
		for i := 0; i < len(node.Content); i += 2 {
			if node.Content[i].Value == key {
				return i + 1
			}
		}
	case yaml.SequenceNode:
		if i, err := strconv.Atoi(key); err == nil && i >= 0 && i < len(node.Content) {
			return i
		}
	}
	return -1
}
