package dryrun

import (
	"cmp"
	"path"
	"strings"

	"landfall/internal/finding"
	"landfall/internal/image"
	"landfall/internal/node/kernel"
)

// TestFile answers a question of test(1), named by its letter.
func (p *Process) TestFile(letter byte, name string) Status {
	if !p.Resolves(name) || isStream(name) {
		return Unsure("which file is tested")
	}
	p.Spend(2)
	stat := p.Task.Stat
	if letter == 'L' || letter == 'h' {
		stat = p.Task.Lstat
	}
	info, denial := stat(name)
	switch {
	case denial.Is(kernel.ENOENT) && name != "":
		return p.testMissing(denial)
	case denial.Refused():
		return p.ask(finding.OpRead, name, func(t *kernel.Task) *kernel.Denial { return t.Access(name, 0) }).And(Unsure("whether " + name + " exists"))
	case denial != nil:
		return Failure
	}
	aspects := existence
	if strings.IndexByte("rwxOG", letter) >= 0 {
		aspects |= ownership
	}
	if unknown := cmp.Or(p.awaiting().comings[info.Path], p.History.doubt(info.Mount, info.Path, aspects)); unknown != "" {
		return Unsure(unknown)
	}
	return p.testEntry(letter, name, info)
}

func (p *Process) testEntry(letter byte, name string, info kernel.Info) Status {
	may := func(operation finding.Operation, want kernel.Access) Status {
		// BusyBox does not ask the kernel: it takes root to be able to do anything, and sees no read-only mount.
		if strings.HasPrefix(path.Base(p.Program.Binary.Path), "busybox") && (p.UID() == 0 || p.modeAllows(info, want)) {
			return Success
		}
		return p.ask(operation, name, func(t *kernel.Task) *kernel.Denial { return t.Access(name, want) })
	}
	switch letter {
	case 'e', 'a':
		return Success
	case 'f':
		return Truth(info.Kind == image.File)
	case 'd':
		return Truth(info.IsDir())
	case 'L', 'h':
		return Truth(info.Kind == image.Symlink)
	case 's':
		if info.Origin != kernel.FromImage && !info.IsDir() && strings.TrimSpace(p.Peek(name)) == Unknown {
			return Probably("whether " + name + " is empty")
		}
		return Truth(info.Size > 0 || info.IsDir())
	case 'r':
		return may(finding.OpRead, kernel.Read)
	case 'w':
		if info.IsDir() {
			return may(finding.OpCreate, kernel.Write)
		}
		return may(finding.OpWrite, kernel.Write)
	case 'x':
		return Truth(p.Task.Access(name, kernel.Execute) == nil)
	case 'O':
		return Truth(info.UID == p.Task.UID).Because(p.Inspect(finding.OpRequireOwner, info))
	case 'G':
		return Truth(info.GID == p.Task.GID)
	case 'u':
		return Truth(info.Mode&kernel.ModeSetUID != 0)
	case 'g':
		return Truth(info.Mode&kernel.ModeSetGID != 0)
	case 'k':
		return Truth(info.Mode&kernel.ModeSticky != 0)
	}
	return Unsure("what kind of file " + name + " is")
}

func (p *Process) modeAllows(file kernel.Info, want kernel.Access) bool {
	bits := uint32(want)
	if file.UID == p.UID() {
		bits <<= 6
	} else if p.Task.InGroup(file.GID) {
		bits <<= 3
	}
	return file.Mode&bits == bits
}
