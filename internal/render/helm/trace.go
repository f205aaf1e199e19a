package helm

import (
	"context"
	"slices"
	"strings"

	"landfall/internal/manifest"
)

// maxSpans bounds the trace of one output. Text past it is put down to the last site traced.
const maxSpans = 1 << 18

// An output is the text that a template wrote, and which site wrote each part of it.
type output struct {
	*run
	text  strings.Builder
	spans []span
	items int

	action   *site   // the one that is running
	included *output // what it included last
}

type span struct {
	start    int
	site     *site
	included *output
}

func (o *output) Write(text []byte) (int, error) {
	if o.ctx.Err() != nil {
		return 0, context.Cause(o.ctx)
	}
	if len(text) == 0 {
		return 0, nil
	}
	written := span{start: o.text.Len(), site: o.sites[&text[0]]}
	switch {
	case written.site == nil:
		written.site, written.included = o.action, o.included
	case written.site.isMarker:
		o.action, o.included = written.site, nil
		return len(text), nil
	}
	o.kept += len(text)
	if o.kept > maxOutput {
		return 0, errTooMuchOutput
	}
	o.items += itemsIn(text)
	if o.keptItems+o.items > maxListLength {
		return 0, errListTooLong
	}
	if len(o.spans) < maxSpans {
		o.spans = append(o.spans, written)
	}
	return o.text.Write(text)
}

// A lineOrigin says where one line of output came from.
type lineOrigin struct {
	at      manifest.Position // of what wrote its first character that is not a space
	literal bool              // that was literal text, so that columns carry over
	indent  int
	reads   []reference // of every action that wrote on the line
}

// origins returns the origin of each line.
func (o *output) origins() []lineOrigin {
	text := o.text.String()
	lines := make([]lineOrigin, 1+strings.Count(text, "\n"))
	line, column := 0, 0
	for i, part := range o.spans {
		end := len(text)
		if i+1 < len(o.spans) {
			end = o.spans[i+1].start
		}
		nested, offset := part.included.nonBlankLines(), part.site.offset
		for piece := range strings.Lines(text[part.start:end]) {
			if content := strings.TrimSpace(piece); content != "" {
				indent := len(piece) - len(strings.TrimLeft(piece, " \t"))
				origin := part.site.origin(offset + indent)
				// An included line is recognised through indent and nindent, but not through quote or b64enc.
				if len(nested) > 0 && nested[0].text == content {
					origin, nested = nested[0].includedBy(origin), nested[1:]
				}
				origin.indent = column + indent
				lines[line].add(origin)
			}
			offset, column = offset+len(piece), column+len(piece)
			if strings.HasSuffix(piece, "\n") {
				line, column = line+1, 0
			}
		}
	}
	return lines
}

func (s *site) origin(offset int) lineOrigin {
	if s.isMarker {
		offset = s.offset
	}
	return lineOrigin{at: s.file.at(offset), literal: !s.isMarker, reads: s.reads}
}

// add takes in the origin of a further piece of the line.
func (l *lineOrigin) add(piece lineOrigin) {
	switch {
	case !l.at.Known():
		*l = piece
	case len(l.reads) < maxReferences:
		l.reads = slices.Concat(l.reads, piece.reads)
	}
}

type includedLine struct {
	text string
	lineOrigin
}

func (o *output) nonBlankLines() []includedLine {
	if o == nil {
		return nil
	}
	var lines []includedLine
	texts := strings.Split(o.text.String(), "\n")
	for i, origin := range o.origins() {
		if text := strings.TrimSpace(texts[i]); text != "" {
			lines = append(lines, includedLine{text, origin})
		}
	}
	return lines
}

// includedBy returns the line's origin, with what it read from its dot traced to what the action passed in.
func (l includedLine) includedBy(action lineOrigin) lineOrigin {
	origin := l.lineOrigin
	origin.reads = nil
	for _, read := range l.reads {
		if read.rooted {
			origin.reads = append(origin.reads, read)
		} else {
			origin.reads = append(origin.reads, extended(action.reads, read.path)...)
		}
	}
	origin.reads = append(origin.reads[:min(len(origin.reads), maxReferences)], action.reads...)
	return origin
}

// at returns the position of a byte of the file.
func (f *templateFile) at(offset int) manifest.Position {
	if f == nil {
		return manifest.Position{}
	}
	if f.lineStarts == nil {
		f.lineStarts = []int{0}
		for i, c := range f.source.Text {
			if c == '\n' {
				f.lineStarts = append(f.lineStarts, i+1)
			}
		}
	}
	line, _ := slices.BinarySearch(f.lineStarts, offset+1)
	return f.source.At(line, offset-f.lineStarts[line-1]+1)
}
