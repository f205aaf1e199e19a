package script

import (
	"maps"
	"slices"
	"strconv"

	"landfall/internal/predict/dryrun"
)

// A variable is a list of values: none if it is unset, and one if it is plain.
// Its slices are shared between paths, and never changed in place.
type variable struct {
	values      []string
	keys        []string // beside values, for an array that is associative or has gaps
	associative bool
	exported    bool
	conversion  byte             // the i, l or u of declare
	reference   bool             // declare -n: the value names another variable
	causes      []*dryrun.Denial // behind a status or a file's owner that was saved here
	helper      *dryrun.Process  // the unknown program whose output was saved here
}

// A scope holds the global variables, or those of one function call.
type scope struct {
	variables *map[string]variable
	shared    bool
}

func plain(value string) variable { return variable{values: []string{value}} }

func (v variable) text() string {
	if len(v.values) == 0 {
		return ""
	}
	return v.values[0]
}

func (sh *shell) writable(depth int) map[string]variable {
	s := &sh.scopes[depth]
	if s.shared {
		sh.proc.Spend(len(*s.variables) / 32)
		own := maps.Clone(*s.variables)
		*s = scope{variables: &own}
	}
	return *s.variables
}

func (sh *shell) pushScope() {
	sh.scopes = append(sh.scopes, scope{variables: &map[string]variable{}})
}

// find returns the variable that a name stands for, its own name and its scope.
func (sh *shell) find(name string) (v variable, resolved string, depth int, declared bool) {
	const maxReferences = 8
	for range maxReferences {
		for i, s := range slices.Backward(sh.scopes) {
			depth = i
			v, declared = (*s.variables)[name]
			if declared {
				break
			}
		}
		if !v.reference || len(v.values) == 0 {
			break
		}
		name = v.text()
	}
	return v, name, depth, declared
}

func (sh *shell) lookup(name string) variable {
	if v, special := sh.specialParameter(name); special {
		return v
	}
	v, _, _, declared := sh.find(name)
	if !declared {
		return sh.undeclared(name)
	}
	sh.consulted = append(sh.consulted, v.causes...)
	if !dryrun.Known(v.text()) {
		sh.helper = v.helper
	}
	return v
}

func (sh *shell) specialParameter(name string) (variable, bool) {
	switch name {
	case "@", "*":
		return variable{values: sh.args}, true
	case "#":
		return plain(count(sh.args)), true
	case "0":
		return plain(sh.name), true
	case "$":
		return plain(dryrun.Something), true
	case "!", "-":
		return plain(dryrun.Unknown), true
	case "?":
		sh.consulted = append(sh.consulted, sh.status.Causes...)
		sh.status.Handled()
		if sh.status.Unsure() {
			return plain(dryrun.Unknown), true
		}
		return plain(strconv.Itoa(sh.status.Code)), true
	}
	if name == "" || name[0] < '0' || name[0] > '9' {
		return variable{}, false
	}
	if n, err := strconv.Atoi(name); err == nil && n >= 1 && n <= len(sh.args) {
		return plain(sh.args[n-1]), true
	}
	return variable{}, true
}

// count is the length of a list, in which an unknown word may be any number of words.
func count(values []string) string {
	if len(values) == 1 && values[0] == dryrun.Unknown {
		return dryrun.Unknown
	}
	return strconv.Itoa(len(values))
}

// undeclared returns a variable that neither the script nor the environment has set.
func (sh *shell) undeclared(name string) variable {
	if v := sh.bashVariable(name); sh.bash && len(v.values) > 0 {
		return v
	}
	switch {
	case name == "RANDOM", name == "PPID", name == "LINENO", name == "HOSTNAME":
		return plain(dryrun.Something)
	case sh.proc.MayHaveVariable(name):
		return plain(dryrun.Unknown)
	}
	return variable{}
}

func (sh *shell) bashVariable(name string) variable {
	var v variable
	switch name {
	case "UID", "EUID":
		return plain(strconv.FormatInt(sh.proc.UID(), 10))
	case "BASH_VERSION":
		return plain("5." + dryrun.Unknown)
	case "BASH", "BASHPID", "BASH_VERSINFO", "SECONDS", "PIPESTATUS", "OSTYPE", "EPOCHSECONDS", "GROUPS":
		return plain(dryrun.Unknown)
	case "FUNCNAME":
		for _, f := range slices.Backward(sh.frames) {
			v.values = append(v.values, f.function)
		}
	case "BASH_SOURCE":
		for _, f := range slices.Backward(sh.frames) {
			v.values = append(v.values, f.file)
		}
	}
	return v
}

// update changes a variable where it is declared, or else globally.
func (sh *shell) update(name string, change func(*variable)) {
	v, name, depth, _ := sh.find(name)
	change(&v)
	v.exported = v.exported || sh.options.allexport
	sh.proc.Spend(len(v.values) / 16)
	sh.writable(depth)[name] = v
}

func (sh *shell) set(name, value string) {
	sh.update(name, func(v *variable) {
		v.causes, v.helper = nil, nil
		if len(v.values) > 1 || v.keyed() {
			v.setElement("0", value)
		} else {
			v.values = []string{value}
		}
	})
}

func (sh *shell) setList(name string, values []string) {
	sh.update(name, func(v *variable) { v.values, v.keys, v.associative = values, nil, false })
}

// environment returns what a program that the shell starts will see.
func (sh *shell) environment() map[string]string {
	env := map[string]string{}
	for _, s := range sh.scopes {
		sh.proc.Spend(len(*s.variables) / 32)
		for name, v := range *s.variables {
			if v.exported && len(v.values) > 0 {
				env[name] = v.values[0]
			}
		}
	}
	return env
}
