package tekton

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"landfall/internal/manifest"
)

// A Library indexes Tekton's objects, and knows which of them something refers to.
// It is safe for concurrent use, and nil is the empty library.
type Library struct {
	objects []manifest.Object
	byName  map[name][]manifest.Object
	used    map[identity]bool
	// bound holds the values that triggers give to each parameter of a template.
	bound map[string][]*manifest.Node
}

type name struct{ kind, name string }

// An identity is the same for a definition however often its file is rendered.
type identity struct {
	name
	file string
	line int
}

func identityOf(object manifest.Object) identity {
	at := object.Nearest("kind")
	return identity{name{object.Kind(), object.Name()}, at.File(), at.Line}
}

// NewLibrary indexes the Tekton objects among objects.
func NewLibrary(objects []manifest.Object) *Library {
	l := &Library{byName: map[name][]manifest.Object{}, used: map[identity]bool{}, bound: map[string][]*manifest.Node{}}
	for _, object := range objects {
		if group := object.Group(); group == "tekton.dev" || group == "triggers.tekton.dev" {
			key := name{object.Kind(), object.Name()}
			l.objects = append(l.objects, object)
			l.byName[key] = append(l.byName[key], object)
		}
	}
	for _, object := range l.objects {
		l.markUsed(object.Get("spec"), object.Namespace())
		l.addBindings(object)
	}
	return l
}

func (l *Library) markUsed(node *manifest.Node, namespace string) {
	if node == nil {
		return
	}
	for _, child := range node.Children {
		kind := map[string]string{"taskRef": kindTask, "pipelineRef": kindPipeline, "ref": kindStepAction}[child.Key]
		if kind == "" {
			l.markUsed(child, namespace)
		} else if target, in, ok := targetOf(child, kind, namespace); ok {
			for _, object := range l.nearest(target, in, child.At) {
				l.used[identityOf(object)] = true
			}
		}
	}
}

func (l *Library) isUsed(object manifest.Object) bool {
	return l != nil && l.used[identityOf(object)]
}

// targetOf returns the object that a reference names in the cluster, and its
// namespace. It fails for a reference to anything else.
func targetOf(ref *manifest.Node, kind, namespace string) (name, string, bool) {
	switch ref.Get("resolver").String() {
	case "":
		return name{cmp.Or(ref.Get("kind").String(), kind), ref.Get("name").String()}, namespace, ref.Get("bundle") == nil
	case "cluster":
		return name{kind, resolverParam(ref, "name")}, cmp.Or(resolverParam(ref, "namespace"), namespace), true
	}
	return name{}, "", false
}

func resolverParam(ref *manifest.Node, name string) string {
	return named(ref.Get("params"), name).Get("value").String()
}

// nearest returns the objects of a name that could be in the namespace. Of
// several, it keeps those that share the most folders with the reference.
func (l *Library) nearest(target name, namespace string, from manifest.Position) []manifest.Object {
	if l == nil {
		return nil
	}
	var found []manifest.Object
	best := 0
	for _, object := range l.byName[target] {
		own := object.Namespace()
		if own != "" && namespace != "" && own != namespace && target.kind != kindClusterTask {
			continue
		}
		switch shared := sharedFolders(object.Position().File(), from.File()); {
		case shared > best:
			found, best = []manifest.Object{object}, shared
		case shared == best:
			found = append(found, object)
		}
	}
	return found
}

func sharedFolders(a, b string) int {
	left, right := strings.Split(a, string(filepath.Separator)), strings.Split(b, string(filepath.Separator))
	n := 0
	for n < len(left) && n < len(right) && left[n] == right[n] {
		n++
	}
	return n
}

// nearMiss returns a definition that nothing refers to and that target is
// probably a slip for.
func (l *Library) nearMiss(target name) (manifest.Object, bool) {
	var names []string
	for _, object := range l.objects {
		if object.Kind() == target.kind && !l.isUsed(object) {
			names = append(names, object.Name())
		}
	}
	closest, ok := manifest.Closest(target.name, names)
	if !ok {
		return manifest.Object{}, false
	}
	return l.byName[name{target.kind, closest}][0], true
}

// named returns the item of a list that has the given name, or nil.
func named(list *manifest.Node, name string) *manifest.Node {
	i := slices.IndexFunc(list.Items(), func(item *manifest.Node) bool { return item.Get("name").String() == name })
	return list.Index(i)
}
