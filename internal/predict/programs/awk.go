package programs

import (
	"strconv"
	"strings"

	"landfall/internal/predict/dryrun"
)

// awkSelection matches the only awk programs that are followed: those with which entry scripts
// pick a value out of a listing, such as a data folder out of `mysqld --verbose --help`.
// The output of any other program is unknown. It takes
//
//	{ print $2 }
//	$1 == "datadir" { print $2; exit }
//	$1 == conf && /^[^ \t]/ { sub(/^[^ \t]+[ \t]+/, ""); print; exit }
//
// Its groups are the key, the number of the field (none for the rest of the line), and the exit.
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
		p.Print(awkField(line, fields, column, form[2] == "") + "\n")
		if form[3] != "" {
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
