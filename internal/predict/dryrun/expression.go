package dryrun

import (
	"regexp"
	"regexp/syntax"
	"strings"
)

// An Expression is a regular expression whose searches use up steps.
type Expression struct {
	compiled *regexp.Regexp
	size     int // of its program, which a search may run through for each byte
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
	c.expressions[source] = &Expression{compiled: regexp.MustCompile(source), size: len(program.Inst), budget: c}
	return c.expressions[source]
}

func (e *Expression) on(text string) *regexp.Regexp {
	const workPerStep = 256
	e.budget.Spend(len(text) * e.size / workPerStep)
	return e.compiled
}

func (e *Expression) String() string { return e.compiled.String() }

// MatchString reports whether text holds a match.
func (e *Expression) MatchString(text string) bool { return e.on(text).MatchString(text) }

// FindStringSubmatch returns the first match and its groups, or nil.
func (e *Expression) FindStringSubmatch(text string) []string {
	return e.on(text).FindStringSubmatch(text)
}

// FindAllString returns every match.
func (e *Expression) FindAllString(text string) []string { return e.on(text).FindAllString(text, -1) }

// ReplaceAllStringFunc replaces every match.
func (e *Expression) ReplaceAllStringFunc(text string, replace func(string) string) string {
	return e.on(text).ReplaceAllStringFunc(text, replace)
}

// Replace fills in a template for the first matches, or for all if most is negative. It reports whether there were any.
func (e *Expression) Replace(text, template string, most int) (string, bool) {
	var result []byte
	matches, done := e.on(text).FindAllStringSubmatchIndex(text, most), 0
	for _, match := range matches {
		e.budget.SpendText(len(template) + strings.Count(template, "$")*(match[1]-match[0]))
		result, done = e.compiled.ExpandString(append(result, text[done:match[0]]...), template, text, match), match[1]
	}
	return string(result) + text[done:], len(matches) > 0
}
