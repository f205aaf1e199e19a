package upkeep

import (
	"context"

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

const newDataKey = "use a new data key"

// Rekey brings the encrypted files at or under the paths in line with their rules. A file that
// loses a reader gets a new data key. One file's failure does not stop the others.
func (k *Keeper) Rekey(ctx context.Context, paths []string, options RekeyOptions) ([]Rekeyed, error) {
	return eachFile(ctx, paths, func(path string) *Rekeyed {
		if raw, err := k.mapping(path); err != nil {
			return &Rekeyed{Path: path, Err: err}
		} else if raw != nil {
			if path == raw.PlaintextPath() {
				return nil
			}
			return k.rekeyRaw(ctx, path, raw, options)
		}
		source, err := manifest.ReadFile(path)
		if err != nil {
			return &Rekeyed{Path: path, Err: err}
		}
		file, err := sops.Parse(source)
		if file == nil && err == nil {
			return nil
		}
		result := &Rekeyed{Path: path, Err: err}
		if err == nil {
			result.Changes, result.Err = k.rekeyFile(ctx, source, file, options)
		}
		return result
	})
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
		drift.Changes = append(drift.Changes, newDataKey)
	}
	if len(drift.Changes) == 0 || options.DryRun {
		return drift.Changes, nil
	}
	opened, err := k.openFile(ctx, file)
	if err != nil {
		return nil, err
	}
	data, err := opened.Rekey(ctx, k.Keys, rule.Policy, rotate, layout)
	if err != nil {
		return nil, err
	}
	return drift.Changes, Write{Path: source.Name, Data: data, replaces: source.Text}.Commit()
}

func (k *Keeper) rekeyRaw(ctx context.Context, path string, raw *secret.RawFile, options RekeyOptions) *Rekeyed {
	result := &Rekeyed{Path: path}
	if !options.Rotate {
		return result
	}
	if result.Changes = []string{"use the key's newest version"}; options.DryRun {
		return result
	}
	d, err := k.rawDraft(ctx, ctx, raw)
	var write Write
	if err == nil {
		write, err = d.seal(d.plaintext)
	}
	if err == nil {
		err = write.Commit()
	}
	result.Err = err
	return result
}
