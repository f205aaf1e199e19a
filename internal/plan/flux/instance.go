package flux

import (
	"cmp"
	"slices"

	"landfall/internal/manifest"
	"landfall/internal/plan"
)

// declareInstance follows the Kustomization that the Flux Operator makes of spec.sync.
func declareInstance(site *plan.Site, instance manifest.Object) []plan.Order {
	sync := instance.Get("spec", "sync")
	if sync == nil {
		return nil
	}
	text := func(value string) *manifest.Node { return manifest.NewString(value, sync.At) }
	namespace := cmp.Or(site.NamespaceOf(instance), bootstrapName)
	objects := []manifest.Object{{Node: manifest.NewMap(sync.At).With(text(kustomizeGroup+"/v1"), "apiVersion").With(text("Kustomization"), "kind").
		With(text(syncName(instance)), "metadata", "name").With(text(namespace), "metadata", "namespace").
		With(sync.Only("path").With(cmp.Or(sync.Get("kind"), text("GitRepository")), "sourceRef", "kind").With(text(bootstrapName), "sourceRef", "name"), "spec")}}
	patches := slices.DeleteFunc(patchesIn(instance.Get("spec", "kustomize")), func(patch *manifest.Node) bool { return patch.Get("target") == nil })
	objects, err := site.Patch(site.Context(), objects, manifest.NewMap(sync.At).WithItems("patches", patches...))
	if err != nil || len(objects) == 0 {
		site.Fail(err)
		return nil
	}
	return declareKustomization(site, objects[0])
}

// syncName is that of the source and the Kustomization that the Flux Operator makes.
func syncName(instance manifest.Object) string {
	return cmp.Or(instance.Get("spec", "sync", "name").String(), instance.Namespace(), bootstrapName)
}

// instances returns the FluxInstances, or else what the operator's chart makes of its values, which need not be fetched for that.
// See https://github.com/controlplaneio-fluxcd/charts/tree/main/charts/flux-instance.
func instances(site *plan.Site) []manifest.Object {
	if all := site.All(operatorGroup, "FluxInstance", "FluxInstance", func(manifest.Object) bool { return true }); len(all) > 0 {
		return all
	}
	release, _ := site.Get(manifest.ID{Group: helmGroup, Kind: "HelmRelease", Name: "flux-instance"})
	if spec := release.Get("spec", "values", "instance"); spec != nil {
		return []manifest.Object{{Node: release.Only("metadata").With(spec, "spec")}}
	}
	return nil
}

// isBootstrap reports whether an installation of Flux makes the source or Kustomization of some name, so that no file need hold it.
func isBootstrap(site *plan.Site, name string) bool {
	return name == bootstrapName || slices.ContainsFunc(instances(site), func(instance manifest.Object) bool { return syncName(instance) == name })
}
