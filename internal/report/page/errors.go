package page

import (
	"errors"
	"io"
	"strings"

	"landfall/internal/manifest"
)

// Error prints why a command could not do its job. A fault in the input gets a source frame.
func Error(w io.Writer, err error, layout Layout) error {
	p := New(layout)
	p.Failure(err)
	return p.Flush(w)
}

// Failure prints an error, with its frame and hint.
func (p *Page) Failure(err error) {
	fault, ok := errors.AsType[*manifest.Error](err)
	if !ok {
		p.Labelled("", Red, "error", p.Prose(err.Error()))
		return
	}
	// The first line stands alone: logs and Argo CD's status often show no more.
	message := err.Error()
	if fault.At.Known() {
		message = strings.Replace(message, fault.At.String(), p.Place(fault.At), 1)
	}
	p.Labelled("", Red, "error", p.Prose(message))
	f := p.NewFrame(fault.At, fault.Notes)
	if hasLine(fault.At) {
		f.excerpt(fault.At, "^", Red, "")
	}
	f.Causes(fault.Notes)
	if fault.Hint != "" {
		p.Labelled("", Bold, "hint", p.Prose(fault.Hint))
	}
}

// Notices prints remarks that do not stop a command.
func Notices(w io.Writer, notices []manifest.Note, layout Layout) error {
	p := New(layout)
	p.Notices(notices)
	return p.Flush(w)
}

// Notices prints a line for each remark.
func (p *Page) Notices(notices []manifest.Note) {
	for _, notice := range notices {
		p.Labelled("", Yellow, "notice", p.Cause(notice))
	}
}
