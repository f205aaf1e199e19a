package check

import (
	"bytes"
	"context"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"landfall/internal/manifest"
)

const (
	fluxGroup = "kustomize.toolkit.fluxcd.io"
	argoGroup = "argoproj.io"
)

// A deployer is an Argo CD Application or a Flux Kustomization, as far as it bears on a root.
type deployer struct {
	owner     manifest.Object
	path      string // from the top of the repository; a pattern, for an ApplicationSet
	namespace *manifest.Node
	recursive bool // it takes the plain manifests of subfolders too
	overrides bool // its namespace replaces one that an object names, as Flux's does
}

func deployersAmong(objects []manifest.Object) []deployer {
	var found []deployer
	for _, object := range objects {
		switch kind := object.Kind(); {
		case kind == "Kustomization" && object.Group() == fluxGroup:
			spec := object.Get("spec")
			found = append(found, deployer{owner: object, path: spec.Get("path").String(), namespace: spec.Get("targetNamespace"), recursive: true, overrides: true})
		case kind == "Application" && object.Group() == argoGroup:
			found = append(found, argoSources(object, object.Get("spec"))...)
		case kind == "ApplicationSet" && object.Group() == argoGroup:
			found = append(found, generatedSources(object)...)
		}
	}
	return found
}

func argoSources(owner manifest.Object, spec *manifest.Node) []deployer {
	var found []deployer
	for _, source := range append([]*manifest.Node{spec.Get("source")}, spec.Get("sources").Items()...) {
		d := deployer{
			owner: owner, path: source.Get("path").String(), namespace: spec.Get("destination", "namespace"),
			recursive: source.Get("directory", "recurse").True(),
		}
		if forced := source.Get("kustomize", "namespace"); forced.String() != "" {
			d.namespace, d.overrides = forced, true
		}
		if d.path != "" {
			found = append(found, d)
		}
	}
	return found
}

// baseName stands in a namespace for the name of the root's folder.
const baseName = "{{path.basename}}"

// generatedSources follows the generators whose parameters the repository alone
// decides: a list, a git generator's directories, and any generator's values.
func generatedSources(set manifest.Object) []deployer {
	rows, shared := []map[string]string{{}}, map[string]string{}
	set.Get("spec", "generators").Rewrite(func(node *manifest.Node) *manifest.Node {
		for key, value := range node.Get("values").StringMap() {
			shared["values."+key] = value
		}
		for _, element := range node.Get("list", "elements").Items() {
			rows = append(rows, element.StringMap())
		}
		for _, entry := range node.Get("git", "directories").Items() {
			if path := entry.Get("path").String(); !entry.Get("exclude").True() {
				rows = append(rows, map[string]string{"path": path, "path.path": path, "path.basename": baseName})
			}
		}
		return node
	})
	var found []deployer
	for _, row := range rows {
		for _, d := range argoSources(set, set.Get("spec", "template", "spec")) {
			d.path = fill(d.path, row, shared)
			d.namespace = manifest.NewString(fill(d.namespace.String(), row, shared), d.namespace.Position())
			found = append(found, d)
		}
	}
	return found
}

// fill replaces each {{name}} or {{ .name }} that has a value.
func fill(template string, values ...map[string]string) string {
	parts := strings.Split(template, "{{")
	for i, part := range parts[1:] {
		name, rest, _ := strings.Cut(part, "}}")
		parts[i+1] = "{{" + part
		for _, set := range slices.Backward(values) {
			if value, ok := set[strings.TrimPrefix(strings.TrimSpace(name), ".")]; ok {
				parts[i+1] = value + rest
			}
		}
	}
	return strings.Join(parts, "")
}

// deployersUnder reads the deployers of a repository as they are written. It is
// for a check of a part of the repository, which does not render the rest. What
// cannot be read is no part of that check, and is passed over.
func deployersUnder(ctx context.Context, top string) []deployer {
	var files []string
	_ = filepath.WalkDir(top, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && slices.Contains([]string{".git", "node_modules", "vendor"}, entry.Name()) {
			return fs.SkipDir
		}
		if extension := filepath.Ext(path); err == nil && entry.Type().IsRegular() && (extension == ".yaml" || extension == ".yml") {
			files = append(files, path)
		}
		return nil
	})
	return gather(ctx, files, func(path string) []deployer {
		objects, _ := manifest.Objects(documentsNaming(path, argoGroup+"/v1", fluxGroup+"/v1"))
		return deployersAmong(objects)
	})
}

// documentsNaming returns the documents of a file that is sound YAML and has one of some words. It parses no other.
func documentsNaming(path string, words ...string) []*manifest.Node {
	source, err := manifest.ReadFile(path)
	if err != nil || !slices.ContainsFunc(words, func(word string) bool { return bytes.Contains(source.Text, []byte(word)) }) {
		return nil
	}
	documents, _ := manifest.Parse(source)
	return documents
}
