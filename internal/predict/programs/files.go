package programs

import (
	"cmp"
	"fmt"
	"path"
	"strconv"
	"strings"

	"landfall/internal/finding"
	"landfall/internal/image"
	"landfall/internal/node/kernel"
	"landfall/internal/predict/dryrun"
)

func fileUtilities() map[string]func(*process) status {
	return map[string]func(*process) status{
		"mkdir": mkdir, "touch mkfifo": touch, "mktemp": mktemp, "rm rmdir unlink": remove,
		"chmod": chmod, "chown chgrp": chown, "ls": list, "stat": stat, "readlink realpath": readlink,
		"cp": cp, "mv": mv, "ln": ln, "install": install, "rsync": rsync, "tar": tar, "unzip": unzip, "dd": dd,
		"gzip gunzip bzip2 xz": compress, "openssl": openssl, "truncate": truncate,
		"curl": download("o output", "H X d u m A T F w header request data user max-time connect-timeout retry cacert"),
		"wget": download("O output-document", "T t U P header timeout tries"),
		"find": find,
	}
}

func mkdir(p *process) status {
	args := parseArgs(p, "m mode")
	p.Wording.Symptom = "mkdir: cannot create directory '{path}': {error}"
	p.Wording.MustBeNew = !args.has("p parents")
	return each(args.operands, func(name string) status {
		existed, create := p.Exists(name), p.Mkdir
		if args.has("p parents") {
			create = p.MkdirAll
		} else if info, there := p.Stat(name); there && info.Mount.Name != "" && info.Path == info.Mount.Path {
			return dryrun.Failure // a mount point is surely there
		}
		made := create(name, 0o777)
		if args.has("m mode") && !existed && made.Succeeded() {
			return setMode(p, name, args.get("m mode"))
		}
		return made
	})
}

func touch(p *process) status {
	args := parseArgs(p, "d t r date reference")
	p.Wording.Symptom = "{name}: cannot touch '{path}': {error}"
	return each(args.operands, func(name string) status {
		operation := finding.OpWrite
		if info, exists := p.Stat(name); exists && args.has("d t r date reference") {
			p.Wording.Action = "set the times of " + info.Path // which takes the same right as its mode
			return p.Chmod(name, info.Mode)
		} else if !exists {
			operation = finding.OpCreate
			if args.has("c no-create") {
				return dryrun.Success
			}
		}
		return p.Try(operation, name, func(t *kernel.Task) *kernel.Denial { return t.Touch(name) })
	})
}

func truncate(p *process) status {
	return each(parseArgs(p, "s r size reference").operands, func(name string) status { return p.WriteFile(name, dryrun.Unknown) })
}

func mktemp(p *process) status {
	args := parseArgs(p, "p suffix")
	name := strings.TrimRight(cmp.Or(args.operand(0), "tmp."), "X") + p.Temporary() + args.get("suffix")
	if args.operand(0) == "" || args.has("t p tmpdir") {
		name = path.Join(cmp.Or(args.get("p tmpdir"), p.Getenv("TMPDIR"), "/tmp"), name)
	}
	p.Wording.Symptom = "mktemp: failed to create '{path}': {error}"
	p.Task.Umask |= 0o077
	made := dryrun.Success
	switch {
	case args.has("u dry-run"):
	case args.has("d directory"):
		made = p.Mkdir(name, 0o700)
	default:
		made = p.WriteFile(name, "")
	}
	if !made.Failed() {
		p.Print(name + "\n")
	}
	return made
}

// walk visits a path and, if recursive, all below it, children first. It follows no link below the top.
func walk(p *process, name string, recursive bool, visit func(string, kernel.Info) status) status {
	defer p.Descend()()
	result := dryrun.Success
	info, _ := p.Task.Forced().Lstat(name)
	if recursive && p.Resolves(name) && info.Mount != nil && info.IsDir() {
		lister := *p
		lister.Wording.Symptom = "{name}: cannot read directory '{path}': {error}"
		names, _, listed := lister.List(name)
		if listed.Failed() {
			return listed
		}
		result = each(names, func(child string) status { return walk(p, name+"/"+child, true, visit) })
	}
	return result.And(visit(name, info))
}

func remove(p *process) status {
	args := parseArgs(p, "")
	p.Wording.Symptom = "{name}: cannot remove '{path}': {error}"
	return each(args.operands, func(name string) status {
		if _, denial := p.Task.Lstat(name); args.has("f force") && denial.Is(kernel.ENOENT) {
			return dryrun.Success
		}
		return removeTree(p, name, args.has("r R recursive"))
	})
}

func removeTree(p *process, name string, recursive bool) status {
	if info, _ := p.Stat(name); recursive && p.Resolves(name) && info.Mount != nil && info.IsDir() {
		// An empty folder goes even if it cannot be read, as lost+found cannot.
		names, _ := p.Task.Forced().ReadDir(name)
		recursive = len(names) > 0
	}
	return walk(p, name, recursive, func(name string, _ kernel.Info) status {
		return p.Try(finding.OpRemove, name, func(t *kernel.Task) *kernel.Denial { return t.Remove(name) })
	})
}

