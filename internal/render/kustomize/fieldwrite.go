package kustomize

import (
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"landfall/internal/manifest"
)

// fieldWrite puts a replacement's value at one of its fieldPaths. Here "[key=value]"
// is a regular expression that can match many items, and "*" is every item.
type fieldWrite struct {
	edit
	assembly             *assembly
	value, path, options *manifest.Node
	steps                []string // of the path

	written int
	missing error // why nothing was written, if that is known
}

func (w *fieldWrite) create() bool { return w.options.Get("create").True() }

func (w *fieldWrite) run(root *manifest.Node) (*manifest.Node, error) {
	if indexes, reached := followExact(root, w.steps); len(indexes) < len(w.steps) && reached.IsScalar() {
		if written, err := w.intoDocument(reached, w.steps[len(indexes):]); err == nil {
			scalar := retexted(reached, written)
			scalar.At = w.path.At
			return w.settle(withNodeAt(root, indexes, w.overwrite(reached, scalar))), nil
		}
	}
	root, err := w.walk(root, 0)
	switch {
	case err != nil:
		return nil, err
	case w.written > 0:
		return w.settle(root), nil
	case w.missing != nil:
		return nil, w.missing
	}
	return nil, manifest.Errorf(w.path.At, "the object has no %s", w.path.Text)
}

func withNodeAt(node *manifest.Node, indexes []int, value *manifest.Node) *manifest.Node {
	switch {
	case len(indexes) == 0:
		return value
	case indexes[0] < 0:
		return withNodeAt(node, indexes[1:], value)
	}
	return node.WithChild(indexes[0], withNodeAt(node.Children[indexes[0]], indexes[1:], value))
}

func (w *fieldWrite) walk(node *manifest.Node, depth int) (*manifest.Node, error) {
	if depth == len(w.steps) {
		return w.set(node)
	}
	step := w.steps[depth]
	index, err := strconv.Atoi(step)
	isIndex := err == nil && index >= 0
	wantsList := isIndex || step == "*" || isItemMatch(step)
	switch {
	case node.IsNull() && !isIndex:
		return node, nil
	case wantsList != node.Is(manifest.List) || node.IsScalar():
		return nil, missingField(w.path.At, w.steps[:depth+1], node)
	case step == "*":
		return mapChildren(node, func(item *manifest.Node) (*manifest.Node, error) { return w.walk(item, depth+1) })
	case isItemMatch(step):
		return w.walkMatches(node, depth)
	case !isIndex:
		index = node.FieldIndex(step)
	}
	if w.create() && (index < 0 || index == len(node.Children)) {
		index, node = len(node.Children), node.Appended(w.blank(depth+1, isIndex))
	}
	if isIndex && index >= len(node.Children) {
		return nil, missingField(w.path.At, w.steps[:depth+1], node)
	}
	return w.walkChild(node, index, depth)
}

func (w *fieldWrite) walkChild(node *manifest.Node, index, depth int) (*manifest.Node, error) {
	if index < 0 {
		failure := missingField(w.path.At, w.steps[:depth+1], node)
		if _, nearMiss := manifest.Closest(w.steps[depth], node.Keys()); !nearMiss {
			failure.Hint = `set "create: true" in the target's options, or narrow its select`
		}
		w.missing = failure
		return node, nil
	}
	child := node.Children[index]
	if node.Is(manifest.Map) && child.IsScalar() && depth+1 < len(w.steps) {
		// A document in a string was reached by a pattern, or cannot take the value. kustomize leaves it as it is.
		_, err := w.intoDocument(child, w.steps[depth+1:])
		switch {
		case errors.Is(err, errNotSingle):
			return nil, manifest.Errorf(w.path.At, "%w", err).WithNote(child.At, "the target is in this string")
		case errors.Is(err, errNotInDocument):
			w.missing = missingField(w.path.At, w.steps[:depth+2], child)
		default:
			w.written++
		}
		return node, nil
	}
	child, err := w.walk(child, depth+1)
	if err != nil {
		return nil, err
	}
	return node.WithChild(index, child), nil
}

// blank returns the empty value that the step at a depth can go into.
func (w *fieldWrite) blank(depth int, isItem bool) *manifest.Node {
	node := &manifest.Node{Kind: manifest.Map, At: w.path.At}
	if !isItem {
		node = newField(w.steps[depth-1], node)
	}
	switch {
	case depth < len(w.steps) && w.steps[depth] != "":
		if index, err := strconv.Atoi(w.steps[depth]); err == nil && index >= 0 || isItemMatch(w.steps[depth]) {
			node.Kind = manifest.List
		}
	case w.value.IsScalar():
		node.Kind, node.Style = manifest.Null, node.Style|untyped
	default:
		node.Kind = w.value.Kind
	}
	return node
}

func (w *fieldWrite) walkMatches(list *manifest.Node, depth int) (*manifest.Node, error) {
	key, value, ok := cutItemMatch(w.steps[depth])
	expression, err := regexp.Compile(value)
	if !ok || err != nil {
		return nil, manifest.Errorf(w.path.At, `%s must have the form "[key=regular expression]"`, w.steps[depth])
	}
	visit := func(item *manifest.Node) (*manifest.Node, error) {
		switch {
		case key == "" && expression.MatchString(asWritten(item)):
			return w.set(item)
		case key != "" && item.FieldIndex(key) >= 0 && expression.MatchString(asWritten(item.Get(key))):
			return w.walk(item, depth+1)
		}
		return item, nil
	}
	before := w.written
	changed, err := mapChildren(list, visit)
	if err != nil || w.written > before {
		return changed, err
	}
	if w.missing == nil {
		w.missing = missingField(w.path.At, w.steps[:depth+1], list)
	}
	if !w.create() {
		return changed, nil
	}
	scalar := bare(value, w.path.At)
	item := &scalar
	if key != "" {
		item = manifest.NewMap(w.path.At).With(item, key)
	}
	item, err = visit(item)
	if err != nil {
		return nil, err
	}
	return changed.Appended(item), nil
}

// asWritten returns the text that kustomize holds a pattern against: a scalar with its quotes.
func asWritten(node *manifest.Node) string {
	if node.Style&manifest.Quoted != 0 || !node.IsScalar() {
		return string(node.JSON())
	}
	return node.Text
}

func (w *fieldWrite) set(target *manifest.Node) (*manifest.Node, error) {
	w.written++
	value := w.value.Text
	if w.delimiter() != "" {
		if !target.IsScalar() {
			return nil, manifest.Errorf(w.path.At, "a delimiter splits a single value, and the target is %s", target.Kind).WithNote(target.At, "the target")
		}
		value = w.spliced(target.Text)
	}
	if target.IsScalar() {
		scalar := retexted(target, value)
		scalar.At = w.path.At
		return w.overwrite(target, scalar), nil
	}
	return w.overwrite(target, *w.value.Rewrite(func(node *manifest.Node) *manifest.Node {
		copied := *node
		copied.At, copied.Style = w.path.At, node.Style&^shared
		return &copied
	})), nil
}

func (w *fieldWrite) delimiter() string { return w.options.Get("delimiter").String() }

// spliced returns a text with the value in the place of one of its parts.
func (w *fieldWrite) spliced(text string) string {
	value, delimiter := w.value.Text, w.delimiter()
	parts := strings.Split(text, delimiter)
	switch index, _ := w.options.Get("index").Int(); {
	case index < 0:
		parts = slices.Insert(parts, 0, value)
	case index >= int64(len(parts)):
		parts = append(parts, value)
	default:
		parts[index] = value
	}
	return strings.Join(parts, delimiter)
}
