package programs

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"landfall/internal/predict/dryrun"
)

func textUtilities() map[string]func(*process) status {
	return map[string]func(*process) status{
		"cat": cat, "tee": tee, "grep egrep fgrep": grep, "sed": sed, "awk gawk mawk": awk, "envsubst": envsubst, "xargs": xargs,
		"head tail": headOrTail, "cut": cut, "tr": tr, "sort": sortLines, "wc": countLines, "seq": seq,
		"basename": basename, "dirname": dirname, "expr": expr,
		"base64 md5sum sha1sum sha256sum sha512sum uniq od xxd rev paste cmp diff jq zcat": readsOperands,
		"true sync logger": succeeds,
		"false":            func(*process) status { return dryrun.Failure },
		"echo printf test [": func(p *process) status {
			return p.Act(p.Shell(`"$0" "$@"`, append([]string{p.Name()}, p.Args[1:]...)...))
		},
	}
}

// succeeds stands in for utilities whose names people also give to scripts of their own.
func succeeds(p *process) status {
	if len(p.Program.Interpreter) > 0 && !strings.Contains(p.Program.Interpreter[0], "coreutils") {
		return p.Opaque()
	}
	return dryrun.Success
}

// input returns the text of the files, or else of standard input.
func input(p *process, files []string) (string, status) {
	if len(files) == 0 {
		files = []string{"-"}
	}
	var all strings.Builder
	result := each(files, func(name string) status {
		if name == "-" {
			name = "/dev/stdin"
		}
		text, read := p.ReadFile(name)
		all.WriteString(text)
		return read
	})
	p.SpendText(all.Len())
	return all.String(), result
}

func lines(text string) []string {
	if text == "" {
		return nil
	}
	return strings.Split(strings.TrimSuffix(text, "\n"), "\n")
}

func joinLines(lines []string) string {
	if len(lines) == 0 {
		return ""
	}
	return strings.Join(lines, "\n") + "\n"
}

// filter prints what change makes of the input's lines. Where the input is not
// all known, or change is nil, neither is the output.
func filter(p *process, files []string, change func([]string) []string) status {
	text, read := input(p, files)
	if change == nil || !dryrun.Known(text+strings.Join(p.Args, "")) {
		p.Print(dryrun.Unknown + "\n")
	} else {
		p.Print(joinLines(change(lines(text))))
	}
	return read
}

func readsOperands(p *process) status {
	files := slices.DeleteFunc(parseArgs(p, "w").operands, func(name string) bool { return !p.Exists(name) })
	return filter(p, files, nil).And(dryrun.Probably("what " + p.Name() + " answers"))
}

func cat(p *process) status {
	text, read := input(p, parseArgs(p, "").operands)
	p.Print(text)
	return read
}

func tee(p *process) status {
	args, text := parseArgs(p, ""), p.In.Rest()
	p.Print(text)
	return each(args.operands, func(name string) status {
		out, opened := p.Create(name, args.has("a append"))
		p.PrintTo(out, text)
		return opened
	})
}

func headOrTail(p *process) status {
	args := parseArgs(p, "n c lines")
	if len(p.Args) > 1 && p.Regexp(`^-\d+$`).MatchString(p.Args[1]) {
		args = parse(append([]string{"-n" + p.Args[1][1:]}, p.Args[2:]...), "n", true)
	}
	if args.has("f F follow") {
		p.Wait()
	}
	count, err := strconv.Atoi(args.get("n lines"))
	if err != nil || !args.only("n lines") || count < 0 || strings.HasPrefix(args.get("n lines"), "+") {
		return filter(p, args.operands, nil)
	}
	return filter(p, args.operands, func(lines []string) []string {
		count = min(count, len(lines))
		if p.Name() == "head" {
			return lines[:count]
		}
		return lines[len(lines)-count:]
	})
}

func cut(p *process) status {
	args := parseArgs(p, "d f c b")
	first, end, ranged := strings.Cut(args.get("f"), "-")
	from, err := strconv.Atoi(first)
	if err != nil || from < 1 || end != "" || !args.only("d f") {
		return filter(p, args.operands, nil)
	}
	separator := cmp.Or(args.get("d"), "\t")
	return filter(p, args.operands, func(lines []string) []string {
		for i, line := range lines {
			switch fields := strings.Split(line, separator); {
			case len(fields) == 1:
			case from > len(fields):
				lines[i] = ""
			case ranged:
				lines[i] = strings.Join(fields[from-1:], separator)
			default:
				lines[i] = fields[from-1]
			}
		}
		return lines
	})
}

func tr(p *process) status {
	args, text := parseArgs(p, ""), p.In.Rest()
	from, to, deletes := characterSet(args.operand(0)), characterSet(args.operand(1)), args.has("d")
	if !dryrun.Known(text+strings.Join(args.operands, "")) || !args.only("d") || from == "" || to == "" && !deletes {
		return prints(p)
	}
	p.SpendText(len(text) * (1 + len(from)/64))
	p.Print(strings.Map(func(r rune) rune {
		switch at := strings.IndexRune(from, r); {
		case at < 0:
			return r
		case deletes:
			return -1
		default:
			return rune(to[min(at, len(to)-1)])
		}
	}, text))
	return dryrun.Success
}

