package fix

import (
	"slices"
	"strings"

	"landfall/internal/finding"
	"landfall/internal/predict"
)

// judgeProof says of each cure what keeps it from being proved, in the state after all edits.
func (f *fixer) judgeProof(after *state, cured []Remedy) {
	for i, remedy := range cured {
		if v := after.views[remedy.UnitPath]; f.Prove != nil {
			cured[i].Unproven = v.whyNotRun(remedy)
		} else {
			cured[i].Unproven = v.whyNotFollowed(remedy)
		}
	}
}

// whyNotRun returns "" if the remedy's containers were run, and worked.
func (v *view) whyNotRun(r Remedy) string {
	if slices.ContainsFunc(v.byObject[r.Object], func(p problem) bool { return p.severity == finding.Error }) {
		return "its pod still has an error, so it was not seen to work"
	}
	for _, item := range v.unchecked[r.Object] {
		if item.Blocking {
			return item.Reason
		}
	}
	return v.lingering(r)
}

// whyNotFollowed returns "" if the remedy's containers were followed to their end, or to a known program, with nothing passed over.
func (v *view) whyNotFollowed(r Remedy) string {
	followed := v.followed(r.Object, r.Task)
	if i := slices.IndexFunc(followed, func(f predict.Followed) bool { return f.Process.Container.OwnName == r.Container }); i >= 0 {
		followed = followed[i : i+1] // else the cure was for the whole pod
	}
	if len(followed) == 0 {
		return "its pod could not be examined"
	}
	for _, f := range followed {
		switch {
		case f.Extent == predict.ToUnknownProgram:
			return f.Process.Title() + " was followed only to " + f.Program + ", whose needs are not known"
		case !f.Whole():
			return f.Process.Title() + " was not followed to its end: " + f.Reason
		case len(f.PassedOver) > 0:
			return f.Process.Title() + " was followed, but not into " + strings.Join(f.PassedOver, ", ")
		}
	}
	return v.lingering(r)
}

// lingering names a finding that is left about the remedy's containers, or returns "".
func (v *view) lingering(r Remedy) string {
	for _, p := range v.byObject[r.Object] {
		if p.task == r.Task && (r.Container == "" || p.container == "" || p.container == r.Container) {
			return "a finding remains: " + p.Message
		}
	}
	return ""
}

// followed says how far each container of an object's pod was followed.
func (v *view) followed(object, task string) (all []predict.Followed) {
	for _, pod := range v.podsOf[object] {
		if pod.Task() == task {
			all = append(all, pod.Followed...)
		}
	}
	return all
}

// cutsShort reports whether a step makes a script of the goal's pod give up, though it had gone on with
// the denial let through. An emptyDir does that to a plain mkdir, and another user to a test for root.
func cutsShort(from, to *state, g goal) bool {
	before := from.views[g.unitPath].followed(g.object, g.task)
	return slices.ContainsFunc(to.views[g.unitPath].followed(g.object, g.task), func(now predict.Followed) bool {
		return now.Extent == predict.Partway && slices.ContainsFunc(before, func(was predict.Followed) bool {
			return was.Process.Container.Name == now.Process.Container.Name && was.Extent != predict.Partway && was.Extent != predict.NotAtAll
		})
	})
}
