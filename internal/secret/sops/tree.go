// Package sops reads and writes SOPS files: YAML, JSON, dotenv, INI and binary.
//
// Parse turns a source into a File without any key. Open decrypts that to Content, checking the
// MAC, and Seal goes the other way. Every value keeps the line on which its ciphertext stands, and
// no error quotes a value.
//
// The file format is implemented here, on the standard library's AES-GCM, because the root package
// of sops links every cloud's full SDK and may connect to a database before main runs. Tests pass
// files both ways with the sops program.
package sops

import (
	"strconv"
	"time"

	"landfall/internal/manifest"
)

// Content is the data of a file, without SOPS's metadata.
type Content struct {
	format    Format
	documents []*item
}

// item is one part of a document. Comments are items among the fields of a map or the elements of a
// list, since SOPS encrypts them in place.
type item struct {
	key      string
	kind     itemKind
	value    any     // a scalar's nil, string, int, float64, bool or time.Time; a comment's string
	written  string  // a scalar's text in the source, where it is not a string
	tag      string  // a YAML tag of the user's own, which SOPS drops
	children []*item // of a map or list
	inline   bool    // a comment that ends the next value's line
	secret   bool    // the value is, or was, ciphertext
	at       manifest.Position
}

type itemKind uint8

const (
	scalarItem itemKind = iota
	commentItem
	mapItem
	listItem
)

func (it *item) add(children ...*item) { it.children = append(it.children, children...) }

// get returns a map's field, or nil. It accepts a nil item.
func (it *item) get(key string) *item {
	if it == nil {
		return nil
	}
	for _, child := range it.children {
		if child.key == key && child.kind != commentItem {
			return child
		}
	}
	return nil
}

// values returns the children that are not comments. It accepts a nil item.
func (it *item) values() []*item {
	if it == nil {
		return nil
	}
	values := make([]*item, 0, len(it.children))
	for _, child := range it.children {
		if child.kind != commentItem {
			values = append(values, child)
		}
	}
	return values
}

// text returns a scalar or comment as it was written, and "" for anything else.
func (it *item) text() string {
	if it == nil || it.value == nil {
		return ""
	}
	if it.written != "" {
		return it.written
	}
	return canonicalText(it.value)
}

// canonicalText is the text that SOPS encrypts and hashes for a value.
func canonicalText(value any) string {
	switch value := value.(type) {
	case int:
		return strconv.Itoa(value)
	case float64:
		return strconv.FormatFloat(value, 'f', -1, 64)
	case bool:
		if value {
			return "True"
		}
		return "False"
	case time.Time:
		return value.Format(time.RFC3339Nano)
	default:
		text, _ := value.(string)
		return text
	}
}

// Secrets calls visit with the path and text of each string and number that was ciphertext.
func (c *Content) Secrets(visit func(path []string, text string)) {
	c.eachLeaf(func(leaf item, at leafSite) {
		if _, isBool := leaf.value.(bool); leaf.secret && !isBool {
			visit(at.path, leaf.text())
		}
	})
}

// onLine names a line in a message's text, for a line that a source frame must not show.
func onLine(at manifest.Position) string {
	if at.Line == 0 {
		return ""
	}
	return " (line " + strconv.Itoa(at.Line) + ")"
}

// HoldsObjects reports whether the first document has the fields of a Kubernetes object.
func (c *Content) HoldsObjects() bool {
	return c.documents[0].get("apiVersion") != nil && c.documents[0].get("kind") != nil
}
