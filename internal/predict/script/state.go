package script

import (
	"cmp"
	"maps"
	"slices"

	"mvdan.cc/sh/v3/syntax"

	"landfall/internal/manifest"
	"landfall/internal/predict/dryrun"
)

// A shell is one shell process or subshell.
type shell struct {
	state
	// departed holds the possible paths that left the current one by break,
	// continue, return or exit, and have not yet reached their destination.
	departed []state

	proc *dryrun.Process
	name string // $0
	flavour
	functions map[string]function
	frames    []frame

	source *manifest.Source // nil in text made at run time, such as eval's
	caller *dryrun.Site     // the command that started this function or script
	site   *dryrun.Site     // the command that is being run

	in    *dryrun.Input
	out   *dryrun.Output
	quiet bool // errors go to /dev/null

	testing int              // how many enclosing commands use this one's status
	loops   int              // how many loops enclose this command
	doubt   string           // the unknown that decides whether this branch runs
	blame   []*dryrun.Denial // the denials that chose this branch
	// consulted are the denials behind each $? that the current command expanded.
	consulted []*dryrun.Denial
	// substituted is the status of the current command's last $(...).
	substituted dryrun.Status
	// helper is the program behind the last unknown text that the current command expanded, if one is.
	helper  *dryrun.Process
	lastJob dryrun.Status
	// latest is the last unknown program that ran, and vital the last that the script cannot do without.
	latest, vital *dryrun.Process
}

// A state is all that may differ between two possible paths through a script.
type state struct {
	scopes  []scope
	args    []string
	dir     string
	umask   uint32
	options options
	traps   traps
	status  dryrun.Status

	flow   flow
	levels int    // how many loops a break or continue leaves
	reason string // for a departed path, the unknown that decides whether it is taken
}

type options struct {
	errexit, pipefail, allexport, noglob bool
	nullglob, dotglob, nocasematch       bool
	inheritErrexit, posix                bool
}

// A flow says where a path goes next.
type flow int

const (
	onward flow = iota
	breaking
	continuing
	returning
	exiting
)

type function struct {
	body   *syntax.Stmt
	source *manifest.Source
	file   string
}

// A frame is one entry of FUNCNAME and BASH_SOURCE.
type frame struct{ function, file string }

func (s *state) gaveUp() bool { return s.flow == exiting && s.status.Failed() }

// fork returns a copy of the state. Variables are copied on the first write.
func (s *state) fork() state {
	for i := range s.scopes {
		s.scopes[i].shared = true
	}
	other := *s
	other.scopes = slices.Clone(s.scopes)
	return other
}

// subshell runs body in a copy of the shell, and returns its exit status.
func (sh *shell) subshell(body func(*shell)) dryrun.Status {
	defer sh.proc.Descend()()
	child := *sh
	child.state, child.departed, child.doubt, child.loops = sh.fork(), nil, sh.uncertainty(), 0
	child.frames = slices.Clip(sh.frames)
	body(&child)
	return child.finish()
}

// finish returns the shell's exit status over all of its possible paths.
func (sh *shell) finish() dryrun.Status {
	status := sh.status.Exited()
	for _, path := range sh.departed {
		status = dryrun.Either(status, path.status.Exited(), path.reason)
	}
	status.Opaque = cmp.Or(status.Opaque, sh.vital)
	return status
}

// uncertainty names the unknown that decides whether the current command runs,
// or is empty. A path that ends in failure does not count: the container is
// lost there anyway.
func (sh *shell) uncertainty() string {
	if sh.doubt != "" {
		return sh.doubt
	}
	for i := range sh.departed {
		if path := &sh.departed[i]; !path.gaveUp() {
			return path.reason
		}
	}
	return ""
}

// branch follows then or otherwise as the condition decides, or both.
func (sh *shell) branch(condition dryrun.Status, then, otherwise func()) {
	outerBlame, outerDoubt := sh.blame, sh.doubt
	defer func() { sh.blame, sh.doubt = outerBlame, outerDoubt }()
	condition.Handled()
	if !condition.Unsure() {
		if len(condition.Causes) > 0 {
			sh.blame = condition.Causes
		}
		if condition.Succeeded() {
			then()
		} else {
			otherwise()
		}
		return
	}
	sh.doubt = condition.Doubt
	first := sh.fork()
	sh.status = dryrun.Success
	then()
	first, sh.state = sh.state, first
	sh.status = dryrun.Status{Code: 1, Causes: condition.Causes}
	otherwise()
	if first.gaveUp() || sh.gaveUp() {
		sh.relyOn(condition.Opaque) // as in `program || exit 1`
	}
	first.reason = condition.Doubt
	sh.join(first)
}

