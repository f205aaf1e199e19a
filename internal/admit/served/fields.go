package served

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"

	"landfall/internal/admit"
	"landfall/internal/admit/fault"
	"landfall/internal/finding"
	"landfall/internal/manifest"
	"landfall/internal/once"
)

// A field is one of a Go type, under its name in JSON.
type field struct {
	// of is nil for one that the linked release has no more.
	of reflect.Type
	// It came in Kubernetes 1.since and left in 1.until. Either may be 0.
	since, until int
}

var structs once.Map[reflect.Type, map[string]field]

// fieldsOf returns the fields that a struct has in any release.
func fieldsOf(of reflect.Type) map[string]field {
	fields, _ := structs.Do(of, func() (map[string]field, error) {
		fields := map[string]field{}
		addFields(fields, of)
		return fields, nil
	})
	return fields
}

func addFields(fields map[string]field, of reflect.Type) {
	for declared := range of.Fields() {
		name, _, _ := strings.Cut(declared.Tag.Get("json"), ",")
		if name == "" && declared.Anonymous && declared.Type.Kind() == reflect.Struct {
			addFields(fields, declared.Type)
		} else if name != "" {
			fields[name] = field{of: declared.Type}
		}
	}
	for entry := range strings.FieldsSeq(changedFields[typeName(of)]) {
		entry, until, _ := strings.Cut(entry, "<")
		name, since, _ := strings.Cut(entry, ">")
		f := fields[name]
		f.since, _ = strconv.Atoi(since) // 0 if absent
		f.until, _ = strconv.Atoi(until)
		fields[name] = f
	}
}

// changes sum up how releases differ in a struct, at any depth.
type changes struct {
	// added is N of the last 1.N that added a field.
	added   int
	removed bool
}

var changed once.Map[reflect.Type, changes]

// changesUnder spares the walk through a large value that every release takes, such as a definition's schema.
func changesUnder(root reflect.Type) changes {
	sum, _ := changed.Do(root, func() (sum changes, _ error) {
		seen := map[reflect.Type]bool{root: true}
		for queue := []reflect.Type{root}; len(queue) > 0 && !sum.removed; queue = queue[1:] {
			for _, f := range fieldsOf(queue[0]) {
				sum.added, sum.removed = max(sum.added, f.since), sum.removed || f.until > 0
				if inner := structIn(f.of); inner != nil && !seen[inner] {
					seen[inner], queue = true, append(queue, inner)
				}
			}
		}
		return sum, nil
	})
	return sum
}

// structIn returns the struct that a type is or holds, or nil.
func structIn(of reflect.Type) reflect.Type {
	switch {
	case of == nil || of.Kind() == reflect.Struct:
		return of
	case of.Kind() == reflect.Pointer || of.Kind() == reflect.Slice || of.Kind() == reflect.Map:
		return structIn(of.Elem())
	}
	return nil
}

// typeName is as in "core/v1.PodSpec".
func typeName(of reflect.Type) string {
	group, version := path.Split(of.PkgPath())
	return path.Base(group) + "/" + version + "." + of.Name()
}

var linkedTypes = sync.OnceValue(func() map[schema.GroupVersionKind]reflect.Type {
	types := maps.Clone(scheme.Scheme.AllKnownTypes())
	types[apiextensionsv1.SchemeGroupVersion.WithKind("CustomResourceDefinition")] = reflect.TypeFor[apiextensionsv1.CustomResourceDefinition]()
	return types
})

// decodeFields refuses the fields that the release lacks. The later steps know only the linked
// release, so they get the object without those, and without the fields that only older releases have.
func (s server) decodeFields(request *admit.Request) admit.Response {
	object := request.Object()
	of := linkedTypes()[schema.FromAPIVersionAndKind(object.APIVersion(), object.Kind())]
	if of == nil {
		if object.Is("autoscaling", "HorizontalPodAutoscaler") {
			return unchecked(object.Nearest("apiVersion"), "its fields are not validated in "+object.APIVersion()+"; they are in autoscaling/v2")
		}
		return admit.Response{}
	}
	w := &walk{server: s}
	w.visit(object.Node, of)
	response := fault.Respond(request, w.faults)
	for i := range response.Findings {
		response.Findings[i].Rule, response.Findings[i].Label = finding.NotServed, "not in this release"
	}
	for _, dropped := range w.dropped {
		object.Node = object.Without(dropped...)
		response.Object = object.Node
	}
	return response
}

type walk struct {
	server
	path    []string
	faults  []fault.Fault
	dropped [][]string
}

func (w *walk) visit(node *manifest.Node, of reflect.Type) {
	for of.Kind() == reflect.Pointer {
		of = of.Elem()
	}
	isStruct := of.Kind() == reflect.Struct && node.Is(manifest.Map)
	if !isStruct && (of.Kind() != reflect.Slice || !node.Is(manifest.List)) && (of.Kind() != reflect.Map || !node.Is(manifest.Map)) {
		return
	}
	var fields map[string]field
	if isStruct {
		if changed := changesUnder(of); !changed.removed && (w.Guessed() || w.Kubernetes >= changed.added) {
			return
		}
		fields = fieldsOf(of)
	}
	for i, child := range node.Children {
		step := child.Key
		if node.Is(manifest.List) {
			step = strconv.Itoa(i)
		}
		w.path = append(w.path, step)
		if isStruct {
			w.visitField(child, fields[step])
		} else {
			w.visit(child, of.Elem())
		}
		w.path = w.path[:len(w.path)-1]
	}
}

func (w *walk) visitField(node *manifest.Node, f field) {
	tooNew, tooOld := w.Kubernetes < f.since && !w.Guessed(), f.until > 0 && w.Kubernetes >= f.until
	switch {
	case node.IsNull() && (tooNew || tooOld): // kubectl drops it
	case tooNew:
		w.refuse(fmt.Sprintf("it has %s only from %s", node.Key, w.release(f.since)), "remove it, or upgrade the cluster first", "")
	case tooOld:
		fix := cmp.Or(fieldReplacements[node.Key], "remove it")
		w.refuse(fmt.Sprintf("%s was removed in %s", node.Key, w.release(f.until)), fix, w.oldClusterDoubt(f.until))
	case f.until == 0:
		if f.of != nil {
			w.visit(node, f.of)
		}
		return
	}
	w.dropped = append(w.dropped, slices.Clone(w.path))
}

func (w *walk) refuse(text, fix, doubt string) {
	f := fault.Fault{Class: fault.Unknown, Path: slices.Clone(w.path), Text: text, Fix: fix, Entry: fmt.Sprintf("unknown field %q", fault.ServerPath(w.path))}
	if doubt != "" {
		f.Doubt = &manifest.Note{Text: doubt}
	}
	w.faults = append(w.faults, f)
}
