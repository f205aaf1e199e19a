package predict

import (
	"path"
	"slices"
	"strings"

	"landfall/internal/finding"
	"landfall/internal/node/kernel"
	"landfall/internal/predict/dryrun"
	"landfall/internal/predict/programs"
	"landfall/internal/predict/script"
)

// launch finds and executes a process's command, as a shell would, and then acts as it.
func launch(p *dryrun.Process) dryrun.Status {
	file, _ := p.Search(p.Args[0], p.Env["PATH"])
	if file == "" {
		file = forbidden(p) // and the exec says why
	}
	if file == "" {
		return p.NotFound()
	}
	p.Wording.Symptom = "{path}: {error}"
	plainText := false
	executed := p.Try(finding.OpExecute, file, func(t *kernel.Task) (denial *kernel.Denial) {
		p.Program, denial = t.Exec(file)
		plainText = denial.Is(kernel.ENOEXEC)
		if plainText {
			return nil
		}
		return denial
	})
	p.Wording = dryrun.Wording{}
	switch {
	case executed.Failed():
		executed.Code = 126
		return executed
	case plainText:
		return p.Start(append([]string{"sh", file}, p.Args[1:]...)...)
	case executed.Unsure() || p.Program.Mount == nil:
		return p.Opaque()
	}
	if program, known := programs.Find(p); known && program.Replaces {
		return program.Run(p)
	}
	if shell := shellOf(p.Program.Interpreter); shell != nil {
		p.Args = slices.Concat(shell, []string{file}, p.Args[1:])
		return script.Run(p)
	}
	return act(p)
}

// forbidden returns the file that a command names but that may not be executed, or "".
func forbidden(p *dryrun.Process) string {
	command, folders := p.Args[0], p.Env["PATH"]
	if strings.Contains(command, "/") && p.Exists(command) {
		return command
	}
	if !strings.Contains(command, "/") && dryrun.Known(command+folders) {
		if _, denial := p.Task.LookPath(command, folders); denial.Is(kernel.EACCES) {
			return denial.Path
		}
	}
	return ""
}

// act stands in for a program that is no shell script.
func act(p *dryrun.Process) dryrun.Status {
	if script.IsShell(p.Name()) {
		return script.Run(p)
	}
	if program, known := programs.Find(p); known {
		return program.Run(p)
	}
	return p.Opaque()
}

// shellOf returns the shell and its options from a #! line, or nil if it names none.
func shellOf(interpreter []string) []string {
	words := strings.Fields(strings.Join(interpreter, " "))
	if len(words) > 1 && slices.Contains([]string{"env", "busybox", "with-contenv", "dumb-init"}, path.Base(words[0])) {
		words = slices.DeleteFunc(words[1:], func(word string) bool { return word == "-S" })
	}
	if len(words) == 0 || !script.IsShell(path.Base(words[0])) {
		return nil
	}
	return words
}
