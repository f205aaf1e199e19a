package tree

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"landfall/internal/manifest"
	"landfall/internal/output"
	"landfall/internal/placeholder"
	"landfall/internal/plan"
	"landfall/internal/plan/roots"
	"landfall/internal/source"
)

const (
	// ClustersFolder holds, under the target, what the deployers give each cluster.
	ClustersFolder = "_clusters"
	unknownCluster = "_unknown"
)

// writeClusters follows the deployers under a folder, and writes a file for each. One that does not render in full gets a notice.
func writeClusters(ctx context.Context, o output.Target, planner *plan.Planner, dir string) (written []string, notices []manifest.Note, err error) {
	made, err := planner.WithEdits(blanked(o, planner.Files())).Make(ctx, []string{dir})
	if errors.Is(err, roots.ErrNoObjects) {
		return nil, nil, nil
	}
	if err != nil {
		return nil, []manifest.Note{{Text: fmt.Sprintf("%s was not written: %v", ClustersFolder, err)}}, ctx.Err()
	}
	objects, incomplete := map[string][]manifest.Object{}, map[string]bool{}
	for _, unit := range made.Units {
		if unit.By.Node == nil && unit.Cluster.Name == "" {
			continue
		}
		file := filepath.Join(o.Path, ClustersFolder, folderOf(unit, source.Resolved(dir)), RenderedFile)
		if unit.IsIncomplete() {
			incomplete[file] = true
			notices = append(notices, manifest.Note{At: unit.Entry(), Text: fmt.Sprintf("%s was not written: %s", file, unit.WhyIncomplete())})
			continue
		}
		if len(unit.Judged) > 0 {
			objects[file] = append(objects[file], withNamespaces(unit)...)
		}
		if slices.ContainsFunc(unit.Objects, func(object manifest.Object) bool { return hasUnknown(object, unit.Unknowns) }) {
			notices = append(notices, manifest.Note{At: unit.Entry(), Text: file + " has variables whose values are not known"})
		}
	}
	for _, file := range slices.Sorted(maps.Keys(objects)) {
		if incomplete[file] {
			continue
		}
		if err := o.WriteUnit(file, objects[file]); err != nil {
			return nil, nil, err
		}
		written = append(written, file)
	}
	return written, notices, nil
}

// blanked returns the files of an earlier run as empty, so that the deployers in them are not followed.
func blanked(o output.Target, files *source.FS) map[string][]byte {
	blank := map[string][]byte{}
	_ = files.Walk(source.Resolved(o.Path), func(entry source.Entry) error { // the folder may not be there yet
		if entry.Name() == RenderedFile {
			blank[entry.Path] = []byte{}
		}
		return nil
	})
	return blank
}

// folderOf is CLUSTER/KINDS/NAMESPACE/NAME of a unit's deployer. An entry point that is applied by hand has CLUSTER/_entry/PATH.
// The kind is in the plural, since kustomize takes anything named Kustomization for its file.
func folderOf(unit *plan.Unit, top string) string {
	names := []string{cmp.Or(unit.Cluster.Name, unknownCluster)}
	switch {
	case unit.By.Node == nil:
		names = append(names, "_entry", source.Relative(top, unit.Path))
	case unit.Cluster.Name == "": // overlays may each have a deployer of this name
		names = append(names, source.Relative(top, unit.Parent.Path))
		fallthrough
	default:
		names = append(names, strings.ToLower(unit.By.Kind())+"s", unit.By.ID(unit.Parent.Namespace).Namespace, unit.By.Name())
	}
	for i, name := range names {
		names[i] = url.PathEscape(name)
		if strings.Trim(name, ".") == "" {
			names[i] = "_" + name
		}
	}
	return filepath.Join(names...)
}

// withNamespaces returns a unit's objects, each in the namespace that its deployer gives it.
func withNamespaces(unit *plan.Unit) []manifest.Object {
	objects, scopes := slices.Clone(unit.Objects), unit.View.State().Scopes()
	for i, object := range objects {
		if namespaced, _ := scopes.Namespaced(object); namespaced && object.Namespace() == "" && unit.HasDeployersNamespace() {
			objects[i].Node = object.With(manifest.NewString(unit.Namespace, unit.DeployedBy.At), "metadata", "namespace")
		}
	}
	return objects
}

func hasUnknown(object manifest.Object, variables []string) bool {
	return len(variables) > 0 && object.Find(func(node *manifest.Node) bool {
		return placeholder.HasUnknown(node.Text) || slices.ContainsFunc(variables, func(name string) bool { return strings.Contains(node.Text, "${"+name+"}") })
	}) != nil
}
