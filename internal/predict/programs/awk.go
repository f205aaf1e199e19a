package programs

import (
	"strconv"
	"strings"

	"landfall/internal/predict/dryrun"
)

// awkSelection matches a program that prints one field, or all but the first,
// of every line or of those with a given first field.
const awkSelection = `^\s*(?:\$1 *== *(\w+|"[^"]*")(?: *&& */\^\[\^ \\t\]/)?)?\s*\{\s*` +
	`(?:print +\$(\d)|sub\(/\^\[\^ \\t\]\+\[ \\t\]\+/, *""\); *print)(; *exit)?[;\s]*\}\s*$`

func awk(p *process) status {
	args := parseLeading(p, "F v f")
	if args.has("f") || strings.Contains(args.operand(0), "system") {
		return p.Opaque()
	}
	form := p.Regexp(awkSelection).FindStringSubmatch(args.operand(0))
	if form == nil || len(args.get("F")) > 1 {
		return filter(p, args.from(1), nil).And(dryrun.Probably("what awk answers"))
	}
	key := strings.Trim(form[1], `"`)
	for _, assignment := range args.all("v") {
		if value, found := strings.CutPrefix(assignment, form[1]+"="); found {
			key = value
		}
	}
	column, _ := strconv.Atoi(form[2])
	text, read := input(p, args.from(1))
	for _, line := range lines(text) {
		fields := strings.Fields(line)
		if args.has("F") {
			fields = strings.Split(line, args.get("F"))
		}
		if line != dryrun.Unknown && form[1] != "" && (len(fields) == 0 || fields[0] != key) {
			continue
		}
		if p.Print(awkField(line, fields, column, form[2] == "") + "\n"); form[3] != "" {
			break
		}
	}
	return read
}

func awkField(line string, fields []string, column int, rest bool) string {
	switch {
	case !dryrun.Known(line):
		return dryrun.Unknown
	case rest:
		return strings.Join(fields[min(1, len(fields)):], " ")
	case column == 0:
		return line
	case column <= len(fields):
		return fields[column-1]
	}
	return ""
}
