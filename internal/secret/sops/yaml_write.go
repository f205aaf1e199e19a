package sops

import (
	"bytes"
	"cmp"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"landfall/internal/manifest"
)

func emitYAML(documents []*item, indent int) ([]byte, error) {
	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(cmp.Or(indent, 4))
	for _, document := range documents {
		if err := encoder.Encode(&yaml.Node{Kind: yaml.DocumentNode, Content: []*yaml.Node{yamlNode(document)}}); err != nil {
			return nil, fmt.Errorf("writing YAML: %w", err)
		}
	}
	err := encoder.Close()
	return out.Bytes(), err
}

func yamlNode(it *item) *yaml.Node {
	if it.kind == scalarItem {
		return yamlScalar(it.value)
	}
	node := &yaml.Node{Kind: yaml.SequenceNode}
	if it.kind == mapItem {
		node.Kind = yaml.MappingNode
	}
	var above, beside []string // the comments that wait for a value
	var last *yaml.Node        // the latest key or element
	for _, child := range it.children {
		if child.kind == commentItem {
			if child.inline {
				beside = append(beside, "#"+child.text())
			} else {
				above = append(above, "#"+child.text())
			}
			continue
		}
		if last == nil {
			node.HeadComment, above = strings.Join(above, "\n"), nil
		}
		value := yamlNode(child)
		last = value
		if it.kind == mapItem {
			last = yamlScalar(child.key)
			node.Content = append(node.Content, last)
		}
		if last.HeadComment != "" {
			above = append(above, last.HeadComment)
		}
		last.HeadComment, value.LineComment = strings.Join(above, "\n"), strings.Join(beside, "\n")
		node.Content, above, beside = append(node.Content, value), nil, nil
	}
	if rest := strings.Join(append(above, beside...), "\n"); last == nil {
		node.HeadComment = rest
	} else {
		last.FootComment = rest
	}
	return node
}

// yamlScalar returns the node that the library would choose for a value. Asking it costs a round
// trip through text, so the usual strings are answered here.
func yamlScalar(value any) *yaml.Node {
	text, isString := value.(string)
	node := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: text}
	if isString && (isWord(text) || strings.HasPrefix(text, "-----BEGIN ") && isPrintable(text)) {
		return node
	}
	// The library writes a block that starts with white space wrongly, or so that it cannot be read.
	if first, _ := utf8.DecodeRuneInString(text); unicode.IsSpace(first) && utf8.ValidString(text) && strings.ContainsAny(text, "\n\u0085\u2028\u2029") {
		node.Style = yaml.DoubleQuotedStyle
		return node
	}
	if node.Encode(value) != nil {
		return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: text, Style: yaml.DoubleQuotedStyle}
	}
	return node
}

// isWord reports whether the text is printable, starts with a letter and is no boolean of YAML 1.1.
func isWord(text string) bool {
	if text == "" || text[0]|0x20 < 'a' || text[0]|0x20 > 'z' || !isPrintable(text) {
		return false
	}
	return len(text) > len("off") || !manifest.AmbiguousUnquoted(text)
}

func isPrintable(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r != '\n' && (r < ' ' || r > '~') })
}
