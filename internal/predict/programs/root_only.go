package programs

import (
	"landfall/internal/finding"
	"landfall/internal/node/kernel"
	"landfall/internal/predict/dryrun"
)

// This file has the programs that look at their own uid, whatever the kernel would allow.

// forRootOnly stands in for a program that refuses any other user. Where that is let
// through it acts unhindered, since what a stranger would be denied next is no news.
func forRootOnly(p *process, symptom string, run func(*process) status) status {
	if p.UID() != 0 && !parseArgs(p, "").has("help version") {
		p.Wording.Symptom = symptom
		if refused := p.Object(finding.OpRequireRoot, kernel.Info{}); refused.Failed() {
			return refused
		}
		p.Task, p.Wording = *p.Task.Forced(), dryrun.Wording{}
	}
	return run(p)
}

// accountTool tells BusyBox's and Debian's tools, which test the uid, from the links to shadow's that Red Hat has.
func accountTool(run func(*process) status) func(*process) status {
	return func(p *process) status {
		switch {
		case isBusybox(p):
			return forRootOnly(p, "{name}: permission denied (are you root?)", run)
		case len(p.Program.Interpreter) > 0:
			return forRootOnly(p, "{name}: Only root may add a user or group to the system.", run)
		}
		return run(p)
	}
}

// unknownButForRoot stands in for a program of which nothing else is known.
func unknownButForRoot(symptom string) func(*process) status {
	return func(p *process) status { return forRootOnly(p, symptom, (*process).Opaque) }
}

func dpkg(p *process) status {
	if args := parseArgs(p, ""); args.has("i r P install remove purge unpack configure") && !args.has("root force-not-root force-all dry-run") {
		return forRootOnly(p, "dpkg: error: requested operation requires superuser privilege", (*process).Opaque)
	}
	return answers(p)
}

// insistsOnRoot is the need of a program that refuses any other user.
func insistsOnRoot() need {
	return need{subject: "-", act: func(in *instance, _ string) status {
		if in.UID() == 0 || !in.genuine {
			return dryrun.Success
		}
		return orMend(in.Object(finding.OpRequireRoot, kernel.Info{}), func() { in.needs = nil })
	}}
}

// refusesRoot is the need of a server that will not run as root.
func refusesRoot() need {
	return need{subject: "-", rootOnly: true, act: func(in *instance, _ string) status {
		if !in.genuine || in.incomplete && in.knows("user") {
			return dryrun.Success
		}
		return orMend(in.Object(finding.OpRefuseRoot, kernel.Info{}), func() { in.needs = nil })
	}}
}
