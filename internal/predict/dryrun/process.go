// Package dryrun is what a script or a known program acts through in place of
// a kernel. Calls go in, to the node's model; out come statuses that remember
// the denials behind them, so that an exit can be traced to its cause.
//
// It adds what the node's model has no notion of: values that only the run
// will know, changes that may or may not have happened, and a budget.
package dryrun

import (
	"maps"
	"path"
	"strconv"
	"strings"

	"landfall/internal/manifest"
	"landfall/internal/node/kernel"
	"landfall/internal/placeholder"
)

// Unknown stands for text that only the run will know, wherever it is part of a string.
const Unknown = placeholder.Unknown

// Something is unknown text that is not empty.
const Something = Unknown + "_"

// CommandSource is the name of a script that is given in the container's command.
const CommandSource = "the container's command"

// Known reports whether all of text is known.
func Known(text string) bool { return !placeholder.HasUnknown(text) }

// A Process is one program as it runs. A copy of it is a fork.
type Process struct {
	*Container
	// Task makes calls that are not recorded. Its Dir may be Unknown.
	Task kernel.Task
	Args []string
	// Env is shared with the parent: change it with Setenv.
	Env map[string]string
	// Program is the file that is being run. It is zero in the process that starts the container.
	Program kernel.Program

	// Familiar says that the program is a known one, though not all that it does is.
	Familiar bool
	// Modelled says that its needs are known too, and have been tested.
	Modelled bool
	// Restarted says that a loop starts it again whenever it ends.
	Restarted bool

	In    *Input
	Out   *Output
	Quiet bool // error messages are thrown away

	// OwnsMarker says that the file that is tested is one that the script itself writes, and no other program.
	OwnsMarker bool

	// Site is the line of a script that the calls are made for, or nil.
	Site *Site
	// Doubt names the unknown that decides whether the process runs at all, if one does.
	Doubt string
	// Wording describes the next calls, should they be denied.
	Wording Wording

	fed bool // an unknown program was given input
}

// A Site is a command in a script.
type Site struct {
	At     manifest.Position
	Offset int   // tells apart the commands in one piece of generated text
	Caller *Site // the command that ran this function or script
}

// Step returns the site of the nth step of a launcher that was started here. s may be nil.
func (s *Site) Step(n int) *Site {
	step := &Site{Offset: n, Caller: s}
	if s != nil {
		step.At = s.At
	}
	return step
}

// key is the same for the same command, reached by the same calls, in every round.
func (s *Site) key() string {
	var key strings.Builder
	for ; s != nil; s = s.Caller {
		key.WriteString(s.At.File() + ":" + strconv.Itoa(s.Offset) + " ")
	}
	return key.String()
}

// Name returns the name of the command.
func (p *Process) Name() string {
	if len(p.Args) == 0 {
		return ""
	}
	return path.Base(p.Args[0])
}

// UID returns the effective user id.
func (p *Process) UID() int64 { return p.Task.UID }

// Setenv changes a variable for this process and those that it starts.
func (p *Process) Setenv(name, value string) {
	p.Spend(len(p.Env) / 16)
	p.Env = maps.Clone(p.Env)
	p.Env[name] = value
}

// Getenv returns a variable's value, which is Unknown where the pod may set it out of sight.
func (p *Process) Getenv(name string) string {
	value, set := p.Env[name]
	if !set && p.MayHaveVariable(name) {
		return Unknown
	}
	return value
}

// Abs returns an absolute path. It is not cleaned, since a link may precede "..".
func (p *Process) Abs(name string) string {
	if path.IsAbs(name) {
		return name
	}
	return strings.TrimSuffix(p.Task.Dir, "/") + "/" + name
}

// Start runs a command as a child, and returns its exit status.
func (p *Process) Start(args ...string) Status {
	if len(args) == 0 {
		return Success
	}
	defer p.Descend()()
	p.Spend(4)
	child := *p
	child.Args, child.Wording, child.Program = args, Wording{}, kernel.Program{}
	child.Familiar, child.Modelled = false, false
	return p.Launch(&child).Exited()
}

// Shell returns a fork that is a shell with a command and its arguments, from $0 on.
func (p *Process) Shell(command string, args ...string) *Process {
	shell := *p
	shell.Args, shell.Program = append([]string{"sh", "-c", command}, args...), kernel.Program{}
	return &shell
}

// Opaque stands in for a program whose behaviour is not known. It may have
// made files wherever it can, and changed those that it was given.
func (p *Process) Opaque() Status {
	p.Wait()
	p.Print(Unknown + "\n")
	p.fed = p.In.Rest() != ""
	p.History.ranOpaque(p)
	p.PassOver(p.Describe())
	if p.UnknownUsers == nil {
		p.UnknownUsers = map[int64]bool{}
	}
	p.UnknownUsers[p.UID()] = true
	prepares := p.MayPrepare && !p.Familiar && p.Task.Effective.Has(kernel.Chown)
	p.Prepared = p.Prepared || prepares
	for _, arg := range p.Args[1:] {
		if _, value, found := strings.Cut(arg, "="); found {
			arg = value
		}
		if given := p.useGiven(arg, prepares); given.Failed() {
			return given
		}
	}
	status := Probably("whether " + p.Describe() + " succeeds")
	last := *p
	status.Opaque = &last
	return status
}

// useGiven accounts for an unknown program's argument, if it names a file.
func (p *Process) useGiven(name string, prepares bool) Status {
	info, exists := p.Stat(name)
	if !exists || !strings.ContainsAny(name, "/.") {
		return Success
	}
	reason := "what " + p.Describe() + " does to " + name
	switch {
	case info.IsDir():
		if prepares {
			p.mark(name, ownership, reason)
		}
	case p.Task.Access(name, kernel.Write) == nil:
		p.mark(name, content, reason)
	case p.Task.Access(path.Dir(name), kernel.Write) != nil: // or else it may replace the file
		reader := *p
		reader.Wording = Wording{Assumption: "it is taken to read the files that it is given", Guess: "whether " + p.Describe() + " needs " + name}
		return reader.Open(name)
	}
	return Success
}

// Describe names the command for a message.
func (p *Process) Describe() string {
	if !Known(p.Args[0]) {
		return "a command that is chosen at run time"
	}
	if p.Args[0] == p.ScriptPath && p.ScriptPath != "" {
		return "its script"
	}
	return p.Name()
}
