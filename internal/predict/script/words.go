package script

import (
	"strings"
	"unicode/utf8"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/pattern"
	"mvdan.cc/sh/v3/syntax"

	"landfall/internal/predict/dryrun"
)

// The library's expander is not used for words: it evaluates the unused side
// of ${a:-$(b)}, and would cut an unknown value as if it were text.

// A piece is part of an expanded word.
type piece struct {
	text   string
	quoted bool
	splits bool // the result of an unquoted expansion
	apart  bool // starts a new field, as each word of "$@" does
}

// A quoting is the context of a word's parts.
type quoting int

const (
	unquoted quoting = iota
	inQuotes
	inDocument
)

func joinPieces(pieces []piece) string {
	if len(pieces) == 1 {
		return pieces[0].text
	}
	var text strings.Builder
	for _, p := range pieces {
		if p.apart {
			text.WriteByte(' ')
		}
		text.WriteString(p.text)
	}
	return text.String()
}

// literal expands a word to one string, as in an assignment.
func (sh *shell) literal(word *syntax.Word) string {
	if word == nil {
		return ""
	}
	return joinPieces(sh.pieces(word.Parts, unquoted))
}

// pattern expands a word to a shell pattern, in which quoted text matches itself.
func (sh *shell) pattern(word *syntax.Word) string {
	if word == nil {
		return ""
	}
	return patternOf(sh.pieces(word.Parts, unquoted))
}

func patternOf(pieces []piece) string {
	var text strings.Builder
	for _, p := range pieces {
		if p.quoted {
			p.text = pattern.QuoteMeta(p.text, 0)
		}
		text.WriteString(p.text)
	}
	return text.String()
}

// fields expands words as a command's arguments.
func (sh *shell) fields(words ...*syntax.Word) []string {
	var fields []string
	add := func(word *syntax.Word) {
		for _, field := range sh.split(sh.pieces(word.Parts, unquoted)) {
			fields = append(fields, sh.glob(field)...)
		}
	}
	for _, word := range words {
		if word == nil {
			continue
		}
		braced := *word
		if !sh.bash || !syntax.SplitBraces(&braced) {
			add(word)
			continue
		}
		for alternative, err := range expand.BracesSeq(nil, &braced) {
			if err != nil {
				return append(fields, dryrun.Unknown)
			}
			add(alternative)
		}
	}
	return fields
}

func (sh *shell) separators() string {
	if ifs, _, _, _ := sh.find("IFS"); len(ifs.values) > 0 && dryrun.Known(ifs.text()) {
		return ifs.text()
	}
	return " \t\n"
}

// blanksOf returns the separators that are white space.
func blanksOf(separators string) string {
	return strings.Map(func(r rune) rune {
		if r == ' ' || r == '\t' || r == '\n' {
			return r
		}
		return -1
	}, separators)
}

// cutField cuts text at its first delimiter: any blanks, with at most one other separator among them.
func cutField(text, separators string) (field, rest string, found bool) {
	end := strings.IndexAny(text, separators)
	if end < 0 {
		return text, "", false
	}
	blanks := blanksOf(separators)
	rest = strings.TrimLeft(text[end:], blanks)
	if first, size := utf8.DecodeRuneInString(rest); size > 0 && strings.ContainsRune(separators, first) {
		rest = strings.TrimLeft(rest[size:], blanks)
	}
	return text[:end], rest, true
}

// split cuts pieces into fields at IFS.
func (sh *shell) split(pieces []piece) [][]piece {
	var fields [][]piece
	var field []piece
	flush := func() {
		if len(field) > 0 {
			sh.proc.Spend(1)
			fields, field = append(fields, field), nil
		}
	}
	for _, p := range pieces {
		if p.apart {
			flush()
			p.apart = false
		}
		for p.splits && p.text != dryrun.Unknown {
			text, rest, ends := cutField(p.text, sh.separators())
			if !ends {
				break
			}
			// Two blanks have no field between them, but two colons have an empty one.
			if between := p.text[len(text) : len(p.text)-len(rest)]; text != "" || strings.TrimSpace(between) != "" {
				field = append(field, piece{text: text})
			}
			flush()
			p.text = rest
		}
		if p.text != "" || p.quoted {
			field = append(field, p)
		}
	}
	flush()
	return fields
}

