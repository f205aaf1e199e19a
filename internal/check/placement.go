package check

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"

	"landfall/internal/finding"
	"landfall/internal/manifest"
	"landfall/internal/render"
	"landfall/internal/render/kustomize"
	"landfall/internal/settings"
)

// placeRoots gives each root its deployer, and that one's namespace unless the
// user named another. A root that is deployed in several ways comes back once for each.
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
		placed := make([]*Root, len(found))
		for i, d := range found {
			placed[i] = d.place(ctx, *root)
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

// place returns a copy of a root, as the deployer deploys it.
func (d deployer) place(ctx context.Context, root Root) *Root {
	root.deployer, root.additions = d.owner, d.kustomize
	root.findings, root.unchecked = slices.Clone(root.findings), slices.Clone(root.unchecked)
	if root.Namespace == "" && d.namespace.Text != "" {
		root.Namespace, root.DeployedBy = d.namespace.Text, manifest.Note{At: d.namespace.At, Text: d.owner.Ref()}
		if d.overrides {
			root.forced = d.namespace
		}
	}
	if root.Kind == render.Kustomization && !d.above && root.isPatched() {
		root.Additions = d.kustomize // for the next rendering: only then does a patch see the names as they were written
	}
	root.deploy(ctx)
	return &root
}

func (r *Root) isPatched() bool {
	return cmp.Or(r.additions.Get("patches"), r.additions.Get("images")) != nil
}

// deploy makes the changes to freshly rendered objects that the root's deployer makes.
func (r *Root) deploy(ctx context.Context) {
	leftOut := func(at manifest.Position, reason string) {
		r.unchecked = append(r.unchecked, finding.Unchecked{Object: r.deployer.Ref(), At: at, Reason: reason})
	}
	if components := r.additions.Get("components"); components != nil {
		leftOut(components.At, "the components that it adds are not applied here")
	}
	if len(r.Objects) > 0 && r.isPatched() && r.Additions == nil {
		// A patch may be for another root of the same deployer, or hold a variable. So a failure is no finding.
		r.recordFailure(guarded(func() {
			if patched, err := kustomize.New(kustomize.Options{}).PostRender(ctx, r.Objects, r.additions); err == nil {
				r.Objects = patched
			} else {
				leftOut(r.additions.At, "its patches and images cannot be applied to every root here")
			}
		}))
	}
	r.Objects = moveTo(r.forced, r.Objects)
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
