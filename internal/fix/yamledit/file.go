// Package yamledit changes values in YAML and JSON text and leaves every other
// byte alone: comments, order, quoting, flow style and line ends.
//
// Each change is made twice, on the text and on the parsed tree, and is refused
// unless the two agree. So an odd layout can make an edit fail, but cannot make
// it mean something else.
package yamledit

import (
	"bytes"
	"errors"
	"slices"
	"strconv"
	"strings"
	"sync"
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
	// sections each hold one document, so that an edit parses only that one
	// again. The last holds all that remain.
	sections []*section
	bytes    func() []byte
	bom      string
}

func newFile(bom string, sections ...*section) *File {
	return &File{bom: bom, sections: sections, bytes: sync.OnceValue(func() []byte {
		text := []byte(bom)
		for _, s := range sections {
			text = append(text, s.text...)
		}
		return text
	})}
}

// Parse reads a YAML stream or a JSON value.
func Parse(data []byte) (*File, error) {
	body := bytes.TrimPrefix(data, []byte(byteOrderMark))
	if !utf8.Valid(body) {
		return nil, errors.New("the file is not UTF-8")
	}
	bom := string(data[:len(data)-len(body)])
	if sections := split(string(body)); sections != nil {
		return newFile(bom, sections...), nil
	}
	whole, err := parseSection(string(body))
	if err != nil {
		return nil, err
	}
	return newFile(bom, whole), nil
}

// split cuts a text before each "---". It returns nil unless every piece is a
// document by itself, which one with a directive or another's anchor is not.
func split(text string) []*section {
	var sections []*section
	from := 0
	for _, to := range append(lineStarts(text)[1:], len(text)) {
		rest, marked := strings.CutPrefix(text[to:], "---")
		if to == from || to < len(text) && (!marked || strings.IndexAny(rest, " \t\r\n") != 0) {
			continue
		}
		piece, err := parseSection(text[from:to])
		if err != nil || len(piece.root.Content) > 1 {
			return nil
		}
		if len(piece.root.Content) == 1 { // else it is a comment, and goes with what follows
			sections, from = append(sections, piece), to
		}
	}
	if from < len(text) {
		return nil
	}
	return sections
}

// Bytes returns the text, which the caller must not change.
func (f *File) Bytes() []byte { return f.bytes() }

// Blank returns an empty file that will have the same line ends.
func (f *File) Blank() *File {
	return newFile("", &section{root: &yaml.Node{Kind: yaml.SequenceNode}, lineStart: []int{0}, newline: f.sections[0].newline})
}

// locate returns the index of the section that a path leads into, and the path from there.
func (f *File) locate(path Path) (int, Path) {
	last := len(f.sections) - 1
	document, err := strconv.Atoi(path[0])
	if err != nil || document < 0 {
		return last, path
	}
	i := min(document, last)
	return i, Path{strconv.Itoa(document - i)}.Join(path[1:]...)
}

func (f *File) lookup(path Path) *yaml.Node {
	i, path := f.locate(path)
	return f.sections[i].lookup(path)
}

// Has reports whether the path leads to a node, also through aliases.
func (f *File) Has(path Path) bool {
	return len(path) == 0 || f.lookup(path) != nil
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
	if last := len(f.sections) - 1; len(path) == 0 {
		return last + len(f.sections[last].root.Content)
	}
	if node := f.lookup(path); node != nil {
		return len(entries(node)) / stride(node)
	}
	return 0
}

// Find returns the path of the first item of a list that has a text, or that has it at the given keys. It is nil if none does.
func (f *File) Find(list Path, text string, keys ...string) Path {
	for i := range f.Len(list) {
		if item := list.Join(strconv.Itoa(i)); f.Scalar(item.Join(keys...)) == text {
			return item
		}
	}
	return nil
}

// PathsAt returns the paths of the nodes that start at a line and column,
// outermost first: a block mapping starts where its first key does. A key
// stands for its value.
func (f *File) PathsAt(line, column int) []Path {
	i := 0
	for ; i < len(f.sections)-1 && line >= len(f.sections[i].lineStart); i++ {
		line -= len(f.sections[i].lineStart) - 1
	}
	paths := f.sections[i].pathsAt(line, column)
	for _, path := range paths {
		document, _ := strconv.Atoi(path[0])
		path[0] = strconv.Itoa(i + document)
	}
	return paths
}

// Set returns the file with value at path. Missing mappings on the way are
// made. The key "-" adds an item to a list, or a document to the file.
func (f *File) Set(path Path, value any) (*File, error) {
	node := &yaml.Node{}
	if err := node.Encode(value); err != nil {
		return nil, err
	}
	return f.change(path, node)
}

// Remove returns the file without the key or list item at path.
func (f *File) Remove(path Path) (*File, error) {
	if len(path) < 2 {
		return nil, errors.New("a whole document cannot be removed")
	}
	if !f.Has(path) {
		return f, nil
	}
	return f.change(path, nil)
}

func (f *File) change(path Path, value *yaml.Node) (*File, error) {
	i, path := f.locate(path)
	edited, err := f.sections[i].change(path, value)
	if err != nil {
		return nil, err
	}
	if edited == f.sections[i] {
		return f, nil
	}
	sections := slices.Clone(f.sections)
	sections[i] = edited
	return newFile(f.bom, sections...), nil
}
