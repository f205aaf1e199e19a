package programs

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"landfall/internal/node/kernel"
	"landfall/internal/predict/dryrun"
)

// This file has grep, and the forms of sed and awk that entry scripts are full
// of. Any other form gives unknown text.

// expression compiles a POSIX regular expression, or returns nil.
func expression(p *process, source string, extended bool) *regexp.Regexp {
	if !dryrun.Known(source) {
		return nil
	}
	if !extended { // these are special with a backslash, and plain without
		source = strings.NewReplacer(`\\`, `\\`, `\(`, "(", `\)`, ")", `\{`, "{", `\}`, "}", `\|`, "|", `\+`, "+", `\?`, "?",
			"(", `\(`, ")", `\)`, "{", `\{`, "}", `\}`, "|", `\|`, "+", `\+`, "?", `\?`).Replace(source)
	}
	return p.Regexp(source)
}

func grepExpression(p *process, args commandLine, patterns []string) *regexp.Regexp {
	if len(patterns) != 1 || !args.only("e q s i v x w E F P I l r R quiet silent") {
		return nil
	}
	source, fixed := patterns[0], args.has("F") || p.Name() == "fgrep"
	if fixed {
		source = regexp.QuoteMeta(source)
	}
	compiled := expression(p, source, fixed || args.has("E P") || p.Name() == "egrep")
	if compiled == nil {
		return nil
	}
	if source = "(?:" + compiled.String() + ")"; args.has("x") {
		source = "^" + source + "$"
	} else if args.has("w") {
		source = `\b` + source + `\b`
	}
	if args.has("i") {
		source = "(?i)" + source
	}
	return p.Regexp(source)
}

func grep(p *process) status {
	args := parseArgs(p, "e f m A B C")
	patterns, files := args.all("e"), args.operands
	if len(patterns) == 0 {
		patterns, files = []string{args.operand(0)}, args.from(1)
	}
	p.Quiet = p.Quiet || args.has("s")
	compiled := grepExpression(p, args, patterns)
	if args.has("l r R") && len(files) > 0 {
		return grepFiles(p, args, compiled, files)
	}
	text, read := input(p, files)
	if read.Failed() {
		return read
	}
	if args.has("l r R") {
		return answers(p)
	}
	found := grepText(p, args, compiled, text)
	if found.Failed() && last(files) == "/etc/passwd" && strings.Contains(last(patterns), fmt.Sprintf(":%d:", p.UID())) {
		if _, account := p.Self(); account.Failed() {
			p.Quiet = true
			return missesAccount(p, "/etc/passwd has no line for uid {uid}")
		}
	}
	return found
}

// grepFiles searches files and trees one by one. Of its output only the names that -l prints are known.
func grepFiles(p *process, args commandLine, compiled *regexp.Regexp, tops []string) status {
	const mostFiles = 200 // a larger tree is not worth the steps
	found, searched, silent := dryrun.Failure, 0, *p
	silent.Out = nil
	for _, top := range tops {
		walk(p, strings.TrimSuffix(top, "/"), args.has("r R"), func(name string, info kernel.Info) status {
			matches := dryrun.Unsure("what grep finds")
			switch searched++; {
			case info.IsDir() && !p.MayHold(info):
				return dryrun.Success
			case !info.IsDir() && searched <= mostFiles:
				if matches = p.Open(name); !matches.Failed() {
					matches = grepText(&silent, args, compiled, p.Peek(name))
				}
			}
			if found = found.Or(matches); matches.Unsure() || !args.has("l") {
				name = dryrun.Unknown
			}
			if !matches.Failed() && !args.has("q quiet silent") {
				p.Print(name + "\n")
			}
			return dryrun.Success
		})
	}
	return found
}

