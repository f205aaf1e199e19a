package programs

import (
	"maps"
	"slices"
	"strings"

	"landfall/internal/predict/dryrun"
)

// wrappers are the programs that run another.
func wrappers() map[string]func(*process) status {
	return map[string]func(*process) status{
		"tini tini-static docker-init": passThrough("p e", 0), "dumb-init": passThrough("r rewrite", 0),
		"catatonit nohup setsid time": passThrough("", 0), "nice ionice": passThrough("n c adjustment", 0),
		"stdbuf": passThrough("i o e", 0), "timeout": passThrough("s k signal kill-after", 1),
		"numactl": passThrough("", 0), "env": env, "flock": flock,
		"gosu":                   stepDown(`error: failed switching user: {error}`, becomeAtHome),
		"su-exec":                stepDown("", becomeAtHome),
		"setuidgid s6-setuidgid": stepDown("", become),
		"setuser":                stepDown(pythonError, becomeAtHome),
		"my_init":                myInit, "runsvdir": runsvdir, "start-stop-daemon": startStopDaemon,
		"setpriv": setpriv, "chroot": chroot, "chpst": chpst, "su": su, "runuser": runuser, "sudo": sudo,
	}
}

// passThrough runs the command that follows its options and some operands of its own.
func passThrough(valued string, operands int) func(*process) status {
	return func(p *process) status { return p.Start(parseLeading(p, valued).from(operands)...) }
}

func env(p *process) status {
	args := parseLeading(p, "u C S unset chdir")
	command := append(strings.Fields(args.get("S")), args.operands...)
	if args.has("i ignore-environment") {
		p.Env = map[string]string{}
	}
	for _, name := range args.all("u unset") {
		p.Setenv(name, "")
		delete(p.Env, name)
	}
	if folder := args.get("C chdir"); folder != "" {
		p.Task.Dir = p.Abs(folder)
	}
	command = takeVariables(p, command)
	if len(command) > 0 {
		return p.Start(command...)
	}
	for _, name := range slices.Sorted(maps.Keys(p.Env)) {
		p.Print(name + "=" + p.Env[name] + "\n")
	}
	if p.UnknownVariables {
		return prints(p)
	}
	return dryrun.Success
}

// flock always gets its lock. It opens the file only to read, if it is there.
func flock(p *process) status {
	args := parseLeading(p, "w E timeout")
	file, command := args.operand(0), args.from(1)
	if len(command) == 0 {
		return dryrun.Success // the operand is a descriptor
	}
	if !p.Exists(file) {
		p.Wording.Symptom = "flock: cannot open lock file {path}: {error}"
		if _, opened := p.Create(file, true); opened.Failed() {
			return opened
		}
	}
	if command[0] == "-c" {
		return p.Start(append([]string{"sh"}, command...)...)
	}
	return p.Start(command...)
}

// takeVariables sets the NAME=VALUE words that a command starts with, and returns the rest.
func takeVariables(p *process, command []string) []string {
	for ; len(command) > 0 && strings.Contains(command[0], "="); command = command[1:] {
		name, value, _ := strings.Cut(command[0], "=")
		p.Setenv(name, value)
	}
	return command
}
