package programs

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"landfall/internal/node/kernel"
	"landfall/internal/predict/dryrun"
)

func systemUtilities() map[string]func(*process) status {
	return map[string]func(*process) status{
		"id": id, "whoami": whoami, "getent": getent, "which": which, "printenv": printenv,
		"useradd adduser groupadd addgroup usermod groupmod userdel deluser groupdel delgroup chpasswd": editAccounts,
		"sleep usleep pause": func(p *process) status {
			p.Wait()
			return dryrun.Success
		},
		"hostname": hostname,
		"date uname nproc arch getconf df du free ps uuidgen tput groups":            prints,
		"expr kill pgrep pidof mountpoint ldd dpkg dpkg-query nslookup dig host tty": answers,
		"pg_isready psql mysql mariadb mysqladmin mariadb-admin redis-cli valkey-cli ldapsearch ssh-keyscan kubectl oc": func(p *process) status {
			p.Wait()
			return answers(p)
		},
		"ping ping6": ping, "nc netcat ncat": netcat, "sysctl": sysctl, "ip": ip,
		"iptables ip6tables iptables-restore ip6tables-restore iptables-legacy iptables-nft nft tc": privileged(kernel.NetAdmin, "change the network's rules"),
		"tcpdump arping":  privileged(kernel.NetRaw, "open a raw socket"),
		"mount umount":    privileged(kernel.SysAdmin, "mount a file system"),
		"modprobe insmod": privileged(kernel.SysModule, "load a kernel module"),
		"mknod":           privileged(kernel.Mknod, "make a device"),
		"setcap":          privileged(kernel.SetFCap, "set a file's capabilities"),
	}
}

func id(p *process) status {
	args := parseArgs(p, "")
	var account dryrun.Account
	var found status
	uid, groups := p.Task.UID, append([]int64{p.Task.GID}, p.Task.Groups...)
	if who := args.operand(0); who != "" {
		if account, found = p.User(who); found.Failed() {
			return found
		} else if found.Unsure() {
			return answers(p)
		}
		uid, groups = account.UID, p.GroupsOf(account)
	}
	switch {
	case args.has("u user") && args.has("n name"):
		if args.operand(0) == "" {
			return whoami(p)
		}
		p.Print(account.Name + "\n")
	case args.has("u user"):
		p.Print(fmt.Sprintln(uid))
	case args.has("g group") && args.has("n name"):
		name, _, _ := p.Group(fmt.Sprint(groups[0]))
		p.Print(cmp.Or(name, dryrun.Unknown) + "\n")
	case args.has("g group"):
		p.Print(fmt.Sprintln(groups[0]))
	case args.has("G groups") && !args.has("n name"):
		others := slices.DeleteFunc(slices.Clone(groups), func(gid int64) bool { return gid == groups[0] })
		p.Print(strings.Trim(fmt.Sprint(append(groups[:1:1], others...)), "[]") + "\n")
	default:
		return prints(p)
	}
	return dryrun.Success
}

func whoami(p *process) status {
	switch account, found := p.Self(); {
	case found.Unsure():
		return answers(p)
	case found.Succeeded():
		p.Print(account.Name + "\n")
		return found
	}
	return missesAccount(p, "{name}: cannot find name for user ID {uid}")
}

// missesAccount ends a look-up of the process's own uid that finds nothing.
func missesAccount(p *process, symptom string) status {
	p.Wording.Symptom = symptom
	result := p.RequireAccount()
	if !result.Failed() { // it was waived
		p.Print(dryrun.Something + "\n")
	}
	return result
}

func getent(p *process) status {
	args := parseArgs(p, "s")
	database, key := args.operand(0), args.operand(1)
	if !among(database, "passwd group") || key == "" || !dryrun.Known(key) {
		return answers(p)
	}
	text := p.Database(database)
	for _, line := range lines(text) {
		if fields := strings.Split(line, ":"); len(fields) > 2 && (fields[0] == key || fields[2] == key) {
			p.Print(line + "\n")
			return dryrun.Success
		}
	}
	switch {
	case !dryrun.Known(text):
		return answers(p)
	case database == "passwd" && key == fmt.Sprint(p.UID()):
		p.Quiet = true
		return missesAccount(p, "getent passwd {uid} finds nothing")
	}
	return status{Code: 2}
}

