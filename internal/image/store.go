package image

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"

	"landfall/internal/cache"
	"landfall/internal/once"
	"landfall/internal/settings"
)

// Why Store.Get may have no image, besides a MissingError. Any other error means that it could not be read.
var (
	// ErrNoPlatform says that the image exists, but not for the platform.
	ErrNoPlatform = errors.New("no match for platform")
	// ErrInvalidName says that no runtime would accept the reference.
	ErrInvalidName = errors.New("invalid image name")
	// ErrOffline says that only a registry could have the image.
	ErrOffline = errors.New("not in --images or the cache, and --offline is set")
)

const (
	maxDocument   = 8 << 20 // a manifest or a configuration
	maxLayers     = 1000
	maxIndexDepth = 4
)

// Options configure a Store. The zero value reads registries, and caches nothing.
type Options struct {
	Paths    []string // OCI layouts and image archives, searched in order before any registry
	Platform string   // OS/ARCH[/VARIANT]; default linux/amd64
	Offline  bool
	Mirrors  settings.Mirrors
	Cache    *cache.Cache

	// Progress, if set, is called from any goroutine as a layer starts to be read.
	Progress func(label string, total int64) Progress

	Keychain authn.Keychain   // default: Docker's configuration, then Google's default credentials
	Now      func() time.Time // decides when a tag is stale; default: time.Now
	Patience time.Duration    // how long a registry may say nothing; default: 20 s
}

// Progress follows the reading of one layer.
type Progress interface {
	Add(bytes int)
	Done()
}

type noProgress struct{}

func (noProgress) Add(int) {}
func (noProgress) Done()   {}

// A Store finds images, each once. It is safe for concurrent use.
type Store struct {
	options  Options
	platform v1.Platform
	locals   []*local
	registry *registry
	held     atomic.Int64 // bytes of kept files in memory

	images once.Map[string, *Image]
	layers once.Map[v1.Hash, *contents]
}

// A source has the documents and layers of one repository.
type source interface {
	// document returns a manifest or configuration whose digest has been checked.
	document(ctx context.Context, digest v1.Hash, isManifest bool) ([]byte, error)
	blob(ctx context.Context, digest v1.Hash) (io.ReadCloser, error)
}

// NewStore fails if the platform or one of the paths is not what it should be.
func NewStore(options Options) (*Store, error) {
	s := &Store{options: options, platform: v1.Platform{OS: "linux", Architecture: "amd64"}}
	if options.Platform != "" {
		platform, err := v1.ParsePlatform(options.Platform)
		if err != nil || platform.OS == "" || platform.Architecture == "" {
			return nil, fmt.Errorf("platform %q is not of the form OS/ARCH, such as linux/arm64", options.Platform)
		}
		s.platform = *platform
	}
	for _, path := range options.Paths {
		opened, err := openLocal(path)
		if err != nil {
			return nil, fmt.Errorf("images %s: %w", path, err)
		}
		s.locals = append(s.locals, opened)
	}
	s.registry = newRegistry(options)
	return s, nil
}

// Platform returns the store's platform, with another architecture if one is given.
func (s *Store) Platform(architecture string) v1.Platform {
	if architecture == "" || architecture == s.platform.Architecture {
		return s.platform
	}
	return v1.Platform{OS: s.platform.OS, Architecture: architecture}
}

// Get returns the image that a reference names. It reads no layer.
func (s *Store) Get(ctx context.Context, reference string) (*Image, error) {
	return s.GetFor(ctx, reference, s.platform)
}

// GetFor is Get for a pod that chooses its nodes' platform.
func (s *Store) GetFor(ctx context.Context, reference string, platform v1.Platform) (*Image, error) {
	return s.images.Do(platform.String()+" "+reference, func() (*Image, error) { return s.load(ctx, reference, platform) })
}

func (s *Store) load(ctx context.Context, reference string, platform v1.Platform) (*Image, error) {
	ref, err := name.ParseReference(reference)
	if err != nil {
		return nil, fmt.Errorf("%w: %q", ErrInvalidName, reference)
	}
	for _, local := range s.locals {
		if found := local.find(ref); len(found) > 0 {
			described, err := choose(found, platform)
			if err != nil {
				return nil, err
			}
			return s.assemble(ctx, local, described, platform)
		}
	}
	if mirror, found := s.options.Mirrors.Of(ref.Context().Name()); found {
		return s.pullMirrored(ctx, mirror+strings.TrimPrefix(ref.Name(), ref.Context().Name()), platform)
	}
	return s.pull(ctx, ref, platform)
}

