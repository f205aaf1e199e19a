package fault

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"landfall/internal/finding"
	"landfall/internal/manifest"
)

// A Shape says what a value may be.
type Shape interface {
	Type() Type
	// Field returns the shape of a map's field, or nil if it may not have one of that name.
	Field(key string) Shape
	// Fields lists the fields that a map has by name. It is empty for a map with keys of the user's choice.
	Fields() []string
	// Item returns the shape of a list's items.
	Item() Shape
}

// A Format is a Shape that takes only some values of its type.
type Format interface {
	// Check returns nil for a scalar that it takes.
	Check(*manifest.Node) *Misfit
}

// A Misfit is what is wrong with a scalar.
type Misfit struct {
	// Problem follows the value, as in "is no quantity". Refusal has the server's words, if they are known and hold no value.
	Problem, Refusal string
	// Mended is the value that was surely meant, or "".
	Fix, Mended string
}

// A Keyed is the Shape of a list that is merged by some fields of its items.
type Keyed interface {
	// Keys maps each of those fields to its default. It is empty for a list that is replaced whole.
	Keys() map[string]string
}

// A Type is one of JSON's.
type Type string

// The types, in the words of a finding.
const (
	Any          Type = ""
	Text         Type = "a string"
	Whole        Type = "a whole number"
	Number       Type = "a number"
	Boolean      Type = "true or false"
	WholeOrText  Type = "a whole number or a string"
	NumberOrText Type = "a number or a string"
	List         Type = "a list"
	Map          Type = "a map"
)

// Takes reports whether a value is of the type.
func (t Type) Takes(node *manifest.Node) bool {
	kind := node.Kind
	isText := kind == manifest.String || kind == manifest.Timestamp
	isWhole := kind == manifest.Int || kind == manifest.Float && !strings.ContainsAny(string(node.JSON()), `.e"`)
	switch t {
	case Text:
		return isText
	case Whole:
		return isWhole
	case Number:
		return kind == manifest.Int || kind == manifest.Float
	case Boolean:
		return kind == manifest.Bool
	case WholeOrText:
		return isWhole || isText
	case NumberOrText:
		return isText || Number.Takes(node)
	case List:
		return kind == manifest.List
	case Map:
		return kind == manifest.Map
	case Any:
	}
	return true
}

// Strays returns the unknown fields and the mistyped values of an object, and the object as validation
// can go on with it: mended where it is sure what was meant, and else without them. Items keep their indexes.
func Strays(object manifest.Object, shape Shape) (*manifest.Node, []Fault) {
	w := &walk{object: object}
	return w.visit(object.Node, shape), w.faults
}

type walk struct {
	object manifest.Object
	// path leads to the node that is visited, and above has the nodes and shapes on the way.
	path   []string
	above  []level
	faults []Fault
}

type level struct {
	node  *manifest.Node
	shape Shape
}

func (w *walk) add(f Fault) {
	f.Path = slices.Clone(w.path)
	w.faults = append(w.faults, f)
}

func (w *walk) edit(action finding.Action, value any) []finding.Edit {
	return []finding.Edit{{Path: slices.Clone(w.path), Action: action, Value: value}}
}

// visit returns nil for a node that must go.
func (w *walk) visit(node *manifest.Node, shape Shape) *manifest.Node {
	switch t := shape.Type(); {
	case node.IsNull() || t == Any:
		return node
	case !t.Takes(node):
		return w.mistyped(node, shape)
	case node.IsScalar():
		return w.checkFormat(node, shape)
	}
	w.above = append(w.above, level{node, shape})
	index := 0
	mended := node.MapChildren(func(child *manifest.Node) *manifest.Node {
		defer func() { w.path, index = w.path[:len(w.path)-1], index+1 }()
		if node.Kind == manifest.Map {
			w.path = append(w.path, child.Key)
			return w.field(child, shape)
		}
		w.path = append(w.path, strconv.Itoa(index))
		if item := w.visit(child, shape.Item()); item != nil {
			return item
		}
		return &manifest.Node{At: child.At}
	})
	w.above = w.above[:len(w.above)-1]
	if keyed, ok := shape.(Keyed); ok && node.Kind == manifest.List {
		w.checkKeys(node, keyed.Keys())
	}
	return mended
}

func (w *walk) checkFormat(node *manifest.Node, shape Shape) *manifest.Node {
	format, ok := shape.(Format)
	if !ok {
		return node
	}
	misfit := format.Check(node)
	switch {
	case misfit == nil:
		return node
	case IsUnfilled(node):
		w.add(Fault{Class: Unfilled})
		return nil
	}
	f := Fault{Class: Mistyped, Text: node.Text + " " + misfit.Problem, Fix: misfit.Fix, Entry: ServerPath(w.path) + ": " + cmp.Or(misfit.Refusal, "Invalid value")}
	if isSecret(w.object, w.path) || len(node.Text) > longestQuoted {
		f.Text = ServerPath(w.path) + " " + misfit.Problem
	} else if misfit.Mended != "" {
		f.Edits = w.edit(finding.Set, misfit.Mended)
	}
	w.add(f)
	return nil
}

