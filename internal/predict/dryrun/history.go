package dryrun

import (
	"maps"
	"path"
	"slices"
	"strings"

	"landfall/internal/finding"
	"landfall/internal/node/kernel"
)

// A History remembers where the model of the files may be wrong. Containers
// that share volumes share one. The zero value is ready to use.
type History struct {
	marks map[mark]string
	// opaque lists, by volume, who has run a program that may have written anything.
	opaque map[*kernel.Volume][]kernel.Credentials
}

// A mark puts one aspect of a path, and of all below it, in doubt.
type mark struct {
	volume *kernel.Volume
	path   string
	aspect aspect
}

type aspect uint8

const (
	existence aspect = 1 << iota
	ownership
	content
	invented // the model has made it up, and does not even know whether it is a file or a folder
)

// Clone returns a history that can be added to without changing this one.
func (h *History) Clone() *History {
	return &History{marks: maps.Clone(h.marks), opaque: maps.Clone(h.opaque)}
}

// Keep forgets all but some volumes, so that a long run does not carry those of every pod that has ended.
func (h *History) Keep(volumes map[*kernel.Volume]bool) {
	maps.DeleteFunc(h.marks, func(m mark, _ string) bool { return !volumes[m.volume] })
	maps.DeleteFunc(h.opaque, func(volume *kernel.Volume, _ []kernel.Credentials) bool { return !volumes[volume] })
}

// inVolume turns a container's path into one that other containers agree on.
func inVolume(mount *kernel.Mount, name string) string {
	return path.Join("/", mount.SubPath, strings.TrimPrefix(name, mount.Path))
}

func (h *History) add(mount *kernel.Mount, name string, what aspect, unknown string) {
	if h.marks == nil {
		h.marks = map[mark]string{}
	}
	h.marks[mark{mount.Volume, inVolume(mount, name), what}] = unknown
}

// doubt returns the unknown that any of the aspects of a path turn on, or "".
func (h *History) doubt(mount *kernel.Mount, name string, aspects aspect) string {
	if len(h.marks) == 0 || mount == nil {
		return ""
	}
	for name = inVolume(mount, name); ; name = path.Dir(name) {
		for _, what := range []aspect{existence, ownership, content, invented} {
			if unknown := h.marks[mark{mount.Volume, name, what & aspects}]; unknown != "" {
				return unknown
			}
		}
		if name == "/" {
			return ""
		}
	}
}

func (h *History) ranOpaque(p *Process) {
	if h.opaque == nil {
		h.opaque = map[*kernel.Volume][]kernel.Credentials{}
	}
	same := func(c kernel.Credentials) bool { return c.UID == p.Task.UID && c.Effective == p.Task.Effective }
	for _, mount := range p.Mounts {
		if writers := h.opaque[mount.Volume]; !mount.ReadOnly && !slices.ContainsFunc(writers, same) {
			h.opaque[mount.Volume] = append(slices.Clip(writers), p.Task.Credentials)
		}
	}
}

// locate returns the mount and the resolved path of a name, which need not exist.
func (p *Process) locate(name string) (*kernel.Mount, string) {
	info, denial := p.Task.Forced().Stat(name)
	if denial != nil {
		return denial.Blocker.Mount, denial.Path
	}
	return info.Mount, info.Path
}

func (p *Process) mark(name string, what aspect, unknown string) {
	if unknown == "" {
		return
	}
	if mount, resolved := p.locate(name); mount != nil {
		p.History.add(mount, resolved, what, unknown)
	}
}

// LoseOwnership notes a change of owner or mode that could have been to any file.
func (p *Process) LoseOwnership() {
	for _, mount := range p.Mounts {
		if !mount.ReadOnly {
			p.History.add(mount, mount.Path, ownership, "which files an earlier "+p.Describe()+" changes")
		}
	}
}

// LoseOwnershipOf notes that a file has been given an owner or mode that is not known.
func (p *Process) LoseOwnershipOf(name string) {
	if p.Resolves(name) {
		p.mark(name, ownership, "the owner or mode that "+p.Describe()+" gives to "+name)
	}
}

// Invented notes that a name stands for a copy of something that the model lacks. Nothing is then denied over it.
func (p *Process) Invented(name string) {
	p.LoseOwnershipOf(name)
	if p.Resolves(name) {
		p.mark(name, invented, "what "+p.Describe()+" puts at "+name)
	}
}

// unlisted names the unknown that decides whether a folder holds more than the model has, or is "".
func (p *Process) unlisted(folder kernel.Info) string {
	if folder.Unlisted != "" || folder.Mount == nil {
		return folder.Unlisted
	}
	unknown := "which files an earlier program leaves in " + folder.Path
	if _, denial := p.Task.Forced().Lstat(path.Join(folder.Path, Placeholder)); denial == nil {
		return unknown
	}
	for _, credentials := range p.History.opaque[folder.Mount.Volume] {
		writer := p.Task
		writer.Credentials = credentials
		if denial := writer.Access(folder.Path, kernel.Write); denial == nil || denial.Is(kernel.EROFS) && folder.Mount.Name != "" {
			p.Speculated = true
			return unknown
		}
	}
	return ""
}

// Placeholder is the name of the folder that stands for all that a program
// such as git or tar put into its parent. It holds a file of the same name.
// Since they are real entries, chown -R and fsGroup change them as they would the rest.
const Placeholder = "…"

// Fill puts content whose names are not known into a folder.
func (p *Process) Fill(folder string) Status {
	defer p.annotate(func(d *Denial) { d.MakesFolder = true })()
	inner := folder + "/" + Placeholder
	return p.Try(finding.OpCreate, inner, func(t *kernel.Task) *kernel.Denial {
		if denial := t.Access(folder, kernel.Write|kernel.Execute); denial != nil {
			return denial
		}
		if t.Mkdir(inner, 0o777) == nil {
			t.WriteFile(inner+"/"+Placeholder, kernel.Content{Unknown: true})
		}
		return nil
	})
}

// conjure makes a missing path under a filled folder, as whoever filled it
// would have: if it is not there, the call fails anyway.
func (p *Process) conjure(missing *kernel.Denial, operation finding.Operation) bool {
	admin := p.Task.Forced()
	model := path.Join(missing.Blocker.Path, Placeholder)
	folder, denial := admin.Stat(model)
	file, fileDenial := admin.Stat(path.Join(model, Placeholder))
	below, inside := strings.CutPrefix(missing.Path, strings.TrimSuffix(missing.Blocker.Path, "/")+"/")
	if denial != nil || fileDenial != nil || !inside {
		return false
	}
	admin.Credentials, admin.Actor, admin.Umask = admin.As(folder.UID, folder.GID), folder.Writer, 0
	names, at := strings.Split(below, "/"), missing.Blocker.Path
	for i, name := range names {
		at = path.Join(at, name)
		switch last := i == len(names)-1; {
		case !last || operation == finding.OpEnter:
			admin.Mkdir(at, folder.Mode)
			admin.Mkdir(path.Join(at, Placeholder), folder.Mode)
			conjureFile(admin, path.Join(at, Placeholder, Placeholder), file)
		case operation == finding.OpRead || operation == finding.OpChmod || operation == finding.OpChown:
			conjureFile(admin, at, file)
		}
	}
	return true
}

func conjureFile(admin *kernel.Task, name string, like kernel.Info) {
	admin.WriteFile(name, kernel.Content{Unknown: true})
	admin.Chmod(name, like.Mode)
}

// MayHold reports whether a folder may hold files that the model lacks.
func (p *Process) MayHold(folder kernel.Info) bool { return p.unlisted(folder) != "" }
