package sops

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"
	"unicode/utf8"

	"landfall/internal/manifest"
)

const asBinary = "encrypt the file with --format binary"

// ParseToSeal is ParsePlain for a text that the ciphertext will replace. It refuses one with a
// value that would not read back as it was typed.
func ParseToSeal(source *manifest.Source, data []byte, format Format) (*Content, error) {
	content, err := ParsePlain(source, data, format)
	if err != nil || format == Binary {
		return content, err
	}
	text, _ := cleanText(data)
	switch format {
	case INI:
		err = checkINIKept(source, text)
	case JSON:
		err = content.checkUnicodeKept(text)
	}
	if err != nil {
		return nil, err
	}
	return content, content.checkTyped()
}

// checkTyped refuses content that a later decryption would print otherwise than it was typed.
func (c *Content) checkTyped() error {
	for _, document := range c.documents {
		if err := c.checkSpellings(document, nil); err != nil {
			return err
		}
	}
	printed, err := c.mapLeaves(func(leaf item, _ leafSite) item { return asWritten(leaf) }).Bytes(Layout{})
	var again *Content
	if err == nil {
		again, err = ParsePlain(c.Position().Source, printed, c.format)
	}
	return c.requireSame(again, err)
}

func (c *Content) checkSpellings(it *item, path []string) error {
	switch name := func() string { return strings.Join(path, ".") + onLine(it.at) }; {
	case it.tag != "":
		return manifest.Errorf(c.Position(), "SOPS would drop the tag %s of %s", it.tag, name()).WithHint("remove the tag, or " + asBinary)
	case it.written != "" && !it.secret && printedNumber(it, c.format) != it.written:
		return manifest.Errorf(c.Position(), "the value of %s would not read back as it is typed: SOPS takes it for a number, and keeps neither its spelling nor all its digits", name()).
			WithHint("put it in quotes; if a number is meant, write it in decimal, with no zero that can be left out")
	}
	for _, child := range it.values() {
		inner := path
		if it.kind == mapItem {
			inner = append(path, child.key) //nolint:gocritic // each child is done before the next
		}
		if err := c.checkSpellings(child, inner); err != nil {
			return err
		}
	}
	return nil
}

// printedNumber returns how a decryption prints a number, and any other scalar as it was written.
func printedNumber(scalar *item, format Format) string {
	switch scalar.value.(type) {
	case int, float64:
		if format == JSON {
			text, _ := json.Marshal(scalar.value) // it was read from JSON
			return string(text)
		}
		return yamlScalar(scalar.value).Value
	}
	return scalar.written
}

// checkUnicodeKept refuses JSON in which the reader has replaced a byte or half of a surrogate pair.
func (c *Content) checkUnicodeKept(text []byte) error {
	const replacement = string(utf8.RuneError)
	typed := bytes.Count(text, []byte(replacement)) + bytes.Count(text, []byte(`\ufffd`)) + bytes.Count(text, []byte(`\uFFFD`))
	for _, leaf := range c.leaves(func(item, leafSite) bool { return false }) {
		typed -= strings.Count(leaf.text(), replacement)
		if typed < 0 {
			return manifest.Errorf(c.Position(), "the value of %s%s is not valid Unicode, and SOPS would change it", leaf.name, onLine(leaf.at)).
				WithHint("save the file as UTF-8, or " + asBinary)
		}
	}
	return nil
}

// requireSame compares the content with what it was read back as, unless that failed.
func (c *Content) requireSame(again *Content, failure error) error {
	subject := "the file"
	if failure == nil {
		path, differs := difference(&item{children: c.documents}, &item{children: again.documents})
		if !differs {
			return nil
		}
		if path != nil {
			subject = strings.Join(path, ".")
		}
	}
	return manifest.Errorf(c.Position(), "%s would not read back as it was written, so nothing was changed", subject).
		WithHint("look for a quote, comment or key that the format cannot keep in place, or " + asBinary)
}

// difference returns the path of the first key or value in which two items differ. Comments do not count.
func difference(typed, read *item) (path []string, differs bool) {
	value := asWritten(*typed).value
	_, isText := value.(string)
	_, readsAsText := read.value.(string)
	differs = typed.key != read.key || typed.kind != read.kind || isText != readsAsText || canonicalText(value) != canonicalText(read.value)
	ours, theirs := typed.values(), read.values()
	for i := 0; !differs && i < len(ours); i++ {
		counterpart := &item{kind: commentItem} // which equals no value
		if i < len(theirs) {
			counterpart = theirs[i]
		}
		path, differs = difference(ours[i], counterpart)
	}
	differs = differs || len(ours) != len(theirs)
	if differs && typed.key != "" {
		path = slices.Insert(path, 0, typed.key)
	}
	return path, differs
}
