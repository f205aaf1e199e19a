// Package upkeep is the everyday work on encrypted files: encrypt, decrypt, edit, reseal, rekey and audit.
//
// Paths go in, and files are replaced, each in one step. SOPS files follow the nearest .sops.yaml,
// and raw KMS files their mapping.
package upkeep

import (
	"context"
	"sync"

	"landfall/internal/manifest"
	"landfall/internal/secret"
	"landfall/internal/secret/kms"
	"landfall/internal/secret/sops"
)

// Keeper works on encrypted files. Every path given to it is absolute.
type Keeper struct {
	Keys     *kms.Client
	Mappings *secret.Mappings
	Redactor *secret.Redactor
	// RulesFile, if set, is used for every file in place of the nearest .sops.yaml.
	RulesFile string
	// WorkingDir is where the search for rules starts again if there are none above a file.
	WorkingDir string
	// Fallback, if set, is the rule for a new file that has no rules above it.
	Fallback *sops.Rule
	// AllowPlain names keys that the user has declared to be no secret.
	AllowPlain []string
	// Notices receives the remarks on each rules file when it is first read.
	Notices func([]manifest.Note)

	mutex      sync.Mutex
	rulesByDir map[string]foundRules
}

// mapping returns the raw KMS file that has the path as its plaintext or its ciphertext, or nil.
func (k *Keeper) mapping(path string) (*secret.RawFile, error) {
	files, err := k.Mappings.Near(path)
	for i, file := range files {
		if ciphertext, _ := file.CiphertextPath(); path == ciphertext || path == file.PlaintextPath() {
			return &files[i], nil
		}
	}
	return nil, err
}

// Decrypt returns the plaintext of a SOPS file, or of a raw KMS file named by either of its paths.
func (k *Keeper) Decrypt(ctx context.Context, path string) ([]byte, error) {
	if raw, err := k.mapping(path); err != nil {
		return nil, err
	} else if raw != nil {
		return k.decryptRaw(ctx, raw)
	}
	source, err := manifest.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return k.DecryptSource(ctx, source)
}

// DecryptSource returns the plaintext of a SOPS text.
func (k *Keeper) DecryptSource(ctx context.Context, source *manifest.Source) ([]byte, error) {
	opened, err := k.open(ctx, source)
	if err != nil {
		return nil, err
	}
	// Rules give only the indentation here, so broken ones must not stand in the way.
	_, layout, _ := k.rule(source.Name)
	return opened.Bytes(layout)
}

func (k *Keeper) decryptRaw(ctx context.Context, raw *secret.RawFile) ([]byte, error) {
	plaintext, err := raw.Decrypt(ctx, k.Keys)
	k.Redactor.Add(string(plaintext))
	return plaintext, err
}

func (k *Keeper) open(ctx context.Context, source *manifest.Source) (*sops.Opened, error) {
	file, err := parseEncrypted(source)
	if err != nil {
		return nil, err
	}
	return k.openFile(ctx, file)
}

func parseEncrypted(source *manifest.Source) (*sops.File, error) {
	file, err := sops.Parse(source)
	if err != nil {
		return nil, err
	}
	if file == nil {
		return nil, manifest.Errorf(manifest.WholeFile(source.Name), "not a SOPS file").
			WithHint("encrypt a plain file with `landfall secret encrypt`; raw KMS ciphertext needs a mapping in .landfall.yaml or --kms-file")
	}
	return file, nil
}

func (k *Keeper) openFile(ctx context.Context, file *sops.File) (*sops.Opened, error) {
	opened, err := file.Open(ctx, k.Keys)
	if err == nil {
		k.Redactor.AddContent(opened.Content)
	}
	return opened, err
}
