package kustomize

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"landfall/internal/finding"
	"landfall/internal/manifest"
)

// objectsIn returns the objects of a file, with each List replaced by its items.
func objectsIn(file *input) ([]*manifest.Node, error) {
	documents, err := file.documents()
	if err != nil {
		return nil, err
	}
	if err := checkSeparators(file); err != nil {
		return nil, err
	}
	documents = slices.DeleteFunc(slices.Clone(documents), isUnseen)
	if !bytes.Contains(file.text, []byte("\n---")) {
		documents = unwrapLoneList(documents)
	}
	return objectsOf(documents)
}

// isUnseen tells a document that kustomize drops: it cuts a file at the bytes "\n---", and reads one document of each part.
func isUnseen(document *manifest.Node) bool { return document.Style&manifest.Unseparated != 0 }

// unseenDocuments warns of the documents that objectsIn leaves out.
func unseenDocuments(file *input) []finding.Finding {
	documents, _ := file.documents()
	first := slices.IndexFunc(documents, isUnseen)
	if first < 0 {
		return nil
	}
	label, fix := "it reads only the first document of a file in UTF-16", "save the file as UTF-8"
	if style := documents[first].Style; style&manifest.AfterBareReturn != 0 {
		label, fix = "it does not see a --- after a bare carriage return", "save the file with LF or CRLF line endings"
	} else if utf8.Valid(file.text) {
		label, fix = "it reads only the first object of a stream of JSON", "put a line with --- between the objects"
	}
	lost := manifest.Object{Node: documents[first]}.Ref()
	message := "kustomize drops " + lost
	if seen := len(slices.DeleteFunc(slices.Clone(documents), isUnseen)); len(documents)-seen > 1 {
		message += fmt.Sprintf(" and %d more", len(documents)-seen-1)
	}
	return []finding.Finding{{Rule: finding.SilentLoss, Severity: finding.Warning, Object: lost, Message: message, At: documents[first].At, Label: label, Fix: fix}}
}

// unwrapLoneList returns the items of a List that is the only document, as they are written.
func unwrapLoneList(documents []*manifest.Node) []*manifest.Node {
	if len(documents) == 1 && documents[0].Get("items") != nil {
		if kind := documents[0].Get("kind").String(); kind == "List" || kind == "ResourceList" {
			return documents[0].Get("items").Items()
		}
	}
	return documents
}

// objectsOf returns the objects of documents. As in kustomize, a List's items go through JSON and follow the rest.
func objectsOf(documents []*manifest.Node) ([]*manifest.Node, error) {
	var objects []*manifest.Node
	for queue := slices.Clip(documents); len(queue) > 0; queue = queue[1:] {
		node := queue[0].AsYAML12()
		if node.IsEmpty() {
			continue
		}
		if err := checkIdentified(node); err != nil {
			return nil, err
		}
		items := node.Get("items")
		if items == nil || !strings.HasSuffix(node.Get("kind").Text, "List") {
			objects = append(objects, node)
			continue
		}
		if !items.IsNull() && !items.Is(manifest.List) {
			return nil, manifest.Errorf(items.At, "items must be a list, not %s", items.Kind)
		}
		items, err := asJSONText(items)
		if err != nil {
			return nil, err
		}
		queue = append(queue, items.Items()...)
	}
	return objects, nil
}

func checkIdentified(node *manifest.Node) error {
	kind := node.Get("kind").String()
	switch {
	case !node.Is(manifest.Map):
		return manifest.Errorf(node.At, "not a Kubernetes object: the document is %s", node.Kind).
			WithHint("an object is a map with apiVersion, kind and metadata")
	case kind == "":
		return manifest.Errorf(node.At, "the object has no kind").WithHint("add kind; if this is no manifest, remove it from the kustomization")
	case node.Get("metadata", "name").String() == "" && !strings.HasSuffix(kind, "List"):
		failure := manifest.Errorf(node.Nearest("metadata"), "the %s has no metadata.name", kind).WithHint("add a name")
		if node.Get("metadata", "generateName") != nil {
			failure.Hint = "kustomize needs a name even beside generateName"
		}
		return failure
	}
	return nil
}

// checkSeparators refuses text after "---", as kustomize does.
func checkSeparators(file *input) error {
	for offset := 0; ; {
		found := bytes.Index(file.text[offset:], []byte("\n---"))
		if found < 0 {
			return nil
		}
		offset += found + len("\n---")
		rest, _, ended := bytes.Cut(file.text[offset:], []byte("\n"))
		rest = bytes.TrimSpace(rest)
		if ended && len(rest) > 0 && rest[0] != '#' {
			line := 1 + bytes.Count(file.text[:offset], []byte("\n"))
			return manifest.Errorf(file.source.At(line, 1), `text follows the separator "---"`).WithHint("put it on the next line")
		}
	}
}
