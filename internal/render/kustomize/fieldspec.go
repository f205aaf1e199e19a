package kustomize

import (
	"strconv"
	"strings"

	"sigs.k8s.io/kustomize/kyaml/utils"

	"landfall/internal/manifest"
)

// fieldSpec names a field that a transformer changes in some kinds of object.
type fieldSpec struct {
	gvk
	path   string
	steps  []string
	create bool
	at     manifest.Position // unknown for a built-in one
}

func newFieldSpec(kind gvk, path string, create bool) *fieldSpec {
	return &fieldSpec{gvk: kind, path: path, steps: utils.PathSplitter(path, "/"), create: create}
}

func readFieldSpecs(list *manifest.Node) fieldSpecs {
	var specs fieldSpecs
	for _, entry := range list.Items() {
		spec := newFieldSpec(selectorOf(entry), entry.Get("path").String(), entry.Get("create").True())
		spec.at = entry.At
		specs = append(specs, spec)
	}
	return specs
}

// setter changes the fields that specs lead to.
type setter struct {
	// blank is what a missing field starts as, where the spec says create. With nil, none is created.
	blank *manifest.Node
	set   func(e *edit, field *manifest.Node) (*manifest.Node, error)
}

// apply changes the resource by each spec that is for its kind.
func (s setter) apply(r *resource, specs ...*fieldSpec) (*resource, error) {
	node := r.node
	for _, spec := range specs {
		if !spec.selects(r.gvk) {
			continue
		}
		var err error
		node, err = s.applyTo(node, spec)
		if err != nil {
			return nil, err
		}
	}
	return r.with(node), nil
}

// applyTo follows one spec's path, whatever the object's kind.
func (s setter) applyTo(root *manifest.Node, spec *fieldSpec) (*manifest.Node, error) {
	w := specWalk{setter: s, spec: spec}
	root, err := w.walk(root, spec.steps)
	if err != nil {
		return nil, err
	}
	return w.edit.settle(root), nil
}

type specWalk struct {
	setter
	spec *fieldSpec
	edit edit
}

func (w *specWalk) walk(node *manifest.Node, steps []string) (*manifest.Node, error) {
	switch {
	case len(steps) == 0:
		return w.set(&w.edit, node)
	case node.Kind == manifest.Null:
		return node, nil
	case node.Kind == manifest.List:
		return mapChildren(node, func(item *manifest.Node) (*manifest.Node, error) { return w.walk(item, steps) })
	case node.Kind == manifest.Map:
		return w.walkField(node, steps)
	}
	return nil, w.fault(node, "the value is "+node.Kind.String())
}

func (w *specWalk) walkField(node *manifest.Node, steps []string) (*manifest.Node, error) {
	key, isList := strings.CutSuffix(steps[0], "[]")
	if key == "" || isListStep(key) {
		return nil, w.fault(node, "a field spec has only keys, and goes through every item of a list")
	}
	i := node.FieldIndex(key)
	creating := w.spec.create && w.blank != nil && !isList
	if i < 0 && !creating {
		return node, nil
	}
	var field *manifest.Node
	switch {
	case i >= 0 && (node.Children[i].Kind != manifest.Null || !creating && !isList):
		field = node.Children[i]
	case isList:
		field = manifest.NewList(node.Children[i].At)
	case len(steps) == 1:
		field = w.blank
	default:
		field = manifest.NewMap(w.blank.At)
	}
	field, err := w.walk(field, steps[1:])
	if err != nil {
		return nil, err
	}
	if i < 0 {
		return node.Appended(field.Named(key)), nil
	}
	return node.WithChild(i, field), nil
}

func (w *specWalk) fault(node *manifest.Node, why string) error {
	failure := manifest.Errorf(node.At, "cannot follow %s: %s", w.spec.path, why).WithHint("correct the object's shape")
	if w.spec.at.Known() {
		failure = failure.WithNote(w.spec.at, "the field spec").WithHint("correct the object or the field spec")
	}
	return failure
}

// isListStep reports whether a step of a path picks from a list.
func isListStep(step string) bool {
	if c := step[0]; c >= 'a' && c <= 'z' {
		return false
	}
	_, err := strconv.Atoi(step)
	return err == nil || step == "-" || step == "*" || isItemMatch(step)
}

func isItemMatch(step string) bool {
	return strings.HasPrefix(step, "[") && strings.HasSuffix(step, "]")
}
