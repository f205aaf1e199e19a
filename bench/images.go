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

func imagesSuite(s *session) error {
	if err := imageScale(s); err != nil {
		return err
	}
	return largeImage(s)
}

// largeImage checks a pod whose image has one layer of 1 GB, beside only decompressing that layer.
func largeImage(s *session) error {
	images, pod := filepath.Join(s.scratch, "large"), filepath.Join(s.scratch, "large.yaml")
	source, err := s.labImage("postgres")
	if err != nil {
		return err
	}
	if _, err := layout.Write(images, empty.Index); err != nil {
		return err
	}
	fill := func(archive *tar.Writer) error { return s.fillLarge(archive, source.Layers[0]) }
	const manifest = "{apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {containers: [{name: c, image: 'localhost/large:1'}]}}"
	if err := errors.Join(addImage(images, "localhost/large:1", source.Config, fill), os.WriteFile(pod, []byte(manifest), 0o600)); err != nil {
		return err
	}
	cache := filepath.Join(s.scratch, "large-cache")
	warm := s.commands(command{argv: []string{s.landfall, "check", "--offline", "--images", images, pod}, env: []string{"LANDFALL_CACHE=" + cache}})
	cold := afterRemoving(cache, warm)
	decompress := s.commands(command{argv: []string{"gzip", "-dc", filepath.Join(images, lastLayer)}})
	if _, err := s.compare("`check` with a 1 GB image, cold cache", "`gzip -dc` of the layer", decompress, cold); err != nil {
		return err
	}
	_, err = s.compare("`check` with a 1 GB image, warm cache", "`gzip -dc` of the layer", decompress, warm)
	return err
}

func afterRemoving(dir string, do work) work {
	return func() (cost, error) {
		if err := os.RemoveAll(dir); err != nil {
			return cost{}, err
		}
		return do()
	}
}

// imageScale times check beside itself with ten times the images, and ten times the files in one.
func imageScale(s *session) error {
	cache := filepath.Join(s.scratch, "scale-cache")
	unusable := filepath.Join(s.landfall, "cache") // below a file
	checking := func(set imageSet, cacheDir string) (work, error) {
		dir := filepath.Join(s.scratch, fmt.Sprint("scale-", set.images, "-", set.files))
		check := command{dir: dir, argv: []string{s.landfall, "check", "--offline", "--images", ".", "pods.yaml"}, env: []string{"LANDFALL_CACHE=" + cacheDir}}
		return afterRemoving(cache, s.commands(check)), set.write(dir)
	}
	return errors.Join(
		s.compareTenfold("`check` of %d images, cold cache", 50, func(count int) (work, error) { return checking(imageSet{count, 500}, cache) }),
		s.compareTenfold("`check` of an image with %d files, cold cache", 20_000, func(count int) (work, error) { return checking(imageSet{1, count}, cache) }),
		s.compareTenfold("`check` of an image with %d files, no usable cache", 20_000, func(count int) (work, error) { return checking(imageSet{1, count}, unusable) }),
	)
}

// An imageSet is some images that share nothing, and a pod for each. An entry script reads one in a hundred of an image's files.
type imageSet struct{ images, files int }

func (set imageSet) write(dir string) error {
	if _, err := layout.Write(dir, empty.Index); err != nil {
		return err
	}
	var pods strings.Builder
	config := image.Config{Cmd: []string{"/bin/sh", "-ec", "for file in /etc/app/*/0.conf; do . $file; done"}}
	for n := range set.images {
		reference := fmt.Sprintf("localhost/app-%d:1", n)
		if err := addImage(dir, reference, config, func(archive *tar.Writer) error { return set.fill(archive, n) }); err != nil {
			return err
		}
		fmt.Fprintf(&pods, "---\n{apiVersion: v1, kind: Pod, metadata: {name: p%d}, spec: {containers: [{name: c, image: %q}]}}\n", n, reference)
	}
	return os.WriteFile(filepath.Join(dir, "pods.yaml"), []byte(pods.String()), 0o600)
}

func (set imageSet) fill(archive *tar.Writer, n int) error {
	add := func(name, text string) error {
		if err := archive.WriteHeader(&tar.Header{Name: name, Mode: 0o755, Size: int64(len(text))}); err != nil {
			return err
		}
		_, err := io.WriteString(archive, text)
		return err
	}
	err := add("bin/sh", "\x7fELF")
	for i := 0; i < set.files && err == nil; i++ {
		err = add(fmt.Sprintf("etc/app/%d/%d.conf", i/100, i%100), strings.Repeat(fmt.Sprintf("# image %d, file %d\n", n, i), 50))
	}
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

// fillLarge repeats a real layer under ever new folders, which keeps a real mix of files.
func (s *session) fillLarge(archive *tar.Writer, source *image.Layer) (err error) {
	for prefix, size := ".", int64(0); size < largeImageSize && err == nil; prefix = fmt.Sprint("opt/copy-", size) {
		var copied int64
		copied, err = s.copyLayer(archive, source, prefix)
		size += copied
	}
	return err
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
		size += copied
		if err != nil {
			return size, err
		}
	}
}

// lastLayer is where addImage leaves the layer that it wrote. Were it held in memory, that would
// count towards the peak of every command that is started later.
const lastLayer = "last-layer.tar.gz"

// addImage adds an image of one layer to an OCI layout.
func addImage(dir, reference string, config image.Config, fill func(*tar.Writer) error) error {
	file, err := os.Create(filepath.Join(dir, lastLayer))
	if err != nil {
		return err
	}
	zipped := gzip.NewWriter(file)
	archive := tar.NewWriter(zipped)
	if err := errors.Join(fill(archive), archive.Close(), zipped.Close(), file.Close()); err != nil {
		return err
	}
	layer, err := tarball.LayerFromFile(file.Name())
	if err != nil {
		return err
	}
	img, err := mutate.AppendLayers(empty.Image, layer)
	if err == nil {
		img, err = mutate.Config(img, config)
	}
	if err != nil {
		return err
	}
	return layout.Path(dir).AppendImage(img, layout.WithAnnotations(map[string]string{"org.opencontainers.image.ref.name": reference}))
}
