package node

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"

	"github.com/moby/sys/user"

	"landfall/internal/node/kernel"
)

const (
	passwdPath = "/etc/passwd"
	groupPath  = "/etc/group"
)

// accounts are the image's own. A volume mounted over these files does not change them.
type accounts struct {
	passwd, group accountFile
	users         []user.User
	groups        []user.Group
}

type accountFile struct {
	kernel.Attributes
	text []byte
}

func (p *Process) readAccounts(ctx context.Context) {
	if p.Image == nil {
		return
	}
	root := kernel.NewFS(ctx, p.Image).Admin(kernel.FromSystem)
	a := &p.accounts
	var passwdErr, groupErr error
	a.passwd, passwdErr = readAccountFile(root, passwdPath)
	if passwdErr == nil {
		a.users, passwdErr = user.ParsePasswd(bytes.NewReader(a.passwd.text))
	}
	a.group, groupErr = readAccountFile(root, groupPath)
	if groupErr == nil {
		a.groups, groupErr = user.ParseGroup(bytes.NewReader(a.group.text))
	}
	if passwdErr != nil {
		p.unreadable(passwdErr)
	} else if groupErr != nil {
		p.unreadable(groupErr)
	}
}

func readAccountFile(root *kernel.Task, name string) (accountFile, error) {
	content, denial := root.ReadFile(name)
	switch {
	case root.FS.Err() != nil:
		return accountFile{}, root.FS.Err()
	case denial.Is(kernel.ENOENT):
		return accountFile{}, nil
	case denial != nil:
		return accountFile{}, errors.New(denial.String())
	case content.Unknown:
		return accountFile{}, fmt.Errorf("%s is not a text file of a usual size", name)
	}
	info, _ := root.Stat(name)
	return accountFile{Attributes: info.Attributes, text: content.Data}, nil
}

func (a *accounts) userWhere(matches func(user.User) bool) *user.User {
	if at := slices.IndexFunc(a.users, matches); at >= 0 {
		return &a.users[at]
	}
	return nil
}

func (a *accounts) userWithID(uid int64) *user.User {
	return a.userWhere(func(u user.User) bool { return int64(u.Uid) == uid })
}

func (a *accounts) groupName(gid int64) string {
	if at := slices.IndexFunc(a.groups, func(g user.Group) bool { return int64(g.Gid) == gid }); at >= 0 {
		return a.groups[at].Name
	}
	return ""
}

// addAccounts mounts the copies of passwd and group in which CRI-O gives unknown ids a line.
func (p *Process) addAccounts() {
	uid, gid := p.User.Value, p.Group.Value
	if p.Pod.Runtime.addsPasswdLine && p.accounts.userWithID(uid) == nil {
		home, _ := p.Getenv("HOME")
		if p.extendAccounts(passwdPath, p.accounts.passwd, fmt.Sprintf("%d:x:%d:0:%d user:%s:/sbin/nologin\n", uid, uid, uid, home)) {
			p.User.Why = append(p.User.Why, remark("%s adds a line for this uid to /etc/passwd", p.Pod.Runtime.Name))
		}
	}
	if p.Pod.Runtime.addsGroupLine && p.accounts.groupName(gid) == "" {
		p.extendAccounts(groupPath, p.accounts.group, fmt.Sprintf("%d:x:%d:\n", gid, gid))
	}
}

// extendAccounts leaves alone a file that is mounted over, or that the process could add the line to itself.
func (p *Process) extendAccounts(name string, file accountFile, line string) bool {
	covered := slices.ContainsFunc(p.Mounts, func(m Mount) bool { return m.Path == name || m.Path == path.Dir(name) })
	writable := file.Mode&0o022 != 0 || file.UID == p.User.Value && file.Mode&0o200 != 0
	if covered || writable || len(file.text) == 0 {
		return false
	}
	text := slices.Concat(bytes.TrimSuffix(file.text, []byte("\n")), []byte("\n"+line))
	p.Mounts = append(p.Mounts, Mount{Path: name, Volume: singleFile(file.Attributes, kernel.Content{Data: text})})
	return true
}
