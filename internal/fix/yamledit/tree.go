package yamledit

import (
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// A Map is a mapping that keeps its order: keys and values in turn.
type Map []any

// MarshalYAML implements yaml.Marshaler.
func (m Map) MarshalYAML() (any, error) {
	node := &yaml.Node{}
	if err := node.Encode([]any(m)); err != nil {
		return nil, err
	}
	node.Kind, node.Tag = yaml.MappingNode, "!!map"
	return node, nil
}

// Words is a short list, which is written on one line.
type Words []any

// MarshalYAML implements yaml.Marshaler.
func (w Words) MarshalYAML() (any, error) {
	node := &yaml.Node{}
	err := node.Encode([]any(w))
	node.Style = yaml.FlowStyle
	return node, err
}

// Octal is a file mode: 0644 in YAML, and 420 in JSON, which has no octal.
type Octal uint32

// MarshalYAML implements yaml.Marshaler.
func (o Octal) MarshalYAML() (any, error) {
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!int", Value: fmt.Sprintf("%#o", uint32(o))}, nil
}

func resolved(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

// entries returns a node's content, with what a "<<" key merges in spelled out.
func entries(node *yaml.Node) []*yaml.Node {
	return mergedEntries(node, map[*yaml.Node]bool{})
}

func mergedEntries(node *yaml.Node, seen map[*yaml.Node]bool) []*yaml.Node {
	at := childIndex(node, "<<")
	if at < 0 || node.Content[at-1].Tag != "!!merge" {
		return node.Content
	}
	all := &yaml.Node{Kind: yaml.MappingNode, Content: slices.Concat(node.Content[:at-1], node.Content[at+1:])}
	sources := []*yaml.Node{node.Content[at]}
	if sources[0].Kind == yaml.SequenceNode {
		sources = sources[0].Content
	}
	for _, source := range sources {
		source = resolved(source)
		if seen[source] || source.Kind != yaml.MappingNode {
			continue
		}
		seen[source] = true
		for pair := range slices.Chunk(mergedEntries(source, seen), 2) {
			if childIndex(all, pair[0].Value) < 0 {
				all.Content = append(all.Content, pair...)
			}
		}
	}
	return all.Content
}

// flattened returns a copy of node without anchors, aliases and merge keys.
// The node must have been decoded before, which refuses alias bombs and loops.
func flattened(node *yaml.Node) *yaml.Node {
	node = resolved(node)
	flat := &yaml.Node{Kind: node.Kind, Style: node.Style, Tag: node.Tag, Value: node.Value}
	for _, child := range entries(node) {
		flat.Content = append(flat.Content, flattened(child))
	}
	return flat
}

// assign sets the node at path in a flattened tree, making the mappings on the
// way. The key "-" adds to a list, and a nil value removes.
func assign(node *yaml.Node, path Path, value *yaml.Node) error {
	key := path[0]
	if node.Tag == "!!null" {
		*node = yaml.Node{Kind: yaml.MappingNode}
		if key == "-" {
			node.Kind = yaml.SequenceNode
		}
	}
	i := childIndex(node, key)
	if i < 0 {
		switch {
		case node.Kind == yaml.MappingNode && key != "-":
			if len(node.Content) == 0 {
				node.Style = 0 // "{}" is the only way to write an empty mapping, not a choice of style
			}
			node.Content = append(node.Content, &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: key})
		case node.Kind != yaml.SequenceNode || key != "-":
			return fmt.Errorf("there is no place for %s", strings.Join(path, "."))
		}
		i = len(node.Content)
		node.Content = append(node.Content, &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!null"})
	}
	switch {
	case len(path) > 1:
		return assign(node.Content[i], path[1:], value)
	case value != nil:
		node.Content[i] = value
	default:
		node.Content = slices.Delete(node.Content, i+1-stride(node), i+1)
	}
	return nil
}

// stride is the number of nodes that make one entry of a collection.
func stride(node *yaml.Node) int {
	if node.Kind == yaml.MappingNode {
		return 2
	}
	return 1
}
