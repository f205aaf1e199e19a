package script

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"landfall/internal/predict/dryrun"
)

// This file has the builtins that print and read text.

func (sh *shell) print(text string) { sh.process().Print(text) }

func (sh *shell) echo(args []string) {
	flags := ""
	for len(args) > 0 && len(args[0]) > 1 && args[0][0] == '-' && strings.Trim(args[0][1:], "neE") == "" {
		flags, args = flags+args[0], args[1:]
	}
	text := strings.Join(args, " ")
	if strings.Contains(flags, "e") {
		text = unescape(text)
	}
	if !strings.Contains(flags, "n") {
		text += "\n"
	}
	sh.print(text)
}

func (sh *shell) printf(args []string) {
	target := ""
	if len(args) > 2 && args[0] == "-v" {
		target, args = args[1], args[2:]
	}
	if len(args) > 0 && args[0] == "--" {
		args = args[1:]
	}
	if len(args) == 0 {
		return
	}
	var text strings.Builder
	for values := args[1:]; ; {
		rest := sh.format(&text, args[0], values)
		if len(rest) == 0 || len(rest) == len(values) {
			break
		}
		values = rest
	}
	if target != "" {
		sh.set(target, text.String())
	} else {
		sh.print(text.String())
	}
}

// format applies a format once, and returns the values that it did not use.
func (sh *shell) format(text *strings.Builder, format string, values []string) []string {
	const maxFlags = 4 // such as -20; a wider field would only be padding
	for {
		sh.proc.SpendText(len(format))
		before, directive, found := strings.Cut(format, "%")
		text.WriteString(unescape(before))
		end := strings.IndexFunc(directive, func(r rune) bool { return !strings.ContainsRune("-+ #.0123456789", r) })
		if !found || end < 0 {
			return values
		}
		flags, verb, value := directive[:end], directive[end], ""
		format = directive[end+1:]
		if verb != '%' && len(values) > 0 {
			value, values = values[0], values[1:]
		}
		switch n, err := strconv.ParseInt(cmp.Or(strings.TrimSpace(value), "0"), 0, 64); {
		case verb == '%':
			value = "%"
		case verb == 'q':
			value = quote(value)
		case verb == 'b':
			value = unescape(value)
		case !dryrun.Known(value) && verb == 's':
		case verb == 's' && len(flags) <= maxFlags:
			value = fmt.Sprintf("%"+flags+"s", value)
		case strings.IndexByte("dox", verb) >= 0 && len(flags) <= maxFlags && err == nil:
			value = fmt.Sprintf("%"+flags+string(verb), n)
		default:
			value = dryrun.Unknown
		}
		sh.proc.SpendText(len(value))
		text.WriteString(value)
	}
}

// readOptions splits the arguments of read or mapfile. The letters in valued take a value.
func readOptions(args []string, valued string) (options map[rune]string, names []string) {
	options = map[rune]string{}
	for len(args) > 0 && strings.HasPrefix(args[0], "-") {
		letters := args[0][1:]
		args = args[1:]
		for i, letter := range letters {
			options[letter] = ""
			if !strings.ContainsRune(valued, letter) {
				continue
			}
			options[letter] = letters[i+1:]
			if i == len(letters)-1 && len(args) > 0 {
				options[letter], args = args[0], args[1:]
			}
			break
		}
	}
	return options, args
}

func delimiter(options map[rune]string) string {
	if text, given := options['d']; given {
		return (text + "\x00")[:1]
	}
	return "\n"
}

func (sh *shell) read(args []string) dryrun.Status {
	options, names := readOptions(args, "adnNptui")
	separators := sh.separators()
	if len(names) == 0 && options['a'] == "" {
		names, separators = []string{"REPLY"}, ""
	}
	line, complete := sh.in.Line(delimiter(options))
	if _, other := options['u']; other || options['n']+options['N'] != "" {
		line = dryrun.Unknown
	}
	if _, raw := options['r']; !raw && strings.Contains(line, `\`) {
		line = strings.NewReplacer(`\\`, `\`, `\`, "").Replace(line)
	}
	sh.proc.SpendText(len(line))
	rest := strings.Trim(line, blanksOf(separators))
	if array := options['a']; array != "" {
		var values []string
		for rest != "" {
			var value string
			value, rest, _ = cutField(rest, separators)
			values = append(values, value)
		}
		sh.setList(array, values)
		names = nil
	}
	for i, name := range names {
		value, after, _ := cutField(rest, separators)
		if line == dryrun.Unknown || i == len(names)-1 && after != "" {
			value, after = rest, rest
		}
		sh.set(name, value)
		rest = after
	}
	if line == dryrun.Unknown {
		return sh.unknownHere()
	}
	return dryrun.Truth(complete)
}

func (sh *shell) readLines(args []string) {
	options, names := readOptions(args, "dnOsuCc")
	var lines []string
	for sh.in.Len() > 0 {
		line, _ := sh.in.Line(delimiter(options))
		if _, trim := options['t']; !trim {
			line += "\n"
		}
		sh.proc.SpendText(len(line))
		lines = append(lines, line)
	}
	sh.setList(append(slices.Clip(names), "MAPFILE")[0], lines)
}

// getopts reads one option a word. A cluster such as -ab gives an unknown option.
func (sh *shell) getopts(args []string) dryrun.Status {
	if len(args) < 2 {
		return dryrun.Failure
	}
	words, next := sh.args, sh.operand(sh.lookup("OPTIND").text())
	if len(args) > 2 {
		words = args[2:]
	}
	at := int(next.value) - 1
	if next.unknown || at >= 0 && at < len(words) && words[at] == dryrun.Unknown {
		sh.set(args[1], dryrun.Unknown)
		sh.set("OPTARG", dryrun.Unknown)
		return sh.unknownHere()
	}
	if at < 0 || at >= len(words) || len(words[at]) < 2 || words[at][0] != '-' {
		return dryrun.Failure
	}
	word, letter, value := words[at], words[at][1:2], words[at][2:]
	switch valued := strings.Contains(args[0], letter+":"); {
	case valued && value == "" && at+1 < len(words):
		at++
		value = words[at]
	case !strings.Contains(args[0], letter):
		letter = "?"
	case !valued && value != "":
		letter = dryrun.Unknown
	}
	sh.set("OPTIND", strconv.Itoa(at+2))
	sh.set("OPTARG", value)
	sh.set(args[1], letter)
	return dryrun.Truth(word != "--")
}