// characterSet spells out an operand of tr. It returns "" for a form that it does not know.
func characterSet(set string) string {
	set = strings.NewReplacer("[:upper:]", "A-Z", "[:lower:]", "a-z", "[:digit:]", "0-9", "[:space:]", " \t\n\r",
		`\n`, "\n", `\t`, "\t", `\r`, "\r").Replace(set)
	if strings.Contains(set, "[:") || strings.Contains(set, `\`) || len(set) > 256 {
		return ""
	}
	var all []byte
	for i := 0; i < len(set); i++ {
		if set[i] != '-' || i == 0 || i == len(set)-1 {
			all = append(all, set[i])
			continue
		}
		for c := int(set[i-1]) + 1; c < int(set[i+1]); c++ {
			all = append(all, byte(c))
		}
	}
	return string(all)
}

// sortLines keeps what is known of a list, so that a loop over it still sees those lines.
func sortLines(p *process) status {
	args := parseArgs(p, "k t o")
	if !args.only("u V r") {
		return filter(p, args.operands, nil)
	}
	text, read := input(p, args.operands)
	sorted := slices.Sorted(slices.Values(lines(text)))
	if args.has("V") { // numbers go by their value, as they would if they were all as long
		digits := p.Regexp(`\d+`)
		padded := func(line string) string {
			p.SpendText(len(line))
			return digits.ReplaceAllStringFunc(line, func(number string) string { return fmt.Sprintf("%020s", number) })
		}
		slices.SortStableFunc(sorted, func(a, b string) int { return strings.Compare(padded(a), padded(b)) })
	}
	if args.has("u") {
		sorted = slices.Compact(sorted)
	}
	if args.has("r") {
		slices.Reverse(sorted)
	}
	p.Print(joinLines(sorted))
	return read
}

func countLines(p *process) status {
	args := parseArgs(p, "")
	if !args.has("l") || !args.only("l") || len(args.operands) > 0 {
		return filter(p, args.operands, nil)
	}
	return filter(p, nil, func(lines []string) []string { return []string{strconv.Itoa(len(lines))} })
}

func seq(p *process) status {
	bounds := append([]string{"1"}, p.Args[1:]...)
	if len(bounds) < 2 || len(bounds) > 3 {
		return prints(p)
	}
	first, errFirst := strconv.Atoi(bounds[len(bounds)-2])
	end, errEnd := strconv.Atoi(last(bounds))
	if errFirst != nil || errEnd != nil || end-first > 10_000 {
		return prints(p)
	}
	for n := first; n <= end; n++ {
		p.Spend(1)
		p.Print(strconv.Itoa(n) + "\n")
	}
	return dryrun.Success
}

func basename(p *process) status {
	args := parseArgs(p, "s")
	p.Print(strings.TrimSuffix(path.Base(args.operand(0)), args.operand(1)+args.get("s")) + "\n")
	return dryrun.Success
}

func dirname(p *process) status {
	name := strings.TrimRight(parseArgs(p, "").operand(0), "/")
	switch end := strings.LastIndex(name, "/"); {
	case !dryrun.Known(name[end+1:]):
		name = name[:end+1] + dryrun.Unknown
	case end <= 0:
		name = path.Dir(cmp.Or(name, "/"))
	default:
		name = name[:end]
	}
	p.Print(name + "\n")
	return dryrun.Success
}

func envsubst(p *process) status {
	reference := p.Regexp(`\$[A-Za-z_]\w*|\$\{[A-Za-z_]\w*\}`)
	nameOf := func(text string) string { return strings.Trim(text, "${}") }
	operands := parseArgs(p, "").operands
	listed := map[string]bool{}
	for _, text := range reference.FindAllString(last(operands)) {
		listed[nameOf(text)] = true
	}
	p.Print(reference.ReplaceAllStringFunc(p.In.Rest(), func(text string) string {
		value := p.Getenv(nameOf(text))
		p.SpendText(len(value))
		if len(operands) == 0 || listed[nameOf(text)] || !dryrun.Known(last(operands)) && value != "" {
			return value
		}
		return text
	}))
	return dryrun.Success
}

func xargs(p *process) status {
	args, text := parseLeading(p, "I n P d L"), p.In.Rest()
	command, items := args.operands, strings.Fields(text)
	if len(command) == 0 {
		p.Print(strings.Join(items, " ") + "\n")
		return dryrun.Success
	}
	if args.has("0 null I") {
		items = strings.FieldsFunc(text, func(r rune) bool { return r == 0 || r == '\n' })
	}
	if len(items) == 0 {
		return dryrun.Success
	}
	if !args.has("I") {
		return p.Start(slices.Concat(command, items)...)
	}
	return each(items, func(item string) status {
		replaced := slices.Clone(command)
		for i := range replaced {
			p.SpendText(len(item) * strings.Count(replaced[i], args.get("I")))
			replaced[i] = strings.ReplaceAll(replaced[i], args.get("I"), item)
		}
		return p.Start(replaced...)
	})
}
