package workload

import "strings"

// Unknown stands for a value that only the run will know, such as a task's
// result, in a Tekton step's image, command, script, environment and paths.
// It is a plain word to a shell and to a path, wherever it lands.
const Unknown = "__known_at_run_time__"

// HasUnknown reports whether any part of text is known only at run time.
func HasUnknown(text string) bool {
	return strings.Contains(text, Unknown)
}
