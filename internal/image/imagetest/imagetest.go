// Package imagetest builds small images for tests.
package imagetest

import (
	"archive/tar"
	"bytes"
	"cmp"
	"encoding/binary"
	"io"
	"runtime"
	"strings"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"landfall/internal/image"
)

// ELF is enough of a binary for anything that does not run it.
const ELF = "\x7fELF\x00"

// A File is one entry of a layer. A Name that ends in a slash is a folder.
type File struct {
	Name, Text     string
	Link, HardLink string
	Mode           int64 // by default 0644, and 0755 for a folder
	UID, GID       int
	Caps           image.FileCaps
}

// Tar returns the files as an archive, in the order given.
func Tar(t testing.TB, files ...File) []byte {
	t.Helper()
	var buffer bytes.Buffer
	writer := tar.NewWriter(&buffer)
	for _, file := range files {
		header := tar.Header{Name: file.Name, Mode: cmp.Or(file.Mode, 0o644), Uid: file.UID, Gid: file.GID, Size: int64(len(file.Text))}
		switch {
		case file.Link != "":
			header.Typeflag, header.Linkname = tar.TypeSymlink, file.Link
		case file.HardLink != "":
			header.Typeflag, header.Linkname = tar.TypeLink, file.HardLink
		case strings.HasSuffix(file.Name, "/"):
			header.Typeflag, header.Mode = tar.TypeDir, cmp.Or(file.Mode, 0o755)
		case file.Caps != image.FileCaps{}:
			header.PAXRecords = map[string]string{image.CapsRecord: string(Attribute(file.Caps))}
		}
		must(t, writer.WriteHeader(&header))
		_, err := io.WriteString(writer, file.Text)
		must(t, err)
	}
	must(t, writer.Close())
	return buffer.Bytes()
}

// Attribute encodes file capabilities as the value of security.capability.
func Attribute(caps image.FileCaps) []byte {
	words := []uint32{0x02000000, uint32(caps.Permitted), uint32(caps.Inheritable), uint32(caps.Permitted >> 32), uint32(caps.Inheritable >> 32)}
	if caps.Effective {
		words[0]++
	}
	value, _ := binary.Append(nil, binary.LittleEndian, words)
	return value
}

// New returns an image for this machine's architecture, with gzip layers.
func New(t testing.TB, config image.Config, layers ...[]File) v1.Image {
	t.Helper()
	img, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{OS: "linux", Architecture: runtime.GOARCH, Config: config})
	must(t, err)
	for _, files := range layers {
		archive := Tar(t, files...)
		layer, err := tarball.LayerFromOpener(func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(archive)), nil }, tarball.WithCompressedCaching)
		must(t, err)
		img, err = mutate.AppendLayers(img, layer)
		must(t, err)
	}
	return img
}

// Layout writes images, by reference, as an OCI layout and returns its folder.
func Layout(t testing.TB, images map[string]v1.Image) string {
	t.Helper()
	dir, err := layout.Write(t.TempDir(), empty.Index)
	must(t, err)
	for reference, img := range images {
		must(t, dir.AppendImage(img, layout.WithAnnotations(map[string]string{"org.opencontainers.image.ref.name": reference})))
	}
	return string(dir)
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
