package dryrun

import (
	"slices"
	"strings"

	"landfall/internal/image"
)

// LoseVariables notes that a script has set variables whose names are not known. If they are
// the output of an unknown program, that is the helper, and else it is nil.
func (c *Container) LoseVariables(helper *Process) {
	if names := helper.namesInText(); len(names) > 0 {
		c.mayBeSet = append(c.mayBeSet, names...)
	} else {
		c.UnknownVariables = true
	}
}

// namesInText returns the variables that a helper spells out, if it is a script with no other source of names.
func (p *Process) namesInText() []string {
	if p == nil || p.Program.Mount == nil || p.fed {
		return nil
	}
	var text string
	switch {
	case p.Program.Format != image.ELF && len(p.Args) == 1:
		text = p.Peek(p.Program.Path)
	case len(p.Args) == 3 && (p.Args[1] == "-c" || p.Args[1] == "-e"):
		text = p.Args[2]
	}
	const readsNames = `(?m)^[^#\n]*\b(import|require|use)\b.*(?i:requests|urllib|http|boto|hvac|json|yaml|toml|config|dotenv|socket)`
	if !Known(text) || p.Regexp(readsNames).MatchString(text) {
		return nil
	}
	return slices.Compact(slices.Sorted(slices.Values(p.Regexp(`\b[A-Z][A-Z0-9_]+\b`).FindAllString(text))))
}

// MayHaveVariable reports whether a variable that seems unset may have a value.
func (c *Container) MayHaveVariable(name string) bool {
	switch name {
	case "DIRSTACK", "OLDPWD", "IFS", "PATH", "LD_PRELOAD":
		return false
	}
	c.Spend(len(c.mayBeSet) / 64)
	// The kubelet adds variables for the namespace's Services.
	return c.UnknownVariables && name == strings.ToUpper(name) || slices.Contains(c.mayBeSet, name) ||
		strings.HasSuffix(name, "_SERVICE_HOST") || strings.HasSuffix(name, "_SERVICE_PORT")
}
