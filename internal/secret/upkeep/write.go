package upkeep

import (
	"errors"

	"landfall/internal/atomicfile"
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
	if err := atomicfile.Update(w.Path, w.replaces, w.Data); err != nil {
		return manifest.Errorf(wholeFile(w.Path), "cannot write: %v", errors.Unwrap(err)).WithHint("the file is as it was")
	}
	return nil
}
