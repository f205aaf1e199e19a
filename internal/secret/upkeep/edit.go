package upkeep

import (
	"bytes"
	"context"
	"errors"
	"fmt"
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
	// Dir is where the plaintext lies while it is edited. It should be backed by memory.
	Dir string
	// Open lets the user change a file, and returns when they have finished.
	Open func(path string) error
	// Retry shows why an edit could not be saved, and reports whether to open the editor again.
	Retry func(problem error) bool
}

// draft is a plaintext, and the way to store another in its place.
type draft struct {
	name      string // the editor picks its syntax by this
	plaintext []byte
	seal      func(ctx context.Context, edited []byte) (atomicfile.Change, error)
}

func (d draft) save(ctx context.Context, edited []byte) error {
	change, err := d.seal(ctx, edited)
	if err != nil {
		return err
	}
	return atomicfile.Update(change)
}

// Edit lets the user change an encrypted file, or create one, and reports whether they did.
// An edit that cannot be saved stays in the editor's folder, and the error says where.
func (k *Keeper) Edit(ctx context.Context, path string, editor Editor) (changed bool, err error) {
	d, err := k.draft(ctx, path)
	if err != nil {
		return false, err
	}
	dir, err := os.MkdirTemp(editor.Dir, "landfall-edit-")
	if err != nil {
		return false, fmt.Errorf("making a folder for the editor: %w", err)
	}
	scratch := filepath.Join(dir, d.name)
	if err := os.WriteFile(scratch, d.plaintext, 0o600); err != nil {
		return false, errors.Join(err, os.RemoveAll(dir))
	}
	for {
		changed, err = d.editOnce(ctx, scratch, editor)
		if err == nil || !changed {
			return changed, errors.Join(err, os.RemoveAll(dir))
		}
		if !editor.Retry(err) {
			return false, keptAt(scratch, path, err)
		}
	}
}

// editOnce reports a change also where it could not be saved.
func (d draft) editOnce(ctx context.Context, scratch string, editor Editor) (changed bool, err error) {
	editorErr := editor.Open(scratch)
	edited, err := os.ReadFile(scratch)
	if err != nil {
		return !errors.Is(err, fs.ErrNotExist), err
	}
	changed = !bytes.Equal(edited, d.plaintext)
	if editorErr != nil {
		return changed, fmt.Errorf("the editor failed: %w", editorErr)
	}
	if !changed {
		return false, nil
	}
	// An interrupt that was meant for the editor must not cancel the saving of its work.
	return true, d.save(context.WithoutCancel(ctx), edited)
}

func keptAt(scratch, path string, cause error) error {
	fault, ok := errors.AsType[*manifest.Error](cause)
	if !ok {
		fault = manifest.Errorf(manifest.Position{}, "%v", cause)
	}
	return fault.WithNote(manifest.Position{}, "nothing was saved; your edit is kept, in plaintext, in %s", scratch).
		WithNote(manifest.Position{}, "save it with `landfall secret encrypt %s -o %s`, and then remove its folder", scratch, path)
}

func (k *Keeper) draft(ctx context.Context, path string) (draft, error) {
	if raw, err := k.mapping(path); err != nil {
		return draft{}, err
	} else if raw != nil {
		return k.rawDraft(ctx, raw)
	}
	d := draft{name: filepath.Base(path)}
	if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) {
		d.seal = func(ctx context.Context, edited []byte) (atomicfile.Change, error) {
			change, err := k.encrypt(ctx, manifest.NewSource(path, edited), path, "")
			change.Old = []byte{}
			return change, err
		}
		_, _, err := k.requireRule(path)
		return d, err
	}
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
		data, err := opened.Replace(content, layout)
		return atomicfile.Change{Path: path, Old: source.Text, New: data}, err
	}
	d.plaintext, err = opened.Bytes(layout)
	return d, err
}

func (k *Keeper) rawDraft(ctx context.Context, raw *secret.RawFile) (draft, error) {
	d := draft{name: filepath.Base(raw.PlaintextPath())}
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
	return d, err
}
