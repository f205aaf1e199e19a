package kustomize

import (
	"path/filepath"
	"strings"
)

// Outline is what a kustomization refers to.
type Outline struct {
	Component bool
	// Paths are the local files and folders that it names, with their links resolved.
	Paths []string
}

// Outlines reads the kustomizations in folders without building them. One that cannot be read names nothing.
func (b *Builder) Outlines(dirs []string) map[string]Outline {
	read := make([]Outline, len(dirs))
	_ = b.each(len(dirs), func(i int) error {
		read[i] = b.outline(dirs[i])
		return nil
	})
	outlines := make(map[string]Outline, len(dirs))
	for i, dir := range dirs {
		outlines[dir] = read[i]
	}
	return outlines
}

func (b *Builder) outline(dir string) Outline {
	k, err := b.kustomizationIn(dir)
	if err != nil {
		return Outline{}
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
	}
	outline := Outline{Component: k.isComponent()}
	for _, name := range names {
		if name == "" || strings.Contains(name, "\n") {
			continue
		}
		if found, err := b.resolve(filepath.Join(dir, name)); err == nil {
			outline.Paths = append(outline.Paths, found.path)
		}
	}
	return outline
}
