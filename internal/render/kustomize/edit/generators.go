package edit

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/types"
)

// A Generator names an entry of configMapGenerator or secretGenerator, and says what to change in it.
type Generator struct {
	Field, Name, Namespace string

	Literals, Files []string
	EnvFile         string
	Behavior, Type  string
	NoHash          bool
	NewNamespace    string
}

const secretGenerator = "secretGenerator"

func (g Generator) names(entry types.GeneratorArgs) bool {
	return entry.Name == g.Name && cmp.Or(entry.Namespace, "default") == cmp.Or(g.Namespace, "default")
}

func (g Generator) namesSecret(entry types.SecretArgs) bool { return g.names(entry.GeneratorArgs) }

func (g Generator) namesConfigMap(entry types.ConfigMapArgs) bool {
	return g.names(entry.GeneratorArgs)
}

// generator returns the entry that g names, or nil.
func (f *File) generator(g Generator) *types.GeneratorArgs {
	if g.Field == secretGenerator {
		if i := slices.IndexFunc(f.fields.SecretGenerator, g.namesSecret); i >= 0 {
			return &f.fields.SecretGenerator[i].GeneratorArgs
		}
	} else if i := slices.IndexFunc(f.fields.ConfigMapGenerator, g.namesConfigMap); i >= 0 {
		return &f.fields.ConfigMapGenerator[i].GeneratorArgs
	}
	return nil
}

// AddGenerator adds an entry, or adds sources to the one of that name.
func (f *File) AddGenerator(g Generator) error {
	files, err := g.checkedFiles()
	if err != nil {
		return err
	}
	switch empty := (types.GeneratorArgs{Name: g.Name, Namespace: g.Namespace}); {
	case f.generator(g) != nil:
	case g.Field == secretGenerator:
		f.fields.SecretGenerator = append(f.fields.SecretGenerator, types.SecretArgs{GeneratorArgs: empty, Type: g.Type})
	default:
		f.fields.ConfigMapGenerator = append(f.fields.ConfigMapGenerator, types.ConfigMapArgs{GeneratorArgs: empty})
	}
	entry := f.generator(g)
	entry.LiteralSources = append(entry.LiteralSources, g.Literals...)
	entry.FileSources = append(entry.FileSources, files...)
	if g.EnvFile != "" {
		entry.EnvSources = append(entry.EnvSources, g.EnvFile)
	}
	entry.Behavior = cmp.Or(g.Behavior, entry.Behavior)
	if g.NoHash {
		entry.Options = types.MergeGlobalOptionsIntoLocal(entry.Options, &types.GeneratorOptions{DisableNameSuffixHash: true})
	}
	entry.Options = types.MergeGlobalOptionsIntoLocal(entry.Options, f.fields.GeneratorOptions)
	return distinctKeys(entry)
}

// checkedFiles checks the sources, and returns the files that their patterns match.
func (g Generator) checkedFiles() ([]string, error) {
	switch {
	case (g.EnvFile == "") == (len(g.Literals)+len(g.Files) == 0):
		return nil, errors.New("give either --from-env-file, or --from-literal and --from-file")
	case !slices.Contains([]string{"", "create", "merge", "replace"}, g.Behavior):
		return nil, fmt.Errorf("--behavior takes create, merge or replace, not %q", g.Behavior)
	case slices.ContainsFunc(g.Literals, func(literal string) bool { return strings.Index(literal, "=") < 1 }):
		return nil, errors.New("--from-literal takes KEY=VALUE") // the text may be a secret
	case g.EnvFile != "":
		_, err := os.Stat(g.EnvFile)
		return nil, err
	}
	var files []string
	for _, source := range g.Files {
		key, pattern := "", source
		if before, after, named := strings.Cut(source, "="); named {
			key, pattern = before+"=", after
		}
		paths, err := glob(pattern)
		if err != nil {
			return nil, err
		}
		for _, path := range paths {
			files = append(files, key+path)
		}
	}
	return files, nil
}

func distinctKeys(entry *types.GeneratorArgs) error {
	seen := map[string]bool{}
	for _, source := range slices.Concat(entry.LiteralSources, entry.FileSources) {
		key, _, named := strings.Cut(source, "=")
		if !named {
			key = filepath.Base(key)
		}
		if seen[key] {
			return fmt.Errorf("%s has the key %s already; change it with `kustomize edit set`", entry.Name, key)
		}
		seen[key] = true
	}
	return nil
}

// SetGenerator gives new values to literals that an entry has, or moves it to another namespace.
func (f *File) SetGenerator(g Generator) error {
	entry := f.generator(g)
	if entry == nil {
		return g.absent()
	} else if len(g.Literals) == 0 && g.NewNamespace == "" {
		return errors.New("give --from-literal or --new-namespace")
	}
	for _, literal := range g.Literals {
		key, _, valid := strings.Cut(literal, "=")
		if !valid {
			return errors.New("--from-literal takes KEY=VALUE")
		}
		i := slices.IndexFunc(entry.LiteralSources, func(old string) bool { return strings.HasPrefix(old, key+"=") })
		if i < 0 {
			return fmt.Errorf("%s has no literal %s; add it with `kustomize edit add`", g.Name, key)
		}
		entry.LiteralSources[i] = literal
	}
	entry.Namespace = cmp.Or(g.NewNamespace, entry.Namespace)
	return nil
}

// RemoveGenerator removes an entry.
func (f *File) RemoveGenerator(g Generator) error {
	switch {
	case f.generator(g) == nil:
		return g.absent()
	case g.Field == secretGenerator:
		f.fields.SecretGenerator = slices.DeleteFunc(f.fields.SecretGenerator, g.namesSecret)
	default:
		f.fields.ConfigMapGenerator = slices.DeleteFunc(f.fields.ConfigMapGenerator, g.namesConfigMap)
	}
	return nil
}

func (g Generator) absent() error {
	return fmt.Errorf("%s has no entry %s in namespace %s", g.Field, g.Name, cmp.Or(g.Namespace, "default"))
}
