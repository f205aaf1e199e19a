package image

import (
	"bytes"
	"context"
	"io"

	v1 "github.com/google/go-containerregistry/pkg/v1"
)

// inMemory is a source of one blob.
type inMemory []byte

func (m inMemory) document(context.Context, v1.Hash, bool) ([]byte, error) { return m, nil }

func (m inMemory) blob(context.Context, v1.Hash) (io.ReadCloser, error) {
	return io.NopCloser(bytes.NewReader(m)), nil
}

// FromBlobs returns an image with these layers, and touches no disk.
func FromBlobs(blobs ...[]byte) *Image {
	img, store := &Image{}, &Store{}
	for _, blob := range blobs {
		digest, size, _ := v1.SHA256(bytes.NewReader(blob))
		img.Layers = append(img.Layers, store.layer(inMemory(blob), v1.Descriptor{Digest: digest, Size: size}))
	}
	return img
}
