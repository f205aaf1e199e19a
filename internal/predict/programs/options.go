package programs

import (
	"strings"
)

// A commandLine holds arguments as getopt_long sees them. Options go by their
// names with no dashes.
type commandLine struct {
	options  map[string][]string
	operands []string
}

// parseArgs reads options wherever they are. valued lists those that take a value.
func parseArgs(p *process, valued string) commandLine { return parse(p.Args[1:], valued, true) }

// parseLeading stops at the first operand, as a program does that runs another.
func parseLeading(p *process, valued string) commandLine { return parse(p.Args[1:], valued, false) }

func parse(args []string, valued string, anywhere bool) commandLine {
	line := commandLine{options: map[string][]string{}}
	add := func(name, value string, attached bool) {
		if !attached && among(name, valued) && len(args) > 0 {
			value, args = args[0], args[1:]
		}
		line.options[name] = append(line.options[name], value)
	}
	for len(args) > 0 {
		arg := args[0]
		args = args[1:]
		switch {
		case arg == "--":
			line.operands, args = append(line.operands, args...), nil
		case strings.HasPrefix(arg, "--"):
			add(strings.Cut(arg[2:], "="))
		case len(arg) > 1 && arg[0] == '-':
			for i := 1; i < len(arg); i++ {
				if among(arg[i:i+1], valued) {
					add(arg[i:i+1], arg[i+1:], i+1 < len(arg))
					break
				}
				add(arg[i:i+1], "", true)
			}
		case anywhere:
			line.operands = append(line.operands, arg)
		default:
			line.operands, args = append([]string{arg}, args...), nil
		}
	}
	return line
}

// all returns the values of the options with any of the names.
func (c commandLine) all(names string) []string {
	var values []string
	for name := range strings.FieldsSeq(names) {
		values = append(values, c.options[name]...)
	}
	return values
}

func (c commandLine) has(names string) bool { return len(c.all(names)) > 0 }

func (c commandLine) get(names string) string { return last(c.all(names)) }

// only reports whether no option is given but those named.
func (c commandLine) only(names string) bool {
	for name := range c.options {
		if !among(name, names) {
			return false
		}
	}
	return true
}

// operand returns an operand, or "" if there are too few.
func (c commandLine) operand(i int) string {
	if i < len(c.operands) {
		return c.operands[i]
	}
	return ""
}

// from returns the operands from the i-th on.
func (c commandLine) from(i int) []string { return c.operands[min(i, len(c.operands)):] }

func last(values []string) string {
	if len(values) == 0 {
		return ""
	}
	return values[len(values)-1]
}

// among reports whether word is in a list of words.
func among(word, list string) bool {
	for candidate := range strings.FieldsSeq(list) {
		if candidate == word {
			return true
		}
	}
	return false
}
