package fix

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"landfall/internal/cluster"
	"landfall/internal/fix/yamledit"
	"landfall/internal/manifest"
)

// joinBindings adds the pod's account to a binding of the input that was meant for it, and missed.
func (t *target) joinBindings() []cure {
	c, namespace, account := t.cluster(), t.workload.Manifest.Namespace, t.pod.Verdict.Pod.Spec.ServiceAccountName
	var cures []cure
	for _, binding := range slices.Concat(c.List("RoleBinding", namespace), c.List("ClusterRoleBinding", "")) {
		if binding.From < cluster.OtherRoot || !t.isMeantFor(binding, account) {
			continue
		}
		policies := t.policiesOf(binding)
		if !slices.ContainsFunc(policies, t.mayFit) || slices.ContainsFunc(policies, allowsPrivileged) {
			continue
		}
		// A kustomization renames the subject along with the account, if it has both.
		for _, name := range slices.Compact([]string{t.baseName(account), account}) {
			join := t.grantOf(slices.MaxFunc(policies, func(a, b cluster.Entry) int { return looseness(rulesOf(a)) - looseness(rulesOf(b)) }))
			subject := t.inNamespace(yamledit.Map{"kind", "ServiceAccount", "name", name})
			if binding.Kind() == "ClusterRoleBinding" {
				subject = yamledit.Map{"kind", "ServiceAccount", "name", name, "namespace", namespace}
			}
			join.text = fmt.Sprintf("add service account %s/%s to %s %s", namespace, account, binding.Kind(), binding.Name())
			join.cost, join.changes = join.cost-costSetting, []change{t.placeOfEntry(binding).at("subjects").add(subject)}
			cures = append(cures, join)
		}
	}
	return cures
}

// isMeantFor goes by a name like that of the account or the workload, or by a subject that stands for nobody.
func (t *target) isMeantFor(binding cluster.Entry, account string) bool {
	namespace, subjects := t.workload.Manifest.Namespace, binding.Get("subjects").Items()
	names := []string{t.baseName(account), t.baseName(path.Base(t.workload.Ref))}
	if len(subjects) == 0 || slices.ContainsFunc(names, func(name string) bool { return strings.Contains("-"+slug(binding.Name())+"-", "-"+name+"-") }) {
		return true
	}
	return slices.ContainsFunc(subjects, func(subject *manifest.Node) bool {
		name := subject.Get("name").String()
		if _, near := manifest.Closest(name, names); near && name != "default" || name == account {
			return true
		}
		where := subject.Get("namespace").String()
		here := where == namespace || where == "" && binding.Kind() == "RoleBinding"
		return subject.Get("kind").String() == "ServiceAccount" && here && !t.isInUse(name)
	})
}

func (t *target) isInUse(account string) bool {
	for _, v := range t.state.views {
		for _, pod := range v.pods {
			if admitted := pod.Verdict.Pod; admitted.Namespace == t.workload.Manifest.Namespace && admitted.Spec.ServiceAccountName == account {
				return true
			}
		}
	}
	return false
}

// policiesOf returns the policies that a binding lets its subjects use, or nil if it gives them anything more.
func (t *target) policiesOf(binding cluster.Entry) (policies []cluster.Entry) {
	c, ref := t.cluster(), binding.Get("roleRef")
	role, found := c.Find(ref.Get("kind").String(), t.workload.Manifest.Namespace, ref.Get("name").String())
	if !found || role.Get("aggregationRule") != nil || len(role.Rivals) > 0 {
		return nil
	}
	for _, rule := range role.Get("rules").Items() {
		names := rule.Get("resourceNames").Strings()
		if len(names) == 0 || !slices.Equal(rule.Get("verbs").Strings(), []string{"use"}) {
			return nil
		}
		for _, name := range names {
			policy, known := c.Find(c.PolicyKind(), "", name)
			if !known {
				return nil
			}
			policies = append(policies, policy)
		}
	}
	return policies
}
