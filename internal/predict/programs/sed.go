package programs

import (
	"path"
	"strconv"
	"strings"

	"landfall/internal/node/kernel"
	"landfall/internal/predict/dryrun"
)

// This file has the part of sed that entry scripts edit configuration files with: the commands
// s, d, p, a, i and c, with at most one address. Any other script gives unknown text.

// A sedCommand is one command of a script.
type sedCommand struct {
	line    int // 0 for any, and -1 for the last
	address *dryrun.Expression
	negated bool

	verb    byte
	text    string // to add, or the template of a replacement
	pattern *dryrun.Expression
	flags   string
}

func sed(p *process) status {
	line := make([]string, len(p.Args)-1)
	for i, arg := range p.Args[1:] {
		line[i] = arg
		if strings.HasPrefix(arg, "-i.") {
			line[i] = "-i"
		}
	}
	args := parse(line, "e f expression", true)
	scripts, files := args.all("e expression"), args.operands
	if !args.has("e f expression") {
		scripts, files = []string{args.operand(0)}, args.from(1)
	}
	parser := sedParser{process: p, rest: strings.Join(scripts, "\n"), extended: args.has("E r regexp-extended")}
	commands, understood := parser.commands()
	edit := func(text string) string {
		if !understood || args.has("f z") {
			return dryrun.Unknown + "\n"
		}
		return runSed(p, commands, lines(text), args.has("n quiet"))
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
	if link, _ := p.Task.Lstat(name); link.Path == old.Mount.Path && old.Mount.ReadOnly {
		p.Wording.Symptom = "sed: cannot rename a temporary file to {path}: Device or resource busy"
		if _, replaced := p.Create(name, true); !replaced.Succeeded() {
			return replaced
		}
	}
	text = edit(text)
	if p.Doubt != "" {
		text = dryrun.Unknown
	}
	admin := p.Task.Forced()
	admin.WriteFile(name, kernel.Content{Data: []byte(text)})
	if !p.Task.Effective.Has(kernel.Chown) {
		admin.Chown(name, p.UID(), old.GID)
	}
	return dryrun.Success
}

func runSed(p *process, commands []sedCommand, input []string, silent bool) string {
	var output []string
	for i, line := range input {
		var after []string
		kept := !silent
	script:
		for _, c := range commands {
			switch selected := c.selects(p, line, i+1, len(input)); {
			case selected.Unsure():
				line, kept = dryrun.Unknown, true
			case selected.Failed():
			case c.verb == 's':
				var replaced bool
				line, replaced = c.replace(p, line)
				if replaced && strings.Contains(c.flags, "p") {
					output = append(output, line)
				}
			case c.verb == 'p':
				output = append(output, line)
			case c.verb == 'a':
				after = append(after, c.text)
			case c.verb == 'i':
				output = append(output, c.text)
			default: // c puts its text in the line's place, and d nothing
				line, kept = c.text, c.verb == 'c'
				break script
			}
		}
		if kept {
			output = append(output, line)
		}
		output = append(output, after...)
	}
	return joinLines(output)
}

func (c sedCommand) selects(p *process, line string, number, count int) status {
	p.SpendText(len(line) + len(c.text))
	selected := dryrun.Truth(c.line == 0 || c.line == number || c.line == -1 && number == count)
	if c.address != nil {
		selected = matchesLine(p, c.address, line)
	}
	if c.negated {
		return selected.Not()
	}
	return selected
}

// replace applies an s command, and reports whether it may have changed the line.
func (c sedCommand) replace(p *process, line string) (string, bool) {
	if !dryrun.Known(line) {
		if matchesLine(p, c.pattern, line).Failed() {
			return line, false
		}
		return dryrun.Unknown, true
	}
	most := 1
	if strings.Contains(c.flags, "g") {
		most = -1
	}
	return c.pattern.Replace(line, c.text, most)
}

// A sedParser reads a script. Its methods report false for what is not understood.
type sedParser struct {
	*process
	rest     string
	extended bool
}

func (s *sedParser) commands() (commands []sedCommand, ok bool) {
	for s.take("; \t\n"); s.rest != ""; s.take("; \t\n") {
		var c sedCommand
		if !s.address(&c) || !s.action(&c) {
			return nil, false
		}
		commands = append(commands, c)
	}
	return commands, true
}

// take consumes the longest start that is made of some characters.
func (s *sedParser) take(characters string) string {
	before := s.rest
	s.rest = strings.TrimLeft(before, characters)
	return before[:len(before)-len(s.rest)]
}

// upTo consumes text and the delimiter that ends it. One that has a backslash before it becomes escaped.
func (s *sedParser) upTo(delimiter byte, escaped string) (string, bool) {
	var text strings.Builder
	for i := 0; i < len(s.rest); i++ {
		switch c := s.rest[i]; {
		case c == delimiter:
			s.rest = s.rest[i+1:]
			return text.String(), true
		case c != '\\' || i+1 == len(s.rest):
			text.WriteByte(c)
		case s.rest[i+1] == delimiter:
			text.WriteString(escaped)
			i++
		default:
			text.WriteString(s.rest[i : i+2])
			i++
		}
	}
	return "", false
}

func (s *sedParser) address(c *sedCommand) bool {
	if rest, isPattern := strings.CutPrefix(s.rest, "/"); isPattern {
		s.rest = rest
		source, _ := s.upTo('/', "/")
		c.address = expression(s.process, goSyntax(source, s.extended))
		if c.address == nil || source == "" {
			return false
		}
	} else if s.take("$") != "" {
		c.line = -1
	} else {
		c.line, _ = strconv.Atoi(s.take("0123456789"))
	}
	c.negated = strings.Contains(s.take(" !"), "!")
	return s.rest != ""
}

func (s *sedParser) action(c *sedCommand) bool {
	c.verb, s.rest = s.rest[0], s.rest[1:]
	switch c.verb {
	case 'd', 'p':
		return true
	case 'a', 'i', 'c':
		s.take(" \\\n")
		c.text, s.rest, _ = strings.Cut(s.rest, "\n")
		c.text = strings.ReplaceAll(c.text, `\n`, "\n")
		return !strings.Contains(c.text, `\`)
	case 's':
		return s.rest != "" && s.substitution(c)
	}
	return false
}

func (s *sedParser) substitution(c *sedCommand) bool {
	delimiter := s.rest[:1]
	s.rest = s.rest[1:]
	source, _ := s.upTo(delimiter[0], "["+delimiter+"]")
	replacement, closed := s.upTo(delimiter[0], `\`+delimiter)
	c.flags = s.take("gpIi")
	if !closed || source == "" || s.Regexp(`\\[ULul]`).MatchString(replacement) {
		return false
	}
	source = goSyntax(source, s.extended)
	if strings.ContainsAny(c.flags, "Ii") {
		source = "(?i)" + source
	}
	pairs := []string{"$", "$$", `\$`, "$$", `\&`, "&", "&", "${0}", `\n`, "\n", `\t`, "\t", `\\`, `\`}
	for _, digit := range "0123456789" {
		pairs = append(pairs, `\`+string(digit), "${"+string(digit)+"}")
	}
	c.pattern, c.text = expression(s.process, source), strings.NewReplacer(append(pairs, `\`, "")...).Replace(replacement)
	return c.pattern != nil && (s.rest == "" || strings.ContainsAny(s.rest[:1], "; \t\n"))
}
