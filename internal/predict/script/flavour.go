package script

import (
	"path"
	"strings"

	"landfall/internal/predict/dryrun"
)

// A flavour holds what differs between shells.
type flavour struct {
	bash bool
	dash bool
}

// flavourOf tells the shell by the file that its name leads to: sh is dash on Debian, bash on Red Hat's images and BusyBox on Alpine.
func flavourOf(p *dryrun.Process) flavour {
	name := p.Name()
	if name == "sh" {
		file, _ := p.Search(p.Args[0], p.Env["PATH"])
		if info, exists := p.Stat(file); file != "" && exists {
			name = path.Base(info.Path)
		}
	}
	return flavour{bash: strings.HasPrefix(name, "bash"), dash: name == "dash"}
}

// isStrict reports whether the shell ends when a special builtin fails, as POSIX has it.
func (sh *shell) isStrict() bool { return !sh.bash || sh.options.posix }

// enterSubstitution sets up the subshell of $(...). Plain bash and BusyBox turn set -e off
// there. dash keeps it even where the command around it is tested.
func (sh *shell) enterSubstitution() {
	if sh.dash {
		sh.testing = 0
	} else if !sh.bash || !sh.options.inheritErrexit && !sh.options.posix {
		sh.options.errexit = false
	}
}
