package sops

import (
	"bytes"
	"cmp"
	"errors"
	"slices"
	"strings"
	"time"

	"landfall/internal/manifest"
)

// ErrNoMetadata is the cause of the error for ciphertext that has no sops section.
var ErrNoMetadata = errors.New("no SOPS metadata")

// File is a parsed, still encrypted SOPS file.
type File struct {
	content  *Content
	sections []*item // each document's metadata, or nil
	crlf     bool
}

// MayBeEncrypted is a quick test that is true of every SOPS file and few others.
func MayBeEncrypted(data []byte) bool {
	if bytes.HasPrefix(data, []byte{0xFF, 0xFE}) || bytes.HasPrefix(data, []byte{0xFE, 0xFF}) {
		data, _ = cleanText(data)
	}
	return bytes.Contains(data, []byte(Marker))
}

// Parse reads a SOPS file. It returns nil, and no error, for a source that is not one.
func Parse(source *manifest.Source) (*File, error) {
	if !MayBeEncrypted(source.Text) {
		return nil, nil
	}
	text, crlf := cleanText(source.Text)
	format, sure := storedFormat(source.Name, text)
	file, err := parseAs(source, text, format)
	if err != nil && sure && bytes.Contains(text, []byte("\n"+conflictStart)) {
		return nil, manifest.Errorf(source.At(0, 0), "cannot read the encrypted file: it has a merge conflict").WithHint(resealOrRestore)
	}
	if fault, ok := errors.AsType[*manifest.Error](err); ok && sure && !isOtherYAML(source) {
		return nil, damaged(fault.At, "cannot read the encrypted file: %s", fault.Message)
	} else if err != nil {
		return nil, nil //nolint:nilerr // a text that only mentions ciphertext, such as a manual
	}
	hasMAC := func(section *item) bool { return section.get("mac") != nil }
	if !slices.ContainsFunc(file.sections, hasMAC) && !slices.ContainsFunc(file.content.documents, (*item).holdsCiphertext) {
		return nil, nil
	}
	file.content.format, file.crlf = file.trueFormat(text), crlf
	return file, nil
}

// trueFormat tells a binary file from the JSON that it is stored as. Whatever its name, it has the
// one value "data", and as sops 3.13 writes it its metadata names no scope.
func (f *File) trueFormat(text []byte) Format {
	format, fields := f.content.format, f.content.documents[0].children
	oneValue := len(fields) == 1 && fields[0].key == "data" && fields[0].kind == scalarItem
	namesScope := slices.ContainsFunc(scopeSettings, func(name string) bool { return f.sections[0].get(name) != nil })
	switch {
	case format == Binary && !oneValue:
		return JSON
	case oneValue && !namesScope && bytes.HasPrefix(text, []byte("{")):
		return Binary
	default:
		return format
	}
}

// isOtherYAML reports whether a text that SOPS cannot hold is sound YAML without its metadata.
func isOtherYAML(source *manifest.Source) bool {
	documents, err := manifest.Parse(source)
	return err == nil && !slices.ContainsFunc(documents, func(document *manifest.Node) bool {
		return document.Get(metadataKey) != nil || document.IsScalar()
	})
}

func parseAs(source *manifest.Source, text []byte, format Format) (*File, error) {
	content, err := parseText(source, text, format)
	if err != nil {
		return nil, err
	}
	file := &File{content: content}
	for _, document := range content.documents {
		file.sections = append(file.sections, takeMetadata(document, format))
		document.restoreComments()
	}
	return file, nil
}

func (it *item) holdsCiphertext() bool {
	return it.kind == scalarItem && strings.HasPrefix(it.text(), Marker) || slices.ContainsFunc(it.children, (*item).holdsCiphertext)
}

// restoreComments marks the comments of lists, which sops stores as elements.
func (it *item) restoreComments() {
	for _, child := range it.children {
		if it.kind == listItem && child.kind == scalarItem && declaredType(child.text()) == commentType {
			child.kind = commentItem
		}
		child.restoreComments()
	}
}

// Content returns the data as it is stored, with its ciphertext.
func (f *File) Content() *Content { return f.content }

// Split parts a stream into the files that were joined to make it, as by `cat` or by kustomize.
// A document that holds no ciphertext is a part of its own, for which Encrypted is false.
func (f *File) Split() []*File {
	var parts []*File
	for i, document := range f.content.documents {
		section := f.sections[i]
		if i == 0 || section == nil || section.get("mac").text() != f.sections[i-1].get("mac").text() {
			parts = append(parts, &File{content: &Content{format: f.content.format}})
		}
		part := parts[len(parts)-1]
		part.content.documents, part.sections = append(part.content.documents, document), append(part.sections, section)
	}
	return parts
}

// Encrypted reports whether the file, a result of Split, holds SOPS metadata or ciphertext.
func (f *File) Encrypted() bool {
	return f.sections[0].get("mac") != nil || f.content.documents[0].holdsCiphertext()
}

func (f *File) metadata() (*metadata, error) {
	if f.sections[0] == nil {
		return nil, &manifest.Error{
			At: f.content.documents[0].at, Err: ErrNoMetadata,
			Message: "the file holds ciphertext, but not the SOPS metadata that is needed to decrypt it",
			Hint:    "the file was cut short, or values were copied into it from another; restore it from version control",
		}
	}
	for _, section := range f.sections[1:] {
		if section != nil && section.get("mac").text() != f.sections[0].get("mac").text() {
			return nil, manifest.Errorf(section.at, "this document was encrypted apart from the first").
				WithHint("give each of the files that were joined here a file of its own")
		}
	}
	return readMetadata(f.sections[0])
}

// Policy returns who can read the file. It needs no key.
func (f *File) Policy() (Policy, error) {
	m, err := f.metadata()
	if err != nil {
		return Policy{}, err
	}
	return m.Policy, nil
}

// Mask returns the content with a stand-in of the same type for each encrypted value and comment.
// It needs no key, and fails only if the metadata is damaged.
func (f *File) Mask(placeholder string) (*Content, error) {
	if _, err := f.metadata(); err != nil {
		return nil, err
	}
	standIns := map[string]any{"int": 1, "float": 1.5, "bool": false, "time": time.Unix(0, 0).UTC()}
	return f.content.mapLeaves(func(leaf item, _ leafSite) item {
		if name := declaredType(leaf.text()); name != "" {
			leaf.value, leaf.secret = cmp.Or(standIns[name], any(placeholder)), true
		}
		return leaf
	}), nil
}
