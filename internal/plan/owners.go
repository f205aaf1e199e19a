package plan

import (
	"cmp"
	"fmt"
	"slices"

	"landfall/internal/cluster"
	"landfall/internal/finding"
	"landfall/internal/manifest"
	"landfall/internal/placeholder"
	"landfall/internal/render"
)

// findRivalOwners reports the objects that two deployed units of one cluster both hold.
func (g *graph) findRivalOwners(clusters map[*Cluster]bool) {
	type key struct {
		cluster *Cluster
		id      manifest.ID
	}
	type claim struct {
		unit   *Unit
		object manifest.Object
	}
	first, told := map[key]claim{}, map[[2]*Unit]bool{}
	for _, unit := range g.units {
		if !clusters[unit.Cluster] || unit.Cluster == g.loose || !unit.ownsItsObjects() {
			continue
		}
		for _, object := range unit.Objects {
			id, owned := ownedID(object, unit, unit.Cluster.state.Scopes())
			k := key{unit.Cluster, id}
			other, taken := first[k]
			switch {
			case !owned:
			case !taken:
				first[k] = claim{unit, object}
			case other.unit.By.Ref() != unit.By.Ref() && !told[[2]*Unit{other.unit, unit}]: // of an Application's sources the last wins
				if found, matters := rivalry(id, unit, object, other.unit, other.object); matters {
					told[[2]*Unit{other.unit, unit}] = true // one object stands for all that the two share
					unit.remarks.findings, other.unit.remarks.findings = append(unit.remarks.findings, found), append(other.unit.remarks.findings, found)
				}
			}
		}
	}
}

func (u *Unit) ownsItsObjects() bool {
	return u.By.Node != nil && u.rendered && !u.dropped && !u.dormant && !u.ignored && u.Guess == nil && !u.rendering.Unsound &&
		(u.Flags.Namespace == "" || u.Kind == render.Release) && !u.By.Get("spec", "suspend").True()
}

// ownedID returns an object's identity, unless it is not sure, or the object is only applied and never owned.
func ownedID(object manifest.Object, unit *Unit, scopes cluster.Scopes) (manifest.ID, bool) {
	id := object.ID(unit.member.Namespace)
	namespaced, known := scopes.Namespaced(object)
	if known && !namespaced {
		id.Namespace = ""
	}
	marks := object.Get("metadata", "annotations")
	shared := slices.ContainsFunc(slices.Concat(marks.Fields(), object.Get("metadata", "labels").Fields()), func(mark *manifest.Node) bool {
		return mark.Key == "helm.sh/hook" || mark.Key == "argocd.argoproj.io/hook" || mark.Key == "kustomize.toolkit.fluxcd.io/ssa" ||
			mark.Key == "kustomize.toolkit.fluxcd.io/reconcile"
	})
	sure := id.Name != "" && !placeholder.In(id.Name) && !placeholder.In(id.Namespace) && (id.Namespace != "" || known && !namespaced)
	// Helm leaves a chart's definition alone if it is there.
	return id, sure && !shared && (unit.Kind != render.Release || id.Kind != "CustomResourceDefinition")
}

func rivalry(id manifest.ID, unit *Unit, object manifest.Object, otherUnit *Unit, other manifest.Object) (finding.Finding, bool) {
	names := []string{otherUnit.By.Ref(), unit.By.Ref()}
	found := finding.Finding{
		Rule: finding.TwoOwners, Severity: finding.Warning, Object: id.Ref(), Key: fmt.Sprint(names), At: object.Nearest("metadata", "name"),
		Message: fmt.Sprintf("both %s and %s deploy %s", names[0], names[1], id.Ref()), Label: "either may prune it",
		Because: []manifest.Note{
			{At: otherUnit.By.Nearest("metadata", "name"), Text: names[0] + " deploys it"},
			{At: unit.By.Nearest("metadata", "name"), Text: "and so does " + names[1]},
		},
		Fix: "keep it in one of them",
	}
	// Helm and kustomize write who manages an object into its labels, and that harms nothing.
	ours, theirs := conflict(object.Without("metadata").Without("apiVersion"), other.Node)
	if ours == nil {
		return found, id.Kind != "Namespace" && id.Kind != "CustomResourceDefinition"
	}
	found.At, found.Label = ours.At, "they will undo each other's value of this"
	found.Because = append(found.Because, manifest.Note{At: theirs.At, Text: "the other value"})
	if unit.origin != nil && otherUnit.origin != nil && unit.origin.entry != otherUnit.origin.entry {
		return found.Doubted(manifest.Note{Text: "they have different entry points, which may be applied to different clusters"}), true
	}
	found.Severity = finding.Error
	return found, true
}

// conflict returns the first field that both trees set, to different values.
func conflict(a, b *manifest.Node) (ours, theirs *manifest.Node) {
	if a.IsNull() || b.IsNull() || placeholder.In(a.Text) || placeholder.In(b.Text) {
		return nil, nil
	}
	if a.IsScalar() || a.Kind != b.Kind {
		if a.Equal(b) {
			return nil, nil
		}
		return a, b
	}
	field := b.FieldFinder()
	for i, child := range a.Children {
		counterpart := cmp.Or(field(child.Key), b.Index(i))
		if name := child.Get("name"); a.Is(manifest.List) && name != nil { // such items are merged by name
			counterpart = b.Index(slices.IndexFunc(b.Items(), func(item *manifest.Node) bool { return name.Equal(item.Get("name")) }))
		}
		ours, theirs = conflict(child, counterpart)
		if ours != nil {
			break
		}
	}
	return ours, theirs
}
