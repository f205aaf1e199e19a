package links

import (
	"slices"
	"strings"

	"landfall/internal/finding"
	"landfall/internal/manifest"
)

// checkOperatorGroup reports a Subscription whose namespace has no OperatorGroup, or two. OLM installs nothing in either.
func (u *Unit) checkOperatorGroup(one *item) []finding.Finding {
	namespace := one.id.Namespace
	if one.kind != subscription || namespace == "" || slices.Contains([]string{"openshift-operators", "operators", "openshift-monitoring"}, namespace) {
		return nil
	}
	found := one.subject().finding(finding.MissingReference, one.Nearest("metadata", "namespace"), "OperatorGroup", "will install nothing: namespace "+namespace+" has no OperatorGroup")
	found.Label, found.Symptom = "this namespace needs one OperatorGroup", "no operator group found that is managing this namespace"
	wanted := operatorGroup.id(namespace, "")
	if groups := u.own.index[wanted]; len(groups) > 1 && groups[0].Name() != groups[1].Name() && !u.unit.IsLoose() {
		found.Rule, found.Message = finding.TwoOwners, strings.Replace(found.Message, "no OperatorGroup", "more than one OperatorGroup", 1)
		found.Because = []manifest.Note{note(groups[0].at, "one"), note(groups[1].at, "another")}
		found.Symptom, found.Fix = "more than one operator group(s) are managing this namespace", "keep one"
		return []finding.Finding{found}
	}
	if slices.ContainsFunc(u.certain(), func(v *inventory) bool { return len(v.find(wanted)) > 0 }) || len(u.unit.View.List("OperatorGroup", namespace)) > 0 {
		return nil
	}
	for _, file := range u.unlisted() {
		if i := slices.IndexFunc(file.objects, func(other *item) bool { return other.kind == operatorGroup }); i >= 0 && u.lacksOperatorGroup() {
			file.explain(&found, file.objects[i], file.known)
			return []finding.Finding{found}
		}
	}
	for _, group := range u.alike(reference{kind: operatorGroup}, "") {
		if len(u.own.find(subscription.id(group.id.Namespace, ""))) == 0 {
			found.Because = []manifest.Note{note(group.Nearest("metadata", "namespace"), "%s is in a namespace with no Subscription", group.Ref())}
			found.Fix = "put both objects in one namespace"
			return []finding.Finding{found}
		}
	}
	made := u.own.find(namespaceKind.id("", namespace))
	if len(made) == 0 || made[0].made || slices.ContainsFunc(u.possible(), func(v *inventory) bool { return len(v.find(wanted)) > 0 }) {
		return nil
	}
	found.Because, found.Fix = []manifest.Note{note(made[0].at, "this root makes the namespace")}, "add an OperatorGroup"
	return []finding.Finding{found.Doubted(remark("only one that was made by hand would do"))}
}

// lacksOperatorGroup is true of a unit that has a Subscription, and no OperatorGroup at all.
func (u *Unit) lacksOperatorGroup() bool {
	return len(u.own.find(subscription.id("", ""))) > 0 && len(u.own.find(operatorGroup.id("", ""))) == 0
}
