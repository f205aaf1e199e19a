package node

import (
	"path"
	"strings"

	"landfall/internal/node/kernel"
	"landfall/internal/placeholder"
	"landfall/internal/workload"
)

// Enter does what a controller's entry point does before a step's command: it copies the account's credentials
// into HOME, as the step's user. A failure is only logged there, so Enter returns the files that are then absent.
func (p *Process) Enter(task *kernel.Task) (absent []string) {
	home, _ := p.Getenv("HOME")
	if p.Container.Role != workload.Step || !path.IsAbs(home) || placeholder.HasUnknown(home) {
		return nil
	}
	copier := *task
	copier.Credentials, copier.Umask = task.AfterExec(), 0o077
	for _, name := range p.Pod.Workload.Task.HomeFiles {
		file, content := path.Join(home, name), kernel.Content{}
		if strings.Contains(name, "/") {
			copier.MkdirAll(path.Dir(file), 0o700)
		}
		if path.Ext(name) == ".json" {
			content.Data = []byte("{}")
		}
		if denial := copier.WriteFile(file, content); denial != nil && denial.Unknown == "" {
			absent = append(absent, file)
		}
	}
	return absent
}
