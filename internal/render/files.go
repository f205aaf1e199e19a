package render

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"landfall/internal/finding"
	"landfall/internal/manifest"
	"landfall/internal/render/kustomize"
	"landfall/internal/secret/sops"
	"landfall/internal/source"
)

// renderFiles reads plain manifests, as kubectl does. A fault in one file does not keep it from the others.
func (r *Renderer) renderFiles(ctx context.Context, recipe Recipe) (Result, error) {
	var result Result
	r.Secrets.Prefetch(ctx, "files in "+recipe.Path, func(yield func(*manifest.Source) bool) {
		for _, path := range recipe.Files {
			if file, err := r.open(path, recipe.Reach); err == nil && !yield(file.Source) {
				return
			}
		}
	})
	size, seen := 0, map[*source.File]bool{}
	for _, path := range recipe.Files {
		file, err := r.open(path, recipe.Reach)
		var objects []manifest.Object
		if err == nil && !seen[file] { // a link may lead to another of the files
			seen[file] = true
			objects, err = r.objectsIn(ctx, file, recipe.Certainty, &result)
		}
		if err != nil {
			result.Faults = append(result.Faults, err)
			continue
		}
		result.Objects, size = append(result.Objects, objects...), size+manifest.SizeOf(objects)
		if err := kustomize.CheckTotals(len(result.Objects), size, file.Source.At(0, 0)); err != nil {
			return Result{}, err
		}
	}
	if recipe.Certainty == Deployed {
		result.PassedOver = append(result.PassedOver, r.linkedFolders(recipe.Path)...)
	}
	return result, ctx.Err()
}

// open reads one of a folder's files, if it is no link out of reach. With no reach any link is followed.
func (r *Renderer) open(path, reach string) (*source.File, error) {
	if reach == "" {
		return r.read(path)
	}
	target, err := r.Files.Resolve(path)
	if err != nil {
		return nil, manifest.Errorf(manifest.WholeFile(path), "the link leads nowhere: %w", err).WithHint("mend or remove it")
	}
	if !source.Within(reach, target.Path) {
		failure := manifest.Errorf(manifest.WholeFile(path), "the link leads out of the repository").WithHint("name the files as PATHs, in place of their folder")
		failure.Err = kustomize.ErrOutsideRepository
		return nil, failure
	}
	return r.read(path)
}

// objectsIn returns the objects of one file, and adds to result what else there is to say of it.
func (r *Renderer) objectsIn(ctx context.Context, file *source.File, certainty Certainty, result *Result) ([]manifest.Object, error) {
	text := file.Source
	if certainty != Listed && !isManifest(file) && !isJunk(file) {
		if !isKnownToHoldNoObject(file) && !strings.HasPrefix(filepath.Base(text.Name), ".") {
			result.PassedOver = append(result.PassedOver, text.Name)
		}
		return nil, nil
	}
	if isBlank(file) {
		result.PassedOver = append(result.PassedOver, text.Name)
	}
	documents, err := file.Documents()
	if err != nil {
		if runs, ok := pipelinesAsCode(text); ok {
			return manifest.Objects(runs)
		}
		if certainty == Found && isTemplate(text, err) {
			result.Unchecked = append(result.Unchecked, finding.Unchecked{At: text.At(0, 0), Reason: "a template for another tool, which is not YAML as it stands"})
			return nil, nil
		}
	}
	if sops.MayBeEncrypted(text.Text) {
		var unchecked []finding.Unchecked
		documents, unchecked, err = r.Secrets.Documents(ctx, text)
		result.Unchecked = append(result.Unchecked, unchecked...)
	}
	if err != nil {
		return nil, err
	}
	if certainty == Found {
		documents = slices.DeleteFunc(slices.Clone(documents), func(document *manifest.Node) bool { return document.Is(manifest.Map) && !mayBeObject(document) })
	}
	for _, document := range documents {
		result.Findings = append(result.Findings, lostToRepeats(document)...)
	}
	return manifest.Objects(documents)
}

func (r *Renderer) linkedFolders(dir string) (paths []string) {
	entries, _ := r.Files.List(dir) // its files have been read
	for _, entry := range entries {
		if target, _ := r.Files.Resolve(entry.Path); entry.IsLink() && target.IsDir() && !strings.HasPrefix(entry.Name(), ".") {
			paths = append(paths, entry.Path)
		}
	}
	return paths
}
