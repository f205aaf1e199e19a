package upkeep

import (
	"cmp"
	"context"
	"errors"

	"landfall/internal/atomicfile"
	"landfall/internal/manifest"
	"landfall/internal/secret"
	"landfall/internal/secret/sops"
)

// RekeyOptions adjust Rekey.
type RekeyOptions struct {
	// Rotate gives every file a new data key, and encrypts raw KMS files with their key's newest version.
	Rotate bool
	// DryRun only says what would change. It needs no key.
	DryRun bool
}

// Rekeyed is the outcome for one encrypted file.
type Rekeyed struct {
	Path    string
	Changes []string // none if the file was in line
	Err     error    // the file is as it was
}

// Rekey brings the encrypted files at or under the paths in line with their rules. A file that
// loses a reader gets a new data key. One file's failure does not stop the others.
func (k *Keeper) Rekey(ctx context.Context, paths []string, options RekeyOptions) ([]Rekeyed, error) {
	return eachFile(ctx, paths, func(path string) *Rekeyed {
		changes, err := k.rekeyPath(ctx, path, options)
		if errors.Is(err, errNotEncrypted) {
			return nil
		}
		return &Rekeyed{Path: path, Changes: changes, Err: err}
	})
}

var errNotEncrypted = errors.New("not encrypted")

func (k *Keeper) rekeyPath(ctx context.Context, path string, options RekeyOptions) (changes []string, err error) {
	switch raw, err := k.mapping(path); {
	case err != nil:
		return nil, err
	case raw != nil && path == raw.PlaintextPath():
		return nil, errNotEncrypted
	case raw != nil:
		return k.rekeyRaw(ctx, raw, options)
	}
	source, err := manifest.ReadFile(path)
	if err != nil {
		return nil, err
	}
	file, err := sops.Parse(source)
	if file == nil {
		return nil, cmp.Or(err, errNotEncrypted)
	}
	return k.rekeyFile(ctx, source, file, options)
}

func (k *Keeper) rekeyFile(ctx context.Context, source *manifest.Source, file *sops.File, options RekeyOptions) ([]string, error) {
	policy, err := file.Policy()
	if err != nil {
		return nil, err
	}
	rule, layout, err := k.requireRule(source.Name)
	if err != nil {
		return nil, err
	}
	drift := policy.DriftFrom(rule.Policy, file.Content().Format())
	rotate := options.Rotate || drift.Revokes
	if rotate {
		drift.Changes = append(drift.Changes, "use a new data key")
	}
	if len(drift.Changes) == 0 {
		return nil, nil
	}
	if options.DryRun {
		return drift.Changes, cmp.Or(file.Refusals(rule.Policy, k.AllowPlain...)...)
	}
	opened, err := k.openFile(ctx, file)
	if err != nil {
		return nil, err
	}
	data, err := opened.Rekey(ctx, k.Keys, rule.Policy, rotate, layout, k.AllowPlain...)
	if err != nil {
		return nil, err
	}
	return drift.Changes, atomicfile.Update(atomicfile.Change{Path: source.Name, Old: source.Text, New: data})
}

func (k *Keeper) rekeyRaw(ctx context.Context, raw *secret.RawFile, options RekeyOptions) ([]string, error) {
	if !options.Rotate {
		return nil, nil
	}
	changes := []string{"use the key's newest version"}
	if options.DryRun {
		return changes, nil
	}
	d, err := k.rawDraft(ctx, raw)
	if err != nil {
		return nil, err
	}
	return changes, d.save(ctx, d.plaintext)
}
