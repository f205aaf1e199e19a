package render

import (
	"fmt"

	"landfall/internal/manifest"
	"landfall/internal/render/helm"
	"landfall/internal/render/versions"
)

// StdinPath stands for standard input.
const StdinPath = "-"

// Kind says how a recipe is rendered.
type Kind string

// The kinds of recipe.
const (
	Kustomization Kind = "kustomization"
	// Component is a kustomize component that nothing includes. It may well not build alone.
	Component Kind = "component"
	// Chart is a chart in a folder or a package, with the values of the command line and the settings.
	Chart Kind = "chart"
	// Release is a chart as a controller installs it.
	Release   Kind = "release"
	Manifests Kind = "manifests"
)

// Certainty says how sure it is that the input of a recipe is meant to be deployed as it stands.
type Certainty int

const (
	// Found is what a search came upon. It may be a template, or a chart that needs values.
	Found Certainty = iota
	// Deployed is a folder that is deployed as a whole. Other tools' files may still lie in it.
	Deployed
	// Listed are files that were named one by one. Each must be a manifest.
	Listed
)

// A Recipe holds all that the objects of one unit are made from.
type Recipe struct {
	Kind Kind
	// Path is an absolute folder, or a chart's package. For files that the user named it is the first of them,
	// or StdinPath. For a chart that is pulled it is the chart's address.
	Path string
	// Files are the files of plain manifests, or a release's values files.
	Files     []string
	Certainty Certainty
	// Reach is a folder that links, and a kustomization's files, may lead anywhere in.
	Reach string

	// Kustomization, if it is set, takes the place of the folder's own.
	Kustomization *manifest.Node
	// Options are for the kind Chart.
	Options ChartOptions
	// These are for the kind Release. PostRender has kustomizations to apply to the chart's objects.
	Chart      *helm.Chart
	Release    helm.Release
	PostRender []*manifest.Node

	Setting
}

// A Setting is what a recipe is rendered for. It bears only on charts, and on the few kustomizations that meet a difference between releases.
type Setting struct {
	// KubeVersion is the cluster's, and APIs lists, with commas, what it serves beyond Helm's own list.
	KubeVersion, APIs string
	// ExactAPIs leaves Helm's own list out.
	ExactAPIs bool
	Versions  versions.Set
}

// A Key is equal for recipes that give the same objects, with the same positions, from the same files.
type Key manifest.Sum

// Key returns the recipe's key. It holds only for as long as the recipe is kept, since it goes by the addresses of sources.
func (r Recipe) Key() Key {
	var hasher manifest.Hasher
	for _, trees := range [][]*manifest.Node{{r.Kustomization, r.Release.Editable}, r.PostRender, r.Release.Values, r.Release.Defaults} {
		hasher.Trees(trees...)
	}
	r.Kustomization, r.Chart, r.PostRender = nil, nil, nil
	r.Release.Editable, r.Release.Values, r.Release.Defaults = nil, nil, nil
	hasher.Texts(r.APIs)
	r.APIs = "" // it is long, and quoting is slow
	hasher.Texts(fmt.Sprintf("%#v", r))
	return Key(hasher.Sum())
}
