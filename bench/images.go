package main

import (
	"archive/tar"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/klauspost/compress/gzip"

	"landfall/internal/image"
)

const largeImageSize = 1 << 30

// imagesSuite checks a pod whose image has one layer of 1 GB, beside only decompressing that layer.
func imagesSuite(s *session) error {
	layer, images, pod := filepath.Join(s.scratch, "large.tar.gz"), filepath.Join(s.scratch, "large"), filepath.Join(s.scratch, "large.yaml")
	source, err := s.labImage("postgres")
	if err != nil {
		return err
	}
	if err := s.writeLargeLayer(layer, source.Layers[0]); err != nil {
		return err
	}
	const manifest = "{apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {containers: [{name: c, image: 'localhost/large:1'}]}}"
	if err := errors.Join(writeLayout(images, layer, source.Config), os.WriteFile(pod, []byte(manifest), 0o600)); err != nil {
		return err
	}
	cache := filepath.Join(s.scratch, "large-cache")
	warm := s.commands(command{argv: []string{s.landfall, "check", "--offline", "--images", images, pod}, env: []string{"LANDFALL_CACHE=" + cache}})
	cold := func() (cost, error) {
		if err := os.RemoveAll(cache); err != nil {
			return cost{}, err
		}
		return warm()
	}
	decompress := s.commands(command{argv: []string{"gzip", "-dc", layer}})
	if _, err := s.compare("`check` with a 1 GB image, cold cache", "`gzip -dc` of the layer", decompress, cold); err != nil {
		return err
	}
	_, err = s.compare("`check` with a 1 GB image, warm cache", "`gzip -dc` of the layer", decompress, warm)
	return err
}

func labImages() string {
	home, _ := os.UserHomeDir()
	return filepath.Join(cmp.Or(os.Getenv("LAB_DIR"), filepath.Join(home, ".cache", "landfall-lab")), "oci")
}

func (s *session) labImage(name string) (*image.Image, error) {
	store, err := image.NewStore(image.Options{Paths: []string{labImages()}, Offline: true})
	if err != nil {
		return nil, fmt.Errorf("%w; run ../shared/lab/images build", err)
	}
	return store.Get(s.ctx, "localhost/lab:"+name)
}

// writeLargeLayer repeats a real layer under ever new folders, which keeps a real mix of files.
func (s *session) writeLargeLayer(name string, source *image.Layer) error {
	file, err := os.Create(name)
	if err != nil {
		return err
	}
	zipped := gzip.NewWriter(file)
	archive := tar.NewWriter(zipped)
	for prefix, size := ".", int64(0); size < largeImageSize && err == nil; prefix = fmt.Sprint("opt/copy-", size) {
		var copied int64
		copied, err = s.copyLayer(archive, source, prefix)
		size += copied
	}
	return errors.Join(err, archive.Close(), zipped.Close(), file.Close())
}

func (s *session) copyLayer(to *tar.Writer, source *image.Layer, prefix string) (size int64, err error) {
	stream, err := source.Open(s.ctx)
	if err != nil {
		return 0, err
	}
	defer stream.Close()
	for from := tar.NewReader(stream); ; {
		header, err := from.Next()
		if errors.Is(err, io.EOF) {
			return size, nil
		} else if err != nil {
			return size, err
		}
		header.Name, header.Format = path.Join(prefix, strings.TrimPrefix(header.Name, "/")), tar.FormatPAX
		if err := to.WriteHeader(header); err != nil {
			return size, err
		}
		copied, err := io.Copy(to, from) //nolint:gosec // our own image
		if size += copied; err != nil {
			return size, err
		}
	}
}

func writeLayout(dir, layerFile string, config image.Config) error {
	layer, err := tarball.LayerFromFile(layerFile)
	if err != nil {
		return err
	}
	img, err := mutate.AppendLayers(empty.Image, layer)
	if err == nil {
		img, err = mutate.Config(img, config)
	}
	if err == nil {
		_, err = layout.Write(dir, empty.Index)
	}
	if err != nil {
		return err
	}
	return layout.Path(dir).AppendImage(img, layout.WithAnnotations(map[string]string{"org.opencontainers.image.ref.name": "1"}))
}
