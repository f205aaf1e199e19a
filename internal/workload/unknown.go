package workload

import "strings"

// Unknown stands for a value that only the run will know, such as a task's
// result, in a Tekton step's image, command, script, environment and paths.
// It is a plain word to a shell and to a path, wherever it lands.
const Unknown = "__known_at_run_time__"

// AsName returns text as a DNS label, for a name that a controller makes of it.
func AsName(text string) string {
	const longest = 63
	name := strings.Map(func(r rune) rune {
		if r >= 'a' && r <= 'z' || r >= '0' && r <= '9' {
			return r
		}
		return '-'
	}, strings.ToLower(text))
	return strings.Trim(name[:min(len(name), longest)], "-")
}

// HasUnknown reports whether any part of text is known only at run time.
func HasUnknown(text string) bool {
	return strings.Contains(text, Unknown)
}
