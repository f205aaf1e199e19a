package links

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"landfall/internal/cluster"
	"landfall/internal/finding"
	"landfall/internal/manifest"
	"landfall/internal/workload"
)

const rbacGroup = "rbac.authorization.k8s.io"

// A caller is a service account that makes requests.
type caller struct {
	id manifest.ID
	// defined is the account, if it goes to the cluster for sure. isBound is true if a binding that names it does too.
	defined *item
	isBound bool
}

func (u *Unit) callerOf(namespace, name string) caller {
	c := caller{id: account.id(namespace, name)}
	for _, v := range slices.Backward(u.certain()) {
		if found := v.index[c.id]; len(found) > 0 {
			c.defined = found[0]
		}
		c.isBound = c.isBound || slices.ContainsFunc(v.used.find(c.id), func(r *row) bool { return r.outcome == noGrant })
	}
	return c
}

func (u *Unit) rightsOf(c caller, namespace string) *cluster.Rights {
	return u.unit.View.Rights(cluster.AccountCaller(c.id.Namespace, c.id.Name), namespace)
}

// lacking completes the finding of a right that no binding in sight gives. It is certain if the input defines the account and its bindings.
func (c caller) lacking(found finding.Finding, rights *cluster.Rights) finding.Finding {
	found.Label = "account " + c.id.Name + " may not do this"
	if c.defined != nil {
		found.Because = append(found.Because, note(c.defined.at, "no role that is bound to this account allows it"))
	}
	if !rights.Complete() && (c.defined == nil || !c.isBound) {
		return found.Doubted(remark("the input has no binding for the account, and the cluster may have one"))
	}
	return found
}

func ruleToAdd(actions []cluster.Action, namespace string) (verbs, fix string) {
	var all []string
	for _, action := range actions {
		if action.Resource == actions[0].Resource {
			all = append(all, action.Verb)
		}
	}
	where := "a ClusterRole that is bound to it across the cluster"
	if namespace != "" && actions[0].Resource != "namespaces" && actions[0].Resource != "nodes" {
		where = "a role that is bound to it in namespace " + namespace
	}
	return strings.Join(all, " or "), fmt.Sprintf("add {apiGroups: [%q], resources: [%s], verbs: [%s]} to %s", actions[0].Group, actions[0].Resource, strings.Join(all, ", "), where)
}

// denied returns the actions that no binding allows. One whose object is not known passes if a rule may be for that very object.
func (u *Unit) denied(rights *cluster.Rights, actions []cluster.Action) []cluster.Action {
	return slices.DeleteFunc(slices.Clone(actions), func(action cluster.Action) bool {
		_, presence := rights.May(action)
		return presence != cluster.Absent || isOpen(action.Name) && slices.ContainsFunc(u.certain(), func(v *inventory) bool { return v.narrowed[action.Resource] })
	})
}

// checkCalls reports the calls of kubectl and oc that a pod's account may not make.
func (u *Unit) checkCalls(pod *workload.Pod) []finding.Finding {
	home, spec := u.namespaceOf(pod), pod.Tree.Get("spec")
	name := cmp.Or(spec.Get("serviceAccountName").String(), spec.Get("serviceAccount").String(), "default")
	var findings []finding.Finding
	for i := range pod.Containers {
		for _, one := range callsOf(&pod.Containers[i]) {
			asked, known := one.request(home)
			who := u.callerOf(home, name)
			if !known || home == "" || isOpen(home+name) || who.defined == nil && !who.isBound && (name != "default" || pod.Task != nil) {
				continue
			}
			rights := u.rightsOf(who, asked.namespace)
			found := subjectOf(pod, &pod.Containers[i]).finding(finding.RightMissing, one.at, "", "will be denied: account "+name+" may not ")
			switch missing := u.denied(rights, asked.actions); {
			case len(missing) > 0:
				verbs, fix := ruleToAdd(missing, asked.namespace)
				found.Key, found.Fix = verbs+" "+missing[0].Resource, fix
				found.Symptom = fmt.Sprintf("User \"system:serviceaccount:%s:%s\" cannot %s resource %q", home, name, missing[0].Verb, missing[0].Resource)
			case asked.debugsNode && u.unit.View.Platform == cluster.OpenShift && !u.mayRunPrivileged(rights):
				found.Key, found.Symptom = "use an SCC that allows the pod of oc debug node", "unable to validate against any security context constraint"
				found.Fix = `add {apiGroups: ["security.openshift.io"], resources: [securitycontextconstraints], resourceNames: [privileged], verbs: [use]} to a role of the account`
			default:
				continue
			}
			found.Message += found.Key
			found = who.lacking(found, rights)
			if one.conditional && found.Severity == finding.Error {
				found = found.Doubted(remark("the script makes this call only under a condition"))
			}
			if !slices.ContainsFunc(findings, func(other finding.Finding) bool { return other.Identity() == found.Identity() }) {
				findings = append(findings, found)
			}
		}
	}
	return findings
}

