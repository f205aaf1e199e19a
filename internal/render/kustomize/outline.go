package kustomize

import (
	"cmp"
	"path/filepath"
	"strings"

	"landfall/internal/manifest"
)

// Outline is what a kustomization refers to.
type Outline struct {
	Component bool
	// File is the kustomization's own, if the folder has one.
	File string
	// Paths are the local files and folders that it names, with their links resolved.
	Paths []string
	// OfPlugins are those that the settings of its generators and transformers name.
	OfPlugins []string
	// Remote is true if it also names something that is not here, such as a remote base or a chart to pull.
	Remote bool
}

// Outline reads the kustomization in a folder without building it, or the one that BuildAs
// would put in its place. One that cannot be read names nothing.
func (b *Builder) Outline(dir string, written *manifest.Node) Outline {
	if written != nil {
		return b.outline(dir, written)
	}
	outline, _ := b.outlines.Do(dir, func() (Outline, error) { return b.outline(dir, nil), nil })
	return outline
}

func (b *Builder) outline(dir string, written *manifest.Node) Outline {
	var outline Outline
	for _, name := range FileNames() {
		if found, err := b.resolve(filepath.Join(dir, name)); err == nil {
			outline.File = found.Path
		}
	}
	k, err := b.kustomizationAs(dir, written)
	if err != nil {
		return outline
	}
	names := chartFolders(k)
	for _, entry := range k.list("resources", "bases", "components", "generators", "transformers", "validators",
		"patchesStrategicMerge", "configurations", "crds") {
		names = append(names, entry.String())
	}
	for _, entry := range k.list("patches", "patchesJson6902", "replacements") {
		names = append(names, entry.Get("path").String())
	}
	for _, generator := range k.list("configMapGenerator", "secretGenerator") {
		for _, source := range generator.Get("files").Strings() {
			names = append(names, source[strings.Index(source, "=")+1:])
		}
		names = append(append(names, generator.Get("env").String()), generator.Get("envs").Strings()...)
	}
	for _, chart := range chartEntries(k) {
		names = append(append(names, chart.Get("valuesFile").String()), chart.Get("additionalValuesFiles").Strings()...)
	}
	outline.Component, outline.OfPlugins = k.isComponent(), b.pathsOfPlugins(dir, k)
	for _, name := range names {
		if name == "" || strings.Contains(name, "\n") {
			continue
		}
		if found, err := b.resolve(filepath.Join(dir, name)); err == nil {
			outline.Paths = append(outline.Paths, found.Path)
		} else {
			outline.Remote = true
		}
	}
	return outline
}

// pathsOfPlugins goes by the names of fields, since a plugin's settings have no known shape.
func (b *Builder) pathsOfPlugins(dir string, k *kustomization) []string {
	var paths []string
	var visit func(node *manifest.Node, field string)
	visit = func(node *manifest.Node, field string) {
		field = cmp.Or(node.Key, field)
		if node.Text != "" && (field == "path" || field == "paths") {
			if found, err := b.resolve(filepath.Join(dir, node.Text)); err == nil {
				paths = append(paths, found.Path)
			}
		}
		for _, child := range node.Children {
			visit(child, field)
		}
	}
	for _, entry := range k.list("generators", "transformers") {
		found, err := b.resolve(filepath.Join(dir, entry.String()))
		if err != nil || found.IsDir() {
			continue
		}
		if file, err := b.read(found.Path); err == nil {
			documents, _ := file.documents() // the build says why it does not parse
			for _, document := range documents {
				visit(document, "")
			}
		}
	}
	return paths
}
