package deploy

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"landfall/internal/manifest"
	"landfall/internal/render"
	"landfall/internal/settings"
)

// renderRoot renders the root that a path stands for.
func renderRoot(ctx context.Context, renderer *render.Renderer, chart render.ChartOptions, path string, root render.Target) (render.Result, error) {
	if root.Kind == render.Chart {
		file, err := settings.Find(root.Path)
		if err != nil {
			return render.Result{}, err
		}
		renderer = renderer.WithChart(chart.WithSettings(file, root.Path))
	}
	result, err := renderer.Render(ctx, root)
	if err == nil && len(result.Objects) == 0 && root.Kind == render.Manifests && !isRegular(root.Path) {
		err = noObjects(path) // the command that feeds it has most likely failed
	}
	return result, err
}

// findRoot returns a path's root as one that the user named. A search passes over
// what it cannot render, and here that would be left out, and then pruned.
func findRoot(renderer *render.Renderer, path string) (render.Target, error) {
	roots, err := renderer.Find(path)
	switch {
	case err != nil:
		return render.Target{}, err
	case len(roots) == 0:
		return render.Target{}, noObjects(path)
	case len(roots) > 1:
		return render.Target{}, severalRoots(path, roots)
	}
	root := roots[0]
	if root.Kind == render.Manifests && !root.Named {
		root.Files, err = manifestsIn(root.Path)
	}
	root.Named = true
	return root, err
}

func isRegular(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

func noObjects(place string) error {
	if place == render.StdinPath {
		place = "standard input"
	}
	return &manifest.Error{Message: place + " has no objects to apply", Hint: "check the path; an empty render never prunes anything"}
}

func severalRoots(path string, targets []render.Target) error {
	const shown = 3
	var names []string
	for _, target := range targets[:min(len(targets), shown)] {
		names = append(names, target.Path)
	}
	return &manifest.Error{
		Message: fmt.Sprintf("%s holds %d roots, which may be meant for different clusters", path, len(targets)),
		Hint:    "name each one to deploy, such as " + strings.Join(names, " or "),
	}
}

// manifestsIn returns the files that `kubectl apply -f` reads in a folder, but for those that are plainly something else.
func manifestsIn(dir string) ([]string, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	var files []string
	for _, entry := range entries {
		if entry.IsDir() || !render.IsManifestName(entry.Name()) {
			continue
		}
		file, err := followInRepository(dir, entry.Name())
		if err != nil {
			return nil, err
		}
		if mayBeManifest(file) {
			files = append(files, file)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(files))), nil
}

// followInRepository returns the file that an entry of a folder leads to.
func followInRepository(dir, name string) (string, error) {
	link := filepath.Join(dir, name)
	file, err := filepath.EvalSymlinks(link)
	if err != nil {
		return "", manifest.Errorf(manifest.WholeFile(link), "the link leads nowhere: %w", err).WithHint("mend or remove it")
	}
	top, _ := settings.Repository(dir)
	if _, inside := settings.Within(top, file); !inside {
		return "", manifest.Errorf(manifest.WholeFile(link), "the link leads out of the repository").WithHint("name the files as PATHs, in place of their folder")
	}
	return file, nil
}

// mayBeManifest is true also of a damaged one, for the render to say what is wrong.
func mayBeManifest(file string) bool {
	source, err := manifest.ReadFile(file)
	if err != nil {
		return true
	}
	documents, err := manifest.Parse(source)
	if err != nil {
		has := func(word string) bool { return bytes.Contains(source.Text, []byte(word)) }
		return has("apiVersion") || has("kind") && has("metadata") || has("\x00") // UTF-16 hides the words
	}
	return slices.ContainsFunc(documents, func(document *manifest.Node) bool {
		// No tool's settings are a bare text, as a Git LFS pointer is, or a list of objects.
		isText := document.IsScalar() && !document.IsNull()
		return isText || mayBeObject(document) || slices.ContainsFunc(document.Items(), mayBeObject)
	})
}

// toolGroups are the API groups of settings that look like objects, but that no cluster serves.
var toolGroups = []string{"skaffold", "eksctl.io", "k3d.io", "audit.k8s.io"}

// mayBeObject tells an object, even with one of its top keys mistyped, from
// other tools' settings, many of which have an apiVersion and a kind too.
func mayBeObject(document *manifest.Node) bool {
	has := func(key string) bool { return document.Get(key) != nil }
	switch {
	case slices.Contains(toolGroups, manifest.Object{Node: document}.Group()):
		return false
	case has("metadata"):
		return has("apiVersion") || has("kind")
	}
	return has("apiVersion") && has("kind") && slices.ContainsFunc(document.Keys(), func(key string) bool {
		return slices.Contains([]string{"items", "spec", "data", "stringData", "rules", "namespace"}, key) || document.Get(key).Get("name") != nil
	})
}
