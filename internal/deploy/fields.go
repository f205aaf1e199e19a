package deploy

import (
	"maps"
	"strconv"
	"strings"

	"landfall/internal/cluster/kube"
)

// pathSet holds the paths of scalars, as rewriteScalars spells them.
type pathSet map[string]bool

// repeatMark is an escape that JSON pointers leave unused.
const repeatMark = "~2"

// rewriteScalars returns a copy of value in which change has replaced each
// scalar. A path is a JSON pointer, except that a list item with a name goes
// by that name, so that the path outlasts insertions. Where the name comes
// again, as that of a volume that is mounted twice, each time adds a repeatMark.
func rewriteScalars(value any, path string, change func(path string, scalar any) any) any {
	switch value := value.(type) {
	case map[string]any:
		fields := make(map[string]any, len(value))
		for key, field := range value {
			fields[key] = rewriteScalars(field, path+"/"+escapeStep(key), change)
		}
		return fields
	case []any:
		elements, repeats := make([]any, len(value)), map[string]int{}
		for i, element := range value {
			step := strconv.Itoa(i)
			if name, named := child(element)["name"].(string); named {
				name = trimHash(name)
				step = "name=" + escapeStep(name) + strings.Repeat(repeatMark, repeats[name])
				repeats[name]++
			}
			elements[i] = rewriteScalars(element, path+"/"+step, change)
		}
		return elements
	}
	return change(path, value)
}

func copyOf(value any) any {
	return rewriteScalars(value, "", func(_ string, scalar any) any { return scalar })
}

func escapeStep(step string) string {
	return strings.ReplaceAll(strings.ReplaceAll(step, "~", "~0"), "/", "~1")
}

// scalars returns every scalar of an object, which may be nil, by its path.
func scalars(object *kube.Object) map[string]any {
	found := map[string]any{}
	eachScalar(object, func(path string, scalar any) { found[path] = scalar })
	return found
}

func eachScalar(object *kube.Object, visit func(path string, scalar any)) {
	if object == nil {
		return
	}
	rewriteScalars(object.Object, "", func(path string, scalar any) any {
		visit(path, scalar)
		return scalar
	})
}

// child follows keys through maps, and returns nil unless they lead to a map.
func child(value any, keys ...string) map[string]any {
	found, _ := value.(map[string]any)
	for _, key := range keys {
		found, _ = found[key].(map[string]any)
	}
	return found
}

func ensureChild(parent map[string]any, key string) map[string]any {
	if child(parent, key) == nil {
		parent[key] = map[string]any{}
	}
	return child(parent, key)
}

// trimHash returns a name without the suffix that kustomize's generators
// derive from the content.
func trimHash(name string) string {
	const length, alphabet = 10, "2456789bcdfghkmt"
	cut := len(name) - length - 1
	if cut < 1 || name[cut] != '-' || strings.Trim(name[cut+1:], alphabet) != "" {
		return name
	}
	return name[:cut]
}

// without returns a shallow copy of a map that lacks some keys.
func without(fields map[string]any, keys ...string) map[string]any {
	rest := make(map[string]any, len(fields))
	maps.Copy(rest, fields)
	for _, key := range keys {
		delete(rest, key)
	}
	return rest
}
