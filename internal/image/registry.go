package image

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync"
	"time"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/google"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"
)

const (
	// tagLifetime is how long a tag is trusted to name the same digest.
	tagLifetime = time.Hour

	tagKind      = "image-tag-1"
	documentKind = "image-document-1"
)

// A registry reads from any registry, through the cache.
type registry struct {
	Options
	puller func() (*remote.Puller, error)
	// documents holds the manifests that came with a tag, for a store that has no cache.
	documents sync.Map
}

// A resolvedTag is the cache's record of a tag.
type resolvedTag struct {
	Digest v1.Hash
	Time   time.Time
}

func newRegistry(options Options) *registry {
	if options.Now == nil {
		options.Now = time.Now
	}
	return &registry{Options: options, puller: sync.OnceValues(func() (*remote.Puller, error) {
		keychain := cmp.Or(options.Keychain, authn.NewMultiKeychain(authn.DefaultKeychain, google.Keychain))
		return remote.NewPuller(
			remote.WithAuthFromKeychain(keychain),
			remote.WithTransport(&watchedTransport{inner: remote.DefaultTransport, patience: cmp.Or(options.Patience, defaultPatience)}),
			remote.WithRetryBackoff(remote.Backoff{Duration: 200 * time.Millisecond, Factor: 3, Jitter: 0.1, Steps: 3}),
			remote.WithUserAgent("landfall"))
	})}
}

// resolve returns the digest that a reference names. Offline, a stale tag still counts.
func (r *registry) resolve(ctx context.Context, ref name.Reference) (v1.Descriptor, error) {
	if pinned, ok := ref.(name.Digest); ok {
		digest, err := v1.NewHash(pinned.DigestStr())
		return v1.Descriptor{Digest: digest}, err
	}
	var known resolvedTag
	stored, ok := r.Cache.Get(tagKind, ref.Name())
	if ok && json.Unmarshal(stored, &known) == nil {
		if age := r.Now().Sub(known.Time); r.Offline || age >= 0 && age < tagLifetime {
			return v1.Descriptor{Digest: known.Digest}, nil
		}
	}
	digest, err := r.digestOf(ctx, ref)
	if err != nil {
		return v1.Descriptor{}, err
	}
	stored, err = json.Marshal(resolvedTag{Digest: digest, Time: r.Now()})
	if err == nil {
		r.Cache.Put(tagKind, ref.Name(), stored)
	}
	return v1.Descriptor{Digest: digest}, nil
}

// digestOf asks with HEAD, which Docker Hub does not count as a pull. GET is for
// a registry that does not answer it in full, and for the reason of a refusal.
func (r *registry) digestOf(ctx context.Context, tag name.Reference) (v1.Hash, error) {
	puller, err := r.connect()
	if err != nil {
		return v1.Hash{}, err
	}
	if described, err := puller.Head(ctx, tag); err == nil {
		return described.Digest, nil
	}
	digest, _, err := r.manifest(ctx, tag)
	return digest, err
}

func (r *registry) connect() (*remote.Puller, error) {
	if r.Offline {
		return nil, ErrOffline
	}
	return r.puller()
}

func (r *registry) manifest(ctx context.Context, ref name.Reference) (v1.Hash, []byte, error) {
	puller, err := r.connect()
	if err != nil {
		return v1.Hash{}, nil, err
	}
	got, err := puller.Get(ctx, ref)
	if err != nil {
		return v1.Hash{}, nil, r.explainManifest(ctx, puller, ref, err)
	}
	switch {
	case got.MediaType.IsSchema1(): // whose digest the library takes on trust
		return v1.Hash{}, nil, errors.New("its manifest is of Docker's schema 1, which runtimes no longer take")
	case len(got.Manifest) > maxDocument:
		return v1.Hash{}, nil, errDocumentSize()
	}
	r.documents.Store(got.Digest, got.Manifest)
	r.Cache.Put(documentKind, got.Digest.String(), got.Manifest)
	return got.Digest, got.Manifest, nil
}

// explainManifest tells an image that is missing from one that this user may not see:
// registries answer 404 to both, but list a repository's tags only to those who may.
func (r *registry) explainManifest(ctx context.Context, puller *remote.Puller, ref name.Reference, err error) error {
	var answer *transport.Error
	if !errors.As(err, &answer) || answer.StatusCode != http.StatusNotFound {
		return explain(ref.Context(), err)
	}
	if lister, err := puller.Lister(ctx, ref.Context()); err == nil && lister.HasNext() {
		if page, err := lister.Next(ctx); err == nil && len(page.Tags) > 0 {
			return &MissingError{Tags: page.Tags}
		}
	}
	return fmt.Errorf("%s does not have the repository, or hides it from you", ref.Context().RegistryStr())
}

// A MissingError says that the registry has the repository, and denies having the tag or digest.
type MissingError struct {
	Tags []string // some of those that it does have
}

func (*MissingError) Error() string { return "the registry has no such image" }

func explain(repo name.Repository, err error) error {
	var answer *transport.Error
	if !errors.As(err, &answer) {
		return err
	}
	host := repo.RegistryStr()
	switch answer.StatusCode {
	case http.StatusUnauthorized, http.StatusForbidden:
		return fmt.Errorf("%s refuses access to it: run `docker login %s`, or give the image with --images", host, host)
	case http.StatusTooManyRequests:
		return fmt.Errorf("%s is limiting the rate of requests: log in, or try again later", host)
	}
	return fmt.Errorf("%s answered %d %s", host, answer.StatusCode, http.StatusText(answer.StatusCode))
}

// A repository is the source of the images under one name in a registry.
type repository struct {
	*registry
	name name.Repository
}

func (r repository) document(ctx context.Context, digest v1.Hash, isManifest bool) ([]byte, error) {
	if held, ok := r.documents.Load(digest); ok {
		return held.([]byte), nil
	}
	if cached, ok := r.Cache.Get(documentKind, digest.String()); ok {
		return cached, nil
	}
	if isManifest {
		_, document, err := r.manifest(ctx, r.name.Digest(digest.String()))
		return document, err
	}
	document, err := readDocument(ctx, r, digest)
	if err == nil {
		r.Cache.Put(documentKind, digest.String(), document)
	}
	return document, err
}

func (r repository) blob(ctx context.Context, digest v1.Hash) (io.ReadCloser, error) {
	puller, err := r.connect()
	if err != nil {
		return nil, err
	}
	layer, err := puller.Layer(ctx, r.name.Digest(digest.String()))
	if err != nil {
		return nil, explain(r.name, err)
	}
	blob, err := layer.Compressed()
	if err != nil {
		return nil, explain(r.name, err)
	}
	return blob, nil
}
