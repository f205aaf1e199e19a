package manifest

import (
	"slices"
	"strconv"
	"strings"
)

// Kind is the type of a node's value.
type Kind uint8

// The kinds of node. A Timestamp is an unquoted date, which is a string to Kubernetes.
const (
	Null Kind = iota
	String
	Int
	Float
	Bool
	Timestamp
	Map
	List
)

func (k Kind) String() string {
	return [...]string{"null", "a string", "an integer", "a number", "a boolean", "a date", "a map", "a list"}[k]
}

// Style records how a node was written, where that bears on how other tools read it.
type Style uint16

// The bits of a Style.
const (
	Quoted        Style = 1 << iota // a scalar in quotes or in a block
	Folded                          // a block scalar that starts with ">"
	Flow                            // a map or list in brackets
	RepeatedKey                     // an earlier field of the same map has this key
	OddKey                          // the key is not a string: a number, a boolean or null
	OldBooleanKey                   // the key is a boolean in YAML 1.1 only, such as an unquoted on

	// FirstFreeStyle and the bits above it are for a renderer's own marks.
	FirstFreeStyle
)

// KeyStyles are the bits that describe a field's key, not its value.
const KeyStyles = RepeatedKey | OddKey | OldBooleanKey

// Node is a YAML or JSON value. It must not be changed once it is shared.
// Every method accepts a nil node, which stands for an absent value.
type Node struct {
	Key      string   // the name under which a map holds the node
	Text     string   // a scalar, as written
	Children []*Node  // a map's fields or a list's items, in order
	At       Position // of the key in a map, else of the value
	Kind     Kind
	Style    Style
}

// NewString returns a string that was set at a position.
func NewString(text string, at Position) *Node { return &Node{Kind: String, Text: text, At: at} }

// NewMap returns an empty map.
func NewMap(at Position) *Node { return &Node{Kind: Map, At: at} }

// NewList returns a list of items.
func NewList(at Position, items ...*Node) *Node { return &Node{Kind: List, At: at, Children: items} }

// Is reports whether the node is present and of that kind.
func (n *Node) Is(kind Kind) bool { return n != nil && n.Kind == kind }

// IsNull reports whether the node is absent or null.
func (n *Node) IsNull() bool { return n == nil || n.Kind == Null }

// IsScalar reports whether the node is present and neither a map nor a list.
func (n *Node) IsScalar() bool { return n != nil && n.Kind < Map }

// IsEmpty reports whether the node is absent, null, an empty map or an empty list.
func (n *Node) IsEmpty() bool { return n.IsNull() || n.Kind >= Map && len(n.Children) == 0 }

// Position returns where the node was set, or the zero position if it is absent.
func (n *Node) Position() Position {
	if n == nil {
		return Position{}
	}
	return n.At
}

// String returns a scalar's text, and "" for anything else, null included.
func (n *Node) String() string {
	if n.IsNull() {
		return ""
	}
	return n.Text
}

// True reports whether the node is the boolean true.
func (n *Node) True() bool { return n.Is(Bool) && strings.EqualFold(n.Text, "true") }

// Int returns the value of an integer, in whichever base it was written.
func (n *Node) Int() (int64, bool) {
	if !n.Is(Int) {
		return 0, false
	}
	value, err := strconv.ParseInt(strings.ReplaceAll(n.Text, "_", ""), 0, 64)
	return value, err == nil
}

// Items returns a list's items.
func (n *Node) Items() []*Node {
	if !n.Is(List) {
		return nil
	}
	return n.Children
}

// Fields returns a map's fields; each has its Key.
func (n *Node) Fields() []*Node {
	if !n.Is(Map) {
		return nil
	}
	return n.Children
}

// Keys returns the keys of a map, in order.
func (n *Node) Keys() []string {
	keys := make([]string, len(n.Fields()))
	for i, field := range n.Fields() {
		keys[i] = field.Key
	}
	return keys
}

// Strings returns the text of each item of a list.
func (n *Node) Strings() []string {
	var texts []string
	for _, item := range n.Items() {
		texts = append(texts, item.String())
	}
	return texts
}

// StringMap returns the text of each field of a map, or nil if it has none.
func (n *Node) StringMap() map[string]string {
	if len(n.Fields()) == 0 {
		return nil
	}
	texts := make(map[string]string, len(n.Children))
	for _, field := range n.Children {
		texts[field.Key] = field.String()
	}
	return texts
}

// Index returns an item of a list, or nil.
func (n *Node) Index(i int) *Node {
	if i < 0 || i >= len(n.Items()) {
		return nil
	}
	return n.Children[i]
}

// FieldIndex returns the place of a key among a map's fields, or -1.
func (n *Node) FieldIndex(key string) int {
	for i, field := range n.Fields() {
		if field.Key == key {
			return i
		}
	}
	return -1
}

// Get follows a path of map keys and list indexes ("0"), and returns nil if it leads nowhere.
func (n *Node) Get(path ...string) *Node {
	for _, step := range path {
		if n.Is(List) {
			i, err := strconv.Atoi(step)
			if err != nil {
				return nil
			}
			n = n.Index(i)
		} else if i := n.FieldIndex(step); i >= 0 {
			n = n.Children[i]
		} else {
			return nil
		}
	}
	return n
}

// Nearest returns the position of the deepest node on the path that exists.
func (n *Node) Nearest(path ...string) Position {
	at := n.Position()
	for _, step := range path {
		if n = n.Get(step); n == nil {
			break
		}
		if n.At.Known() {
			at = n.At
		}
	}
	return at
}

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
	return n.Rewrite(func(node *Node) *Node {
		placed := *node
		placed.At = at
		return &placed
	})
}

// Equal reports whether two trees hold the same data, whatever their positions and order of fields.
func (n *Node) Equal(other *Node) bool {
	switch {
	case n == other:
		return true
	case n == nil || other == nil || len(n.Children) != len(other.Children):
		return false
	case n.IsScalar() || other.IsScalar():
		return n.Kind == other.Kind && n.Text == other.Text || string(n.JSON()) == string(other.JSON())
	case n.Kind != other.Kind:
		return false
	case n.Kind == List:
		return slices.EqualFunc(n.Children, other.Children, (*Node).Equal)
	}
	for i, field := range n.Children {
		counterpart := other.Children[i]
		if counterpart.Key != field.Key {
			counterpart = other.Get(field.Key)
		}
		if !field.Equal(counterpart) {
			return false
		}
	}
	return true
}
