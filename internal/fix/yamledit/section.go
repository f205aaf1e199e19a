package yamledit

import (
	"encoding/json"
	"errors"
	"io"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

// A section is a part of a file that parses by itself. It never changes.
type section struct {
	text      string
	newline   string
	lineStart []int
	// root is a sequence that holds the top node of each document.
	root   *yaml.Node
	isJSON bool
}

func parseSection(text string) (*section, error) {
	f := &section{text: text, root: &yaml.Node{Kind: yaml.SequenceNode}, isJSON: json.Valid([]byte(strings.TrimPrefix(text, "---")))}
	f.lineStart, f.newline = lineStarts(f.text), "\n"
	if strings.HasPrefix(f.text[f.lineEnd(0):], "\r\n") {
		f.newline = "\r\n"
	}
	decoder := yaml.NewDecoder(strings.NewReader(text))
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
		switch r {
		case '\n', '\r', '\u0085', '\u2028', '\u2029':
			if !strings.HasPrefix(text[i:], "\r\n") {
				starts = append(starts, i+utf8.RuneLen(r))
			}
		}
	}
	return starts
}

func (f *section) lookup(path Path) *yaml.Node {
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

func (f *section) pathsAt(line, column int) []Path {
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
