package script

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"landfall/internal/predict/dryrun"
)

// builtin runs a command of the shell itself, and reports whether name is one.
func (sh *shell) builtin(name string, args []string) bool {
	if sh.controlBuiltin(name, args) {
		return true
	}
	status := dryrun.Success
	switch name {
	case ":", "true", "alias", "unalias", "disown", "jobs", "times":
	case "trap":
		sh.setTrap(args)
	case "false":
		status = dryrun.Failure
	case "[":
		status = sh.test(args[:max(0, len(args)-1)]).Because(sh.consulted)
	case "test":
		status = sh.test(args).Because(sh.consulted)
	case "echo":
		sh.echo(args)
	case "printf":
		sh.printf(args)
	case "read":
		status = sh.read(args)
	case "mapfile", "readarray":
		sh.readLines(args)
	case "getopts":
		status = sh.getopts(args)
	case "cd", "pushd", "popd":
		status = sh.changeFolder(name, args)
	case "pwd":
		sh.print(sh.dir + "\n")
	case "umask":
		sh.setUmask(args)
	case "ulimit":
		sh.print(dryrun.Unknown + "\n")
		status = dryrun.Probably("the node's resource limits")
	case "type", "hash":
		status = sh.describeCommand(args)
	case "kill":
		status = sh.process().Kill(args)
	case "wait":
		status.Opaque = sh.lastJob.Opaque
		if len(args) > 0 {
			status = sh.lastJob
		}
	default:
		return sh.variableBuiltin(name, args)
	}
	sh.status = status
	return true
}

func (sh *shell) variableBuiltin(name string, args []string) bool {
	sh.status = dryrun.Success
	switch name {
	case "set":
		sh.setOptions(args)
	case "shopt":
		sh.shopt(args)
	case "shift":
		n := 1
		if len(args) > 0 {
			n = int(sh.operand(args[0]).value)
		}
		sh.status = dryrun.Truth(n >= 0 && n <= len(sh.args))
		if sh.status.Succeeded() {
			sh.args = sh.args[n:]
		}
	case "unset":
		sh.unset(args)
	case "export", "local", "readonly", "declare", "typeset":
		flags := ""
		for _, word := range args {
			flags = sh.declareWord(name, flags, word)
		}
	default:
		return false
	}
	return true
}

// controlBuiltin runs a builtin that decides what runs next.
func (sh *shell) controlBuiltin(name string, args []string) bool {
	switch name {
	case "exit":
		sh.leave(exiting, args)
	case "return":
		sh.leave(returning, args)
	case "break", "continue":
		sh.leaveRound(name, args)
	case "exec":
		sh.exec(args)
	case "eval":
		source := sh.source
		sh.source = nil
		text := strings.Join(args, " ")
		if strings.TrimSpace(text) == dryrun.Unknown {
			sh.proc.LoseVariables(sh.helper)
		}
		sh.calling(func() { sh.runText(text) })
		sh.source = source
	case ".", "source":
		sh.sourceFile(args)
	case "command", "builtin":
		flags, rest := leadingFlags(args)
		if strings.ContainsAny(flags, "vV") {
			sh.status = sh.describeCommand(args)
		} else if len(rest) > 0 {
			defer sh.proc.Descend()()
			sh.run(rest)
		}
	default:
		return false
	}
	return true
}

// leadingFlags returns the letters of the options that args start with, and the rest.
func leadingFlags(args []string) (flags string, rest []string) {
	for len(args) > 0 && len(args[0]) > 1 && args[0][0] == '-' {
		flag := args[0]
		args = args[1:]
		if flag == "--" {
			break
		}
		flags += flag[1:]
	}
	return flags, args
}

func (sh *shell) leave(how flow, args []string) {
	if len(args) > 0 {
		switch code := sh.operand(args[0]); {
		case !code.unknown:
			sh.status = dryrun.Status{Code: int(code.value & 0xff)}
		case how == exiting && sh.doubt != "" && !sh.status.Unsure():
			sh.status = dryrun.Failure // as in [ $errors = 0 ] || exit $errors
		default:
			sh.status = sh.unknownHere().Because(sh.consulted)
		}
	}
	if sh.status.Failed() {
		sh.status = sh.status.Because(sh.consulted).Because(sh.blame).At(sh.site)
	}
	if !sh.status.Succeeded() {
		sh.proc.MayEndAt(sh.site)
	}
	sh.flow = how
}

