// Package report prints results: a check.Result goes in, and text, JSON, SARIF,
// GitHub annotations or Markdown comes out.
//
// Names, messages and source lines come from untrusted input. Each format
// escapes them, and no source frame shows the value of a Secret.
package report

import (
	"io"

	"landfall/internal/check"
	"landfall/internal/report/page"
)

// Format is a value of --format.
type Format string

// The formats.
const (
	Text     Format = "text"
	JSON     Format = "json"
	SARIF    Format = "sarif"
	GitHub   Format = "github"
	Markdown Format = "markdown"
)

// Style says how to print.
type Style struct {
	Format Format
	Color  bool
	Width  int // in columns; 0 means that lines are not wrapped
	// Verbose prints every finding and unchecked item in full, however many there are.
	Verbose bool
	// Dir is the folder that paths are relative to.
	Dir string
	// Repository takes Dir's place in the formats that a code host reads.
	Repository string
	// Version is landfall's own.
	Version string
	// Advice is the last line of a result that has a finding about a pod.
	Advice string
	// Redact, if set, hides secrets in a text before wrapping or escaping can make them hard to recognise.
	Redact func(string) string
}

func (s Style) layout() page.Layout {
	return page.Layout{Color: s.Color, Width: s.Width, Dir: s.Dir, Redact: s.Redact}
}

// Findings prints what a check found.
func Findings(w io.Writer, result *check.Result, style Style) error {
	p := newPrinter(style)
	switch style.Format {
	case JSON:
		return writeJSON(w, p.findingsJSON(result))
	case SARIF:
		return writeJSON(w, p.sarif(result))
	case GitHub:
		p.github(result)
	case Markdown:
		p.markdown(result)
	default:
		p.text(result)
	}
	return p.Flush(w)
}

// printer collects one report, so that it is written whole or not at all.
type printer struct {
	Style
	*page.Page
	tried bool // the containers were run, so one may be unchecked for that reason too
}

func newPrinter(style Style) *printer {
	if style.Format == SARIF || style.Format == GitHub || style.Format == Markdown {
		style.Dir = style.Repository
	}
	return &printer{Style: style, Page: page.New(style.layout())}
}

// another returns an empty printer for a part of the same report.
func (p *printer) another(style Style) *printer {
	return &printer{Style: style, Page: p.Another(style.layout()), tried: p.tried}
}
