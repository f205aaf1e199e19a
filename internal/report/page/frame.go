package page

import (
	"slices"
	"strconv"
	"strings"

	"landfall/internal/manifest"
)

// A Frame prints places in sources, each with its line and a remark under it.
type Frame struct {
	*Page
	margin string            // as wide as the largest line number
	last   manifest.Position // the place that was shown last
	shown  int               // the number of the last line under this heading, or 0
}

// NewFrame starts the frame of a place and its notes.
func (p *Page) NewFrame(at manifest.Position, notes []manifest.Note) *Frame {
	largest := max(at.Line+1, 10) // a frame may go on to the next line
	for _, note := range notes {
		largest = max(largest, note.At.Line+1)
	}
	return &Frame{Page: p, margin: Spaces(len(strconv.Itoa(largest)))}
}

func hasLine(at manifest.Position) bool { return strings.TrimSpace(at.Source.Line(at.Line)) != "" }

// Primary shows the place to look first, and what it belongs to.
func (f *Frame) Primary(at manifest.Position, owner, label string, color Ink) {
	switch {
	case at.Known():
		f.heading("-->", f.Place(at), strings.Trim(owner+", "+at.Source.Origin, ", "))
	case owner != "":
		f.heading("-->", owner, "")
	}
	if hasLine(at) {
		f.Line(f.bar())
		f.excerpt(at, "^", color, label)
	} else if label != "" {
		f.Remark("note", label)
	}
}

// Causes shows the notes that have a line to show, file by file, and then the others.
func (f *Frame) Causes(notes []manifest.Note) {
	places := []manifest.Position{f.last}
	for _, note := range notes {
		places = append(places, note.At)
	}
	firstMention := func(note manifest.Note) int {
		return slices.IndexFunc(places, func(at manifest.Position) bool { return inOneFile(at, note.At) })
	}
	framed := slices.DeleteFunc(slices.Clone(notes), func(note manifest.Note) bool { return !hasLine(note.At) })
	slices.SortStableFunc(framed, func(a, b manifest.Note) int { return firstMention(a) - firstMention(b) })
	for _, note := range framed {
		if !inOneFile(note.At, f.last) {
			f.heading(":::", f.Place(note.At), note.At.Source.Origin)
			f.last = manifest.Position{}
		}
		f.excerpt(note.At, "-", Blue, note.Text)
	}
	for _, note := range notes {
		if !hasLine(note.At) {
			f.Remark("note", f.Cause(note))
		}
	}
}

func inOneFile(a, b manifest.Position) bool {
	return a.Known() && b.Known() && a.File() == b.File() && a.Source.Origin == b.Source.Origin
}

func (f *Frame) heading(arrow, place, owner string) {
	f.shown = 0
	f.Hang(f.margin+f.Paint(Blue, arrow)+" ", f.margin+"    ", Plain, Inert(place+InParentheses(owner)))
}

// Remark prints a labelled line under the frame, unless the text is empty.
func (f *Frame) Remark(label, text string) {
	if text != "" {
		f.Labelled(f.margin+" "+f.Paint(Blue, "=")+" ", Bold, label, f.Prose(text))
	}
}

func (f *Frame) bar() string { return f.margin + " " + f.Paint(Blue, "|") }

func (f *Frame) numbered(number int, text string) {
	if f.shown > 0 && number != f.shown && number != f.shown+1 {
		f.Line(f.Paint(Blue, "..."))
	}
	f.shown = number
	label := strconv.Itoa(number)
	f.Line(Spaces(len(f.margin)-len(label)), f.Paint(Blue, label+" |"), " ", text)
}

// excerpt prints a line, and marks the position in it.
func (f *Frame) excerpt(at manifest.Position, mark string, color Ink, label string) {
	at = onlyItem(at)
	room := longestLine
	if f.layout.Width > 0 {
		room = max(f.layout.Width-len(f.margin)-3, narrowest)
	}
	text := f.sourceLine(at.Source, at.Line)
	view := cut(text, at.Column, room, mark == "^" || at.Source.Origin == "")
	if at.Line != f.last.Line || at.Column != f.last.Column && view.clipped {
		// A bare item such as "- ALL" says nothing without its list's key.
		if isBareItem(text) {
			if parent := parentLine(at.Source, at.Line); parent > 0 && parent != f.last.Line && parent != parentLine(at.Source, f.last.Line) {
				f.numbered(parent, cut(f.sourceLine(at.Source, parent), 1, room, true).text)
			}
		}
		f.numbered(at.Line, view.text)
	}
	f.last = at

	underline := f.bar() + " " + Spaces(view.start) + f.Paint(color, strings.Repeat(mark, view.length)) + " "
	label = f.Prose(label)
	if left := f.layout.Width - Width(underline); f.layout.Width > 0 && Width(label) > left && left < f.layout.Width/2 {
		f.Line(underline)
		underline = f.bar() + " " + Spaces(min(view.start, max(room-Width(label), room/4)))
	}
	if color == Blue {
		color = Cyan
	}
	f.Hang(underline, f.bar()+Spaces(Width(underline)-Width(f.bar())), color, label)
}

func isBareItem(line string) bool {
	key, _ := SplitEntry(line)
	return key == "" && strings.HasPrefix(strings.TrimSpace(line), "- ") && !strings.Contains(line, "- {")
}

// onlyItem moves from the key of a list of one word to that word, so that the frame shows both.
func onlyItem(at manifest.Position) manifest.Position {
	item, after := at.Source.Line(at.Line+1), strings.TrimSpace(at.Source.Line(at.Line+2))
	if strings.HasSuffix(at.Source.Line(at.Line), ":") && isBareItem(item) && !strings.HasPrefix(after, "-") {
		return at.Source.At(at.Line+1, strings.Index(item, "- ")+3)
	}
	return at
}

// longestLine bounds a frame of a file that is all on one line.
const longestLine = 200

// A view is the part of a line that fits, and the span to mark in it.
type view struct {
	text          string
	start, length int
	clipped       bool
}

// cut fits a line into room columns around a column. The span runs to the end of the line, or of the word.
func cut(line string, column, room int, toEnd bool) view {
	runes := []rune(strings.TrimRight(line, " \t"))
	indent := len(line) - len(strings.TrimLeft(line, " \t"))
	start := column - 1
	if start < indent || start >= len(runes) {
		start = min(indent, len(runes))
	}
	before, after := Inert(string(runes[max(start-room, 0):start])), Inert(string(runes[start:min(start+room+1, len(runes))]))
	var v view
	if Width(before)+Width(after) > room {
		v.clipped = true
		if keep := max(room/4, room-Width(after)-1); Width(before) > keep {
			tail := []rune(before)
			before = "…" + string(tail[max(len(tail)-keep, 0):])
		}
		if head, keep := []rune(after), room-Width(before); len(head) > keep {
			after = string(head[:max(keep-1, 1)]) + "…"
		}
	}
	span, _, _ := strings.Cut(after, " #")
	if !toEnd {
		span, _, _ = strings.Cut(span, " ")
	}
	v.text, v.start, v.length = before+after, Width(before), max(Width(strings.TrimRight(span, " ")), 1)
	return v
}
