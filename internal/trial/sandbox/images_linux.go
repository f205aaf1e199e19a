package sandbox

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"landfall/internal/atomicfile"
)

// The folder of an unpacked image holds its files, and a seal that shows whether they have changed since.
const (
	filesName = "files"
	sealName  = "seal"
)

func imagePath(digest string) string {
	return filepath.Join(imagesDir, "sealed-"+strings.ReplaceAll(filepath.Base(digest), ":", "-"))
}

// sealOf sums up the files of an unpacked image by their change times, which no write, chmod or chown leaves alone.
func sealOf(dir string) ([]byte, error) {
	sum := sha256.New()
	err := filepath.WalkDir(filepath.Join(dir, filesName), func(name string, _ fs.DirEntry, err error) error {
		var stat unix.Stat_t
		if err == nil {
			err = unix.Lstat(name, &stat)
		}
		fmt.Fprintln(sum, name[len(dir):], stat.Mode, stat.Size, stat.Ctim.Nano())
		return err
	})
	return sum.Sum(nil), err
}

// isIntact reports whether an image is there as it was unpacked, and removes one that is not.
func (s *supervisor) isIntact(dir string) (bool, error) {
	held, err := os.Open(dir)
	if err != nil {
		return false, nil //nolint:nilerr // it has not been unpacked
	}
	defer held.Close()
	want, readErr := os.ReadFile(filepath.Join(dir, sealName))
	if got, err := sealOf(dir); errors.Join(readErr, err) == nil && bytes.Equal(got, want) {
		return true, nil
	}
	s.changingImages.Lock()
	defer s.changingImages.Unlock()
	// Another sandbox may have found the same damage, and have put a sound image in its place.
	_ = unix.Flock(int(held.Fd()), unix.LOCK_EX)
	damaged, _ := held.Stat()
	if now, err := os.Stat(dir); err != nil || !os.SameFile(damaged, now) {
		return false, nil //nolint:nilerr // it is gone already
	}
	return false, atomicfile.RemoveDir(dir)
}

// unpack applies the layers that follow the request to a new folder, which gets its name only when it is whole.
func (s *supervisor) unpack(r unpackRequest) (present bool, err error) {
	if r.Layers == 0 {
		return s.isIntact(imagePath(r.Digest))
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
	files := filepath.Join(dir, filesName)
	if err := errors.Join(os.Mkdir(files, 0o755), os.Chmod(dir, 0o755)); err != nil {
		return err
	}
	for _, layer := range layers {
		if err := applyLayer(files, layer); err != nil {
			return err
		}
		// What follows the archive's end says whether its digest was right.
		if _, err := io.Copy(io.Discard, layer); err != nil {
			return err
		}
	}
	seal, err := sealOf(dir)
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, sealName), seal, 0o644)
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
		} else {
			r.unread = r.current.Data
			if len(r.unread) == 0 {
				r.err = io.EOF
			}
		}
	}
	n := copy(p, r.unread)
	r.unread = r.unread[n:]
	return n, r.err
}
