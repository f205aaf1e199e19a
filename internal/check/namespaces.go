package check

import (
	"path/filepath"
	"slices"

	"landfall/internal/manifest"
	"landfall/internal/settings"
)

// placeRoots gives each root its deployer, and that one's namespace unless the
// user named another. A root that goes to several namespaces comes back once for each.
func placeRoots(roots []*Root, paths []string) []*Root {
	index := &deployers{exact: map[string][]deployer{}, tops: map[string][]string{}}
	for _, root := range roots {
		index.add(root.Objects)
	}
	searched := map[string]bool{}
	for _, path := range paths {
		searched[absolute(path)] = true
	}
	var placed []*Root
	for _, root := range roots {
		if !filepath.IsAbs(root.Path) || len(root.Objects) == 0 {
			placed = append(placed, root)
			continue
		}
		found := index.of(root)
		if top, ok := settings.Repository(root.Path); ok && !searched[top] && found == nil {
			searched[top] = true
			index.add(deployersUnder(top))
			found = index.of(root)
		}
		if found == nil || root.Namespace != "" {
			if found != nil {
				root.deployer = found[0].owner
			}
			placed = append(placed, root)
			continue
		}
		for _, d := range found {
			placed = append(placed, d.place(*root))
		}
	}
	return placed
}

func (d deployer) place(root Root) *Root {
	root.deployer = d.owner
	root.findings, root.unchecked = slices.Clone(root.findings), slices.Clone(root.unchecked)
	if d.namespace.Text == "" {
		return &root
	}
	root.Namespace, root.DeployedBy = d.namespace.Text, manifest.Note{At: d.namespace.At, Text: d.owner.Ref()}
	if d.overrides {
		root.forced, root.Objects = d.namespace, moveTo(d.namespace, root.Objects)
	}
	return &root
}

// moveTo does what a kustomization's namespace does, for the fields that bear on a pod.
func moveTo(namespace *manifest.Node, objects []manifest.Object) []manifest.Object {
	if namespace == nil {
		return objects
	}
	accounts := map[[2]string]bool{}
	for _, object := range objects {
		if object.Kind() == "ServiceAccount" {
			accounts[[2]string{object.Namespace(), object.Name()}] = true
		}
	}
	moved := slices.Clone(objects)
	for i, object := range objects {
		switch {
		case object.Kind() == "Namespace":
			object.Node = object.With(namespace, "metadata", "name")
		case object.Namespace() != "":
			object.Node = object.With(namespace, "metadata", "namespace")
		}
		if subjects := object.Get("subjects"); subjects.Is(manifest.List) {
			object.Node = object.With(subjects.MapChildren(func(subject *manifest.Node) *manifest.Node {
				if name := subject.Get("name").String(); name == "default" || accounts[[2]string{subject.Get("namespace").String(), name}] {
					return subject.With(namespace, "namespace")
				}
				return subject
			}), "subjects")
		}
		moved[i] = object
	}
	return moved
}
