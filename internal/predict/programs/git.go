package programs

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"landfall/internal/finding"
	"landfall/internal/node/kernel"
	"landfall/internal/predict/dryrun"
)

// A gitCommand is one run of git.
type gitCommand struct {
	*process
	settings []string // given with -c
	args     commandLine
}

func git(p *process) status {
	global := parseLeading(p, "C c git-dir work-tree")
	for _, folder := range global.all("C") {
		if entered := p.Enter(folder); entered.Failed() {
			return entered
		}
		p.Task.Dir = path.Clean(p.Abs(folder))
	}
	verb := global.operand(0)
	g := gitCommand{p, global.all("c"), parse(global.from(1), "b o c f m j branch origin depth config file reference filter jobs initial-branch", true)}
	p.Wait()
	switch {
	case verb == "" || among(verb, "version help credential check-ref-format") || global.has("git-dir work-tree") || p.Env["GIT_DIR"] != "":
		return answers(p)
	case verb == "config" && g.args.has("global system f file"):
		return g.configure()
	case verb == "init":
		return g.create(cmp.Or(g.args.operand(0), "."), false)
	case verb == "ls-remote":
		return g.connect(g.args.operand(0)).And(answers(p))
	case verb == "clone":
		url := g.args.operand(0)
		folder := cmp.Or(g.args.operand(1), strings.TrimSuffix(path.Base(strings.ReplaceAll(url, ":", "/")), ".git"))
		return inOrder(func() status { return g.create(folder, true) }, func() status { return g.connect(url) }, func() status { return g.remember(folder, url) })
	}
	return g.inRepository(verb)
}

func (g gitCommand) globalFile() string {
	return cmp.Or(g.Env["GIT_CONFIG_GLOBAL"], g.Getenv("HOME")+"/.gitconfig")
}

func (g gitCommand) configure() status {
	file := g.globalFile()
	if g.args.has("system") {
		file = "/etc/gitconfig"
	}
	file = cmp.Or(g.args.get("f file"), file)
	if len(g.args.operands) < 2 || g.args.has("get get-all get-regexp") || g.args.operand(0) == "get" {
		return answers(g.process)
	}
	// The file is replaced by way of a lock file beside it.
	g.Wording.Symptom = "error: could not lock config file " + file + ": {error}"
	if allowed := g.WriteIn(path.Dir(file)); !allowed.Succeeded() {
		return allowed
	}
	admin := *g.process
	admin.Task = *g.Task.Forced()
	out, _ := admin.Create(file, true)
	key := g.args.operands[len(g.args.operands)-2]
	g.PrintTo(out, key[strings.LastIndex(key, ".")+1:]+" = "+last(g.args.operands)+"\n")
	return dryrun.Success
}

func (g gitCommand) create(folder string, checkOut bool) status {
	g.Wording.Symptom = "fatal: could not create '{path}': {error}"
	steps := []func() status{
		func() status { return g.MkdirAll(folder+"/.git", 0o777) },
		func() status { return g.Fill(folder + "/.git") },
	}
	if checkOut {
		steps = append(steps, func() status { return g.Fill(folder) })
	}
	return inOrder(steps...)
}

// remoteFile is where the model keeps the address of a repository's remote.
const remoteFile = "/.git/config"

func (g gitCommand) remember(top, url string) status {
	if g.Doubt != "" {
		url = dryrun.Unknown
	}
	if g.Resolves(top) {
		g.Task.Remove(top + remoteFile) // git replaces the file, whoever owns it
		g.Task.WriteFile(top+remoteFile, kernel.Content{Data: []byte(url)})
	}
	return dryrun.Success
}

// connect runs ssh for an address that needs it.
func (g gitCommand) connect(url string) status {
	host, _, scpLike := strings.Cut(url, ":")
	overSSH := strings.HasPrefix(url, "ssh://") || scpLike && strings.Contains(host, "@") && !strings.Contains(url, "://")
	overSSH = overSSH && !strings.Contains(url, "\n") // a configuration file that git did not write here
	if _, installed := g.Search("ssh", g.Getenv("PATH")); !overSSH || !installed.Succeeded() || g.Env["GIT_SSH"] != "" {
		return dryrun.Success
	}
	if command := g.Env["GIT_SSH_COMMAND"]; command != "" {
		return g.Start("sh", "-c", command+" host")
	}
	return g.Start("ssh", "host")
}

