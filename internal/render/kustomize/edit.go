package kustomize

import (
	"slices"

	"landfall/internal/manifest"
)

// Marks on scalars. They stand for states of kustomize's nodes that show in its output.
const (
	// untyped: the type follows the text, so that new text can change it.
	untyped = manifest.FirstFreeStyle << iota
	// shared: a label or annotation that one transformer put in several places of an
	// object. kustomize puts the same node in each, so a change to one changes all.
	shared
	// mistyped: a replacement put text here that does not fit the type.
	mistyped
)

// keyStyles belong to a field's place in its map, whatever its value.
const keyStyles = manifest.KeyStyles | shared

// edit is one change to one object.
type edit struct {
	successors map[*manifest.Node]*manifest.Node // of the shared nodes that were overwritten
}

// overwrite returns value as the new contents of old's place.
func (e *edit) overwrite(old *manifest.Node, value manifest.Node) *manifest.Node {
	value.Key = old.Key
	value.Style = value.Style&^keyStyles | old.Style&keyStyles
	if old.Style&shared != 0 {
		if e.successors == nil {
			e.successors = map[*manifest.Node]*manifest.Node{}
		}
		e.successors[e.latest(old)] = &value
	}
	return &value
}

func (e *edit) latest(node *manifest.Node) *manifest.Node {
	for node.Style&shared != 0 && e.successors[node] != nil {
		node = e.successors[node]
	}
	return node
}

// settle brings the other places of each overwritten shared node up to date.
func (e *edit) settle(root *manifest.Node) *manifest.Node {
	if len(e.successors) == 0 {
		return root
	}
	root = root.Rewrite(e.latest)
	e.successors = nil
	return root
}

// assign is overwrite, but the value takes the old one's way of writing too.
// So a number that is put where a quoted value stood becomes a string.
func (e *edit) assign(old *manifest.Node, value manifest.Node) *manifest.Node {
	const writing = manifest.Quoted | manifest.Folded | manifest.Flow
	value.Style = value.Style&^writing | old.Style&writing
	switch {
	case !value.IsScalar():
	case value.Style&manifest.Quoted != 0:
		value.Kind = manifest.String
	case value.Style&untyped != 0:
		value.Kind = manifest.ScalarKind(value.Text)
	}
	return e.overwrite(old, value)
}

// assignScalar is assign for a place that must hold a scalar.
func (e *edit) assignScalar(old *manifest.Node, value manifest.Node) (*manifest.Node, error) {
	if !old.IsScalar() {
		return nil, manifest.Errorf(old.At, "%s is %s, and a single value is needed", old.Key, old.Kind).WithNote(value.At, "set from here")
	}
	return e.assign(old, value), nil
}

// setField assigns a scalar to a map's field, or adds the field.
func (e *edit) setField(fields *manifest.Node, value *manifest.Node) *manifest.Node {
	if i := fields.FieldIndex(value.Key); i >= 0 {
		return fields.WithChild(i, e.assign(fields.Children[i], *value))
	}
	return fields.Appended(value)
}

// text returns a string scalar, in quotes if it needs them to stay one.
func text(value string, at manifest.Position) *manifest.Node {
	node := manifest.NewString(value, at)
	if manifest.AmbiguousUnquoted(value) {
		node.Style = manifest.Quoted
	}
	return node
}

// newField returns a value under a key that kustomize writes without quotes, so that a key such as 80 is no string.
func newField(key string, value *manifest.Node) *manifest.Node {
	field := *value
	field.Key = key
	if manifest.ScalarKind(key) != manifest.String {
		field.Style |= manifest.OddKey
	}
	return &field
}

// bare returns a scalar whose type follows from its text.
func bare(value string, at manifest.Position) manifest.Node {
	return manifest.Node{Kind: manifest.ScalarKind(value), Text: value, At: at, Style: untyped}
}

// change makes a new node from an old one.
type change func(*manifest.Node) (*manifest.Node, error)

// mapChildren is Node.MapChildren for a change that can fail.
func mapChildren(node *manifest.Node, apply change) (*manifest.Node, error) {
	var failure error
	changed := node.MapChildren(func(child *manifest.Node) *manifest.Node {
		if failure != nil {
			return child
		}
		var result *manifest.Node
		result, failure = apply(child)
		if failure != nil {
			return child
		}
		return result
	})
	return changed, failure
}

// withStringMap rewrites metadata.labels or metadata.annotations as kustomize's
// setters do: every value becomes a string, and an empty map goes.
func withStringMap(node *manifest.Node, name string, keep func(key string) bool) *manifest.Node {
	entries := node.Get("metadata", name)
	if entries == nil {
		return node
	}
	// kustomize removes the field and then writes each entry, which goes into a second such field if there is one.
	if slices.ContainsFunc(node.Get("metadata").Fields(), func(field *manifest.Node) bool { return field.Key == name && field != entries }) {
		node = node.Without("metadata", name)
		second := node.Get("metadata", name)
		for _, field := range entries.Fields() {
			second = second.With(field, field.Key)
		}
		entries = second
	}
	var fields []*manifest.Node
	for _, field := range entries.WithoutRepeatedKeys().Fields() {
		if keep(field.Key) {
			value := text(field.Text, field.At)
			value.Key = field.Key
			fields = append(fields, value)
		}
	}
	if len(fields) == 0 {
		return node.Without("metadata", name)
	}
	return node.With(&manifest.Node{Key: name, Kind: manifest.Map, At: entries.At, Children: fields}, "metadata", name)
}

func everyKey(string) bool { return true }
