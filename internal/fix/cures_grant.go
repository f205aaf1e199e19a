package fix

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"landfall/internal/admit/policy"
	"landfall/internal/cluster"
	"landfall/internal/fix/yamledit"
	"landfall/internal/manifest"
	"landfall/internal/workload"
)

// grants lets the pod use another policy, but never one that allows privileged
// pods. A pod with no account of its own gets one, so that no other is captured.
func (t *target) grants() []cure {
	c, namespace := t.cluster(), t.workload.Manifest.Namespace
	var cures []cure
	for _, entry := range c.List(c.PolicyKind(), "") {
		group, resource := "security.openshift.io", "securitycontextconstraints"
		if entry.Kind() == cluster.PSP {
			group, resource = "policy", "podsecuritypolicies"
		}
		if allowsPrivileged(entry) || !t.mayFit(entry) {
			continue
		}
		grant := t.grantOf(entry)
		// A kustomization adds its prefix to what is made here, and to the references.
		account, owner := t.workload.Manifest.Spec.ServiceAccountName, place{units: t.units[:1], object: t.owner()}
		if t.hasDefaultAccount() {
			account = t.newAccountName()
			grant.changes = []change{t.account().inOwnUnit().set(account), owner.create(t.newObject("v1", "ServiceAccount", account))}
		}
		name := t.baseName(account) + "-" + entry.Name()
		grant.text = fmt.Sprintf("let service account %s/%s use %s %s", namespace, account, entry.Kind(), entry.Name())
		grant.changes = append(grant.changes,
			owner.create(append(t.newObject(rbac+"/v1", "Role", name), "rules", []any{yamledit.Map{
				"apiGroups", yamledit.Words{group}, "resources", yamledit.Words{resource},
				"resourceNames", yamledit.Words{entry.Name()}, "verbs", yamledit.Words{"use"},
			}})),
			owner.create(append(t.newObject(rbac+"/v1", "RoleBinding", name),
				"roleRef", yamledit.Map{"apiGroup", rbac, "kind", "Role", "name", name},
				"subjects", []any{t.inNamespace(yamledit.Map{"kind", "ServiceAccount", "name", account})})))
		cures = append(cures, grant)
	}
	return cures
}

// grantOf returns a cure, as yet without changes, that lets the pod use a policy.
func (t *target) grantOf(entry cluster.Entry) cure {
	rules := rulesOf(entry)
	grant := cure{cost: costGrant + looseness(rules), policy: true, grants: true, root: allowsRoot(rules) && t.mayBeRoot()}
	if grant.root {
		grant.cost += costRoot
	}
	return grant
}

func rulesOf(entry cluster.Entry) *manifest.Node {
	if entry.Kind() == cluster.PSP {
		return entry.Get("spec")
	}
	return entry.Node
}

func allowsPrivileged(entry cluster.Entry) bool {
	return rulesOf(entry).Get("allowPrivilegedContainer").True() || rulesOf(entry).Get("privileged").True()
}

// newAccountName names an account after the pod's owner. One that exists may hold other rights.
func (t *target) newAccountName() string {
	return freeName(slug(t.baseName(path.Base(t.workload.Ref))), func(name string) bool {
		_, taken := t.cluster().Find("ServiceAccount", t.workload.Manifest.Namespace, name)
		return taken
	})
}

// mayFit spares the search a policy that the pod could not be brought to meet.
// Ids do not matter here, so any ranges will do.
func (t *target) mayFit(entry cluster.Entry) bool {
	candidate, problem := policy.Read(entry.Object, t.cluster().OpenShift)
	if problem != nil {
		return false
	}
	ids := policy.Allocated{Given: true, Value: "1000000000/10000"}
	candidate, err := candidate.In(policy.Allocation{UIDs: ids, Groups: ids, MCS: policy.Allocated{Given: true, Value: "s0:c1,c0"}})
	return err == nil && !slices.ContainsFunc(candidate.Apply(t.pod.Verdict.Pod).Violations, t.mustKeep)
}

const rbac = "rbac.authorization.k8s.io"

func (t *target) newObject(apiVersion, kind, name string) yamledit.Map {
	return yamledit.Map{"apiVersion", apiVersion, "kind", kind, "metadata", t.inNamespace(yamledit.Map{"name", name})}
}

// inNamespace adds the owner's namespace. Where it names none, the grant must follow it to wherever it is applied.
func (t *target) inNamespace(fields yamledit.Map) yamledit.Map {
	if namespace := t.owner().Namespace(); namespace != "" {
		return append(fields, "namespace", namespace)
	}
	return fields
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
