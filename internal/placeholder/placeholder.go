// Package placeholder knows the marks of text that another tool, or the run itself, has still to fill in.
package placeholder

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// Unknown stands for a value that only the run will know, such as a task's
// result, in a Tekton step's image, command, script, environment and paths.
// It is a plain word to a shell and to a path, wherever it lands.
const Unknown = "__known_at_run_time__"

// HasUnknown reports whether any part of text is known only at run time.
func HasUnknown(text string) bool { return strings.Contains(text, Unknown) }

// In reports whether text holds a variable of envsubst, Flux, a template
// engine or an Argo CD plugin, to be filled in on the way to the cluster.
func In(text string) bool {
	return strings.HasPrefix(text, "$") && !strings.HasPrefix(text, "$(") || strings.HasPrefix(text, "<") ||
		strings.Contains(text, "${") || strings.Contains(text, "{{") || HasUnknown(text) || hasCapitalsInBrackets(text)
}

// hasCapitalsInBrackets is true of one word such as app.<DOMAIN>.
func hasCapitalsInBrackets(text string) bool {
	_, rest, _ := strings.Cut(text, "<")
	name, _, closed := strings.Cut(rest, ">")
	return closed && name != "" && strings.Trim(name, "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-") == "" && !strings.ContainsAny(text, " \n")
}

// MayBeIn is In for a value that would else be refused. It also knows the marks of sed scripts and of tools that fetch secrets.
func MayBeIn(text string) bool {
	if text == "$ref" || text == "$schema" { // of JSON Schema
		return false
	}
	return In(text) || containsAny(text, "$(", "ref+", "vault:", "%%", "#{", "((") || len(text) > 4 && strings.Count(text, "__") > 1
}

// IsWord knows the placeholders that are plain words. No deployer fills those in, but a script or an overlay may.
func IsWord(text string) bool {
	return containsAny(strings.ToUpper(text), "REPLACE", "CHANGEME", "CHANGE_ME", "CHANGE-ME", "PLACEHOLDER", "YOUR_", "YOUR-")
}

// IsBareWord is true of such a word that does not say what goes there, as a script would need it to.
func IsBareWord(text string) bool {
	return slices.Contains([]string{"REPLACEME", "CHANGEME"}, strings.NewReplacer("_", "", "-", "").Replace(strings.ToUpper(text)))
}

func containsAny(text string, marks ...string) bool {
	return slices.ContainsFunc(marks, func(mark string) bool { return strings.Contains(text, mark) })
}

const action = `(\{\{.*?\}\}+|\{%.*?%\}|<%.*?%>|</?[#@].*>|<[A-Z0-9_]+>|%[A-Z_]+%|@[A-Z_]+@|\$\{.*?\})`

var actions = sync.OnceValue(func() (patterns struct{ alone, anywhere, atMargin *regexp.Regexp }) {
	patterns.alone = regexp.MustCompile(`(?m)^([ \t]*` + action + `)+[ \t]*\r?$`)
	patterns.anywhere = regexp.MustCompile(action)
	patterns.atMargin = regexp.MustCompile(`(?m)^(\{\{|\{%|<%|</?[#@])`)
	return patterns
})

// StartsLine reports whether some line of a file starts with the action of a template engine.
func StartsLine(file []byte) bool { return actions().atMargin.Match(file) }

// Filled returns a file without the lines that have only actions, and with a word for each other action.
func Filled(file []byte) []byte {
	return actions().anywhere.ReplaceAll(actions().alone.ReplaceAll(file, nil), []byte("x"))
}