func (sh *shell) pieces(parts []syntax.WordPart, context quoting) []piece {
	defer sh.proc.Descend()()
	var pieces []piece
	result := func(text string) piece {
		return piece{text: text, quoted: context != unquoted, splits: context == unquoted}
	}
	for i, part := range parts {
		done := len(pieces)
		switch part := part.(type) {
		case *syntax.Lit:
			pieces = append(pieces, sh.literalPieces(part.Value, context, i == 0)...)
		case *syntax.SglQuoted:
			text := part.Value
			if part.Dollar {
				text = unescape(text)
			}
			pieces = append(pieces, piece{text: text, quoted: true})
		case *syntax.DblQuoted:
			if len(part.Parts) == 0 {
				pieces = append(pieces, piece{quoted: true})
			}
			pieces = append(pieces, sh.pieces(part.Parts, inQuotes)...)
		case *syntax.ParamExp:
			pieces = append(pieces, sh.parameter(part, context)...)
		case *syntax.CmdSubst:
			pieces = append(pieces, result(sh.substitute(part.Stmts)))
		case *syntax.ArithmExp:
			pieces = append(pieces, result(sh.arithmetic(part.X).String()))
		case *syntax.ProcSubst:
			pieces = append(pieces, piece{text: sh.substituteProcess(part), quoted: true})
		case *syntax.ExtGlob:
			pieces = append(pieces, piece{text: part.Op.String() + part.Pattern.Value + ")"})
		default:
			pieces = append(pieces, result(dryrun.Unknown))
		}
		for _, p := range pieces[done:] {
			sh.proc.SpendText(len(p.text))
		}
	}
	return pieces
}

// literalPieces removes backslashes from written text, and expands a leading tilde.
func (sh *shell) literalPieces(text string, context quoting, first bool) []piece {
	var pieces []piece
	if first && context == unquoted && strings.HasPrefix(text, "~") {
		user, _, _ := strings.Cut(text[1:], "/")
		home := sh.lookup("HOME").text()
		if user != "" {
			account, _ := sh.proc.User(user)
			home = account.Home
		}
		if home != "" {
			pieces, text = append(pieces, piece{text: home, quoted: true}), text[1+len(user):]
		}
	}
	for {
		at := strings.IndexByte(text, '\\')
		if at < 0 || at == len(text)-1 {
			return append(pieces, piece{text: text, quoted: context != unquoted})
		}
		escaped := text[at+1 : at+2]
		if context != unquoted && !strings.ContainsAny(escaped, "\\$`") && (escaped != `"` || context == inDocument) {
			escaped = `\` + escaped
		}
		pieces = append(pieces, piece{text: text[:at], quoted: context != unquoted}, piece{text: escaped, quoted: true})
		text = text[at+2:]
	}
}

// unescape interprets backslashes as $'...' and echo -e do.
func unescape(text string) string {
	result, _, err := expand.Format(&expand.Config{}, text, nil)
	if err != nil {
		return dryrun.Unknown
	}
	return result
}

// substitute returns the output of $(...).
func (sh *shell) substitute(statements []*syntax.Stmt) string {
	if len(statements) == 1 && statements[0].Cmd == nil && len(statements[0].Redirs) == 1 && statements[0].Redirs[0].Op == syntax.RdrIn {
		text, status := sh.process().ReadFile(sh.literal(statements[0].Redirs[0].Word))
		sh.substituted, sh.helper = status, nil
		return strings.TrimRight(text, "\n")
	}
	inspected := len(sh.proc.Inspections)
	output, status := sh.capture(statements)
	sh.helper = status.Opaque
	sh.substituted, sh.consulted = status, append(sh.consulted, sh.proc.Inspections[inspected:]...)
	return strings.TrimRight(output, "\n")
}

func (sh *shell) capture(statements []*syntax.Stmt) (string, dryrun.Status) {
	output := sh.process().Pipe()
	status := sh.subshell(func(child *shell) {
		child.out = output
		child.enterSubstitution()
		child.statements(statements)
	})
	return output.String(), status
}

// substituteProcess returns the name under which <(...) can be read.
func (sh *shell) substituteProcess(part *syntax.ProcSubst) string {
	if part.Op == syntax.CmdOut {
		sh.proc.Redirected = true
		sh.subshell(func(child *shell) {
			child.in, child.out = dryrun.NewInput(dryrun.Unknown), nil
			child.statements(part.Stmts)
		})
		return "/dev/stdout"
	}
	output, _ := sh.capture(part.Stmts)
	return sh.proc.Descriptor(output)
}
