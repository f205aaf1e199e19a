package sops

import (
	"math"
	"slices"
	"strconv"
	"time"

	"landfall/internal/manifest"
	"landfall/internal/once"
)

// Nodes returns the documents that are not empty, positioned in the file that they were read from.
func (c *Content) Nodes() []*manifest.Node {
	var nodes []*manifest.Node
	for _, document := range c.documents {
		if node := document.node(); !node.IsEmpty() {
			nodes = append(nodes, node)
		}
	}
	return nodes
}

func (it *item) node() *manifest.Node {
	node := &manifest.Node{Key: it.key, At: it.at}
	switch it.kind {
	case mapItem:
		node.Kind, node.Children = manifest.Map, it.fieldNodes()
	case listItem:
		node.Kind = manifest.List
		for _, child := range it.values() {
			node.Children = append(node.Children, child.node())
		}
	default:
		node.Kind, node.Text = scalarNode(it.value)
		if node.Kind == manifest.String && manifest.AmbiguousUnquoted(node.Text) {
			node.Style = manifest.Quoted
		}
	}
	return node
}

// fieldNodes resolves YAML's merge keys, which SOPS stores as ordinary fields.
func (it *item) fieldNodes() []*manifest.Node {
	var fields, inherited []*manifest.Node
	for _, child := range it.values() {
		node := child.node()
		if child.key != "<<" || node.IsScalar() {
			fields = append(fields, node)
			continue
		}
		inherited = append(inherited, node.Fields()...)
		for _, merged := range node.Items() {
			inherited = append(inherited, merged.Fields()...)
		}
	}
	if inherited == nil {
		return fields
	}
	return once.DropRepeatsBy(slices.Concat(fields, inherited), func(field *manifest.Node) string { return field.Key })
}

func scalarNode(value any) (manifest.Kind, string) {
	switch value := value.(type) {
	case nil:
		return manifest.Null, "null"
	case int:
		return manifest.Int, strconv.Itoa(value)
	case float64:
		text := yamlScalar(value).Value
		if math.Abs(value) < 1e15 { // sops stored every number of a JSON file as a float, until 3.13.2
			text = canonicalText(value)
		}
		return manifest.ScalarKind(text), text
	case bool:
		return manifest.Bool, strconv.FormatBool(value)
	case time.Time:
		return manifest.Timestamp, canonicalText(value)
	default:
		return manifest.String, canonicalText(value)
	}
}
