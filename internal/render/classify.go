package render

import (
	"bytes"
	"errors"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"landfall/internal/manifest"
	"landfall/internal/placeholder"
	"landfall/internal/render/kustomize"
	"landfall/internal/source"
)

// This file tells manifests, damaged ones too, from the other files in their folders.

// looksLikeManifest is true also of a file that cannot be read, so that rendering says why. Not so of a link that is not followed.
func (r *Renderer) looksLikeManifest(path, reach string) bool {
	file, err := r.open(path, reach)
	if err != nil {
		target, _ := r.Files.Resolve(path)
		return target.Path == path
	}
	return isManifest(file)
}

func isManifest(file *source.File) bool {
	has := func(word string) bool { return bytes.Contains(file.Source.Text, []byte(word)) }
	if !has("apiVersion") && (!has("kind") || !has("metadata")) && !has("\x00") { // UTF-16 hides the words
		return false
	}
	documents, err := file.Documents()
	if err != nil {
		return has("\x00") || len(topKeys().FindAll(file.Source.Text, 2)) == 2
	}
	return slices.ContainsFunc(documents, mayBeObject) && !isSnapshotHeader(manifest.Object{Node: documents[0]})
}

// isSnapshotHeader is true of what begins a file that describes some cluster. Its objects, such as policies, are deployed to none.
func isSnapshotHeader(first manifest.Object) bool { return first.Is("landfall", "Snapshot") }

var topKeys = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?m)(^\x{feff}?|[{,]\s*)["']?(apiVersion|kind|metadata)["']?:`)
})

// isJunk tells what no tool's settings are: a bare text, as a Git LFS pointer is, or a list of objects.
func isJunk(file *source.File) bool {
	documents, _ := file.Documents()
	return len(documents) == 1 && (documents[0].IsScalar() || slices.ContainsFunc(documents[0].Items(), isObject))
}

func isBlank(file *source.File) bool { return len(bytes.TrimSpace(file.Source.Text)) == 0 }

// isKnownToHoldNoObject is true of comments alone, and of settings that say whose they are.
func isKnownToHoldNoObject(file *source.File) bool {
	documents, err := file.Documents()
	return err == nil && !isBlank(file) && !slices.ContainsFunc(documents, func(document *manifest.Node) bool {
		return document.Get("apiVersion") == nil || document.Get("kind") == nil
	})
}

func isObject(document *manifest.Node) bool {
	return document.Get("apiVersion") != nil && document.Get("kind") != nil && document.Get("metadata").Is(manifest.Map)
}

// toolGroups are the API groups of settings that look like objects, but that no cluster serves.
var toolGroups = []string{"skaffold", "eksctl.io", "k3d.io", "audit.k8s.io", "kustomize.config.k8s.io"}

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

// isTemplate reports whether the actions of a template are what keeps a text from being YAML.
// A sound manifest may have such marks too, in a string or a comment.
func isTemplate(text *manifest.Source, syntax error) bool {
	if failure, ok := errors.AsType[*manifest.Error](syntax); ok && placeholder.StartsLine([]byte(strings.TrimSpace(text.Line(failure.At.Line)))) {
		return true
	}
	if placeholder.StartsLine(text.Text) {
		return true
	}
	_, err := manifest.ParseAs(text, placeholder.Filled(text.Text))
	return err == nil
}

// IsSkeleton reports whether a file that makes a folder a root is a template for another tool, as in a generator of projects.
func IsSkeleton(text *manifest.Source) bool {
	if text == nil || !slices.Contains(append(kustomize.FileNames(), ChartFile, "values.yaml"), filepath.Base(text.Name)) || !bytes.ContainsAny(text.Text, "{<%@") {
		return false
	}
	_, err := manifest.Parse(text)
	return err != nil && isTemplate(text, err)
}

// IsManifestName reports whether a file's name ends as that of a manifest does.
func IsManifestName(name string) bool {
	return slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(name)))
}
