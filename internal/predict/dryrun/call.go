package dryrun

import (
	"cmp"
	"path"
	"strconv"
	"strings"

	"landfall/internal/finding"
	"landfall/internal/node/kernel"
)

// A Denial is one denied call, with all that a finding says about it.
type Denial struct {
	finding.Denial
	Wording
	Site    *Site
	Blocker kernel.Info
	// Unknown is set where the denial rests on a guess, and names it.
	Unknown string
	// Waived says that the call was then let through, since its command is in Cured.
	Waived bool
	// Ignored says that the script neither stopped nor looked at the status.
	Ignored bool
	// Conditional says that an unknown decides whether the call is made.
	Conditional bool
	// Inspection says that nothing was denied: a script read an owner or a mode, which it may then reject.
	Inspection bool

	expected bool // the script hid the error message, or only asked
}

// Command identifies the command that made the call, for Container.Cured.
func (d *Denial) Command() string { return d.Site.key() }

// Wording is what only the program knows about a call.
type Wording struct {
	// Action says what the call is for, as in "chroot to /var/empty", where its operation does not.
	Action string
	// Symptom is the program's error text. {path}, {port}, {uid} and {error} are filled in.
	Symptom string
	// Remedy is a fix that is special to the program.
	Remedy string
	// MustBeNew says that the call would also fail if its path were there already.
	MustBeNew bool
	// Assumption says why the call is expected of a program that is not known.
	Assumption string
	// Guess names the unknown that decides whether the program makes the call.
	Guess  string
	Effect Effect
}

// An Effect is what a denial does to the container.
type Effect int

// The effects.
const (
	Exits Effect = iota
	Hangs        // it waits for ever
	Limps        // it runs, but cannot do its job
)

// Resolves reports whether it is known which file a name stands for.
func (p *Process) Resolves(name string) bool {
	return Known(name) && (path.IsAbs(name) || Known(p.Task.Dir))
}

// Try makes a call on a path, and records it if it is denied.
//
// A missing file gives no failure but doubt: programs that are not modelled make files too.
func (p *Process) Try(operation finding.Operation, name string, call func(*kernel.Task) *kernel.Denial) Status {
	p.Spend(1 + len(name)/bytesPerStep)
	if !p.Resolves(name) {
		if operation == finding.OpChown || operation == finding.OpChmod {
			p.LoseOwnership()
		}
		if folder, closed := p.closedFolder(name); closed && operation == finding.OpCreate {
			return p.WriteIn(folder).And(Probably("which path " + p.Describe() + " is given"))
		}
		return Probably("which path " + p.Describe() + " is given")
	}
	denial := call(&p.Task)
	if denial.Is(kernel.ENOENT) && p.conjure(denial, operation) {
		denial = call(&p.Task)
	}
	if status, missed := p.missed(operation, denial); missed {
		return status
	}
	status := p.judge(finding.Denial{Operation: operation}, denial, call)
	if denial == nil || denial.Refused() && status.Succeeded() {
		p.did(operation, name)
	}
	return status
}

// ask is Try for a call that changes nothing, and that a script makes only to see if it can.
func (p *Process) ask(operation finding.Operation, name string, call func(*kernel.Task) *kernel.Denial) Status {
	asker := *p
	asker.Quiet = true
	if !p.Resolves(name) {
		return Unsure("which path is tested")
	}
	return asker.judge(finding.Denial{Operation: operation}, call(&asker.Task), call)
}

// tryCall makes a call that concerns no path.
func (p *Process) tryCall(operation finding.Operation, call func(*kernel.Task) *kernel.Denial) Status {
	return p.judge(finding.Denial{Operation: operation}, call(&p.Task), call)
}

// Bind listens on a port.
func (p *Process) Bind(port int) Status {
	p.Listens = true
	call := func(t *kernel.Task) *kernel.Denial { return t.Bind(port) }
	return p.judge(finding.Denial{Operation: finding.OpBind, Port: port}, call(&p.Task), call)
}

// Require makes a call that needs capabilities and nothing else.
func (p *Process) Require(caps kernel.Caps) Status {
	return p.tryCall(finding.OpPrivileged, func(t *kernel.Task) *kernel.Denial { return t.Require(caps) })
}

// Object records that the program itself refuses to go on, over a file or over nothing.
func (p *Process) Object(operation finding.Operation, file kernel.Info) Status {
	if unknown := p.History.doubt(file.Mount, file.Path, invented); unknown != "" {
		return Probably(unknown)
	}
	d := p.record(finding.Denial{Operation: operation}, &kernel.Denial{Path: file.Path, Blocker: file, Unknown: file.Unknown})
	return d.status()
}

// Inspect notes that a script has read a file's owner or mode. If the script
// then gives up over what it read, that is the cause.
func (p *Process) Inspect(operation finding.Operation, file kernel.Info) []*Denial {
	const plenty = 200
	if len(p.Inspections) == plenty {
		return nil
	}
	reader := *p
	reader.Quiet, reader.Wording = true, Wording{Symptom: "the script's own message about {path}"}
	if file.Path == "" {
		reader.Wording.Symptom = "the script's own message about its user"
	}
	d := reader.record(finding.Denial{Operation: operation}, &kernel.Denial{Path: file.Path, Blocker: file, Unknown: file.Unknown})
	d.Inspection, d.Program = true, "its script"
	p.Inspections = append(p.Inspections, d)
	return []*Denial{d}
}

