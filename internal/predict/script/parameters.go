package script

import (
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"mvdan.cc/sh/v3/syntax"

	"landfall/internal/predict/dryrun"
)

// A selection is the part of a variable that an expansion names.
type selection struct {
	name   string
	values []string
	all    string // "@" or "*" for a whole list
}

// parameter expands $name and every form of ${...}.
func (sh *shell) parameter(e *syntax.ParamExp, context quoting) []piece {
	if e.Param == nil {
		return sh.valuePieces(selection{values: []string{dryrun.Unknown}}, context)
	}
	s := sh.selectValues(e)
	switch {
	case e.Length:
		s = selection{values: []string{s.length()}}
	case e.Slice != nil:
		s.values = sh.slice(s, e.Slice)
	case e.Repl != nil:
		old, replacement := sh.pattern(e.Repl.Orig), sh.literal(e.Repl.With)
		s.values = mapValues(s.values, func(value string) string { return sh.replace(value, old, replacement, e.Repl.All) })
	case e.Exp != nil && e.Exp.Op <= syntax.AssignUnsetOrNull:
		return sh.fallback(s, e.Exp, context)
	case e.Exp != nil:
		operand := sh.pattern(e.Exp.Word)
		s.values = mapValues(s.values, func(value string) string { return sh.transform(e.Exp.Op, value, operand) })
	}
	return sh.valuePieces(s, context)
}

func mapValues(values []string, change func(string) string) []string {
	changed := make([]string, len(values))
	for i, value := range values {
		changed[i] = change(value)
	}
	return changed
}

func (sh *shell) selectValues(e *syntax.ParamExp) selection {
	s := selection{name: e.Param.Value}
	if e.Names != 0 {
		return selection{values: sh.namesWithPrefix(s.name), all: "@"}
	}
	if word, ok := e.Index.(*syntax.Word); ok && (word.Lit() == "@" || word.Lit() == "*") {
		v := sh.lookup(s.name)
		s.values, s.all = v.values, word.Lit()
		if e.Excl {
			s.values = v.subscripts()
		}
		return s
	}
	v, key := sh.lookup(s.name), "0"
	if e.Index != nil {
		key = sh.key(v, e.Index)
	}
	if e.Excl {
		s.name = v.text()
		if !dryrun.Known(s.name) {
			return selection{values: []string{dryrun.Unknown}}
		}
		if array, whole := strings.CutSuffix(s.name, "[@]"); whole {
			return selection{name: array, values: sh.lookup(array).values, all: "@"}
		}
		v = sh.lookup(s.name)
	}
	switch i := v.index(key); {
	case s.name == "@" || s.name == "*":
		s.values, s.all = v.values, s.name
	case i >= 0:
		s.values = v.values[i : i+1]
	case !dryrun.Known(key) || slices.Contains(v.values, dryrun.Unknown) || slices.Contains(v.keys, dryrun.Unknown):
		s.values = []string{dryrun.Unknown}
	}
	return s
}

func (sh *shell) namesWithPrefix(prefix string) []string {
	var names []string
	for _, s := range sh.scopes {
		sh.proc.Spend(len(*s.variables) / 8)
		for name, v := range *s.variables {
			if strings.HasPrefix(name, prefix) && len(v.values) > 0 {
				names = append(names, name)
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (s selection) length() string {
	if s.all != "" {
		return count(s.values)
	}
	if text := strings.Join(s.values, ""); dryrun.Known(text) {
		return strconv.Itoa(utf8.RuneCountInString(text))
	}
	return dryrun.Unknown
}

func (sh *shell) valuePieces(s selection, context quoting) []piece {
	quoted := context != unquoted
	if s.all == "" || s.all == "*" && quoted {
		separator := sh.separators()
		return []piece{{text: strings.Join(s.values, separator[:min(1, len(separator))]), quoted: quoted, splits: !quoted}}
	}
	pieces := make([]piece, len(s.values))
	for i, value := range s.values {
		pieces[i] = piece{text: value, quoted: quoted, splits: !quoted, apart: i > 0}
	}
	return pieces
}

// fallback expands ${a-b}, ${a+b}, ${a=b}, ${a?b} and their forms with a colon.
func (sh *shell) fallback(s selection, e *syntax.Expansion, context quoting) []piece {
	operator, text := e.Op.String(), strings.Join(s.values, "")
	if text == dryrun.Unknown && e.Op != syntax.AlternateUnset {
		return sh.valuePieces(s, context)
	}
	missing := len(s.values) == 0 || operator[0] == ':' && text == ""
	operator = strings.TrimPrefix(operator, ":")
	if missing == (operator == "+") {
		if missing {
			s.values = nil
		}
		return sh.valuePieces(s, context)
	}
	pieces := []piece{{quoted: context != unquoted}}
	if e.Word != nil {
		pieces = sh.pieces(e.Word.Parts, context)
	}
	for i := range pieces {
		pieces[i].splits = !pieces[i].quoted
	}
	switch operator {
	case "=":
		sh.set(s.name, joinPieces(pieces))
	case "?":
		sh.proc.MayEndAt(sh.site)
		sh.status, sh.flow = dryrun.Failure.At(sh.site), exiting
	}
	return pieces
}

func (sh *shell) slice(s selection, e *syntax.Slice) []string {
	offset, length := sh.arithmetic(e.Offset), sh.arithmetic(e.Length)
	if offset.unknown || length.unknown {
		return []string{dryrun.Unknown}
	}
	bounds := func(size int) (from, to int) {
		from, to = int(offset.value), size
		if from < 0 {
			from += size
		}
		if from < 0 || from > size {
			return size, size
		}
		if n := int(length.value); n < 0 {
			to = max(from, size+n)
		} else if e.Length != nil {
			to = from + min(n, size-from)
		}
		return from, to
	}
	if s.all != "" {
		if s.name == "@" || s.name == "*" {
			s.values = append([]string{sh.name}, s.values...)
		}
		from, to := bounds(len(s.values))
		return s.values[from:to:to]
	}
	text := strings.Join(s.values, "")
	from, to := bounds(len(text))
	if known := strings.Index(text, dryrun.Unknown); known >= 0 && (to > known || offset.value < 0 || length.value < 0) {
		return []string{dryrun.Unknown}
	}
	return []string{text[from:to]}
}

// transform applies ${a#b}, ${a%b}, ${a^^}, ${a,,} or ${a@Q} to a value.
func (sh *shell) transform(operator syntax.ParExpOperator, value, operand string) string {
	if !dryrun.Known(value + operand) {
		return dryrun.Unknown
	}
	first := min(1, len(value))
	switch operator {
	case syntax.RemSmallPrefix, syntax.RemLargePrefix, syntax.RemSmallSuffix, syntax.RemLargeSuffix:
		return sh.trim(operator, value, operand)
	case syntax.UpperAll:
		return strings.ToUpper(value)
	case syntax.LowerAll:
		return strings.ToLower(value)
	case syntax.UpperFirst:
		return strings.ToUpper(value[:first]) + value[first:]
	case syntax.LowerFirst:
		return strings.ToLower(value[:first]) + value[first:]
	}
	if operand == "Q" {
		return quote(value)
	}
	return dryrun.Unknown
}

func quote(value string) string {
	quoted, err := syntax.Quote(value, syntax.LangBash)
	if err != nil {
		return dryrun.Unknown
	}
	return quoted
}
