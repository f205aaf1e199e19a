package programs

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"landfall/internal/finding"
	"landfall/internal/image"
	"landfall/internal/node/kernel"
	"landfall/internal/predict/dryrun"
)

// This file has the utilities that put files somewhere.

// eachTarget pairs every source of cp, mv, ln or install with the name that it gets.
func eachTarget(p *process, args commandLine, act func(source, target string) status) status {
	sources, target := args.operands, args.get("t target-directory")
	if target == "" && len(sources) == 1 && p.Name() == "ln" {
		target = "."
	} else if target == "" && len(sources) > 0 {
		sources, target = sources[:len(sources)-1], last(sources)
	}
	info, exists := p.Stat(target)
	into := (exists && info.IsDir() || strings.HasSuffix(target, "/")) && !args.has("T no-target-directory")
	if link, _ := p.Task.Lstat(target); p.Name() == "ln" && args.has("n") && link.Kind == image.Symlink {
		into = false
	}
	return each(sources, func(source string) status {
		switch {
		case into && !dryrun.Known(path.Base(source)):
			return mayFill(p, target)
		case into:
			return act(source, target+"/"+path.Base(source))
		}
		return act(source, target)
	})
}

// mayFill is Fill where there may be nothing to copy, or only files that are there already.
func mayFill(p *process, folder string) status {
	filler := *p
	names, _ := p.Task.Forced().ReadDir(folder)
	if slices.ContainsFunc(names, func(name string) bool { return !among(name, ".git lost+found") }) {
		filler.Wording.Guess = "which files " + p.Name() + " puts into " + folder
	}
	return filler.Fill(folder)
}

// A copier copies as cp does.
type copier struct {
	*process
	recursive, preserve, follow, keepExisting, force bool
	// insists says that a failure to preserve an owner or a time is an error, as it is for GNU's cp -p.
	insists bool
}

func cp(p *process) status {
	args := parseArgs(p, "t target-directory S suffix")
	c := copier{
		process: p, recursive: args.has("r R a recursive archive"), preserve: args.has("p a archive preserve"),
		keepExisting: args.has("n u no-clobber update"), force: args.has("f force remove-destination"),
	}
	c.insists = args.has("p a archive") && !args.has("no-preserve") && !isBusybox(p)
	c.follow = !c.recursive || args.has("L dereference")
	if args.has("parents") {
		return mayFill(p, last(args.operands))
	}
	return eachTarget(p, args, c.copy)
}

func (c copier) copy(source, target string) status {
	defer c.Descend()()
	info, exists := c.Stat(source)
	if link, denial := c.Task.Lstat(source); c.Resolves(source) && denial == nil && link.Kind == image.Symlink && !c.follow {
		return symlink(c.process, link.Link, target, true)
	}
	if exists && info.IsDir() {
		return c.copyFolder(source, target, info)
	}
	existed := c.Exists(target)
	if existed && c.keepExisting {
		return dryrun.Success
	}
	c.Wording.Symptom = "{name}: cannot open '{path}' for reading: {error}"
	text, read := c.read(source, info)
	if read.Failed() {
		return read
	}
	if existed && c.force && c.Task.Access(target, kernel.Write) != nil && c.Task.Remove(target) == nil {
		existed = false
	}
	c.Wording.Symptom = "{name}: cannot create regular file '{path}': {error}"
	written := c.WriteFile(target, text)
	if written.Succeeded() && exists && (!existed || c.preserve) {
		written = c.finish(target, info)
	}
	return read.And(written)
}

func (c copier) read(source string, info kernel.Info) (string, status) {
	if info.Costly { // no script or configuration, so its text is not worth a pass over the layer
		return dryrun.Unknown, c.Open(source)
	}
	return c.ReadFile(source)
}

func (c copier) copyFolder(source, target string, info kernel.Info) status {
	if inside, _ := c.Stat(path.Dir(target)); !c.recursive || strings.HasPrefix(inside.Path+"/", info.Path+"/") {
		return dryrun.Probably("whether " + c.Name() + " can copy " + source)
	}
	names, partial, result := c.List(source)
	c.Wording.Symptom = "{name}: cannot create directory '{path}': {error}"
	existed := c.Exists(target)
	if !existed && !result.Failed() {
		result = c.Mkdir(target, 0o777)
	}
	if result.Failed() {
		return result
	}
	result = each(names, func(name string) status { return c.copy(source+"/"+name, target+"/"+name) })
	if partial && len(names) == 0 {
		result = mayFill(c.process, target)
	}
	if !existed || c.preserve {
		result = result.And(c.finish(target, info))
	}
	return result
}

// finish gives a copy its mode, and its owner if it can.
func (c copier) finish(target string, source kernel.Info) status {
	made, _ := c.Stat(target)
	mode := source.Mode&0o777&^c.Task.Umask | made.Mode&kernel.ModeSetGID
	if c.preserve {
		mode = source.Mode
	}
	changed := !c.Task.Chmod(target, mode).Refused()
	defer func(before dryrun.Wording) { c.Wording = before }(c.Wording)
	c.Wording.Remedy = "copy with cp -R, which preserves no owners or times"
	switch {
	case c.insists && !changed: // times take the same right as the mode
		c.Wording.Action, c.Wording.Symptom = "set the times of "+made.Path, "cp: preserving times for '{path}': {error}"
		return c.Chmod(target, mode)
	case c.insists && c.UID() == 0 && (made.UID != source.UID || made.GID != source.GID):
		c.Wording.Symptom = "cp: failed to preserve ownership for '{path}': {error}"
		return c.Chown(target, source.UID, source.GID, true)
	case c.preserve:
		c.Task.Chown(target, source.UID, source.GID)
	}
	return dryrun.Success
}

