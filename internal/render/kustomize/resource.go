package kustomize

import (
	"cmp"

	"landfall/internal/manifest"
	"landfall/internal/render/versions"
)

// gvk is a group, version and kind. As a selector, its empty fields match anything.
type gvk struct{ group, version, kind string }

func gvkOf(node *manifest.Node) gvk {
	group, version := manifest.SplitAPIVersion(node.Get("apiVersion").String())
	return gvk{group, version, node.Get("kind").String()}
}

// selectorOf reads the separate fields in which a kustomization names a kind.
func selectorOf(node *manifest.Node) gvk {
	return gvk{node.Get("group").String(), node.Get("version").String(), node.Get("kind").String()}
}

func (g gvk) selects(other gvk) bool {
	return (g.kind == "" || g.kind == other.kind) && (g.group == "" || g.group == other.group) &&
		(g.version == "" || g.version == other.version)
}

func (g gvk) apiVersion() string {
	if g.group == "" {
		return g.version
	}
	return g.group + "/" + g.version
}

// id identifies an object. Its namespace is never empty: see resource.id.
type id struct {
	gvk
	name, namespace string
}

const (
	defaultNamespace = "default"
	noNamespace      = "_non_namespaceable_" // kustomize's word, which selectors can match
)

// resource is an object during a build. It is immutable: a change gives a new one.
type resource struct {
	node *manifest.Node
	gvk
	name, namespace string
	clusterScoped   bool
	schema          *schema // decides clusterScoped
	knowsPolicies   bool    // see versions.AdmissionPoliciesClusterScoped

	history
	vars []string // the vars that take their value from this object
	// skippedNamespace is a namespace field that passed this chart object by.
	skippedNamespace *manifest.Node
}

// history is what kustomize keeps in an object's annotations during a build.
type history struct {
	marked             bool
	first, latest      *formerID // of its earlier identities
	prefixes, suffixes []string
	needsHash          bool
	fromChart          bool
}

// formerID is a link in a chain that each level of overlay extends, and shares with the levels below.
type formerID struct {
	kind, name, namespace string
	earlier               *formerID
}

// historyMark stands in for kustomize's annotations, which patches can observe:
// metadata.annotations exists while there is a history, and removing it loses the history.
const historyMark = "internal.config.kubernetes.io/history"

func (a *assembly) newResource(node *manifest.Node) *resource {
	r := (&resource{schema: a.schema, knowsPolicies: versions.AdmissionPoliciesClusterScoped.In(a.version)}).with(node)
	if _, known := builtinSchema().clusterScoped[r.gvk]; !known && a.schema == nil && !r.clusterScoped {
		a.usedBuiltinSchema = true
	}
	return r
}

// with returns the resource with other contents.
func (r *resource) with(node *manifest.Node) *resource {
	if node == r.node {
		return r
	}
	changed := *r
	metadata := node.Get("metadata")
	changed.node, changed.gvk = node, gvkOf(node)
	changed.name, changed.namespace = metadata.Get("name").String(), metadata.Get("namespace").String()
	if changed.gvk != r.gvk {
		changed.clusterScoped = r.schema.isClusterScoped(changed.gvk) || r.knowsPolicies && changed.isAdmissionPolicy()
	}
	if r.marked && metadata.Get("annotations", historyMark) == nil {
		changed.history = history{}
	}
	return &changed
}

// noted returns the resource with a change to its history.
func (r *resource) noted(change func(*history)) *resource {
	changed := *r
	if !r.marked {
		changed.node = r.node.With(manifest.NewString("kept", r.node.At), "metadata", "annotations", historyMark)
		changed.marked = true
	}
	change(&changed.history)
	return &changed
}

// remembered returns the resource with its present identity among its former ones.
func (r *resource) remembered() *resource {
	return r.noted(func(h *history) {
		h.latest = &formerID{r.kind, r.name, r.id().namespace, h.latest}
		h.first = cmp.Or(h.first, h.latest)
	})
}

func (r *resource) id() id {
	if r.clusterScoped {
		return id{r.gvk, r.name, noNamespace}
	}
	return id{r.gvk, r.name, cmp.Or(r.namespace, defaultNamespace)}
}

func (r *resource) idAs(former *formerID) id {
	return id{gvk{r.group, r.version, former.kind}, former.name, former.namespace}
}

// original returns the first identity that the resource had.
func (r *resource) original() id {
	if r.first == nil {
		return r.id()
	}
	return r.idAs(r.first)
}

// anyFormerID reports whether an earlier identity matches.
func (r *resource) anyFormerID(matches func(id) bool) bool {
	for former := r.latest; former != nil; former = former.earlier {
		if matches(r.idAs(former)) {
			return true
		}
	}
	return false
}

// anyID reports whether the present or an earlier identity matches.
func (r *resource) anyID(matches func(id) bool) bool {
	return matches(r.id()) || r.anyFormerID(matches)
}

func (r *resource) hadName(name string) bool {
	return r.anyID(func(had id) bool { return had.name == name })
}

func (r *resource) wasOfKind(kind gvk) bool {
	return r.anyFormerID(func(had id) bool { return kind.selects(had.gvk) })
}

func (r *resource) ref() string { return manifest.Ref(r.kind, r.namespace, r.name) }
