package tekton

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"landfall/internal/manifest"
)

// A Usage knows which of some Tekton objects another of them refers to.
// It is safe for concurrent use, and nil knows of none.
type Usage struct {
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

// NewUsage reads the Tekton objects among objects.
func NewUsage(objects []manifest.Object) *Usage {
	u := &Usage{byName: map[name][]manifest.Object{}, used: map[identity]bool{}, bound: map[string][]*manifest.Node{}}
	for _, object := range objects {
		if group := object.Group(); group == "tekton.dev" || group == "triggers.tekton.dev" {
			key := name{object.Kind(), object.Name()}
			u.objects = append(u.objects, object)
			u.byName[key] = append(u.byName[key], object)
		}
	}
	for _, object := range u.objects {
		u.markUsed(object.Get("spec"), object.Namespace())
		u.addBindings(object)
		for _, trigger := range triggersOf(object) {
			for _, ref := range triggerRefs(trigger) {
				for _, target := range u.byName[ref.name] {
					u.used[identityOf(target)] = true
				}
			}
		}
	}
	return u
}

func (u *Usage) markUsed(node *manifest.Node, namespace string) {
	if node == nil {
		return
	}
	for _, child := range node.Children {
		kind := map[string]string{"taskRef": kindTask, "pipelineRef": kindPipeline, "ref": kindStepAction}[child.Key]
		if kind == "" {
			u.markUsed(child, namespace)
		} else if target, in, ok := targetOf(child, kind, namespace); ok {
			for _, object := range u.nearest(target, in, child.At) {
				u.used[identityOf(object)] = true
			}
		}
	}
}

func (u *Usage) isUsed(object manifest.Object) bool {
	return u != nil && u.used[identityOf(object)]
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

// nearest returns the closest objects of a name that could be in the namespace.
func (u *Usage) nearest(target name, namespace string, from manifest.Position) []manifest.Object {
	return closest(slices.DeleteFunc(slices.Clone(u.byName[target]), func(object manifest.Object) bool {
		own := object.Namespace()
		return own != "" && namespace != "" && own != namespace && target.kind != kindClusterTask
	}), from)
}

// closest keeps the objects that share the most folders with a reference.
func closest(objects []manifest.Object, from manifest.Position) []manifest.Object {
	var found []manifest.Object
	best := 0
	for _, object := range objects {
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
func (u *Usage) nearMiss(target name) (manifest.Object, bool) {
	var names []string
	for _, object := range u.objects {
		if object.Kind() == target.kind && !u.isUsed(object) {
			names = append(names, object.Name())
		}
	}
	closest, ok := manifest.Closest(target.name, names)
	if !ok {
		return manifest.Object{}, false
	}
	return u.byName[name{target.kind, closest}][0], true
}

// named returns the item of a list that has the given name, or nil.
func named(list *manifest.Node, name string) *manifest.Node {
	i := slices.IndexFunc(list.Items(), func(item *manifest.Node) bool { return item.Get("name").String() == name })
	return list.Index(i)
}
