package programs

import (
	"cmp"
	"path"
	"strconv"
	"strings"

	"landfall/internal/finding"
	"landfall/internal/node/kernel"
	"landfall/internal/predict/dryrun"
)

// A need is one thing that a program asks of the kernel, or insists on.
type need struct {
	// subject is a template such as "${dir}/dump.rdb", or "@name" for each value
	// of a setting. There is no need where it comes out empty.
	subject string
	act     func(in *instance, subject string) status
	wording dryrun.Wording
	// only and except name a setting that turns the need on, or off.
	only, except string
	rootOnly     bool
}

func (n need) meet(in *instance) status {
	if n.only != "" && !in.enabled(n.only) || n.except != "" && (in.enabled(n.except) || !dryrun.Known(in.get(n.except))) || n.rootOnly && in.UID() != 0 {
		return dryrun.Success
	}
	subjects := []string{in.expand(n.subject)}
	if name, every := strings.CutPrefix(n.subject, "@"); every {
		subjects = in.all(name)
	}
	if folder := in.mountedDefault(n.subject); folder != "" {
		subjects = []string{folder}
		n.wording.Guess = cmp.Or(n.wording.Guess, "whether the unread part of its configuration names another place")
	}
	for _, subject := range subjects {
		if subject == "" || !dryrun.Known(subject) {
			continue
		}
		in.Wording = n.wording
		if met := n.act(in, subject); met.Failed() {
			return met
		}
	}
	return dryrun.Success
}

// mountedDefault returns the built-in folder that unread configuration has put in doubt, if
// the pod mounts a writable volume just there. That is seldom done for a default that was moved.
func (in *instance) mountedDefault(template string) string {
	if !in.incomplete || dryrun.Known(in.expand(template)) {
		return ""
	}
	asBuilt := *in
	asBuilt.incomplete = false
	folder := asBuilt.expand(template)
	if info, exists := in.Stat(folder); !exists || info.Mount.Name == "" || info.Mount.ReadOnly || info.Mount.Path != info.Path {
		return ""
	}
	return folder
}

// says gives the program's error text, as dryrun.Wording takes it.
func (n need) says(symptom string) need { n.wording.Symptom = symptom; return n }

func (n need) fixedBy(remedy string) need { n.wording.Remedy = remedy; return n }

// limps marks a need without which the program keeps running, but is of no use.
func (n need) limps() need { n.wording.Effect = dryrun.Limps; return n }

// dependsOn names an unknown that decides whether the program has the need.
func (n need) dependsOn(unknown string) need { n.wording.Guess = unknown; return n }

// unconfirmed marks a need that no run, source or report has shown, so that it gives only a warning.
func (n need) unconfirmed() need {
	return n.dependsOn("whether the program really stops without this, which has not been confirmed")
}

func (n need) when(setting string) need { n.only = setting; return n }

func (n need) unless(setting string) need { n.except = setting; return n }

func (n need) asRoot() need { n.rootOnly = true; return n }

// binds listens on a port, an address with one, or a URL.
func binds(address string) need {
	return need{subject: address, act: func(in *instance, address string) status {
		return each(strings.Split(address, ","), func(address string) status {
			if port, err := strconv.ParseUint(strings.TrimSuffix(strings.Trim(address[strings.LastIndex(address, ":")+1:], "/ "), "/tcp"), 10, 16); err == nil {
				return in.Bind(int(port))
			}
			return dryrun.Success
		})
	}}
}

func reads(file string) need {
	return need{subject: file, act: func(in *instance, file string) status { return in.Open(file) }}
}

// writes opens a file such as a log, and makes it if it is missing.
func writes(file string) need {
	return need{subject: file, act: func(in *instance, file string) status {
		out, opened := in.Create(file, true)
		in.PrintTo(out, dryrun.Unknown+"\n")
		return opened
	}}
}

// writesIn makes files in a folder that must be there.
func writesIn(folder string) need {
	return need{subject: folder, act: func(in *instance, folder string) status { return in.WriteIn(folder) }}
}

