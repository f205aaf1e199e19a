package script

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"landfall/internal/predict/dryrun"
)

// simple runs a simple command: assignments, a function, a builtin or a program.
func (sh *shell) simple(c *syntax.CallExpr) {
	args := sh.fields(c.Args...)
	if len(args) == 0 {
		for _, a := range c.Assigns {
			sh.assignment(a)()
		}
		if sh.flow == onward {
			sh.status = sh.substituted
		}
		return
	}
	for _, a := range c.Assigns {
		defer sh.lend(a)()
	}
	if sh.flow != onward {
		return
	}
	if f, defined := sh.functions[args[0]]; defined {
		sh.call(f, args)
	} else {
		sh.run(args)
	}
}

// lend exports a variable for one command, and returns the function that takes it back.
func (sh *shell) lend(a *syntax.Assign) func() {
	old, name, depth, declared := sh.find(a.Name.Value)
	sh.assignment(a)()
	sh.update(name, func(v *variable) { v.exported = true })
	return func() {
		if depth >= len(sh.scopes) {
			return
		}
		if variables := sh.writable(depth); declared {
			variables[name] = old
		} else {
			delete(variables, name)
		}
	}
}

// run runs a builtin or a program.
func (sh *shell) run(args []string) {
	if !sh.builtin(args[0], args[1:]) {
		sh.status = sh.start(args)
	}
}

func (sh *shell) start(args []string) dryrun.Status {
	p := sh.process()
	p.Env = sh.environment()
	if search := sh.lookup("PATH"); len(search.values) > 0 {
		p.Env["PATH"] = search.text()
	}
	// A missing program may have been left out of the model, unless the script itself asks whether it is there.
	if sh.testing > 0 && sh.quiet && !strings.Contains(args[0], "/") {
		if _, installed := p.Search(args[0], p.Env["PATH"]); installed.Failed() {
			return dryrun.Status{Code: 127}
		}
	}
	return p.Start(args...)
}

func (sh *shell) call(f function, args []string) {
	depth, outerArgs, outerSource := len(sh.scopes), sh.args, sh.source
	sh.pushScope()
	sh.args, sh.source = args[1:], f.source
	sh.frames = append(sh.frames, frame{function: args[0], file: f.file})
	sh.nested(func() { sh.statement(f.body) })
	sh.frames = sh.frames[:len(sh.frames)-1]
	sh.args, sh.source = outerArgs, outerSource
	sh.scopes = sh.scopes[:min(depth, len(sh.scopes))]
}

// nested runs a function's body or a sourced file, up to its return.
func (sh *shell) nested(body func()) {
	mark, loops := len(sh.departed), sh.loops
	sh.loops = 0
	sh.calling(body)
	sh.loops = loops
	sh.arrive(mark, returning)
}

// calling makes the current command the caller of those that body runs.
func (sh *shell) calling(body func()) {
	caller, site := sh.caller, sh.site
	sh.caller = site
	body()
	sh.caller, sh.site = caller, site
}
