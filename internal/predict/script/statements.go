package script

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"

	"mvdan.cc/sh/v3/syntax"

	"landfall/internal/predict/dryrun"
)

func (sh *shell) statements(list []*syntax.Stmt) {
	for _, statement := range list {
		if sh.flow != onward {
			return
		}
		sh.statement(statement)
	}
}

func (sh *shell) statement(s *syntax.Stmt) {
	sh.proc.Spend(1)
	defer sh.proc.Descend()()
	sh.moveTo(s)
	switch {
	case s.Background:
		sh.lastJob = sh.subshell(func(job *shell) { job.redirected(s) })
		sh.lastJob.Ignored()
		sh.status = dryrun.Success
	case s.Negated:
		sh.tested(func() { sh.redirected(s) })
		if sh.flow == onward {
			sh.status = sh.status.Not()
		}
	default:
		sh.redirected(s)
	}
}

// moveTo makes a node the place that calls are reported at.
func (sh *shell) moveTo(node syntax.Node) {
	at := node.Pos()
	sh.site = &dryrun.Site{Offset: int(at.Offset()), Caller: sh.caller}
	if sh.source != nil {
		sh.site.At = sh.source.At(int(at.Line()), int(at.Col()))
	} else if sh.caller != nil {
		sh.site.At = sh.caller.At
	}
}

// tested runs a command whose status is used, so that set -e does not apply.
func (sh *shell) tested(run func()) {
	sh.testing++
	run()
	sh.testing--
}

// unknownHere describes a condition that cannot be decided.
func (sh *shell) unknownHere() dryrun.Status {
	if sh.site == nil || !sh.site.At.Known() {
		return dryrun.Unsure("how a test in the script turns out")
	}
	return dryrun.Unsure(fmt.Sprintf("how the test on line %d of %s turns out", sh.site.At.Line, path.Base(sh.site.At.File())))
}

func (sh *shell) command(command syntax.Command) {
	switch c := command.(type) {
	case *syntax.Block:
		sh.statements(c.Stmts)
	case *syntax.IfClause:
		sh.ifClause(c)
	case *syntax.CaseClause:
		sh.caseItems(sh.caseSubject(c), c.Items)
	case *syntax.WhileClause:
		sh.whileLoop(c)
	case *syntax.ForClause:
		sh.forLoop(c)
	case *syntax.BinaryCmd:
		sh.binary(c)
	case *syntax.FuncDecl:
		sh.define(c)
	case *syntax.TimeClause:
		if c.Stmt != nil {
			sh.statement(c.Stmt)
		}
	default:
		sh.leaf(command)
		sh.settle()
	}
}

// leaf runs a command that set -e applies to as a whole.
func (sh *shell) leaf(command syntax.Command) {
	sh.consulted, sh.substituted, sh.helper = nil, dryrun.Success, nil
	switch c := command.(type) {
	case *syntax.CallExpr:
		sh.simple(c)
	case *syntax.DeclClause:
		sh.declare(c.Variant.Value, c.Args)
	case *syntax.Subshell:
		sh.status = sh.subshell(func(child *shell) { child.statements(c.Stmts) })
	case *syntax.TestClause:
		sh.status = sh.conditional(c.X).Because(sh.consulted)
	case *syntax.ArithmCmd:
		sh.status = sh.nonZero(sh.arithmetic(c.X)).Because(sh.consulted)
	case *syntax.LetClause:
		for _, expression := range c.Exprs {
			sh.status = sh.nonZero(sh.arithmetic(expression))
		}
	default:
		sh.status = dryrun.Success
	}
}

// settle applies set -e to the status of a command that has just ended.
func (sh *shell) settle() {
	sh.latest = cmp.Or(sh.status.Opaque, sh.latest)
	if sh.flow != onward || sh.status.Succeeded() {
		return
	}
	if sh.status.Failed() {
		sh.status = sh.status.Because(sh.blame)
	}
	if sh.testing == 0 && sh.options.errexit {
		sh.proc.MayEndAt(sh.site)
	}
	switch {
	case sh.testing > 0:
	case !sh.options.errexit:
		sh.status.Ignored()
	case sh.status.Failed():
		sh.status = sh.status.At(sh.site)
		sh.flow = exiting
	case len(sh.status.Causes) > 0:
		sh.branch(sh.status, func() {}, func() { sh.flow = exiting })
	default:
		// The script goes on only if the command succeeded.
		sh.status.Doubt, sh.status.Code = "", 0
		sh.relyOn(sh.status.Opaque)
	}
}

