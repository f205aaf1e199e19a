package dryrun

import (
	"math"
	"regexp"
	"regexp/syntax"
	"strings"
)

// An Expression is a regular expression whose searches use up steps.
type Expression struct {
	compiled *regexp.Regexp
	size     int // of its program, which a search may run through for each byte
	reach    int // how far past a match a search may read
	budget   *Container
}

// Regexp compiles an expression, or returns nil.
func (c *Container) Regexp(source string) *Expression {
	const maxSource = 4096
	if expression, seen := c.expressions[source]; seen || len(source) > maxSource {
		return expression
	}
	if c.expressions == nil {
		c.expressions = map[string]*Expression{}
	}
	c.Spend(100 + 10*len(source))
	c.expressions[source] = nil
	tree, err := syntax.Parse(source, syntax.Perl)
	if err != nil {
		return nil
	}
	program, err := syntax.Compile(tree.Simplify())
	if err != nil {
		return nil
	}
	c.Spend(len(program.Inst))
	e := &Expression{compiled: regexp.MustCompile(source), size: len(program.Inst), reach: len(program.Inst), budget: c}
	if strings.ContainsAny(source, "*+") || strings.Contains(source, ",}") {
		e.reach = math.MaxInt
	}
	c.expressions[source] = e
	return e
}

const workPerStep = 256

func (e *Expression) on(text string) *regexp.Regexp {
	e.budget.Spend(len(text) * e.size / workPerStep)
	return e.compiled
}

// matches finds the first matches, or all if most is negative. Each search may read
// on to the end before it settles for a short match, as a*b|a does, so each is paid for.
func (e *Expression) matches(text string, most int) [][]int {
	each := 1 + min(e.reach, len(text))*e.size/workPerStep
	if affordable := 1 + (MaxSteps-e.budget.Spent())/each; most < 0 || most > affordable {
		most = affordable
	}
	found := e.on(text).FindAllStringSubmatchIndex(text, most)
	e.budget.Spend(len(found) * each)
	return found
}

func (e *Expression) String() string { return e.compiled.String() }

// MatchString reports whether text holds a match.
func (e *Expression) MatchString(text string) bool { return e.on(text).MatchString(text) }

// FindStringSubmatch returns the first match and its groups, or nil.
func (e *Expression) FindStringSubmatch(text string) []string {
	return e.on(text).FindStringSubmatch(text)
}

// FindAllString returns every match.
func (e *Expression) FindAllString(text string) (found []string) {
	for _, match := range e.matches(text, -1) {
		found = append(found, text[match[0]:match[1]])
	}
	return found
}

// ReplaceAllStringFunc replaces every match.
func (e *Expression) ReplaceAllStringFunc(text string, replace func(string) string) string {
	var result []byte
	done := 0
	for _, match := range e.matches(text, -1) {
		result = append(result, text[done:match[0]]...)
		result, done = append(result, replace(text[match[0]:match[1]])...), match[1]
	}
	return string(result) + text[done:]
}

// Replace fills in a template for the first matches, or for all if most is negative. It reports whether there were any.
func (e *Expression) Replace(text, template string, most int) (string, bool) {
	var result []byte
	matches, done := e.matches(text, most), 0
	for _, match := range matches {
		e.budget.SpendText(len(template) + strings.Count(template, "$")*(match[1]-match[0]))
		result, done = e.compiled.ExpandString(append(result, text[done:match[0]]...), template, text, match), match[1]
	}
	return string(result) + text[done:], len(matches) > 0
}
