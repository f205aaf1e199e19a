package programs

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"landfall/internal/node/kernel"
	"landfall/internal/predict/dryrun"
)

// This file has what launchers share: hooks that run in order, and services that are kept running.

// A service is something that a supervisor starts again whenever it ends.
type service struct {
	name  string
	start func() status
}

// housekeepers are the programs that images run beside the one that they are there for.
const housekeepers = "cron crond crontab busybox syslogd rsyslogd syslog-ng logrotate s6-log svlogd"

// A serviceRun is what came of a service's last start.
type serviceRun struct {
	ended   status
	denials []*dryrun.Denial
	works   bool // it runs a program that is no housekeeper
}

func (s service) run(p *process) serviceRun {
	from, earlier := len(p.Denials), p.PassedOver
	p.PassedOver = nil
	r := serviceRun{ended: s.start()}
	r.denials = p.Denials[from:]
	unknown := p.PassedOver
	p.PassedOver = earlier
	for _, name := range unknown {
		p.PassOver(name)
		r.works = r.works || !among(name, housekeepers)
	}
	r.works = r.works || r.serves()
	return r
}

func (r serviceRun) serves() bool { return r.ended.Opaque != nil && r.ended.Opaque.Modelled }

// supervise starts every service. The container outlives one that fails, but is of no use if that
// is a known server or the only one that does any work. Whether it needs any other is not known.
func supervise(p *process, services []service) status {
	site := p.Site
	defer func() { p.Site = site }()
	runs, workers := make([]serviceRun, len(services)), 0
	for i, s := range services {
		p.Site = site.Step(i)
		runs[i] = s.run(p)
	}
	for i, s := range services {
		p.Site = site.Step(i)
		if runs[i].ended.Failed() && i < len(services)-1 { // a later one may have prepared what it lacked
			runs[i] = s.run(p)
		}
		if runs[i].works {
			workers++
		}
	}
	result := dryrun.Success
	var main *process
	for i, r := range runs {
		if vital := len(runs) == 1 || r.serves() || r.works && workers == 1; !vital {
			for _, d := range r.denials {
				d.Unknown = cmp.Or(d.Unknown, "whether the container can do without its service "+services[i].name)
			}
		}
		outlived(r.denials)
		switch ended := r.ended; {
		case len(ended.Causes) > 0:
			result = result.And(ended)
		case ended.Failed():
			p.PassOver("service " + services[i].name)
		case ended.Opaque != nil && (main == nil || weight(ended.Opaque) > weight(main)):
			main = ended.Opaque
			main.Restarted = true
		}
	}
	p.Wait()
	result.Opaque = main
	return result
}

// outlived notes that the container keeps running after these denials, though in vain.
func outlived(denials []*dryrun.Denial) { status{Causes: denials}.Affects(dryrun.Limps) }

// inSteps is inOrder for a launcher, each of whose steps is reported as a command of its own.
func inSteps(p *process, steps ...func() status) status {
	site := p.Site
	defer func() { p.Site = site }()
	result := dryrun.Success
	for i, step := range steps {
		p.Site = site.Step(i)
		result = result.Then(step)
	}
	return result
}

// weight picks the program that speaks for the container, of several. One that is not known comes first.
func weight(program *process) int {
	switch {
	case program.Modelled:
		return 1
	case among(program.Name(), housekeepers):
		return 0
	}
	return 2
}

// entries returns the paths in a folder, in order. It is empty if there is no such folder.
func entries(p *process, folder string) []string {
	names, _ := p.Task.Forced().ReadDir(folder)
	p.Spend(len(names))
	var paths []string
	for _, name := range slices.Sorted(slices.Values(names)) {
		if !strings.HasPrefix(name, ".") {
			paths = append(paths, path.Join(folder, name))
		}
	}
	return paths
}

func isExecutable(p *process, name string) bool {
	info, exists := p.Stat(name)
	return exists && !info.IsDir() && p.Task.Access(name, kernel.Execute) == nil
}

