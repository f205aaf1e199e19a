package tekton

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"landfall/internal/cluster"
	"landfall/internal/manifest"
	"landfall/internal/placeholder"
)

// Remote reads the files that the git and http resolvers name.
type Remote interface {
	GitFile(ctx context.Context, url, revision, path string) ([]byte, error)
	Get(ctx context.Context, url string) ([]byte, error)
}

// Bundles reads Tekton bundles: images with one object in each layer.
type Bundles interface {
	// BundleObject returns the text of an object. Its kind is in lower case.
	BundleObject(ctx context.Context, reference, kind, name string) ([]byte, error)
}

type fetchResult struct {
	object manifest.Object
	err    error
}

// definition returns the Task or Pipeline that holder embeds or refers to.
// An embedded one is wrapped, so that both have metadata and spec.
func (r *run) definition(ctx context.Context, holder *manifest.Node, kind string, outer *scope) (manifest.Object, error) {
	prefix := strings.ToLower(kind)
	if spec := holder.Get(prefix + "Spec"); spec != nil {
		if spec.Get("apiVersion") != nil {
			return manifest.Object{}, customTask(spec)
		}
		return manifest.Object{Node: spec.With(spec, "spec")}, nil
	}
	ref := holder.Get(prefix + "Ref")
	if ref == nil {
		return manifest.Object{}, unknowable(holder.Position(), "it has neither %sRef nor %sSpec, so it is taken for a patch", prefix, prefix)
	}
	return r.resolve(ctx, outer.fill(ref), kind)
}

func customTask(ref *manifest.Node) error {
	return unknowable(ref.At, "%s is a custom task: another controller makes its pods", ref.Get("kind"))
}

func (r *run) resolve(ctx context.Context, ref *manifest.Node, kind string) (manifest.Object, error) {
	if own := ref.Get("kind").String(); own != "" && own != kind && own != kindClusterTask {
		return manifest.Object{}, customTask(ref)
	}
	if placeholder.HasUnknown(string(ref.JSON())) {
		return manifest.Object{}, unknowable(ref.At, "which %s it refers to is known only at run time", kind)
	}
	target, namespace, ok := targetOf(ref, kind, r.Namespace())
	if !ok {
		return r.fetch(ctx, ref, kind)
	}
	if placeholder.In(namespace) || namespace == "" {
		namespace = r.owner.Namespace()
	}
	if own := r.local.nearest(target, namespace, ref.At); len(own) > 0 {
		return own[len(own)-1], nil
	}
	if target.kind == kindClusterTask {
		namespace = ""
	}
	var entry cluster.Entry
	if r.Cluster != nil {
		entry, _ = r.Cluster.Get(manifest.ID{Group: "tekton.dev", Kind: target.kind, Namespace: namespace, Name: target.name})
	}
	found := closest(entry.Copies, ref.At)
	if len(found) == 0 {
		return manifest.Object{}, r.dangling(ref, target)
	}
	last := found[len(found)-1]
	r.borrowed = r.borrowed || r.Cluster.MayBeElsewhere(entry)
	if entry.From != cluster.Stored && slices.ContainsFunc(found, func(o manifest.Object) bool { return !o.Get("spec").Equal(last.Get("spec")) }) {
		return last, unread(ref.At, "the repository has %d versions of %s %s; give one with --cluster", len(found), target.kind, target.name)
	}
	return last, nil
}

// dangling is an error only with a near miss: the cluster may hold the object.
func (r *run) dangling(ref *manifest.Node, target name) error {
	at := ref.Nearest("name")
	if near, ok := r.local.nearMiss(target); ok {
		return missing(manifest.Errorf(at, "there is no %s %s", target.kind, target.name).
			WithNote(near.Nearest("metadata", "name"), "nothing refers to %s %s", target.kind, near.Name()).
			WithHint("did you mean %s?", near.Name()))
	}
	return unread(at, "%s %s is not in the input; if the cluster has it, give its file with --cluster", target.kind, target.name)
}

// fetch reads a definition from outside the cluster, once.
func (r *run) fetch(ctx context.Context, ref *manifest.Node, kind string) (manifest.Object, error) {
	where, read := r.reader(ctx, ref, kind)
	if read == nil {
		return manifest.Object{}, unread(ref.At, "the %s comes from %s, which is not read", kind, where)
	}
	result, ok := r.fetched[where]
	if !ok {
		result.object, result.err = parseFetched(where, read)
		r.fetched[where] = result
	}
	if result.err != nil {
		return result.object, unread(ref.At, "the %s in %s could not be read: %v", kind, where, result.err)
	}
	if result.object.Kind() != kind {
		return result.object, missing(manifest.Errorf(ref.At, "%s holds a %s, not a %s", where, result.object.Kind(), kind).
			WithHint("refer to a %s", kind))
	}
	return result.object, nil
}

// reader describes where a reference leads, and returns a way to read it if there is one.
func (r *run) reader(ctx context.Context, ref *manifest.Node, kind string) (string, func() ([]byte, error)) {
	resolver, url := cmp.Or(ref.Get("resolver").String(), "bundles"), resolverParam(ref, "url")
	switch {
	case resolver == "git" && url != "" && r.Remote != nil:
		revision, path := cmp.Or(resolverParam(ref, "revision"), "main"), strings.TrimLeft(resolverParam(ref, "pathInRepo"), "/")
		return fmt.Sprintf("%s//%s?ref=%s", url, path, revision), func() ([]byte, error) { return r.Remote.GitFile(ctx, url, revision, path) }
	case resolver == "http" && r.Remote != nil:
		return url, func() ([]byte, error) { return r.Remote.Get(ctx, url) }
	case resolver == "bundles" && r.Bundles != nil:
		bundle := cmp.Or(resolverParam(ref, "bundle"), ref.Get("bundle").String())
		name := cmp.Or(resolverParam(ref, "name"), ref.Get("name").String())
		kind = strings.ToLower(cmp.Or(resolverParam(ref, "kind"), kind))
		return fmt.Sprintf("%s (%s %s)", bundle, kind, name), func() ([]byte, error) { return r.Bundles.BundleObject(ctx, bundle, kind, name) }
	}
	return "the " + resolver + " resolver", nil
}

func parseFetched(where string, read func() ([]byte, error)) (manifest.Object, error) {
	text, err := read()
	if err != nil {
		return manifest.Object{}, err
	}
	source := manifest.NewSource(where, text)
	source.Origin = "Tekton resolver"
	objects, err := manifest.ReadObjects(source)
	if err != nil {
		return manifest.Object{}, err
	}
	if len(objects) == 0 {
		return manifest.Object{}, manifest.Errorf(manifest.Position{}, "the file is empty")
	}
	return objects[0], nil
}
