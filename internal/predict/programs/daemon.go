package programs

import (
	"cmp"
	"path"
	"slices"

	"landfall/internal/node/kernel"
	"landfall/internal/predict/dryrun"
)

// Daemon has a server that is not known do what nearly all do: write the pid
// file and switch to the account that its arguments or its own configuration name.
func Daemon(p *dryrun.Process) dryrun.Status {
	server := *p
	name := server.Name()
	in := &instance{process: &server, given: settings{}, file: settings{}, definition: &definition{
		options: table{"-u": "user", "--user": "user"}, syntax: directives(""),
	}}
	in.readArguments()
	candidates := slices.Concat(p.Args[1:], []string{"/etc/" + name + "/" + name + ".conf", "/etc/" + name + ".conf"})
	for _, file := range candidates {
		if among(path.Ext(file), ".conf .cfg") && p.Exists(file) && p.Task.Access(file, kernel.Read) == nil {
			in.readConfig(file)
			break
		}
	}
	user := cmp.Or(in.get("user"), in.get("username"))
	account, found := p.User(user)
	switches := found.Succeeded() && account.Name == user && account.UID != 0 && p.UID() == 0

	pidFile := cmp.Or(in.get("pidfile"), in.get("pid_file"), in.get("pid-file"))
	if path.IsAbs(pidFile) && !switches { // or else it is not known who writes it
		in.needs = append(in.needs, writes(pidFile).dependsOn("whether "+name+" minds having no pid file"))
	}
	if switches {
		in.needs = append(in.needs, becomesLoosely(user).dependsOn("whether "+name+" switches to user "+user))
	}
	result := dryrun.Success
	for _, n := range in.needs {
		n.wording.Assumption = "it is taken to follow its settings as most servers do"
		result = result.And(n.meet(in))
	}
	return result
}