// editAccounts makes the account files unknown, unless it adds an account with a given id.
func editAccounts(p *process) status {
	args := parseArgs(p, "u g G s d h c k uid gid groups ingroup shell home home-dir gecos comment")
	file, line := "/etc/passwd", dryrun.Unknown
	if strings.Contains(p.Name(), "group") {
		file = "/etc/group"
	}
	p.Wording.Symptom = "{name}: cannot lock " + file + ": {error}"
	if p.Name() == "usermod" {
		if account, found := p.User(last(args.operands)); found.Succeeded() && args.only("u o uid non-unique") && args.get("u uid") == fmt.Sprint(account.UID) {
			return dryrun.Success // "no changes"
		}
	}
	if p.Name() == "groupadd" || p.Name() == "addgroup" {
		if gid := args.get("g gid"); gid != "" && len(args.operands) == 1 {
			line = args.operand(0) + ":x:" + gid + ":"
		}
	}
	out, opened := p.Create(file, strings.Contains(p.Name(), "add"))
	p.PrintTo(out, line+"\n")
	return opened
}

func which(p *process) status {
	return each(parseArgs(p, "").operands, func(name string) status {
		found, exists := p.Search(name, p.Getenv("PATH"))
		if !exists.Failed() {
			p.Print(cmp.Or(found, dryrun.Unknown) + "\n")
		}
		return exists
	})
}

func printenv(p *process) status {
	name := parseArgs(p, "").operand(0)
	value := p.Getenv(name)
	if name == "" || !dryrun.Known(name+value) {
		return answers(p)
	}
	_, set := p.Env[name]
	if set {
		p.Print(value + "\n")
	}
	return dryrun.Truth(set)
}

// ping uses an ICMP socket where the sysctl allows one, and else a raw one.
// BusyBox knows only the second, except as Alpine patches it.
func ping(p *process) status {
	p.Wait()
	p.Wording = dryrun.Wording{Action: "open a raw socket", Symptom: "ping: permission denied (are you root?)"}
	rawOnly := isBusybox(p) && !p.Exists("/etc/alpine-release")
	if p.Task.Permitted.Has(kernel.NetRaw) || !rawOnly && p.Task.PingSocket() == nil {
		return answers(p)
	}
	if allowed := p.Require(kernel.NetRaw); allowed.Failed() {
		return allowed
	}
	return answers(p)
}

func netcat(p *process) status {
	args := parseArgs(p, "p w s e c q i")
	p.Wait()
	if port, err := strconv.Atoi(cmp.Or(args.get("p"), last(args.operands))); err == nil && args.has("l listen") {
		if bound := p.Bind(port); bound.Failed() {
			return bound
		}
	}
	return answers(p)
}

// sysctl writes under /proc/sys, which is read-only unless the container is privileged.
func sysctl(p *process) status {
	args := parseArgs(p, "")
	return each(args.operands, func(setting string) status {
		name, _, sets := strings.Cut(setting, "=")
		if !sets {
			return answers(p)
		}
		// Some releases print the error and exit with 0.
		if !isBusybox(p) {
			p.Wording.Guess = "whether this sysctl exits with an error when it cannot set a key"
		}
		p.Wording.Symptom = "sysctl: error setting key '" + name + "': {error}"
		return p.WriteFile("/proc/sys/"+strings.ReplaceAll(name, ".", "/"), "")
	})
}

func hostname(p *process) status {
	if args := parseArgs(p, "F file"); len(args.operands) == 0 && !args.has("F file") {
		return prints(p)
	}
	return privileged(kernel.SysAdmin, "set the host name")(p)
}

func ip(p *process) status {
	if verb := parseArgs(p, "").operand(1); among(verb, "add del delete set replace change flush") {
		return privileged(kernel.NetAdmin, "change the network's settings")(p)
	}
	return answers(p)
}

// privileged stands in for a program that is of no use without a capability.
func privileged(caps kernel.Caps, action string) func(*process) status {
	return func(p *process) status {
		args := parseArgs(p, "")
		idle := args.has("version help V") || p.Name() == "mount" && len(args.operands) == 0 ||
			p.Name() == "setcap" && args.has("v") || p.Name() == "mknod" && args.operand(1) == "p" || p.Name() == "tc" && slices.Contains(p.Args, "show")
		if idle {
			return answers(p)
		}
		if p.Name() == "modprobe" {
			p.Wording.Guess = "whether the module is loaded already"
		}
		p.Wording.Action = action
		p.Task.Effective |= p.Task.Permitted & caps
		if allowed := p.Require(caps); allowed.Failed() {
			return allowed
		}
		if p.Name() == "mount" {
			p.LoseOwnership()
		}
		return answers(p)
	}
}
