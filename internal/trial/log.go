package trial

import (
	"path"
	"slices"
	"strings"
	"unicode"

	"landfall/internal/finding"
	"landfall/internal/trial/sandbox"
)

const (
	// logLines is how much of a log is shown, and searched for a denial's error.
	logLines = 12
	// complaintLines is how near the end of its log a program says why it gives up.
	complaintLines = 6
	symptomLines   = 3
	maxLineLength  = 1000
	maxNamedPaths  = 16
)

// lastLines returns the last lines that are not blank.
func lastLines(log string, count int) []string {
	var lines []string
	for line := range strings.Lines(log) {
		line = strings.TrimSpace(line)
		if line != "" {
			lines = append(lines, strings.ToValidUTF8(line[:min(len(line), maxLineLength)], ""))
		}
	}
	return lines[max(0, len(lines)-count):]
}

func hasAny(line string, words ...string) bool {
	line = strings.ToLower(line)
	return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(line, word) })
}

// mentionsError reports whether some line speaks of the event's error, in any language's usual words.
func mentionsError(lines []string, event sandbox.Event) bool {
	words := []string{"denied", "not permitted", "eacces", "eperm"}
	switch {
	case event.Errno == finding.EROFS:
		words = []string{"read-only", "erofs"}
	case event.Operation == finding.OpEscalate:
		words = append(words, "suid", "setuid", "no new privileges", "effective uid", "authentication")
	}
	return slices.ContainsFunc(lines, func(line string) bool { return hasAny(line, words...) })
}

// mentionsPath reports whether some line names the event's file.
func mentionsPath(lines []string, event sandbox.Event) bool {
	return event.Path != "" && slices.ContainsFunc(lines, func(line string) bool { return strings.Contains(line, path.Base(event.Path)) })
}

// pathsIn returns the absolute paths in some lines, from the last line back.
func pathsIn(lines []string) []string {
	var paths []string
	for _, line := range slices.Backward(lines) {
		for _, word := range strings.FieldsFunc(line, func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune("\"'`‘’“”:;,()[]<>=", r) }) {
			if name := path.Clean(strings.TrimRight(word, ".")); path.IsAbs(name) && !slices.Contains(paths, name) {
				paths = append(paths, name)
			}
		}
	}
	return paths[:min(len(paths), maxNamedPaths)]
}

// ending sums up how a run ended, without the times and numbers that differ between runs.
func ending(run *containerRun) string {
	last := strings.Join(lastLines(run.state.Log, 1), "")
	return run.detail + ": " + strings.Map(func(r rune) rune {
		if unicode.IsDigit(r) {
			return -1
		}
		return r
	}, last)
}
