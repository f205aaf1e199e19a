// Package upkeep is the everyday work on encrypted files: encrypt, decrypt, edit, rekey and audit.
//
// Paths go in, and files are replaced, each in one step. SOPS files follow the nearest .sops.yaml,
// and raw KMS files their mapping.
package upkeep

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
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
	// Notices, if set, receives the remarks on each rules file when it is first read.
	Notices func([]manifest.Note)

	mutex      sync.Mutex
	rulesByDir map[string]foundRules
}

type foundRules struct {
	rules *sops.Rules // nil if there are none
	err   error
}

// rules returns the rules for a file, or nil.
func (k *Keeper) rules(path string) (*sops.Rules, error) {
	k.mutex.Lock()
	defer k.mutex.Unlock()
	if k.rulesByDir == nil {
		k.rulesByDir = map[string]foundRules{}
	}
	if k.RulesFile != "" {
		path = k.RulesFile
	}
	found := k.rulesAbove(filepath.Dir(path))
	if found == (foundRules{}) && k.WorkingDir != "" {
		found = k.rulesAbove(k.WorkingDir)
	}
	return found.rules, found.err
}

func (k *Keeper) rulesAbove(dir string) foundRules {
	found, known := k.rulesByDir[dir]
	if known {
		return found
	}
	path := k.RulesFile
	if path == "" {
		path = filepath.Join(dir, sops.RulesName)
	}
	source, err := manifest.ReadFile(path)
	switch {
	case err == nil:
		if found.rules, found.err = sops.ParseRules(source); found.err == nil && k.Notices != nil {
			k.Notices(found.rules.Notices)
		}
	case k.RulesFile != "" || !errors.Is(err, fs.ErrNotExist):
		found.err = err
	case dir != filepath.Dir(dir):
		found = k.rulesAbove(filepath.Dir(dir))
	}
	k.rulesByDir[dir] = found
	return found
}

// brokenRules returns the error of a rules file that could not be read so far, if there is one.
func (k *Keeper) brokenRules() error {
	k.mutex.Lock()
	defer k.mutex.Unlock()
	for _, dir := range slices.Sorted(maps.Keys(k.rulesByDir)) {
		if err := k.rulesByDir[dir].err; err != nil {
			return err
		}
	}
	return nil
}

// rule returns the rule for a file, or nil, and the layout in which to write it.
func (k *Keeper) rule(path string) (*sops.Rule, sops.Layout, error) {
	rules, err := k.rules(path)
	if rules == nil {
		return nil, sops.Layout{}, err
	}
	return rules.For(path), rules.Layout, nil
}

// requireRule is rule for a file that is to be encrypted under it.
func (k *Keeper) requireRule(path string) (*sops.Rule, sops.Layout, error) {
	rule, layout, err := k.rule(path)
	if err != nil {
		return nil, layout, err
	}
	if rule != nil {
		return rule, layout, rule.Usable()
	}
	if rules, _ := k.rules(path); rules != nil {
		return nil, layout, manifest.Errorf(wholeFile(path), "no creation rule of %s matches this file", sops.RulesName).
			WithHint("add a rule; its path_regex is matched against the path from the folder of %s", sops.RulesName)
	}
	return nil, layout, manifest.Errorf(wholeFile(path), "there is no %s in this file's folder or above it", sops.RulesName).
		WithHint("create one, by exactly that name, with `creation_rules: [{age: YOUR-RECIPIENT}]`")
}

// wholeFile is a position in a file of which no line may be shown.
func wholeFile(path string) manifest.Position { return manifest.NewSource(path, nil).At(0, 0) }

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
	file, err := sops.Parse(source)
	if err != nil {
		return nil, err
	}
	if file == nil {
		return nil, manifest.Errorf(wholeFile(source.Name), "not a SOPS file").
			WithHint("encrypt a plain file with `landfall secret encrypt`; raw KMS ciphertext needs a mapping in .landfall.yaml or --kms-file")
	}
	return k.openFile(ctx, file)
}

func (k *Keeper) openFile(ctx context.Context, file *sops.File) (*sops.Opened, error) {
	opened, err := file.Open(ctx, k.Keys)
	if err == nil {
		k.Redactor.AddContent(opened.Content)
	}
	return opened, err
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
