package check

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"landfall/internal/finding"
	"landfall/internal/manifest"
)

// keyed gives a key to a finding whose stage gave it none: the fields that it is about.
func keyed(found Finding) Finding {
	switch {
	case found.Identity().Key != "":
	case found.Pod != nil && found.Rule == finding.Refused && len(found.Pod.Verdict.Violations) > 0:
		for _, violation := range found.Pod.Verdict.Violations {
			found.Key += fmt.Sprintln(violation.Container, violation.Path)
		}
	case found.Pod != nil:
		found.Key, _ = fieldAt(found.Pod.Workload.Tree, found.At)
	default:
		found.Key = strings.TrimSpace(found.At.Source.Line(found.At.Line))
	}
	return found
}

// fieldAt returns the path of the first field at a position. An item of a list goes by its name.
func fieldAt(tree *manifest.Node, at manifest.Position) (string, bool) {
	for i, child := range tree.Children {
		step := "." + cmp.Or(child.Key, child.Get("name").String(), strconv.Itoa(i))
		if child.At == at {
			return step, true
		}
		if rest, found := fieldAt(child, at); found {
			return step + rest, true
		}
	}
	return "", false
}
