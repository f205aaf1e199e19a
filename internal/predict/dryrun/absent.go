package dryrun

import (
	"slices"
	"strings"

	"landfall/internal/finding"
	"landfall/internal/node/kernel"
)

// missed records the read of a file that is absent for a known reason, and that nothing unknown can have made.
func (p *Process) missed(operation finding.Operation, denial *kernel.Denial) (Status, bool) {
	if operation != finding.OpRead || !denial.Is(kernel.ENOENT) || p.Absent == nil || denial.Unknown != "" || !p.isAsModelled(denial) {
		return Status{}, false
	}
	remedy := p.Absent(denial.Path, denial.Blocker.Mount)
	if remedy == "" {
		return Status{}, false
	}
	reader := *p
	reader.Wording.Action, reader.Wording.Remedy = "find "+denial.Path, remedy
	return reader.record(finding.Denial{Operation: operation}, &kernel.Denial{Errno: denial.Errno, Path: denial.Path}).status(), true
}

func (p *Process) isAsModelled(missing *kernel.Denial) bool {
	mount := missing.Blocker.Mount
	return mount != nil && len(p.History.opaque[mount.Volume]) == 0 && p.History.doubt(mount, missing.Path, existence|invented) == ""
}

// commonTools are programs that no shell has built in, and that scripts do not define for themselves.
const commonTools = "bash curl docker git helm jq kubectl kustomize make oc openssl python python3 skopeo ssh unzip wget yq"

// NotFound is for a command that is in no folder of PATH. That is a failure only in a step that has so far
// run nothing unknown, since anything else may have installed it.
func (p *Process) NotFound() Status {
	command, folders := p.Args[0], p.Env["PATH"]
	if p.Absent == nil || len(p.UnknownUsers) > 0 || p.Unread != nil || p.UnknownVariables || p.Env["BASH_ENV"] != "" ||
		folders == "" || !Known(folders) || !slices.Contains(strings.Fields(commonTools), command) {
		return p.Opaque()
	}
	for folder := range strings.SplitSeq(folders, ":") {
		_, denial := p.Task.Forced().Lstat(folder + "/" + command)
		if !denial.Is(kernel.ENOENT) || denial.Unknown != "" || !p.isAsModelled(denial) || denial.Blocker.Mount.Name != "" {
			return p.Opaque()
		}
	}
	caller := *p
	caller.Wording = Wording{Action: "be found in the image's PATH", Symptom: "{path}: not found", Remedy: "use an image that has " + command}
	status := caller.record(finding.Denial{Operation: finding.OpExecute}, &kernel.Denial{Errno: kernel.ENOENT, Path: command}).status()
	if !status.Failed() {
		return p.Opaque()
	}
	status.Code = 127
	return status
}
