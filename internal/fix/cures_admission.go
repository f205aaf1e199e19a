package fix

import (
	"fmt"
	"slices"
	"strings"

	"landfall/internal/admit"
	"landfall/internal/admit/policy"
	"landfall/internal/cluster"
	"landfall/internal/fix/yamledit"
	"landfall/internal/manifest"
	"landfall/internal/workload"
)

func (t *target) admissionCures() []cure {
	return slices.Concat(t.referenceCures(), t.conform(), t.otherAccounts(), t.allowInPolicy(), t.grants(), t.secureInjected(), t.lowerLevel())
}

// conform changes the pod as its policy asks. What a pod takes from the host is
// what it is for, so that is never taken away.
func (t *target) conform() []cure {
	c := cure{text: "meet the policy: %s", cost: costSetting}
	for _, v := range t.pod.Verdict.Violations {
		if v.Remedy == policy.Redesign || v.Field == "privileged" || strings.HasPrefix(v.Field, "host") {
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

// otherAccounts tries the accounts that the pod's own root made for its
// namespace, for a pod that names none: a grant is easily left unused.
func (t *target) otherAccounts() []cure {
	var cures []cure
	for _, entry := range t.roots[0].Cluster.List("ServiceAccount", t.workload.Manifest.Namespace) {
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

// placeOfEntry is the place of a cluster's object, if a root holds it.
func (t *target) placeOfEntry(entry cluster.Entry) place {
	if entry.From < cluster.OtherRoot {
		return place{}
	}
	return placeOf(entry.Get("kind"), t.tree).up()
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

// grants lets the pod use another policy, but never one that allows privileged
// pods. A pod with no account of its own gets one, so that no other is captured.
func (t *target) grants() []cure {
	c, namespace := t.roots[0].Cluster, t.workload.Manifest.Namespace
	var cures []cure
	for _, entry := range slices.Concat(c.List(cluster.SCC, ""), c.List(cluster.PSP, "")) {
		rules, group, resource := entry.Node, "security.openshift.io", "securitycontextconstraints"
		if entry.Kind() == cluster.PSP {
			rules, group, resource = entry.Get("spec"), "policy", "podsecuritypolicies"
		}
		if rules.Get("allowPrivilegedContainer").True() || rules.Get("privileged").True() {
			continue
		}
		grant := cure{cost: costGrant + looseness(rules), policy: true, root: allowsRoot(rules) && t.mayBeRoot()}
		account, owner := t.workload.Manifest.Spec.ServiceAccountName, place{roots: t.roots[:1], object: t.workload.Owner}
		if t.hasDefaultAccount() {
			account = strings.TrimSuffix(t.workload.Ref[strings.LastIndex(t.workload.Ref, "/")+1:], "-")
			grant.changes = []change{t.account().set(account), owner.create(newObject("v1", "ServiceAccount", account, namespace))}
		}
		name := account + "-" + entry.Name()
		grant.text = fmt.Sprintf("let service account %s/%s use %s %s", namespace, account, entry.Kind(), entry.Name())
		grant.changes = append(grant.changes,
			owner.create(append(newObject(rbac+"/v1", "Role", name, namespace), "rules", []any{yamledit.Map{
				"apiGroups", yamledit.Words{group}, "resources", yamledit.Words{resource},
				"resourceNames", yamledit.Words{entry.Name()}, "verbs", yamledit.Words{"use"},
			}})),
			owner.create(append(newObject(rbac+"/v1", "RoleBinding", name, namespace),
				"roleRef", yamledit.Map{"apiGroup", rbac, "kind", "Role", "name", name},
				"subjects", []any{yamledit.Map{"kind", "ServiceAccount", "name", account, "namespace", namespace}})))
		cures = append(cures, grant)
	}
	return cures
}

const rbac = "rbac.authorization.k8s.io"

func newObject(apiVersion, kind, name, namespace string) yamledit.Map {
	return yamledit.Map{"apiVersion", apiVersion, "kind", kind, "metadata", yamledit.Map{"name", name, "namespace", namespace}}
}

func allowsRoot(rules *manifest.Node) bool {
	strategy := rules.Get("runAsUser")
	return strategy.Get("type").String()+strategy.Get("rule").String() == "RunAsAny"
}

// looseness ranks an SCC or a PodSecurityPolicy by what it allows beyond a restricted one.
func looseness(rules *manifest.Node) int {
	points := len(rules.Get("allowedCapabilities").Items())
	for _, field := range rules.Fields() {
		if field.True() && (strings.HasPrefix(field.Key, "allowHost") || strings.HasPrefix(field.Key, "host")) {
			points += 30
		}
	}
	if allowsRoot(rules) {
		points += 20
	}
	if !slices.Contains(rules.Get("requiredDropCapabilities").Strings(), "ALL") {
		points += 10
	}
	return points
}

// mayBeRoot reports whether some container names no user but root.
func (t *target) mayBeRoot() bool {
	return slices.ContainsFunc(t.workload.Containers, func(c workload.Container) bool {
		uid, known := userOf(t.pod, c.Name)
		return c.Role != workload.Injected && (!known || uid == 0)
	})
}

// secureInjected turns on the flag that gives Tekton's own containers a securityContext.
func (t *target) secureInjected() []cure {
	c := t.roots[0].Cluster
	flags, found := c.Find("ConfigMap", c.Tekton().Namespace, "feature-flags")
	if !slices.ContainsFunc(t.pod.Verdict.Violations, func(v policy.Violation) bool {
		container := t.workload.Container(v.Container)
		return container != nil && container.Role == workload.Injected
	}) || !found {
		return nil
	}
	return []cure{{
		text: `set Tekton's feature flag set-security-context to "true"`, cost: costPolicy, policy: true,
		changes: []change{t.placeOfEntry(flags).at("data", "set-security-context").set("true")},
	}}
}

// lowerLevel is the last resort under Pod Security. It never goes below baseline.
func (t *target) lowerLevel() []cure {
	refuser := t.pod.Verdict.Policy
	if refuser == nil || refuser.Kind != admit.PodSecurity || !strings.HasPrefix(refuser.Name, "restricted") {
		return nil
	}
	return []cure{{
		text: "lower the Pod Security level of namespace %s to baseline", items: []string{t.workload.Manifest.Namespace},
		cost: costLowerLevel, policy: true,
		changes: []change{t.placeOfEntry(refuser.Entry).at("metadata", "labels", "pod-security.kubernetes.io/enforce").set("baseline")},
	}}
}
