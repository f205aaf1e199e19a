package fault

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"landfall/internal/finding"
	"landfall/internal/manifest"
	"landfall/internal/placeholder"
)

// MostAdvised is how many faults of one object get a search for what was meant, which takes long in a wide schema.
const MostAdvised = 30

// field visits a field of the innermost map.
func (w *walk) field(node *manifest.Node, holder Shape) *manifest.Node {
	if shape := holder.Field(node.Key); shape != nil {
		return w.visit(node, shape)
	}
	// What is still encrypted has a finding of its own.
	if placeholder.MayBeIn(node.Key) && !strings.HasPrefix(node.Key, "$patch") || len(w.path) == 1 && node.Key == "sops" {
		return nil
	}
	f := Fault{
		Class: Unknown, Text: fmt.Sprintf("%s has no field %s", describe(w.object.Node, w.path[:len(w.path)-1]), node.Key),
		Entry: fmt.Sprintf("unknown field %q", ServerPath(w.path)), Fix: "remove it, or correct its indentation",
	}
	if len(w.faults) >= MostAdvised && !strings.HasPrefix(node.Key, "$") {
		w.add(f)
		return nil
	}
	siblings := w.above[len(w.above)-1].node
	near, isNear := manifest.Closest(node.Key, holder.Fields())
	isNear = isNear && siblings.Get(near) == nil && holder.Field(near).Type().Takes(node) || isNear && node.IsNull()
	homes := w.homesOf(node)
	switch {
	case strings.HasPrefix(node.Key, "$"):
		f.Class, f.Text = Lacking, node.Key+" is for a patch, and no object may have it"
	case isNear && (len(homes) == 0 || strings.EqualFold(near, node.Key)):
		f.Fix, f.Sure = "did you mean "+near+"?", true
		if siblings.Get(near) == nil {
			f.Edits = w.edit(finding.Rename, near)
			w.add(f)
			quiet := &walk{object: w.object} // what lies under it is judged once it has its name
			return quiet.visit(node.Named(near), holder.Field(near))
		}
	case len(homes) > 0:
		f.Fix, f.Sure = "move it to "+ServerPath(homes[0]), true
		if len(homes[0]) == 0 {
			f.Fix = "move it to the top of the object"
		}
		if len(homes) == 1 && !node.IsNull() && !mayHoldComment(node) && node.Find(isSpelledOtherwise) == nil && !isSecret(w.object, w.path) {
			f.Edits = append(w.edit(finding.Remove, nil), finding.Edit{Path: append(homes[0], node.Key), Action: finding.Set, Value: node})
		}
	}
	w.add(f)
	return nil
}

// mayHoldComment reports whether a field's lines have what writing its value anew would lose.
func mayHoldComment(field *manifest.Node) bool {
	last := field.At.Line
	field.Find(func(node *manifest.Node) bool {
		if node.At.Source == field.At.Source {
			last = max(last, node.At.Line)
		}
		return false
	})
	for line := field.At.Line; line <= last; line++ {
		if strings.Contains(field.At.Source.Line(line), "#") {
			return true
		}
	}
	return false
}

// isSpelledOtherwise reports whether writing a value anew would change its text, as from 1.10 to 1.1.
func isSpelledOtherwise(node *manifest.Node) bool {
	switch node.Kind { //nolint:exhaustive // the rest have one spelling
	case manifest.Bool:
		return spellingOf(node) != node.Text
	case manifest.Int, manifest.Float:
		return string(node.JSON()) != node.Text
	}
	return false
}

// homesOf returns the paths of the maps nearby that could have a field, and lack it: those one level further in, and else one or two further out.
func (w *walk) homesOf(field *manifest.Node) (homes [][]string) {
	fits := func(node *manifest.Node, shape Shape) bool {
		return shape != nil && shape.Type() == Map && slices.Contains(shape.Fields(), field.Key) && node.Get(field.Key) == nil &&
			(field.IsNull() || shape.Field(field.Key).Type().Takes(field))
	}
	here, path := w.above[len(w.above)-1], w.path[:len(w.path)-1]
	for _, sibling := range here.node.Children {
		shape := here.shape.Field(sibling.Key)
		switch {
		case shape == nil:
		case fits(sibling, shape):
			homes = append(homes, append(slices.Clone(path), sibling.Key))
		case shape.Type() == List:
			for i, item := range sibling.Items() {
				if fits(item, shape.Item()) {
					homes = append(homes, append(slices.Clone(path), sibling.Key, strconv.Itoa(i)))
				}
			}
		}
	}
	// A pod's field may be written in a container, and a container's in the pod.
	if len(homes) == 0 && len(path) > 0 && path[len(path)-1] == "securityContext" {
		homes = w.otherContexts(fits)
	}
	const furthest = 3 // a list and its item are two levels
	for depth := len(w.above) - 2; len(homes) == 0 && depth >= max(0, len(w.above)-1-furthest); depth-- {
		if fits(w.above[depth].node, w.above[depth].shape) {
			homes = append(homes, slices.Clone(w.path[:depth]))
		}
	}
	return homes
}

func (w *walk) otherContexts(fits func(*manifest.Node, Shape) bool) (homes [][]string) {
	const key = "securityContext"
	for depth := len(w.above) - 2; depth >= 0; depth-- {
		pod, path := w.above[depth], w.path[:depth]
		if pod.shape.Type() != Map {
			continue
		}
		containers := pod.shape.Field("containers")
		if containers == nil || containers.Type() != List || containers.Item().Type() != Map {
			continue
		}
		if fits(pod.node.Get(key), pod.shape.Field(key)) {
			return [][]string{append(slices.Clone(path), key)}
		}
		for i, container := range pod.node.Get("containers").Items() {
			if fits(container.Get(key), containers.Item().Field(key)) {
				homes = append(homes, append(slices.Clone(path), "containers", strconv.Itoa(i), key))
			}
		}
		break
	}
	return homes
}
