package dryrun

import (
	"strings"

	"mvdan.cc/sh/v3/pattern"
)

// Matches reports whether a name matches a shell pattern.
func (c *Container) Matches(glob, name string) bool {
	source, err := pattern.Regexp(glob, pattern.EntireString)
	if err != nil {
		return false
	}
	expression := c.Regexp(source)
	return expression != nil && expression.MatchString(name)
}

// Glob returns the paths that match a shell pattern. The last is Unknown if there may be more.
func (p *Process) Glob(glob string, hidden bool) []string {
	if !p.Resolves(glob) {
		return []string{Unknown}
	}
	found, partial := []string{""}, false
	parts := strings.Split(glob, "/")
	for i, part := range parts {
		var next []string
		for _, prefix := range found {
			if i > 0 {
				prefix += "/"
			}
			names, more := p.globNames(prefix, part, hidden)
			partial = partial || more
			for _, name := range names {
				p.SpendText(len(prefix))
				next = append(next, prefix+name)
			}
		}
		found = next
	}
	var paths []string
	for _, name := range found {
		if _, denial := p.Task.Lstat(name); denial == nil {
			paths = append(paths, name)
		}
	}
	if partial {
		paths = append(paths, Unknown)
	}
	return paths
}

func (p *Process) globNames(folder, glob string, hidden bool) (matches []string, partial bool) {
	if !pattern.HasMeta(glob, 0) {
		return []string{strings.ReplaceAll(glob, `\`, "")}, false
	}
	names, denial := p.Task.ReadDir(folder + ".")
	if denial != nil {
		return nil, !denial.Refused() && p.unlisted(denial.Blocker) != ""
	}
	p.Spend(len(names))
	for _, name := range names {
		if (hidden || name[0] != '.' || glob[0] == '.') && p.Matches(glob, name) {
			matches = append(matches, name)
		}
	}
	// A star matches the placeholder, which then stands for the rest.
	info, _ := p.Stat(folder + ".")
	return matches, p.unlisted(info) != "" && (len(matches) == 0 || matches[len(matches)-1] != Placeholder)
}
