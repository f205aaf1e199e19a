// Mkimages writes the tiny images that let the examples run offline. For each
// example folder that it is given, it reads images.yaml and writes the OCI
// layout images/. The layouts are committed, and a test keeps them current.
//
//	go run ./examples/mkimages examples/tekton-openshift
//
// The images hold accounts, folders and scripts, which is all that check and
// whoami read. Their programs are empty stand-ins, so they cannot be run.
package main

import (
	"archive/tar"
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"sigs.k8s.io/yaml"
)

// A recipe is one entry of images.yaml, under the image's reference.
type recipe struct {
	Config v1.Config `json:"config"`
	// Programs are the paths of compiled programs.
	Programs []string `json:"programs"`
	// Files goes by absolute path. A folder's path ends in a slash.
	Files map[string]file `json:"files"`
}

type file struct {
	Text string `json:"text"`
	UID  int    `json:"uid"`
	GID  int    `json:"gid"`
	// Mode defaults to 0644, and to 0755 for a folder.
	Mode int64 `json:"mode"`
}

func main() {
	for _, example := range os.Args[1:] {
		if err := writeLayout(example, filepath.Join(example, "images")); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
	}
}

func writeLayout(example, out string) error {
	text, err := os.ReadFile(filepath.Join(example, "images.yaml"))
	if err != nil {
		return err
	}
	var recipes map[string]recipe
	if err := yaml.UnmarshalStrict(text, &recipes); err != nil {
		return fmt.Errorf("%s/images.yaml: %w", example, err)
	}
	if err := os.RemoveAll(out); err != nil {
		return err
	}
	folder, err := layout.Write(out, empty.Index)
	if err != nil {
		return err
	}
	for _, reference := range slices.Sorted(maps.Keys(recipes)) {
		image, err := recipes[reference].image()
		if err != nil {
			return err
		}
		name := layout.WithAnnotations(map[string]string{"org.opencontainers.image.ref.name": reference})
		if err := folder.AppendImage(image, name); err != nil {
			return err
		}
	}
	return nil
}

func (r recipe) image() (v1.Image, error) {
	archive, err := r.archive()
	if err != nil {
		return nil, err
	}
	base := mutate.ConfigMediaType(mutate.MediaType(empty.Image, types.OCIManifestSchema1), types.OCIConfigJSON)
	base, err = mutate.ConfigFile(base, &v1.ConfigFile{OS: "linux", Architecture: "amd64", Config: r.Config, RootFS: v1.RootFS{Type: "layers"}})
	if err != nil {
		return nil, err
	}
	// Not compressed, so that the bytes do not change with Go's gzip.
	return mutate.AppendLayers(base, static.NewLayer(archive, types.OCIUncompressedLayer))
}

func (r recipe) archive() ([]byte, error) {
	files := map[string]file{}
	maps.Copy(files, r.Files)
	for _, path := range r.Programs {
		files[path] = file{Text: "\x7fELF", Mode: 0o755}
	}
	var out bytes.Buffer
	writer := tar.NewWriter(&out)
	for _, path := range slices.Sorted(maps.Keys(files)) {
		f := files[path]
		header := &tar.Header{Name: path[1:], Uid: f.UID, Gid: f.GID, Mode: cmp.Or(f.Mode, 0o644), Size: int64(len(f.Text))}
		if strings.HasSuffix(path, "/") {
			header.Mode = cmp.Or(f.Mode, 0o755)
		}
		if err := writer.WriteHeader(header); err != nil {
			return nil, err
		}
		if _, err := writer.Write([]byte(f.Text)); err != nil {
			return nil, err
		}
	}
	err := writer.Close()
	return out.Bytes(), err
}
