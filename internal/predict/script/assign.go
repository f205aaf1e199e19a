package script

import (
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"landfall/internal/predict/dryrun"
)

// assignment evaluates the right side of an assignment now, and returns the
// function that stores it.
func (sh *shell) assignment(a *syntax.Assign) func() {
	name := a.Name.Value
	if a.Array != nil {
		return sh.arrayAssignment(a)
	}
	consulted := len(sh.consulted)
	value := sh.literal(a.Value)
	helper := sh.helper
	causes := slices.Clone(sh.consulted[min(consulted, len(sh.consulted)):])
	return func() {
		old, key := sh.lookup(name), "0"
		if a.Index != nil {
			key = sh.key(old, a.Index)
		}
		if i := old.index(key); a.Append && i >= 0 && old.conversion == 'i' {
			value = old.values[i] + "+(" + value + ")"
		} else if a.Append && i >= 0 {
			value = old.values[i] + value
			sh.proc.SpendText(len(value))
		}
		value = sh.convert(old.conversion, value)
		sh.update(name, func(v *variable) {
			v.setElement(key, value)
			v.causes, v.helper = causes, helper
		})
	}
}

// convert applies declare's -i, -l or -u to a value.
func (sh *shell) convert(conversion byte, value string) string {
	switch {
	case !dryrun.Known(value):
	case conversion == 'i':
		return sh.operand(value).String()
	case conversion == 'l':
		return strings.ToLower(value)
	case conversion == 'u':
		return strings.ToUpper(value)
	}
	return value
}

func (sh *shell) arrayAssignment(a *syntax.Assign) func() {
	type element struct {
		index syntax.ArithmExpr
		value string
	}
	var elements []element
	for _, e := range a.Array.Elems {
		if e.Index != nil {
			elements = append(elements, element{e.Index, sh.literal(e.Value)})
			continue
		}
		for _, value := range sh.fields(e.Value) {
			elements = append(elements, element{nil, value})
		}
	}
	return func() {
		array := sh.lookup(a.Name.Value)
		if !a.Append {
			array.values, array.keys = nil, nil
		}
		array.values = slices.Clip(array.values)
		for _, e := range elements {
			switch {
			case e.index != nil:
				array.setElement(sh.key(array, e.index), e.value)
			case array.keyed():
				array.setElement(strconv.Itoa(array.end()), e.value)
			default:
				array.values = append(array.values, e.value)
				continue
			}
			sh.proc.Spend(len(array.values) / 16)
		}
		sh.update(a.Name.Value, func(v *variable) { v.keys, v.values = array.keys, array.values })
	}
}

// declare runs local, export, declare, typeset or readonly.
func (sh *shell) declare(command string, operands []*syntax.Assign) {
	flags := ""
	for _, operand := range operands {
		if operand.Name != nil {
			store := func() {}
			if !operand.Naked {
				store = sh.assignment(operand)
			}
			sh.declareName(command, flags, operand.Name.Value)
			store()
			continue
		}
		for _, word := range sh.fields(operand.Value) {
			flags = sh.declareWord(command, flags, word)
		}
	}
	sh.status = dryrun.Success
	if strings.ContainsAny(flags, "fFp") && command != "export" {
		sh.print(dryrun.Unknown + "\n")
		sh.status = dryrun.Unsure("what the shell has declared")
	}
}

// declareWord handles an operand that is only known after expansion, and returns the flags so far.
func (sh *shell) declareWord(command, flags, word string) string {
	name, value, assigns := strings.Cut(word, "=")
	switch {
	case strings.HasPrefix(word, "-"):
		return flags + word
	case !dryrun.Known(name):
		sh.proc.LoseVariables(sh.helper)
	case syntax.ValidName(name):
		sh.declareName(command, flags, name)
		if assigns {
			sh.set(name, value)
		}
	}
	return flags
}

func (sh *shell) declareName(command, flags, name string) {
	if strings.ContainsAny(flags, "fFp") {
		return
	}
	local := command != "export" && command != "readonly" && !strings.Contains(flags, "g")
	if top := len(sh.scopes) - 1; local && top > 0 {
		if _, again := (*sh.scopes[top].variables)[name]; !again {
			outer, _, _, _ := sh.find(name)
			sh.writable(top)[name] = variable{exported: outer.exported}
		}
	}
	inherited := sh.lookup(name)
	sh.update(name, func(v *variable) {
		v.values = inherited.values
		if strings.Contains(flags, "A") && !v.associative {
			v.associative, v.keys, v.values = true, nil, nil
		}
		if at := strings.IndexAny(flags, "ilu"); at >= 0 {
			v.conversion = flags[at]
		}
		if command == "export" {
			v.exported = !strings.Contains(flags, "n")
		} else {
			v.exported = v.exported || strings.Contains(flags, "x")
			v.reference = strings.Contains(flags, "n")
		}
	})
}
