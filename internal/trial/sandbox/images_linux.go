package sandbox

import (
	"cmp"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"landfall/internal/atomicfile"
)

func imagePath(digest string) string {
	return filepath.Join(imagesDir, strings.ReplaceAll(filepath.Base(digest), ":", "-"))
}

// unpack applies the layers that follow the request to a new folder, which gets its name only when it is whole.
func (s *supervisor) unpack(r unpackRequest) (present bool, err error) {
	if r.Layers == 0 {
		_, err := os.Stat(imagePath(r.Digest))
		return err == nil, nil
	}
	s.changingImages.Lock()
	defer s.changingImages.Unlock()
	atomicfile.Sweep(imagesDir)
	layers := make([]io.Reader, r.Layers)
	for i := range layers {
		layers[i] = &chunkReader{decoder: s.decoder}
	}
	err = atomicfile.MakeDir(imagePath(r.Digest), func(dir string) error { return applyLayers(dir, layers) })
	// The caller reads the answer only when it has sent everything.
	if _, broken := io.Copy(io.Discard, io.MultiReader(layers...)); broken != nil || err != nil {
		return false, fmt.Errorf("unpacking the image: %w", cmp.Or(broken, err))
	}
	return true, nil
}

func applyLayers(dir string, layers []io.Reader) error {
	for _, layer := range layers {
		if err := applyLayer(dir, layer); err != nil {
			return err
		}
		// What follows the archive's end says whether its digest was right.
		if _, err := io.Copy(io.Discard, layer); err != nil {
			return err
		}
	}
	return os.Chmod(dir, 0o755)
}

func (s *supervisor) prune() error {
	s.changingImages.Lock()
	defer s.changingImages.Unlock()
	images, err := os.ReadDir(imagesDir)
	for _, entry := range images {
		err = errors.Join(err, atomicfile.RemoveDir(filepath.Join(imagesDir, entry.Name())))
	}
	return err
}

// A chunkReader reads one layer from the requests.
type chunkReader struct {
	decoder *gob.Decoder
	current chunk
	unread  []byte
	err     error
}

func (r *chunkReader) Read(p []byte) (int, error) {
	if len(r.unread) == 0 && r.err == nil {
		r.current.Data = r.current.Data[:0]
		if err := r.decoder.Decode(&r.current); err != nil || r.current.Failed {
			r.err = errors.New("the layer broke off")
		} else if r.unread = r.current.Data; len(r.unread) == 0 {
			r.err = io.EOF
		}
	}
	n := copy(p, r.unread)
	r.unread = r.unread[n:]
	return n, r.err
}
