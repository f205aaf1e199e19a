package kustomize

import (
	"bytes"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"landfall/internal/manifest"
)

// readOperations returns the operations of a JSON patch (RFC 6902), written in JSON or YAML.
func readOperations(file *input, list *manifest.Node) ([]*manifest.Node, error) {
	if bytes.HasPrefix(file.text, []byte("[")) && !json.Valid(file.text) {
		return nil, manifest.Errorf(list.At, `a patch that starts with "[" must be valid JSON`).
			WithHint("quote every key and string, or write the list with dashes")
	}
	if !list.Is(manifest.List) {
		return nil, manifest.Errorf(list.At, "a JSON patch is a list of operations, not %s", list.Kind).
			WithHint("start each operation with a dash; a strategic merge patch belongs under patches")
	}
	return list.AsYAML11().Rewrite(func(node *manifest.Node) *manifest.Node {
		if node.Kind != manifest.Timestamp && node.Style&^manifest.Quoted == 0 {
			return node
		}
		plain := *node
		plain.Style &= manifest.Quoted
		if plain.Kind == manifest.Timestamp {
			plain.Kind = manifest.String
		}
		return &plain
	}).Children, nil
}

// jsonPatch applies operations as the library behind kustomize does: a negative
// index counts from the end, and replace may add a field. Unlike it, this keeps positions.
func jsonPatch(object *manifest.Node, operations []*manifest.Node) (*manifest.Node, error) {
	object, err := throughJSON(object)
	if err != nil {
		return nil, err
	}
	copied := 0
	for _, node := range operations {
		object, err = (operation{node}).apply(object, &copied)
		if err != nil {
			return nil, err
		}
	}
	return asRewrittenYAML(object)
}

type operation struct{ *manifest.Node }

func (o operation) apply(root *manifest.Node, copied *int) (*manifest.Node, error) {
	name, value := o.Get("op").String(), o.Get("value")
	if value == nil {
		value = &manifest.Node{At: o.At}
	}
	if path := o.Get("path"); path.Is(manifest.String) && path.Text == "" && name == "replace" && value.Is(manifest.Map) {
		return value.Named(""), nil
	}
	switch name {
	case "add", "replace":
		return o.put(root, value, name == "add")
	case "remove":
		return o.remove(root, "path")
	case "test":
		found, err := o.get(root, "path")
		if err == nil && !found.Equal(value) && (!found.IsNull() || !value.IsNull()) {
			err = manifest.Errorf(o.At, "the test of %s fails", o.Get("path").Text).WithHint("the object has changed: check the patch against it")
		}
		return root, err
	case "move", "copy":
		return o.transfer(root, name == "move", copied)
	}
	known := []string{"add", "remove", "replace", "move", "copy", "test"}
	return nil, manifest.Errorf(o.Nearest("op"), "op must be one of %s", strings.Join(known, ", ")).Suggest(name, known)
}

func (o operation) transfer(root *manifest.Node, move bool, copied *int) (*manifest.Node, error) {
	value, err := o.get(root, "from")
	if err == nil && move {
		root, err = o.remove(root, "from")
	}
	if err != nil {
		return nil, err
	}
	if value == nil {
		value = &manifest.Node{At: o.At}
	}
	if !move {
		*copied += value.Size()
	}
	if *copied > maxCopied {
		return nil, manifest.Errorf(o.At, "the patch copies more than %d MiB", maxCopied>>20)
	}
	return o.put(root, value, true)
}

func (o operation) get(root *manifest.Node, field string) (found *manifest.Node, err error) {
	if path := o.Get(field); path.Is(manifest.String) && path.Text == "" && o.Get("op").Text == "test" {
		return root, nil
	}
	_, err = o.edit(root, field, func(parent *manifest.Node, key string) *manifest.Node {
		if i := childIndex(parent, key); i >= 0 {
			found = parent.Children[i]
		} else if parent.Is(manifest.List) {
			return nil
		}
		return parent
	})
	return found, err
}

func (o operation) remove(root *manifest.Node, field string) (*manifest.Node, error) {
	return o.edit(root, field, func(parent *manifest.Node, key string) *manifest.Node {
		i := childIndex(parent, key)
		if i < 0 {
			return nil
		}
		return parent.WithChildren(slices.Concat(parent.Children[:i], parent.Children[i+1:]))
	})
}

func (o operation) put(root, value *manifest.Node, insert bool) (*manifest.Node, error) {
	return o.edit(root, "path", func(parent *manifest.Node, key string) *manifest.Node {
		if parent.Is(manifest.Map) {
			return parent.With(value, key)
		}
		if !insert {
			if i := childIndex(parent, key); i >= 0 {
				return parent.WithChild(i, value)
			}
			return nil
		}
		if key == "-" {
			key = "-1"
		}
		i := listIndex(key, len(parent.Children)+1)
		if i < 0 {
			return nil
		}
		return parent.WithChildren(slices.Concat(parent.Children[:i], []*manifest.Node{value.Named("")}, parent.Children[i:]))
	})
}

// edit changes the map or list that holds the end of a pointer. Change returns nil if the last key is not there.
func (o operation) edit(root *manifest.Node, field string, change func(parent *manifest.Node, key string) *manifest.Node) (*manifest.Node, error) {
	pointer := o.Get(field)
	steps := strings.Split(pointer.String(), "/")
	if len(steps) < 2 {
		return nil, manifest.Errorf(o.Nearest(field), "the operation needs a %s such as /spec/replicas", field)
	}
	var descend func(node *manifest.Node, depth int) (*manifest.Node, error)
	descend = func(node *manifest.Node, depth int) (*manifest.Node, error) {
		key := strings.ReplaceAll(strings.ReplaceAll(steps[depth], "~1", "/"), "~0", "~")
		if depth == len(steps)-1 && !node.IsScalar() {
			if changed := change(node, key); changed != nil {
				return changed, nil
			}
		} else if i := childIndex(node, key); i >= 0 {
			child, err := descend(node.Children[i], depth+1)
			if err != nil {
				return nil, err
			}
			return node.WithChild(i, child), nil
		}
		return nil, missingStep(pointer, steps[:depth+1], node)
	}
	return descend(root, 1)
}

func missingStep(pointer *manifest.Node, steps []string, parent *manifest.Node) error {
	failure := manifest.Errorf(pointer.At, "the object has no %s", strings.Join(steps, "/"))
	key := steps[len(steps)-1]
	switch {
	case parent.Is(manifest.List):
		return failure.WithNote(parent.At, "this list has %d items", len(parent.Children)).WithHint(`indexes start at 0, and "-" appends`)
	case parent.IsScalar():
		return failure.WithNote(parent.At, "this is %s", parent.Kind).WithHint("add the whole map or list in one operation")
	}
	return failure.WithNote(parent.At, "this map has no %s", key).
		WithHint(`add the missing map or list first; a "/" in a key is written "~1"`).Suggest(key, parent.Keys())
}

func childIndex(parent *manifest.Node, key string) int {
	if parent.Is(manifest.List) {
		return listIndex(key, len(parent.Children))
	}
	return parent.FieldIndex(key)
}

// listIndex reads an index below a length, which may count from the end, or returns -1.
func listIndex(key string, length int) int {
	i, err := strconv.Atoi(key)
	if err != nil || i >= length || i < -length {
		return -1
	}
	return (i + length) % length
}
