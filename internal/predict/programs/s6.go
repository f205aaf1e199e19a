package programs

import (
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"landfall/internal/finding"
	"landfall/internal/node/kernel"
	"landfall/internal/predict/dryrun"
)

// This file has s6-overlay, the /init of linuxserver.io's images and many more.

const s6Variables = "/run/s6/container_environment"

// s6Utilities are what its own scripts, and those written for it, are made of.
func s6Utilities() map[string]func(*process) status {
	return map[string]func(*process) status{
		"s6-overlay-suexec": s6Init, "s6-overlay-stat": s6Stat, "s6-chown": s6Chown, "printcontenv": printenv,
		"s6-mkdir": mkdir, "s6-chmod": chmod, "s6-ln": ln, "s6-grep": grep, "s6-linkname": readlink,
		"s6-mount":                 privileged(kernel.SysAdmin, "mount a file system"),
		"s6-notifyoncheck":         passThrough("3 s T t w n c", 0),
		"with-contenv":             passThrough("", 0),
		"s6-svc s6-svwait s6-svok": answers,
		"s6-rmrf": func(p *process) status {
			p.Args = append([]string{p.Args[0], "-rf"}, p.Args[1:]...)
			return remove(p)
		},
	}
}

// s6Init starts version 3. Its arguments are a script to run first, as root if its set-uid bit
// has worked, an empty word, the script of the next stage, and the container's command.
func s6Init(p *process) status {
	end := slices.Index(p.Args, "")
	if end < 2 || end+2 > len(p.Args) {
		return p.Opaque()
	}
	if p.Task.Effective.Has(kernel.SysAdmin) && p.Task.Access("/run", kernel.Write) != nil {
		return p.Opaque() // it can mount a /run of its own
	}
	first := *p
	if p.UID() == 0 {
		p.Wording.Symptom = "s6-overlay-suexec: fatal: unable to setgid to root: {error}"
		first.Wording = p.Wording
		if raised := first.SetGID(0); raised.Failed() {
			return raised
		}
	}
	for name, id := range map[string]int64{"UID": p.Task.RealUID, "EUID": p.UID(), "GID": p.Task.GID, "EGID": p.Task.GID} {
		first.Setenv(name, strconv.FormatInt(id, 10))
	}
	prepared := first.Start(strings.TrimSpace(p.Args[1]))
	if run, exists := p.Stat("/run"); prepared.Code == 100 && len(prepared.Causes) == 0 && exists {
		p.Wording = dryrun.Wording{
			Symptom: "preinit: fatal: /run belongs to uid 0 instead of {uid}",
			Remedy:  "mount an emptyDir at /run, and have an init container give it to the container's uid",
		}
		prepared = orMend(p.Object(finding.OpRequireOwner, run), func() { p.Task.Forced().Chown("/run", p.Task.RealUID, kernel.Keep) })
	}
	if prepared.Failed() || len(prepared.Causes) > 0 {
		return prepared
	}
	if uid := p.Task.RealUID; uid != p.UID() {
		p.Task.SetUID(uid)
	}
	return s6Services(p, p.Args[end+2:])
}

// isOldS6Init knows the /init of versions 1 and 2, which is written in execline.
func isOldS6Init(p *process) bool {
	return p.Program.Path == "/init" && p.Exists("/etc/s6/init/init-stage1")
}

func oldS6Init(p *process) status {
	if helper, _ := p.Stat("/bin/s6-overlay-preinit"); helper.Mode&kernel.ModeSetUID != 0 && !p.Task.NoNewPrivs && p.UID() != 0 {
		return p.Opaque() // what that may do as root differs from release to release
	}
	for _, file := range slices.Concat(entries(p, "/etc/cont-init.d"), p.Glob("/etc/services.d/*/run", false)) {
		p.Task.Forced().Chmod(file, 0o755) // it runs copies, and makes them executable
	}
	return s6Services(p, p.Args[1:])
}

