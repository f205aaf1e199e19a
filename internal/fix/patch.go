package fix

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"landfall/internal/check"
	"landfall/internal/fix/yamledit"
	"landfall/internal/manifest"
	"landfall/internal/render/kustomize"
)

// An overlay is a root's kustomization file while it is being edited.
type overlay struct {
	*disk
	edits edits
	root  *check.Root
	path  string
	file  *yamledit.File
}

// patchOverlay makes a change by a patch in the root's own kustomization.
// It extends a patch that the user has for the object, unless it must come last.
func (f *fixer) patchOverlay(e edits, c change, last bool) (edits, error) {
	o := &overlay{disk: f.disk, edits: e, root: c.roots[0]}
	for _, name := range kustomize.FileNames() {
		if path := filepath.Join(o.root.Path, name); o.exists(e, path) {
			o.path = path
		}
	}
	var err error
	if o.file, err = o.open(e, o.path); err != nil {
		return nil, err
	}
	if c.verb == create {
		err = o.addResource(c)
	} else {
		err = o.patch(c, last)
	}
	if err != nil {
		return nil, err
	}
	return o.edits.with(o.path, o.file), nil
}

// baseName is the object's name before this overlay adds its prefix and suffix.
func (o *overlay) baseName(object manifest.Object) string {
	name := strings.TrimPrefix(object.Name(), o.file.Scalar(yamledit.Path{"0", "namePrefix"}))
	return strings.TrimSuffix(name, o.file.Scalar(yamledit.Path{"0", "nameSuffix"}))
}

// fileFor returns the file with that stem that the kustomization lists already,
// or else the first such name that is free.
func (o *overlay) fileFor(stem, list string, key ...string) (name string, file *yamledit.File, err error) {
	stem = slug(stem)
	for n := 1; ; n++ {
		if name = stem + ".yaml"; n > 1 {
			name = fmt.Sprintf("%s-%d.yaml", stem, n)
		}
		path := filepath.Join(o.root.Path, name)
		if !o.exists(o.edits, path) {
			return name, nil, nil
		}
		for i := range o.file.Len(yamledit.Path{"0", list}) {
			if o.file.Scalar(yamledit.Path{"0", list, strconv.Itoa(i)}.Join(key...)) == name {
				file, err = o.open(o.edits, path)
				return name, file, err
			}
		}
	}
}

func (o *overlay) addResource(c change) error {
	name, file, err := o.fileFor("fix-grants", "resources")
	if err == nil && file == nil {
		file = o.file.Blank()
		o.file, err = o.file.Set(yamledit.Path{"0", "resources", "-"}, name)
	}
	if err == nil {
		file, err = file.Set(yamledit.Path{"-"}, c.value)
	}
	if err == nil {
		o.edits = o.edits.with(filepath.Join(o.root.Path, name), file)
	}
	return err
}

// usersPatch returns the overlay's last strategic merge patch that is for this object alone.
func (o *overlay) usersPatch(object manifest.Object) (name string, file *yamledit.File) {
	for _, list := range []string{"patchesStrategicMerge", "patches"} {
		for i := range o.file.Len(yamledit.Path{"0", list}) {
			entry := yamledit.Path{"0", list, strconv.Itoa(i)}
			listed := o.file.Scalar(entry) + o.file.Scalar(entry.Join("path"))
			if !filepath.IsLocal(listed) || o.file.Has(entry.Join("target")) {
				continue
			}
			patch, err := o.open(o.edits, filepath.Join(o.root.Path, listed))
			if err == nil && patch.Scalar(yamledit.Path{"0", "kind"}) == object.Kind() &&
				patch.Scalar(yamledit.Path{"0", "metadata", "name"}) == o.baseName(object) {
				name, file = listed, patch
			}
		}
	}
	return name, file
}

func (o *overlay) patch(c change, last bool) error {
	// kustomize knows how to merge the lists of Kubernetes' own workloads only.
	merges := slices.Contains([]string{"", "apps", "batch"}, c.object.Group()) && c.object.Kind() != "DeploymentConfig"
	var err error
	name, file := o.usersPatch(c.object)
	if file == nil || last || !merges {
		name, file, err = o.fileFor("fix-"+c.object.Kind()+"-"+o.baseName(c.object), "patches", "path")
	}
	if err == nil && file == nil {
		file = o.file.Blank()
		o.file, err = o.file.Set(yamledit.Path{"0", "patches", "-"}, yamledit.Map{"path", name, "target", o.target(c.object)})
	}
	if err != nil {
		return err
	}
	if merges {
		file, err = mergePatch(file, c, o.baseName(c.object))
	} else {
		file, err = jsonPatch(file, c)
	}
	if err == nil {
		o.edits = o.edits.with(filepath.Join(o.root.Path, name), file)
	}
	return err
}

// target selects the object, by its namespace too only where its name is not enough.
func (o *overlay) target(object manifest.Object) yamledit.Map {
	target := yamledit.Map{"kind", object.Kind(), "name", regexp.QuoteMeta(o.baseName(object))}
	if slices.ContainsFunc(o.root.Objects, func(other manifest.Object) bool {
		return other.Kind() == object.Kind() && other.Name() == object.Name() && other.Namespace() != object.Namespace()
	}) {
		target = append(target, "namespace", object.Namespace())
	}
	return target
}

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

// mergePatch adds a change to a strategic merge patch.
func mergePatch(file *yamledit.File, c change, name string) (*yamledit.File, error) {
	var err error
	if file.Len(nil) == 0 {
		header := yamledit.Map{"apiVersion", c.object.APIVersion(), "kind", c.object.Kind(), "metadata", yamledit.Map{"name", name}}
		if file, err = file.Set(yamledit.Path{"-"}, header); err != nil {
			return nil, err
		}
	}
	path := yamledit.Path{"0"}
	for depth, key := range c.path {
		list := c.object.Get(c.path[:depth]...)
		if list.Is(manifest.List) {
			if file, key, err = mergedItem(file, path, list, list.Get(key)); err != nil {
				return nil, err
			}
		}
		path = path.Join(key)
	}
	switch {
	case c.verb == unset:
		return file.Set(path, nil)
	case c.verb != set && mergeKey(path[len(path)-1]) == "" && !file.Has(path) && c.node() != nil:
		// A patch replaces such a list, so it must repeat the items.
		if file, err = file.Set(path, c.node().Value()); err != nil {
			return nil, err
		}
	}
	if c.verb == removeItem && file.Len(path) == 1 {
		return file.Set(path, nil)
	}
	return c.editAt(file, path)
}

// mergedItem makes sure that the patch's list at path has an entry for item, and returns its index.
func mergedItem(file *yamledit.File, path yamledit.Path, list, item *manifest.Node) (*yamledit.File, string, error) {
	key := mergeKey(list.Key)
	if key == "" {
		return nil, "", errNoPlace
	}
	// kustomize moves the items of a patch to the front, which would reorder containers.
	needed := []*manifest.Node{item}
	if strings.HasSuffix(list.Key, "ontainers") {
		needed = list.Children[:slices.Index(list.Children, item)+1]
	}
	index := 0
	for _, entry := range needed {
		id := entry.Get(key).String()
		for index = 0; index < file.Len(path) && file.Scalar(path.Join(strconv.Itoa(index), key)) != id; {
			index++
		}
		if index == file.Len(path) {
			var err error
			if file, err = file.Set(path.Join("-"), yamledit.Map{key, id}); err != nil {
				return nil, "", err
			}
		}
	}
	return file, strconv.Itoa(index), nil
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
