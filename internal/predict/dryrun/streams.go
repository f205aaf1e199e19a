package dryrun

import (
	"strconv"
	"strings"

	"landfall/internal/finding"
	"landfall/internal/node/kernel"
)

// An Input is a process's standard input. Nil is an empty one.
type Input struct{ text string }

// NewInput returns an input that holds text.
func NewInput(text string) *Input { return &Input{text} }

// Len returns how much is unread.
func (in *Input) Len() int {
	if in == nil {
		return 0
	}
	return len(in.text)
}

// Rest reads all that is left.
func (in *Input) Rest() (text string) {
	if in != nil {
		text, in.text = in.text, ""
	}
	return text
}

// Line reads up to a delimiter, and reports whether there was one.
func (in *Input) Line(delimiter string) (line string, complete bool) {
	if in != nil {
		line, in.text, complete = strings.Cut(in.text, delimiter)
	}
	return line, complete
}

// An Output is a pipe, a file or /dev/null. Nil is the container's log.
type Output struct {
	text    strings.Builder
	file    string
	discard bool
	doubt   string // under which it was opened
}

// Pipe returns an output that keeps what is written to it.
func (p *Process) Pipe() *Output { return &Output{doubt: p.Doubt} }

// Discards reports whether it is /dev/null.
func (out *Output) Discards() bool { return out != nil && out.discard }

// String returns what has been written to a pipe.
func (out *Output) String() string {
	if out == nil {
		return ""
	}
	text := out.text.String()
	if !Known(text) && strings.TrimSpace(strings.ReplaceAll(text, Unknown, "")) == "" {
		return Unknown + "\n"
	}
	return text
}

// Print writes to standard output.
func (p *Process) Print(text string) { p.PrintTo(p.Out, text) }

// PrintTo writes to an output. What may or may not be written is unknown text.
func (p *Process) PrintTo(out *Output, text string) {
	if out == nil || out.discard || text == "" {
		return
	}
	if p.Doubt != out.doubt {
		text = Unknown + "\n"
	}
	p.SpendText(len(text))
	if out.file == "" {
		out.text.WriteString(text)
		return
	}
	admin := p.Task.Forced()
	info, _ := admin.Stat(out.file)
	p.SpendText(int(info.Size) / 16)
	admin.AppendFile(out.file, kernel.Content{Data: []byte(text)})
}

const descriptorPrefix = "/dev/fd/6"

// Descriptor returns a name under which text can be read, as for <(...).
func (c *Container) Descriptor(text string) string {
	c.descriptors = append(c.descriptors, text)
	return descriptorPrefix + strconv.Itoa(len(c.descriptors)-1)
}

// readStream reads a name that stands for a descriptor.
func (p *Process) readStream(name string) (string, bool) {
	switch name {
	case "/dev/null":
		return "", true
	case "/dev/stdin", "/dev/fd/0":
		return p.In.Rest(), true
	}
	if number, ok := strings.CutPrefix(name, descriptorPrefix); ok {
		if i, err := strconv.Atoi(number); err == nil && i >= 0 && i < len(p.descriptors) {
			return p.descriptors[i], true
		}
	}
	return Unknown, isStream(name)
}

// isStream reports whether a path is a device or a descriptor, which no mount makes read-only.
func isStream(name string) bool {
	switch name {
	case "/dev/null", "/dev/stdin", "/dev/stdout", "/dev/stderr", "/dev/tty", "/dev/console", "/dev/zero", "/dev/random", "/dev/urandom":
		return true
	}
	return strings.HasPrefix(name, "/dev/tcp/") || strings.HasPrefix(name, "/dev/udp/") ||
		(strings.HasPrefix(name, "/dev/") || strings.HasPrefix(name, "/proc/")) && strings.Contains(name, "/fd/")
}

// leadsToStream is isStream for a name that may be a link, as log files often are.
func (p *Process) leadsToStream(name string) bool {
	if isStream(name) || !p.Resolves(name) {
		return isStream(name)
	}
	info, denial := p.Task.Lstat(name)
	return denial == nil && isStream(info.Link)
}

// reopenLog opens the container's own output by a name such as /dev/stderr. Unlike a descriptor
// that is inherited, that takes permission, which a process that has changed its user may lack.
func (p *Process) reopenLog(name string) Status {
	pipe, _ := p.Stat(name)
	if p.Redirected || (pipe.Path != "/proc/1/fd/1" || p.Out != nil) && (pipe.Path != "/proc/1/fd/2" || p.Quiet) {
		return Success
	}
	opener := *p
	opener.Wording.Action = "open " + name
	opener.Wording.Remedy = "start the container as the user that writes there, or write to the open descriptor, as with >&2"
	return opener.ask(finding.OpWrite, name, func(t *kernel.Task) *kernel.Denial { return t.Access(name, kernel.Write) })
}

// ownProcess rewrites /proc/$$/fd/1, whose process id is unknown, to name the same pipe.
func ownProcess(name string) string {
	return strings.Replace(name, "/proc/"+Something+"/fd/", "/proc/self/fd/", 1)
}