func (u *Unit) mayRunPrivileged(rights *cluster.Rights) bool {
	_, presence := rights.May(cluster.Action{Verb: "use", Group: "security.openshift.io", Resource: "securitycontextconstraints", Name: "privileged"})
	return presence != cluster.Absent || slices.ContainsFunc(u.unit.View.List(cluster.SCC, ""), func(scc cluster.Entry) bool {
		return scc.Get("allowPrivilegedContainer").True() && rights.Use(scc.Object) != nil
	})
}

// checkDeployer reports what the account that Flux is told to act as may not create, once for each kind and namespace.
func (u *Unit) checkDeployer(one *item) []finding.Finding {
	by := u.unit.By
	field := by.Get("spec", "serviceAccountName")
	if !strings.HasSuffix(by.Group(), ".fluxcd.io") || field.String() == "" || by.Get("spec", "kubeConfig") != nil {
		return nil
	}
	home := cmp.Or(by.Namespace(), u.unit.Parent.KnownNamespace())
	if source := by.Get("spec", "sourceRef"); source != nil && source.Get("name").String() != "flux-system" &&
		!u.mayHave(kindOf("source.toolkit.fluxcd.io", source.Get("kind").String()).id("", source.Get("name").String())) {
		return nil // a tenant's path is mostly in a repository of its own
	}
	who := u.callerOf(home, field.Text)
	namespaced, known := u.unit.View.State().Scopes().Namespaced(one.Object)
	if who.defined == nil && !who.isBound || who.id.Namespace == "" || isOpen(who.id.Namespace+who.id.Name) || !known || namespaced && one.id.Namespace == "" {
		return nil
	}
	namespace := ""
	if namespaced {
		namespace = one.id.Namespace
	}
	action := cluster.Action{Verb: "create", Group: one.id.Group, Resource: u.pluralOf(one)}
	if one.kind == namespaceKind { // it is mostly there, and then only patched
		action.Verb, action.Name, namespace = "patch", one.id.Name, one.id.Name
	}
	rights := u.rightsOf(who, namespace)
	found := one.subject().finding(finding.RightMissing, one.Nearest("kind"), "deployer", "will not be deployed: account "+field.Text+" may not ")
	found.Because = []manifest.Note{note(field.At, "%s deploys as this account", by.Ref())}
	if missing := u.denied(rights, []cluster.Action{action}); len(missing) > 0 {
		if u.own.find(one.kind.id(one.id.Namespace, ""))[0] != one {
			return nil
		}
		_, found.Fix = ruleToAdd(missing, namespace)
		found.Message += action.Verb + " " + action.Resource
	} else if excess, ok := u.escalation(one, rights, namespace); ok {
		_, found.Fix = ruleToAdd([]cluster.Action{excess}, namespace)
		found.Message += fmt.Sprintf("grant what it does not hold, such as %s on %s", excess.Verb, excess.Resource)
		found.Symptom = "is attempting to grant RBAC permissions not currently held"
	} else {
		return nil
	}
	return []finding.Finding{who.lacking(found, rights)}
}

func (u *Unit) pluralOf(one *item) string {
	for _, v := range u.certain() {
		if defined := v.labelled.find(definition.id("", string(one.kind))); len(defined) > 0 {
			return defined[0].Get("spec", "names", "plural").String()
		}
	}
	return resourceOf(one.id.Kind)
}

// escalation returns a right that a role or a binding gives, and that its creator neither holds nor may pass on.
func (u *Unit) escalation(one *item, rights *cluster.Rights, namespace string) (cluster.Action, bool) {
	if one.id.Group != rbacGroup {
		return cluster.Action{}, false
	}
	rules, licence := cluster.RulesOf(one.Object), cluster.Action{Verb: "escalate", Group: rbacGroup, Resource: resourceOf(one.id.Kind), Name: one.id.Name}
	if bound := one.Get("roleRef"); bound != nil {
		rules, _ = u.unit.View.BoundRules(one.Object, namespace) // none if they are not known
		licence = cluster.Action{Verb: "bind", Group: rbacGroup, Resource: resourceOf(bound.Get("kind").String()), Name: bound.Get("name").String()}
	}
	if _, presence := rights.May(licence); presence != cluster.Absent {
		return cluster.Action{}, false
	}
	for _, rule := range rights.Cover(rules).Missing {
		if len(rule.Resources) > 0 {
			return cluster.Action{Verb: rule.Verbs[0], Group: rule.APIGroups[0], Resource: rule.Resources[0]}, true
		}
	}
	return cluster.Action{}, false
}
