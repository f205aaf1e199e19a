package manifest

import "slices"

// mergeInto adds the fields that a map lacks from the values of its "<<" keys.
func mergeInto(node *Node, keys *keySet, values []*Node) error {
	for _, value := range values {
		if value.Kind == List {
			if err := mergeInto(node, keys, value.Children); err != nil {
				return err
			}
		} else if value.Kind != Map {
			return Errorf(value.At, `"<<" merges maps, not %s`, value.Kind)
		}
		for _, field := range value.Fields() {
			keys.add(node, field)
		}
	}
	return nil
}

// addLateMerges appends the merged fields that win only in the parser of kubectl and Helm. It sets keys
// in the order in which they are written, so that a "<<" overwrites those before it.
func addLateMerges(node *Node, written []Node, merges []*Node) {
	var assigned []*Node
	var assign func(value *Node)
	assign = func(value *Node) {
		for _, item := range slices.Backward(value.Items()) {
			assign(item)
		}
		assigned = append(assigned, value.Fields()...)
	}
	for i := range written {
		if len(merges) > 0 && merges[0] == &written[i] {
			assign(merges[0])
			merges = merges[1:]
		} else {
			assigned = append(assigned, &written[i])
		}
	}
	standing := make(map[string]*Node, len(node.Children))
	for _, field := range node.Children {
		standing[field.Key] = field
	}
	for _, field := range slices.Backward(assigned) {
		if other := standing[field.Key]; other != nil && other != field {
			late := *field
			late.Style |= RepeatedKey | LateMerge
			node.Children = append(node.Children, &late)
		}
		delete(standing, field.Key)
	}
}
