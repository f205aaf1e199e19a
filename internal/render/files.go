package render

import (
	"bytes"
	"context"
	"slices"

	"landfall/internal/finding"
	"landfall/internal/manifest"
	"landfall/internal/render/kustomize"
)

// renderFiles reads plain manifests. What a search came upon may turn out to
// be no manifest and is then skipped; what the user named must be one.
func (r *Renderer) renderFiles(ctx context.Context, target Target) (Result, error) {
	var result Result
	size := 0
	r.options.Secrets.Prefetch(ctx, "files in "+target.Path, func(yield func(*manifest.Source) bool) {
		for _, path := range target.Files {
			if source, err := r.source(path); err == nil && !yield(source) {
				return
			}
		}
	})
	for _, path := range target.Files {
		source, err := r.source(path)
		if err != nil {
			return Result{}, err
		}
		documents, unchecked, err := r.options.Secrets.Documents(ctx, source)
		if err != nil {
			if runs, ok := pipelinesAsCode(source); ok {
				documents, err = runs, nil
			}
		}
		switch {
		case err != nil && !target.Named && isTemplate(source):
			result.Unchecked = append(result.Unchecked, finding.Unchecked{
				At: source.At(0, 0), Reason: "a template for another tool, which is not YAML as it stands",
			})
			continue
		case err != nil:
			return Result{}, err
		case !target.Named:
			documents = slices.DeleteFunc(documents, func(document *manifest.Node) bool { return !isObject(document) })
		}
		objects, err := manifest.Objects(documents)
		if err != nil {
			return Result{}, err
		}
		result.Objects, size = append(result.Objects, objects...), size+manifest.SizeOf(objects)
		if err := kustomize.CheckTotals(len(result.Objects), size, source.At(0, 0)); err != nil {
			return Result{}, err
		}
		result.Unchecked = append(result.Unchecked, unchecked...)
	}
	return result, nil
}

func (r *Renderer) source(path string) (*manifest.Source, error) {
	if stream, ok := r.options.Streams[path]; ok {
		return stream, nil
	}
	return r.builder.ReadFile(path)
}

// namedFile reads a file by the name that the user gave.
func (r *Renderer) namedFile(name string) (*manifest.Source, error) {
	if name == StdinPath {
		return r.source(name)
	}
	path, _, err := locate(name)
	if err != nil {
		return nil, err
	}
	return r.source(path)
}

// isObject tells a Kubernetes object from other tools' settings, many of which have an apiVersion and a kind too.
func isObject(document *manifest.Node) bool {
	object := manifest.Object{Node: document}
	return object.Kind() != "" && object.APIVersion() != "" &&
		(document.Get("metadata").Is(manifest.Map) || document.Get("items") != nil)
}

// isTemplate is false for sound YAML, whose fault must then be in its encryption.
func isTemplate(source *manifest.Source) bool {
	_, err := manifest.Parse(source)
	return err != nil && slices.ContainsFunc([]string{"{{", "{%", "${", "<%"}, func(mark string) bool {
		return bytes.Contains(source.Text, []byte(mark))
	})
}
