package kustomize

import (
	"cmp"
	"context"

	"landfall/internal/manifest"
	"landfall/internal/once"
	"landfall/internal/parallel"
)

// maxHelpers bounds the goroutines that work on entries side by side. It is
// above the number of cores, because some wait for a key service or a remote.
const maxHelpers = 32

// Builder builds kustomizations. It is safe for concurrent use.
type Builder struct {
	options Options
	pool    parallel.Pool

	files          once.Map[string, *input] // by path or URL
	outlines       once.Map[string, Outline]
	revealed       once.Map[*input, *input]
	kustomizations once.Map[string, *kustomization]
	schemas        once.Map[schemaKey, *schema]
	bases          sharedBases
}

// New returns a Builder.
func New(options Options) *Builder {
	return &Builder{
		options: options.WithDefaults(),
		pool:    parallel.NewPool(maxHelpers),
		bases:   sharedBases{attempts: map[baseKey]*attempt{}},
	}
}

// Build renders the kustomization in a folder, given as an absolute path. A
// fault in the input is a *manifest.Error.
func (b *Builder) Build(ctx context.Context, dir string) (Result, error) {
	return b.BuildAs(ctx, dir, nil)
}

// BuildAs is Build with another kustomization in place of the folder's own, which it need
// not have. Flux and Argo CD write one before they build. With nil it is Build.
func (b *Builder) BuildAs(ctx context.Context, dir string, written *manifest.Node) (Result, error) {
	folder, err := b.resolve(dir)
	if err != nil {
		return Result{}, manifest.Errorf(manifest.WholeFile(dir), "%w", err)
	}
	return b.buildAt(ctx, location{dir: folder.Path, restricted: !b.options.Unrestricted}, written)
}

// BuildRemote renders the kustomization at a repository's URL. If the address is none, it returns notLocal.
func (b *Builder) BuildRemote(ctx context.Context, address string, notLocal error) (Result, error) {
	outside := &layer{Builder: b, ctx: ctx}
	where, isRemote, err := outside.remoteFolder(manifest.NewString(address, manifest.Position{}))
	if err != nil || !isRemote {
		return Result{}, cmp.Or(err, notLocal)
	}
	return b.buildAt(ctx, where, nil)
}

func (b *Builder) buildAt(ctx context.Context, where location, written *manifest.Node) (Result, error) {
	spec, err := b.kustomizationAs(where.dir, written)
	if err != nil {
		return Result{}, err
	}
	if len(spec.list("buildMetadata")) > 0 && where.origin == nil {
		where.origin = &origin{}
	}
	root := &layer{Builder: b, ctx: ctx, location: where, spec: spec}
	a := &assembly{version: b.options.Version}
	if err := root.assemble(a); err != nil {
		return Result{}, err
	}
	result, err := root.finish(a)
	if err != nil && root.tolerate(a, err, spoils) == nil {
		result.Objects, err = root.objects(a)
	}
	result.Faults, result.Unsound, result.HasCharts = a.faults, a.unsound, a.hasCharts
	return result, err
}

// each calls work for every index below count, side by side while helpers are free.
func (l *layer) each(count int, work func(i int) error) error { return l.pool.Each(l.ctx, count, work) }
