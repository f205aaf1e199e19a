package kustomize

import (
	"cmp"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/types"

	"landfall/internal/manifest"
	"landfall/internal/source"
)

// FileNames are the names that a kustomization file may have.
func FileNames() []string {
	return []string{"kustomization.yaml", "kustomization.yml", "Kustomization"}
}

// kustomization is a kustomization file whose shape has been checked.
type kustomization struct {
	*manifest.Node
	dir      string
	fileName string
}

// list returns the entries of fields, one field after another.
func (k *kustomization) list(fields ...string) []*manifest.Node {
	entries := k.Get(fields[0]).Items()
	for _, field := range fields[1:] {
		if more := k.Get(field).Items(); len(more) > 0 {
			entries = slices.Concat(entries, more)
		}
	}
	return entries
}

// Kustomization returns the one in a folder, as a tree for BuildAs, or nil if there is none.
func (b *Builder) Kustomization(dir string) (*manifest.Node, error) {
	k, err := b.kustomizationIn(dir)
	if _, missing := errors.AsType[missingKustomization](err); missing {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return k.Node, nil
}

func (b *Builder) kustomizationAs(dir string, written *manifest.Node) (*kustomization, error) {
	if written == nil {
		return b.kustomizationIn(dir)
	}
	node, err := conform[types.Kustomization](written, kustomizationRules)
	own := slices.IndexFunc(FileNames(), func(name string) bool { return b.options.Files.Exists(filepath.Join(dir, name)) })
	return &kustomization{Node: node, dir: dir, fileName: FileNames()[max(own, 0)]}, err
}

func (k *kustomization) isComponent() bool { return k.Get("kind").String() == types.ComponentKind }

// missingKustomization is a folder with no kustomization file.
type missingKustomization struct{ error }

func (m missingKustomization) Unwrap() error { return m.error }

func (b *Builder) kustomizationIn(dir string) (*kustomization, error) {
	return b.kustomizations.Do(dir, func() (*kustomization, error) {
		var names []string
		var file source.Entry
		for _, name := range FileNames() {
			if found, err := b.resolve(filepath.Join(dir, name)); err == nil && !found.IsDir() {
				names, file = append(names, name), found
			}
		}
		at := manifest.WholeFile(dir)
		switch {
		case len(names) == 0:
			return nil, missingKustomization{manifest.Errorf(at, "the folder has no kustomization.yaml").
				WithHint("add one, or name the files").Suggest(FileNames()[0], b.options.Files.Names(dir))}
		case len(names) > 1:
			return nil, manifest.Errorf(at, "the folder has both %s", strings.Join(names, " and ")).WithHint("keep one")
		case !b.options.Unrestricted && !source.Within(dir, file.Path):
			return nil, manifest.Errorf(at, "%s is a link that leads outside its folder", names[0]).
				WithHint("include the other folder as a base, or pass --load-restrictor LoadRestrictionsNone")
		}
		node, err := b.readKustomization(file.Path)
		return &kustomization{Node: node, dir: dir, fileName: names[0]}, err
	})
}

func (b *Builder) readKustomization(path string) (*manifest.Node, error) {
	file, err := b.read(path)
	if err != nil {
		return nil, err
	}
	documents, err := file.documents()
	if err != nil {
		return nil, err
	}
	var node *manifest.Node
	if len(documents) > 0 {
		node, err = conform[types.Kustomization](documents[0].AsYAML11(), kustomizationRules)
		if err != nil {
			return nil, err
		}
	}
	if !slices.ContainsFunc(node.Fields(), saysSomething) {
		return nil, manifest.Errorf(file.source.At(1, 0), "the kustomization is empty").WithHint(`list what it deploys, or write "resources: []"`)
	}
	kind := cmp.Or(node.Get("kind").String(), types.KustomizationKind)
	version, known := map[string]string{types.KustomizationKind: types.KustomizationVersion, types.ComponentKind: types.ComponentVersion}[kind]
	if !known {
		return nil, manifest.Errorf(node.Nearest("kind"), "kind must be Kustomization or Component, not %s", kind)
	}
	if given := node.Get("apiVersion").String(); given != "" && given != version {
		return nil, manifest.Errorf(node.Nearest("apiVersion"), "the apiVersion of a %s is %s, not %s", kind, version, given).
			WithHint("correct it; if this is another tool's Kustomization, give the file another name")
	}
	return node, nil
}

// CheckShape returns the first unknown field of a kustomization, or value of the wrong type.
func CheckShape(document *manifest.Node) error {
	_, err := conform[types.Kustomization](document.AsYAML11(), kustomizationRules)
	return err
}

func saysSomething(field *manifest.Node) bool {
	switch field.Key {
	case "apiVersion", "kind":
		return false
	case "bases", "imageTags", "helmChartInflationGenerator":
		return !field.IsEmpty()
	}
	return !field.IsScalar() || field.Text != ""
}

// deprecations returns a notice for each deprecated field that the kustomization has.
func (k *kustomization) deprecations() []manifest.Note {
	successors := map[string]string{
		"bases": "resources", "commonLabels": "labels", "imageTags": "images",
		"patchesJson6902": "patches", "patchesStrategicMerge": "patches", "vars": "replacements",
	}
	var notices []manifest.Note
	for _, field := range k.Fields() {
		if successor := successors[field.Key]; successor != "" {
			notices = append(notices, manifest.Note{At: field.At, Text: field.Key + " is deprecated; use " + successor})
		}
	}
	return notices
}
