package script

import (
	"strings"

	"landfall/internal/predict/dryrun"
)

// traps holds the commands that run as the shell ends. Signals are not modelled.
type traps struct{ onError, onExit string }

func (sh *shell) setTrap(args []string) {
	_, args = leadingFlags(args)
	if len(args) < 2 {
		return
	}
	action := strings.TrimPrefix(args[0], "-") // which alone removes the trap
	for _, event := range args[1:] {
		switch strings.ToUpper(event) {
		case "EXIT", "0":
			sh.traps.onExit = action
		case "ERR":
			sh.traps.onError = action
		}
	}
}

// runTraps returns the exit status once the traps have run. One that exits with 0 hides a failure.
func (sh *shell) runTraps(status dryrun.Status) dryrun.Status {
	actions := []string{sh.traps.onExit}
	if status.Failed() && sh.options.errexit {
		actions = []string{sh.traps.onError, sh.traps.onExit}
	}
	for _, action := range actions {
		if action == "" {
			continue
		}
		sh.flow, sh.status, sh.departed, sh.source, sh.options.errexit = onward, status, nil, nil, false
		sh.calling(func() { sh.runText(action) })
		if status.Failed() && sh.flow == exiting && sh.finish().Succeeded() {
			status.Ignored()
			status = dryrun.Success
		}
	}
	return status
}
