package check

import (
	"bytes"
	"context"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"landfall/internal/manifest"
	"landfall/internal/render/kustomize/edit"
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
	recursive bool     // it takes the plain manifests of subfolders too
	overrides bool     // its namespace replaces one that an object names, as Flux's does
	excluded  []string // patterns for the folders that an ApplicationSet leaves out
	above     bool     // its path is a folder above the root
	// kustomize has the patches, images and components that it adds to the root. It is nil if there are none.
	kustomize *manifest.Node
}

func deployersAmong(objects []manifest.Object) []deployer {
	var found []deployer
	for _, object := range objects {
		switch kind := object.Kind(); {
		case kind == "Kustomization" && object.Group() == fluxGroup:
			spec := object.Get("spec")
			found = append(found, deployer{
				owner: object, path: spec.Get("path").String(), namespace: spec.Get("targetNamespace"),
				recursive: true, overrides: true, kustomize: additionsIn(spec),
			})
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
			recursive: source.Get("directory", "recurse").True(), kustomize: additionsIn(source.Get("kustomize")),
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

// additionsIn returns those of a deployer's settings that can change a pod, as a kustomization has them.
func additionsIn(settings *manifest.Node) *manifest.Node {
	var fields []*manifest.Node
	for _, field := range settings.Fields() {
		switch {
		case field.IsEmpty():
		case field.Key == "images":
			fields = append(fields, field.MapChildren(imageEntry))
		case field.Key == "patches", field.Key == "components":
			fields = append(fields, field)
		}
	}
	if fields == nil {
		return nil
	}
	return settings.WithChildren(fields)
}

// imageEntry reads Argo CD's [NAME=]IMAGE[:TAG][@DIGEST]. Flux's entries are maps already.
func imageEntry(item *manifest.Node) *manifest.Node {
	if !item.IsScalar() {
		return item
	}
	name, image, renames := strings.Cut(item.Text, "=")
	if !renames {
		image = name
	}
	newName, tag, digest := edit.SplitImage(image)
	if !renames {
		name, newName = newName, ""
	}
	entry := manifest.NewMap(item.At)
	for _, field := range [][2]string{{"name", name}, {"newName", newName}, {"newTag", tag}, {"digest", digest}} {
		if field[1] != "" {
			entry = entry.With(manifest.NewString(field[1], item.At), field[0])
		}
	}
	return entry
}

// baseName stands in a namespace for the name of the root's folder.
const baseName = "{{path.basename}}"

// generatedSources follows the generators whose parameters the repository alone
// decides: a list, a git generator's directories, and any generator's values.
func generatedSources(set manifest.Object) []deployer {
	var rows []map[string]string
	shared := map[string]string{}
	var excluded []string
	set.Get("spec", "generators").Rewrite(func(node *manifest.Node) *manifest.Node {
		for key, value := range node.Get("values").StringMap() {
			shared["values."+key] = value
		}
		for _, element := range node.Get("list", "elements").Items() {
			rows = append(rows, element.StringMap())
		}
		for _, entry := range node.Get("git", "directories").Items() {
			if path := entry.Get("path").String(); entry.Get("exclude").True() {
				excluded = append(excluded, path)
			} else {
				rows = append(rows, map[string]string{"path": path, "path.path": path, "path.basename": baseName, "path.basenameNormalized": baseName})
			}
		}
		return node
	})
	if rows == nil { // the template may need none of its parameters
		rows = []map[string]string{{}}
	}
	var found []deployer
	for _, row := range rows {
		spec := set.Get("spec", "template", "spec").Rewrite(func(node *manifest.Node) *manifest.Node {
			if !strings.Contains(node.Text, "{{") {
				return node
			}
			return manifest.NewString(fill(node.Text, row, shared), node.At).Named(node.Key)
		})
		for _, d := range argoSources(set, spec) {
			d.excluded = excluded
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
