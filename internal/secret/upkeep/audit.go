package upkeep

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"landfall/internal/manifest"
	"landfall/internal/secret/sops"
)

// State is how a file is stored.
type State string

// The states of an audited file.
const (
	StateSOPS    State = "sops"
	StateRawKMS  State = "raw-kms"
	StatePlain   State = "plain"
	StateDamaged State = "damaged"
)

// Audited is what can be said, without a key, of a file that is encrypted or should be.
type Audited struct {
	Path  string `json:"path"`
	State State  `json:"state"`
	// Readers are the keys, by group. A reader needs one key from each of Threshold groups.
	Readers   [][]string `json:"readers,omitempty"`
	Threshold int        `json:"threshold,omitempty"`
	// Decrypted says that the MAC was checked, and the file searched for copies of its secrets.
	Decrypted bool     `json:"decrypted"`
	Problems  []string `json:"problems,omitempty"`
}

// Audit examines the files at or under the paths. Unless it is to decrypt, it uses no key and calls no service.
func (k *Keeper) Audit(ctx context.Context, paths []string, decrypt bool) ([]Audited, error) {
	files, err := eachFile(ctx, paths, func(path string) *Audited { return k.auditFile(ctx, path, decrypt) })
	return files, cmp.Or(err, k.brokenRules())
}

func (k *Keeper) auditFile(ctx context.Context, path string, decrypt bool) *Audited {
	mappings, err := k.Mappings.Near(path)
	if err != nil && strings.HasPrefix(filepath.Base(path), ".landfall.") {
		return &Audited{Path: path, State: StateDamaged, Problems: []string{err.Error()}}
	}
	for _, raw := range mappings {
		if path == raw.PlaintextPath() {
			return &Audited{Path: path, State: StatePlain, Problems: []string{"it is the plaintext of " + raw.Ciphertext + "; remove it"}}
		}
		if raw.MayStore(path) {
			return &Audited{Path: path, State: StateRawKMS, Readers: [][]string{{raw.Key}}, Threshold: 1}
		}
	}
	source, err := manifest.ReadFile(path)
	var file *sops.File
	if err == nil {
		file, err = sops.Parse(source)
	}
	var audited *Audited
	switch {
	case err != nil:
	case file != nil:
		audited, err = k.auditEncrypted(ctx, path, file, decrypt)
	default:
		audited, err = k.auditPlain(source)
	}
	if fault, ok := errors.AsType[*manifest.Error](err); ok && fault.At.File() == path {
		err = errors.New(fault.Message)
	}
	if err != nil {
		return &Audited{Path: path, State: StateDamaged, Problems: []string{err.Error()}}
	}
	return audited
}

func (k *Keeper) auditEncrypted(ctx context.Context, path string, file *sops.File, decrypt bool) (*Audited, error) {
	policy, err := file.Policy()
	if err != nil {
		return nil, err
	}
	audited := &Audited{Path: path, State: StateSOPS, Threshold: policy.Threshold}
	for _, group := range policy.Groups {
		var readers []string
		for _, key := range group {
			readers = append(readers, key.String())
		}
		audited.Readers = append(audited.Readers, readers)
	}
	if plain := slices.Concat(file.Content().Exposed(policy.Scope), file.Content().Unsealed(policy.Scope)); len(plain) > 0 {
		audited.Problems = append(audited.Problems, "not encrypted: "+sops.SomeOf(plain))
	}
	refusals := file.Refusals
	if decrypt {
		if opened, err := k.openFile(ctx, file); err != nil {
			audited.Problems = append(audited.Problems, problemOf(err))
		} else {
			refusals, audited.Decrypted = opened.Refusals, true
		}
	}
	audited.note("", refusals(policy, k.AllowPlain...))
	rules, err := k.rules(path)
	if rules == nil {
		return audited, err
	}
	rule := rules.For(path)
	if rule == nil {
		audited.Problems = append(audited.Problems, "no creation rule matches it")
		return audited, nil
	}
	for _, change := range policy.DriftFrom(rule.Policy, file.Content().Format()).Changes {
		audited.Problems = append(audited.Problems, "differs from its rule; rekey would "+change)
	}
	if rule.Scope != policy.Scope {
		audited.note("rekey would refuse it: ", refusals(rule.Policy, k.AllowPlain...))
	}
	return audited, nil
}

func (a *Audited) note(prefix string, refusals []error) {
	for _, refusal := range refusals {
		if problem := problemOf(refusal); !slices.Contains(a.Problems, problem) {
			a.Problems = append(a.Problems, prefix+problem)
		}
	}
}

// auditPlain returns nil for a file that may well be plain.
func (k *Keeper) auditPlain(source *manifest.Source) (*Audited, error) {
	rule, _, err := k.rule(source.Name)
	format := sops.FormatOf(source.Name)
	claimed := rule != nil && rule.Paths != nil && filepath.Base(source.Name) != sops.RulesName
	if err != nil || !claimed && (format == sops.Binary || !bytes.Contains(source.Text, []byte("Secret"))) {
		return nil, err
	}
	content, err := sops.ParsePlain(source, source.Text, format)
	if err != nil {
		return nil, nil //nolint:nilerr // a template, say: nothing that could be encrypted as it stands
	}
	audited := &Audited{Path: source.Name, State: StatePlain}
	switch values := content.SecretValues(); {
	case len(values) > 0:
		audited.Problems = []string{"a Secret's values are not encrypted: " + sops.SomeOf(values)}
	case claimed && content.Covers(rule.For(format).Scope) && (k.singlesOut(rule, source.Name) || !content.HoldsObjects()):
		audited.Problems = []string{fmt.Sprintf("not encrypted, although it matches path_regex %s", rule.Paths)}
	default:
		return nil, nil
	}
	if _, err := sops.ParseToSeal(source, source.Text, format); err != nil {
		audited.note("encrypt would refuse it: ", []error{err})
	}
	if rule != nil {
		audited.note("encrypt would refuse it: ", content.Refusals(rule.Policy, k.AllowPlain...))
	}
	return audited, nil
}

// singlesOut reports whether a rule picks a file by its name. A rule for a whole folder or ending
// is commonly written to cover ordinary manifests too, which nobody means to encrypt.
func (k *Keeper) singlesOut(rule *sops.Rule, path string) bool {
	ordinary, _, _ := k.rule(filepath.Join(filepath.Dir(path), "kustomization"+filepath.Ext(path)))
	return ordinary != rule
}

// problemOf words an error about a file without its path, and with its remedy.
func problemOf(err error) string {
	if fault, ok := errors.AsType[*manifest.Error](err); ok {
		return strings.TrimSuffix(fault.Message+"; "+fault.Hint, "; ")
	}
	return err.Error()
}