func grepText(p *process, args commandLine, compiled *regexp.Regexp, text string) status {
	found := dryrun.Failure
	for _, line := range lines(text) {
		switch p.Spend(1); {
		case compiled == nil || !dryrun.Known(line):
			found, line = found.Or(dryrun.Unsure("what grep finds")), dryrun.Unknown
		case compiled.MatchString(line) != args.has("v"):
			found = dryrun.Success
		default:
			continue
		}
		if !args.has("q quiet silent") {
			p.Print(line + "\n")
		}
	}
	return found
}

func sed(p *process) status {
	line := make([]string, len(p.Args)-1)
	for i, arg := range p.Args[1:] {
		if line[i] = arg; strings.HasPrefix(arg, "-i.") {
			line[i] = "-i"
		}
	}
	args := parse(line, "e f expression", true)
	scripts, files := args.all("e expression"), args.operands
	if !args.has("e f expression") {
		scripts, files = []string{args.operand(0)}, args.from(1)
	}
	edit := func(text string) string {
		for _, script := range scripts {
			if address, deletes := strings.CutSuffix(script, "/d"); deletes && strings.HasPrefix(address, "/") {
				text = deleteLines(expression(p, address[1:], args.has("E r regexp-extended")), text)
			} else {
				text = substitute(p, script, text, args.has("E r regexp-extended"))
			}
		}
		if args.has("n f z") {
			return dryrun.Unknown + "\n"
		}
		return text
	}
	if !args.has("i in-place") {
		text, read := input(p, files)
		p.Print(edit(text))
		return read
	}
	return each(files, func(name string) status { return editInPlace(p, name, edit) })
}

// editInPlace writes a new file beside the old one, and renames it.
func editInPlace(p *process, name string, edit func(string) string) status {
	text, read := p.ReadFile(name)
	old, exists := p.Stat(name)
	if read.Failed() || !exists {
		return read
	}
	p.Wording.Symptom = "sed: couldn't open temporary file {path}/sedXXXXXX: {error}"
	if allowed := p.WriteIn(path.Dir(name)); !allowed.Succeeded() {
		return allowed
	}
	if text = edit(text); p.Doubt != "" {
		text = dryrun.Unknown
	}
	admin := p.Task.Forced()
	admin.WriteFile(name, kernel.Content{Data: []byte(text)})
	if !p.Task.Effective.Has(kernel.Chown) {
		admin.Chown(name, p.UID(), old.GID)
	}
	return dryrun.Success
}

func deleteLines(address *regexp.Regexp, text string) string {
	if address == nil || strings.Contains(address.String(), "/,/") {
		return dryrun.Unknown + "\n"
	}
	return joinLines(slices.DeleteFunc(lines(text), address.MatchString))
}

// substitute applies a script that is one s command.
func substitute(p *process, script, text string, extended bool) string {
	if len(script) < 4 || script[0] != 's' {
		return dryrun.Unknown + "\n"
	}
	separator := script[1:2]
	parts := strings.Split(strings.ReplaceAll(script[2:], `\`+separator, "\x00"), separator)
	if len(parts) != 3 || strings.Trim(parts[2], "g") != "" {
		return dryrun.Unknown + "\n"
	}
	compiled := expression(p, strings.ReplaceAll(parts[0], "\x00", "["+separator+"]"), extended)
	if compiled == nil {
		return dryrun.Unknown + "\n"
	}
	template := strings.NewReplacer("\x00", separator, "$", "$$", `\&`, "&", "&", "${0}", `\n`, "\n", `\t`, "\t", `\\`, `\`,
		`\1`, "${1}", `\2`, "${2}", `\3`, "${3}", `\4`, "${4}", `\`, "").Replace(parts[1])
	edited := lines(text)
	for i, line := range edited {
		var result []byte
		done := 0
		for n, match := range compiled.FindAllStringSubmatchIndex(line, -1) {
			if n == 0 || parts[2] != "" {
				p.SpendText(len(template) + strings.Count(template, "$")*(match[1]-match[0]))
				result, done = compiled.ExpandString(append(result, line[done:match[0]]...), template, line, match), match[1]
			}
		}
		edited[i] = string(result) + line[done:]
	}
	return joinLines(edited)
}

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
