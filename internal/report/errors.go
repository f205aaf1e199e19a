package report

import (
	"errors"
	"io"
	"strings"

	"landfall/internal/manifest"
)

// Error prints why a command could not do its job. A fault in the input gets a source frame.
func Error(w io.Writer, err error, style Style) error {
	p := newPrinter(style)
	p.failure(err)
	return p.flush(w)
}

func (p *printer) failure(err error) {
	fault, ok := errors.AsType[*manifest.Error](err)
	if !ok {
		p.labelled("", red, "error", p.prose(err.Error()))
		return
	}
	// The first line stands alone: logs and Argo CD's status often show no more.
	message := err.Error()
	if fault.At.Known() {
		message = strings.Replace(message, fault.At.String(), p.place(fault.At), 1)
	}
	p.labelled("", red, "error", p.prose(message))
	f := p.newFrame(fault.At, fault.Notes)
	if hasLine(fault.At) {
		f.excerpt(fault.At, "^", red, "")
	}
	f.causes(fault.Notes)
	if fault.Hint != "" {
		p.labelled("", bold, "hint", p.prose(fault.Hint))
	}
}

// Notices prints remarks that do not stop a command.
func Notices(w io.Writer, notices []manifest.Note, style Style) error {
	p := newPrinter(style)
	p.notices(notices)
	return p.flush(w)
}

func (p *printer) notices(notices []manifest.Note) {
	for _, notice := range notices {
		p.labelled("", yellow, "notice", p.cause(notice))
	}
}
