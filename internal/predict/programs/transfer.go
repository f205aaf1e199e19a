package programs

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"landfall/internal/image"
	"landfall/internal/node/kernel"
	"landfall/internal/predict/dryrun"
)

// This file has the utilities that bring in files whose names or content are not known.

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
	filled := unpack(p, target)
	if filled.Failed() {
		return filled
	}
	// A source that ends in a slash stands for the target itself, which is given its times.
	if args.has("a t archive times") && !args.has("O omit-dir-times no-t no-times") && strings.HasSuffix(args.operand(0), "/") {
		filled = restoreTop(p, target, `rsync: [generator] failed to set times on "{path}": {error}`, "pass --omit-dir-times and --no-perms")
	}
	if args.has("a o archive") && !args.has("no-o no-owner") && p.UID() == 0 && !filled.Failed() {
		if uid, _, known := ownerIDs(p, args.get("chown")); known && uid > 0 {
			p.Wording = dryrun.Wording{Action: "give files to their owner", Symptom: "rsync: [receiver] chown failed: {error}"}
			filled = p.Require(kernel.Chown)
		}
		p.LoseOwnershipOf(target)
	}
	return filled
}

// restoreTop sets the times or the mode of the folder that was filled, which only its owner may.
func restoreTop(p *process, folder, symptom, remedy string) status {
	info, exists := p.Stat(folder)
	if !exists {
		return dryrun.Success
	}
	p.Wording.Action, p.Wording.Symptom, p.Wording.Remedy = "set the times and mode of "+info.Path, symptom, remedy
	return p.Chmod(folder, info.Mode)
}

// archiveWithTop is the text of a tar archive that has an entry for ".".
const archiveWithTop = dryrun.Unknown + " ./"

func tar(p *process) status {
	line := p.Args[1:]
	if len(line) > 0 && !strings.HasPrefix(line[0], "-") {
		line = append([]string{"-" + line[0]}, line[1:]...)
	}
	args := parse(line, "f C file directory exclude strip-components owner group", true)
	archive, folder := cmp.Or(args.get("f file"), "-"), cmp.Or(args.get("C directory"), ".")
	switch {
	case args.has("x extract") && !args.has("O P to-stdout"):
		return extract(p, args, archive, folder)
	case args.has("c create"):
		return pack(p, args, archive, folder)
	}
	return answers(p)
}

func pack(p *process, args commandLine, archive, folder string) status {
	content, result := dryrun.Unknown, dryrun.Probably("whether tar succeeds")
	if slices.Contains(args.operands, ".") || slices.Contains(args.operands, "./") {
		content = archiveWithTop
	}
	if archive == "-" {
		p.Print(content)
	} else {
		result = p.WriteFile(archive, content)
		if result.Failed() {
			return result
		}
	}
	if p.Task.Effective.Has(kernel.DACOverride) || !args.only("c create f file C directory z gzip j J v verbose p owner group") {
		return result // it can read everything, or may leave some out
	}
	p.Wording.Symptom = "tar: {path}: Cannot open: {error}"
	return result.And(each(args.operands, func(top string) status {
		if !path.IsAbs(top) {
			top = folder + "/" + top
		}
		return walk(p, top, true, func(name string, info kernel.Info) status {
			if info.Kind != image.File {
				return dryrun.Success
			}
			return p.Open(name)
		})
	}))
}

func extract(p *process, args commandLine, archive, folder string) status {
	content := p.In.Rest()
	if info, _ := p.Stat(archive); archive != "-" && info.Origin == kernel.Written {
		content = p.Peek(archive)
	}
	result := fillUnless(p, folder, func(name string) bool { return name != "lost+found" && p.HoldsWritable(folder+"/"+name) })
	if content == archiveWithTop && !result.Failed() && !isBusybox(p) && !args.has("strip-components") && len(args.operands) == 0 {
		if args.has("no-overwrite-dir") {
			p.Wording.Guess = "whether this tar sets the folder's mode in spite of --no-overwrite-dir, as GNU tar 1.34 does"
		}
		result = restoreTop(p, folder, "tar: .: Cannot change mode: {error}", "extract into a new folder below it, or leave . out of the archive")
	}
	if p.UID() == 0 && !args.has("o no-same-owner") {
		p.LoseOwnershipOf(folder + "/" + dryrun.Placeholder)
	}
	return result.And(dryrun.Probably("whether tar succeeds"))
}

func unzip(p *process) status {
	args := parseArgs(p, "d")
	if args.has("l p t") {
		return answers(p)
	}
	return unpack(p, cmp.Or(args.get("d"), "."))
}

// compress puts a new file in the place of each that it is given.
func compress(p *process) status {
	args := parseArgs(p, "S T")
	if args.has("c t l stdout") || len(args.operands) == 0 {
		return readsOperands(p)
	}
	return each(args.operands, func(name string) status {
		return inOrder(func() status { return p.Open(name) }, func() status { return p.Fill(path.Dir(name)) })
	})
}

// openssl writes the files that -keyout and -out name. Since version 1.1, only its owner may read a key.
func openssl(p *process) status {
	result := dryrun.Success
	for i, option := range p.Args[:len(p.Args)-1] {
		if file := p.Args[i+1]; among(option, "-keyout -out") && file != "-" && !result.Failed() {
			writer := *p
			writer.Wording.Symptom = `Can't open "{path}" for writing, {error}`
			if option == "-keyout" || among(p.Args[1], "genrsa genpkey") {
				writer.Task.Umask |= 0o077
			}
			result = writer.WriteFile(file, dryrun.Something)
		}
	}
	if result.Failed() {
		return result
	}
	if among(p.Args[min(1, len(p.Args)-1)], "rand req genrsa genpkey dhparam version passwd") {
		return answers(p)
	}
	return p.Opaque()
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