func (s *Store) pull(ctx context.Context, ref name.Reference, platform v1.Platform) (*Image, error) {
	described, err := s.registry.resolve(ctx, ref)
	if err != nil {
		return nil, err
	}
	return s.assemble(ctx, repository{s.registry, ref.Context()}, described, platform)
}

// pullMirrored goes by the mirror's name alone, so credentials and the cache do too.
func (s *Store) pullMirrored(ctx context.Context, reference string, platform v1.Platform) (*Image, error) {
	ref, err := name.ParseReference(reference)
	if err != nil {
		return nil, fmt.Errorf("its mirror gives it the invalid name %q", reference)
	}
	found, err := s.pull(ctx, ref, platform)
	if _, missing := errors.AsType[*MissingError](err); missing { // a node may go on to the registry itself
		return nil, fmt.Errorf("the mirror has no %s", reference)
	}
	return found, err
}

// assemble follows indexes down to the platform's manifest, and reads its configuration.
func (s *Store) assemble(ctx context.Context, from source, described v1.Descriptor, platform v1.Platform) (*Image, error) {
	for range maxIndexDepth {
		document, err := from.document(ctx, described.Digest, true)
		if err != nil {
			return nil, err
		}
		list, err := v1.ParseIndexManifest(bytes.NewReader(document))
		if err != nil {
			return nil, fmt.Errorf("its manifest is corrupt: %w", err)
		}
		if len(list.Manifests) == 0 {
			return s.fromManifest(ctx, from, described, document)
		}
		described, err = choose(list.Manifests, platform)
		if err != nil {
			return nil, err
		}
	}
	return nil, fmt.Errorf("%w: its indexes are nested more than %d deep", ErrTooLarge, maxIndexDepth)
}

func (s *Store) fromManifest(ctx context.Context, from source, described v1.Descriptor, document []byte) (*Image, error) {
	manifest, err := v1.ParseManifest(bytes.NewReader(document))
	switch {
	case err != nil:
		return nil, fmt.Errorf("its manifest is corrupt: %w", err)
	case manifest.SchemaVersion != 2 || manifest.Config.Digest.Hex == "":
		return nil, errors.New("its manifest is not that of an OCI or Docker schema 2 image")
	case slices.ContainsFunc(manifest.Layers, func(layer v1.Descriptor) bool { return layer.Size > maxLayerSize }):
		return nil, fmt.Errorf("%w: the limit for a layer is %d GiB", ErrTooLarge, maxLayerSize>>30)
	case len(manifest.Layers) > maxLayers:
		return nil, fmt.Errorf("%w: it has %d layers, and the limit is %d", ErrTooLarge, len(manifest.Layers), maxLayers)
	}
	document, err = from.document(ctx, manifest.Config.Digest, false)
	if err != nil {
		return nil, err
	}
	config, err := v1.ParseConfigFile(bytes.NewReader(document))
	if err != nil {
		return nil, fmt.Errorf("its configuration is corrupt: %w", err)
	}
	image := &Image{Digest: described.Digest.String(), OS: config.OS, Architecture: usualArchitecture(config.Architecture), Config: config.Config}
	if described.Platform != nil { // runtimes go by the index, and cross-built images often have the builder's in their configuration
		image.Architecture = usualArchitecture(described.Platform.Architecture)
	}
	for _, layer := range manifest.Layers {
		image.Layers = append(image.Layers, s.layer(from, layer))
	}
	return image, nil
}

func (s *Store) layer(from source, described v1.Descriptor) *Layer {
	shared, _ := s.layers.Do(described.Digest, func() (*contents, error) {
		return &contents{parts: map[part][]byte{}, failed: map[*Layer]error{}}, nil
	})
	return &Layer{Digest: described.Digest.String(), Annotations: described.Annotations, stored: described, store: s, source: from, contents: shared}
}

// readDocument reads a small blob and checks its digest.
func readDocument(ctx context.Context, from source, digest v1.Hash) ([]byte, error) {
	blob, err := from.blob(ctx, digest)
	if err != nil {
		return nil, err
	}
	defer blob.Close()
	checked, err := newVerifier(ctx, blob, v1.Descriptor{Digest: digest}, noProgress{})
	if err != nil {
		return nil, err
	}
	document, err := readAtMost(checked)
	if err != nil {
		return nil, fmt.Errorf("blob %s: %w", short(digest), err)
	}
	return document, nil
}

func readAtMost(reader io.Reader) ([]byte, error) {
	document, err := io.ReadAll(io.LimitReader(reader, maxDocument+1))
	if len(document) > maxDocument {
		return nil, errDocumentSize()
	}
	return document, err
}

func errDocumentSize() error {
	return fmt.Errorf("%w: the limit for a manifest or configuration is %d MiB", ErrTooLarge, maxDocument>>20)
}
