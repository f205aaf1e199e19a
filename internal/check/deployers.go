package check

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"landfall/internal/manifest"
	"landfall/internal/render"
	"landfall/internal/settings"
)

const fluxGroup = "kustomize.toolkit.fluxcd.io"

// A deployer is an Argo CD Application or a Flux Kustomization, as far as it bears on a root.
type deployer struct {
	owner     manifest.Object
	path      string // from the top of the repository; a pattern, for an ApplicationSet
	namespace *manifest.Node
	recursive bool // it takes the plain manifests of subfolders too
	overrides bool // its namespace replaces one that an object names, as Flux's does
}

func deployersIn(object manifest.Object) []deployer {
	switch kind, spec := object.Kind(), object.Get("spec"); {
	case kind == "Kustomization" && object.Group() == fluxGroup:
		return []deployer{{object, spec.Get("path").String(), spec.Get("targetNamespace"), true, true}}
	case kind == "Application" && object.Group() == "argoproj.io":
		return argoSources(object, spec)
	case kind == "ApplicationSet" && object.Group() == "argoproj.io":
		return generatedSources(object)
	}
	return nil
}

func argoSources(owner manifest.Object, spec *manifest.Node) []deployer {
	var found []deployer
	for _, source := range append([]*manifest.Node{spec.Get("source")}, spec.Get("sources").Items()...) {
		d := deployer{owner, source.Get("path").String(), spec.Get("destination", "namespace"), source.Get("directory", "recurse").True(), false}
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

// deployers finds those of a folder, by the absolute paths that they name.
type deployers struct {
	exact    map[string][]deployer
	patterns []deployer
	tops     map[string][]string
}

func (index *deployers) add(objects []manifest.Object) {
	for _, object := range objects {
		for _, d := range deployersIn(object) {
			if strings.ContainsAny(d.path, "{$") || !filepath.IsAbs(object.At.File()) {
				continue
			}
			if d.namespace == nil || strings.ContainsAny(strings.ReplaceAll(d.namespace.String(), baseName, ""), "{$") {
				d.namespace = manifest.NewString("", object.At)
			}
			relative := d.path
			for _, top := range index.topsOf(filepath.Dir(object.At.File())) {
				if d.path = filepath.Join(top, relative); strings.Contains(relative, "*") {
					index.patterns = append(index.patterns, d)
				} else if filepath.Clean(relative) != "." || len(index.topsOf(top)) == 1 {
					index.exact[d.path] = append(index.exact[d.path], d)
				}
			}
		}
	}
}

// topsOf returns where the repository of a folder may start: at its .git, or without one at any folder above.
func (index *deployers) topsOf(dir string) []string {
	if index.tops[dir] == nil {
		if top, ok := settings.Repository(dir); ok {
			index.tops[dir] = []string{top}
		} else {
			for top := dir; top != filepath.Dir(top); top = filepath.Dir(top) {
				index.tops[dir] = append(index.tops[dir], top)
			}
		}
	}
	return index.tops[dir]
}

// of returns the deployers of a root, one for each namespace.
func (index *deployers) of(root *Root) []deployer {
	found := slices.Clone(index.exact[root.Path])
	for _, d := range index.patterns {
		if matches, _ := doublestar.PathMatch(d.path, root.Path); matches {
			found = append(found, d)
		}
	}
	for dir := root.Path; found == nil && dir != filepath.Dir(dir); {
		dir = filepath.Dir(dir)
		for _, d := range index.exact[dir] {
			isOwnFolder := root.Named && root.Kind == render.Manifests && dir == filepath.Dir(root.Path)
			if (isOwnFolder || d.recursive && (root.Kind == render.Manifests || d.overrides)) && !isKustomization(dir) {
				found = append(found, d)
			}
		}
	}
	for i, d := range found {
		found[i].namespace = manifest.NewString(strings.ReplaceAll(d.namespace.String(), baseName, filepath.Base(root.Path)), d.namespace.At)
	}
	if named := slices.DeleteFunc(slices.Clone(found), func(d deployer) bool { return d.namespace.Text == "" }); len(named) > 0 {
		found = named // the others may be the same deployer before an overlay completes it
	}
	slices.SortStableFunc(found, func(a, b deployer) int { return strings.Compare(a.namespace.Text, b.namespace.Text) })
	return slices.CompactFunc(found, func(a, b deployer) bool { return a.namespace.Text == b.namespace.Text })
}

func isKustomization(dir string) bool {
	_, err := os.Lstat(filepath.Join(dir, "kustomization.yaml"))
	return err == nil
}

// deployersUnder reads the deployers of a repository as they are written. It is
// for a check of a part of the repository, which does not render the rest. What
// cannot be read is no part of that check, and is passed over.
func deployersUnder(top string) []manifest.Object {
	var objects []manifest.Object
	_ = filepath.WalkDir(top, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && slices.Contains([]string{".git", "node_modules", "vendor"}, entry.Name()) {
			return fs.SkipDir
		}
		if extension := filepath.Ext(path); err == nil && entry.Type().IsRegular() && (extension == ".yaml" || extension == ".yml") {
			objects = append(objects, deployersOfFile(path)...)
		}
		return nil
	})
	return objects
}

func deployersOfFile(path string) []manifest.Object {
	source, err := manifest.ReadFile(path)
	if err != nil || !bytes.Contains(source.Text, []byte("argoproj.io/v1")) && !bytes.Contains(source.Text, []byte(fluxGroup+"/v1")) {
		return nil
	}
	objects, _ := manifest.ReadObjects(source)
	return objects
}

// absolute returns a path as render.Find spells it.
func absolute(path string) string {
	if full, err := filepath.Abs(path); err == nil {
		path = full
	}
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		path = resolved
	}
	return path
}