func chmod(p *process) status {
	// A mode such as -w looks like an option.
	var operands []string
	recursive, copied := false, false
	for _, arg := range p.Args[1:] {
		switch {
		case strings.HasPrefix(arg, "--"):
			recursive, copied = recursive || arg == "--recursive", copied || strings.HasPrefix(arg, "--reference")
		case len(arg) > 1 && arg[0] == '-' && strings.Trim(arg[1:], "Rcfv") == "":
			recursive = recursive || strings.Contains(arg, "R")
		default:
			operands = append(operands, arg)
		}
	}
	if copied || len(operands) == 0 {
		operands = append([]string{dryrun.Unknown}, operands...)
	}
	return each(operands[1:], func(top string) status {
		if recursive {
			// The folder comes first, since its new mode may be what opens it.
			if changed := setMode(p, top, operands[0]); changed.Failed() {
				return changed
			}
		}
		return walk(p, top, recursive, func(name string, info kernel.Info) status {
			if info.Kind == image.Symlink && name != top || recursive && name == top {
				return dryrun.Success
			}
			return setMode(p, name, operands[0])
		})
	})
}

func setMode(p *process, name, text string) status {
	info, _ := p.Stat(name)
	mode, valid := dryrun.ApplyMode(text, info.Mode, info.IsDir())
	if !valid {
		defer p.LoseOwnershipOf(name)
		mode = info.Mode
	}
	// GNU chmod keeps a folder's set-gid bit unless the number has five digits.
	if _, err := strconv.Atoi(text); err == nil && info.IsDir() && len(text) < 5 && !isBusybox(p) {
		mode |= info.Mode & kernel.ModeSetGID
	}
	return p.Chmod(name, mode)
}

func chown(p *process) status {
	args := parseArgs(p, "")
	owner, files := args.operand(0), args.from(1)
	if args.has("reference") {
		owner, files = dryrun.Unknown, args.operands
	} else if p.Name() == "chgrp" {
		owner = ":" + owner
	}
	uid, gid, known := ownerIDs(p, owner)
	recursive := args.has("R recursive")
	return each(files, func(top string) status {
		if !known || args.has("from") {
			p.LoseOwnershipOf(top)
			return dryrun.Probably("which owner " + p.Name() + " is given")
		}
		return walk(p, top, recursive, func(name string, _ kernel.Info) status {
			return p.Chown(name, uid, gid, !args.has("R recursive h no-dereference"))
		})
	})
}

// ownerIDs reads USER, USER:GROUP, USER: or :GROUP.
func ownerIDs(p *process, owner string) (uid, gid int64, known bool) {
	user, group, both := strings.Cut(owner, ":")
	if _, exists := p.UserID(user); !both && !exists {
		user, group, both = strings.Cut(owner, ".")
	}
	uid, gid, known = kernel.Keep, kernel.Keep, true
	if user != "" {
		uid, known = p.UserID(user)
	}
	switch {
	case !known:
	case group != "":
		gid, known = p.GroupID(group)
	case both && user != "":
		account, found := p.User(user)
		gid, known = account.GID, found.Succeeded()
	}
	return uid, gid, known
}

func list(p *process) status {
	args := parseArgs(p, "I w")
	if len(args.operands) == 0 {
		args.operands = []string{"."}
	}
	p.Wording.Symptom = "ls: cannot open directory '{path}': {error}"
	return each(args.operands, func(name string) status {
		info, exists := p.Stat(name)
		if !exists || !info.IsDir() || args.has("d") {
			p.Print(dryrun.Unknown + "\n")
			return p.TestFile('e', name)
		}
		names, partial, listed := p.List(name)
		if partial || !args.only("A 1") {
			p.Print(dryrun.Unknown + "\n")
			return listed
		}
		for _, entry := range names {
			if entry[0] != '.' || args.has("A") {
				p.Print(entry + "\n")
			}
		}
		return listed
	})
}

func stat(p *process) status {
	args := parseArgs(p, "c format printf")
	return each(args.operands, func(name string) status {
		found := p.TestFile('e', name)
		info, _ := p.Stat(name)
		if link, denial := p.Task.Lstat(name); denial == nil && !args.has("L dereference") {
			info = link
		}
		if !found.Succeeded() || !p.Sure(info) || !args.has("c format") || args.has("f") {
			p.Print(dryrun.Unknown + "\n")
			return found
		}
		if format := strings.ToLower(args.get("c format")); strings.Contains(format, "%u") || strings.Contains(format, "%g") {
			p.Inspect(finding.OpRequireOwner, info)
		} else if strings.Contains(format, "%a") {
			p.Inspect(finding.OpRequireMode, info)
		}
		account, _ := p.User(fmt.Sprint(info.UID))
		group, _, _ := p.Group(fmt.Sprint(info.GID))
		text := strings.NewReplacer(
			"%u", fmt.Sprint(info.UID), "%g", fmt.Sprint(info.GID), "%a", fmt.Sprintf("%o", info.Mode), "%n", name,
			"%U", cmp.Or(account.Name, "UNKNOWN"), "%G", cmp.Or(group, "UNKNOWN"), "%", dryrun.Unknown,
		).Replace(args.get("c format"))
		p.Print(text + "\n")
		return found
	})
}

func readlink(p *process) status {
	args := parseArgs(p, "")
	return each(args.operands, func(name string) status {
		link, denial := p.Task.Lstat(name)
		target, exists := p.Stat(name)
		switch {
		case !exists || denial != nil || !args.only("f e m n q"):
			return answers(p)
		case p.Name() == "realpath" || args.has("f e m"):
			p.Print(target.Path + "\n")
		case link.Kind == image.Symlink:
			p.Print(link.Link + "\n")
		default:
			return dryrun.Failure
		}
		return dryrun.Success
	})
}
