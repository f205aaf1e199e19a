package dryrun

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"landfall/internal/finding"
	"landfall/internal/image"
	"landfall/internal/manifest"
	"landfall/internal/node/kernel"
)

const (
	// maxText is the size of the largest file whose text is followed.
	maxText = 1 << 20
	// maxCostlyReads bounds the files that are read at the cost of a pass over their layer.
	maxCostlyReads = 4
)

// Stat describes a file as root would see it. It reports false if there is none, or the name is unknown.
func (p *Process) Stat(name string) (kernel.Info, bool) {
	p.Spend(1)
	if !p.Resolves(name) {
		return kernel.Info{}, false
	}
	info, denial := p.Task.Forced().Stat(name)
	return info, denial == nil
}

// Exists reports whether the model has a file of that name.
func (p *Process) Exists(name string) bool {
	_, exists := p.Stat(name)
	return exists
}

// Sure reports whether a file's owner and mode are as the model has them.
func (p *Process) Sure(file kernel.Info) bool {
	return file.Unknown == "" && p.History.doubt(file.Mount, file.Path, ownership|existence) == ""
}

// Open checks that a file can be read.
func (p *Process) Open(name string) Status {
	if p.leadsToStream(name) {
		return Success
	}
	return p.Try(finding.OpRead, name, func(t *kernel.Task) *kernel.Denial { return t.Access(name, kernel.Read) })
}

// ReadFile returns what a file holds.
func (p *Process) ReadFile(name string) (string, Status) {
	if text, stream := p.readStream(name); stream {
		return text, Success
	}
	status := p.Open(name)
	if status.Failed() {
		return "", status
	}
	return p.Peek(name), status
}

// Peek returns what a file holds, with no check. The text of a missing file is unknown.
func (p *Process) Peek(name string) string {
	if pid := p.pidIn(name); pid != "" {
		return pid
	}
	info, exists := p.Stat(name)
	if !exists || info.Size > maxText || p.History.doubt(info.Mount, info.Path, content) != "" {
		return Unknown
	}
	if !p.affords(info) {
		return Unknown
	}
	file, denial := p.Task.Forced().ReadFile(name)
	if denial != nil || file.Unknown {
		return Unknown
	}
	p.SpendText(len(file.Data))
	return string(file.Data)
}

// affords reports whether a file may be read, and counts those that cost a pass over their layer.
func (p *Process) affords(file kernel.Info) bool {
	if !file.Costly || file.Format == image.ELF || p.costlyReads[file.Path] {
		return true
	}
	if len(p.costlyReads) == maxCostlyReads {
		return false
	}
	if p.costlyReads == nil {
		p.costlyReads = map[string]bool{}
	}
	p.costlyReads[file.Path] = true
	return true
}

// ReadScript returns a script, or nil if its text is not to be had.
func (p *Process) ReadScript(name string) (*manifest.Source, Status) {
	if text, stream := p.readStream(name); stream && Known(text) {
		return manifest.NewSource(name, []byte(text)), Success
	}
	if status := p.Open(name); status.Failed() {
		return nil, status
	}
	if info, exists := p.Stat(name); exists && p.affords(info) {
		if file, denial := p.Task.Forced().ReadFile(name); denial == nil && !file.Unknown && strings.TrimSpace(string(file.Data)) != Unknown {
			return p.Source(info, file), Success
		}
	}
	unread := *p
	unread.Args = []string{name}
	return nil, unread.Opaque()
}

// Create opens a file for writing, and makes it if it is missing.
func (p *Process) Create(name string, appending bool) (*Output, Status) {
	switch {
	case name == "/dev/null":
		return &Output{discard: true}, Success
	case name == "/dev/stdout":
		return p.Out, p.reopenLog(name)
	case p.leadsToStream(name):
		return nil, p.reopenLog(name)
	}
	operation := finding.OpCreate
	if p.Exists(name) {
		operation = finding.OpWrite
	}
	status := p.Try(operation, name, func(t *kernel.Task) *kernel.Denial {
		if appending {
			return t.AppendFile(name, kernel.Content{})
		}
		return t.WriteFile(name, kernel.Content{})
	})
	if !status.Succeeded() {
		return nil, status
	}
	if !appending && operation == finding.OpWrite {
		p.mark(name, content, p.Doubt)
	}
	return &Output{file: p.Abs(name), doubt: p.Doubt}, status
}

// WriteFile replaces what a file holds.
func (p *Process) WriteFile(name, text string) Status {
	out, status := p.Create(name, false)
	p.PrintTo(out, text)
	return status
}

// Mkdir makes one folder.
func (p *Process) Mkdir(name string, mode uint32) Status {
	defer p.annotate(func(d *Denial) { d.MakesFolder = true })()
	defer func(used map[*kernel.Mount]bool) { p.Used = used }(maps.Clone(p.Used)) // an empty folder is for someone to fill
	return p.Try(finding.OpCreate, name, func(t *kernel.Task) *kernel.Denial { return t.Mkdir(name, mode) })
}

