package kernel

import (
	"path"
	"slices"
	"strings"

	"landfall/internal/image"
)

// maxContent bounds what the model remembers of one written file.
const maxContent = 1 << 20

// WriteFile creates a file or replaces what it holds, as the shell's > does.
func (t *Task) WriteFile(name string, content Content) *Denial {
	file, denial := t.openForWriting(name)
	if denial == nil && file.Kind == image.File {
		file.store(content)
	}
	return denial
}

// AppendFile creates a file or adds to it, as the shell's >> does.
func (t *Task) AppendFile(name string, more Content) *Denial {
	file, denial := t.openForWriting(name)
	if denial != nil || file.Kind != image.File || !more.Unknown && len(more.Data) == 0 {
		return denial
	}
	before := Content{Unknown: true}
	if !file.Costly {
		before, denial = t.FS.read(file)
		if denial != nil {
			return denial
		}
	}
	file.store(Content{Data: slices.Concat(before.Data, more.Data), Unknown: before.Unknown || more.Unknown})
	return nil
}

func (n *inode) store(content Content) {
	n.Size, n.Format = int64(len(content.Data)), image.FormatOf(content.Data)
	if content.Unknown || len(content.Data) > maxContent {
		content, n.Size = Content{Unknown: true}, max(n.Size, 1)
	}
	n.entry, n.content, n.Caps, n.Costly = nil, content, image.FileCaps{}, false
}

func (t *Task) openForWriting(name string) (*inode, *Denial) {
	found, denial := t.resolve(name, true)
	switch {
	case denial.Is(ENOENT) && denial.Unknown != "" && found != nil && t.writable(found.parent, denial.Path) != nil:
		return nil, t.writable(found.parent, denial.Path) // whether or not the file is there
	case denial != nil:
		return nil, denial
	case found.node == nil:
		if denial := t.mayCreate(found); denial != nil {
			return nil, denial
		}
		return t.create(found, image.File, 0o666), nil
	case found.node.IsDir():
		return nil, found.deny(EISDIR, found.path)
	}
	if denial := t.mayOpen(found, Write); denial != nil {
		return nil, denial
	}
	if !t.capable(FSetID) {
		found.node.Mode &^= t.privilegeBits(found.node)
	}
	return found.node, nil
}

// mayCreate is mayChange for a new name. In a folder that is not fully known the
// name may be there already, and then no permission is needed.
func (t *Task) mayCreate(at *dirEntry) *Denial {
	denial := t.mayChange(at)
	if denial.Is(EACCES) && denial.Unknown == "" && at.parent.node.Origin != FromSystem {
		denial.Unknown = at.parent.node.Unlisted
	}
	return denial
}

// create adds an entry with no check.
func (t *Task) create(at *dirEntry, kind image.Kind, mode uint32) *inode {
	dir := at.parent.node
	made := Attributes{Kind: kind, Mode: mode &^ t.Umask, UID: t.UID, GID: t.GID, Origin: t.Origin, Writer: t.Actor}
	if dir.Mode&ModeSetGID != 0 {
		made.GID = dir.GID
		if kind == image.Dir {
			made.Mode |= ModeSetGID
		}
	}
	if kind == image.Dir && dir.Unlisted != "" {
		made.Unlisted = dir.Unlisted
		if t.Origin != Written { // the runtime may have found it there, with another owner
			made.Unknown = dir.Unlisted
		}
	}
	node := &inode{Attributes: made}
	dir.set(path.Base(at.path), node)
	return node
}

// vacancy returns the place for a new entry, if the task may put one there.
func (t *Task) vacancy(name string) (*dirEntry, *Denial) {
	if trimmed := strings.TrimRight(name, "/"); trimmed != "" {
		name = trimmed
	}
	found, denial := t.resolve(name, false)
	switch {
	case denial != nil:
		return nil, denial
	case found.node != nil:
		return nil, found.deny(EEXIST, found.path)
	}
	return found, t.mayCreate(found)
}

// Mkdir is mkdir(2). The umask applies to the mode.
func (t *Task) Mkdir(name string, mode uint32) *Denial {
	found, denial := t.vacancy(name)
	if denial == nil {
		t.create(found, image.Dir, mode&0o1777)
	}
	return denial
}