func mv(p *process) status {
	return eachTarget(p, parseArgs(p, "t target-directory S suffix"), func(source, target string) status {
		if !p.Resolves(source) || !p.Exists(source) {
			return copier{process: p, force: true}.copy(source, target)
		}
		p.Wording.Symptom = "mv: cannot move to '{path}': {error}"
		across := false
		moved := p.Try(finding.OpCreate, target, func(t *kernel.Task) *kernel.Denial {
			denial := t.Rename(source, target)
			across = denial.Is(kernel.EXDEV)
			return denial
		})
		if !across {
			return moved
		}
		return inOrder(
			func() status {
				return copier{process: p, recursive: true, preserve: true, force: true}.copy(source, target)
			},
			func() status { return removeTree(p, source, true) },
		)
	})
}

func ln(p *process) status {
	args := parseArgs(p, "t target-directory")
	return eachTarget(p, args, func(source, target string) status {
		if !args.has("s symbolic") || args.has("r relative") {
			source = p.Abs(source)
		}
		return symlink(p, source, target, args.has("f force"))
	})
}

func symlink(p *process, source, target string, replace bool) status {
	p.Wording.Symptom = "{name}: failed to create symbolic link '{path}': {error}"
	if !dryrun.Known(source) {
		return p.WriteFile(target, dryrun.Unknown)
	}
	return p.Try(finding.OpCreate, target, func(t *kernel.Task) *kernel.Denial {
		if replace {
			if denial := t.Remove(target); denial.Refused() {
				return denial
			}
		}
		return t.Symlink(source, target)
	})
}

func install(p *process) status {
	args := parseArgs(p, "m o g t mode owner group target-directory")
	settle := func(name string) status {
		// The mode is set last, and only if it differs.
		result := dryrun.Success
		if args.has("o owner g group") {
			uid, gid, known := ownerIDs(p, strings.TrimSuffix(args.get("o owner")+":"+args.get("g group"), ":"))
			if info, _ := p.Stat(name); !known {
				p.LoseOwnershipOf(name)
			} else if uid != kernel.Keep && uid != info.UID || gid != kernel.Keep && gid != info.GID {
				result = p.Chown(name, uid, gid, true)
			}
		}
		text := cmp.Or(args.get("m mode"), "755")
		info, _ := p.Stat(name)
		if mode, _ := dryrun.ApplyMode(text, 0, info.IsDir()); result.Failed() || mode == info.Mode || mode == info.Mode&0o777 {
			return result
		}
		return setMode(p, name, text)
	}
	if args.has("d directory") {
		return each(args.operands, func(name string) status {
			return inOrder(func() status { return p.MkdirAll(name, 0o777) }, func() status { return settle(name) })
		})
	}
	return eachTarget(p, args, func(source, target string) status {
		if args.has("D") {
			if made := p.MkdirAll(path.Dir(target), 0o777); made.Failed() {
				return made
			}
		}
		return inOrder(func() status { return copier{process: p, follow: true, force: true}.copy(source, target) }, func() status { return settle(target) })
	})
}

// unpack makes a folder if need be, and fills it.
func unpack(p *process, folder string) status {
	return inOrder(func() status { return p.MkdirAll(folder, 0o777) }, func() status { return mayFill(p, folder) })
}

func rsync(p *process) status {
	args := parseArgs(p, "e exclude include exclude-from chown chmod")
	target := last(args.operands)
	if info, exists := p.Stat(target); len(args.operands) < 2 || strings.Contains(target, ":") || !strings.HasSuffix(target, "/") && (!exists || !info.IsDir()) {
		return p.Opaque()
	}
	if args.has("a o archive chown") && p.UID() == 0 {
		defer p.LoseOwnershipOf(target)
	}
	return unpack(p, target)
}

func tar(p *process) status {
	line := p.Args[1:]
	if len(line) > 0 && !strings.HasPrefix(line[0], "-") {
		line = append([]string{"-" + line[0]}, line[1:]...)
	}
	args := parse(line, "f C file directory exclude strip-components owner group", true)
	archive, folder := cmp.Or(args.get("f file"), "-"), cmp.Or(args.get("C directory"), ".")
	switch {
	case args.has("x extract") && !args.has("O P to-stdout"):
		if p.UID() == 0 && !args.has("o no-same-owner") {
			defer p.LoseOwnershipOf(folder + "/" + dryrun.Placeholder)
		}
		return mayFill(p, folder).And(dryrun.Probably("whether tar succeeds"))
	case args.has("c create") && archive != "-":
		return p.WriteFile(archive, dryrun.Unknown)
	}
	return answers(p)
}

func unzip(p *process) status {
	args := parseArgs(p, "d")
	if args.has("l p t") {
		return answers(p)
	}
	return unpack(p, cmp.Or(args.get("d"), "."))
}

func dd(p *process) status {
	for _, arg := range p.Args[1:] {
		if name, found := strings.CutPrefix(arg, "of="); found {
			return p.WriteFile(name, dryrun.Unknown)
		}
	}
	return prints(p)
}

// download stands in for a client that saves to the file that one of the options names.
func download(output, valued string) func(*process) status {
	return func(p *process) status {
		args := parseArgs(p, output+" "+valued)
		switch file := args.get(output); {
		case file != "" && file != "-":
			p.Wait()
			return p.WriteFile(file, dryrun.Unknown).And(dryrun.Probably("whether the download succeeds"))
		case file == "" && (p.Name() == "wget" && !args.has("spider") || args.has("O remote-name")):
			return p.Opaque()
		}
		p.Wait()
		return answers(p)
	}
}
