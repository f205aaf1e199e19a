package image

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"

	"landfall/internal/cache"
)

// Why Store.Get may have no image. Any other error means that it could not be read.
var (
	// ErrMissing says that the registry has the repository, and denies having the tag or digest.
	ErrMissing = errors.New("the registry has no such image")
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
	Cache    *cache.Cache

	// Progress, if set, is called from any goroutine as a layer starts to be read.
	Progress func(label string, total int64) Progress

	Keychain  authn.Keychain    // default: Docker's configuration, then Google's default credentials
	Transport http.RoundTripper // default: that of go-containerregistry
	Now       func() time.Time  // decides when a tag is stale; default: time.Now
	Patience  time.Duration     // how long a registry may say nothing; default: 20 s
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

	mu     sync.Mutex
	images map[string]func() (*Image, error)
	layers map[string]*contents
}

// A source has the documents and layers of one repository.
type source interface {
	// document returns a manifest or configuration whose digest has been checked.
	document(ctx context.Context, digest v1.Hash, isManifest bool) ([]byte, error)
	blob(ctx context.Context, digest v1.Hash) (io.ReadCloser, error)
}

// NewStore fails if the platform or one of the paths is not what it should be.
func NewStore(options Options) (*Store, error) {
	s := &Store{options: options, images: map[string]func() (*Image, error){}, layers: map[string]*contents{}}
	s.platform = v1.Platform{OS: "linux", Architecture: "amd64"}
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
	key := platform.String() + " " + reference
	s.mu.Lock()
	load, ok := s.images[key]
	if !ok {
		load = sync.OnceValues(func() (*Image, error) { return s.load(ctx, reference, platform) })
		s.images[key] = load
	}
	s.mu.Unlock()
	return load()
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
	described, err := s.registry.resolve(ctx, ref)
	if err != nil {
		return nil, err
	}
	return s.assemble(ctx, repository{s.registry, ref.Context()}, described, platform)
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
			return s.fromManifest(ctx, from, described.Digest, document)
		}
		if described, err = choose(list.Manifests, platform); err != nil {
			return nil, err
		}
	}
	return nil, fmt.Errorf("%w: its indexes are nested more than %d deep", ErrTooLarge, maxIndexDepth)
}

// choose prefers a manifest for the platform to one that names none.
func choose(manifests []v1.Descriptor, platform v1.Platform) (v1.Descriptor, error) {
	var offered []string
	var unspecific *v1.Descriptor
	for _, manifest := range manifests {
		switch {
		case manifest.Platform == nil:
			if unspecific == nil {
				unspecific = &manifest
			}
		case usualVariant(*manifest.Platform).Satisfies(platform):
			return manifest, nil
		case manifest.Platform.OS != "unknown": // attestations
			offered = append(offered, manifest.Platform.String())
		}
	}
	if unspecific != nil {
		return *unspecific, nil
	}
	return v1.Descriptor{}, fmt.Errorf("%w %s: it is built for %v", ErrNoPlatform, platform, offered)
}

// usualVariant spells out the variant that an architecture has when it names none.
func usualVariant(platform v1.Platform) v1.Platform {
	if platform.Variant == "" {
		platform.Variant = map[string]string{"arm64": "v8", "arm": "v7", "amd64": "v1"}[platform.Architecture]
	}
	return platform
}

func (s *Store) fromManifest(ctx context.Context, from source, digest v1.Hash, document []byte) (*Image, error) {
	manifest, err := v1.ParseManifest(bytes.NewReader(document))
	switch {
	case err != nil:
		return nil, fmt.Errorf("its manifest is corrupt: %w", err)
	case manifest.SchemaVersion != 2 || manifest.Config.Digest.Hex == "":
		return nil, errors.New("its manifest is not that of an OCI or Docker schema 2 image")
	case len(manifest.Layers) > maxLayers:
		return nil, fmt.Errorf("%w: it has %d layers, and the limit is %d", ErrTooLarge, len(manifest.Layers), maxLayers)
	}
	if document, err = from.document(ctx, manifest.Config.Digest, false); err != nil {
		return nil, err
	}
	config, err := v1.ParseConfigFile(bytes.NewReader(document))
	if err != nil {
		return nil, fmt.Errorf("its configuration is corrupt: %w", err)
	}
	image := &Image{Digest: digest.String(), OS: config.OS, Architecture: config.Architecture, Config: config.Config}
	for _, described := range manifest.Layers {
		image.Layers = append(image.Layers, s.layer(from, described))
	}
	return image, nil
}

func (s *Store) layer(from source, described v1.Descriptor) *Layer {
	digest := described.Digest.String()
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.layers[digest] == nil {
		s.layers[digest] = &contents{chunks: map[uint32][]byte{}, failed: map[*Layer]error{}}
	}
	return &Layer{
		Digest: digest, Size: described.Size, Annotations: described.Annotations, store: s, contents: s.layers[digest],
		blob: func(ctx context.Context) (io.ReadCloser, error) { return from.blob(ctx, described.Digest) },
	}
}

func (s *Store) track(layer *Layer) Progress {
	if s.options.Progress == nil {
		return noProgress{}
	}
	return s.options.Progress("layer "+shortDigest(layer.Digest), layer.Size)
}

// readDocument reads a small blob and checks its digest.
func readDocument(ctx context.Context, from source, digest v1.Hash) ([]byte, error) {
	blob, err := from.blob(ctx, digest)
	if err != nil {
		return nil, err
	}
	defer blob.Close()
	checked, err := newVerifier(ctx, blob, digest.String(), noProgress{})
	if err != nil {
		return nil, err
	}
	document, err := readAtMost(checked)
	if err != nil {
		return nil, fmt.Errorf("blob %s: %w", shortDigest(digest.String()), err)
	}
	return document, nil
}

func readAtMost(reader io.Reader) ([]byte, error) {
	document, err := io.ReadAll(io.LimitReader(reader, maxDocument+1))
	if len(document) > maxDocument {
		return nil, fmt.Errorf("%w: the limit for a manifest or configuration is %d MiB", ErrTooLarge, maxDocument>>20)
	}
	return document, err
}
