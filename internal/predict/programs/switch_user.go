package programs

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"landfall/internal/finding"
	"landfall/internal/node/kernel"
	"landfall/internal/predict/dryrun"
)

// This file has the wrappers that change the credentials.

// identity reads USER or USER:GROUP. A number needs no account.
func identity(p *process, spec string) (account dryrun.Account, groups []int64, known bool) {
	user, group, _ := strings.Cut(spec, ":")
	account, found := p.User(user)
	known = found.Succeeded()
	if known {
		groups = p.GroupsOf(account)
	} else {
		account.UID, known = p.UserID(user)
		account.Home = "/"
	}
	if group != "" && known {
		account.GID, known = p.GroupID(group)
		groups = []int64{account.GID}
	}
	return account, groups, known
}

// become switches to an account and runs a command. If the account is not
// known, the switch needs what any would, and the command is not followed.
func become(p *process, spec string, command []string) status {
	account, groups, known := identity(p, spec)
	if !known {
		const stranger = 65534
		account = dryrun.Account{UID: stranger, GID: stranger}
	}
	if switched := p.Become(account, groups); switched.Failed() {
		return switched
	}
	if !known {
		return unfollowed(p)
	}
	return p.Start(command...)
}

// becomeAtHome is become for a wrapper that also sets HOME.
func becomeAtHome(p *process, spec string, command []string) status {
	account, _, _ := identity(p, spec)
	p.Setenv("HOME", account.Home)
	return become(p, spec, command)
}

// unfollowed is the status of a command that runs as an unknown user.
func unfollowed(p *process) status {
	p.Wait()
	return dryrun.Probably("which user " + p.Name() + " switches to")
}

func stepDown(symptom string, switchTo func(*process, string, []string) status) func(*process) status {
	return func(p *process) status {
		if len(p.Args) < 3 {
			return answers(p)
		}
		p.Wording.Symptom = symptom
		return switchTo(p, p.Args[1], p.Args[2:])
	}
}

func chpst(p *process) status {
	args := parseLeading(p, "u U b e / n l L m d o p f c")
	if !args.has("u") {
		return p.Start(args.operands...)
	}
	return become(p, strings.TrimPrefix(args.get("u"), ":"), args.operands)
}

func chroot(p *process) status {
	args := parseLeading(p, "userspec groups")
	p.Wording = dryrun.Wording{Action: "change its root folder", Symptom: "chroot: cannot change root directory: {error}"}
	if allowed := p.Require(kernel.SysChroot); allowed.Failed() {
		return allowed
	}
	p.Wording = (dryrun.Wording{})
	switch {
	case args.operand(0) != "/":
		return answers(p)
	case args.has("userspec"):
		return become(p, args.get("userspec"), args.from(1))
	}
	return p.Start(args.from(1)...)
}

// setpriv keeps its capabilities while it switches, so that it can hand some on as ambient ones.
func setpriv(p *process) status {
	args := parseLeading(p, "reuid regid ruid euid rgid egid groups inh-caps ambient-caps bounding-set securebits pdeathsig")
	if args.has("d dump") {
		return answers(p)
	}
	account, groups, knownUser := identity(p, args.get("reuid euid"))
	gid, knownGroup := p.GroupID(args.get("regid egid"))
	if args.has("reuid euid") && !knownUser || args.has("regid egid") && !knownGroup {
		return become(p, dryrun.Unknown, nil)
	}
	if !args.has("init-groups") {
		groups = nil
	}
	for group := range strings.SplitSeq(args.get("groups"), ",") {
		if gid, known := p.GroupID(group); known {
			groups = append(groups, gid)
		}
	}
	held := p.Task.Permitted
	step := func(options, call string, change func() status) func() status {
		return func() status {
			if !args.has(options) {
				return dryrun.Success
			}
			p.Wording.Symptom = "setpriv: " + call + " failed: {error}"
			return change()
		}
	}
	switched := inOrder(
		step("regid egid", "setresgid", func() status { return p.SetGID(gid) }),
		step("groups clear-groups init-groups", "setgroups", func() status { return p.SetGroups(groups) }),
		step("reuid euid", "setresuid", func() status { return p.SetUID(account.UID) }),
	)
	if switched.Failed() {
		return switched
	}
	for name := range strings.SplitSeq(args.get("ambient-caps"), ",") {
		if name, raised := strings.CutPrefix(name, "+"); raised {
			p.Task.Ambient |= kernel.CapNamed(strings.TrimPrefix(name, "cap_")) & held
		}
	}
	p.Task.Permitted = held
	p.Task.NoNewPrivs = p.Task.NoNewPrivs || args.has("no-new-privs nnp")
	return p.Start(args.operands...)
}

// escalate makes the process root, as a set-uid program is.
func escalate(p *process, symptom string) status {
	if p.Task.RealUID != 0 && p.Task.NoNewPrivs {
		p.Wording.Symptom = symptom
		if blocked := p.Object(finding.OpEscalate, kernel.Info{}); blocked.Failed() {
			return blocked
		}
	}
	p.Wording.Symptom = ""
	p.Task.UID, p.Task.Permitted, p.Task.Effective = 0, p.Task.Bounding, p.Task.Bounding
	return dryrun.Success
}

func runuser(p *process) status {
	if p.UID() == 0 {
		return su(p)
	}
	p.Wording.Symptom = "runuser: may not be used by non-root users"
	return p.Object(finding.OpRequireRoot, kernel.Info{}).And(unfollowed(p))
}

func su(p *process) status {
	args := parseArgs(p, "c s g G u command shell group user")
	if p.Name() == "runuser" && parseLeading(p, "u user g").has("u user") {
		args = parseLeading(p, "u user g")
		return becomeAtHome(p, args.get("u user"), args.operands)
	}
	operands := slices.DeleteFunc(args.operands, func(arg string) bool { return arg == "-" })
	user, shell := "root", []string{cmp.Or(args.get("s shell"), "sh")}
	if len(operands) > 0 {
		user, operands = operands[0], operands[1:]
	}
	if account, _ := p.User(user); !args.has("s shell") && path.Base(account.Shell) == "bash" {
		shell[0] = account.Shell
	}
	if args.has("c command") {
		shell = append(shell, "-c", args.get("c command"))
	}
	if len(operands) > 0 && operands[0] == "--" {
		operands = operands[1:]
	}
	if p.Program.Mode&kernel.ModeSetUID != 0 || p.Task.NoNewPrivs { // or else it has only what its caller has
		if raised := escalate(p, "su: must be suid to work properly"); raised.Failed() {
			return raised
		}
	}
	p.Wording.Symptom = "{name}: cannot set groups: {error}"
	if args.has("m p preserve-environment") {
		return become(p, user, append(shell, operands...))
	}
	return becomeAtHome(p, user, append(shell, operands...))
}

// sudo is taken to be allowed by sudoers.
func sudo(p *process) status {
	args := parseLeading(p, "u g p C D user group")
	p.Task.UID = p.Task.RealUID // it looks up who called it
	p.Wording.Symptom = "sudo: you do not exist in the passwd database"
	ready := inOrder(p.RequireAccount, func() status {
		return escalate(p, `sudo: The "no new privileges" flag is set, which prevents sudo from running as root.`)
	})
	command := takeVariables(p, args.operands)
	if ready.Failed() || len(command) == 0 {
		return ready
	}
	user := strings.TrimPrefix(cmp.Or(args.get("u user"), "0"), "#")
	p.Wording.Symptom = "sudo: unable to change to root gid: {error}"
	if args.has("E preserve-env") && !args.has("H") {
		return become(p, user, command)
	}
	return becomeAtHome(p, user, command)
}
