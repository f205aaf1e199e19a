package fix

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"landfall/internal/fix/yamledit"
	"landfall/internal/manifest"
)

// mergeKey names the field by which a strategic merge matches the items of a list.
func mergeKey(list string) string {
	switch list {
	case "containers", "initContainers", "volumes", "env":
		return "name"
	case "volumeMounts":
		return "mountPath"
	}
	return ""
}

// mergePatch adds a change to a document of a strategic merge patch.
func mergePatch(file *yamledit.File, document string, c change, name string) (*yamledit.File, error) {
	var err error
	if file.Len(nil) == 0 {
		header := yamledit.Map{"apiVersion", c.object.APIVersion(), "kind", c.object.Kind(), "metadata", yamledit.Map{"name", name}}
		file, err = file.Set(yamledit.Path{"-"}, header)
		if err != nil {
			return nil, err
		}
	}
	path := yamledit.Path{document}
	for depth, key := range c.path {
		if list := c.object.Get(c.path[:depth]...); !list.Is(manifest.List) {
			path = path.Join(key)
		} else {
			file, path, err = mergedItem(file, path, list, list.Get(key))
			if err != nil {
				return nil, err
			}
		}
	}
	switch {
	case c.verb == unset:
		return file.Set(path, nil)
	case c.verb != set && mergeKey(path[len(path)-1]) == "" && !file.Has(path) && c.node() != nil:
		// A patch replaces such a list, so it must repeat the items.
		file, err = file.Set(path, c.node().Value())
		if err != nil {
			return nil, err
		}
	}
	if c.verb == removeItem && file.Len(path) == 1 {
		return file.Set(path, nil)
	}
	return c.editAt(file, path)
}

// mergedItem makes sure that the patch's list at path has an entry for item, and returns its path.
func mergedItem(file *yamledit.File, path yamledit.Path, list, item *manifest.Node) (*yamledit.File, yamledit.Path, error) {
	key := mergeKey(list.Key)
	if key == "" {
		return nil, nil, errNoPlace
	}
	// kustomize moves the items of a patch to the front, which would reorder containers.
	needed := []*manifest.Node{item}
	if strings.HasSuffix(list.Key, "ontainers") {
		needed = list.Children[:slices.Index(list.Children, item)+1]
	}
	for _, entry := range needed {
		if id := entry.Get(key).String(); file.Find(path, id, key) == nil {
			var err error
			file, err = file.Set(path.Join("-"), yamledit.Map{key, id})
			if err != nil {
				return nil, nil, err
			}
		}
	}
	return file, file.Find(path, item.Get(key).String(), key), nil
}

// jsonPatch adds a change to a list of JSON patch operations.
func jsonPatch(file *yamledit.File, c change) (*yamledit.File, error) {
	path, value := c.path, c.value
	operation := "add"
	switch c.verb {
	case unset:
		operation = "remove"
	case removeItem:
		operation, path = "remove", c.at(strconv.Itoa(slices.Index(c.node().Strings(), fmt.Sprint(value)))).path
	case addItem:
		path = c.at("-").path
	}
	// "add" makes no parents, unless an earlier operation of this patch did.
	for operation == "add" && c.object.Get(path[:len(path)-1]...).IsNull() && !patchMakes(file, path[:len(path)-1]) {
		if key := path[len(path)-1]; key == "-" {
			value = []any{value}
		} else {
			value = yamledit.Map{key, value}
		}
		path = path[:len(path)-1]
	}
	entry := yamledit.Map{"op", operation, "path", pointer(path)}
	if operation == "add" {
		entry = append(entry, "value", value)
	}
	if file.Len(nil) == 0 {
		return file.Set(yamledit.Path{"-"}, []any{entry})
	}
	return file.Set(yamledit.Path{"0", "-"}, entry)
}

// patchMakes reports whether an operation of the patch adds the node at path.
func patchMakes(file *yamledit.File, path []string) bool {
	for i := range file.Len(yamledit.Path{"0"}) {
		operation := yamledit.Path{"0", strconv.Itoa(i)}
		for depth := range len(path) + 1 {
			if file.Scalar(operation.Join("path")) == pointer(path[:depth]) && file.Has(operation.Join("value").Join(path[depth:]...)) {
				return true
			}
		}
	}
	return false
}

// pointer spells a path as RFC 6901 does.
func pointer(path []string) string {
	var out strings.Builder
	for _, key := range path {
		out.WriteString("/" + strings.NewReplacer("~", "~0", "/", "~1").Replace(key))
	}
	return out.String()
}
