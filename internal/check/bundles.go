package check

import (
	"archive/tar"
	"context"
	"fmt"
	"strings"

	"landfall/internal/cache"
	"landfall/internal/image"
	"landfall/internal/manifest"
)

// bundles reads Tekton bundles from the image store: one object in each layer.
type bundles struct {
	store *image.Store
	cache *cache.Cache
}

func (b bundles) BundleObject(ctx context.Context, reference, kind, name string) ([]byte, error) {
	bundle, err := b.store.Get(ctx, reference)
	if err != nil {
		return nil, err
	}
	for _, layer := range bundle.Layers {
		if strings.EqualFold(layer.Annotations["dev.tekton.image.kind"], kind) && layer.Annotations["dev.tekton.image.name"] == name {
			return b.object(ctx, reference+" "+layer.Digest, layer)
		}
	}
	return nil, fmt.Errorf("the bundle holds no %s named %s", kind, name)
}

// object keeps what it reads, since the store does not keep layers.
func (b bundles) object(ctx context.Context, key string, layer *image.Layer) ([]byte, error) {
	if text, ok := b.cache.Get("bundles", key); ok {
		return text, nil
	}
	text, err := firstFile(ctx, layer)
	if err == nil {
		b.cache.Put("bundles", key, text)
	}
	return text, err
}

func firstFile(ctx context.Context, layer *image.Layer) ([]byte, error) {
	stream, err := layer.Open(ctx)
	if err != nil {
		return nil, err
	}
	defer stream.Close()
	archive := tar.NewReader(stream)
	header, err := archive.Next()
	if err != nil {
		return nil, fmt.Errorf("a layer of the bundle is no archive: %w", err)
	}
	source, err := manifest.Read(header.Name, archive)
	if err != nil {
		return nil, err
	}
	return source.Text, nil
}
