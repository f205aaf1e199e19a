package fix

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"landfall/internal/fix/yamledit"
	"landfall/internal/manifest"
	"landfall/internal/plan"
	"landfall/internal/render"
	"landfall/internal/render/kustomize"
)

// An overlay is a unit's kustomization file while it is being edited.
type overlay struct {
	*disk
	edits edits
	unit  *plan.Unit
	path  string
	file  *yamledit.File
}

// overlayOf opens a unit's kustomization file.
func (f *fixer) overlayOf(e edits, unit *plan.Unit) (*overlay, error) {
	for _, name := range kustomize.FileNames() {
		if path := filepath.Join(unit.Path, name); unit.Kind == render.Kustomization && f.disk.exists(e, path) {
			file, err := f.disk.open(e, path)
			return &overlay{f.disk, e, unit, path, file}, err
		}
	}
	return nil, errNoPlace
}

// patchOverlay makes a change by a patch in the unit's own kustomization.
// It extends a patch that the user has for the object, unless it must come last.
func (f *fixer) patchOverlay(e edits, c change, last bool) (edits, error) {
	o, err := f.overlayOf(e, c.units[0])
	if err != nil {
		return nil, err
	}
	listed := o.file
	if c.verb == create {
		err = o.addResource(c)
	} else {
		err = o.patch(c, last)
	}
	if err != nil {
		return nil, err
	}
	if o.file == listed {
		return o.edits, nil
	}
	return o.edits.with(o.path, o.file), nil
}

// baseName is a name before this overlay adds its prefix and suffix.
func (o *overlay) baseName(name string) string {
	name = strings.TrimPrefix(name, o.file.Scalar(yamledit.Path{"0", "namePrefix"}))
	return strings.TrimSuffix(name, o.file.Scalar(yamledit.Path{"0", "nameSuffix"}))
}

// fileFor returns the file with that stem that the kustomization lists already,
// or else the first such name that is free.
func (o *overlay) fileFor(stem, list string, key ...string) (name string, file *yamledit.File, err error) {
	stem = slug(stem)
	for n := 1; ; n++ {
		name = stem + ".yaml"
		if n > 1 {
			name = fmt.Sprintf("%s-%d.yaml", stem, n)
		}
		path := filepath.Join(o.unit.Path, name)
		if !o.exists(o.edits, path) {
			return name, nil, nil
		}
		if o.file.Find(yamledit.Path{"0", list}, name, key...) != nil {
			file, err = o.open(o.edits, path)
			return name, file, err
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
		o.edits = o.edits.with(filepath.Join(o.unit.Path, name), file)
	}
	return err
}

// A patchFile is one document of a patch that the kustomization lists.
type patchFile struct {
	name, document string
	file           *yamledit.File
}

// usersPatch returns the overlay's last strategic merge patch that is for the target alone.
func (o *overlay) usersPatch(kind, name, namespace string) (found patchFile) {
	for _, list := range []string{"patchesStrategicMerge", "patches"} {
		for i := range o.file.Len(yamledit.Path{"0", list}) {
			entry := yamledit.Path{"0", list, strconv.Itoa(i)}
			listed, target := o.file.Scalar(entry)+o.file.Scalar(entry.Join("path")), entry.Join("target")
			names := func(file *yamledit.File, top, metadata yamledit.Path) bool {
				return file.Scalar(metadata.Join("name")) == name && file.Scalar(top.Join("kind")) == kind &&
					(namespace == "" || file.Scalar(metadata.Join("namespace")) == namespace)
			}
			targeted := o.file.Has(target)
			if targeted && !names(o.file, target, target) || !filepath.IsLocal(listed) {
				continue
			}
			patch, err := o.open(o.edits, filepath.Join(o.unit.Path, listed))
			for n := 0; err == nil && n < patch.Len(nil); n++ {
				top := yamledit.Path{strconv.Itoa(n)}
				if targeted && patch.Has(top.Join("kind")) || !targeted && names(patch, top, top.Join("metadata")) {
					found = patchFile{listed, top[0], patch}
				}
			}
		}
	}
	return found
}

func (o *overlay) patch(c change, last bool) error {
	kind, name, namespace := c.object.Kind(), o.baseName(c.object.Name()), o.neededNamespace(c.object)
	// kustomize knows how to merge the lists of Kubernetes' own workloads only.
	merges := slices.Contains([]string{"", "apps", "batch"}, c.object.Group()) && kind != "DeploymentConfig"
	list := "patches"
	if last && o.file.Len(yamledit.Path{"0", "patchesJson6902"}) > 0 {
		list, merges = "patchesJson6902", false // these are applied after all other patches
	}
	var err error
	p := o.usersPatch(kind, name, namespace)
	if p.file == nil || last || !merges {
		p.document = "0"
		p.name, p.file, err = o.fileFor(strings.Join([]string{"fix", kind, namespace, name}, "-"), list, "path")
	}
	if err == nil && p.file == nil {
		target := yamledit.Map{"kind", kind, "name", regexp.QuoteMeta(name)}
		if namespace != "" {
			target = append(target, "namespace", namespace)
		}
		p.file = o.file.Blank()
		o.file, err = o.file.Set(yamledit.Path{"0", list, "-"}, yamledit.Map{"path", p.name, "target", target})
	}
	if err != nil {
		return err
	}
	if merges {
		p.file, err = mergePatch(p.file, p.document, c, name)
	} else {
		p.file, err = jsonPatch(p.file, c)
	}
	if err == nil {
		o.edits = o.edits.with(filepath.Join(o.unit.Path, p.name), p.file)
	}
	return err
}

// neededNamespace returns the object's namespace if its kind and name are not enough to select it.
func (o *overlay) neededNamespace(object manifest.Object) string {
	if slices.ContainsFunc(o.unit.Objects, func(other manifest.Object) bool {
		return other.Name() == object.Name() && other.Kind() == object.Kind() && other.Namespace() != object.Namespace()
	}) {
		return object.Namespace()
	}
	return ""
}