// MkdirAll makes a folder and its parents, where they are missing.
func (p *Process) MkdirAll(name string, mode uint32) Status {
	if known, _, partly := strings.Cut(name, Unknown); partly && strings.Contains(known, "/") {
		if made := p.MkdirAll(path.Dir(known+"x"), 0o777); made.Failed() {
			return made
		}
		return p.Mkdir(name, mode)
	}
	if p.Exists(name) {
		return p.Try(finding.OpEnter, name, func(t *kernel.Task) *kernel.Denial {
			_, denial := t.Stat(name)
			return denial
		})
	}
	for end := 1; end < len(name); end++ {
		if name[end] == '/' && !p.Exists(name[:end]) {
			if status := p.Mkdir(name[:end], 0o777); !status.Succeeded() {
				return status
			}
		}
	}
	if p.Exists(name) {
		return Success
	}
	return p.Mkdir(name, mode)
}

// WriteIn checks that files can be made in a folder, and leaves none.
func (p *Process) WriteIn(folder string) Status {
	defer p.annotate(func(d *Denial) { d.MakesFolder, d.expected = true, p.Quiet })()
	status := p.ask(finding.OpCreate, folder, func(t *kernel.Task) *kernel.Denial { return t.Access(folder, kernel.Write|kernel.Execute) })
	if status.Succeeded() {
		p.use(folder)
	}
	return status
}

// closedFolder returns the folder of a name such as /tmp/log.$$, and whether the unknown part makes no
// difference: the name is not the folder's own, and nothing that the folder holds could be meant.
func (p *Process) closedFolder(name string) (string, bool) {
	known, rest, _ := strings.Cut(name, Unknown)
	folder, start := path.Split(known)
	info, exists := p.Stat(folder)
	if !exists || start+strings.Trim(strings.ReplaceAll(rest, Unknown, ""), "/") == "" || p.MayHold(info) {
		return "", false
	}
	names, _ := p.Task.Forced().ReadDir(folder)
	p.Spend(len(names))
	return folder, !slices.ContainsFunc(names, func(other string) bool { return strings.HasPrefix(other, start) })
}

// HoldsWritable reports whether the process may write a file or folder, or anything a few levels below it.
// A large tree is taken to hold something.
func (p *Process) HoldsWritable(name string) bool {
	const deepEnough, mostEntries = 4, 10_000
	seen := 0
	var search func(name string, depth int) bool
	search = func(name string, depth int) bool {
		p.Spend(1)
		seen++
		if seen > mostEntries || p.Task.Access(name, kernel.Write) == nil {
			return true
		}
		if info, _ := p.Task.Forced().Lstat(name); depth == deepEnough || !info.IsDir() {
			return false
		}
		names, _ := p.Task.Forced().ReadDir(name)
		return slices.ContainsFunc(names, func(child string) bool { return search(name+"/"+child, depth+1) })
	}
	return search(name, 0)
}

// Chmod sets a file's mode.
func (p *Process) Chmod(name string, mode uint32) Status {
	name = ownProcess(name)
	return p.Try(finding.OpChmod, name, func(t *kernel.Task) *kernel.Denial { return t.Chmod(name, mode) })
}

// Chown sets a file's owner and group. Either may be kernel.Keep.
func (p *Process) Chown(name string, uid, gid int64, followLink bool) Status {
	name = ownProcess(name)
	defer p.annotate(func(d *Denial) { d.Wanted = max(uid, 0) })()
	return p.Try(finding.OpChown, name, func(t *kernel.Task) *kernel.Denial {
		if followLink {
			return t.Chown(name, uid, gid)
		}
		return t.Lchown(name, uid, gid)
	})
}

// Enter checks that a folder can be made the working directory.
func (p *Process) Enter(name string) Status {
	return p.Try(finding.OpEnter, name, func(t *kernel.Task) *kernel.Denial {
		fork := *t
		return fork.Chdir(name)
	})
}

// List returns the names in a folder, and whether there may be more.
func (p *Process) List(folder string) (names []string, partial bool, status Status) {
	status = p.Try(finding.OpRead, folder, func(t *kernel.Task) (denial *kernel.Denial) {
		names, denial = t.ReadDir(folder)
		return denial
	})
	p.Spend(len(names))
	info, exists := p.Stat(folder)
	return names, status.Unsure() || exists && p.unlisted(info) != "", status
}

// Search finds a command in the folders of a PATH. It returns "" if the model has none.
func (p *Process) Search(command, folders string) (string, Status) {
	if !Known(command) || strings.Contains(command, "/") && !p.Resolves(command) {
		return "", Unsure("which command is meant")
	}
	p.Spend(1 + len(folders)/8)
	found, denial := p.Task.LookPath(command, cmp.Or(folders, kernel.DefaultPath))
	if denial == nil {
		return found, Success
	}
	if bin, exists := p.Stat("/bin"); !Known(folders) || denial.Unknown != "" || exists && p.unlisted(bin) != "" {
		return "", Unsure("whether " + command + " is installed")
	}
	return "", Failure
}
