package manifest

import (
	"cmp"
	"slices"
	"strconv"
)

// WithChildren returns a copy of a map or list that has other children.
func (n *Node) WithChildren(children []*Node) *Node {
	changed := *n
	changed.Children = children
	return &changed
}

// WithChild returns a copy of a map or list whose child at an index is replaced, keeping the key.
func (n *Node) WithChild(i int, child *Node) *Node {
	if n.Children[i] == child {
		return n
	}
	children := slices.Clone(n.Children)
	children[i] = child.Named(children[i].Key)
	return n.WithChildren(children)
}

// Appended returns a copy of a map or list with more children.
func (n *Node) Appended(children ...*Node) *Node {
	return n.WithChildren(slices.Concat(n.Children, children))
}

// Named returns the node as a field with that key.
func (n *Node) Named(key string) *Node {
	if n.Key == key {
		return n
	}
	field := *n
	field.Key = key
	field.Style &^= KeyStyles
	return &field
}

// With returns a copy in which the path leads to value. A step into a list is
// an existing index; anything else on the way that is not a map becomes one.
func (n *Node) With(value *Node, path ...string) *Node {
	if len(path) == 0 {
		return value
	}
	if n.Is(List) {
		if i, err := strconv.Atoi(path[0]); err == nil && n.Index(i) != nil {
			return n.WithChild(i, n.Children[i].With(value, path[1:]...))
		}
	}
	if !n.Is(Map) {
		n = NewMap(value.At)
	}
	if i := n.FieldIndex(path[0]); i >= 0 {
		return n.WithChild(i, n.Children[i].With(value, path[1:]...))
	}
	return n.Appended((*Node)(nil).With(value, path[1:]...).Named(path[0]))
}

// Without returns a copy that lacks the field at the end of the path.
func (n *Node) Without(path ...string) *Node {
	if len(path) > 1 {
		child := n.Get(path[0])
		if child == nil {
			return n
		}
		return n.With(child.Without(path[1:]...), path[0])
	}
	i := n.FieldIndex(path[0])
	if i < 0 {
		return n
	}
	return n.WithChildren(slices.Concat(n.Children[:i], n.Children[i+1:]))
}

// MapChildren returns the node with change applied to each child. It copies
// nothing unless a child changes. A nil result removes the child.
func (n *Node) MapChildren(change func(child *Node) *Node) *Node {
	if n == nil {
		return nil
	}
	var children []*Node
	for i, child := range n.Children {
		changed := change(child)
		if changed != child && children == nil {
			children = append(make([]*Node, 0, len(n.Children)), n.Children[:i]...)
		}
		if children != nil && changed != nil {
			children = append(children, changed.Named(child.Key))
		}
	}
	if children == nil {
		return n
	}
	return n.WithChildren(children)
}

// Rewrite returns the tree with change applied to every node, children first.
func (n *Node) Rewrite(change func(*Node) *Node) *Node {
	if n == nil {
		return nil
	}
	if len(n.Children) > 0 {
		n = n.MapChildren(func(child *Node) *Node { return child.Rewrite(change) })
	}
	return change(n)
}

// Placed returns a copy of the tree in which every node was set at one position.
func (n *Node) Placed(at Position) *Node {
	if n == nil {
		return nil
	}
	return Moved([]*Node{n}, func(Position) Position { return at })[0]
}

// Moved returns copies of trees in which each node is at the place that move gives for its old one.
func Moved(nodes []*Node, move func(Position) Position) []*Node {
	if len(nodes) == 0 {
		return nil
	}
	copies, moved := make([]Node, len(nodes)), make([]*Node, len(nodes))
	for i, node := range nodes {
		copies[i], moved[i] = *node, &copies[i]
		copies[i].At, copies[i].Children = move(node.At), Moved(node.Children, move)
	}
	return moved
}

// PlacedLike returns a copy of the tree in which each node has the position of the model's node at
// the same path, or of that one's nearest parent. It is for a tree that has been through a text.
func (n *Node) PlacedLike(model *Node) *Node {
	placed := *n
	placed.At, placed.Children = model.At, slices.Clone(n.Children)
	field := model.FieldFinder()
	for i, child := range n.Children {
		counterpart := model.Index(i)
		if n.Kind == Map {
			counterpart = field(child.Key)
		}
		placed.Children[i] = child.PlacedLike(cmp.Or(counterpart, &Node{At: model.At}))
	}
	return &placed
}

// Merged returns the tree under a JSON merge patch: maps merge, null removes a field, and all else replaces.
func (n *Node) Merged(patch *Node) *Node {
	if !patch.Is(Map) {
		return cmp.Or(patch, n)
	}
	if !n.Is(Map) {
		n = NewMap(patch.At)
	}
	for _, field := range patch.Children {
		if field.IsNull() {
			n = n.Without(field.Key)
		} else {
			n = n.With(n.Get(field.Key).Merged(field), field.Key)
		}
	}
	return n
}

// Only returns a map with no other fields than those of some keys.
func (n *Node) Only(keys ...string) *Node {
	return n.MapChildren(func(field *Node) *Node {
		if slices.Contains(keys, field.Key) {
			return field
		}
		return nil
	})
}

// WithItems returns a map with more items in the list under a key, which it need not have.
func (n *Node) WithItems(key string, items ...*Node) *Node {
	if len(items) == 0 {
		return n
	}
	return n.With(NewList(cmp.Or(n.Get(key), items[0]).At, slices.Concat(n.Get(key).Items(), items)...), key)
}
