package manifest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	strictjson "sigs.k8s.io/json"
)

// JSON returns the tree as compact JSON, with its fields in their own order.
func (n *Node) JSON() []byte { return n.appendJSON(nil) }

// MarshalJSON lets a node be part of a larger JSON value.
func (n *Node) MarshalJSON() ([]byte, error) { return n.JSON(), nil }

func (n *Node) appendJSON(out []byte) []byte {
	if n.IsNull() {
		return append(out, "null"...)
	}
	switch n.Kind {
	case Bool:
		return strconv.AppendBool(out, n.True())
	case Int, Float:
		if number, ok := n.number(); ok {
			return append(out, number...)
		}
	case Map, List:
		brackets := "[]"
		if n.Kind == Map {
			brackets = "{}"
		}
		out = append(out, brackets[0])
		for i, child := range n.Children {
			if child.Style&LateMerge != 0 {
				continue
			}
			if i > 0 {
				out = append(out, ',')
			}
			if n.Kind == Map {
				out = append(appendJSONString(out, child.Key), ':')
			}
			out = child.appendJSON(out)
		}
		return append(out, brackets[1])
	}
	return appendJSONString(out, n.Text)
}

// number returns a number as JSON writes it. JSON has no infinity and no NaN.
func (n *Node) number() (string, bool) {
	if value, ok := n.Int(); ok {
		return strconv.FormatInt(value, 10), true
	}
	digits := strings.ReplaceAll(n.Text, "_", "")
	if value, err := strconv.ParseUint(digits, 0, 64); err == nil && n.Kind == Int {
		return strconv.FormatUint(value, 10), true
	}
	value, err := strconv.ParseFloat(digits, 64)
	if err != nil {
		return "", false
	}
	text, err := json.Marshal(value)
	return string(text), err == nil
}

func appendJSONString(out []byte, text string) []byte {
	for i := range len(text) {
		if c := text[i]; c < ' ' || c == '"' || c == '\\' || c >= utf8.RuneSelf {
			quoted, _ := json.Marshal(text) // a string always marshals
			return append(out, quoted...)
		}
	}
	return append(append(append(out, '"'), text...), '"')
}

// Decode fills a Go value, such as a Kubernetes type, as the API server would
// from the same JSON. A value of the wrong type gives an *Error at its position.
func (n *Node) Decode(into any) error {
	err := strictjson.UnmarshalCaseSensitivePreserveInts(n.JSON(), into)
	if err == nil {
		return nil
	}
	mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err)
	if !ok {
		return Errorf(n.Position(), "%w", err)
	}
	culprit := n.atJSONOffset(int(mismatch.Offset))
	if culprit.Key != "" && !slices.Contains(strings.Split(mismatch.Field, "."), culprit.Key) && mismatch.Type.Kind() != reflect.String {
		culprit = n // the offset came from a type that decodes itself
	}
	failure := Errorf(culprit.At, "%s must be %s, not %s", fieldName(mismatch.Field), describeType(mismatch.Type), culprit.Kind)
	if mismatch.Type.Kind() == reflect.String && culprit.IsScalar() {
		return failure.WithHint("put the value in quotes")
	}
	return failure.WithHint("correct the value")
}

// atJSONOffset returns the innermost node whose JSON holds the byte before the offset.
func (n *Node) atJSONOffset(offset int) *Node {
	start := 1
	for _, child := range n.Children {
		if n.Kind == Map {
			start += len(appendJSONString(nil, child.Key)) + 1
		}
		end := start + len(child.JSON())
		if offset > start && offset <= end {
			return child.atJSONOffset(offset - start)
		}
		start = end + 1
	}
	return n
}

// fieldName drops the names of embedded Go structs from a path of fields.
func fieldName(path string) string {
	steps := slices.DeleteFunc(strings.Split(path, "."), func(step string) bool {
		return step == "" || step[0] >= 'A' && step[0] <= 'Z'
	})
	if len(steps) == 0 {
		return "the value"
	}
	return strings.Join(steps, ".")
}

func describeType(t reflect.Type) string {
	switch kind := t.Kind(); kind {
	case reflect.String:
		return String.String()
	case reflect.Bool:
		return Bool.String()
	case reflect.Slice, reflect.Array:
		return List.String()
	case reflect.Map, reflect.Struct:
		return Map.String()
	case reflect.Float32, reflect.Float64:
		return Float.String()
	default:
		return fmt.Sprintf("%s (%s)", Int, kind)
	}
}

// Value returns the tree as the maps, slices, strings, booleans, int64s and
// float64s that unstructured Kubernetes objects are made of.
func (n *Node) Value() any {
	if n.IsNull() {
		return nil
	}
	switch n.Kind {
	case Map:
		fields := make(map[string]any, len(n.Children))
		for _, field := range n.Children {
			fields[field.Key] = field.Value()
		}
		return fields
	case List:
		items := make([]any, len(n.Children))
		for i, item := range n.Children {
			items[i] = item.Value()
		}
		return items
	case Bool:
		return n.True()
	case Int, Float:
		number, _ := n.number()
		if value, err := strconv.ParseInt(number, 10, 64); err == nil {
			return value
		}
		if value, err := strconv.ParseFloat(number, 64); err == nil {
			return value
		}
	}
	return n.Text
}

// FromValue returns the tree of a Go value's JSON form, with sorted keys and every node at one position.
func FromValue(value any, at Position) (*Node, error) {
	node := &Node{At: at}
	switch value := value.(type) {
	case nil:
	case string:
		node.Kind, node.Text, node.Style = String, value, Quoted
	case bool:
		node.Kind, node.Text = Bool, strconv.FormatBool(value)
	case int64:
		node.Kind, node.Text = Int, strconv.FormatInt(value, 10)
	case json.Number:
		node.Kind, node.Text = ScalarKind(value.String()), value.String()
	case []any:
		node.Kind = List
		for _, item := range value {
			child, err := FromValue(item, at)
			if err != nil {
				return nil, err
			}
			node.Children = append(node.Children, child)
		}
	case map[string]any:
		node.Kind = Map
		for _, key := range slices.Sorted(maps.Keys(value)) {
			child, err := FromValue(value[key], at)
			if err != nil {
				return nil, err
			}
			child.Key = key
			node.Children = append(node.Children, child)
		}
	default:
		return fromMarshalled(value, at)
	}
	return node, nil
}

func fromMarshalled(value any, at Position) (*Node, error) {
	text, err := json.Marshal(value)
	if err != nil {
		return nil, err
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	var plain any
	if err := decoder.Decode(&plain); err != nil {
		return nil, err
	}
	return FromValue(plain, at)
}
