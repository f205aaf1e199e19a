package page

import (
	"regexp"
	"strconv"
	"strings"
	"sync"
	"unicode"

	"github.com/rivo/uniseg"
)

// Ink is the parameter of an ANSI colour sequence.
type Ink string

// The colours.
const (
	Plain  Ink = ""
	Bold   Ink = "1"
	Faint  Ink = "2"
	Red    Ink = "1;31"
	Green  Ink = "1;32"
	Yellow Ink = "1;33"
	Blue   Ink = "1;34"
	Cyan   Ink = "36"
)

// Paint returns text in a colour, if the page has colours.
func (p *Page) Paint(color Ink, text string) string {
	if !p.layout.Color || color == Plain || text == "" {
		return text
	}
	return "\x1b[" + string(color) + "m" + text + "\x1b[0m"
}

// GitHub's runner takes a line of a job's log for a command if it starts with this.
const newCommand = "::"

// inlineCommand starts a command anywhere in a line: ##[ for GitHub, ##vso[ for Azure Pipelines,
// and ##teamcity[. Its group is all but the bracket.
var inlineCommand = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(##\w*)\[`) })

// NoCommand keeps a line from being a command. A frame's ":::" names none.
func NoCommand(line string) string {
	rest := strings.TrimLeftFunc(line, unicode.IsSpace)
	if !strings.HasPrefix(rest, newCommand) || strings.HasPrefix(rest, ":::") {
		return line
	}
	return line[:len(line)-len(rest)] + `\` + rest
}

// InertJSON returns JSON of the same value that holds no command. One can only be in a string.
func InertJSON(text []byte) []byte { return inlineCommand().ReplaceAll(text, []byte(`$1\u005b`)) }

// Inert returns text that a terminal or a job's log shows on one line and does not act on.
func Inert(text string) string {
	var out strings.Builder
	for _, r := range text {
		switch {
		case r == '\t':
			out.WriteString("    ")
		case unicode.IsControl(r) || r > unicode.MaxASCII && unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp):
			out.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		default:
			out.WriteRune(r)
		}
	}
	return inlineCommand().ReplaceAllString(out.String(), `$1\[`)
}

// Width returns the columns that text takes, not counting its colours.
func Width(text string) int {
	total := 0
	for {
		before, rest, colored := strings.Cut(text, "\x1b[")
		total += uniseg.StringWidth(before)
		if !colored {
			return total
		}
		_, text, _ = strings.Cut(rest, "m")
	}
}

// Spaces returns n of them, or none if n is negative.
func Spaces(n int) string { return strings.Repeat(" ", max(n, 0)) }

// Wrap breaks untrusted text into inert lines. A word is never broken, so that
// a path can be copied. The first line has its own room. With none given it breaks only where the text does.
func Wrap(text string, room, laterRoom int) []string {
	var lines []string
	for paragraph := range strings.SplitSeq(strings.TrimRight(text, "\r\n"), "\n") {
		words := strings.Split(Inert(strings.TrimSuffix(paragraph, "\r")), " ")
		start, used := 0, -1
		for i, word := range words {
			size := Width(word) + 1
			if room > 0 && used > 0 && used+size > room {
				lines = append(lines, strings.Join(words[start:i], " "))
				start, used, room = i, -1, laterRoom
			}
			used += size
		}
		lines, room = append(lines, strings.Join(words[start:], " ")), laterRoom
	}
	return lines
}

// narrowest is the least room that is worth wrapping text into.
const narrowest = 24

// Hang prints untrusted text after a prefix, and its further lines after another.
func (p *Page) Hang(first, rest string, color Ink, text string) {
	roomAfter := func(prefix string) int {
		if p.layout.Width == 0 {
			return 0
		}
		return max(p.layout.Width-Width(prefix), narrowest)
	}
	for _, line := range Wrap(p.Redacted(text), roomAfter(first), roomAfter(rest)) {
		p.Line(first, p.Paint(color, line))
		first = rest
	}
}

// Wrapped returns text after a prefix, in lines that fit the columns and start under its first word.
func Wrapped(prefix, text string, columns int) string {
	p := New(Layout{Width: columns})
	p.Hang(prefix, Spaces(Width(prefix)), Plain, text)
	return p.Out.String()
}

// Labelled prints "label: text", with further lines under the text.
func (p *Page) Labelled(indent string, color Ink, label, text string) {
	prefix := indent + p.Paint(color, label+":") + " "
	p.Hang(prefix, Spaces(Width(prefix)), Plain, text)
}

// Paragraph prints untrusted text, wrapped.
func (p *Page) Paragraph(text string) { p.Hang("", "", Plain, text) }
