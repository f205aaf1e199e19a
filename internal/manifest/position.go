// Package manifest reads YAML and JSON into immutable trees in which every
// node knows the file and line that last set it, and writes them out again.
//
// A tree is never changed in place. With and Without copy only the path to the
// change, so one parsed file can serve any number of builds at once.
package manifest

import (
	"bytes"
	"cmp"
	"fmt"
	"strings"
	"sync"
)

// Source is a text that positions point into.
type Source struct {
	// Name is the absolute path of a local file, or else a description such as "<stdin>".
	Name string
	// Text is what may be shown to the user: for an encrypted file, the ciphertext.
	Text []byte
	// Origin says where a text that is not a local file lives, such as "image alpine:3.14".
	Origin string
	// Chart is set where the text is a chart's template. Each values key has its own copy of the source.
	Chart *ChartOrigin
	// Included is set where the value is the text of another file, as in a generator. Each such value has its own copy of the source.
	Included *Source

	lines func() []string
}

// NewSource returns the source of a text.
func NewSource(name string, text []byte) *Source {
	s := &Source{Name: name, Text: text}
	s.lines = sync.OnceValue(func() []string {
		return strings.Split(strings.TrimPrefix(string(s.Text), "\ufeff"), "\n")
	})
	return s
}

// Line returns a line without its ending, counting from 1, or "" if there is none.
func (s *Source) Line(number int) string {
	if s == nil || number < 1 || number > len(s.lines()) {
		return ""
	}
	return strings.TrimSuffix(s.lines()[number-1], "\r")
}

// At returns a position in the source. Line 0 means the file as a whole.
func (s *Source) At(line, column int) Position {
	return Position{Source: s, Line: line, Column: column}
}

// Position is a place in a source. The zero value means that the place is not known.
type Position struct {
	Source       *Source
	Line, Column int
}

// WholeFile returns the position of a file, a folder or a flag whose text is not at hand.
func WholeFile(name string) Position { return NewSource(name, nil).At(0, 0) }

// Known reports whether the position names a source.
func (p Position) Known() bool { return p.Source != nil }

// File returns the name of the source, or "".
func (p Position) File() string {
	if p.Source == nil {
		return ""
	}
	return p.Source.Name
}

// Compare orders positions by file, line and column.
func (p Position) Compare(other Position) int {
	return cmp.Or(cmp.Compare(p.File(), other.File()), cmp.Compare(p.Line, other.Line), cmp.Compare(p.Column, other.Column))
}

// String returns "file:line:column", less the parts that are not known.
func (p Position) String() string {
	switch {
	case p.Line == 0:
		return p.File()
	case p.Column == 0:
		return fmt.Sprintf("%s:%d", p.File(), p.Line)
	}
	return fmt.Sprintf("%s:%d:%d", p.File(), p.Line, p.Column)
}

// Including returns the position for a value that is the text of another file.
func (p Position) Including(file *Source) Position {
	if p.Known() {
		p.Source = new(*p.Source)
		p.Source.Included = file
	}
	return p
}

// IncludedFile returns the file whose lines are those of a string, or nil. A deployer may have filled in variables.
func (n *Node) IncludedFile() *Source {
	if !n.At.Known() || n.At.Source.Included == nil || bytes.Count(n.At.Source.Included.Text, []byte("\n")) != strings.Count(n.Text, "\n") {
		return nil
	}
	return n.At.Source.Included
}
