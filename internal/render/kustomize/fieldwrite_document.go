package kustomize

import (
	"encoding/json"
	"errors"
	"strings"

	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"

	"landfall/internal/manifest"
	"landfall/internal/render/versions"
)

var (
	errNotInDocument = errors.New("the string holds no document with that field")
	errNotSingle     = errors.New("a delimiter splits a single value, and the target is a map or a list")
)

// intoDocument writes the replacement's value into the YAML or JSON document that a
// string holds, and returns the new string. The library does this: it keeps the comments.
func (w *fieldWrite) intoDocument(scalar *manifest.Node, steps []string) (string, error) {
	if _, err := manifest.ParseAs(scalar.At.Source, []byte(scalar.Text)); err != nil {
		return "", errNotInDocument // the library has no limits of its own
	}
	document, err := kyaml.Parse(scalar.Text)
	if err != nil {
		return "", errNotInDocument
	}
	value := libraryNode(w.value)
	matcher := &kyaml.PathMatcher{Path: steps}
	if w.create() && !createsWithoutEnd(steps) {
		matcher.Create = value.Kind
	}
	targets, err := document.Pipe(matcher)
	if err != nil || len(targets.Content()) == 0 {
		return "", errNotInDocument
	}
	splits := w.delimiter() != "" && w.assembly.meets(versions.DelimiterInDocuments, w.options.Nearest("delimiter"))
	for _, target := range targets.Content() {
		switch isScalar := target.Kind == kyaml.ScalarNode; {
		case splits && isScalar:
			target.Value = w.spliced(target.Value)
		case splits:
			return "", errNotSingle
		case isScalar:
			target.Value = value.Value
		default:
			*target = *value
		}
	}
	written, err := document.String()
	if first := strings.TrimSpace(scalar.Text)[0]; err != nil || first != '{' && first != '[' {
		return strings.TrimSpace(written), err
	}
	var data any
	if err := kyaml.Unmarshal([]byte(written), &data); err != nil {
		return "", err
	}
	encoded, err := json.Marshal(data)
	if strings.Contains(scalar.Text, "\n") && strings.Contains(scalar.Text, "  ") {
		encoded, err = json.MarshalIndent(data, "", "  ")
	}
	return string(encoded), err
}

// createsWithoutEnd spots a pattern that may not match the item made from it, which the library would add for ever.
func createsWithoutEnd(steps []string) bool {
	for _, step := range steps {
		if _, value, ok := cutItemMatch(step); ok && strings.ContainsAny(value, `\+*?()|[]{}^$'"`) {
			return true
		}
	}
	return false
}

func libraryNode(node *manifest.Node) *kyaml.Node {
	if node.IsScalar() {
		scalar := &kyaml.Node{Kind: kyaml.ScalarNode, Value: node.Text}
		if node.Kind == manifest.String {
			scalar.Tag = kyaml.NodeTagString
		}
		return scalar
	}
	collection := &kyaml.Node{Kind: kyaml.SequenceNode}
	if node.Style&manifest.Flow != 0 {
		collection.Style = kyaml.FlowStyle
	}
	if node.Kind == manifest.Map {
		collection.Kind = kyaml.MappingNode
	}
	for _, child := range node.Children {
		if node.Kind == manifest.Map {
			collection.Content = append(collection.Content, libraryNode(manifest.NewString(child.Key, child.At)))
		}
		collection.Content = append(collection.Content, libraryNode(child))
	}
	return collection
}