func (sh *shell) leaveRound(name string, args []string) {
	sh.status = dryrun.Success
	if sh.loops == 0 {
		return
	}
	sh.flow, sh.levels = breaking, 1
	if name == "continue" {
		sh.flow = continuing
	}
	if len(args) > 0 {
		sh.levels = min(max(1, int(sh.operand(args[0]).value)), sh.loops)
	}
}

func (sh *shell) exec(args []string) {
	flags, args := leadingFlags(args)
	if strings.HasSuffix(flags, "a") && len(args) > 0 {
		args = args[1:]
	}
	sh.status = dryrun.Success
	if len(args) > 0 {
		sh.traps = traps{}
		sh.status, sh.flow = sh.start(args), exiting
	}
}

func (sh *shell) sourceFile(args []string) {
	if len(args) == 0 {
		sh.status = dryrun.Failure
		return
	}
	if outer := sh.args; len(args) > 1 {
		sh.args = args[1:]
		defer func() { sh.args = outer }()
	}
	name := args[0]
	if found, _ := sh.process().Search(name, sh.lookup("PATH").text()); found != "" {
		name = found
	}
	if source, status := sh.process().ReadScript(name); source == nil {
		sh.status = status
		if !status.Failed() {
			sh.passOverSourced(name)
		} else if sh.isStrict() {
			sh.flow = exiting
		}
		return
	}
	sh.nested(func() { sh.runFile(name, "source") })
}

// passOverSourced accounts for a file that cannot be followed. It may set any variable.
func (sh *shell) passOverSourced(name string) {
	p := sh.process()
	if !dryrun.Known(name) && p.Doubt != "" && p.Speculated {
		return // a hook that is most likely not there
	}
	p.LoseVariables(nil)
	// A missing file that a test has just asked for is one that the script can do without.
	if p.Doubt == "" || !dryrun.Known(name) || p.Exists(name) {
		p.Unread = cmp.Or(p.Unread, sh.site)
	}
}

func (sh *shell) describeCommand(args []string) dryrun.Status {
	const builtins = ". : [ cd command declare echo eval exec exit export local printf read set source test trap type ulimit umask unset wait"
	flags, names := leadingFlags(args)
	if strings.Contains(flags, "t") {
		sh.print(dryrun.Unknown + "\n")
		return sh.unknownHere()
	}
	status := dryrun.Success
	for _, name := range names {
		if _, defined := sh.functions[name]; defined || slices.Contains(strings.Fields(builtins), name) {
			sh.print(name + "\n")
			continue
		}
		found, exists := sh.process().Search(name, sh.lookup("PATH").text())
		if exists.Unsure() {
			found = dryrun.Unknown
		}
		status = status.And(exists)
		if !exists.Failed() {
			sh.print(found + "\n")
		}
	}
	return status
}

func (sh *shell) changeFolder(command string, args []string) dryrun.Status {
	_, args = leadingFlags(args)
	target, stack := sh.lookup("HOME").text(), sh.lookup("DIRSTACK").values
	switch {
	case command == "popd" && len(stack) == 0:
		return dryrun.Failure
	case command == "popd":
		target, stack = stack[0], stack[1:]
	case len(args) > 0 && args[0] == "-":
		target = sh.lookup("OLDPWD").text()
	case len(args) > 0:
		target = cmp.Or(args[0], ".")
	}
	p := sh.process()
	status := p.Enter(target)
	if status.Failed() {
		return status
	}
	if command == "pushd" {
		stack = append([]string{sh.dir}, stack...)
	}
	sh.setList("DIRSTACK", stack)
	sh.set("OLDPWD", sh.dir)
	sh.dir = path.Clean(p.Abs(target))
	sh.set("PWD", sh.dir)
	return status
}

func (sh *shell) unset(args []string) {
	flags, names := leadingFlags(args)
	for _, name := range names {
		array, _, element := strings.Cut(name, "[")
		switch {
		case strings.Contains(flags, "f"):
			sh.functions = maps.Clone(sh.functions)
			delete(sh.functions, name)
		case element:
			_, key := sh.element(name)
			sh.update(array, func(v *variable) { v.removeElement(key) })
		default:
			sh.update(name, func(v *variable) { *v = variable{} })
		}
	}
}