// creates makes a file, such as a socket, that is gone when the program ends.
func creates(file string) need {
	return need{subject: file, act: func(in *instance, file string) status { return in.WriteIn(path.Dir(file)) }}
}

// keeps makes a folder if it is missing, and fills it with the program's data.
func keeps(folder string) need {
	return need{subject: folder, act: func(in *instance, folder string) status {
		return inOrder(func() status { return in.MkdirAll(folder, 0o777) }, func() status { return in.Fill(folder) })
	}}
}

// owns insists that a file or folder belongs to the process.
func owns(name string) need {
	return need{subject: name, act: func(in *instance, name string) status {
		if info, exists := in.Stat(name); exists && info.UID != in.UID() {
			return orMend(in.Object(finding.OpRequireOwner, info), func() { in.Task.Forced().Chown(name, in.UID(), kernel.Keep) })
		}
		return dryrun.Success
	}}
}

// orMend puts a file right where an objection to it was waived, so that it is not reported again in other words.
func orMend(objection status, mend func()) status {
	if objection.Succeeded() {
		mend()
	}
	return objection
}

// private insists that a file or folder has none of the bits.
func private(name string, forbidden uint32) need {
	return need{subject: name, act: func(in *instance, name string) status {
		if info, exists := in.Stat(name); exists && info.Mode&forbidden != 0 {
			return orMend(in.Object(finding.OpRequireMode, info), func() { in.Task.Forced().Chmod(name, info.Mode&^forbidden) })
		}
		return dryrun.Success
	}}
}

// hasAccount insists on a line in /etc/passwd.
func hasAccount() need {
	return need{subject: "-", act: func(in *instance, _ string) status { return in.RequireAccount() }}
}

// requires makes a call that takes capabilities.
func requires(caps kernel.Caps, action string) need {
	return need{subject: "-", wording: dryrun.Wording{Action: action}, act: func(in *instance, _ string) status { return in.Require(caps) }}
}

func chroots(setting string) need {
	return requires(kernel.SysChroot, "change its root folder").when(setting)
}

// becomes switches to the account, and to the setting "group" if there is one,
// with setgroups, setgid and setuid.
func becomes(user string) need { return switchesTo(user, true) }

// takesUID is becomes for a program that minds only if setuid fails.
func takesUID(user string) need {
	return need{subject: user, rootOnly: true, act: func(in *instance, user string) status {
		account, groups, known := in.account(user)
		if !known {
			return dryrun.Success
		}
		in.Task.SetGroups(groups)
		in.Task.SetGID(account.GID)
		return in.SetUID(account.UID)
	}}
}

// becomesLoosely is becomes for a program that does not mind if setgroups fails.
func becomesLoosely(user string) need { return switchesTo(user, false) }

func switchesTo(user string, strict bool) need {
	return need{subject: user, act: func(in *instance, user string) status {
		account, groups, known := in.account(user)
		if !known {
			in.needs = nil // nothing after this can be judged
			return dryrun.Success
		}
		if strict {
			return in.Become(account, groups)
		}
		in.Task.SetGroups(groups)
		return inOrder(func() status { return in.SetGID(account.GID) }, func() status { return in.SetUID(account.UID) })
	}}
}

func (in *instance) account(user string) (account dryrun.Account, groups []int64, known bool) {
	account, groups, known = identity(in.process, strings.TrimPrefix(user, "#"))
	if group := strings.TrimPrefix(in.get("group"), "#"); known && group != "" {
		account.GID, known = in.GroupID(group)
	}
	return account, groups, known
}

// gives hands a file or folder to the account that the program is about to become.
func gives(name, user string) need {
	return need{subject: name, rootOnly: true, act: func(in *instance, name string) status {
		account, _, known := in.account(in.expand(user))
		if info, exists := in.Stat(name); !known || !exists || info.UID == account.UID {
			return dryrun.Success
		}
		return in.Chown(name, account.UID, kernel.Keep, true)
	}}
}

// does is a need with logic of its own.
func does(subject string, act func(in *instance, subject string) status) need {
	return need{subject: subject, act: act}
}
