// Package page lays out untrusted text for a terminal or a log: it wraps, colours and escapes it,
// and frames places in sources without the value of any Secret. It knows no result but an error.
package page

import (
	"bytes"
	"io"
	"strings"

	"landfall/internal/manifest"
)

// Layout says how a page is printed.
type Layout struct {
	Color bool
	Width int // in columns; 0 means that lines are not wrapped
	// Dir is the folder that paths are relative to.
	Dir string
	// Redact, if set, hides secrets in a text before wrapping or escaping can make them hard to recognise.
	Redact func(string) string
}

// A Page collects text, so that it is written whole or not at all.
type Page struct {
	Out    bytes.Buffer
	layout Layout
	masks  map[*manifest.Source]*mask
}

// New returns an empty Page.
func New(layout Layout) *Page {
	return &Page{layout: layout, masks: map[*manifest.Source]*mask{}}
}

// Another returns an empty Page that shares what this one has worked out of the sources.
func (p *Page) Another(layout Layout) *Page { return &Page{layout: layout, masks: p.masks} }

// Flush writes all that the page has.
func (p *Page) Flush(w io.Writer) error {
	_, err := w.Write(p.Out.Bytes())
	return err
}

// Line prints text that is inert already.
func (p *Page) Line(parts ...string) {
	p.Out.WriteString(NoCommand(strings.TrimRight(strings.Join(parts, ""), " ")))
	p.Out.WriteByte('\n')
}

// Gap parts what follows from what came before, if anything did.
func (p *Page) Gap() {
	if p.Out.Len() > 0 && !bytes.HasSuffix(p.Out.Bytes(), []byte("\n\n")) {
		p.Out.WriteByte('\n')
	}
}

// Redacted returns text without the secrets that the layout knows.
func (p *Page) Redacted(text string) string {
	if p.layout.Redact == nil {
		return text
	}
	return p.layout.Redact(text)
}
