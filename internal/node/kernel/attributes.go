package kernel

import "landfall/internal/image"

// Keep is the uid or gid that Chown leaves as it is.
const Keep = -1

// Chmod is chmod(2).
func (t *Task) Chmod(name string, mode uint32) *Denial {
	found, denial := t.findForChange(name, true)
	if denial == nil {
		denial = t.owns(found)
	}
	if denial != nil {
		return denial
	}
	if !t.InGroup(found.node.GID) && !t.capable(FSetID) {
		mode &^= ModeSetGID
	}
	found.node.Mode = mode & 0o7777
	return nil
}

// Chown is chown(2). Anyone but the owner needs CHOWN, even to change nothing.
func (t *Task) Chown(name string, uid, gid int64) *Denial {
	return t.chown(name, uid, gid, true)
}

// Lchown is Chown, but changes a symlink itself.
func (t *Task) Lchown(name string, uid, gid int64) *Denial {
	return t.chown(name, uid, gid, false)
}

func (t *Task) chown(name string, uid, gid int64, follow bool) *Denial {
	found, denial := t.findForChange(name, follow)
	if denial != nil {
		return denial
	}
	if t.mapped(uid, gid) != nil {
		return found.deny(EINVAL, found.path)
	}
	node := found.node
	isOwner := t.UID == node.UID
	mayGiveUser := uid == Keep || isOwner && uid == node.UID
	mayGiveGroup := gid == Keep || isOwner && (gid == node.GID || t.InGroup(gid))
	if (!mayGiveUser || !mayGiveGroup) && !t.capable(Chown) {
		return found.lacks(Chown, found.path)
	}
	lost := t.privilegeBits(node)
	if lost != 0 { // clearing them is a chmod
		if denial := t.owns(found); denial != nil {
			return denial
		}
	}
	if uid != Keep {
		node.UID = uid
		node.Unknown = "" // only CHOWN or the owner gets here, so whatever the guess was, it is settled
	}
	if gid != Keep {
		node.GID = gid
	}
	if lost != 0 && !t.InGroup(node.GID) && !t.capable(FSetID) {
		lost |= ModeSetGID
	}
	node.Mode &^= lost
	node.Caps = image.FileCaps{}
	return nil
}

// privilegeBits returns the set-uid and set-gid bits that a file loses when this task changes it.
func (t *Task) privilegeBits(node *inode) uint32 {
	if node.IsDir() {
		return 0
	}
	if node.Mode&0o010 != 0 || !t.InGroup(node.GID) && !t.capable(FSetID) {
		return node.Mode & (ModeSetUID | ModeSetGID)
	}
	return node.Mode & ModeSetUID
}

// Touch does what touch(1) does: it creates a file, or sets the times of an entry
// to now, which its owner may do even without permission to write.
func (t *Task) Touch(name string) *Denial {
	found, denial := t.findForChange(name, true)
	switch {
	case denial.Is(ENOENT):
		return t.AppendFile(name, Content{})
	case denial != nil:
		return denial
	case t.owns(found) == nil:
		return nil
	}
	return t.permits(found, Write, found.path)
}

func (t *Task) findForChange(name string, follow bool) (*dirEntry, *Denial) {
	found, denial := t.find(name, follow)
	if denial != nil {
		return nil, denial
	}
	return found, t.writable(found, found.path)
}