// join adds another possible path to the current one.
func (sh *shell) join(other state) {
	if other.flow == onward && sh.flow != onward {
		sh.reason = other.reason
		sh.state, other = other, sh.state
	}
	if other.flow == sh.flow && other.levels == sh.levels {
		sh.merge(other)
		return
	}
	for i := range sh.departed {
		if path := &sh.departed[i]; path.flow == exiting && other.flow == exiting {
			if other.status.Succeeded() || other.status.Unsure() {
				path.reason = other.reason
			}
			path.status = dryrun.Either(path.status.Exited(), other.status.Exited(), other.reason)
			return
		}
	}
	sh.departed = append(sh.departed, other)
}

// arrive lets the paths that departed since mark with the given flow go on
// from here, and the current one too.
func (sh *shell) arrive(mark int, kind flow) {
	land := func(s *state) {
		if s.flow == kind && s.levels > 1 {
			s.levels--
		} else if s.flow == kind {
			s.flow, s.levels = onward, 0
		}
	}
	land(&sh.state)
	if len(sh.departed) <= mark {
		return
	}
	paths := slices.Clone(sh.departed[mark:])
	sh.departed = sh.departed[:mark]
	for _, path := range paths {
		land(&path)
		sh.join(path)
	}
}

// merge keeps what two paths agree on, and makes the rest unknown.
func (sh *shell) merge(other state) {
	sh.status = dryrun.Either(sh.status, other.status, other.reason)
	if sh.flow == exiting {
		return
	}
	sh.args = mergeLists(sh.args, other.args)
	if sh.dir != other.dir {
		sh.dir = dryrun.Unknown
	}
	sh.umask &= other.umask
	sh.options.errexit = sh.options.errexit && other.options.errexit
	for i := range min(len(sh.scopes), len(other.scopes)) {
		if sh.scopes[i].variables == other.scopes[i].variables {
			continue
		}
		ours, theirs := sh.writable(i), *other.scopes[i].variables
		sh.proc.Spend(len(ours) / 8)
		for name, value := range theirs {
			ours[name] = mergeVariables(ours[name], value)
		}
		for name, value := range ours {
			if _, both := theirs[name]; !both {
				ours[name] = mergeVariables(value, variable{})
			}
		}
	}
}

func mergeVariables(a, b variable) variable {
	if a.helper != b.helper {
		a.helper = nil
	}
	a.exported = a.exported || b.exported
	a.values = mergeLists(a.values, b.values)
	switch {
	case !a.keyed() && !b.keyed():
	case slices.Equal(a.keys, b.keys) && len(a.values) <= len(a.keys):
		a.keys = a.keys[:len(a.values)]
	case a.associative:
		a.keys, a.values = []string{dryrun.Unknown}, []string{dryrun.Unknown}
	default:
		a.keys, a.values = nil, []string{dryrun.Unknown}
	}
	return a
}

// mergeLists keeps the words that two lists start with.
func mergeLists(a, b []string) []string {
	if slices.Equal(a, b) {
		return a
	}
	same := 0
	for same < min(len(a), len(b)) && a[same] == b[same] && a[same] != dryrun.Unknown {
		same++
	}
	return append(a[:same:same], dryrun.Unknown)
}

// sameVariables reports whether a loop has come round to the state it was in.
func (s *state) sameVariables(other *state) bool {
	return slices.Equal(s.args, other.args) && slices.EqualFunc(s.scopes, other.scopes, func(a, b scope) bool {
		return a.variables == b.variables || maps.EqualFunc(*a.variables, *b.variables, func(x, y variable) bool {
			return slices.Equal(x.values, y.values)
		})
	})
}

// process returns the shell's process as it is now, for making calls.
func (sh *shell) process() *dryrun.Process {
	p := *sh.proc
	p.Task.Dir, p.Task.Umask, p.Site = sh.dir, sh.umask, sh.site
	p.In, p.Out, p.Quiet = sh.in, sh.out, sh.quiet
	if p.Doubt == "" {
		p.Doubt = sh.uncertainty()
	}
	return &p
}
