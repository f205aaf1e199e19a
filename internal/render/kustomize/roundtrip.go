package kustomize

import (
	"strings"
	"time"

	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"

	"landfall/internal/manifest"
)

// throughJSON returns what is left of a tree once kustomize has turned it into
// JSON, which it does for output, JSON patches and hashes, or the error that it meets.
func throughJSON(node *manifest.Node) (*manifest.Node, error) { return convertToJSON(node, false) }

func convertToJSON(node *manifest.Node, inBrackets bool) (*manifest.Node, error) {
	switch {
	case node.Style&manifest.RepeatedKey != 0:
		return nil, manifest.Errorf(node.At, "the key %s is there twice", node.Key).WithHint("remove one")
	case node.Style&manifest.OddKey != 0:
		return nil, manifest.Errorf(node.At, "the key %s is not a string", node.Key).WithHint("put it in quotes")
	case node.Style&mistyped != 0:
		return nil, manifest.Errorf(node.At, "the replacement's value cannot take the place of %s in %s", node.Kind, node.Key).
			WithHint("a replacement keeps its target's type: write the target as a string")
	}
	switch node.Kind {
	case manifest.Map, manifest.List:
		inBrackets = inBrackets || node.Style&manifest.Flow != 0
		return mapChildren(node, func(child *manifest.Node) (*manifest.Node, error) { return convertToJSON(child, inBrackets) })
	case manifest.String:
		if !inBrackets && mayChangeAsBlock(node) {
			return manifest.NewString(rewrittenBlock(node), node.At), nil
		}
	case manifest.Null:
		if inBrackets && node.Text == "" {
			return text("", node.At), nil
		}
	case manifest.Timestamp:
		var moment time.Time
		if kyaml.Unmarshal([]byte(node.Text), &moment) == nil && (!inBrackets || !strings.Contains(node.Text, ":")) {
			return text(moment.Format(time.RFC3339Nano), node.At), nil
		}
		return text(node.Text, node.At), nil
	case manifest.Float:
		if node.JSON()[0] == '"' {
			return nil, manifest.Errorf(node.At, "%s is not a finite number", node.Key).WithHint("put the value in quotes")
		}
	}
	return node, nil
}

// mayChangeAsBlock picks the texts that the YAML library does not always read back as it wrote them.
func mayChangeAsBlock(node *manifest.Node) bool {
	if node.Style&manifest.Folded != 0 {
		return strings.Contains(node.Text, "\n")
	}
	return strings.HasPrefix(node.Text, "\n")
}

func rewrittenBlock(node *manifest.Node) string {
	scalar := &kyaml.Node{Kind: kyaml.ScalarNode, Tag: kyaml.NodeTagString, Value: node.Text}
	if node.Style&manifest.Folded != 0 {
		scalar.Style = kyaml.FoldedStyle
	}
	var reread struct{ Value string }
	written, err := kyaml.Marshal(struct{ Value *kyaml.Node }{scalar})
	if err != nil || kyaml.Unmarshal(written, &reread) != nil {
		return node.Text
	}
	return reread.Value
}

// asJSONText returns a tree as it is after being written straight to JSON and parsed again.
func asJSONText(node *manifest.Node) (*manifest.Node, error) {
	return restyled(node.Rewrite(func(old *manifest.Node) *manifest.Node {
		unstyled := *old
		unstyled.Style &^= manifest.Flow | manifest.Folded
		return &unstyled
	}), true)
}

// asRewrittenYAML returns a tree as it is after being turned into JSON, written as YAML and parsed again.
func asRewrittenYAML(node *manifest.Node) (*manifest.Node, error) {
	return restyled(node, false)
}

func needsQuotes(value string) bool {
	return manifest.AmbiguousUnquoted(value) || strings.IndexByte("#,[]{}&*!|>'\"%@` ", value[0]) >= 0 ||
		strings.Contains(value, "\n") || strings.Contains(value, ": ")
}

func restyled(node *manifest.Node, asJSON bool) (*manifest.Node, error) {
	node, err := throughJSON(node)
	if err != nil {
		return nil, err
	}
	return node.Rewrite(func(old *manifest.Node) *manifest.Node {
		written, style := old.Text, manifest.Style(0)
		switch {
		case !old.IsScalar():
			if asJSON || old.IsEmpty() {
				style = manifest.Flow
			}
		case old.Kind != manifest.String:
			written = string(old.JSON())
		case asJSON || needsQuotes(written):
			style = manifest.Quoted
		}
		if written == old.Text && style == old.Style {
			return old
		}
		fresh := *old
		fresh.Text, fresh.Style = written, style
		if fresh.Kind == manifest.Float {
			fresh.Kind = manifest.ScalarKind(written)
		}
		return &fresh
	}), nil
}
