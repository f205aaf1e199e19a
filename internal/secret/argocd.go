package secret

import (
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"landfall/internal/finding"
	"landfall/internal/manifest"
	"landfall/internal/settings"
)

// Argo is how landfall is installed in the Argo CD that may deploy a root.
type Argo struct {
	// Decryption is the setting argocdDecryption.
	Decryption string
	// Dir is the root's folder.
	Dir string
	// Kustomization says that the root is one. The sidecar claims no other root unasked.
	Kustomization bool
}

// Ciphertext is the package's Ciphertext, for an Argo CD that may decrypt more than KSOPS does.
func (a Argo) Ciphertext(objects []manifest.Object, deployer manifest.Object) []finding.Finding {
	sidecar := a.Decryption == settings.ArgoSidecar
	if a.Decryption == "" || !a.Kustomization || isFlux(deployer) {
		return Ciphertext(objects, deployer)
	}
	findings := Ciphertext(objects, manifest.Object{})
	override := a.ownRenderer(deployer)
	if !sidecar || override == nil {
		return findings
	}
	for _, object := range objects {
		if field, _ := findText(object, unnamedPlaceholder); field != nil {
			findings = append(findings, finding.Finding{
				Rule: finding.CiphertextInOutput, Severity: finding.Error, Object: object.Ref(), At: field.At,
				Message: "SOPS ciphertext will reach the cluster in place of a value", Label: "nothing on its way decrypts this",
				Because: []manifest.Note{{At: override.At, Text: "with `" + override.Key + "` set, Argo CD renders the source itself, and does not call the sidecar"}},
				Fix:     "move these settings into the kustomization, or install landfall in place of kustomize, with `--secrets decrypt`",
			})
		}
	}
	return findings
}

// ownRenderer returns the field by which a source picks one of Argo CD's own renderers, or nil.
func (a Argo) ownRenderer(deployer manifest.Object) *manifest.Node {
	spec := deployer.Get("spec")
	name := deployer.Name()
	if deployer.Kind() != "Application" { // whose name is not known
		spec, name = spec.Get("template", "spec"), ""
	}
	sources := spec.Get("sources").Items()
	if len(sources) == 0 {
		sources = []*manifest.Node{spec.Get("source")}
	} else {
		sources = slices.DeleteFunc(slices.Clone(sources), func(source *manifest.Node) bool {
			return !strings.HasSuffix(filepath.ToSlash(a.Dir), path.Join("/", source.Get("path").String()))
		})
	}
	for _, source := range append(sources, overridesIn(a.Dir, name)...) {
		for _, field := range source.Fields() {
			if slices.Contains([]string{"kustomize", "helm", "directory"}, field.Key) && !field.IsEmpty() {
				return field
			}
		}
	}
	return nil
}

// overridesIn reads the files that Argo CD merges into an Application's source, as its Image Updater
// writes them. With no name, those of every Application count.
func overridesIn(dir, application string) []*manifest.Node {
	var overrides []*manifest.Node
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		rest, isOverride := strings.CutPrefix(entry.Name(), ".argocd-source")
		owner, isYAML := strings.CutSuffix(rest, ".yaml")
		// An Application outside Argo CD's own namespace is called NAMESPACE_NAME.
		applies := owner == "" || application == "" || owner == "-"+application || strings.HasSuffix(owner, "_"+application)
		if !isOverride || !isYAML || !applies || !entry.Type().IsRegular() {
			continue
		}
		if source, err := manifest.ReadFile(filepath.Join(dir, entry.Name())); err == nil {
			documents, _ := manifest.Parse(source) // Argo CD syncs nothing if it cannot parse one
			overrides = append(overrides, documents...)
		}
	}
	return overrides
}
