package trial

import (
	"context"
	"slices"
	"strings"

	"landfall/internal/finding"
	"landfall/internal/manifest"
	"landfall/internal/node"
)

// blameRestriction is for a container that exits with no denied call, as one does that looks at its own uid or
// capabilities. It runs the container without its restrictions, and then finds the fewest that make the difference.
func (u *podGroup) blameRestriction(ctx context.Context, run *containerRun) (finding.Finding, bool) {
	process, restrictions := run.process, run.process.Restrictions()
	if len(restrictions) == 0 || !u.worksWithout(ctx, process, restrictions) || u.worksWithout(ctx, process, nil) { // the last is for one that fails by chance
		return finding.Finding{}, false
	}
	needed := shrink(restrictions, func(fewer []node.Restriction) bool { return u.worksWithout(ctx, process, fewer) })
	var fields []string
	f := findingAbout(process)
	for _, restriction := range needed {
		fields, f.Because = append(fields, restriction.Field), append(f.Because, restriction.Why...)
	}
	names := strings.Join(fields, " and ")
	f.Message = process.Title() + " will be admitted, then exit: it works only without " + names
	f.Label, f.Fix = "is denied no call, and gives up by itself", "do without "+names+", or change the program's settings so that it accepts that"
	denial := finding.Denial{UID: process.User.Value, GID: process.Group.Value, Program: run.state.LastFailed}
	switch fields[0] {
	case node.DroppedCaps:
		denial.Operation, denial.Capabilities = finding.OpPrivileged, u.capsWanted(ctx, process)
		if len(denial.Capabilities) > 0 {
			f.Fix = "add " + strings.Join(denial.Capabilities, ", ") + " to the container's securityContext.capabilities"
		}
	case node.ReadOnlyRoot:
		denial.Operation, denial.Errno, denial.Path, denial.Obstacle = finding.OpWrite, finding.EROFS, "/", &finding.Obstacle{Path: "/"}
	case node.NoEscalation:
		denial.Operation = finding.OpEscalate
	default:
		denial.Operation, denial.Wanted = finding.OpRequireUser, process.Without(ctx, needed).Process(process.Container.Name).User.Value
	}
	f.Rule, f.Denials = denial.Rule(), []finding.Denial{denial}
	f.Because = append(f.Because, manifest.Note{Text: "it was run again without " + names + ", and worked"})
	return f, true
}

func (u *podGroup) worksWithout(ctx context.Context, process *node.Process, lifted []node.Restriction) bool {
	other, pod := *u, process.Without(ctx, lifted)
	other.pods = slices.Clone(u.pods)
	other.pods[slices.Index(u.pods, process.Pod)] = pod
	return other.works(ctx, pod.Process(process.Container.Name), nil)
}

func (u *podGroup) works(ctx context.Context, process *node.Process, replaced variants) bool {
	played, err := u.play(ctx, replaced)
	return err == nil && played.runs[process] != nil && played.runs[process].works
}

// capsWanted returns the fewest of the runtime's default capabilities that are enough for a process, if they are.
func (u *podGroup) capsWanted(ctx context.Context, process *node.Process) []string {
	enough := func(names []string) bool {
		return u.works(ctx, process, variants{process: process.WithCaps(process.Caps | capsNamed(names))})
	}
	lacked := (process.Pod.Runtime.DefaultCaps &^ process.Caps).Names()
	if !enough(lacked) {
		return nil
	}
	return shrink(lacked, enough)
}

// findingAbout returns an error that names a container, and says nothing yet.
func findingAbout(process *node.Process) finding.Finding {
	pod := process.Pod.Workload
	return finding.Finding{Severity: finding.Error, Object: pod.Ref, Task: pod.TaskName(), Container: process.Container.OwnName, At: process.Container.At("name")}
}
