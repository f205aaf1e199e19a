package upkeep

import (
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"

	"landfall/internal/manifest"
	"landfall/internal/secret/sops"
)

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
	if found == (foundRules{}) {
		found = k.rulesAbove(k.WorkingDir)
	}
	return found.rules, found.err
}

func (k *Keeper) rulesAbove(dir string) foundRules {
	found, known := k.rulesByDir[dir]
	if known {
		return found
	}
	source, err := manifest.ReadFile(cmp.Or(k.RulesFile, filepath.Join(dir, sops.RulesName)))
	switch {
	case err == nil:
		found.rules, found.err = sops.ParseRules(source)
		if found.err == nil {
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

// ruleForNewFile is requireRule, with the Fallback where there are no rules.
func (k *Keeper) ruleForNewFile(path string) (*sops.Rule, sops.Layout, error) {
	if rules, err := k.rules(path); rules == nil && err == nil && k.Fallback != nil {
		return k.Fallback, sops.Layout{}, nil
	}
	return k.requireRule(path)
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
		return nil, layout, manifest.Errorf(manifest.WholeFile(path), "no creation rule of %s matches this file", sops.RulesName).
			WithHint("add a rule; its path_regex is matched against the path from the folder of %s", sops.RulesName)
	}
	return nil, layout, manifest.Errorf(manifest.WholeFile(path), "there is no %s in this file's folder or above it", sops.RulesName).
		WithHint("create one, by exactly that name, with `creation_rules: [{age: YOUR-RECIPIENT}]`")
}
