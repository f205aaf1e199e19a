package programs

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"landfall/internal/node/kernel"
	"landfall/internal/predict/dryrun"
)

// goSyntax rewrites a POSIX regular expression with GNU's extensions.
func goSyntax(source string, extended bool) string {
	pairs := []string{`\\`, `\\`, `\<`, `\b`, `\>`, `\b`}
	if !extended { // these are special with a backslash, and plain without
		for _, special := range []string{"(", ")", "{", "}", "|", "+", "?"} {
			pairs = append(pairs, `\`+special, special, special, `\`+special)
		}
	}
	return strings.NewReplacer(pairs...).Replace(source)
}

// expression compiles a regular expression of Go's syntax, or returns nil.
func expression(p *process, source string) *dryrun.Expression {
	if !dryrun.Known(source) {
		return nil
	}
	return p.Regexp(source)
}

// matchesLine tests a line. Of one that is partly unknown, the start may be enough to tell.
func matchesLine(p *process, compiled *dryrun.Expression, line string) status {
	p.SpendText(len(line))
	if compiled == nil {
		return dryrun.Unsure("what " + p.Name() + " finds")
	}
	start, _, partly := strings.Cut(line, dryrun.Unknown)
	if !partly {
		return dryrun.Truth(compiled.MatchString(line))
	}
	if word := p.Regexp(`^\^(\w*)\w[^|]*$`).FindStringSubmatch(compiled.String()); word != nil &&
		!strings.HasPrefix(start, word[1]) && !strings.HasPrefix(word[1], start) {
		return dryrun.Failure
	}
	return dryrun.Unsure("what " + p.Name() + " finds")
}

func grepExpression(p *process, args commandLine, patterns []string) *dryrun.Expression {
	if !args.only("e q s i v x w c o h E F P I l r R quiet silent") {
		return nil
	}
	var alternatives []string
	for pattern := range strings.SplitSeq(strings.Join(patterns, "\n"), "\n") {
		if args.has("F") || p.Name() == "fgrep" {
			alternatives = append(alternatives, regexp.QuoteMeta(pattern))
		} else {
			alternatives = append(alternatives, goSyntax(pattern, args.has("E P") || p.Name() == "egrep"))
		}
	}
	source := strings.Join(alternatives, "|")
	if args.has("x") {
		source = "^(?:" + source + ")$"
	} else if args.has("w") {
		source = `\b(?:` + source + `)\b`
	}
	if args.has("i") {
		source = "(?i)" + source
	}
	return expression(p, source)
}

func grep(p *process) status {
	args := parseArgs(p, "e f m A B C")
	patterns, files := args.all("e"), args.operands
	if len(patterns) == 0 {
		patterns, files = []string{args.operand(0)}, args.from(1)
	}
	p.Quiet = p.Quiet || args.has("s")
	compiled := grepExpression(p, args, patterns)
	if args.has("l r R") && len(files) > 0 || len(files) > 1 && !args.has("h") {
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
func grepFiles(p *process, args commandLine, compiled *dryrun.Expression, tops []string) status {
	const mostFiles = 200 // a larger tree is not worth the steps
	found, searched, silent := dryrun.Failure, 0, *p
	silent.Out = nil
	for _, top := range tops {
		walk(p, strings.TrimSuffix(top, "/"), args.has("r R"), func(name string, info kernel.Info) status {
			matches := dryrun.Unsure("what grep finds")
			searched++
			switch {
			case info.IsDir() && !p.MayHold(info):
				return dryrun.Success
			case !info.IsDir() && searched <= mostFiles:
				matches = p.Open(name)
				if !matches.Failed() {
					matches = grepText(&silent, args, compiled, p.Peek(name))
				}
			}
			found = found.Or(matches)
			if matches.Unsure() || !args.has("l") {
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

func grepText(p *process, args commandLine, compiled *dryrun.Expression, text string) status {
	found, inverts, cuts := dryrun.Failure, args.has("v"), args.has("o")
	var output []string
	for _, line := range lines(text) {
		selected := matchesLine(p, compiled, line)
		if inverts {
			selected = selected.Not()
		}
		found = found.Or(selected)
		switch {
		case selected.Failed():
		case selected.Unsure():
			output = append(output, dryrun.Unknown)
		case cuts:
			output = append(output, compiled.FindAllString(line)...)
		default:
			output = append(output, line)
		}
	}
	text = joinLines(output)
	switch {
	case args.has("q quiet silent"):
	case !args.has("c"):
		p.Print(text)
	case dryrun.Known(text):
		p.Print(strconv.Itoa(len(output)) + "\n")
	default:
		p.Print(dryrun.Unknown + "\n")
	}
	return found
}

// expr knows only the match that scripts use to look at their first argument.
func expr(p *process) status {
	if len(p.Args) != 4 || p.Args[2] != ":" || !dryrun.Known(p.Args[1]) {
		return answers(p)
	}
	compiled := expression(p, "^(?:"+goSyntax(p.Args[3], false)+")")
	if compiled == nil || strings.Contains(p.Args[3], `\(`) {
		return answers(p)
	}
	length := len(last(compiled.FindStringSubmatch(p.Args[1])))
	p.Print(strconv.Itoa(length) + "\n")
	return dryrun.Truth(length > 0)
}
