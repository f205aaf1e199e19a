package script

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"landfall/internal/predict/dryrun"
)

// redirected runs a statement's command with its redirections in place.
func (sh *shell) redirected(s *syntax.Stmt) {
	if len(s.Redirs) == 0 {
		sh.command(s.Cmd)
		return
	}
	in, out, quiet := sh.in, sh.out, sh.quiet
	name, operands := commandName(s.Cmd)
	if name != "exec" || operands > 0 {
		defer func() { sh.in, sh.out, sh.quiet = in, out, quiet }()
	}
	for _, redirect := range s.Redirs {
		if opened := sh.redirect(redirect); opened.Failed() {
			sh.status = opened.At(sh.site)
			// POSIX ends the shell when a special builtin cannot be redirected.
			if sh.isStrict() && (name == ":" || name == "exec") {
				sh.flow = exiting
			}
			sh.settle()
			return
		}
	}
	sh.command(s.Cmd)
}

// commandName returns a simple command's name as it is written.
func commandName(command syntax.Command) (name string, operands int) {
	if call, ok := command.(*syntax.CallExpr); ok && len(call.Args) > 0 {
		return call.Args[0].Lit(), len(call.Args) - 1
	}
	return "", 0
}

func (sh *shell) redirect(r *syntax.Redirect) dryrun.Status {
	descriptor := ""
	if r.N != nil {
		descriptor = r.N.Value
	}
	setInput := func(text string) {
		if descriptor == "" || descriptor == "0" {
			sh.in = dryrun.NewInput(text)
		}
	}
	switch r.Op {
	case syntax.Hdoc, syntax.DashHdoc:
		setInput(sh.hereDocument(r))
	case syntax.WordHdoc:
		setInput(sh.literal(r.Word) + "\n")
	case syntax.RdrIn:
		text, status := sh.process().ReadFile(sh.literal(r.Word))
		setInput(text)
		return status
	case syntax.DplIn:
		setInput(dryrun.Unknown)
	case syntax.DplOut:
		if target := sh.literal(r.Word); target != "1" && (descriptor == "" || descriptor == "1") {
			sh.out = nil
		} else if descriptor == "2" && target == "1" {
			sh.quiet = sh.quiet || sh.out.Discards()
			sh.proc.Redirected = sh.proc.Redirected || sh.out != nil && !sh.quiet
		}
		if !slices.Contains([]string{"1", "2", "-"}, r.Word.Lit()) {
			sh.proc.Redirected = true
		}
	default:
		return sh.redirectOutput(r, descriptor)
	}
	return dryrun.Success
}

func (sh *shell) redirectOutput(r *syntax.Redirect, descriptor string) dryrun.Status {
	target := sh.literal(r.Word)
	appends := r.Op == syntax.AppOut || r.Op == syntax.AppAll || r.Op == syntax.RdrInOut
	both := r.Op == syntax.RdrAll || r.Op == syntax.AppAll
	output, status := sh.process().Create(target, appends)
	if both || descriptor == "2" {
		sh.quiet = output.Discards()
		sh.proc.Redirected = sh.proc.Redirected || output != nil && !sh.quiet
	}
	if r.Op != syntax.RdrInOut && (descriptor == "" || descriptor == "1") {
		sh.out = output
	} else if output != sh.out {
		sh.process().PrintTo(output, dryrun.Unknown+"\n") // what goes through other descriptors is not followed
	}
	return status
}

func (sh *shell) hereDocument(r *syntax.Redirect) string {
	if r.Hdoc == nil {
		return ""
	}
	text := r.Hdoc.Lit()
	if delimiter := r.Word.Lit(); delimiter != "" && !strings.Contains(delimiter, `\`) {
		text = joinPieces(sh.pieces(r.Hdoc.Parts, inDocument))
	}
	sh.proc.SpendText(len(text))
	if r.Op != syntax.DashHdoc {
		return text
	}
	var untabbed strings.Builder
	for line := range strings.Lines(text) {
		untabbed.WriteString(strings.TrimLeft(line, "\t"))
	}
	return untabbed.String()
}
