package programs

import (
	"cmp"
	"path"
	"slices"
	"strconv"
	"strings"

	"landfall/internal/image"
	"landfall/internal/node/kernel"
	"landfall/internal/predict/dryrun"
)

// A finder is one run of find.
type finder struct {
	*process
	args               []string // of the expression, not yet parsed
	minDepth, maxDepth int
	follow, acts       bool
	// mount is that of the top, if the search is to stay in it.
	mount        *kernel.Mount
	top          string
	stays        bool
	prints       bool
	quit, pruned bool
	batches      []*batch
	result       status
}

// A batch is the command of -exec ... {} + with the paths found so far.
type batch struct {
	command, paths []string
	doubt          string
}

type entry struct {
	name string
	kernel.Info
	doubt string // the unknown that decides whether the tests so far hold
}

type predicate func(entry) status

func find(p *process) status {
	f := &finder{process: p, args: p.Args[1:], maxDepth: dryrun.MaxDepth}
	var tops []string
	for ; len(f.args) > 0 && among(f.args[0], "-L -H -P"); f.args = f.args[1:] {
		f.follow = f.args[0] == "-L"
	}
	for len(f.args) > 0 && !strings.HasPrefix(f.args[0], "-") && !among(f.args[0], "! (") {
		tops = append(tops, f.next())
	}
	if len(tops) == 0 {
		tops = []string{"."}
	}
	test := f.alternatives()
	if !f.acts {
		test = both(test, f.print("\n"))
	}
	for _, top := range tops {
		f.visit(top, 0, test)
	}
	for _, b := range f.batches {
		if len(b.paths) > 0 {
			f.result = f.result.And(f.in(b.doubt).Start(append(b.command, b.paths...)...))
		}
	}
	return f.result
}

// in returns the process as it acts under a doubt.
func (f *finder) in(doubt string) *process {
	p := *f.process
	p.Doubt = cmp.Or(p.Doubt, doubt)
	return &p
}

func (f *finder) visit(name string, depth int, test predicate) {
	defer f.Descend()()
	info, exists := f.Stat(name)
	if link, denial := f.Task.Forced().Lstat(name); f.Resolves(name) && denial == nil && (!f.follow || !exists) {
		info, exists = link, true
	}
	if !exists {
		f.unlisted(depth == 0 && !f.Resolves(name))
		f.result = f.result.And(dryrun.Probably("whether " + name + " exists"))
		return
	}
	if depth == 0 {
		f.mount, f.top = info.Mount, name
	}
	f.pruned = false
	if depth >= f.minDepth {
		test(entry{name: name, Info: info})
	}
	if !info.IsDir() || depth >= f.maxDepth || f.pruned || f.quit || f.stays && info.Mount != f.mount {
		return
	}
	names, partial, listed := f.List(name)
	f.result = f.result.And(listed)
	for _, child := range names {
		if !f.quit {
			f.visit(strings.TrimSuffix(name, "/")+"/"+child, depth+1, test)
		}
	}
	if partial && !f.quit {
		f.unlisted(false)
	}
}

// unlisted accounts for files that the model lacks. If they could be anywhere, so could a chown.
func (f *finder) unlisted(anywhere bool) {
	if f.prints {
		f.Print(dryrun.Unknown + "\n")
	}
	if anywhere && slices.ContainsFunc(f.Args, func(arg string) bool { return among(arg, "chown chmod chgrp") }) {
		f.LoseOwnership()
	}
}

func (f *finder) next() (arg string) {
	if len(f.args) > 0 {
		arg, f.args = f.args[0], f.args[1:]
	}
	return arg
}

func (f *finder) alternatives() predicate {
	defer f.Descend()()
	left := always
	for len(f.args) > 0 && !among(f.args[0], "-o -or )") {
		left = both(left, f.term())
	}
	if arg := f.next(); arg != "-o" && arg != "-or" {
		return left
	}
	right := f.alternatives()
	return func(e entry) status {
		first := left(e)
		if first.Succeeded() {
			return first
		}
		e.doubt = cmp.Or(e.doubt, first.Doubt)
		return first.Or(right(e))
	}
}

func always(entry) status { return dryrun.Success }

func both(left, right predicate) predicate {
	return func(e entry) status {
		first := left(e)
		if first.Failed() {
			return first
		}
		e.doubt = cmp.Or(e.doubt, first.Doubt)
		return first.And(right(e))
	}
}

func (f *finder) term() predicate {
	defer f.Descend()()
	switch word := f.next(); word {
	case "(":
		return f.alternatives()
	case "!", "-not":
		inner := f.term()
		return func(e entry) status { return inner(e).Not() }
	case "-a", "-and", "-depth", "-true", "-noleaf":
	case "-xdev", "-mount":
		f.stays = true
	case "-follow":
		f.follow = true
	case "-mindepth":
		f.minDepth, _ = strconv.Atoi(f.next())
	case "-maxdepth":
		f.maxDepth, _ = strconv.Atoi(f.next())
	case "-prune", "-quit":
		return func(e entry) status {
			f.pruned, f.quit = e.doubt == "", word == "-quit" && e.doubt == ""
			return dryrun.Success
		}
	case "-print":
		return f.print("\n")
	case "-print0":
		return f.print("\x00")
	case "-printf":
		return f.printFormat(f.next())
	case "-delete":
		f.args = append([]string{"rm", "-rf", "{}", "+"}, f.args...)
		return f.exec()
	case "-exec", "-execdir":
		return f.exec()
	default:
		return f.test(word)
	}
	return always
}

