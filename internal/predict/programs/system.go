package programs

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"landfall/internal/node/kernel"
	"landfall/internal/predict/dryrun"
)

func systemUtilities() map[string]func(*process) status {
	return map[string]func(*process) status{
		"id": id, "whoami": whoami, "getent": getent, "which": which, "printenv": printenv,
		"useradd": addUser, "groupadd": addGroup, "usermod": modifyUser, "groupmod": modifyGroup,
		"userdel": forgetAccounts("passwd"), "groupdel": forgetAccounts("group"), "chpasswd": accountTool(lockAccounts),
		"adduser": accountTool(addUser), "addgroup": accountTool(addGroup),
		"deluser": accountTool(forgetAccounts("passwd")), "delgroup": accountTool(forgetAccounts("group")),
		"dpkg": dpkg, "dpkg-reconfigure": unknownButForRoot("/usr/sbin/dpkg-reconfigure must be run as root"),
		"sleep usleep pause": func(p *process) status {
			p.Sleep()
			return dryrun.Success
		},
		"hostname":                          hostname,
		"date uname nproc arch uuidgen":     printsSomething,
		"getconf df du free ps tput groups": prints,
		"kill":                              func(p *process) status { return p.Kill(p.Args[1:]) },
		"pgrep pidof mountpoint ldd dpkg-query nslookup dig host tty": answers,
		"pg_isready psql mysql mariadb mysqladmin mariadb-admin redis-cli valkey-cli ldapsearch ssh-keyscan kubectl oc": func(p *process) status {
			p.Wait()
			return answers(p)
		},
		"run-parts": runParts, "ping ping6": ping, "nc netcat ncat": netcat, "sysctl": sysctl, "ip": ip,
		"iptables ip6tables iptables-restore ip6tables-restore iptables-legacy iptables-nft nft tc": privileged(kernel.NetAdmin, "change the network's rules"),
		"tcpdump arping":  privileged(kernel.NetRaw, "open a raw socket"),
		"mount umount":    privileged(kernel.SysAdmin, "mount a file system"),
		"modprobe insmod": privileged(kernel.SysModule, "load a kernel module"),
		"mknod":           privileged(kernel.Mknod, "make a device"),
		"setcap":          setcap,
	}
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
		return printsSomething(p)
	}
	return privileged(kernel.SysAdmin, "set the host name")(p)
}

func ip(p *process) status {
	if verb := parseArgs(p, "").operand(1); among(verb, "add del delete set replace change flush") {
		return privileged(kernel.NetAdmin, "change the network's settings")(p)
	}
	return answers(p)
}

func setcap(p *process) status {
	args := parseArgs(p, "")
	if args.has("v") || len(args.operands) == 0 {
		return answers(p)
	}
	allowed := privileged(kernel.SetFCap, "set a file's capabilities")(p)
	if file, exists := p.Stat(last(args.operands)); !allowed.Failed() && exists && file.Mount.ReadOnly {
		p.Wording = dryrun.Wording{Symptom: "Failed to set capabilities on file '{path}': {error}"}
		_, allowed = p.Create(file.Path, true)
	}
	return allowed
}

// privileged stands in for a program that is of no use without a capability.
func privileged(caps kernel.Caps, action string) func(*process) status {
	return func(p *process) status {
		args := parseArgs(p, "")
		idle := args.has("version help V") || p.Name() == "mount" && len(args.operands) == 0 ||
			p.Name() == "mknod" && args.operand(1) == "p" || p.Name() == "tc" && slices.Contains(p.Args, "show")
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
