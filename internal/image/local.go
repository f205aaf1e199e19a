package image

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
)

// A local is the source of the images in an OCI layout, or in an archive of one, or
// in the archive that `docker save` wrote before it used that layout.
type local struct {
	open   func(name string) (io.ReadCloser, error)
	images map[string][]v1.Descriptor // by digest, by full name and by bare tag

	// Docker's old archive has no manifests and names its files freely.
	manifests map[v1.Hash][]byte
	files     map[v1.Hash]string
}

const (
	refAnnotation  = "org.opencontainers.image.ref.name"
	nameAnnotation = "io.containerd.image.name"
)

func openLocal(location string) (*local, error) {
	info, err := os.Stat(location)
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	l := &local{images: map[string][]v1.Descriptor{}, open: func(name string) (io.ReadCloser, error) { return os.OpenInRoot(location, name) }}
	if !info.IsDir() {
		l.open, err = openArchive(location)
		if err != nil {
			return nil, err
		}
	}
	var list v1.IndexManifest
	err = l.decode("index.json", &list)
	for _, image := range list.Manifests {
		l.add(image, image.Annotations[nameAnnotation], image.Annotations[refAnnotation])
	}
	if errors.Is(err, fs.ErrNotExist) {
		err = l.readDockerArchive()
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil, errors.New("it has no index.json or manifest.json, so it is neither an OCI layout nor an image archive")
	}
	return l, err
}

func (l *local) read(name string) ([]byte, error) {
	file, err := l.open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return readAtMost(file)
}

func (l *local) decode(name string, into any) error {
	document, err := l.read(name)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(bytes.TrimPrefix(document, []byte("\ufeff")), into); err != nil {
		return fmt.Errorf("%s is corrupt: %w", name, err)
	}
	return nil
}

func (l *local) add(image v1.Descriptor, names ...string) {
	keys := []string{image.Digest.String()}
	for _, text := range names {
		if !strings.ContainsAny(text, ":/") {
			keys = append(keys, bareTag(text))
		} else if ref, err := name.ParseReference(text); err == nil {
			keys = append(keys, ref.Name())
		}
	}
	for _, key := range slices.Compact(keys) {
		l.images[key] = append(l.images[key], image)
	}
}

func bareTag(tag string) string { return "localhost/*:" + tag }

// find returns the manifests that a reference names, one for each platform.
func (l *local) find(ref name.Reference) []v1.Descriptor {
	keys := []string{ref.Name(), ref.Identifier()}
	if ref.Context().RegistryStr() == "localhost" {
		keys = append(keys, bareTag(ref.Identifier()))
	}
	for _, key := range keys {
		if found := l.images[key]; len(found) > 0 {
			return found
		}
	}
	return nil
}

func (l *local) document(ctx context.Context, digest v1.Hash, _ bool) ([]byte, error) {
	if made, ok := l.manifests[digest]; ok {
		return made, nil
	}
	return readDocument(ctx, l, digest)
}

func (l *local) blob(_ context.Context, digest v1.Hash) (io.ReadCloser, error) {
	if name, ok := l.files[digest]; ok {
		return l.open(name)
	}
	return l.open(path.Join("blobs", digest.Algorithm, digest.Hex))
}

// readDockerArchive makes up a manifest for each image of the archive.
func (l *local) readDockerArchive() error {
	var saved []struct {
		Config           string
		RepoTags, Layers []string
	}
	if err := l.decode("manifest.json", &saved); err != nil {
		return err
	}
	l.manifests, l.files = map[v1.Hash][]byte{}, map[v1.Hash]string{}
	for _, image := range saved {
		digest, err := l.addManifest(image.Config, image.Layers)
		if err != nil {
			return fmt.Errorf("image %s: %s", strings.Join(image.RepoTags, ", "), err.Error())
		}
		l.add(v1.Descriptor{Digest: digest}, image.RepoTags...)
	}
	return nil
}

func (l *local) addManifest(configFile string, layerFiles []string) (v1.Hash, error) {
	document, err := l.read(configFile)
	if err != nil {
		return v1.Hash{}, err
	}
	config, err := v1.ParseConfigFile(bytes.NewReader(document))
	if err != nil || len(config.RootFS.DiffIDs) != len(layerFiles) {
		return v1.Hash{}, fmt.Errorf("%s is corrupt", configFile)
	}
	manifest := v1.Manifest{SchemaVersion: 2}
	manifest.Config.Digest, err = digestOf(document)
	if err != nil {
		return v1.Hash{}, err
	}
	l.files[manifest.Config.Digest] = configFile
	for n, file := range layerFiles {
		// Docker stores plain archives, whose digest is in the configuration.
		// Other tools store compressed ones, and name them by their digest.
		digest := config.RootFS.DiffIDs[n]
		if named, err := v1.NewHash("sha256:" + strings.TrimSuffix(path.Base(file), ".tar.gz")); err == nil {
			digest = named
		}
		l.files[digest] = file
		manifest.Layers = append(manifest.Layers, v1.Descriptor{Digest: digest})
	}
	document, err = json.Marshal(manifest)
	if err != nil {
		return v1.Hash{}, err
	}
	digest, err := digestOf(document)
	l.manifests[digest] = document
	return digest, err
}

func digestOf(document []byte) (v1.Hash, error) {
	digest, _, err := v1.SHA256(bytes.NewReader(document))
	return digest, err
}
