package upkeep

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"path/filepath"

	"landfall/internal/manifest"
	"landfall/internal/secret"
	"landfall/internal/secret/sops"
)

// Encrypt encrypts a plaintext for a path, and returns the write that stores it. The path picks the
// rule and, unless one is given, the format. For a mapped path the write is to the ciphertext's.
func (k *Keeper) Encrypt(ctx context.Context, plain *manifest.Source, path string, format sops.Format) (Write, error) {
	if raw, err := k.mapping(path); err != nil {
		return Write{}, err
	} else if raw != nil {
		if ciphertext, _ := raw.CiphertextPath(); plain.Name == ciphertext {
			return Write{}, manifest.Errorf(wholeFile(path), "this is the ciphertext of %s", raw.Plaintext).
				WithHint("change it with `landfall secret edit`")
		}
		return k.encryptRaw(ctx, raw, plain.Text)
	}
	// With its text left out of the source, no error can show a line of the plaintext.
	hidden := manifest.NewSource(plain.Name, nil)
	if file, err := sops.Parse(plain); file != nil || err != nil {
		return Write{}, manifest.Errorf(hidden.At(0, 0), "the file is encrypted already, or holds values that are").
			WithHint("change it with `landfall secret edit`, or its readers with `landfall secret rekey`")
	}
	if filepath.Base(path) == sops.RulesName { // which a rule for *.sops.yaml matches
		return Write{}, manifest.Errorf(wholeFile(path), "the rules must stay readable").WithHint("leave this file out")
	}
	rule, layout, err := k.requireRule(path)
	if err != nil {
		return Write{}, err
	}
	content, err := sops.ParsePlain(hidden, plain.Text, cmp.Or(format, sops.FormatOf(path)))
	if err != nil {
		return Write{}, err
	}
	data, err := sops.Seal(ctx, k.Keys, content, rule.Policy, layout)
	write := Write{Path: path, Data: data}
	if plain.Name == path {
		write.replaces = plain.Text
	}
	return write, err
}

func (k *Keeper) encryptRaw(ctx context.Context, raw *secret.RawFile, plaintext []byte) (Write, error) {
	k.Redactor.Add(string(plaintext))
	path, err := raw.CiphertextPath()
	if err != nil {
		return Write{}, err
	}
	stored, err := raw.Read()
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return Write{}, err
	}
	data, err := raw.Encrypt(ctx, k.Keys, plaintext, stored)
	return Write{Path: path, Data: data, replaces: stored}, err
}