// runHooks runs those of the files that are executable, up to the first that fails.
// Each may leave variables in a folder for those that follow.
func runHooks(p *process, hooks []string, variables string) status {
	for _, hook := range hooks {
		if !isExecutable(p, hook) {
			continue
		}
		if ended := p.Start(hook); ended.Failed() || len(ended.Causes) > 0 {
			return ended
		}
		importVariables(p, variables, true)
	}
	return dryrun.Success
}

// importVariables reads a folder that has a file for each variable.
func importVariables(p *process, folder string, override bool) {
	if folder == "" {
		return
	}
	for _, file := range entries(p, folder) {
		info, _ := p.Stat(file)
		name := path.Base(file)
		if _, set := p.Env[name]; !info.IsDir() && !strings.Contains(name, ".") && (override || !set) {
			p.Setenv(name, strings.TrimSuffix(p.Peek(file), "\n"))
		}
	}
}

// serviceFolders returns the services of a folder in which each has a subfolder with a run script, as runit and s6 have it.
func serviceFolders(p *process, folder string) (services []service) {
	for _, home := range entries(p, folder) {
		if p.Exists(home+"/run") && !p.Exists(home+"/down") {
			services = append(services, serviceIn(p, home))
		}
	}
	return services
}

func serviceIn(p *process, home string) service {
	return service{path.Base(home), func() status {
		child := *p
		child.Task.Dir = home
		return child.Start(home + "/run")
	}}
}

// runsvdir keeps the state of each service in the service's own folder.
func runsvdir(p *process) status {
	folder := p.Abs(parseArgs(p, "").operand(0))
	if !p.Resolves(folder) || !p.Exists(folder) {
		return p.Opaque()
	}
	services := serviceFolders(p, folder)
	for i, s := range services {
		services[i].start = func() status {
			runsv := *p
			runsv.Args, runsv.Wording = []string{"runsv"}, dryrun.Wording{Symptom: "runsv " + s.name + ": fatal: unable to open supervise/lock: {error}"}
			state := path.Join(folder, s.name, "supervise")
			if link, denial := p.Task.Lstat(state); denial == nil && path.IsAbs(link.Link) {
				state = link.Link
			}
			if kept := inOrder(func() status { return runsv.MkdirAll(state, 0o700) }, func() status { return runsv.WriteIn(state) }); kept.Failed() {
				return kept
			}
			return s.start()
		}
	}
	return supervise(p, services)
}

// runParts runs the scripts in a folder. Debian's passes over names with a dot; BusyBox's has done so in some releases.
func runParts(p *process) status {
	args := parseArgs(p, "a u arg umask regex")
	folder := args.operand(0)
	if !p.Exists(folder) || !args.only("a arg v verbose report exit-on-error e") {
		return p.Opaque()
	}
	result := dryrun.Success
	for _, hook := range entries(p, folder) {
		if strings.Contains(path.Base(hook), ".") {
			if isBusybox(p) {
				p.PassOver(hook)
			}
			continue
		}
		if isExecutable(p, hook) && (!result.Failed() || !args.has("e exit-on-error")) {
			result = result.And(p.Start(append([]string{hook}, args.all("a arg")...)...))
		}
	}
	return result
}

// startStopDaemon is how init scripts start a server. With --background its failure goes unseen.
func startStopDaemon(p *process) status {
	args := parseArgs(p, "p x n u g c s a r d k N P I R O pidfile exec name user group chuid signal startas chroot chdir umask nicelevel procsched iosched retry output notify-timeout")
	program := cmp.Or(args.get("a startas"), args.get("x exec"))
	if !args.has("S start") || args.has("t test") || program == "" {
		return answers(p)
	}
	if args.has("r chroot") {
		return p.Opaque()
	}
	if folder := args.get("d chdir"); folder != "" {
		p.Task.Dir = p.Abs(folder)
	}
	command := append([]string{program}, args.operands...)
	var started status
	if uid, known := p.UserID(strings.Split(args.get("c chuid"), ":")[0]); args.has("c chuid") && (!known || uid != p.UID()) {
		started = become(p, args.get("c chuid"), command)
	} else {
		started = p.Start(command...)
	}
	if pidFile := args.get("p pidfile"); pidFile != "" {
		p.KeepsWhileRunning(pidFile, started)
	}
	if args.has("b background") {
		started.Ignored()
		return dryrun.Success
	}
	return started
}
