package kustomize

import (
	"errors"
	"strings"

	"landfall/internal/manifest"
)

// inline returns the text of a scalar as an input, whose positions lie in the file that holds the scalar.
func inline(entry *manifest.Node, text string) *input {
	place := embeddedPositions(entry, text)
	return &input{source: entry.At.Source, text: []byte(text), documents: func() ([]*manifest.Node, error) {
		documents, err := manifest.ParseAs(entry.At.Source, []byte(text))
		if fault, ok := errors.AsType[*manifest.Error](err); ok {
			fault.At = place(fault.At)
		}
		return manifest.Moved(documents, place), err
	}}
}

// embeddedPositions maps places in a scalar's text to its file. Only a "|" block
// keeps its lines; all of any other scalar is at the scalar's own position.
func embeddedPositions(entry *manifest.Node, text string) func(manifest.Position) manifest.Position {
	first, _, _ := strings.Cut(text, "\n")
	skipped := strings.Count(entry.Text[:max(0, strings.Index(entry.Text, first))], "\n")
	line := entry.At.Source.Line(entry.At.Line + 1 + skipped)
	indent := len(line) - len(first)
	if !strings.Contains(entry.At.Source.Line(entry.At.Line), "|") || !strings.HasSuffix(line, first) {
		return func(manifest.Position) manifest.Position { return entry.At }
	}
	return func(at manifest.Position) manifest.Position {
		return entry.At.Source.At(entry.At.Line+skipped+at.Line, at.Column+indent)
	}
}

// isInline tells an entry that holds YAML from one that names a file.
func isInline(entry *manifest.Node) bool {
	return entry.String() == "" || strings.ContainsAny(entry.Text, "\n{") || strings.Contains(entry.Text, ": ")
}
