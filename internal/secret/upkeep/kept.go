package upkeep

import (
	"context"
	"crypto/rand"
	"errors"
	"path/filepath"
	"strings"

	"landfall/internal/atomicfile"
	"landfall/internal/manifest"
	"landfall/internal/secret/sops"
)

// ErrInterrupted is for an editor that was ended because landfall is being ended.
var ErrInterrupted = errors.New("interrupted")

// keptPrefix starts the name of a file that holds an edit which could not be saved.
const keptPrefix = "landfall-unsaved-"

// keep stores an edit that could not be saved, encrypted for the readers of its file, and adds to
// the cause where it is. If no key answers, the edit is the only copy of what was typed and stays
// plain, unless nobody may be there to be told.
func (d draft) keep(ctx context.Context, dir string, edited []byte, cause error) error {
	fault, ok := errors.AsType[*manifest.Error](cause)
	if !ok {
		fault = manifest.Errorf(manifest.Position{}, "%w", cause)
	}
	form := "encrypted"
	data, err := d.sealBeside(ctx, edited)
	if err != nil && !errors.Is(cause, ErrInterrupted) {
		data, err, form = edited, nil, "in plaintext, since it cannot be encrypted"
	}
	kept := filepath.Join(dir, keptPrefix+rand.Text())
	if err == nil {
		err = atomicfile.WritePrivate(kept, data)
	}
	if err != nil {
		return fault.WithNote(manifest.Position{}, "nothing was saved, and your edit could not be kept: %v", err)
	}
	return fault.WithNote(manifest.Position{}, "nothing was saved; your edit is kept, %s, in %s", form, kept).
		WithNote(manifest.Position{}, "go on with `landfall secret edit %s --resume %s`, or remove it", d.path, kept)
}

// readKept undoes keep.
func (k *Keeper) readKept(ctx context.Context, path string) ([]byte, error) {
	if !strings.HasPrefix(filepath.Base(path), keptPrefix) { // it is going to be removed
		return nil, manifest.Errorf(manifest.WholeFile(path), "this is no edit that landfall has kept").WithHint("the name of one starts with %s", keptPrefix)
	}
	source, err := manifest.ReadFile(path)
	if err != nil {
		return nil, err
	}
	if !sops.MayBeEncrypted(source.Text) {
		return source.Text, nil
	}
	return k.DecryptSource(ctx, source)
}
