package argo

import (
	"path/filepath"
	"strings"

	"landfall/internal/manifest"
	"landfall/internal/plan"
	"landfall/internal/render"
	"landfall/internal/secret"
	"landfall/internal/settings"
	"landfall/internal/source"
)

// courier says what becomes of the encrypted files that no generator names.
func (s folderSource) courier(order *plan.Order, isKustomization bool) secret.Courier {
	installed := s.FlagsFor(s.place.Path, order.Destination).ArgoCDDecryption
	switch {
	case installed == settings.ArgoSidecar && isKustomization && s.isSet("kustomize"):
		return pastTheSidecar(s.Get("kustomize"))
	case installed != "" && isKustomization:
		return secret.Courier{}
	}
	return secret.Courier{
		Leaves: &manifest.Note{At: s.written.Nearest("spec"), Text: s.written.Ref() + " deploys it, and Argo CD decrypts only what a KSOPS generator names"},
		Fix:    "list the file under `files` in a KSOPS generator, or add `--secrets decrypt` to Argo CD's kustomize.buildOptions",
	}
}

func pastTheSidecar(settings *manifest.Node) secret.Courier {
	return secret.Courier{
		Leaves: &manifest.Note{At: settings.At, Text: "with `kustomize` set, Argo CD renders the source itself, and does not call the sidecar"},
		Fix:    "move these settings into the kustomization, or install landfall in place of kustomize, with `--secrets decrypt`",
	}
}

// Presume counts the overrides of every Application, since the name of the folder's own is not known.
func (Deployer) Presume(files *source.FS, unit *plan.Unit) {
	if unit.Kind != render.Kustomization || unit.Flags.ArgoCDDecryption != settings.ArgoSidecar {
		return
	}
	for _, name := range files.Names(unit.Path) {
		if !strings.HasPrefix(name, overridePrefix) || filepath.Ext(name) != ".yaml" {
			continue
		}
		override, _ := readOverride(files, unit.Path, filepath.Join(unit.Path, name)) // Argo CD syncs nothing if it cannot parse one
		if !override.Get("kustomize").IsEmpty() {
			unit.Courier = pastTheSidecar(override.Get("kustomize"))
		}
	}
}
