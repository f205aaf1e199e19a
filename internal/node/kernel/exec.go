package kernel

import (
	"bytes"
	"cmp"
	"path"
	"strings"

	"landfall/internal/image"
)

const (
	maxInterpreters = 4   // the kernel's limit on scripts that run scripts
	maxShebang      = 256 // BINPRM_BUF_SIZE
)

// DefaultPath is the PATH that runtimes and shells use where none is set.
const DefaultPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

// A Program is what an exec started.
type Program struct {
	Info // the file that was named
	// Interpreter is the #! line of a script: the program and its one argument, if it has one.
	Interpreter []string
	// Binary is the file that the kernel loaded, whose set-uid bit and capabilities count.
	Binary Info
}

// Exec is execve(2). It follows #! lines, and on success gives the task its new credentials.
// ENOEXEC means a file with no #! line, which a shell would go on to run itself.
func (t *Task) Exec(name string) (Program, *Denial) {
	var program Program
	for depth := range maxInterpreters + 1 {
		found, denial := t.findExecutable(name)
		if denial != nil {
			return program, denial
		}
		program.Binary = found.info()
		if depth == 0 {
			program.Info = program.Binary
		}
		if found.node.Format == image.ELF || found.node.content.Unknown {
			return program, t.load(found)
		}
		interpreter, denial := t.FS.interpreter(found)
		if denial != nil {
			return program, denial
		}
		name = interpreter[0]
		if depth == 0 {
			program.Interpreter = interpreter
		}
	}
	return program, &Denial{Errno: ELOOP, Path: program.Path, Blocker: program.Info}
}

func (t *Task) findExecutable(name string) (*dirEntry, *Denial) {
	found, denial := t.find(name, true)
	switch {
	case denial != nil:
		return nil, denial
	case found.node.Kind != image.File:
		return nil, found.deny(EACCES, found.path)
	}
	return found, t.permits(found, Execute, found.path)
}

// interpreter reads a #! line as the kernel does: a carriage return is part of the last word.
func (f *FS) interpreter(script *dirEntry) ([]string, *Denial) {
	if script.node.Format != image.Script {
		return nil, script.deny(ENOEXEC, script.path)
	}
	content, denial := f.read(script.node)
	if denial != nil {
		return nil, denial
	}
	line, _, _ := bytes.Cut(content.Data[:min(len(content.Data), maxShebang)], []byte("\n"))
	words := strings.Trim(strings.TrimPrefix(string(line), "#!"), " \t")
	if words == "" {
		denial := script.deny(ENOEXEC, script.path)
		if content.Unknown {
			denial.Unknown = "the script is too large to read"
		}
		return nil, denial
	}
	if end := strings.IndexAny(words, " \t"); end >= 0 {
		return []string{words[:end], strings.TrimLeft(words[end:], " \t")}, nil
	}
	return []string{words}, nil
}

// AfterExec returns the credentials that an ordinary binary starts with: one with no set-uid bit or file capabilities.
func (c Credentials) AfterExec() Credentials {
	task := Task{Credentials: c}
	task.load(&dirEntry{node: &inode{}})
	return task.Credentials
}

// load is the kernel's cap_bprm_creds_from_file.
func (t *Task) load(binary *dirEntry) *Denial {
	file, next := binary.node, t.Credentials
	if file.Mode&ModeSetUID != 0 && !t.NoNewPrivs {
		next.UID = file.UID
	}
	if file.Mode&(ModeSetGID|0o010) == ModeSetGID|0o010 && !t.NoNewPrivs {
		next.GID = file.GID
	}
	wanted, raise := Caps(file.Caps.Permitted)&AllCaps, file.Caps.Effective
	hasCaps := file.Caps != image.FileCaps{}
	next.Permitted = wanted&t.Bounding | Caps(file.Caps.Inheritable)&t.Inheritable
	if missing := wanted &^ next.Permitted; raise && missing != 0 {
		if !t.forced {
			return binary.lacks(missing, binary.path)
		}
		next.Permitted |= missing
	}
	// Root gets everything, except from a set-uid file that names its own capabilities.
	if next.RealUID == 0 || next.UID == 0 && !hasCaps {
		next.Permitted = t.Bounding | t.Inheritable
		raise = raise || next.UID == 0
	}
	if t.NoNewPrivs {
		next.Permitted &= t.Permitted
	}
	if hasCaps || next.UID != t.RealUID || next.GID != t.RealGID {
		next.Ambient = 0
	}
	next.Permitted |= next.Ambient
	next.Effective = next.Ambient
	if raise {
		next.Effective = next.Permitted
	}
	next.SavedUID, next.SavedGID, next.KeepCaps = next.UID, next.GID, false
	t.Credentials = next
	return nil
}

// LookPath finds a command as execvp(3) does, in the folders of a PATH value.
// The denial is EACCES if some candidate was there but could not be executed.
func (t *Task) LookPath(command, searchPath string) (string, *Denial) {
	if strings.Contains(command, "/") {
		_, denial := t.findExecutable(command)
		return command, denial
	}
	var refused *Denial
	missing := &Denial{Errno: ENOENT, Path: command}
	for dir := range strings.SplitSeq(searchPath, ":") {
		candidate := path.Join(dir, command)
		switch _, denial := t.findExecutable(candidate); {
		case denial == nil:
			return candidate, nil
		case denial.Is(EIO):
			return "", denial
		case denial.Is(EACCES) && !denial.Blocker.IsDir():
			refused = cmp.Or(refused, denial)
		default:
			missing.Unknown = cmp.Or(missing.Unknown, denial.Unknown)
		}
	}
	return "", cmp.Or(refused, missing)
}
