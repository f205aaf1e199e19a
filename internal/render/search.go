package render

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"landfall/internal/manifest"
	"landfall/internal/render/kustomize"
)

// tree is what a walk of a folder found.
type tree struct {
	kustomizations []string
	charts         []string
	files          []string
}

// Search returns the roots under a folder, sorted by path: the kustomizations
// and charts that no kustomization includes, and for each folder the manifests
// that belong to no kustomization. Links are not followed.
func (r *Renderer) Search(dir string) ([]Target, error) {
	top, _, err := locate(dir)
	if err != nil {
		return nil, err
	}
	var found tree
	if err := found.walk(top); err != nil {
		return nil, err
	}
	outlines := r.builder.Outlines(found.kustomizations)
	used := map[string]bool{}       // paths that a kustomization names
	kustomized := map[string]bool{} // folders whose files are a kustomization's business
	for dir, outline := range outlines {
		kustomized[dir] = true
		for _, path := range outline.Paths {
			used[path] = used[path] || path != dir
			if parent := filepath.Dir(path); IsManifestName(path) && strings.HasPrefix(parent, dir+string(filepath.Separator)) {
				kustomized[parent] = true
			}
		}
	}
	targets := rootsAmong(found.kustomizations, outlines, used)
	for _, dir := range found.charts {
		if !used[dir] {
			targets = append(targets, Target{Kind: Chart, Path: dir})
		}
	}
	loose := slices.DeleteFunc(found.files, func(path string) bool { return used[path] || kustomized[filepath.Dir(path)] })
	targets = append(targets, groupByFolder(r.manifestsAmong(loose))...)
	slices.SortStableFunc(targets, func(a, b Target) int { return strings.Compare(a.Path, b.Path) })
	return targets, nil
}

// rootsAmong returns the kustomizations that nothing uses, and one member of each
// cycle that no root reaches, which would otherwise go unreported.
func rootsAmong(dirs []string, outlines map[string]kustomize.Outline, used map[string]bool) []Target {
	reached := map[string]bool{}
	var reach func(dir string)
	reach = func(dir string) {
		if !reached[dir] {
			reached[dir] = true
			for _, path := range outlines[dir].Paths {
				reach(path)
			}
		}
	}
	var roots []Target
	for _, included := range []bool{false, true} {
		for _, dir := range dirs {
			if used[dir] != included || reached[dir] {
				continue
			}
			root := Target{Kind: Kustomization, Path: dir}
			if outlines[dir].Component {
				root.Kind = Component
			}
			roots = append(roots, root)
			reach(dir)
		}
	}
	return roots
}

func (t *tree) walk(dir string) error {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	switch kindOfFolderWith(func(name string) bool {
		return slices.ContainsFunc(entries, func(entry fs.DirEntry) bool { return entry.Name() == name })
	}) {
	case Kustomization:
		t.kustomizations = append(t.kustomizations, dir)
	case Chart:
		t.charts = append(t.charts, dir)
		return nil
	}
	for _, entry := range entries {
		switch name := entry.Name(); {
		case entry.Type().IsRegular() && IsManifestName(name):
			t.files = append(t.files, filepath.Join(dir, name))
		case entry.IsDir() && name != "node_modules" && (name[0] != '.' || isManifestFolder(name)):
			if err := t.walk(filepath.Join(dir, name)); err != nil {
				return err
			}
		}
	}
	return nil
}

// isManifestFolder lists the hidden folders in which people keep manifests.
func isManifestFolder(name string) bool {
	return slices.Contains([]string{".tekton", ".k8s", ".kubernetes", ".openshift", ".deploy", ".helm", ".argocd"}, name)
}

// IsManifestName reports whether a file's name ends as that of a manifest does.
func IsManifestName(name string) bool {
	return slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(name)))
}

// manifestsAmong returns the files that may hold objects. It reads them side by side.
func (r *Renderer) manifestsAmong(files []string) []string {
	kept := make([]string, len(files))
	var readers errgroup.Group
	readers.SetLimit(runtime.GOMAXPROCS(0))
	for i, path := range files {
		readers.Go(func() error {
			if r.mayHoldObjects(path) {
				kept[i] = path
			}
			return nil
		})
	}
	_ = readers.Wait() // none fails
	return slices.DeleteFunc(kept, func(path string) bool { return path == "" })
}

// mayHoldObjects tells manifests from other files, mostly without parsing:
// a broken manifest must be reported, and a broken other file not.
func (r *Renderer) mayHoldObjects(path string) bool {
	source, err := r.builder.ReadFile(path)
	if err != nil {
		return true // rendering reports it
	}
	text := bytes.TrimPrefix(source.Text, []byte("\ufeff"))
	has := func(part string) bool { return bytes.Contains(text, []byte(part)) }
	hasAtTop := func(key string) bool {
		return bytes.HasPrefix(text, []byte(key)) || has("\n"+key) || has(`"`+key+`"`) || has("{"+key) || has(", "+key+":")
	}
	switch {
	case hasAtTop("apiVersion") && hasAtTop("kind"):
		return true
	case has("apiVersion") || has("\x00"): // the file may be indented as a whole, or in UTF-16
		documents, _ := manifest.Parse(source)
		return slices.ContainsFunc(documents, isObject)
	}
	return false
}

func groupByFolder(files []string) []Target {
	var targets []Target
	index := map[string]int{}
	for _, path := range files {
		dir := filepath.Dir(path)
		if _, ok := index[dir]; !ok {
			index[dir] = len(targets)
			targets = append(targets, Target{Kind: Manifests, Path: dir})
		}
		targets[index[dir]].Files = append(targets[index[dir]].Files, path)
	}
	return targets
}