func (f *finder) print(end string) predicate {
	f.acts, f.prints = true, true
	return func(e entry) status {
		f.in(e.doubt).Print(e.name + end)
		return dryrun.Success
	}
}

// printFormat knows the directives of -printf that give a name.
func (f *finder) printFormat(format string) predicate {
	f.acts, f.prints = true, true
	return func(e entry) status {
		f.SpendText(len(format))
		f.in(e.doubt).Print(strings.NewReplacer(
			"%%", "%", "%p", e.name, "%f", path.Base(e.name), "%h", path.Dir(e.name), "%P", strings.TrimPrefix(strings.TrimPrefix(e.name, f.top), "/"),
			"%", dryrun.Unknown, `\n`, "\n", `\t`, "\t", `\0`, "\x00", `\\`, `\`,
		).Replace(format))
		return dryrun.Success
	}
}

func (f *finder) exec() predicate {
	f.acts = true
	var command []string
	end := f.next()
	for ; len(f.args) > 0 && end != ";" && (end != "+" || last(command) != "{}"); end = f.next() {
		command = append(command, end)
	}
	if end == "+" && len(command) > 0 {
		command = slices.Clip(command[:len(command)-1])
		sure, unsure := &batch{command: command}, &batch{command: command}
		f.batches = append(f.batches, sure, unsure)
		return func(e entry) status {
			b := sure
			if e.doubt != "" {
				b, unsure.doubt = unsure, e.doubt
			}
			b.paths = append(b.paths, e.name)
			return dryrun.Success
		}
	}
	return func(e entry) status {
		args := slices.Clone(command)
		for i := range args {
			args[i] = strings.ReplaceAll(args[i], "{}", e.name)
		}
		return f.in(e.doubt).Start(args...)
	}
}

func (f *finder) test(word string) predicate {
	unsure := dryrun.Unsure("which files find selects")
	value := ""
	if !among(word, "-empty -readable -writable -executable -nouser -nogroup -false -ls") {
		value = f.next()
	}
	if word == "-ls" {
		f.acts, f.prints = true, true
		return func(entry) status { return prints(f.process) }
	}
	owner, known := f.UserID(value)
	if among(word, "-group -gid") {
		owner, known = f.GroupID(value)
	}
	return func(e entry) status {
		f.Spend(1)
		switch {
		case !dryrun.Known(value):
		case word == "-type":
			return dryrun.Truth(slices.Contains(strings.Split(value, ","), map[image.Kind]string{image.File: "f", image.Dir: "d", image.Symlink: "l"}[e.Kind]))
		case word == "-name" && path.Base(e.name) != dryrun.Placeholder:
			return dryrun.Truth(f.Matches(value, path.Base(e.name)))
		case word == "-iname" && path.Base(e.name) != dryrun.Placeholder:
			return dryrun.Truth(f.Matches(strings.ToLower(value), strings.ToLower(path.Base(e.name))))
		case word == "-path" || word == "-wholename":
			return dryrun.Truth(f.Matches(value, e.name))
		case word == "-regex" && path.Base(e.name) != dryrun.Placeholder && !slices.Contains(f.Args, "-regextype"):
			// In the default syntax, + and ? are special with no backslash.
			source := goSyntax(strings.NewReplacer(`\+`, "+", `\?`, "?", "+", `\+`, "?", `\?`).Replace(value), false)
			return matchesLine(f.process, expression(f.process, "^(?:"+source+")$"), e.name)
		case !f.Sure(e.Info):
		case known && among(word, "-user -uid"):
			return dryrun.Truth(e.UID == owner)
		case known && among(word, "-group -gid"):
			return dryrun.Truth(e.GID == owner)
		case word == "-writable":
			return dryrun.Truth(f.Task.Access(e.name, kernel.Write) == nil)
		case word == "-readable":
			return dryrun.Truth(f.Task.Access(e.name, kernel.Read) == nil)
		case word == "-executable":
			return dryrun.Truth(f.Task.Access(e.name, kernel.Execute) == nil)
		case word == "-perm":
			return hasMode(value, e.Mode, unsure)
		}
		return unsure
	}
}

func hasMode(text string, mode uint32, otherwise status) status {
	bits, valid := dryrun.ApplyMode(strings.TrimLeft(text, "-/"), 0, false)
	switch {
	case !valid:
		return otherwise
	case text[0] == '-':
		return dryrun.Truth(mode&bits == bits)
	case text[0] == '/':
		return dryrun.Truth(mode&bits != 0)
	}
	return dryrun.Truth(mode == bits)
}
