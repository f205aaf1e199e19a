package manifest

import (
	"fmt"
	"strings"
	"unicode/utf8"

	yaml2 "go.yaml.in/yaml/v2"
)

// noFolding, in place of an indent, keeps a key on one line.
const noFolding = -1

// text writes a string in the style that the library would pick for it.
func (e *emitter) text(s string, indent int) {
	escapes, multiline := e.scan(s)
	switch {
	case escapes, multiline && (strings.HasSuffix(s, " ") || strings.Contains(s, " \n")):
		e.doubleQuoted(s, indent)
	case multiline:
		e.literal(s, indent)
	case looksTyped(s):
		e.doubleQuoted(s, indent)
	case plainAllowed(s):
		e.fold(s, indent)
	default:
		e.write("'")
		e.fold(strings.ReplaceAll(s, "'", "''"), indent)
		e.write("'")
	}
}

// scan reports whether a string has characters that need an escape, and line breaks.
func (e *emitter) scan(s string) (escapes, multiline bool) {
	for _, r := range s {
		switch {
		case r >= ' ' && r < 0x7f:
		case r == '\n':
			multiline = true
		case r < ' ' || r > 0xffff:
			escapes = true
		case r < 0xa0, r == 0x2028, r == 0x2029, r == 0xfeff, r >= utf8.RuneError:
			e.gaveUp = true // the library treats each of these in its own way
		}
	}
	return escapes, multiline
}

// looksTyped reports whether YAML 1.1 would read the unquoted text as something other than a string.
func looksTyped(s string) bool {
	switch s {
	case "", "~", "null", "Null", "NULL", "true", "True", "TRUE", "false", "False", "FALSE":
		return true
	}
	if c := s[0]; (c < '0' || c > '9') && c != '+' && c != '-' && c != '.' {
		return oldBoolean(s) != ""
	}
	if strings.HasPrefix(s, "--") || strings.Trim(s, "0123456789abcdefABCDEFxXoO_+-.,: tTZinIN") != "" {
		return false
	}
	if len(s) < 19 && strings.Trim(s, "0123456789") == "" {
		return true
	}
	written, _ := yaml2.Marshal(s) // a string always marshals
	return written[0] == '"'
}

func plainAllowed(s string) bool {
	first, last := s[0], s[len(s)-1]
	switch {
	case strings.IndexByte("#,[]{}&*!|>'\"%@` ", first) >= 0, last == ' ', last == ':':
		return false
	case (first == '-' || first == '?') && (len(s) == 1 || s[1] == ' '):
		return false
	case strings.HasPrefix(s, "---"), strings.HasPrefix(s, "..."):
		return false
	}
	return !strings.Contains(s, ": ") && !strings.Contains(s, " #")
}

// fold writes text, and starts a new line at each lone inner space past the fold column.
func (e *emitter) fold(s string, indent int) {
	if indent == noFolding || e.column+len(s) <= foldColumn {
		e.write(s)
		return
	}
	start, column := 0, e.column
	for i := range len(s) {
		if s[i] == ' ' && column > foldColumn && i > 0 && i < len(s)-1 && s[i-1] != ' ' && s[i+1] != ' ' {
			e.out = append(e.out, s[start:i]...)
			e.newLine(indent)
			start, column = i+1, indent
		} else if utf8.RuneStart(s[i]) {
			column++
		}
	}
	e.write(s[start:])
}

func (e *emitter) doubleQuoted(s string, indent int) {
	const escaped, letters = "\x00\a\b\t\n\v\f\r\x1b\"\\", `0abtnvfre"\`
	e.write(`"`)
	for i, r := range s {
		switch {
		case r == ' ' && indent != noFolding && e.column > foldColumn && i > 0 && i < len(s)-1 && s[i-1] != ' ':
			e.newLine(indent)
			if s[i+1] == ' ' {
				e.write(`\`)
			}
		case r > 0xffff:
			e.write(fmt.Sprintf(`\U%08X`, r))
		case r >= ' ' && r != '"' && r != '\\':
			e.out = utf8.AppendRune(e.out, r)
			e.column++
		default:
			if at := strings.IndexRune(escaped, r); at >= 0 {
				e.write(`\` + letters[at:at+1])
			} else {
				e.write(fmt.Sprintf(`\x%02X`, r))
			}
		}
	}
	e.write(`"`)
}

func (e *emitter) literal(s string, indent int) {
	e.write("|")
	if s[0] == ' ' || s[0] == '\n' {
		e.write("2")
	}
	body, ended := strings.CutSuffix(s, "\n")
	if !ended {
		e.write("-")
	} else if body == "" || strings.HasSuffix(body, "\n") {
		e.write("+")
	}
	for line := range strings.SplitSeq(body, "\n") {
		if line == "" {
			e.newLine(0)
		} else {
			e.newLine(max(indent, 0))
			e.out = append(e.out, line...)
		}
	}
}
