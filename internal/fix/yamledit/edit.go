package yamledit

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// ErrLayout is the cause of a refusal that is due to how the file is written, and not to what it says.
var ErrLayout = errors.New("its layout cannot be edited safely")

// change sets the node at path, or removes it if value is nil.
func (f *section) change(path Path, value *yaml.Node) (*section, error) {
	if path[0] == "-" && json.Valid([]byte(f.text)) {
		return nil, fmt.Errorf("%w: a JSON file has no room for another object", ErrLayout)
	}
	var before, wanted, got any
	if err := f.root.Decode(&before); err != nil {
		return nil, err
	}
	want := flattened(f.root)
	if err := assign(want, path, value); err != nil {
		return nil, err
	}
	if err := want.Decode(&wanted); err != nil {
		return nil, err
	}
	if reflect.DeepEqual(before, wanted) && !f.gainsQuotes(path, value) {
		return f, nil
	}
	edited, err := f.unshared(path)
	if err == nil {
		edited, err = edited.rewrite(path, want)
	}
	if err != nil || edited.root.Decode(&got) != nil || !reflect.DeepEqual(got, wanted) {
		return nil, fmt.Errorf("%w around %s", ErrLayout, strings.Join(path[1:], "."))
	}
	return edited, nil
}

// gainsQuotes reports whether a value is a quoted text in place of a bare one. Quotes around yes or off matter to kubectl.
func (f *section) gainsQuotes(path Path, value *yaml.Node) bool {
	node := f.root
	for _, key := range path {
		i := childIndex(node, key)
		if i < 0 {
			return false
		}
		node = node.Content[i]
	}
	return value != nil && value.Style&yaml.DoubleQuotedStyle != 0 && node.Kind == yaml.ScalarNode && node.Style == 0
}

// unshared spells out the aliases of every anchor that a change at path would
// touch, so that the change reaches one place only.
func (f *section) unshared(path Path) (*section, error) {
	touched := map[*yaml.Node]bool{}
	node := f.root
	for _, key := range path {
		i := childIndex(node, key)
		if i < 0 {
			node = nil
			break
		}
		node = node.Content[i]
		touched[node] = true
	}
	if node != nil {
		walk(node, func(inner *yaml.Node) { touched[inner] = true })
	}
	var splices []splice
	walk(f.root, func(alias *yaml.Node) {
		if touched[alias.Alias] {
			splices = append(splices, splice{f.start(alias), f.end(alias), writer{}.inline(flattened(alias))})
		}
	})
	return f.spliced(splices...)
}

func walk(node *yaml.Node, visit func(*yaml.Node)) {
	visit(node)
	for _, child := range node.Content {
		walk(child, visit)
	}
}

// rewrite follows path for as long as the text spells it out, and writes the
// part of want that lies beyond.
func (f *section) rewrite(path Path, want *yaml.Node) (*section, error) {
	if path[0] == "-" {
		return f.addDocument(want.Content[len(want.Content)-1])
	}
	parent := f.root
	for depth, key := range path {
		i := childIndex(parent, key)
		switch {
		case i < 0:
			return f.extended(f.insert(parent, entryOf(want, key)))
		case depth == len(path)-1 && len(want.Content) < len(entries(parent)):
			return f.spliced(f.remove(parent, i))
		}
		child := parent.Content[i]
		want = want.Content[len(want.Content)-1-fromEnd(want, key)]
		if depth == len(path)-1 || len(child.Content) == 0 || len(want.Content) == 0 {
			return f.spliced(f.replace(parent, i, want)...)
		}
		parent = child
	}
	return nil, errors.New("empty path")
}

// fromEnd counts the nodes of a collection after the value for key.
func fromEnd(node *yaml.Node, key string) int {
	if i := childIndex(node, key); i >= 0 {
		return len(node.Content) - 1 - i
	}
	return 0
}

// entryOf returns a collection that holds only the entry of node for key.
func entryOf(node *yaml.Node, key string) *yaml.Node {
	end := len(node.Content) - fromEnd(node, key)
	return &yaml.Node{Kind: node.Kind, Content: node.Content[max(0, end-stride(node)):end]}
}

// A splice puts text in place of the bytes from one offset to another.
type splice struct {
	from, to int
	text     string
}

// spliced applies splices, given in the order of the text.
func (f *section) spliced(splices ...splice) (*section, error) {
	if len(splices) == 0 {
		return f, nil
	}
	text := f.text
	for _, s := range slices.Backward(splices) {
		if s.from > s.to || s.to > len(text) {
			return nil, errors.New("overlapping edits")
		}
		text = text[:s.from] + strings.ReplaceAll(s.text, "\n", f.newline) + text[s.to:]
	}
	return parseSection(text)
}
