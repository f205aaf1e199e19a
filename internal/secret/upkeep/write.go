package upkeep

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"landfall/internal/manifest"
)

// Write is ciphertext that is ready to be stored.
type Write struct {
	Path string
	Data []byte
	// replaces is what the file held when the work began, or nil if that does not matter.
	replaces []byte
}

// Commit stores the data in one step: whatever happens, the path holds the old bytes or the new.
// It keeps the file's mode, follows a link, and refuses to undo a change that was made meanwhile.
func (w Write) Commit() error {
	if err := w.commit(); err != nil {
		if cause, ok := errors.AsType[*fs.PathError](err); ok {
			err = cause.Err
		}
		return manifest.Errorf(wholeFile(w.Path), "cannot write: %v", err).WithHint("the file is as it was")
	}
	return nil
}

func (w Write) commit() error {
	path, mode := w.Path, fs.FileMode(0o644)
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	if info, err := os.Stat(path); err == nil {
		if mode = info.Mode(); !mode.IsRegular() {
			return errors.New("not a regular file")
		}
	}
	temporary, err := os.CreateTemp(filepath.Dir(path), temporaryPrefix+"*")
	if err != nil {
		return err
	}
	_, err = temporary.Write(w.Data)
	err = errors.Join(err, temporary.Chmod(mode), temporary.Sync(), temporary.Close())
	if err == nil && w.replaces != nil {
		if now, _ := os.ReadFile(path); !bytes.Equal(now, w.replaces) {
			err = errors.New("something else has changed the file meanwhile")
		}
	}
	if err == nil {
		err = os.Rename(temporary.Name(), path)
	}
	if err != nil {
		_ = os.Remove(temporary.Name()) // it holds only ciphertext
	}
	return err
}

// temporaryPrefix starts the name of a file that is being written, or whose writer was killed.
const temporaryPrefix = ".landfall-write-"
