package trial

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"landfall/internal/finding"
	"landfall/internal/manifest"
	"landfall/internal/node"
	"landfall/internal/node/kernel"
	"landfall/internal/predict"
	"landfall/internal/predict/dryrun"
	"landfall/internal/trial/sandbox"
)

// A suspect is a denied call that the model agrees a real node would deny too.
type suspect struct {
	sandbox.Event
	denial *dryrun.Denial
}

// diagnose returns the finding for a container that did not work, if a denial is the reason.
// Programs shrug off denials all the time, so that one occurred proves nothing.
func (u *podGroup) diagnose(ctx context.Context, run *containerRun) (finding.Finding, bool) {
	if run.wouldBeKilled() {
		return u.outOfMemory(run), true
	}
	if run.state.Limit != "" || !run.state.Started {
		return finding.Finding{}, false
	}
	found, ok := u.observed(ctx, run)
	if !ok && run.state.ExitCode != 0 {
		found, ok = u.predicted(ctx, run.process)
	}
	if !ok && run.state.Ended {
		found, ok = u.blameRestriction(ctx, run)
	}
	found.Because = append([]manifest.Note{{Text: "when it was run here, it " + run.detail}}, found.Because...)
	found.Symptom = strings.Join(u.shownLog(run, symptomLines), "\n")
	return found, ok
}

func (u *podGroup) observed(ctx context.Context, run *containerRun) (finding.Finding, bool) {
	denials := u.causes(ctx, run)
	if len(denials) == 0 {
		return finding.Finding{}, false
	}
	for _, denial := range denials {
		denial.Path, denial.Program = u.redact(denial.Path), u.redact(denial.Program)
		if len(run.limping) > 0 {
			denial.Effect = dryrun.Limps
		} else if !run.state.Ended {
			denial.Effect = dryrun.Hangs
		}
	}
	return predict.Observed(ctx, run.mounted, run.process, run.again, denials), true
}

// predicted returns check's error for a container. A program that looks at a file's
// mode and gives up, as a shell's test -w does, is denied nothing that could be seen.
func (u *podGroup) predicted(ctx context.Context, process *node.Process) (finding.Finding, bool) {
	for _, found := range predict.Run(ctx, u.checked)[slices.Index(u.pods, process.Pod)].Findings {
		if found.Severity == finding.Error && found.Container == process.Container.OwnName {
			found.Because = append(found.Because, manifest.Note{Text: "the run showed no cause, so this is the one that check predicts"})
			return found, true
		}
	}
	return finding.Finding{}, false
}

func (u *podGroup) causes(ctx context.Context, run *containerRun) []*dryrun.Denial {
	if run.unreadResult != nil {
		return []*dryrun.Denial{run.unreadResult}
	}
	log := lastLines(run.state.Log, logLines)
	if len(run.limping) > 0 {
		return ranked(run.suspects(run.limping), log)
	}
	suspects := run.suspects(run.state.Events)
	final := filter(suspects, func(s suspect) bool { return s.Final && !s.Suspected })
	// Its last words are of the very denial that ended it.
	if admitted := filter(final, func(s suspect) bool { return mentionsError(log[max(0, len(log)-1):], s.Event) }); len(admitted) > 0 {
		return ranked(final, log)
	}
	if objection := run.objection(); objection != nil {
		return []*dryrun.Denial{objection}
	}
	suspects = filter(suspects, func(s suspect) bool { return !s.Suspected || mentionsError(log, s.Event) })
	if len(suspects) == 0 {
		return nil
	}
	return ranked(u.experiment(ctx, run, suspects), log)
}

// experiment runs the container again with nothing in its way, and returns the suspects that this convicts.
func (u *podGroup) experiment(ctx context.Context, run *containerRun, suspects []suspect) []suspect {
	log := lastLines(run.state.Log, logLines)
	spoken := func(s suspect) bool { return mentionsError(log, s.Event) && (s.Final || mentionsPath(log, s.Event)) }
	played, err := u.play(ctx, variants{run.process: run.process.Unhindered()})
	free := played.runs[run.process]
	if err != nil || free == nil {
		return nil
	}
	// A program that steps down from root loses the capabilities again.
	stillDenied := func(s suspect) bool {
		return slices.ContainsFunc(free.state.Events, func(e sandbox.Event) bool { return e.Call == s.Call && e.Path == s.Path && e.Port == s.Port })
	}
	lifted := filter(suspects, func(s suspect) bool { return !stillDenied(s) })
	switch {
	case free.works || free.again && !run.again:
		return lifted
	case ending(free) != ending(run): // it got further, or else it never ends the same way twice
		return filter(lifted, func(s suspect) bool { return s.Final || spoken(s) })
	}
	return filter(suspects, func(s suspect) bool { return stillDenied(s) && s.Final && spoken(s) })
}

