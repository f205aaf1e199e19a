package manifest

import (
	"slices"
	"strings"
)

// AsYAML11 returns the tree as tools on YAML 1.1 read it: an unquoted yes or
// off is a boolean, also as a key, and of repeated keys the last counts, even if a "<<" brought it.
func (n *Node) AsYAML11() *Node { return n.Rewrite(asYAML11) }

// AsKubectl returns the tree as kubectl and Helm 4 read it: AsYAML11, from a file whose last line is ended.
func (n *Node) AsKubectl() *Node {
	return n.Rewrite(func(node *Node) *Node {
		if node.Style&Unterminated != 0 {
			node = node.without(Unterminated)
			node.Text += "\n"
		}
		return asYAML11(node)
	})
}

// AsYAML12 returns the tree as the standard has it, and kustomize for objects: without what only kubectl would read.
func (n *Node) AsYAML12() *Node {
	return n.Rewrite(func(node *Node) *Node {
		switch {
		case node.Style&LateMerge != 0:
			return nil
		case node.Style&Unterminated != 0:
			return node.without(Unterminated)
		}
		return node
	})
}

// without returns a copy that lacks some marks.
func (n *Node) without(marks Style) *Node {
	copied := *n
	copied.Style &^= marks
	return &copied
}

func asYAML11(node *Node) *Node {
	if node.Style&Unterminated != 0 {
		return node.without(Unterminated)
	}
	if node.Kind == String && node.Style&Quoted == 0 {
		if value := oldBoolean(node.Text); value != "" {
			return &Node{Key: node.Key, Kind: Bool, Text: value, At: node.At, Style: node.Style & KeyStyles}
		}
	}
	return withKeysAsJSON(node).WithoutRepeatedKeys()
}

// WithoutRepeatedKeys returns a map with only the last of the fields that share a key.
func (n *Node) WithoutRepeatedKeys() *Node {
	var last map[string]*Node
	for _, field := range n.Fields() {
		if field.Style&RepeatedKey != 0 {
			if last == nil {
				last = map[string]*Node{}
			}
			last[field.Key] = field
		}
	}
	if last == nil {
		return n
	}
	return n.MapChildren(func(field *Node) *Node {
		if winner := last[field.Key]; winner != nil && winner != field {
			return nil
		}
		if field.Style&LateMerge != 0 {
			return field.without(LateMerge | RepeatedKey)
		}
		return field
	})
}

// oldBoolean returns "true" or "false" for a word that only YAML 1.1 takes for a boolean.
func oldBoolean(text string) string {
	switch text {
	case "y", "Y", "yes", "Yes", "YES", "on", "On", "ON":
		return "true"
	case "n", "N", "no", "No", "NO", "off", "Off", "OFF":
		return "false"
	}
	return ""
}

// AmbiguousUnquoted reports whether some YAML reader would not take the text for a string.
func AmbiguousUnquoted(text string) bool {
	return oldBoolean(text) != "" || ScalarKind(text) != String
}

// withKeysAsJSON gives each key that is not a string the name that it has once the map is JSON.
func withKeysAsJSON(node *Node) *Node {
	if !slices.ContainsFunc(node.Fields(), func(field *Node) bool { return field.Style&(OddKey|OldBooleanKey) != 0 }) {
		return node
	}
	fields, seen := make([]*Node, len(node.Children)), map[string]bool{}
	for i, field := range node.Children {
		renamed := *field
		if field.Style&OldBooleanKey != 0 {
			renamed.Key = oldBoolean(field.Key)
		} else if kind := ScalarKind(field.Key); field.Style&OddKey != 0 && (kind == Bool || kind == Int || kind == Float) {
			renamed.Key = strings.Trim(string((&Node{Kind: kind, Text: field.Key}).JSON()), `"`)
		}
		renamed.Style &^= KeyStyles
		if seen[renamed.Key] {
			renamed.Style |= RepeatedKey
		}
		fields[i], seen[renamed.Key] = &renamed, true
	}
	return node.WithChildren(fields)
}