func (d *Denial) status() Status {
	if d.Waived {
		return Success
	}
	return Status{Code: 1, Causes: []*Denial{d}}
}

func (p *Process) judge(facts finding.Denial, denial *kernel.Denial, call func(*kernel.Task) *kernel.Denial) Status {
	switch {
	case denial == nil:
		return Success
	case denial.Is(kernel.EIO):
		Abort("its image cannot be read: %s", denial.Unknown)
	case denial.Is(kernel.ELOOP):
		Abort("%s is a loop of links", denial.Path)
	case !denial.Refused(), !denial.Is(kernel.EROFS) && p.History.doubt(denial.Blocker.Mount, denial.Blocker.Path, invented) != "":
		return Probably("whether " + denial.Path + " is as " + p.Describe() + " expects")
	}
	d := p.record(facts, denial)
	needs := denial.Needs
	if d.Waived {
		needs = p.waive(facts.Operation, denial, call)
	}
	// Only root is given the capabilities that a container adds. A file's need them in the bounding set.
	if d.UID == 0 && facts.Operation != finding.OpExecute || facts.Operation == finding.OpExecute && denial.Is(kernel.EPERM) {
		d.Capabilities = needs.Names()
	}
	return d.status()
}

// waive carries a denied call through, and returns all the capabilities that it lacked.
func (p *Process) waive(operation finding.Operation, denial *kernel.Denial, call func(*kernel.Task) *kernel.Denial) kernel.Caps {
	needs := denial.Needs
	switch operation {
	case finding.OpSetUser, finding.OpSetGroups, finding.OpExecute:
	default:
		for able := p.Task; denial.Refused() && !able.Effective.Has(denial.Needs); denial = call(&able) {
			needs |= denial.Needs
			able.Effective |= denial.Needs
		}
	}
	if denial.Refused() {
		forced := p.Task.Forced()
		call(forced)
		p.Task.Credentials = forced.Credentials
	}
	return needs
}

func (p *Process) record(facts finding.Denial, denial *kernel.Denial) *Denial {
	facts.Errno, facts.Path = string(denial.Errno), denial.Path
	facts.Program, facts.UID, facts.GID = p.Describe(), p.Task.UID, p.Task.GID
	d := &Denial{Denial: facts, Wording: p.Wording, Site: p.Site, Blocker: denial.Blocker, Conditional: p.Doubt != "", expected: p.Quiet}
	d.Waived = len(p.Cured) > 0 && p.Cured[d.Command()]
	d.Unknown = cmp.Or(d.Guess, denial.Unknown)
	if !denial.Is(kernel.EROFS) {
		d.Unknown = cmp.Or(d.Unknown, p.History.doubt(denial.Blocker.Mount, denial.Blocker.Path, ownership|existence))
	}
	d.Symptom = cmp.Or(d.Symptom, usualSymptom(facts.Operation))
	for _, blank := range [...][2]string{
		{"{error}", denial.Errno.Text()}, {"{port}", strconv.Itoa(d.Port)}, {"{uid}", strconv.FormatInt(d.UID, 10)}, {"{name}", d.Program}, {"{path}", d.Path},
	} {
		d.Symptom = strings.ReplaceAll(d.Symptom, blank[0], blank[1])
	}
	// A chown -R may be denied for every file of a large tree. Its last call, on the top folder, says it all.
	const plenty = 1000
	if last := len(p.Denials) - 1; last > plenty && p.Denials[last].Site == d.Site && p.Denials[last].Operation == d.Operation {
		*p.Denials[last] = *d
		return p.Denials[last]
	}
	p.Spend(20)
	p.Denials = append(p.Denials, d)
	return d
}

// annotate adds facts to the denials that follow, once the returned function is called.
func (c *Container) annotate(add func(*Denial)) func() {
	from := len(c.Denials)
	return func() {
		for _, d := range c.Denials[from:] {
			add(d)
		}
	}
}

func usualSymptom(operation finding.Operation) string {
	switch operation {
	case finding.OpBind:
		return "{name}: bind to port {port}: {error}"
	case finding.OpSetUser:
		return "{name}: setuid: {error}"
	case finding.OpSetGroups:
		return "{name}: setgroups: {error}"
	case finding.OpPrivileged:
		return "{name}: {error}"
	case finding.OpChown:
		return "{name}: changing ownership of '{path}': {error}"
	case finding.OpChmod:
		return "{name}: changing permissions of '{path}': {error}"
	}
	return "{name}: {path}: {error}"
}

func (p *Process) use(name string) {
	if p.Used == nil {
		p.Used = map[*kernel.Mount]bool{}
	}
	mount, _ := p.locate(name)
	p.Used[mount] = true
}

// did keeps the books after a call that went through.
func (p *Process) did(operation finding.Operation, name string) {
	switch operation {
	case finding.OpRead, finding.OpWrite, finding.OpExecute:
		p.use(name)
	case finding.OpCreate, finding.OpRemove:
		p.use(name)
		p.activity.Changes++
		p.mark(name, existence, p.Doubt)
	case finding.OpChown, finding.OpChmod:
		p.mark(name, ownership, p.Doubt)
	default:
	}
}
