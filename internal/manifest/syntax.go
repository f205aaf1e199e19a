package manifest

import (
	"bytes"
	"sort"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// syntaxError gives the library's complaint a position and a remedy.
func syntaxError(source *Source, text []byte, err error) error {
	message, line := strings.TrimPrefix(err.Error(), "yaml: "), 1
	if place, rest, ok := strings.Cut(message, ": "); ok && strings.HasPrefix(place, "line ") {
		line, _ = strconv.Atoi(strings.TrimPrefix(place, "line "))
		message = rest
	}
	line = faultyLine(text, line, err)
	hint := "check the indentation and quoting here and on the line before"
	switch {
	case strings.HasPrefix(message, "unknown anchor"):
		// The library quotes the name, which may be a password that starts with "*".
		message, hint = "an alias refers to no anchor", `define the anchor first, or quote a value that starts with "*"`
	case strings.HasPrefix(strings.TrimLeft(source.Line(line), " "), "\t"):
		hint = "indent with spaces, not tabs"
	}
	return Errorf(source.At(line, 0), "invalid YAML: %s", message).WithHint("%s", hint)
}

// faultyLine returns the first line with which the text fails in that way. The
// library names no line, or the one before the enclosing map or list begins.
func faultyLine(text []byte, named int, failure error) int {
	const worthSearching = 4 << 20
	if len(text) > worthSearching {
		return named
	}
	var ends []int
	end := 0
	for line := range bytes.Lines(text) {
		end += len(line)
		ends = append(ends, end)
	}
	return 1 + sort.Search(len(ends)-1, func(i int) bool {
		decoder := yaml.NewDecoder(bytes.NewReader(text[:ends[i]]))
		for {
			if err := decoder.Decode(new(yaml.Node)); err != nil {
				return err.Error() == failure.Error()
			}
		}
	})
}