func (g gitCommand) inRepository(verb string) status {
	here, exists := g.Stat(".")
	top := here.Path
	for ; exists && !g.Exists(top+"/.git"); top = path.Dir(top) {
		if top == "/" {
			return g.Opaque()
		}
	}
	if !exists {
		return answers(g.process)
	}
	if trusted := g.trust(top); trusted.Failed() {
		return trusted
	}
	g.Wording.Symptom = "fatal: Unable to create '" + top + "/.git/index.lock': {error}"
	if among(verb, "fetch pull push") {
		url := g.args.operand(0)
		if url == "" || url == "origin" {
			url = g.Peek(top + remoteFile)
		}
		if connected := g.connect(url); connected.Failed() {
			return connected
		}
	}
	changes := among(verb, "remote config tag") && len(g.args.operands) > 1
	switch {
	case verb == "remote" && among(g.args.operand(0), "add set-url") && g.args.operand(1) == "origin":
		return inOrder(func() status { return g.WriteIn(top + "/.git") }, func() status { return g.remember(top, last(g.args.operands)) })
	case among(verb, "checkout switch pull merge rebase reset restore apply"):
		return inOrder(func() status { return g.WriteIn(top + "/.git") }, func() status { return mayFill(g.process, top) })
	case changes || among(verb, "add commit fetch stash gc"):
		return g.WriteIn(top + "/.git")
	}
	return answers(g.process)
}

// trust is the check of safe.directory.
func (g gitCommand) trust(top string) status {
	for _, name := range []string{top, top + "/.git"} {
		info, _ := g.Stat(name)
		if info.UID == g.UID() || g.isSafe(top) || g.predatesTrust() {
			continue
		}
		g.Wording = dryrun.Wording{
			Symptom: "fatal: detected dubious ownership in repository at '" + top + "'",
			Remedy:  "run `git config --global --add safe.directory " + top + "` first, or run every step as one user",
		}
		defer func() { g.Wording = dryrun.Wording{} }()
		return g.Object(finding.OpRequireOwner, info)
	}
	return dryrun.Success
}

// predatesTrust looks up git's version in Alpine's list of packages. Other distributions added the check to their old releases.
func (g gitCommand) predatesTrust() bool {
	_, entry, _ := strings.Cut(g.Peek("/lib/apk/db/installed"), "\nP:git\nV:2.")
	var minor, patch int
	if _, err := fmt.Sscanf(entry, "%d.%d", &minor, &patch); err != nil {
		return false
	}
	return minor < 30 || patch < map[int]int{30: 3, 31: 2, 32: 1, 33: 2, 34: 2, 35: 2}[minor]
}

func (g gitCommand) isSafe(top string) bool {
	entries := slices.Clone(g.settings)
	for _, file := range []string{"/etc/gitconfig", g.globalFile(), cmp.Or(g.Env["XDG_CONFIG_HOME"], g.Getenv("HOME")+"/.config") + "/git/config"} {
		if !g.TestFile('e', file).Failed() {
			entries = append(entries, lines(g.Peek(file))...)
		}
	}
	for name, value := range g.Env {
		if strings.HasPrefix(name, "GIT_CONFIG_VALUE_") {
			entries = append(entries, "directory="+value)
		} else if name == "GIT_CONFIG_PARAMETERS" {
			entries = append(entries, dryrun.Unknown)
		}
	}
	return slices.ContainsFunc(entries, func(entry string) bool {
		key, value, _ := strings.Cut(entry, "=")
		value = strings.Trim(value, " \t\"")
		prefix, wild := strings.CutSuffix(value, "*")
		matches := !dryrun.Known(value) || path.Clean(value) == top || wild && strings.HasPrefix(top+"/", prefix)
		return !dryrun.Known(key) || strings.HasSuffix(strings.TrimSpace(key), "directory") && matches
	})
}
