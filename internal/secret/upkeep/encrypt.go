package upkeep

import (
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

// Plain is a plaintext that is to be encrypted.
type Plain struct {
	Source *manifest.Source
	// Path is where the result belongs. It picks the rule and, unless one is given, the format.
	Path   string
	Format sops.Format
}

// Encrypt returns the changes that store the plaintexts, in their order. For a mapped path the
// change is to the ciphertext's file.
func (k *Keeper) Encrypt(ctx context.Context, files []Plain) ([]atomicfile.Change, error) {
	changes := make([]atomicfile.Change, len(files))
	return changes, sideBySide(ctx, len(files), func(i int) (err error) {
		changes[i], err = k.encrypt(ctx, files[i].Source, files[i].Path, files[i].Format)
		return err
	})
}

func (k *Keeper) encrypt(ctx context.Context, plain *manifest.Source, path string, format sops.Format) (atomicfile.Change, error) {
	if raw, err := k.mapping(path); err != nil {
		return atomicfile.Change{}, err
	} else if raw != nil {
		if ciphertext, _ := raw.CiphertextPath(); plain.Name == ciphertext {
			return atomicfile.Change{}, manifest.Errorf(manifest.WholeFile(path), "this is the ciphertext of %s", raw.Plaintext).
				WithHint("change it with `landfall secret edit`")
		}
		return k.encryptRaw(ctx, raw, plain.Text)
	}
	// With its text left out of the source, no error can show a line of the plaintext.
	hidden := manifest.NewSource(plain.Name, nil)
	if file, err := sops.Parse(plain); file != nil || err != nil {
		return atomicfile.Change{}, manifest.Errorf(hidden.At(0, 0), "the file is encrypted already, or holds values that are").
			WithHint("change it with `landfall secret edit`, or its readers with `landfall secret rekey`")
	}
	if filepath.Base(path) == sops.RulesName { // which a rule for *.sops.yaml matches
		return atomicfile.Change{}, manifest.Errorf(manifest.WholeFile(path), "the rules must stay readable").WithHint("leave this file out")
	}
	rule, layout, err := k.ruleForNewFile(path)
	if err != nil {
		return atomicfile.Change{}, err
	}
	content, err := sops.ParseToSeal(hidden, plain.Text, cmp.Or(format, sops.FormatOf(path)))
	if err != nil {
		return atomicfile.Change{}, err
	}
	if replaced := storedAt(path); replaced != nil {
		if err := replaced.CheckSuccessor(content, rule.Policy, k.AllowPlain...); err != nil {
			return atomicfile.Change{}, err
		}
	}
	data, err := sops.Seal(ctx, k.Keys, content, rule.Policy, layout, k.AllowPlain...)
	change := atomicfile.Change{Path: path, New: data}
	if plain.Name == path {
		change.Old = plain.Text
	}
	return change, err
}

// storedAt returns the SOPS file at a path, or nil if there is none that can be read.
func storedAt(path string) *sops.File {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	source, err := manifest.ReadFile(path)
	if err != nil {
		return nil
	}
	file, _ := sops.Parse(source)
	return file
}

func (k *Keeper) encryptRaw(ctx context.Context, raw *secret.RawFile, plaintext []byte) (atomicfile.Change, error) {
	k.Redactor.Add(string(plaintext))
	path, err := raw.CiphertextPath()
	if err != nil {
		return atomicfile.Change{}, err
	}
	stored, err := raw.Read()
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return atomicfile.Change{}, err
	}
	data, err := raw.Encrypt(ctx, k.Keys, plaintext, stored)
	return atomicfile.Change{Path: path, Old: stored, New: data}, err
}