// relyOn notes an unknown program that the script cannot do without. One
// that is not in the image is not what the container is there for.
func (sh *shell) relyOn(p *dryrun.Process) {
	if p != nil && p.Program.Mount != nil {
		sh.vital = p
	}
}

func (sh *shell) define(c *syntax.FuncDecl) {
	if c.Name != nil {
		f := function{body: c.Body, source: sh.source, file: sh.name}
		if len(sh.frames) > 0 {
			f.file = sh.frames[len(sh.frames)-1].file
		}
		sh.proc.Spend(len(sh.functions) / 32)
		sh.functions = maps.Clone(sh.functions) // subshells share the map
		sh.functions[c.Name.Value] = f
	}
	sh.status = dryrun.Success
}

func (sh *shell) ifClause(c *syntax.IfClause) {
	if c == nil {
		sh.status = dryrun.Success
		return
	}
	sh.tested(func() { sh.statements(c.Cond) })
	if sh.flow == onward {
		sh.branch(sh.status, func() { sh.guarded(c.Cond, c.Then) }, func() { sh.elseClause(c) })
	}
}

func (sh *shell) elseClause(c *syntax.IfClause) {
	if c.Else != nil && len(c.Else.Cond) == 0 {
		sh.guarded(c.Cond, c.Else.Then)
	} else {
		sh.ifClause(c.Else)
	}
}

type caseSubject struct {
	text   string
	causes []*dryrun.Denial
}

func (sh *shell) caseSubject(c *syntax.CaseClause) caseSubject {
	sh.consulted = nil
	text := sh.literal(c.Word)
	return caseSubject{text, sh.consulted}
}

func (sh *shell) caseItems(subject caseSubject, items []*syntax.CaseItem) {
	for i, item := range items {
		matched := dryrun.Failure
		for _, word := range item.Patterns {
			matched = matched.Or(sh.match(sh.pattern(word), subject.text))
		}
		if !matched.Failed() {
			sh.branch(matched.Because(subject.causes), func() { sh.caseBody(subject, items[i:]) }, func() { sh.caseItems(subject, items[i+1:]) })
			return
		}
	}
	sh.status = dryrun.Success
}

func (sh *shell) caseBody(subject caseSubject, items []*syntax.CaseItem) {
	if len(items[0].Stmts) == 0 {
		sh.status = dryrun.Success
	}
	sh.statements(items[0].Stmts)
	switch {
	case sh.flow != onward || len(items) == 1 || items[0].Op == syntax.Break:
	case items[0].Op == syntax.Fallthrough:
		sh.caseBody(subject, items[1:])
	default:
		sh.caseItems(subject, items[1:])
	}
}

func (sh *shell) binary(c *syntax.BinaryCmd) {
	if c.Op == syntax.Pipe || c.Op == syntax.PipeAll {
		sh.pipeline(c)
		return
	}
	sh.tested(func() { sh.statement(c.X) })
	if sh.flow != onward {
		return
	}
	left, right := sh.status, func() { sh.guarded([]*syntax.Stmt{c.X}, []*syntax.Stmt{c.Y}) }
	switch {
	case c.Op == syntax.OrStmt:
		sh.branch(left, func() {}, right)
	case left.Unsure() && left.Likely && sh.testing == 0:
		// In `make && install`, the left side is meant to succeed.
		right()
		sh.status.Opaque = cmp.Or(sh.status.Opaque, left.Opaque)
	default:
		sh.branch(left, right, func() {})
	}
}

// pipeline runs each stage to its end, with the output of the one before it.
func (sh *shell) pipeline(c *syntax.BinaryCmd) {
	stages := []*syntax.Stmt{c.Y}
	for {
		inner, ok := c.X.Cmd.(*syntax.BinaryCmd)
		if !ok || inner.Op == syntax.AndStmt || inner.Op == syntax.OrStmt || c.X.Negated {
			break
		}
		c = inner
		stages = append(stages, c.Y)
	}
	stages = append(stages, c.X)
	slices.Reverse(stages)

	input, result := sh.in, dryrun.Success
	for i, stage := range stages {
		output := sh.out
		if i < len(stages)-1 {
			output = sh.process().Pipe()
		}
		status := sh.subshell(func(child *shell) {
			child.in, child.out = input, output
			child.statement(stage)
		})
		input = dryrun.NewInput(output.String())
		if sh.options.pipefail {
			result = status.And(result)
		} else {
			if sh.testing == 0 {
				result.Ignored()
			}
			status.Opaque = cmp.Or(status.Opaque, result.Opaque) // as in `server | tee log`
			result = status
		}
	}
	sh.status = result
	sh.settle()
}
