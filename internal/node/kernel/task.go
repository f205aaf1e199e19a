// Package kernel is the one model of what Linux lets a process do: credentials
// and capabilities, a file system of an image under mounts, and the system calls
// that check one against the other.
//
// A Task makes calls, and each returns nil or a Denial that says what stood in the
// way. Changes are kept in memory, over the image, which is never changed.
// Nothing here touches the host, and nothing is safe for concurrent use.
package kernel

import "slices"

// Credentials are a process's ids and capabilities. They may be copied freely;
// Groups is replaced, never changed in place.
type Credentials struct {
	UID, GID           int64 // effective: these decide access
	RealUID, RealGID   int64
	SavedUID, SavedGID int64
	Groups             []int64 // supplementary, sorted

	Effective, Permitted, Inheritable, Bounding, Ambient Caps

	NoNewPrivs bool
	KeepCaps   bool // PR_SET_KEEPCAPS
}

// As returns the credentials with every user and group id set, and no check made.
func (c Credentials) As(uid, gid int64) Credentials {
	c.UID, c.RealUID, c.SavedUID = uid, uid, uid
	c.GID, c.RealGID, c.SavedGID = gid, gid, gid
	return c
}

// InGroup reports whether gid is the group of the process or a supplementary one.
func (c Credentials) InGroup(gid int64) bool {
	return c.GID == gid || slices.Contains(c.Groups, gid)
}

// Network holds the settings of a network namespace that decide what needs a capability.
type Network struct {
	UnprivilegedPortStart int
	PingGroups            [2]int64 // the first and last gid that may open an ICMP socket
}

// A Task is a process. A copy of it is a fork: the two share only the file system.
type Task struct {
	Credentials
	FS      *FS
	Network Network
	Dir     string // the working directory, with no links in it
	Umask   uint32
	MaxID   int64 // the last uid and gid that its user namespace maps; 0 means all

	// Actor is the caller's own tag. Entries that this task creates carry it as Info.Writer.
	Actor any
	// Origin is given to the entries that this task creates.
	Origin Origin

	forced bool
}

// Forced returns a fork whose calls pass every check of permission, read-only
// mounts included. It serves to look at files, and to go on as if a denial had been cured.
func (t *Task) Forced() *Task {
	fork := *t
	fork.forced = true
	return &fork
}

// Require is the check of any call that needs capabilities and nothing else, such as chroot(2).
func (t *Task) Require(caps Caps) *Denial {
	if t.capable(caps) {
		return nil
	}
	return &Denial{Errno: EPERM, Needs: caps &^ t.Effective}
}

func (t *Task) capable(caps Caps) bool {
	return t.forced || t.Effective.Has(caps)
}

func (t *Task) mapped(ids ...int64) *Denial {
	if t.MaxID > 0 && !t.forced && slices.Max(append(ids, 0)) > t.MaxID {
		return &Denial{Errno: EINVAL}
	}
	return nil
}

// SetUID is setresuid(2) with one id, which is how programs step down for good.
func (t *Task) SetUID(uid int64) *Denial {
	if denial := t.mayBecome(uid, SetUID, t.UID, t.RealUID, t.SavedUID); denial != nil {
		return denial
	}
	hadRoot := t.UID == 0 || t.RealUID == 0 || t.SavedUID == 0
	if hadRoot && uid != 0 {
		t.Ambient = 0
		if !t.KeepCaps {
			t.Permitted, t.Effective = 0, 0
		}
	}
	if t.UID == 0 && uid != 0 {
		t.Effective = 0
	} else if t.UID != 0 && uid == 0 {
		t.Effective = t.Permitted
	}
	t.UID, t.RealUID, t.SavedUID = uid, uid, uid
	return nil
}

// SetGID is setresgid(2) with one id.
func (t *Task) SetGID(gid int64) *Denial {
	if denial := t.mayBecome(gid, SetGID, t.GID, t.RealGID, t.SavedGID); denial != nil {
		return denial
	}
	t.GID, t.RealGID, t.SavedGID = gid, gid, gid
	return nil
}

func (t *Task) mayBecome(id int64, needs Caps, held ...int64) *Denial {
	if denial := t.mapped(id); denial != nil || slices.Contains(held, id) {
		return denial
	}
	return t.Require(needs)
}

// SetGroups is setgroups(2), which needs SETGID even to change nothing.
func (t *Task) SetGroups(groups []int64) *Denial {
	if denial := t.Require(SetGID); denial != nil {
		return denial
	}
	if denial := t.mapped(slices.Clone(groups)...); denial != nil {
		return denial
	}
	t.Groups = slices.Compact(slices.Sorted(slices.Values(groups)))
	return nil
}

// Bind is bind(2) to a TCP or UDP port.
func (t *Task) Bind(port int) *Denial {
	if port == 0 || port >= t.Network.UnprivilegedPortStart || t.capable(NetBindService) {
		return nil
	}
	return &Denial{Errno: EACCES, Needs: NetBindService}
}

// PingSocket opens an ICMP datagram socket. A raw socket is Require(NetRaw).
func (t *Task) PingSocket() *Denial {
	allowed := func(gid int64) bool { return t.Network.PingGroups[0] <= gid && gid <= t.Network.PingGroups[1] }
	if t.forced || allowed(t.GID) || slices.ContainsFunc(t.Groups, allowed) {
		return nil
	}
	return &Denial{Errno: EACCES}
}
