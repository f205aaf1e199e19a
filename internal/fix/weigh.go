package fix

import (
	"slices"

	"landfall/internal/admit"
	"landfall/internal/check"
	"landfall/internal/finding"
	"landfall/internal/manifest"
	"landfall/internal/render"
	"landfall/internal/workload"
)

// What each kind of cure gives away. Only the order and the rough ratios matter.
const (
	costSideEffect = 3  // another container becomes another user
	costSetting    = 5  // a change that grants nothing: a variable, a name, a field that admission asks for
	costGroup      = 10 // a group, or a volume's group
	costScratch    = 12 // an emptyDir
	costUser       = 15 // another user who is not root
	costFileMode   = 18
	// harmless is the most that a cure may cost if it answers only a warning.
	harmless = 20

	costSwitchOff    = 21 // an init container that only changes owners
	costDoubt        = 25 // a new warning, or something new that is unchecked
	costCapability   = 40 // see capabilityCost
	costSysctl       = 45
	costStranger     = 60 // a user that the image was not made for
	costSkipScript   = 70
	costWritableRoot = 120
	costPolicy       = 30 // on top of what the policy is asked to allow
	costEscalation   = 200
	costAccount      = 220
	costGrant        = 250
	costLowerLevel   = 500
	costRoot         = 1000
)

func capabilityCost(name string) int {
	switch name {
	case "NET_BIND_SERVICE":
		return costCapability - 5
	case "CHOWN", "SETUID", "SETGID", "FOWNER", "FSETID", "KILL", "SETPCAP", "SETFCAP", "SYS_CHROOT", "AUDIT_WRITE":
		return costCapability
	case "DAC_OVERRIDE", "NET_RAW", "MKNOD", "IPC_LOCK", "SYS_NICE", "SYS_RESOURCE", "DAC_READ_SEARCH":
		return costCapability + 20
	}
	return 4 * costCapability
}

// weighed adds the cost of an attempt's side effects on every pod that it
// touches. It returns nil if one is not acceptable, or if the cost reaches the bound.
func (s *search) weighed(a *attempt, bound int) *attempt {
	if slices.ContainsFunc(a.steps, a.needless) {
		return nil
	}
	warnings := map[string]bool{} // one counts once, however many overlays have it
	for _, p := range s.problems(a.state) {
		if !s.start.has(p.problemID) && p.severity == finding.Warning {
			warnings[p.At.String()+p.what] = true
		}
	}
	a.cost += costDoubt * len(warnings)
	for path, after := range a.views {
		before := s.start.views[path]
		if before == after {
			continue
		}
		if len(before.pods) != len(after.pods) {
			return nil
		}
		for object := range after.unchecked {
			a.cost += costDoubt * newDoubts(before, after, object)
		}
		for i, pod := range after.pods {
			cost, ok := s.sideEffects(before.pods[i], pod, s.meantFor(before, before.pods[i]))
			if !ok {
				return nil
			}
			a.cost += cost
		}
	}
	if a.cost >= bound {
		return nil
	}
	return a
}

// newDoubts counts what has become unchecked about an object. What its refusal had only hidden is not new.
func newDoubts(before, after *view, object string) int {
	if slices.ContainsFunc(before.podsOf[object], func(pod *check.Pod) bool { return pod.Verdict.Outcome == admit.Refused }) {
		return 0
	}
	return max(0, len(after.unchecked[object])-len(before.unchecked[object]))
}

// needless reports whether a step gave capabilities to a root that then became another user.
func (s *state) needless(done step) bool {
	for _, pod := range s.views[done.problem.unitPath].podsOf[done.problem.object] {
		if pod.Task() != done.problem.task || pod.OnNode == nil {
			continue
		}
		for _, process := range pod.OnNode.Processes {
			if done.forRoot && process.Container.OwnName == done.problem.container && process.User.Value != 0 {
				return true
			}
		}
	}
	return false
}

// spills reports whether a cure for one object has changed another that did not
// need it, by way of a base or a patch that they share. Within one chart that
// cannot be helped, and is only weighed.
func spills(from, to *state, p problem, c cure) bool {
	if !c.staysIn(p) || p.pod.Workload.Fields().Assembled {
		return false
	}
	for path, after := range to.views {
		before := from.views[path]
		if before == after || len(before.pods) != len(after.pods) {
			continue
		}
		for i, pod := range before.pods {
			sameChart := p.units[0].Kind != render.Kustomization && slices.Contains(pod.Units, p.units[0])
			asked := pod.Workload.Owner.At.Compare(p.pod.Workload.Owner.At) == 0 && from.sharedBy(p.problemID, path, pod)
			if !sameChart && !asked && isEdited(pod, after.pods[i]) {
				return true
			}
		}
	}
	return false
}

// isEdited reports whether a pod's spec differs, unless its chart makes up values each time.
func isEdited(before, after *check.Pod) bool {
	if chart := (place{object: before.Workload.Owner}).chartOf(); chart != nil && chart.Random {
		return false
	}
	return !before.Workload.Tree.Get("spec").Equal(after.Workload.Tree.Get("spec"))
}

// meantFor reports whether a pod is the goal's, or another overlay's copy of it.
func (s *search) meantFor(v *view, pod *check.Pod) bool {
	return slices.ContainsFunc(s.start.views[s.goal.unitPath].podsOf[s.goal.object], func(own *check.Pod) bool {
		return own.Workload.Owner.At.Compare(pod.Workload.Owner.At) == 0 && (v.path != s.goal.unitPath || pod.Workload.Ref == s.goal.object)
	})
}

func (s *search) sideEffects(before, after *check.Pod, meant bool) (cost int, ok bool) {
	if after.Verdict.Outcome == admit.Undecided && before.Verdict.Outcome != admit.Undecided {
		return 0, false
	}
	if !meant && before.Verdict.Runs() && policyName(before) != policyName(after) {
		s.noteObstacle(manifest.Errorf(before.Workload.At("spec", "serviceAccountName"),
			"a grant would also move %s to %s; give the failing pod a service account of its own", before.Workload.Ref, policyName(after)))
		return 0, false
	}
	for _, container := range after.Workload.Containers {
		if why := harm(processOf(before.OnNode, container.Name), processOf(after.OnNode, container.Name)); why != "" {
			s.noteObstacle(manifest.Errorf(before.Workload.Container(container.Name).At("name"), "%s", why))
			return 0, false
		}
		was, wasKnown := userOf(before, container.Name)
		is, isKnown := userOf(after, container.Name)
		switch {
		case !wasKnown || was == is && isKnown || container.Role == workload.Injected:
		case (is == 0 || !isKnown) && was != 0 && (!s.allowRoot || !meant):
			return 0, false
		case !meant || after.Task() != s.goal.task || s.goal.container != "" && container.OwnName != s.goal.container:
			cost += costSideEffect
		}
	}
	return cost, true
}

func policyName(pod *check.Pod) string {
	if policy := pod.Verdict.Policy; policy != nil && policy.Grant != nil {
		return policy.Name
	}
	return ""
}
