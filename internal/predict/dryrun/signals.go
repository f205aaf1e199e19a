package dryrun

import (
	"path"
	"slices"
	"strconv"
	"strings"

	"landfall/internal/node/kernel"
)

// A server is a known program that has started, and may still run.
type server struct {
	name     string
	uid      int64
	pidFiles []string
}

// pidOfUser starts the text of a process id of which only the process's uid is known. That follows it.
const pidOfUser = Something + "pid-of-"

// Serves notes that the process goes on running as a user, and keeps its id in any of some files.
func (p *Process) Serves(uid int64, pidFiles []string) {
	p.servers = slices.DeleteFunc(p.servers, func(s server) bool { return s.name == p.Name() })
	p.servers = append(p.servers, server{p.Name(), uid, pidFiles})
}

// pidIn returns the text of a server's pid file, or "" if the name is not that of one.
// Where its configuration does not tell, a file that is named after the server is taken for it.
func (p *Process) pidIn(name string) string {
	for _, s := range p.servers {
		if slices.Contains(s.pidFiles, name) || len(s.pidFiles) == 0 && path.Base(name) == s.name+".pid" {
			return pidOfUser + strconv.FormatInt(s.uid, 10) + "\n"
		}
	}
	return ""
}

// Kill acts as kill(1). Even root needs a capability to signal another user's process.
func (p *Process) Kill(args []string) Status {
	for _, arg := range args {
		owner, isServer := strings.CutPrefix(arg, pidOfUser)
		if isServer && owner != strconv.FormatInt(p.UID(), 10) {
			p.Args, p.Wording = []string{"kill"}, Wording{Action: "signal a process of uid " + owner, Symptom: "kill: (PID) - {error}"}
			if allowed := p.Require(kernel.Kill); allowed.Failed() {
				return allowed
			}
		}
	}
	return Probably("whether the process is still there")
}