// MkdirAll is mkdir -p. The umask applies to the mode.
func (t *Task) MkdirAll(name string, mode uint32) *Denial {
	for end := 1; end <= len(name); end++ {
		if end < len(name) && name[end] != '/' {
			continue
		}
		denial := t.Mkdir(name[:end], mode)
		if denial.Is(EEXIST) {
			_, denial = t.findDir(name[:end], 0)
		}
		if denial != nil {
			return denial
		}
	}
	return nil
}

// Symlink is symlink(2).
func (t *Task) Symlink(target, name string) *Denial {
	found, denial := t.vacancy(name)
	if denial == nil {
		link := t.create(found, image.Symlink, 0)
		link.Mode, link.Link = 0o777, target
	}
	return denial
}

// Remove deletes a file, a link or an empty folder.
func (t *Task) Remove(name string) *Denial {
	found, denial := t.findForRemoval(name)
	if denial == nil {
		denial = t.mayDelete(found)
	}
	if denial == nil {
		denial = t.removable(found)
	}
	if denial == nil {
		found.parent.node.set(path.Base(found.path), nil)
	}
	return denial
}

// findForRemoval is find for an entry that is to leave its folder.
func (t *Task) findForRemoval(name string) (*dirEntry, *Denial) {
	found, denial := t.resolve(name, false)
	switch {
	case denial != nil:
		return nil, denial
	case found.parent == nil:
		return nil, found.deny(EBUSY, found.path)
	case found.node == nil: // programs look first, so they see this and not EROFS
		return nil, found.parent.deny(ENOENT, found.path)
	}
	return found, nil
}

func (t *Task) removable(at *dirEntry) *Denial {
	if at.isMountTop() {
		return at.deny(EBUSY, at.path)
	}
	names, denial := t.FS.names(at.node)
	if len(names) > 0 {
		return at.deny(ENOTEMPTY, at.path)
	}
	return denial
}

// Rename is rename(2). Between mounts it gives EXDEV, and mv then copies.
func (t *Task) Rename(oldName, newName string) *Denial {
	from, denial := t.findForRemoval(oldName)
	if denial != nil {
		return denial
	}
	to, denial := t.resolve(newName, false)
	switch {
	case denial != nil:
		return denial
	case to.parent == nil:
		return to.deny(EBUSY, to.path)
	case from.parent.mount != to.parent.mount:
		return from.deny(EXDEV, to.path)
	}
	if denial := t.mayRename(from, to); denial != nil || from.node == to.node {
		return denial
	}
	from.parent.node.set(path.Base(from.path), nil)
	to.parent.node.set(path.Base(to.path), from.node)
	return nil
}

func (t *Task) mayRename(from, to *dirEntry) *Denial {
	switch denial := t.writable(from.parent, from.path); {
	case denial != nil || from.node == to.node:
		return denial
	case strings.HasPrefix(to.path, from.path+"/"):
		return from.deny(EINVAL, to.path)
	case strings.HasPrefix(from.path, to.path+"/"):
		return to.deny(ENOTEMPTY, to.path)
	}
	if denial := t.mayDelete(from); denial != nil {
		return denial
	}
	if denial := t.mayReplace(to, from.node.IsDir()); denial != nil {
		return denial
	}
	if from.node.IsDir() && from.parent.node != to.parent.node { // its ".." changes
		if denial := t.permits(from, Write, from.path); denial != nil {
			return denial
		}
	}
	switch {
	case from.isMountTop():
		return from.deny(EBUSY, from.path)
	case to.node != nil:
		return t.removable(to)
	}
	return nil
}

func (t *Task) mayReplace(to *dirEntry, withDir bool) *Denial {
	if to.node == nil {
		return t.mayChange(to)
	}
	switch denial := t.mayDelete(to); {
	case denial != nil || to.node.IsDir() == withDir:
		return denial
	case withDir:
		return to.deny(ENOTDIR, to.path)
	}
	return to.deny(EISDIR, to.path)
}
