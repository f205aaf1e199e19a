package upkeep

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"landfall/internal/atomicfile"
	"landfall/internal/manifest"
	"landfall/internal/secret"
	"landfall/internal/secret/sops"
)

// Editor is the user's side of an edit.
type Editor struct {
	// Change lets the user change a text, under a file name by which their editor picks its syntax.
	// It returns the text as they left it, also with an error.
	Change func(name string, text []byte) ([]byte, error)
	// Retry shows why an edit could not be saved, and returns nil to open the editor again.
	Retry func(problem error) error
	// Dir is where an edit that cannot be saved is kept.
	Dir string
	// Resume, if set, is such an edit to start from. It is removed once it is not needed.
	Resume string
}

// draft is a plaintext, and the way to store another in its place.
type draft struct {
	path      string
	plaintext []byte
	seal      func(ctx context.Context, edited []byte) (atomicfile.Change, error)
	// sealBeside encrypts any text for the file's readers.
	sealBeside func(ctx context.Context, text []byte) ([]byte, error)
}

func (d draft) save(ctx context.Context, edited []byte) error {
	change, err := d.seal(ctx, edited)
	if err != nil {
		return err
	}
	return atomicfile.Update(change)
}

// Edit lets the user change an encrypted file, or create one, and reports whether they did.
// An edit that cannot be saved is kept, and the error says where.
func (k *Keeper) Edit(ctx context.Context, path string, editor Editor) (changed bool, err error) {
	d, err := k.draft(ctx, path)
	text := d.plaintext
	if err == nil && editor.Resume != "" {
		text, err = k.readKept(ctx, editor.Resume)
	}
	if err := cmp.Or(err, ctx.Err()); err != nil {
		return false, err
	}
	// An interrupt that was meant for the editor must not cancel the saving of its work.
	ctx = context.WithoutCancel(ctx)
	edited, err := d.editUntilSaved(ctx, text, editor)
	switch {
	case err == nil && editor.Resume != "":
		err = os.Remove(editor.Resume)
	case err != nil && !bytes.Equal(edited, text):
		return false, d.keep(ctx, editor.Dir, edited, err)
	}
	return err == nil && !bytes.Equal(edited, d.plaintext), err
}

// editUntilSaved returns the last text, also where it could not be saved.
func (d draft) editUntilSaved(ctx context.Context, text []byte, editor Editor) ([]byte, error) {
	for {
		var err error
		text, err = editor.Change(filepath.Base(d.path), text)
		if bytes.Equal(text, d.plaintext) || errors.Is(err, ErrInterrupted) {
			return text, err
		}
		if err == nil {
			err = d.save(ctx, text)
		}
		if err == nil {
			return text, nil
		}
		if err := editor.Retry(err); err != nil {
			return text, err
		}
	}
}

func (k *Keeper) draft(ctx context.Context, path string) (draft, error) {
	if raw, err := k.mapping(path); err != nil {
		return draft{}, err
	} else if raw != nil {
		return k.rawDraft(ctx, raw)
	}
	if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) {
		return k.newDraft(path)
	}
	d := draft{path: path}
	source, err := manifest.ReadFile(path)
	if err != nil {
		return d, err
	}
	opened, err := k.open(ctx, source)
	if err != nil {
		return d, err
	}
	_, layout, _ := k.rule(path) // see DecryptSource
	d.seal = func(_ context.Context, edited []byte) (atomicfile.Change, error) {
		content, err := sops.ParseToSeal(manifest.NewSource(path, nil), edited, opened.Format())
		if err != nil {
			return atomicfile.Change{}, err
		}
		data, err := opened.Replace(content, layout, k.AllowPlain...)
		return atomicfile.Change{Path: path, Old: source.Text, New: data}, err
	}
	d.sealBeside = func(_ context.Context, text []byte) ([]byte, error) { return opened.SealBeside(text) }
	d.plaintext, err = opened.Bytes(layout)
	return d, err
}

func (k *Keeper) newDraft(path string) (draft, error) {
	rule, _, err := k.ruleForNewFile(path)
	if err != nil {
		return draft{}, err
	}
	d := draft{path: path}
	d.seal = func(ctx context.Context, edited []byte) (atomicfile.Change, error) {
		change, err := k.encrypt(ctx, manifest.NewSource(path, edited), path, "")
		change.Old = []byte{}
		return change, err
	}
	d.sealBeside = func(ctx context.Context, text []byte) ([]byte, error) {
		return k.sealBinary(ctx, path, text, rule.Policy)
	}
	return d, nil
}

func (k *Keeper) rawDraft(ctx context.Context, raw *secret.RawFile) (draft, error) {
	d := draft{path: raw.PlaintextPath()}
	stored, err := raw.Read()
	if errors.Is(err, fs.ErrNotExist) {
		stored, err = []byte{}, nil
	} else if err == nil {
		d.plaintext, err = k.decryptRaw(ctx, raw)
	}
	d.seal = func(ctx context.Context, edited []byte) (atomicfile.Change, error) {
		change, err := k.encryptRaw(ctx, raw, edited)
		change.Old = stored
		return change, err
	}
	d.sealBeside = func(ctx context.Context, text []byte) ([]byte, error) {
		policy, err := raw.Policy()
		if err != nil {
			return nil, err
		}
		return k.sealBinary(ctx, d.path, text, policy)
	}
	return d, err
}

func (k *Keeper) sealBinary(ctx context.Context, path string, text []byte, policy sops.Policy) ([]byte, error) {
	return sops.Seal(ctx, k.Keys, sops.BinaryContent(manifest.NewSource(path, nil), text), policy, sops.Layout{})
}
