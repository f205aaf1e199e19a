package edit

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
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

func (g Generator) names(item any) bool {
	entry, _ := item.(object)
	namespace, _ := entry["namespace"].(string)
	return entry["name"] == g.Name && cmp.Or(namespace, "default") == cmp.Or(g.Namespace, "default")
}

func (f *File) generator(g Generator) object {
	entries := listIn(f.fields, g.Field)
	if i := slices.IndexFunc(entries, g.names); i >= 0 {
		return entries[i].(object)
	}
	return nil
}

// AddGenerator adds an entry, or adds sources to the one of that name.
func (f *File) AddGenerator(g Generator) error {
	files, err := g.checkedFiles()
	if err != nil {
		return err
	}
	entry := f.generator(g)
	if entry == nil {
		entry = compact(object{"name": g.Name, "namespace": g.Namespace, "type": g.Type})
		appendTo(f.fields, g.Field, entry)
	}
	appendTo(entry, "literals", g.Literals...)
	appendTo(entry, "files", files...)
	if g.EnvFile != "" {
		appendTo(entry, "envs", g.EnvFile)
	}
	if g.Behavior != "" {
		entry["behavior"] = g.Behavior
	}
	if g.NoHash {
		mapIn(entry, "options")["disableNameSuffixHash"] = true
	}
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

func distinctKeys(entry object) error {
	seen := map[string]bool{}
	for _, source := range slices.Concat(listIn(entry, "literals"), listIn(entry, "files")) {
		key, _, named := strings.Cut(fmt.Sprint(source), "=")
		if !named {
			key = filepath.Base(key)
		}
		if seen[key] {
			return fmt.Errorf("%s has the key %s already; change it with `kustomize edit set`", entry["name"], key)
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
	literals := listIn(entry, "literals")
	for _, literal := range g.Literals {
		key, _, valid := strings.Cut(literal, "=")
		if !valid {
			return errors.New("--from-literal takes KEY=VALUE")
		}
		i := slices.IndexFunc(literals, func(item any) bool { return strings.HasPrefix(fmt.Sprint(item), key+"=") })
		if i < 0 {
			return fmt.Errorf("%s has no literal %s; add it with `kustomize edit add`", g.Name, key)
		}
		literals[i] = literal
	}
	if g.NewNamespace != "" {
		entry["namespace"] = g.NewNamespace
	}
	return nil
}

// RemoveGenerator removes an entry.
func (f *File) RemoveGenerator(g Generator) error {
	if f.generator(g) == nil {
		return g.absent()
	}
	f.fields[g.Field] = slices.DeleteFunc(listIn(f.fields, g.Field), g.names)
	return nil
}

func (g Generator) absent() error {
	return fmt.Errorf("%s has no entry %s in namespace %s", g.Field, g.Name, cmp.Or(g.Namespace, "default"))
}
