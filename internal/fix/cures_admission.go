package fix

import (
	"fmt"
	"slices"
	"strings"

	"landfall/internal/admit"
	"landfall/internal/admit/policy"
	"landfall/internal/cluster"
	"landfall/internal/workload"
)

func (t *target) admissionCures() []cure {
	return slices.Concat(t.referenceCures(), t.conform(), t.otherAccounts(), t.allowInPolicy(), t.joinBindings(), t.grants(), t.secureInjected(), t.lowerLevel())
}

// whyKept says why fix does not take away what a policy refuses, or returns "" if it may.
func (t *target) whyKept(v policy.Violation) string {
	switch {
	case v.Remedy == policy.Correct:
		return "only its author knows the right value for " + v.Field
	case v.Field == "volumes":
		return "fix does not take away a pod's " + v.Value + " volume"
	case v.Remedy == policy.Redesign || strings.HasPrefix(v.Field, "host"):
		return "fix does not change " + v.Field + ", on which the pod may depend"
	case t.takesRightUnseen(v):
		return "the image could not be read, so fix cannot tell whether it can do without what " + v.Field + " allows; give it with --images"
	}
	return ""
}

func (t *target) mustKeep(v policy.Violation) bool { return t.whyKept(v) != "" }

// conform changes the pod as its policy asks.
func (t *target) conform() []cure {
	c := cure{text: "meet the policy: %s", cost: costSetting}
	for _, v := range t.pod.Verdict.Violations {
		if t.mustKeep(v) {
			return nil
		}
		field, name := t.field(v.Path), v.Field
		if container := t.workload.Container(v.Container); container != nil && len(v.Path) > 3 && v.Path[1] != securityContext {
			name += " of " + container.OwnName
		}
		var next change
		var text string
		switch v.Remedy {
		case policy.Unset:
			next, text = field.unset(), "remove "+name
		case policy.RemoveItem:
			next, text = field.remove(v.Value), fmt.Sprintf("remove %s from %s", v.Value, name)
		case policy.AddItem:
			next, text = field.add(v.Want), fmt.Sprintf("add %v to %s", v.Want, name)
		default:
			next, text = field.set(v.Want), fmt.Sprintf("set %s to %v", name, v.Want)
		}
		if !slices.ContainsFunc(c.changes, next.repeats) {
			c.changes, c.items = append(c.changes, next), append(c.items, text)
		}
	}
	if len(c.changes) == 0 {
		return nil
	}
	return []cure{c}
}

func (c change) repeats(other change) bool {
	return c.object == other.object && slices.Equal(c.path, other.path) && c.verb == other.verb && c.value == other.value
}

// otherAccounts tries the accounts that the pod's own unit made for its
// namespace, for a pod that names none: a grant is easily left unused.
func (t *target) otherAccounts() []cure {
	var cures []cure
	for _, entry := range t.cluster().List("ServiceAccount", t.workload.Manifest.Namespace) {
		if entry.From == cluster.OwnRoot && t.hasDefaultAccount() {
			cures = append(cures, cure{
				text: "run as service account %s", items: []string{entry.Name()}, cost: costAccount,
				changes: []change{t.account().set(entry.Name())},
			})
		}
	}
	return cures
}

func (t *target) hasDefaultAccount() bool {
	name := t.workload.Manifest.Spec.ServiceAccountName
	return name == "" || name == "default"
}

// placeOfEntry is the place of a cluster's object, if a unit holds it.
func (t *target) placeOfEntry(entry cluster.Entry) place {
	if entry.From < cluster.OtherRoot {
		return place{}
	}
	return placeOf(entry.Get("kind"), t.tree()).up()
}

// allowInPolicy lets pods ask for the capabilities that this one was refused.
// What the policy drops by default stays dropped.
func (t *target) allowInPolicy() []cure {
	refuser := t.pod.Verdict.Policy
	if refuser == nil || refuser.Kind != cluster.PSP && refuser.Kind != cluster.SCC || refuser.Entry.From == cluster.Stock {
		return nil
	}
	list := t.placeOfEntry(refuser.Entry)
	if refuser.Kind == cluster.PSP {
		list = list.at("spec")
	}
	c := cure{text: fmt.Sprintf("allow %%s in allowedCapabilities of %s %s", refuser.Kind, refuser.Name), cost: costPolicy, policy: true}
	for _, v := range t.pod.Verdict.Violations {
		if v.Field == "capabilities.add" && !slices.Contains(c.items, v.Value) && v.Value != "ALL" {
			c.items, c.changes = append(c.items, v.Value), append(c.changes, list.at("allowedCapabilities").add(v.Value))
		}
	}
	if len(c.changes) == 0 {
		return nil
	}
	return []cure{c}
}

// secureInjected turns on the flag that gives a controller's own containers a securityContext.
// Where no unit holds the flags, it becomes a request to the cluster's owner.
func (t *target) secureInjected() []cure {
	flag := t.workload.Injector.Switch
	if flag.Key == "" || !slices.ContainsFunc(t.pod.Verdict.Violations, func(v policy.Violation) bool {
		container := t.workload.Container(v.Container)
		return container != nil && container.Role == workload.Injected
	}) {
		return nil
	}
	flags, _ := t.cluster().Find("ConfigMap", flag.Namespace, flag.ConfigMap)
	return []cure{{
		text: t.workload.Injector.Advice, cost: costPolicy, policy: true,
		changes: []change{t.placeOfEntry(flags).at("data", flag.Key).set("true")},
	}}
}

// lowerLevel is the last resort under Pod Security. It never goes below baseline.
func (t *target) lowerLevel() []cure {
	refuser := t.pod.Verdict.Policy
	if refuser == nil || refuser.Kind != admit.PodSecurity || !strings.HasPrefix(refuser.Name, "restricted") ||
		slices.ContainsFunc(t.pod.Verdict.Violations, t.takesRightUnseen) { // the pod may well be able to meet it
		return nil
	}
	return []cure{{
		text: "lower the Pod Security level of namespace %s to baseline", items: []string{t.workload.Manifest.Namespace},
		cost: costLowerLevel, policy: true,
		changes: []change{t.placeOfEntry(refuser.Entry).at("metadata", "labels", "pod-security.kubernetes.io/enforce").set("baseline")},
	}}
}
