package script

import (
	"strings"

	"mvdan.cc/sh/v3/pattern"
	"mvdan.cc/sh/v3/syntax"

	"landfall/internal/predict/dryrun"
)

// compile turns a shell pattern into an expression, between prefix and suffix.
// It returns nil for a pattern that has none, such as !(a).
func (sh *shell) compile(prefix, glob, suffix string, mode pattern.Mode) *dryrun.Expression {
	expression, err := pattern.Regexp(glob, mode|pattern.ExtendedOperators)
	if err != nil {
		return nil
	}
	return sh.proc.Regexp("(?s)" + prefix + "(?:" + expression + ")" + suffix)
}

// match tests text against a pattern of case or [[ == ]].
func (sh *shell) match(glob, text string) dryrun.Status {
	if sh.options.nocasematch {
		glob, text = strings.ToLower(glob), strings.ToLower(text)
	}
	special := strings.IndexAny(glob, `*?[\(`)
	if special < 0 {
		return sh.equal(glob, text)
	}
	expression := sh.compile("^", glob, "$", 0)
	if expression == nil || !dryrun.Known(glob) {
		return sh.unknownHere()
	}
	known, _, partly := strings.Cut(text, dryrun.Unknown)
	if !partly {
		return dryrun.Truth(expression.MatchString(text))
	}
	// Whatever the unknown part is, a star takes it, and it cannot mend a start that differs.
	if !strings.ContainsAny(glob, "?[") && expression.MatchString(strings.ReplaceAll(text, dryrun.Unknown, "\x00")) {
		return dryrun.Success
	}
	if shared := min(len(known), special-strings.Count(glob[special:special+1], "(")); shared > 0 && known[:shared] != glob[:shared] {
		return dryrun.Failure
	}
	return sh.unknownHere()
}

// equal compares two strings, as far as they are known.
func (sh *shell) equal(a, b string) dryrun.Status {
	startA, _, partlyA := strings.Cut(a, dryrun.Unknown)
	startB, _, partlyB := strings.Cut(b, dryrun.Unknown)
	if !partlyA && !partlyB {
		return dryrun.Truth(a == b)
	}
	shared := min(len(startA), len(startB))
	if startA[:shared] != startB[:shared] || a == "" && b != dryrun.Unknown || b == "" && a != dryrun.Unknown {
		if strings.ReplaceAll(a+b, dryrun.Unknown, "") != "" {
			return dryrun.Failure
		}
	}
	return sh.unknownHere()
}

// trim removes a prefix or suffix that matches a pattern.
func (sh *shell) trim(operator syntax.ParExpOperator, value, glob string) string {
	var rest *dryrun.Expression
	switch operator {
	case syntax.RemSmallPrefix:
		rest = sh.compile("^", glob, "(.*)$", pattern.Shortest)
	case syntax.RemLargePrefix:
		rest = sh.compile("^", glob, "(.*)$", 0)
	case syntax.RemSmallSuffix:
		rest = sh.compile("^(.*)", glob, "$", 0)
	default:
		rest = sh.compile("^(.*?)", glob, "$", 0)
	}
	if rest == nil {
		return dryrun.Unknown
	}
	switch groups := rest.FindStringSubmatch(value); {
	case groups == nil:
		return value
	case operator == syntax.RemSmallPrefix || operator == syntax.RemLargePrefix:
		return groups[len(groups)-1]
	default:
		return groups[1]
	}
}

// replace expands ${value/glob/replacement}.
func (sh *shell) replace(value, glob, replacement string, all bool) string {
	prefix, suffix := "", ""
	switch {
	case !dryrun.Known(value + glob):
		return dryrun.Unknown
	case glob == "":
		return value
	case glob[0] == '#' && !all:
		prefix, glob = "^", glob[1:]
	case glob[0] == '%' && !all:
		suffix, glob = "$", glob[1:]
	}
	expression := sh.compile(prefix, glob, suffix, 0)
	if expression == nil {
		return dryrun.Unknown
	}
	most := 1
	if all {
		most = -1
	}
	replaced, _ := expression.Replace(value, strings.ReplaceAll(replacement, "$", "$$"), most)
	return replaced
}

// glob returns the paths that a field's pattern matches, or else the field.
func (sh *shell) glob(field []piece) []string {
	text, wild := joinPieces(field), false
	for _, p := range field {
		wild = wild || !p.quoted && strings.ContainsAny(p.text, "*?[")
	}
	if !wild || sh.options.noglob || !dryrun.Known(text) || !pattern.HasMeta(patternOf(field), 0) {
		return []string{text}
	}
	matches := sh.process().Glob(patternOf(field), sh.options.dotglob)
	if len(matches) == 0 && !sh.options.nullglob {
		return []string{text}
	}
	return matches
}
