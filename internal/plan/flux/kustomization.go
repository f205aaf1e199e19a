package flux

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"

	"landfall/internal/finding"
	"landfall/internal/manifest"
	"landfall/internal/plan"
	"landfall/internal/render"
	"landfall/internal/render/versions"
	"landfall/internal/secret"
)

// kustomizationFields are those that are followed, and then those that cannot change what is deployed.
const kustomizationFields = `path sourceRef targetNamespace namePrefix nameSuffix patches patchesStrategicMerge patchesJson6902 images
	components ignoreMissingComponents buildMetadata commonMetadata postBuild decryption kubeConfig serviceAccountName dependsOn
	interval retryInterval timeout prune deletionPolicy force wait suspend healthChecks healthCheckExprs ignore validation`

func declareKustomization(site *plan.Site, object manifest.Object) []plan.Order {
	spec := object.Get("spec")
	site.LeaveOthers(spec, kustomizationFields)
	site.LeaveOthers(spec.Get("postBuild"), "substitute substituteFrom substituteStrategy")
	from := artifactOf(site, object, spec.Get("sourceRef"))
	written := cmp.Or(spec.Get("path"), manifest.NewString("./", object.Nearest("spec")))
	path := written.Text
	if reference := spec.Get("sourceRef"); reference.Get("kind").String() == externalArtifact {
		from, path = originOf(site, referent(site, object, reference), path)
		if path == "" {
			return nil
		}
	}
	place := site.Place(from.Source, path)
	switch {
	case place.Where != plan.Here && from.includes():
		site.Abandon(written.At, "its source includes other repositories")
		return nil
	case place.Where != plan.Here:
		site.ReportLacking(from.Source, place, written, "kustomization path not found: stat "+written.Text+": no such file or directory", nil)
		return nil
	}
	site.NoteRevision(from.Source, written.At)
	order := newOrder(site, object, "kustomize-controller")
	order.Namespace, order.Repository, order.Courier = spec.Get("targetNamespace").String(), from.URL, courierOf(site, object, from)
	if site.FlagsFor(place.Path, order.Destination).Namespace != "" { // the user's wins
		spec = spec.Without("targetNamespace")
	}
	ignorer := from.ignorer(site, place.Root)
	tree, excluded, err := generate(site, spec, place.Path, ignorer)
	if err != nil {
		site.Fail(err)
		return nil
	}
	order.Excluded = excluded
	order.Recipe = render.Recipe{Kind: render.Kustomization, Path: place.Path, Certainty: render.Deployed, Kustomization: tree, Reach: place.Root}
	needed := site.Inputs(order.Recipe).Files
	if tree != nil { // it may take the place of one that is ignored
		needed = slices.DeleteFunc(slices.Clone(needed), func(file string) bool { return slices.Contains(excluded, file) })
	}
	if inside := filepath.Join(place.Path, "*"); len(needed) == 0 && (!ignorer.takes(inside) || ignorer.ignores(inside)) {
		needed = []string{inside}
	}
	ignorer.reportLacking(site, written, needed)
	order.Finish = func(site *plan.Site, unit *plan.Unit) error {
		refuseCharts(site, unit, written)
		requireVersions(site, unit)
		unit.Objects = withCommonMetadata(postBuild(site, unit), spec.Get("commonMetadata"))
		return nil
	}
	order.Tools = func(site *plan.Site) versions.Set {
		tag, _ := site.ImageTag("kustomize-controller")
		return versions.KustomizeController.Ships(tag)
	}
	return []plan.Order{order}
}

func courierOf(site *plan.Site, object manifest.Object, from artifact) secret.Courier {
	if object.Get("spec", "decryption", "provider") != nil || site.IsDormant() {
		return secret.Courier{OpensObjects: true}
	}
	courier := secret.Courier{
		Leaves: &manifest.Note{At: object.Nearest("spec"), Text: object.Ref() + " deploys it, and has no spec.decryption"},
		Fix:    "add `decryption: {provider: sops, secretRef: {name: ...}}` to its spec, or move the file out of its path",
	}
	if !site.IsWholeChain() {
		courier.Unless = &manifest.Note{Text: "the tree does not show what deploys that Kustomization, which may patch it in"}
	} else if !from.Ours && from.object.Node == nil {
		courier.Unless = &manifest.Note{At: object.Nearest("spec", "sourceRef"), Text: "its source is not in the input, and may be another repository"}
	}
	return courier
}

// refuseCharts tells of helmCharts, which Flux builds with every plugin off.
func refuseCharts(site *plan.Site, unit *plan.Unit, path *manifest.Node) {
	if unit.HasCharts() {
		site.Report(finding.Finding{
			Rule: finding.BuildFailed, Key: "helmCharts", At: path.At, Label: "this leads to a kustomization with helmCharts",
			Message: "Flux will not build it: it does not render a kustomization's charts", Symptom: "must specify --enable-helm",
			Fix: "install the chart with a HelmRelease",
		})
	}
}

// requireVersions tells of an object with no apiVersion, which kustomize lets through.
func requireVersions(site *plan.Site, unit *plan.Unit) {
	for _, object := range unit.Objects {
		if object.APIVersion() == "" {
			site.Report(finding.Finding{
				Rule: finding.BuildFailed, Object: object.Ref(), Key: "apiVersion", At: object.At, Label: "this has none",
				Message: fmt.Sprintf("Flux will not deploy %s: %s has no apiVersion", unit.By.Name(), object.Ref()),
				Symptom: "failed to decode Kubernetes apiVersion, kind and name", Fix: "add one, or correct its spelling",
			})
		}
	}
}
