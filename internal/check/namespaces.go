package check

import (
	"context"
	"path/filepath"
	"slices"

	"landfall/internal/manifest"
	"landfall/internal/settings"
)

// placeRoots gives each root its deployer, and that one's namespace unless the
// user named another. A root that goes to several namespaces comes back once for each.
func placeRoots(ctx context.Context, roots []*Root, paths []string) []*Root {
	index := &deployerIndex{exact: map[string][]deployer{}, tops: map[string][]string{}}
	index.add(gather(ctx, roots, func(root *Root) []deployer { return deployersAmong(root.Objects) }))
	for _, top := range unsearched(ctx, index, roots, paths) {
		index.add(deployersUnder(ctx, top))
	}
	return gather(ctx, roots, func(root *Root) []*Root {
		found := index.of(root)
		if found == nil {
			return []*Root{root}
		}
		if root.Namespace != "" {
			root.deployer = found[0].owner
			return []*Root{root}
		}
		placed := make([]*Root, len(found))
		for i, d := range found {
			placed[i] = d.place(*root)
		}
		return placed
	})
}

// unsearched returns the repositories that are checked only in part, and in which a root has no deployer yet.
func unsearched(ctx context.Context, index *deployerIndex, roots []*Root, paths []string) []string {
	tops := gather(ctx, roots, func(root *Root) []string {
		if top, ok := settings.Repository(root.Path); ok && filepath.IsAbs(root.Path) && len(root.Objects) > 0 && index.of(root) == nil {
			return []string{top}
		}
		return nil
	})
	slices.Sort(tops)
	return slices.DeleteFunc(slices.Compact(tops), func(top string) bool {
		return slices.ContainsFunc(paths, func(path string) bool { return settings.Resolved(path) == top })
	})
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
