package kustomize

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"landfall/internal/manifest"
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

	history
	vars []string // the vars that take their value from this object
	// skippedNamespace is a namespace field that passed this chart object by.
	skippedNamespace *manifest.Node
}

// history is what kustomize keeps in an object's annotations during a build.
type history struct {
	marked             bool
	former             []formerID
	prefixes, suffixes []string
	needsHash          bool
	fromChart          bool
}

type formerID struct{ kind, name, namespace string }

// historyMark stands in for kustomize's annotations, which patches can observe:
// metadata.annotations exists while there is a history, and removing it loses the history.
const historyMark = "internal.config.kubernetes.io/history"

func (a *assembly) newResource(node *manifest.Node) *resource {
	r := (&resource{schema: a.schema}).with(node)
	if _, known := builtinSchema().clusterScoped[r.gvk]; !known && a.schema == nil {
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
		changed.clusterScoped = r.schema.isClusterScoped(changed.gvk)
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
		h.former = append(slices.Clip(h.former), formerID{r.kind, r.name, r.id().namespace})
	})
}

func (r *resource) id() id {
	if r.clusterScoped {
		return id{r.gvk, r.name, noNamespace}
	}
	return id{r.gvk, r.name, cmp.Or(r.namespace, defaultNamespace)}
}

func (r *resource) formerID(i int) id {
	return id{gvk{r.group, r.version, r.former[i].kind}, r.former[i].name, r.former[i].namespace}
}

// original returns the first identity that the resource had.
func (r *resource) original() id {
	if len(r.former) == 0 {
		return r.id()
	}
	return r.formerID(0)
}

// anyFormerID reports whether an earlier identity matches.
func (r *resource) anyFormerID(matches func(id) bool) bool {
	for i := range r.former {
		if matches(r.formerID(i)) {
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
	return r.name == name || slices.ContainsFunc(r.former, func(f formerID) bool { return f.name == name })
}

func (r *resource) ref() string { return manifest.Ref(r.kind, r.namespace, r.name) }

// objectsIn returns the objects of a file, with each List replaced by its items.
func objectsIn(file *input) ([]*manifest.Node, error) {
	queue, err := file.documents()
	if err != nil {
		return nil, err
	}
	if err := checkSeparators(file); err != nil {
		return nil, err
	}
	// kustomize unwraps a file's only List in place, and any other one through JSON, after the rest.
	if len(queue) == 1 && queue[0].Get("items") != nil && !bytes.Contains(file.text, []byte("\n---")) {
		if kind := queue[0].Get("kind").String(); kind == "List" || kind == "ResourceList" {
			queue = queue[0].Get("items").Items()
		}
	}
	var objects []*manifest.Node
	for queue = slices.Clip(queue); len(queue) > 0; queue = queue[1:] {
		node := queue[0]
		if node.IsEmpty() {
			continue
		}
		if err := checkIdentified(node); err != nil {
			return nil, err
		}
		items := node.Get("items")
		if items == nil || !strings.HasSuffix(node.Get("kind").Text, "List") {
			objects = append(objects, node)
			continue
		}
		if !items.IsNull() && !items.Is(manifest.List) {
			return nil, manifest.Errorf(items.At, "items must be a list, not %s", items.Kind)
		}
		if items, err = asJSONText(items); err != nil {
			return nil, err
		}
		queue = append(queue, items.Items()...)
	}
	return objects, nil
}

func checkIdentified(node *manifest.Node) error {
	kind := node.Get("kind").String()
	switch {
	case !node.Is(manifest.Map):
		return manifest.Errorf(node.At, "not a Kubernetes object: the document is %s", node.Kind).
			WithHint("an object is a map with apiVersion, kind and metadata")
	case kind == "":
		return manifest.Errorf(node.At, "the object has no kind").WithHint("add kind; if this is no manifest, remove it from the kustomization")
	case node.Get("metadata", "name").String() == "" && !strings.HasSuffix(kind, "List"):
		failure := manifest.Errorf(node.Nearest("metadata"), "the %s has no metadata.name", kind).WithHint("add a name")
		if node.Get("metadata", "generateName") != nil {
			failure.Hint = "kustomize needs a name even beside generateName"
		}
		return failure
	}
	return nil
}

// checkSeparators refuses text after "---", as kustomize does.
func checkSeparators(file *input) error {
	for offset := 0; ; {
		found := bytes.Index(file.text[offset:], []byte("\n---"))
		if found < 0 {
			return nil
		}
		offset += found + len("\n---")
		rest, _, ended := bytes.Cut(file.text[offset:], []byte("\n"))
		if rest = bytes.TrimSpace(rest); ended && len(rest) > 0 && rest[0] != '#' {
			line := 1 + bytes.Count(file.text[:offset], []byte("\n"))
			return manifest.Errorf(file.source.At(line, 1), `text follows the separator "---"`).WithHint("put it on the next line")
		}
	}
}
