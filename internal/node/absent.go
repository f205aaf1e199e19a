package node

import (
	"fmt"
	"strings"

	"landfall/internal/finding"
	"landfall/internal/manifest"
	"landfall/internal/workload"
)

// checkAbsent reports an object that the input lacks, but only with evidence: the
// cluster may hold what the repository does not.
func (p *Process) checkAbsent(ref reference) {
	node, namespace := p.Pod.node, p.Pod.Workload.Manifest.Namespace
	if ref.kind == configMapKind && (ref.name == "kube-root-ca.crt" || ref.name == "openshift-service-ca.crt") || node.mentions().mayCreate(ref.name) {
		return
	}
	f := finding.Finding{
		Rule: finding.MissingReference, Message: fmt.Sprintf("will not start: there is no %s %s in namespace %s", ref.kind, ref.name, namespace),
		At: ref.at, Key: ref.kind + "/" + ref.name, Label: "waits for this for ever", Symptom: absenceSymptom(ref),
	}
	if !node.explainNearMiss(&f, ref, namespace) {
		if !node.Cluster.Complete(ref.kind, namespace) {
			return
		}
		f.Because = []manifest.Note{remark("neither the input nor the cluster's snapshot has it")}
		f.Fix = "add it to the input, or create it in the cluster first"
	}
	p.reportReference(ref, f)
}

func absenceSymptom(ref reference) string {
	reason := "CreateContainerConfigError"
	if ref.kind == claimKind {
		reason = "FailedScheduling"
	} else if ref.mounted {
		reason = "FailedMount"
	}
	return fmt.Sprintf("%s: %s %q not found", reason, strings.ToLower(ref.kind), ref.name)
}

// explainNearMiss looks for an object of the root that nothing uses and that was plainly meant.
func (n *Node) explainNearMiss(f *finding.Finding, ref reference, namespace string) bool {
	for _, object := range n.mentions().unused[ref.kind] {
		name, at, home := object.Name(), object.Nearest("metadata", "name"), n.namespaceOf(object)
		switch {
		case isHashedName(name, ref.name):
			f.Because = []manifest.Note{
				note(at, "the generator's %s is named %s, in namespace %s", ref.kind, name, home),
				remark("kustomize adds the hash to a reference only if both objects name the same namespace when it runs"),
			}
			f.Fix = "set the namespace in the kustomization, for both objects, and not in only one of them"
		case name == ref.name:
			f.Because = []manifest.Note{note(at, "this one is in namespace %s, where nothing uses it", home)}
			f.Fix = "put both objects in one namespace"
		case home == namespace && manifest.IsSlip(name, ref.name):
			f.Because = []manifest.Note{note(at, "the input has %s, which nothing uses", name)}
			f.Fix = "refer to " + name
		default:
			continue
		}
		return true
	}
	return false
}

func (n *Node) namespaceOf(object manifest.Object) string {
	if namespace := object.Namespace(); namespace != "" {
		return namespace
	}
	return n.Cluster.DefaultNamespace
}

// isHashedName reports whether name is base with the suffix that kustomize's generators add.
func isHashedName(name, base string) bool {
	hash, ok := strings.CutPrefix(name, base+"-")
	return ok && len(hash) == 10 && strings.Trim(hash, "2456789bcdfghkmt") == ""
}

// mentions records which names the root's objects speak of.
type mentions struct {
	// foreign has every word in a custom resource or an annotation. A controller may create an object of that name.
	foreign map[string]bool
	// unused has, by kind, the objects that no other object of their namespace names.
	unused map[string][]manifest.Object
}

func (m mentions) mayCreate(name string) bool {
	return m.foreign[name]
}

func collectMentions(objects []manifest.Object) mentions {
	m := mentions{foreign: map[string]bool{}, unused: map[string][]manifest.Object{}}
	type use struct{ namespace, name string }
	used := map[use]bool{}
	var candidates []manifest.Object
	for _, object := range objects {
		eachString(object.Get("metadata", "annotations"), func(text string) { m.foreign[text] = true })
		switch kind := object.Kind(); {
		case kind == "CustomResourceDefinition": // large, and names no object
		case kind == configMapKind || kind == secretKind || kind == claimKind:
			candidates = append(candidates, object)
		case mayCreateObjects(object):
			eachString(object.Node, func(text string) { m.foreign[text] = true })
		default:
			for _, field := range object.Fields() {
				if field.Key != "metadata" {
					eachReference(field, func(name string) { used[use{object.Namespace(), name}] = true })
				}
			}
		}
	}
	for _, object := range candidates {
		name := object.Name()
		inUse := used[use{object.Namespace(), name}] || used[use{"", name}] || m.foreign[name]
		if !inUse && !filledByController(object) {
			m.unused[object.Kind()] = append(m.unused[object.Kind()], object)
		}
	}
	return m
}

// mayCreateObjects is true of custom resources, except those that only make pods.
func mayCreateObjects(object manifest.Object) bool {
	group := object.Group()
	builtIn := !strings.Contains(group, ".") || strings.HasSuffix(group, ".k8s.io")
	return !builtIn && !workload.DescribesRuns(object) && !workload.HoldsPod(object)
}

func eachString(node *manifest.Node, visit func(text string)) {
	if node.IsScalar() {
		visit(node.String())
	} else if node != nil {
		for _, child := range node.Children {
			eachString(child, visit)
		}
	}
}

// eachReference visits the values that may name an object. Labels and the names of
// containers, ports and volumes often equal such a name by habit, and are left out.
func eachReference(node *manifest.Node, visit func(name string)) {
	for _, child := range node.Children {
		switch {
		case child.Key == "labels" || child.Key == "selector" || child.Key == "volumeMounts":
		case !child.IsScalar():
			eachReference(child, visit)
		case child.Key != "name" || node.Key != "" || len(node.Children) == 1:
			visit(child.String())
		}
	}
}