func filter[T any](all []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(all), func(item T) bool { return !keep(item) })
}

// ranked puts the likeliest cause first, and keeps those that share its rule.
func ranked(suspects []suspect, log []string) []*dryrun.Denial {
	weight := func(s suspect) (total int) {
		signs := []bool{s.Operation != finding.OpRead, s.Fatal, mentionsPath(log, s.Event) || s.Path == "", s.Final, s.Operation == finding.OpEscalate, !s.Suspected}
		for rank, present := range signs {
			if present {
				total += 1 << rank
			}
		}
		return total
	}
	slices.Reverse(suspects) // of equals, the later
	slices.SortStableFunc(suspects, func(a, b suspect) int { return weight(b) - weight(a) })
	var denials []*dryrun.Denial
	for _, s := range suspects {
		if s.denial.Rule() == suspects[0].denial.Rule() && (s.Final || len(denials) == 0) {
			denials = append(denials, s.denial)
		}
	}
	return denials
}

// objection returns what a program rejected by itself, with no call denied. Its
// last lines must say so, and the container must really be as they say.
func (r *containerRun) objection() *dryrun.Denial {
	complaint := lastLines(r.state.Log, complaintLines)
	uid := r.state.Identity.UID
	for _, line := range slices.Backward(complaint) {
		if !r.process.HasAccount(uid) && speaksOfAccount(line, uid) {
			return r.objectionTo(finding.OpLookUpUser, line, nil)
		}
		for _, way := range r.named {
			entry := way[len(way)-1]
			if !slices.Contains(pathsIn([]string{line}), entry.Path) || hasAny(line, "denied", "not permitted") {
				continue
			}
			// A program that starts as root has usually stepped down by the time it looks.
			if (entry.UID != uid || uid == 0) && hasAny(line, "owner", "owns", "owned", "belong") {
				return r.objectionTo(finding.OpRequireOwner, line, way)
			}
			if entry.Mode&0o077 != 0 && hasAny(line, "mode", "permissions", "too open", "world", "group or", "accessible by") {
				return r.objectionTo(finding.OpRequireMode, line, way)
			}
		}
	}
	return nil
}

func speaksOfAccount(line string, uid int64) bool {
	namesID := strings.Contains(line, strconv.FormatInt(uid, 10)) && hasAny(line, "uid", "user")
	return hasAny(line, "getpwuid", "you don't exist") ||
		namesID && hasAny(line, "no ", "not ", "unknown", "cannot find") && hasAny(line, "account", "exist", "found", "find", "unknown", "passwd", "name")
}

func (r *containerRun) objectionTo(operation finding.Operation, line string, way []sandbox.Entry) *dryrun.Denial {
	by := r.state.Identity
	denial := &dryrun.Denial{Denial: finding.Denial{Operation: operation, UID: by.UID, GID: by.GID, Program: r.state.LastFailed}}
	denial.Symptom = line
	if way != nil {
		denial.Path = way[len(way)-1].Path
		denial.Blocker, _ = r.mirror(way).Stat(denial.Path)
		denial.Unknown = denial.Blocker.Unknown
	}
	return denial
}

// suspects keeps the events that are not the sandbox's own doing.
func (r *containerRun) suspects(events []sandbox.Event) []suspect {
	var suspects []suspect
	for _, event := range events {
		operation, denial := r.replay(event)
		if denial == nil {
			continue
		}
		facts := node.Describe(operation, denial, event.By)
		facts.Errno, facts.Program, facts.Port = string(event.Errno), event.Program, event.Port
		facts.MakesFolder, facts.Wanted = event.Folder, max(event.UID, 0)
		var wording dryrun.Wording
		if operation == finding.OpPrivileged {
			wording.Action = "call " + event.Call + "(2)"
		}
		if writer, _ := denial.Blocker.Writer.(*node.Process); writer != nil && writer != r.process && denial.Blocker.UID != event.By.UID && !denial.Is(kernel.EROFS) {
			facts.Writer = &finding.Writer{Container: writer.Container.OwnName}
		}
		suspects = append(suspects, suspect{event, &dryrun.Denial{Denial: facts, Wording: wording, Blocker: denial.Blocker, Unknown: denial.Unknown}})
	}
	return suspects
}
