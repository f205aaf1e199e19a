// Package programs knows what programs do: the utilities that scripts are made
// of, the wrappers that change credentials, and servers and tools as data. A
// process goes in; its calls go to the dry run, and its exit status comes out.
//
// docs/prediction.md says how to add one.
package programs

import (
	"maps"
	"path"
	"slices"
	"strings"
	"sync"

	"landfall/internal/predict/dryrun"
)

type (
	process = dryrun.Process
	status  = dryrun.Status
)

// A Program stands in for a real one.
type Program struct {
	Run func(*process) status
	// Replaces says that Run is used even where the file is a shell script,
	// which would otherwise be followed.
	Replaces bool
}

var catalogue = sync.OnceValue(func() map[string]Program {
	all := map[string]Program{}
	add := func(runs map[string]func(*process) status, replaces bool) {
		for names, run := range runs {
			for name := range strings.FieldsSeq(names) {
				all[name] = Program{run, replaces}
			}
		}
	}
	add(fileUtilities(), false)
	add(textUtilities(), false)
	add(systemUtilities(), false)
	add(s6Utilities(), false)
	add(wrappers(), true)
	add(map[string]func(*process) status{"git": git, "ssh scp sftp": ssh, "ssh-keygen": sshKeygen}, false)
	for _, d := range definitions() {
		add(map[string]func(*process) status{d.names: d.run}, d.launcher != "")
	}
	all["httpd"] = Program{Run: httpd}
	return all
})

func definitions() []definition {
	return slices.Concat(webServers(), databases(), stores(), brokers(), networkServices(), buildTools())
}

// Find returns the program that a process runs, by the name that it was called
// by or else by the file that the name leads to.
func Find(p *process) (Program, bool) {
	if p.Program.Path == osixiaLauncher && len(p.Program.Interpreter) > 0 {
		return Program{Run: osixia}, true
	}
	if isOldS6Init(p) {
		return Program{Run: oldS6Init}, true
	}
	for _, name := range []string{p.Name(), path.Base(p.Program.Path)} {
		if strings.HasPrefix(name, "busybox") {
			if name != p.Name() {
				break // an applet that is not known
			}
			return Program{Run: busybox}, true
		}
		for _, candidate := range []string{name, withoutVersion(name)} {
			if program, known := catalogue()[candidate]; known {
				return program, true
			}
		}
	}
	return Program{}, false
}

func withoutVersion(name string) string { return strings.TrimRight(name, "0123456789.-") }

// Names lists the servers and tools that are known by their configuration.
func Names() []string {
	names := map[string]bool{"git": true, "ssh": true}
	for _, d := range definitions() {
		names[strings.Fields(d.names)[0]] = true
	}
	return slices.Sorted(maps.Keys(names))
}

func busybox(p *process) status {
	if len(p.Args) < 2 {
		return dryrun.Success
	}
	applet := *p
	applet.Args = p.Args[1:]
	defer p.Descend()()
	return p.Act(&applet)
}

// isBusybox knows an applet by its link, or by its size where the link is a hard one.
func isBusybox(p *process) bool {
	if strings.HasPrefix(path.Base(p.Program.Path), "busybox") {
		return true
	}
	multiCall, exists := p.Stat("/bin/busybox")
	return exists && multiCall.Size == p.Program.Size
}

// each goes on after a failure, as utilities do with their operands.
func each(operands []string, act func(string) status) status {
	result := dryrun.Success
	for _, operand := range operands {
		result = result.And(act(operand))
	}
	return result
}

// inOrder stops at the first failure.
func inOrder(steps ...func() status) status {
	result := dryrun.Success
	for _, step := range steps {
		result = result.And(step())
		if result.Failed() {
			break
		}
	}
	return result
}

// answers stands in for a program that changes nothing, and whose answer is not known.
func answers(p *process) status {
	p.Print(dryrun.Unknown + "\n")
	return dryrun.Probably("what " + p.Name() + " answers")
}

// prints is answers for a program that does not fail.
func prints(p *process) status {
	p.Print(dryrun.Unknown + "\n")
	return dryrun.Success
}

// printsSomething is prints for a program whose output is never empty.
func printsSomething(p *process) status {
	p.Print(dryrun.Something + "\n")
	return dryrun.Success
}