// s6Services is the second stage: the old kind of hooks, the user's bundle, the old kind of services, and the command.
func s6Services(p *process, command []string) status {
	p.Wording = dryrun.Wording{Symptom: "s6-mkdir: warning: unable to mkdir {path}: {error}"}
	if made := p.MkdirAll(s6Variables, 0o755); made.Failed() {
		return made
	}
	halts := p.Getenv("S6_BEHAVIOUR_IF_STAGE2_FAILS") == "2"
	stage := p.Site.Step(0)
	p.Site = stage
	if hook := strings.Fields(p.Getenv("S6_STAGE2_HOOK")); len(hook) > 0 {
		p.Start(hook...)
		importVariables(p, s6Variables, true)
	}
	for i, hook := range entries(p, "/etc/cont-init.d") {
		p.Site = stage.Step(2 + i)
		ended := runHooks(p, []string{hook}, s6Variables)
		if halts && !ended.Succeeded() {
			return ended
		}
		ended.Ignored()
	}
	p.Site = stage.Step(0)
	bundle := &s6Bundle{process: p, seen: map[string]bool{}}
	from := len(p.Denials)
	up := bundle.bringUp("user")
	if !halts {
		outlived(p.Denials[from:]) // what depends on a oneshot that fails is never started
	}
	switch {
	case up.Succeeded():
	case halts:
		return up
	default:
		return beside(p, up, command)
	}
	p.Site = stage.Step(1)
	return beside(p, supervise(p, append(bundle.services, serviceFolders(p, "/etc/services.d")...)), command)
}

// An s6Bundle runs the oneshots of s6-rc's definitions, each after what it depends on, and collects the longruns.
type s6Bundle struct {
	*process
	seen     map[string]bool
	oneshots int
	services []service
}

func (b *s6Bundle) bringUp(name string) status {
	defer b.Descend()()
	if b.seen[name] {
		return dryrun.Success
	}
	b.seen[name] = true
	home := "/etc/s6-overlay/s6-rc.d/" + name
	for _, other := range slices.Concat(b.listed(home+"/dependencies"), b.listed(home+"/contents"), b.listed("/etc/s6-overlay/user-bundles.d/"+name+"/contents")) {
		if up := b.bringUp(other); !up.Succeeded() {
			return up
		}
	}
	switch strings.TrimSpace(b.Peek(home + "/type")) {
	case "longrun":
		b.Task.Forced().Chmod(home+"/run", 0o755) // it runs a copy, and makes that executable
		b.services = append(b.services, serviceIn(b.process, home))
	case "oneshot":
		var command []string
		for line := range strings.Lines(b.Peek(home + "/up")) {
			command = append(command, words(line)...)
		}
		oneshot := *b.process
		oneshot.Site, b.oneshots = b.Site.Step(b.oneshots), b.oneshots+1
		if ended := oneshot.Start(command...); ended.Failed() || len(ended.Causes) > 0 {
			return ended
		}
		importVariables(b.process, s6Variables, true)
	case "bundle":
	default:
		if !among(name, "user base legacy-cont-init legacy-services fix-attrs") {
			b.PassOver("service " + name)
		}
	}
	return dryrun.Success
}

// listed returns the names in a file, and those of the files in the folder that may take its place.
func (b *s6Bundle) listed(file string) (names []string) {
	for _, entry := range entries(b.process, file+".d") {
		names = append(names, path.Base(entry))
	}
	if b.Exists(file) {
		names = append(names, strings.Fields(b.Peek(file))...)
	}
	return names
}

func s6Stat(p *process) status {
	info, exists := p.Stat(last(p.Args))
	if !exists || !p.Sure(info) {
		return answers(p)
	}
	var permissions strings.Builder
	for i, name := range strings.Fields("ox ow or gx gw gr ux uw ur os gs us") {
		if info.Mode&(1<<i) != 0 {
			permissions.WriteString(name)
		}
	}
	p.Print(fmt.Sprintf("uid=%d\ngid=%d\nperms=%s\n", info.UID, info.GID, &permissions))
	return dryrun.Success
}

func s6Chown(p *process) status {
	args := parseArgs(p, "u g")
	owner := args.get("u") + ":" + args.get("g")
	if args.has("U") {
		owner = p.Getenv("UID") + ":" + p.Getenv("GID")
	}
	p.Args = append([]string{p.Args[0], strings.TrimSuffix(owner, ":")}, args.operands...)
	return chown(p)
}
