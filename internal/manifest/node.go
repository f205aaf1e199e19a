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
	Quoted          Style = 1 << iota // a scalar in quotes or in a block
	Folded                            // a block scalar that starts with ">"
	Flow                              // a map or list in brackets
	RepeatedKey                       // an earlier field of the same map has this key
	OddKey                            // the key is not a string: a number, a boolean or null
	OldBooleanKey                     // the key is a boolean in YAML 1.1 only, such as an unquoted on
	LateMerge                         // a RepeatedKey that only YAML 1.1 tools have: it came by a "<<" after the key itself
	Unterminated                      // a block scalar that kubectl ends with a newline, as it ends the file that lacks one
	Unseparated                       // a document, not the first, without the bytes "\n---" before it: in UTF-16, or in a stream of JSON
	AfterBareReturn                   // an Unseparated document whose "---" follows a carriage return

	// FirstFreeStyle and the bits above it are for a renderer's own marks.
	FirstFreeStyle
)

// KeyStyles are the bits that describe a field's key, not its value.
const KeyStyles = RepeatedKey | OddKey | OldBooleanKey | LateMerge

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

// FieldFinder returns Get for one key, in a form that stays quick for many keys of a large map.
func (n *Node) FieldFinder() func(key string) *Node {
	const scanLimit = 32
	if len(n.Fields()) <= scanLimit {
		return func(key string) *Node { return n.Get(key) }
	}
	index := make(map[string]*Node, len(n.Children))
	for _, field := range slices.Backward(n.Children) {
		index[field.Key] = field
	}
	return func(key string) *Node { return index[key] }
}

// Find returns the first node of a tree that is wanted, parents first, or nil.
func (n *Node) Find(wanted func(*Node) bool) *Node {
	if n == nil || wanted(n) {
		return n
	}
	for _, child := range n.Children {
		if found := child.Find(wanted); found != nil {
			return found
		}
	}
	return nil
}

// Count returns how many fields and items a tree has, at any depth.
func (n *Node) Count() int {
	if n == nil {
		return 0
	}
	count := len(n.Children)
	for _, child := range n.Children {
		count += child.Count()
	}
	return count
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
		n = n.Get(step)
		if n == nil {
			break
		}
		if n.At.Known() {
			at = n.At
		}
	}
	return at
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
