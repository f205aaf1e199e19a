package kernel

import (
	"path"
	"strings"

	"landfall/internal/image"
)

// maxLinks is the kernel's MAXSYMLINKS.
const maxLinks = 40

// A dirEntry is a name in a folder, with the entry there if there is one.
type dirEntry struct {
	parent *dirEntry // nil at the root
	path   string
	mount  *Mount
	node   *inode
}

func (p *dirEntry) info() Info {
	return Info{Attributes: p.node.Attributes, Path: p.path, Mount: p.mount}
}

func (p *dirEntry) isMountTop() bool {
	return p.parent == nil || p.parent.mount != p.mount
}

// deny returns a denial of a call on target that this entry blocks.
func (p *dirEntry) deny(errno Errno, target string) *Denial {
	denial := &Denial{Errno: errno, Path: target, Blocker: p.info()}
	switch errno {
	case ENOENT:
		denial.Unknown = p.node.Unlisted
	case EACCES, EPERM:
		denial.Unknown = p.node.Unknown
	default:
	}
	return denial
}

// resolve walks a path. If only the last name is missing, the place has no node.
// If a folder on the way is missing, the denial comes with that folder's place.
func (t *Task) resolve(name string, followLast bool) (*dirEntry, *Denial) {
	root := t.FS.enter(&dirEntry{path: "/", mount: t.FS.root, node: t.FS.root.top})
	if name == "" {
		return nil, &Denial{Errno: ENOENT, Blocker: root.info()}
	}
	at := root
	if !path.IsAbs(name) {
		// The way to the working directory was checked when it was entered.
		var denial *Denial
		at, denial = t.Forced().find(path.Join("/", t.Dir), true)
		if denial != nil {
			return nil, denial
		}
	}
	for links := 0; ; {
		name = strings.TrimLeft(name, "/")
		if name == "" {
			return at, nil
		}
		part, rest, inner := strings.Cut(name, "/")
		next, denial := t.step(at, part)
		if denial != nil {
			denial.Path = path.Join(at.path, name)
			return nil, denial
		}
		switch {
		case next.node == nil && strings.Trim(rest, "/") != "":
			return next, at.deny(ENOENT, path.Join(at.path, name))
		case next.node == nil:
			return next, nil
		case next.node.Kind == image.Symlink && (inner || followLast):
			links++
			if links > maxLinks {
				return nil, next.deny(ELOOP, next.path)
			}
			name = next.node.Link + name[len(part):]
			if path.IsAbs(name) {
				at = root
			}
		case inner && !next.node.IsDir():
			return nil, next.deny(ENOTDIR, path.Join(at.path, name))
		default:
			at, name = next, rest
		}
	}
}

// step looks one name up in a folder.
func (t *Task) step(dir *dirEntry, name string) (*dirEntry, *Denial) {
	if t.FS.OnLookup != nil {
		t.FS.OnLookup(dir.path)
	}
	if denial := t.permits(dir, Execute, ""); denial != nil {
		return nil, denial
	}
	switch {
	case name == ".." && dir.parent != nil:
		return dir.parent, nil
	case name == "." || name == "..":
		return dir, nil
	}
	node, denial := t.FS.child(dir.node, name)
	if denial != nil {
		return nil, denial
	}
	return t.FS.enter(&dirEntry{parent: dir, path: strings.TrimSuffix(dir.path, "/") + "/" + name, mount: dir.mount, node: node}), nil
}

// enter crosses into whatever is mounted on a place.
func (f *FS) enter(at *dirEntry) *dirEntry {
	for {
		mount := f.mounts[mountPoint{at.mount, at.node}]
		if mount == nil {
			return at
		}
		at.mount, at.node = mount, mount.top
	}
}

// find is resolve for an entry that must exist.
func (t *Task) find(name string, followLast bool) (*dirEntry, *Denial) {
	found, denial := t.resolve(name, followLast)
	if denial != nil {
		return nil, denial
	}
	if found.node == nil {
		return nil, found.parent.deny(ENOENT, found.path)
	}
	return found, nil
}

// permits is the kernel's generic_permission: one class of mode bits counts, then capabilities.
func (t *Task) permits(at *dirEntry, want Access, target string) *Denial {
	node := at.node
	granted := node.Mode
	switch {
	case t.UID == node.UID:
		granted >>= 6
	case t.InGroup(node.GID):
		granted >>= 3
	}
	missing := want &^ Access(granted&0o7)
	overridable := node.IsDir() || want&Execute == 0 || node.Mode&0o111 != 0
	readsOnly := want == Read || node.IsDir() && want&Write == 0
	if missing == 0 || t.forced || overridable && t.capable(DACOverride) || readsOnly && t.capable(DACReadSearch) {
		return nil
	}
	denial := at.deny(EACCES, target)
	denial.Wanted = missing
	if overridable {
		denial.Needs = DACOverride
	}
	return denial
}

// writable refuses any change in a read-only mount.
func (t *Task) writable(at *dirEntry, target string) *Denial {
	if at.mount.ReadOnly && !t.forced {
		return at.deny(EROFS, target)
	}
	return nil
}

// owns is the check of calls that only the owner of an entry may make.
func (t *Task) owns(at *dirEntry) *Denial {
	if t.UID == at.node.UID || t.capable(FOwner) {
		return nil
	}
	return at.lacks(FOwner, at.path)
}

func (p *dirEntry) lacks(caps Caps, target string) *Denial {
	denial := p.deny(EPERM, target)
	denial.Needs = caps
	return denial
}

// mayChange is the check for adding a name to its folder, or taking one away.
func (t *Task) mayChange(at *dirEntry) *Denial {
	if denial := t.writable(at.parent, at.path); denial != nil {
		return denial
	}
	return t.permits(at.parent, Write|Execute, at.path)
}

// mayDelete adds the rule of sticky folders.
func (t *Task) mayDelete(at *dirEntry) *Denial {
	if denial := t.mayChange(at); denial != nil {
		return denial
	}
	if dir := at.parent.node; dir.Mode&ModeSticky != 0 && t.UID != dir.UID {
		return t.owns(at)
	}
	return nil
}
