package cluster

import (
	"slices"
	"strings"
	"sync"

	"landfall/internal/manifest"
)

// The kinds that admission reads.
const (
	SCC = "SecurityContextConstraints"
	PSP = "PodSecurityPolicy"

	namespaceKind      = "Namespace"
	accountKind        = "ServiceAccount"
	roleKind           = "Role"
	clusterRoleKind    = "ClusterRole"
	bindingKind        = "RoleBinding"
	clusterBindingKind = "ClusterRoleBinding"

	crdKind = "CustomResourceDefinition"

	crdGroup        = "apiextensions.k8s.io"
	admissionGroup  = "admissionregistration.k8s.io"
	rbacGroup       = "rbac.authorization.k8s.io"
	legacyRBACGroup = "authorization.openshift.io"
)

// Origin says where an object was found. A later origin hides an earlier one.
type Origin int

// The origins.
const (
	Stock     Origin = iota // the profile, or an operator that it implies
	Stored                  // a cluster file or the live cluster
	Nearby                  // a unit whose cluster is not known
	OtherRoot               // another unit of the cluster
	OwnRoot                 // the unit being examined
)

// Entry is an object of the cluster, and where it was found.
type Entry struct {
	manifest.Object
	From Origin
	// Rivals are the definitions in further roots that disagree with this one.
	// No conclusion may rest on an entry that has any.
	Rivals []manifest.Object
	// Copies are all its definitions of that origin, those that agree too. Only Get gives them.
	Copies []manifest.Object
}

// Variants returns the object and its rivals.
func (e Entry) Variants() []manifest.Object { return append([]manifest.Object{e.Object}, e.Rivals...) }

type key struct{ kind, namespace, name string }

// A home is where a kind has its usual meaning, and so goes by its bare name.
type home struct {
	groups      []string
	clusterWide bool
}

// homes has Kubernetes' own kinds, and those of add-ons that prediction reads. Any other kind is taken from any group.
var homes = sync.OnceValue(func() map[string]home {
	all := map[string]home{
		SCC:          {[]string{"security.openshift.io", ""}, true},
		"Task":       {[]string{"tekton.dev"}, false},
		"Pipeline":   {[]string{"tekton.dev"}, false},
		"StepAction": {[]string{"tekton.dev"}, false},

		"ClusterTask":           {[]string{"tekton.dev"}, true},
		"TektonConfig":          {[]string{"operator.tekton.dev"}, true},
		"ClusterTriggerBinding": {[]string{"triggers.tekton.dev"}, true},
	}
	for _, kind := range []string{roleKind, clusterRoleKind, bindingKind, clusterBindingKind} {
		all[kind] = home{groups: []string{legacyRBACGroup, ""}}
	}
	for _, api := range BuiltInAPIs() {
		if !api.IsOptIn() { // a name such as Workload is more often an add-on's
			all[api.Kind] = home{append(all[api.Kind].groups, api.Group()), !api.Namespaced}
		}
	}
	return all
})

func clusterScoped(kind string) bool { return homes()[kind].clusterWide }

func newKey(kind, namespace, name string) key {
	if clusterScoped(kind) {
		namespace = ""
	}
	return key{kind, namespace, name}
}

func keyOf(object manifest.Object, defaultNamespace string) key {
	kind, group := object.Kind(), object.Group()
	if group == "project.openshift.io" && (kind == "Project" || kind == "ProjectRequest") {
		kind = namespaceKind
	} else if own, known := homes()[kind]; known && !slices.Contains(own.groups, group) {
		kind += "." + group
	}
	namespace := object.Namespace()
	if namespace == "" {
		namespace = defaultNamespace
	}
	return newKey(kind, namespace, object.Name())
}

// A layer holds the objects of one origin. It is not changed once it is read.
type layer struct {
	from    Origin
	records map[key]*record
	// scopes lists the records of each kind and namespace; its keys have no name.
	scopes   map[key][]*record
	bindings func() map[subjectKey][]*record
	groups   func() byGroup
	// definitions has those of custom resources.
	definitions func() map[[2]string]*record
	// promised has the namespaces that a deployer makes.
	promised map[string]bool
}

// A record holds every definition of one object.
type record struct {
	key
	definitions []manifest.Object
	distinct    sync.Once
}

func newLayer(from Origin) *layer {
	l := &layer{from: from, records: map[key]*record{}, scopes: map[key][]*record{}, promised: map[string]bool{}}
	l.bindings, l.groups, l.definitions = sync.OnceValue(l.indexBindings), sync.OnceValue(l.indexGroups), sync.OnceValue(l.indexDefinitions)
	return l
}

func (l *layer) add(objects []manifest.Object, defaultNamespace string) {
	for _, object := range objects {
		l.put(keyOf(object, defaultNamespace), object)
	}
}

// put keeps the definitions of different roots side by side. Elsewhere the last one counts.
func (l *layer) put(k key, object manifest.Object) {
	r := l.records[k]
	if r == nil {
		r = &record{key: k}
		l.records[k] = r
		scope := key{kind: k.kind, namespace: k.namespace}
		l.scopes[scope] = append(l.scopes[scope], r)
	}
	if l.from != OtherRoot {
		r.definitions = r.definitions[:0]
	}
	r.definitions = append(r.definitions, object)
}

func (l *layer) holds(kind string) bool { return len(l.scopes[key{kind: kind}]) > 0 }

// variants returns the definitions that differ in meaning.
func (r *record) variants() []manifest.Object {
	r.distinct.Do(func() {
		if len(r.definitions) == 1 {
			return
		}
		var kept []manifest.Object
		var meanings []*manifest.Node
		for _, object := range r.definitions {
			if m := meaning(r.kind, object); !slices.ContainsFunc(meanings, m.Equal) {
				kept, meanings = append(kept, object), append(meanings, m)
			}
		}
		r.definitions = kept
	})
	return r.definitions
}

// meaning is an object without the metadata that cannot change a prediction,
// so that two overlays which only label it differently still agree.
func meaning(kind string, object manifest.Object) *manifest.Node {
	result := object.Without("metadata").Without("apiVersion").Without("status")
	if kind == namespaceKind {
		result = manifest.NewMap(object.At)
	}
	for _, section := range []string{"labels", "annotations"} {
		for _, field := range object.Get("metadata", section).Fields() {
			if bearsOnAdmission(field.Key) {
				result = result.With(field, "metadata", section, field.Key)
			}
		}
	}
	return result
}

func bearsOnAdmission(name string) bool {
	return slices.ContainsFunc([]string{
		"pod-security.kubernetes.io/enforce", "openshift.io/sa.scc.", "openshift.io/run-level", tektonSCCAnnotation,
		"seccomp.security.", "apparmor.security.", rbacGroup + "/aggregate-to-", "storageclass.", "pv.beta.",
		"ingressclass.kubernetes.io/", "pod-policies.kyverno.io/",
	}, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}
