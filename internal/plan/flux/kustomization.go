package flux

import (
	"cmp"
	"fmt"
	"slices"

	"landfall/internal/finding"
	"landfall/internal/manifest"
	"landfall/internal/plan"
	"landfall/internal/render"
	"landfall/internal/render/versions"
	"landfall/internal/secret"
	"landfall/internal/source"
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
	order.Namespace, order.Repository, order.Courier = spec.Get("targetNamespace").String(), from.URL, courierOf(site, object)
	if site.FlagsFor(place.Path, order.Destination).Namespace != "" { // the user's wins
		spec = spec.Without("targetNamespace")
	}
	ignorer := from.ignorer(site.Files, place.Root)
	tree, excluded, err := generate(site, spec, place.Path, ignorer)
	if err != nil {
		site.Fail(err)
		return nil
	}
	order.Excluded = excluded
	order.Recipe = render.Recipe{Kind: render.Kustomization, Path: place.Path, Certainty: render.Deployed, Kustomization: tree, Reach: place.Root}
	if ignorer.hasPatterns(place.Path) {
		reportIgnoredInput(site, written, site.Inputs(order.Recipe), ignorer)
	}
	order.Finish = func(site *plan.Site, unit *plan.Unit) error {
		refuseCharts(site, unit, written)
		unit.Objects = withCommonMetadata(postBuild(site, unit), spec.Get("commonMetadata"))
		return nil
	}
	order.Tools = func(site *plan.Site) versions.Set {
		tag, _ := site.ImageTag("kustomize-controller")
		return versions.KustomizeController.Ships(tag)
	}
	return []plan.Order{order}
}

func courierOf(site *plan.Site, object manifest.Object) secret.Courier {
	if object.Get("spec", "decryption", "provider") != nil {
		return secret.Courier{OpensObjects: true}
	}
	courier := secret.Courier{
		Leaves: &manifest.Note{At: object.Nearest("spec"), Text: object.Ref() + " deploys it, and has no spec.decryption"},
		Fix:    "add `decryption: {provider: sops, secretRef: {name: ...}}` to its spec, or move the file out of its path",
	}
	if !site.IsWholeChain() {
		courier.Unless = &manifest.Note{Text: "the tree does not show what deploys that Kustomization, which may patch it in"}
	}
	return courier
}

// reportIgnoredInput tells of a file that a kustomization lists, and that the artifact lacks.
func reportIgnoredInput(site *plan.Site, path *manifest.Node, inputs render.Inputs, ignorer *ignorer) {
	i := slices.IndexFunc(inputs.Files, func(file string) bool { return source.Within(ignorer.root, file) && ignorer.ignores(file) })
	if i < 0 {
		return
	}
	name := source.Relative(ignorer.root, inputs.Files[i])
	site.Report(finding.Finding{
		Rule: finding.SourceMissing, Key: name, At: path.At, Label: "its kustomization needs that file",
		Message: fmt.Sprintf("Flux will not find %s: its source is told to ignore it", name),
		Fix:     "let it through in .sourceignore or in the source's spec.ignore, or take it out of the kustomization",
	})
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

// declareInstance follows the Kustomization that the Flux Operator makes of spec.sync.
func declareInstance(site *plan.Site, instance manifest.Object) []plan.Order {
	sync := instance.Get("spec", "sync")
	if sync == nil {
		return nil
	}
	text := func(value string) *manifest.Node { return manifest.NewString(value, sync.At) }
	namespace := cmp.Or(site.NamespaceOf(instance), bootstrapName)
	objects := []manifest.Object{{Node: manifest.NewMap(sync.At).With(text(kustomizeGroup+"/v1"), "apiVersion").With(text("Kustomization"), "kind").
		With(text(cmp.Or(sync.Get("name").String(), namespace)), "metadata", "name").With(text(namespace), "metadata", "namespace").
		With(sync.Only("path").With(cmp.Or(sync.Get("kind"), text("GitRepository")), "sourceRef", "kind").With(text(bootstrapName), "sourceRef", "name"), "spec")}}
	patches := slices.DeleteFunc(patchesIn(instance.Get("spec", "kustomize")), func(patch *manifest.Node) bool { return patch.Get("target") == nil })
	objects, err := site.Patch(site.Context(), objects, manifest.NewMap(sync.At).WithItems("patches", patches...))
	if err != nil || len(objects) == 0 {
		site.Fail(err)
		return nil
	}
	return declareKustomization(site, objects[0])
}
