package report

import (
	"regexp"
	"strconv"
	"strings"
	"sync"
	"unicode"

	"github.com/rivo/uniseg"

	"landfall/internal/finding"
)

// ink is the parameter of an ANSI colour sequence.
type ink string

const (
	plain  ink = ""
	bold   ink = "1"
	faint  ink = "2"
	red    ink = "1;31"
	green  ink = "1;32"
	yellow ink = "1;33"
	blue   ink = "1;34"
	cyan   ink = "36"
)

func inkOf(severity finding.Severity) ink {
	if severity == finding.Error {
		return red
	}
	return yellow
}

func (p *printer) paint(color ink, text string) string {
	if !p.Color || color == plain || text == "" {
		return text
	}
	return "\x1b[" + string(color) + "m" + text + "\x1b[0m"
}

// GitHub's runner takes a line of a job's log for a command if it starts with this.
const newCommand = "::"

// inlineCommand starts a command anywhere in a line: ##[ for GitHub, ##vso[ for Azure Pipelines,
// and ##teamcity[. Its group is all but the bracket.
var inlineCommand = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(##\w*)\[`) })

// noCommand keeps a line from being a command. A frame's ":::" names none.
func noCommand(line string) string {
	rest := strings.TrimLeftFunc(line, unicode.IsSpace)
	if !strings.HasPrefix(rest, newCommand) || strings.HasPrefix(rest, ":::") {
		return line
	}
	return line[:len(line)-len(rest)] + `\` + rest
}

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

// width returns the columns that text takes, not counting its colours.
func width(text string) int {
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

func spaces(n int) string { return strings.Repeat(" ", max(n, 0)) }

// wrap breaks untrusted text into inert lines. A word is never broken, so that
// a path can be copied. The first line has its own room. With none given it breaks only where the text does.
func wrap(text string, room, laterRoom int) []string {
	var lines []string
	for paragraph := range strings.SplitSeq(strings.TrimRight(text, "\r\n"), "\n") {
		words := strings.Split(Inert(strings.TrimSuffix(paragraph, "\r")), " ")
		start, used := 0, -1
		for i, word := range words {
			size := width(word) + 1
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

// hang prints untrusted text after a prefix, and its further lines after another.
func (p *printer) hang(first, rest string, color ink, text string) {
	roomAfter := func(prefix string) int {
		if p.Width == 0 {
			return 0
		}
		return max(p.Width-width(prefix), narrowest)
	}
	for _, line := range wrap(p.redacted(text), roomAfter(first), roomAfter(rest)) {
		p.line(first, p.paint(color, line))
		first = rest
	}
}

// Wrapped returns text after a prefix, in lines that fit the columns and start under its first word.
func Wrapped(prefix, text string, columns int) string {
	p := newPrinter(Style{Width: columns})
	p.hang(prefix, spaces(width(prefix)), plain, text)
	return p.out.String()
}

// labelled prints "label: text", with further lines under the text.
func (p *printer) labelled(indent string, color ink, label, text string) {
	prefix := indent + p.paint(color, label+":") + " "
	p.hang(prefix, spaces(width(prefix)), plain, text)
}

func (p *printer) paragraph(text string) { p.hang("", "", plain, text) }
