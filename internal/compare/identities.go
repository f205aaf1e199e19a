package compare

import (
	"fmt"
	"slices"
	"strings"

	"landfall/internal/check"
	"landfall/internal/node"
	"landfall/internal/once"
	"landfall/internal/plan"
)

// A unitKey is the same for a unit in two results.
type unitKey struct{ path, cluster, deployer string }

func keyOfUnit(unit *plan.Unit) unitKey { return unitKey{unit.Path, unit.Cluster.Name, unit.By.Ref()} }

type podKey struct {
	unit                      unitKey
	object, task, combination string
}

func keyOfPod(pod *check.Pod, unit unitKey) podKey {
	key := podKey{unit: unit, object: pod.Workload.Ref, task: pod.Task()}
	if pod.Workload.Task != nil {
		key.combination = pod.Workload.Task.Combination
	}
	return key
}

// Identities lists the containers that both results have, and whose identity differs.
func Identities(before, after *check.Result) []check.Change {
	// A pod is looked for in its own unit first, since overlays may give two pods one name.
	var anywhere unitKey
	earlier, existed := map[podKey]*check.Pod{}, map[unitKey]bool{}
	for _, pod := range before.Pods {
		for _, unit := range pod.Units {
			earlier[keyOfPod(pod, keyOfUnit(unit))] = pod
		}
		if _, twice := earlier[keyOfPod(pod, anywhere)]; twice {
			earlier[keyOfPod(pod, anywhere)] = nil
		} else {
			earlier[keyOfPod(pod, anywhere)] = pod
		}
	}
	for _, unit := range before.Units {
		existed[keyOfUnit(unit)] = true
	}
	var all []check.Change
	for _, pod := range after.Pods {
		for _, unit := range pod.Units {
			place := keyOfUnit(unit)
			if !existed[place] { // the unit may have moved
				place = anywhere
			}
			all = append(all, podChanges(earlier[keyOfPod(pod, place)], pod)...)
		}
	}
	return once.DropRepeats(all)
}

func podChanges(was, now *check.Pod) []check.Change {
	if was == nil || was.OnNode == nil || now.OnNode == nil {
		return nil
	}
	var all []check.Change
	change := check.Change{Object: now.Workload.Ref, Task: now.Task()}
	if then, current := was.Verdict.PolicyName(), now.Verdict.PolicyName(); then != current {
		change.At, change.Text = now.Workload.At("spec", "serviceAccountName"), fmt.Sprintf("now admitted by %s, not %s", current, then)
		all = append(all, change)
	}
	for _, process := range now.Processes() {
		if then := was.OnNode.Process(process.Container.Name); then != nil {
			if texts := differences(then, process); len(texts) > 0 {
				change.Container, change.At, change.Text = process.Container.OwnName, process.Container.At("name"), strings.Join(texts, "; ")
				all = append(all, change)
			}
		}
	}
	return all
}

func differences(was, now *node.Process) []string {
	var texts []string
	differ := func(format, then, current string) {
		if then != current {
			texts = append(texts, fmt.Sprintf(format, current, then))
		}
	}
	differ("now runs as %s, not %s", idText("uid", was.User), idText("uid", now.User))
	if was.Group.Known && now.Group.Known {
		differ("now has %s, not %s", idText("gid", was.Group), idText("gid", now.Group))
	}
	if was.GroupsKnown == now.GroupsKnown {
		differ("its other groups are now %s, not %s", otherGroups(was), otherGroups(now))
	}
	then, current, what := was.Running.Effective, now.Running.Effective, ""
	if then == current || !was.User.Known || !now.User.Known {
		then, current, what = was.Caps, now.Caps, "the right to hold "
	}
	switch gained := current &^ then; {
	case gained != 0 && slices.Equal(current.Summary(), []string{"ALL"}):
		texts = append(texts, "gains "+what+"every capability")
	case gained != 0:
		texts = append(texts, "gains "+what+strings.Join(gained.Names(), ", "))
	}
	if lost := then &^ current; lost != 0 && current == 0 {
		texts = append(texts, "loses "+what+"all capabilities")
	} else if lost != 0 {
		texts = append(texts, "loses "+what+strings.Join(lost.Names(), ", "))
	}
	if was.Credentials.NoNewPrivs && !now.Credentials.NoNewPrivs {
		texts = append(texts, "may now gain privileges")
	} else if now.Credentials.NoNewPrivs && !was.Credentials.NoNewPrivs {
		texts = append(texts, "may no longer gain privileges")
	}
	return texts
}

func idText(kind string, id node.ID) string {
	switch {
	case !id.Known:
		return "the " + kind + " of its image"
	case id.StandIn:
		return "a " + kind + " from the namespace's range"
	}
	return fmt.Sprint(kind, " ", id.Value)
}

// otherGroups leaves out the gid, whose change is told by itself.
func otherGroups(process *node.Process) string {
	var values []string
	for _, group := range process.Groups {
		if !process.Group.Known || group.Value != process.Group.Value {
			values = append(values, fmt.Sprint(group.Value))
		}
	}
	if values == nil {
		return "none"
	}
	return strings.Join(values, ",")
}
