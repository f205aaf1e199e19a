package kustomize

import (
	"slices"
	"strings"

	"landfall/internal/manifest"
)

// The values of a patch's "$patch" key.
const (
	directiveKey     = "$patch"
	directiveDelete  = "delete"
	directiveReplace = "replace"
	directiveMerge   = "merge"
)

// merger applies one strategic merge patch with the results of kyaml's merge2,
// which differ from the API server's in many corners. It is written anew because
// merge2 changes its inputs and reads a schema that the whole process shares.
type merger struct {
	edit
	schema *schema
}

// strategicMerge returns the patched object, or nil if the patch deletes it.
func strategicMerge(object, patch *manifest.Node, known *schema) (*manifest.Node, error) {
	m := merger{schema: known}
	merged, err := m.merge(object, patch, nil)
	if err != nil || merged == nil {
		return nil, err
	}
	if replacesInVain(object, patch) {
		return object, nil
	}
	return m.settle(merged), nil
}

// merge returns what a patch makes of a value; either may be absent. Nil removes
// the value. The parts that the patch does not name are visited too, which drops
// fields with no value. A part that only the patch has is merged with itself.
func (m *merger) merge(value, patch *manifest.Node, known *shape) (*manifest.Node, error) {
	switch {
	case patch.Is(manifest.Null), patch == nil && value.IsNull() && (value == nil || value.Text == ""):
		return nil, nil
	case value.IsNull() && patch == nil:
		return value, nil
	case value.IsNull() && patch.Is(manifest.List) && known != nil && known.merges:
		return m.mergeItems(patch, patch, known) // here kyaml does not look for a directive
	case value.IsNull():
		value = patch
	case patch != nil && value.Kind != patch.Kind && (!value.IsScalar() || !patch.IsScalar()):
		return nil, manifest.Errorf(patch.At, "the patch has %s where the object has %s", patch.Kind, value.Kind).
			WithNote(value.At, "the object's value").WithHint("check the indentation and the dashes, or use a JSON patch")
	}
	if value.Kind != manifest.Map && (value.Kind != manifest.List || known == nil || !known.merges) {
		if patch != nil {
			value = patch
		}
		return quotedIfAmbiguous(value), nil
	}
	directive, rest, err := cutDirective(patch)
	switch {
	case err != nil || directive == directiveDelete:
		return nil, err
	case directive == directiveReplace || value == patch:
		value = rest
	case rest != nil && len(value.Children) == 0:
		restyled := *value
		restyled.Style = value.Style&^manifest.Flow | rest.Style&manifest.Flow
		value = &restyled
	}
	if value.Kind == manifest.List {
		return m.mergeItems(value, rest, known)
	}
	return m.mergeFields(value, rest, known)
}

func quotedIfAmbiguous(node *manifest.Node) *manifest.Node {
	if node.Kind != manifest.String || node.Style&(manifest.Quoted|shared) != 0 || !manifest.AmbiguousUnquoted(node.Text) {
		return node
	}
	quoted := *node
	quoted.Style |= manifest.Quoted
	return &quoted
}

// cutDirective returns a patch's directive, and the patch without it.
func cutDirective(patch *manifest.Node) (string, *manifest.Node, error) {
	holder := patch
	if patch.Is(manifest.List) {
		i := slices.IndexFunc(patch.Children, func(item *manifest.Node) bool { return item.FieldIndex(directiveKey) >= 0 })
		holder = patch.Index(i)
		if len(holder.Fields()) != 1 {
			return "", patch, nil
		}
	}
	if holder.FieldIndex(directiveKey) < 0 {
		return "", patch, nil
	}
	directive := holder.Get(directiveKey)
	if known := []string{directiveDelete, directiveReplace, directiveMerge}; !slices.Contains(known, directive.Text) {
		return "", nil, manifest.Errorf(directive.At, "$patch must be delete, replace or merge").Suggest(directive.Text, known)
	}
	if holder == patch {
		return directive.Text, patch.Without(directiveKey), nil
	}
	items, err := setItem(patch.Children, []string{directiveKey}, []string{directive.Text}, nil)
	return directive.Text, patch.WithChildren(items), err
}

func (m *merger) mergeFields(value, patch *manifest.Node, known *shape) (*manifest.Node, error) {
	const fewFields = 8
	for _, typed := range []*manifest.Node{value, patch} {
		if known == nil && typed.FieldIndex("kind") >= 0 {
			known = m.schema.shapeOf(gvkOf(typed))
		}
	}
	merged, err := m.mergeOldFields(value, patch, known)
	if err != nil || patch == value {
		return merged, err
	}
	var added []*manifest.Node
	oldField := func(key string) *manifest.Node { return value.Get(key) }
	if len(patch.Fields()) > fewFields { // else an index of a large map costs more than it saves
		oldField = value.FieldFinder()
	}
	for _, change := range patch.Fields() {
		if change.Style&manifest.RepeatedKey != 0 || oldField(change.Key) != nil {
			continue
		}
		field, err := m.merge(nil, change, known.field(change.Key))
		if err != nil {
			return nil, err
		}
		if field != nil {
			added = append(added, field)
		}
	}
	if added == nil {
		return merged, nil
	}
	return merged.Appended(added...), nil
}

func (m *merger) mergeOldFields(value, patch *manifest.Node, known *shape) (*manifest.Node, error) {
	patchField := patch.FieldFinder()
	mergeField := func(old *manifest.Node) (*manifest.Node, error) {
		if old.Style&manifest.RepeatedKey != 0 {
			return old, nil
		}
		change := patchField(old.Key)
		field, err := m.merge(old, change, known.field(old.Key))
		switch {
		case err != nil || field == nil || change == nil || change == old:
			return field, err
		case old.IsEmpty() && !old.IsScalar():
			return m.overwrite(old, *field), nil
		}
		return m.assign(old, *field), nil
	}
	byKey := func(a, b *manifest.Node) int { return strings.Compare(a.Key, b.Key) }
	if len(patch.Fields()) < 2 || slices.IsSortedFunc(value.Children, byKey) {
		return mapChildren(value, mergeField)
	}
	// Of two changes to one shared label, the one under the later key wins.
	fields := slices.Clone(value.Children)
	order := make([]int, len(fields))
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(i, j int) int { return byKey(fields[i], fields[j]) })
	for _, i := range order {
		var err error
		fields[i], err = mergeField(fields[i])
		if err != nil {
			return nil, err
		}
	}
	return value.WithChildren(slices.DeleteFunc(fields, func(field *manifest.Node) bool { return field == nil })), nil
}
