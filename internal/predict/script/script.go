// Package script follows a shell script without running it. A process and its
// script go in; the script's calls go to the process, and its exit status,
// with the denials that caused it, comes out.
//
// A value that only the run will know is the word dryrun.Unknown, and flows
// through expansions like any text. Where a condition turns on one, both
// branches are followed and their states are merged.
package script

import (
	"errors"
	"fmt"
	"io"
	"runtime"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"landfall/internal/manifest"
	"landfall/internal/predict/dryrun"
)

// MaxSize is the size in bytes of the largest script that is followed.
const MaxSize = 256 << 10

// IsShell reports whether a program of that name is a shell that Run can stand in for.
func IsShell(name string) bool {
	switch name {
	case "sh", "bash", "dash", "ash", "ksh", "mksh", "hush":
		return true
	}
	return false
}

// Run acts as the shell that the process's arguments start.
func Run(p *dryrun.Process) dryrun.Status {
	sh := newShell(p)
	operands, inline, fromInput := sh.startOptions(p.Args[1:])
	switch {
	case inline && len(operands) > 0:
		if len(operands) > 1 {
			sh.name, sh.args = operands[1], operands[2:]
		}
		if p.Site == nil {
			sh.source = manifest.NewSource(dryrun.CommandSource, []byte(operands[0]))
		}
		sh.runText(operands[0])
	case fromInput || len(operands) == 0:
		sh.args = operands
		sh.runText(p.In.Rest())
	default:
		sh.name, sh.args = operands[0], operands[1:]
		sh.runFile(sh.name, "main")
	}
	return sh.runTraps(sh.finish())
}

// startOptions applies the shell's own options, and returns what follows them.
func (sh *shell) startOptions(args []string) (operands []string, inline, fromInput bool) {
	for len(args) > 0 && len(args[0]) > 0 && strings.ContainsRune("-+", rune(args[0][0])) {
		flag := args[0]
		args = args[1:]
		if flag == "--" || flag == "-" {
			break
		}
		sh.options.posix = sh.options.posix || flag == "--posix"
		if !strings.HasPrefix(flag, "--") {
			inline = inline || strings.Contains(flag, "c")
			fromInput = fromInput || strings.Contains(flag, "s")
			args = sh.setFlags(flag, args)
		}
	}
	return args, inline, fromInput
}

// runFile runs a script file in this shell, as the frame that FUNCNAME calls caller.
func (sh *shell) runFile(name, caller string) {
	source, status := sh.process().ReadScript(name)
	if source == nil {
		sh.status = status
		return
	}
	outer := sh.source
	sh.source = source
	sh.frames = append(sh.frames, frame{function: caller, file: name})
	sh.runText(string(source.Text))
	sh.frames = sh.frames[:len(sh.frames)-1]
	sh.source = outer
}

// runText runs the statements of a text. Like a real shell, it minds a syntax
// error only on reaching it.
func (sh *shell) runText(text string) {
	if strings.TrimSpace(text) == dryrun.Unknown {
		sh.status = sh.process().Opaque()
		return
	}
	if len(text) > MaxSize {
		dryrun.Abort("%s is larger than the limit of %d KiB for a script", sh.describeSource(), MaxSize>>10)
	}
	sh.proc.SpendText(len(text))
	statements, err := parse(text, syntax.LangBash)
	if err != nil && !sh.bash {
		if plain, plainErr := parse(text, syntax.LangPOSIX); plainErr == nil {
			statements, err = plain, nil
		}
	}
	if len(statements) == 0 {
		sh.status = dryrun.Success
	}
	sh.statements(statements)
	if err == nil || sh.flow != onward {
		return
	}
	var syntaxErr syntax.ParseError
	if errors.As(err, &syntaxErr) {
		err = fmt.Errorf("line %d: %s", syntaxErr.Pos.Line(), syntaxErr.Text)
	}
	dryrun.Abort("%s cannot be parsed: %v", sh.describeSource(), err)
}

func parse(text string, language syntax.LangVariant) ([]*syntax.Stmt, error) {
	var statements []*syntax.Stmt
	var failure error
	for statement, err := range syntax.NewParser(syntax.Variant(language)).StmtsSeq(shallowReader{strings.NewReader(text)}) {
		if err != nil {
			failure = err
		} else if failure == nil {
			statements = append(statements, statement)
		}
	}
	return statements, failure
}

// A shallowReader stops the parser, which has no limit of its own, from nesting without end.
type shallowReader struct{ io.Reader }

func (r shallowReader) Read(into []byte) (int, error) {
	const framesPerLevel = 20
	if runtime.Callers(dryrun.MaxDepth*framesPerLevel, make([]uintptr, 1)) > 0 {
		dryrun.Abort("its script nests deeper than the limit of %d levels", dryrun.MaxDepth)
	}
	return r.Reader.Read(into)
}

func (sh *shell) describeSource() string {
	if sh.source != nil {
		return sh.source.Name
	}
	if sh.site != nil {
		return "the shell text at " + sh.site.At.String()
	}
	return "the script on standard input"
}

func newShell(p *dryrun.Process) *shell {
	sh := &shell{proc: p, name: p.Args[0], flavour: flavourOf(p), site: p.Site, caller: p.Site}
	sh.options.posix = p.Name() == "sh"
	sh.in, sh.out, sh.quiet = p.In, p.Out, p.Quiet
	sh.dir, sh.umask = p.Task.Dir, p.Task.Umask
	sh.functions = map[string]function{}
	globals := make(map[string]variable, len(p.Env)+8)
	for name, value := range p.Env {
		globals[name] = variable{values: []string{value}, exported: true}
	}
	sh.scopes = []scope{{variables: &globals}}
	sh.set("PWD", p.Task.Dir)
	sh.set("IFS", " \t\n")
	sh.set("OPTIND", "1")
	return sh
}
