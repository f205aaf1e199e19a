package upkeep

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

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
	seal      func(edited []byte) (Write, error)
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
		changed, err = d.editOnce(scratch, editor)
		if err == nil || !changed {
			return changed, errors.Join(err, os.RemoveAll(dir))
		}
		if !editor.Retry(err) {
			return false, keptAt(scratch, path, err)
		}
	}
}

// editOnce reports a change also where it could not be saved.
func (d draft) editOnce(scratch string, editor Editor) (changed bool, err error) {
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
	write, err := d.seal(edited)
	if err != nil {
		return true, err
	}
	return true, write.Commit()
}

func keptAt(scratch, path string, cause error) error {
	fault, ok := errors.AsType[*manifest.Error](cause)
	if !ok {
		fault = manifest.Errorf(wholeFile(path), "%v", cause)
	}
	return fault.WithNote(manifest.Position{}, "nothing was saved; your edit is kept, in plaintext, in %s", scratch).
		WithNote(manifest.Position{}, "save it with `landfall secret encrypt %s -o %s`, and then remove its folder", scratch, path)
}

func (k *Keeper) draft(ctx context.Context, path string) (draft, error) {
	// An interrupt that was meant for the editor must not cancel the saving of its work.
	saving := context.WithoutCancel(ctx)
	if raw, err := k.mapping(path); err != nil {
		return draft{}, err
	} else if raw != nil {
		return k.rawDraft(ctx, saving, raw)
	}
	d := draft{name: filepath.Base(path)}
	if !exists(path) {
		d.seal = func(edited []byte) (Write, error) {
			write, err := k.Encrypt(saving, manifest.NewSource(path, edited), path, "")
			write.replaces = []byte{}
			return write, err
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
	d.seal = func(edited []byte) (Write, error) {
		content, err := sops.ParsePlain(manifest.NewSource(path, nil), edited, opened.Format())
		if err != nil {
			return Write{}, err
		}
		data, err := opened.Replace(content, layout)
		return Write{Path: path, Data: data, replaces: source.Text}, err
	}
	d.plaintext, err = opened.Bytes(layout)
	return d, err
}

func (k *Keeper) rawDraft(ctx, saving context.Context, raw *secret.RawFile) (draft, error) {
	d := draft{name: filepath.Base(raw.PlaintextPath())}
	stored, err := raw.Read()
	if errors.Is(err, fs.ErrNotExist) {
		stored, err = []byte{}, nil
	} else if err == nil {
		d.plaintext, err = k.decryptRaw(ctx, raw)
	}
	d.seal = func(edited []byte) (Write, error) {
		write, err := k.encryptRaw(saving, raw, edited)
		write.replaces = stored
		return write, err
	}
	return d, err
}
