package dryrun

import (
	"slices"
	"strconv"
	"strings"

	"github.com/moby/sys/user"

	"landfall/internal/finding"
	"landfall/internal/node/kernel"
)

// An Account is a line of /etc/passwd.
type Account struct {
	Name, Home, Shell string
	UID, GID          int64
}

// Database returns the text of "passwd" or "group" as the C library would read
// it now: entry scripts add to these files, or replace them with nss_wrapper.
func (p *Process) Database(name string) string {
	file := "/etc/" + name
	if wrapped := p.Env["NSS_WRAPPER_"+strings.ToUpper(name)]; wrapped != "" && p.Env["LD_PRELOAD"] != "" {
		file = wrapped
	} else if !p.Exists(file) {
		return ""
	}
	return p.Peek(file)
}

// notFound is the status of a look-up that found nothing in the known part of a text.
func notFound(database, text string) Status {
	if !Known(text) {
		return Unsure("what /etc/" + database + " holds by then")
	}
	return Failure
}

// User looks up an account by name or number.
func (p *Process) User(who string) (Account, Status) {
	text := p.Database("passwd")
	users, _ := user.ParsePasswdFilter(strings.NewReader(text), func(u user.User) bool {
		return u.Name == who || strconv.Itoa(u.Uid) == who && Known(u.Name)
	})
	if len(users) == 0 {
		return Account{}, notFound("passwd", text+who)
	}
	u := users[0]
	return Account{Name: u.Name, Home: u.Home, Shell: u.Shell, UID: int64(u.Uid), GID: int64(u.Gid)}, Success
}

// Self looks up the account of the process.
func (p *Process) Self() (Account, Status) { return p.User(strconv.FormatInt(p.Task.UID, 10)) }

// Group looks up a group by name or number.
func (p *Process) Group(which string) (name string, gid int64, status Status) {
	text := p.Database("group")
	groups, _ := user.ParseGroupFilter(strings.NewReader(text), func(g user.Group) bool {
		return g.Name == which || strconv.Itoa(g.Gid) == which && Known(g.Name)
	})
	if len(groups) == 0 {
		return "", 0, notFound("group", text+which)
	}
	return groups[0].Name, int64(groups[0].Gid), Success
}

// UserID returns the uid that a name or number stands for.
func (p *Process) UserID(who string) (int64, bool) {
	if uid, err := strconv.ParseUint(who, 10, 32); err == nil {
		return int64(uid), true
	}
	account, status := p.User(who)
	return account.UID, status.Succeeded()
}

// GroupID returns the gid that a name or number stands for.
func (p *Process) GroupID(which string) (int64, bool) {
	if gid, err := strconv.ParseUint(which, 10, 32); err == nil {
		return int64(gid), true
	}
	_, gid, status := p.Group(which)
	return gid, status.Succeeded()
}

// GroupsOf returns the groups that initgroups(3) gives an account.
func (p *Process) GroupsOf(account Account) []int64 {
	groups, _ := user.ParseGroupFilter(strings.NewReader(p.Database("group")), func(g user.Group) bool {
		return slices.Contains(g.List, account.Name)
	})
	gids := []int64{account.GID}
	for _, group := range groups {
		gids = append(gids, int64(group.Gid))
	}
	return gids
}

// RequireAccount fails as a program does that cannot find its own uid.
func (p *Process) RequireAccount() Status {
	if _, status := p.Self(); status.Failed() {
		return p.Object(finding.OpLookUpUser, kernel.Info{})
	}
	return Success
}

// SetGroups replaces the supplementary groups.
func (p *Process) SetGroups(groups []int64) Status {
	return p.tryCall(finding.OpSetGroups, func(t *kernel.Task) *kernel.Denial { return t.SetGroups(groups) })
}

// SetGID switches to a group for good.
func (p *Process) SetGID(gid int64) Status {
	return p.tryCall(finding.OpSetGroups, func(t *kernel.Task) *kernel.Denial { return t.SetGID(gid) })
}

// SetUID switches to a user for good.
func (p *Process) SetUID(uid int64) Status {
	defer p.annotate(func(d *Denial) { d.Wanted = uid })()
	return p.tryCall(finding.OpSetUser, func(t *kernel.Task) *kernel.Denial { return t.SetUID(uid) })
}

// Become steps down in the usual order: the groups, the gid, then the uid.
func (p *Process) Become(account Account, groups []int64) Status {
	if status := p.SetGroups(groups); status.Failed() {
		return status
	}
	if status := p.SetGID(account.GID); status.Failed() {
		return status
	}
	return p.SetUID(account.UID)
}
