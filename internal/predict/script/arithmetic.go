package script

import (
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"landfall/internal/predict/dryrun"
)

// A number is an integer that may be unknown.
type number struct {
	value   int64
	unknown bool
}

var unknownNumber = number{unknown: true}

func (n number) String() string {
	if n.unknown {
		return dryrun.Unknown
	}
	return strconv.FormatInt(n.value, 10)
}

func truthNumber(holds bool) number {
	if holds {
		return number{value: 1}
	}
	return number{}
}

func (sh *shell) nonZero(n number) dryrun.Status {
	if n.unknown {
		return sh.unknownHere()
	}
	return dryrun.Truth(n.value != 0)
}

// arithmetic evaluates an expression. A missing one is 0.
func (sh *shell) arithmetic(expression syntax.ArithmExpr) number {
	defer sh.proc.Descend()()
	switch e := expression.(type) {
	case nil:
		return number{}
	case *syntax.Word:
		return sh.operand(sh.literal(e))
	case *syntax.ParenArithm:
		return sh.arithmetic(e.X)
	case *syntax.UnaryArithm:
		return sh.unaryArithmetic(e)
	case *syntax.BinaryArithm:
		return sh.binaryArithmetic(e)
	}
	return unknownNumber
}

// operand reads a number, the variable that holds one, or text that is itself an expression.
func (sh *shell) operand(text string) number {
	const longestExpression = 256
	text = strings.TrimSpace(text)
	if dryrun.Known(text) && syntax.ValidName(text) {
		text = strings.TrimSpace(sh.lookup(text).text())
	}
	if text == "" {
		return number{}
	}
	base, digits := 0, text
	if prefix, rest, ok := strings.Cut(text, "#"); ok {
		base, _ = strconv.Atoi(prefix)
		digits = rest
	}
	if value, err := strconv.ParseInt(digits, base, 64); err == nil {
		return number{value: value}
	}
	if !dryrun.Known(text) || len(text) > longestExpression {
		return unknownNumber
	}
	sh.proc.Spend(20)
	expression, err := syntax.NewParser().Arithmetic(strings.NewReader(text))
	if _, oneWord := expression.(*syntax.Word); err != nil || oneWord {
		return unknownNumber
	}
	return sh.arithmetic(expression)
}

func (sh *shell) store(target syntax.ArithmExpr, n number) number {
	word, ok := target.(*syntax.Word)
	if !ok || len(word.Parts) != 1 {
		return n
	}
	if e, ok := word.Parts[0].(*syntax.ParamExp); ok && e.Index != nil && e.Param != nil {
		key := sh.key(sh.lookup(e.Param.Value), e.Index)
		sh.update(e.Param.Value, func(v *variable) { v.setElement(key, n.String()) })
	} else if syntax.ValidName(word.Lit()) {
		sh.set(word.Lit(), n.String())
	}
	return n
}

func (sh *shell) unaryArithmetic(e *syntax.UnaryArithm) number {
	n := sh.arithmetic(e.X)
	result := n
	switch e.Op {
	case syntax.Inc, syntax.Dec:
		result = sh.store(e.X, calculate(e.Op.String()[:1], n, number{value: 1}))
		if e.Post {
			return n
		}
	case syntax.Not:
		return calculate("==", n, number{})
	case syntax.BitNegation:
		result.value = ^n.value
	case syntax.Minus:
		result.value = -n.value
	}
	return result
}

func (sh *shell) binaryArithmetic(e *syntax.BinaryArithm) number {
	left, operator := sh.arithmetic(e.X), e.Op.String()
	switch e.Op {
	case syntax.Assgn:
		return sh.store(e.X, sh.arithmetic(e.Y))
	case syntax.Comma:
		return sh.arithmetic(e.Y)
	case syntax.TernQuest:
		arms, ok := e.Y.(*syntax.BinaryArithm)
		if !ok || left.unknown {
			return unknownNumber
		}
		if left.value != 0 {
			return sh.arithmetic(arms.X)
		}
		return sh.arithmetic(arms.Y)
	case syntax.AndArit, syntax.OrArit:
		if !left.unknown && (left.value != 0) == (e.Op == syntax.OrArit) {
			return truthNumber(left.value != 0)
		}
		right := calculate("!=", sh.arithmetic(e.Y), number{})
		right.unknown = right.unknown || left.unknown
		return right
	case syntax.Eql, syntax.Neq, syntax.Leq, syntax.Geq:
	default:
		if plainOperator, assigns := strings.CutSuffix(operator, "="); assigns {
			return sh.store(e.X, calculate(plainOperator, left, sh.arithmetic(e.Y)))
		}
	}
	return calculate(operator, left, sh.arithmetic(e.Y))
}

func calculate(operator string, left, right number) number {
	a, b := left.value, right.value
	if left.unknown || right.unknown || b == 0 && (operator == "/" || operator == "%") {
		return unknownNumber
	}
	switch operator {
	case "+":
		return number{value: a + b}
	case "-":
		return number{value: a - b}
	case "*":
		return number{value: a * b}
	case "/":
		return number{value: a / b}
	case "%":
		return number{value: a % b}
	case "&":
		return number{value: a & b}
	case "|":
		return number{value: a | b}
	case "^":
		return number{value: a ^ b}
	case "<<":
		return number{value: a << (b & 63)}
	case ">>":
		return number{value: a >> (b & 63)}
	}
	return compare(operator, a, b)
}

// compare takes an operator of arithmetic or of test.
func compare(operator string, a, b int64) number {
	switch operator {
	case "==", "-eq":
		return truthNumber(a == b)
	case "!=", "-ne":
		return truthNumber(a != b)
	case "<", "-lt":
		return truthNumber(a < b)
	case "<=", "-le":
		return truthNumber(a <= b)
	case ">", "-gt":
		return truthNumber(a > b)
	case ">=", "-ge":
		return truthNumber(a >= b)
	}
	return unknownNumber
}
