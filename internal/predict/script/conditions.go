package script

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"landfall/internal/predict/dryrun"
)

// A term is one operand of && or || in [[ ... ]].
type term struct {
	test    syntax.TestExpr
	negated bool
	afterOr bool
}

// terms flattens an expression. The parser's tree does not tell how it binds:
// it gives && and || one precedence, and takes all that follows a ! as its operand.
func terms(list []term, first term) []term {
	for {
		switch e := first.test.(type) {
		case *syntax.UnaryTest:
			if e.Op == syntax.TsNot {
				first.test, first.negated = e.X, !first.negated
				continue
			}
		case *syntax.BinaryTest:
			if e.Op == syntax.AndTest || e.Op == syntax.OrTest {
				first.test = e.X
				list, first = terms(list, first), term{test: e.Y, afterOr: e.Op == syntax.OrTest}
				continue
			}
		}
		return append(list, first)
	}
}

// conditional evaluates [[ ... ]].
func (sh *shell) conditional(expression syntax.TestExpr) dryrun.Status {
	defer sh.proc.Descend()()
	earlier, current := dryrun.Failure, dryrun.Success
	for _, t := range terms(nil, term{test: expression}) {
		if t.afterOr {
			earlier, current = earlier.Or(current), dryrun.Success
			if earlier.Succeeded() {
				return earlier
			}
		}
		if current.Failed() {
			continue
		}
		holds := sh.primary(t.test)
		if t.negated {
			holds = holds.Not()
		}
		current = current.And(holds).Because(current.Causes)
	}
	return earlier.Or(current)
}

func (sh *shell) primary(expression syntax.TestExpr) dryrun.Status {
	switch e := expression.(type) {
	case *syntax.Word:
		return sh.unaryTest("-n", sh.literal(e))
	case *syntax.ParenTest:
		return sh.conditional(e.X)
	case *syntax.UnaryTest:
		word, _ := e.X.(*syntax.Word)
		return sh.unaryTest(e.Op.String(), sh.literal(word))
	case *syntax.BinaryTest:
		return sh.comparison(e)
	}
	return sh.unknownHere()
}

func (sh *shell) comparison(e *syntax.BinaryTest) dryrun.Status {
	x, _ := e.X.(*syntax.Word)
	y, _ := e.Y.(*syntax.Word)
	left := sh.literal(x)
	switch e.Op {
	case syntax.TsMatch, syntax.TsMatchShort:
		return sh.match(sh.pattern(y), left)
	case syntax.TsNoMatch:
		return sh.match(sh.pattern(y), left).Not()
	case syntax.TsReMatch:
		return sh.matchExpression(y, left)
	case syntax.TsEql, syntax.TsNeq, syntax.TsLeq, syntax.TsGeq, syntax.TsLss, syntax.TsGtr:
		return sh.nonZero(calculate(e.Op.String(), sh.operand(left), sh.operand(sh.literal(y))))
	}
	return sh.binaryTest(left, e.Op.String(), sh.literal(y))
}

func (sh *shell) matchExpression(word *syntax.Word, text string) dryrun.Status {
	var source strings.Builder
	if sh.options.nocasematch {
		source.WriteString("(?i)")
	}
	if word != nil {
		for _, p := range sh.pieces(word.Parts, unquoted) {
			if p.quoted {
				p.text = regexp.QuoteMeta(p.text)
			}
			source.WriteString(p.text)
		}
	}
	expression := sh.proc.Regexp(source.String())
	if expression == nil || !dryrun.Known(text+source.String()) {
		sh.setList("BASH_REMATCH", []string{dryrun.Unknown})
		return sh.unknownHere()
	}
	groups := expression.FindStringSubmatch(text)
	sh.setList("BASH_REMATCH", groups)
	return dryrun.Truth(groups != nil)
}

func (sh *shell) unaryTest(operator, operand string) dryrun.Status {
	switch operator {
	case "-z":
		return sh.equal(operand, "")
	case "-n":
		return sh.equal(operand, "").Not()
	case "-v":
		if v, key := sh.element(operand); dryrun.Known(operand) && v.text() != dryrun.Unknown {
			return dryrun.Truth(v.index(key) >= 0 || key == "@" && len(v.values) > 0)
		}
	case "-t":
		return dryrun.Failure
	case "-o", "-R", "-N":
	default:
		return sh.testFile(operator[1], operand)
	}
	return sh.unknownHere()
}

func (sh *shell) binaryTest(left, operator, right string) dryrun.Status {
	switch operator {
	case "=", "==":
		return sh.equal(left, right)
	case "!=":
		return sh.equal(left, right).Not()
	}
	if !dryrun.Known(left+right) || slices.Contains([]string{"-nt", "-ot", "-ef"}, operator) {
		return sh.unknownHere()
	}
	switch operator {
	case "<":
		return dryrun.Truth(left < right)
	case ">":
		return dryrun.Truth(left > right)
	}
	a, errA := strconv.ParseInt(strings.TrimSpace(left), 10, 64)
	b, errB := strconv.ParseInt(strings.TrimSpace(right), 10, 64)
	if errA != nil || errB != nil {
		return dryrun.Status{Code: 2}
	}
	return sh.nonZero(compare(operator, a, b))
}

// test evaluates the arguments of test or [, which have a grammar of their own.
func (sh *shell) test(args []string) dryrun.Status {
	defer sh.proc.Descend()()
	switch {
	case len(args) == 0:
		return dryrun.Failure
	case len(args) == 1:
		return sh.unaryTest("-n", args[0])
	case len(args) == 3 && isComparison(args[1]):
		return sh.binaryTest(args[0], args[1], args[2])
	}
	if at := connective(args, "-o"); at > 0 {
		return sh.test(args[:at]).Or(sh.test(args[at+1:]))
	}
	if at := connective(args, "-a"); at > 0 {
		return sh.test(args[:at]).And(sh.test(args[at+1:]))
	}
	switch {
	case args[0] == "!":
		return sh.test(args[1:]).Not()
	case args[0] == "(" && args[len(args)-1] == ")":
		return sh.test(args[1 : len(args)-1])
	case len(args) == 2 && len(args[0]) == 2 && args[0][0] == '-':
		return sh.unaryTest(args[0], args[1])
	case !dryrun.Known(strings.Join(args, "")):
		return sh.unknownHere()
	}
	return dryrun.Status{Code: 2}
}

func isComparison(word string) bool {
	switch word {
	case "=", "==", "!=", "<", ">", "-eq", "-ne", "-lt", "-le", "-gt", "-ge", "-nt", "-ot", "-ef":
		return true
	}
	return false
}

// connective finds -a or -o between two expressions, outside parentheses.
func connective(args []string, word string) int {
	depth := 0
	for i, arg := range args[:len(args)-1] {
		switch {
		case arg == "(":
			depth++
		case arg == ")":
			depth--
		case arg == word && depth == 0 && i > 0 && args[i-1] != "!" && !isComparison(args[i-1]) && !isComparison(args[i+1]):
			return i
		}
	}
	return -1
}
