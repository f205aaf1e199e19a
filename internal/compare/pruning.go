package compare

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"landfall/internal/manifest"
	"landfall/internal/plan"
)

// The API groups of the deployers.
const (
	fluxKustomize = "kustomize.toolkit.fluxcd.io"
	fluxHelm      = "helm.toolkit.fluxcd.io"
	argo          = "argoproj.io"
)

// A fate is what becomes of an object that is no longer rendered: Deleted or LeftOver.
type fate struct {
	effect Effect
	why    string
}

func fateOf(object member, after *side) fate {
	unit := object.unit
	if unit.By.Node == nil {
		return fate{LeftOver, "no deployer is known that would prune it"}
	}
	by, stays := unit.By, false
	if later := after.byOwner[ownerKey(unit)]; len(later) > 0 {
		by, stays = later[0].By, true
	}
	if why := protection(object.Object, by, stays); why != "" {
		return fate{LeftOver, why}
	}
	name := by.Kind() + " " + by.Name()
	if !stays {
		return fateWithDeployer(unit, name, after)
	}
	automated := by.Get("spec", "syncPolicy", "automated")
	switch {
	case by.Get("spec", "suspend").True():
		return fate{LeftOver, name + " is suspended"}
	case by.Group() == fluxHelm:
		return fate{Deleted, "the upgrade of " + name + " deletes it"}
	case by.Get("spec", "prune").True(), automated.Get("prune").True() && automated.Get("enabled").String() != "false":
		return fate{Deleted, name + " prunes"}
	}
	return fate{LeftOver, name + " does not prune"}
}

// protection returns the mark that keeps a deployer from deleting an object, or "".
func protection(object, by manifest.Object, deployerStays bool) string {
	mark := func(key string) string {
		return cmp.Or(object.Annotation(key), object.Get("metadata", "labels", key).String())
	}
	options := object.Annotation("argocd.argoproj.io/sync-options")
	switch group := by.Group(); {
	case group == fluxKustomize && (mark(fluxKustomize+"/prune") == "disabled" || mark(fluxKustomize+"/reconcile") == "disabled"):
		return "it is marked not to be pruned"
	case group == fluxHelm && object.Annotation("helm.sh/resource-policy") == "keep":
		return "it is marked helm.sh/resource-policy: keep"
	case group == fluxHelm && object.Annotation("helm.sh/hook") != "":
		return "Helm does not delete a hook with its release"
	case group == fluxHelm && object.Kind() == crdKind && !strings.Contains(filepath.ToSlash(object.At.File()), "/templates/"):
		return "Helm never deletes what is in a chart's crds folder"
	case group == argo && deployerStays && strings.Contains(options, "Prune=false"):
		return "it is marked Prune=false"
	case group == argo && !deployerStays && (strings.Contains(options, "Delete=false") || object.Annotation("helm.sh/resource-policy") == "keep"):
		return "it is marked not to be deleted"
	}
	return ""
}

// fateWithDeployer is for the objects of a unit whose deployer is itself no longer rendered.
func fateWithDeployer(unit *plan.Unit, name string, after *side) fate {
	by, set := unit.By, setOf(unit)
	written := cmp.Or(set, by)
	if set.Node == nil || !after.declarers()[unitKey{cluster: unit.Parent.Cluster.Name, deployer: set.Ref()}] {
		if own := fateOf(member{Object: written, unit: unit.Parent}, after); own.effect != Deleted {
			return fate{LeftOver, "it stays until " + written.Kind() + " " + written.Name() + " is deleted"}
		}
	} else if policy := set.Get("spec", "syncPolicy", "applicationsSync").String(); policy == "create-only" || policy == "create-update" {
		return fate{LeftOver, "ApplicationSet " + set.Name() + " deletes no Application"}
	}
	var cascades bool
	switch policy := by.Get("spec", "deletionPolicy").String(); by.Group() {
	case fluxHelm:
		cascades = !by.Get("spec", "suspend").True()
	case fluxKustomize:
		cascades = !by.Get("spec", "suspend").True() && (policy == "Delete" || policy == "WaitForTermination" || policy != "Orphan" && by.Get("spec", "prune").True())
	default:
		cascades = set.Node != nil && !set.Get("spec", "syncPolicy", "preserveResourcesOnDeletion").True() ||
			slices.ContainsFunc(by.Get("metadata", "finalizers").Strings(), func(finalizer string) bool {
				return strings.HasPrefix(finalizer, "resources-finalizer.argocd.argoproj.io")
			})
	}
	if cascades {
		return fate{Deleted, "it goes with " + name}
	}
	return fate{LeftOver, name + " is deleted, and leaves its objects"}
}

// setOf returns the ApplicationSet that makes a unit's Application, if one does.
func setOf(unit *plan.Unit) manifest.Object {
	for _, object := range unit.Parent.Objects {
		if object.Is(argo, "ApplicationSet") && object.Ref() == unit.DeployedBy.Text {
			return object
		}
	}
	return manifest.Object{}
}
