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
	return fillUnless(p, folder, func(name string) bool { return !among(name, ".git lost+found") })
}

// fillUnless is Fill, but a denial is in doubt if the folder has an entry that may take what comes.
func fillUnless(p *process, folder string, takes func(name string) bool) status {
	filler := *p
	if names, _ := p.Task.Forced().ReadDir(folder); slices.ContainsFunc(names, takes) {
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
	// plainMode says that copies get the mode of any new file.
	plainMode bool
}

func cp(p *process) status {
	args := parseArgs(p, "t target-directory S suffix")
	c := copier{
		process: p, recursive: args.has("r R a recursive archive"), preserve: args.has("p a archive preserve"),
		keepExisting: args.has("n u no-clobber update"), force: args.has("f force remove-destination"),
	}
	preserved, dropped := strings.Join(args.all("preserve"), ","), strings.Join(args.all("no-preserve"), ",")
	c.insists = (args.has("p a archive") || args.has("preserve") && among(preserved, "all") || strings.Contains(preserved, "ownership")) && dropped == "" && !isBusybox(p)
	c.plainMode = strings.Contains(dropped, "mode") || strings.Contains(dropped, "all")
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
	switch {
	case !written.Succeeded():
	case exists && (!existed || c.preserve):
		written = c.finish(target, info)
	case !exists && !existed:
		c.Task.Chmod(target, 0o777) // what the model lacks may be a program or a folder, with any mode
		c.Invented(target)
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
	if c.plainMode {
		mode = made.Mode
	} else if c.preserve {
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
			mode := uint32(0o777)
			if args.has("o owner g group") { // it keeps the folder private until that has its owner
				mode = 0o700
			}
			return inOrder(func() status { return p.MkdirAll(name, mode) }, func() status { return settle(name) })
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
