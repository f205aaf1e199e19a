package kustomize

import (
	"cmp"
	"context"
	"sync"
	"sync/atomic"

	"landfall/internal/manifest"
	"landfall/internal/once"
)

// maxHelpers bounds the goroutines that work on entries side by side. It is
// above the number of cores, because some wait for a key service or a remote.
const maxHelpers = 32

// Builder builds kustomizations. It is safe for concurrent use.
type Builder struct {
	options Options
	helpers chan struct{} // holds a token for each helper at work

	paths          once.Map[string, resolved]
	files          once.Map[string, *input] // those that are not on disk
	revealed       once.Map[*input, *input]
	kustomizations once.Map[string, *kustomization]
	schemas        once.Map[schemaKey, *schema]
	bases          sharedBases
}

// New returns a Builder.
func New(options Options) *Builder {
	return &Builder{
		options: options.WithDefaults(),
		helpers: make(chan struct{}, maxHelpers),
		bases:   sharedBases{attempts: map[baseKey]*attempt{}},
	}
}

// Build renders the kustomization in a folder, given as an absolute path. A
// fault in the input is a *manifest.Error.
func (b *Builder) Build(ctx context.Context, dir string) (Result, error) {
	return b.BuildWith(ctx, dir, nil)
}

// BuildWith is Build after the patches and images of additions have been written
// into the kustomization, as Argo CD and Flux do.
func (b *Builder) BuildWith(ctx context.Context, dir string, additions *manifest.Node) (Result, error) {
	folder, err := b.resolve(dir)
	if err != nil {
		return Result{}, manifest.Errorf(manifest.WholeFile(dir), "%w", err)
	}
	return b.buildAt(ctx, place{dir: folder.path, restricted: !b.options.Unrestricted}, additions)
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

func (b *Builder) buildAt(ctx context.Context, where place, additions *manifest.Node) (Result, error) {
	spec, err := b.kustomizationIn(where.dir)
	if err == nil && additions != nil {
		spec, err = spec.with(additions)
	}
	if err != nil {
		return Result{}, err
	}
	if len(spec.list("buildMetadata")) > 0 && where.origin == nil {
		where.origin = &origin{}
	}
	root := &layer{Builder: b, ctx: ctx, place: where, spec: spec}
	a := &assembly{version: b.options.Version}
	if err := root.assemble(a); err != nil {
		return Result{}, err
	}
	return root.finish(a)
}

// each calls work for every index below count, side by side while helpers are
// free. It returns the error of the lowest index, as a plain loop would.
func (b *Builder) each(count int, work func(i int) error) error {
	errs := make([]error, count)
	var next atomic.Int64
	var failed atomic.Bool
	var panicked atomic.Pointer[any]
	drain := func() {
		for !failed.Load() {
			i := int(next.Add(1)) - 1
			if i >= count {
				return
			}
			if errs[i] = work(i); errs[i] != nil {
				failed.Store(true)
			}
		}
	}
	var helpers sync.WaitGroup
	for started := 1; started < count && b.takeHelper(); started++ {
		helpers.Go(func() {
			defer func() {
				<-b.helpers
				if cause := recover(); cause != nil {
					panicked.Store(&cause)
				}
			}()
			drain()
		})
	}
	drain()
	helpers.Wait()
	if cause := panicked.Load(); cause != nil {
		panic(*cause) // on the caller's goroutine, where it can be caught and redacted
	}
	for _, err := range errs {
		if err != nil {
			return err
		}
	}
	return nil
}

func (b *Builder) takeHelper() bool {
	select {
	case b.helpers <- struct{}{}:
		return true
	default:
		return false
	}
}