// longestQuoted keeps a message to one line.
const longestQuoted = 80

func (w *walk) mistyped(node *manifest.Node, shape Shape) *manifest.Node {
	if IsUnfilled(node) {
		w.add(Fault{Class: Unfilled})
		return nil
	}
	t := shape.Type()
	f := Fault{
		Class: Mistyped, Text: fmt.Sprintf("%s must be %s, not %s", nameOf(w.path), t, node.Kind), Fix: "correct the value",
		Entry: fmt.Sprintf("%s: expected %s, got %s", ServerPath(w.path), t, node.Kind),
	}
	var mended *manifest.Node
	unquoted := &manifest.Node{Key: node.Key, Kind: manifest.ScalarKind(node.Text), Text: node.Text, At: node.At}
	switch {
	case node.IsScalar() && (t == Text || t == WholeOrText && node.Kind == manifest.Bool):
		f.Fix, mended = "put the value in quotes", manifest.NewString(node.Text, node.At).Named(node.Key)
		written := spellingOf(node)
		if written != "" && !isSecret(w.object, w.path) {
			f.Edits = w.edit(finding.Set, written)
		} else if line := node.At.Source.Line(node.At.Line); strings.Contains(line, "{{") && !strings.Contains(line, "toYaml") {
			f.Fix = "put the value in quotes in the template, as with | quote"
		}
	case node.Kind == manifest.String && unquoted.IsScalar() && !unquoted.IsNull() && t.Takes(unquoted):
		f.Fix, f.Edits, mended = "take the quotes away", w.edit(finding.Set, unquoted.Value()), unquoted
	case t == List && node.Kind == manifest.Map:
		f.Fix = "start each item with a dash"
	case t == List:
		f.Fix = "write it as a list, such as [a, b]"
	case t == Map && node.Kind == manifest.List:
		f.Fix = "take the dashes away"
	case t == Map && len(shape.Fields()) > 0:
		f.Fix = "put it under one of its fields: " + some(shape.Fields())
	}
	w.add(f)
	return mended
}

// spellingOf returns a scalar as its line has it, or "" if that is not there. A boolean may have been written as yes or off.
func spellingOf(node *manifest.Node) string {
	line := node.At.Source.Line(node.At.Line)
	if node.Kind != manifest.Bool {
		if strings.Contains(line, node.Text) {
			return node.Text
		}
		return ""
	}
	rest := line[min(max(node.At.Column-1, 0), len(line)):]
	if node.Key != "" {
		_, rest, _ = strings.Cut(rest, ": ")
	}
	words := strings.FieldsFunc(rest, func(r rune) bool { return strings.ContainsRune(" \t,]}", r) })
	if len(words) == 0 {
		return ""
	}
	if read := (&manifest.Node{Kind: manifest.ScalarKind(words[0]), Text: words[0]}).AsYAML11(); !read.Equal(node) {
		return ""
	}
	return words[0]
}

func some(names []string) string {
	const shown = 8
	if len(names) > shown {
		return strings.Join(names[:shown], ", ") + " and more"
	}
	return strings.Join(names, ", ")
}

// checkKeys finds the items of a list that server-side apply cannot tell apart.
func (w *walk) checkKeys(list *manifest.Node, keys map[string]string) {
	if len(keys) == 0 {
		return
	}
	seen, name := map[string]bool{}, nameOf(w.path)
	for i, item := range list.Children {
		identity, empty := identityOf(item, keys)
		w.path = append(w.path, strconv.Itoa(i))
		switch {
		case item.IsNull():
			w.add(Fault{Class: Unmergeable, Text: name + " has an empty item", Fix: "remove it", Entry: ServerPath(w.path) + ": associative list with keys may not have a null element"})
		case !item.Is(manifest.Map):
		case empty != "":
			w.add(Fault{
				Class: Unmergeable, Text: fmt.Sprintf("an item of %s has no %s to merge it by", name, empty), Fix: "give it one, or remove the item",
				Entry: ServerPath(w.path) + ": does not contain declared merge key: " + empty,
				Doubt: &manifest.Note{Text: "it may be created as it is, and then fail at the next change"},
			})
		case seen[identity]:
			w.add(Fault{
				Class: Unmergeable, Text: fmt.Sprintf("%s has %s twice", name, identity), Fix: "keep one of them",
				Entry: fmt.Sprintf("%s: duplicate entries for key [%s]", ServerPath(w.path[:len(w.path)-1]), identity),
			})
		}
		w.path, seen[identity] = w.path[:len(w.path)-1], true
	}
}

// identityOf returns an item's keys as text, and the name of one that it lacks.
func identityOf(item *manifest.Node, keys map[string]string) (identity, empty string) {
	var parts []string
	for key, byDefault := range keys {
		value := item.Get(key).String()
		if value == "" {
			value = byDefault
		}
		if value == "" {
			empty = key
		}
		parts = append(parts, key+"="+value)
	}
	slices.Sort(parts)
	return strings.Join(parts, ","), empty
}
