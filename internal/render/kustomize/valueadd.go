package kustomize

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"
	"sigs.k8s.io/kustomize/kyaml/utils"

	"landfall/internal/manifest"
)

type valueAddSettings struct {
	Value          string `json:"value"`
	TargetFilePath string `json:"targetFilePath"`
	Targets        []struct {
		Selector         *types.Selector `json:"selector"`
		FieldPath        string          `json:"fieldPath"`
		FilePathPosition int             `json:"filePathPosition"`
	} `json:"targets"`
}

// addValue is the ValueAddTransformer: it writes a value, by default the folder's name, into fields or into paths that they hold.
func (l *layer) addValue(a *assembly, config *resource) error {
	settings, err := conform[valueAddSettings](config.node, pluginRules)
	if err != nil {
		return err
	}
	value := text(cmp.Or(strings.TrimSpace(settings.Get("value").String()), filepath.Base(l.dir)), settings.Nearest("value"))
	targets := settings.Get("targets").Items()
	if path := settings.Get("targetFilePath"); path.String() != "" {
		more, err := l.openDocument(path)
		if err == nil {
			more, err = conform[valueAddSettings](more, pluginRules)
		}
		if err != nil {
			return err
		}
		targets = slices.Concat(targets, more.Get("targets").Items())
	}
	if len(targets) == 0 {
		return manifest.Errorf(settings.At, "the ValueAddTransformer has no targets")
	}
	for _, target := range targets {
		if err := a.addValueTo(target, value); err != nil {
			return err
		}
	}
	return nil
}

func (a *assembly) addValueTo(target, value *manifest.Node) error {
	path := target.Get("fieldPath").String()
	position, _ := target.Get("filePathPosition").Int()
	if path == "" || position < 0 {
		return manifest.Errorf(target.At, "a target needs a fieldPath, and its filePathPosition cannot be negative")
	}
	picker, err := readSelector(target.Get("selector"))
	if err != nil {
		return err
	}
	return a.update(a.writing(value, func(r *resource) (*resource, error) {
		if !picker.picks(r) {
			return r, nil
		}
		if path == types.MetadataNamespacePath {
			return namespacing{value: value}.apply(r)
		}
		steps, written := utils.PathSplitter(path, "/"), *value
		if position > 0 {
			old, _ := lookUp(r.node, steps, target.At) // a missing field is an empty path
			written.Text = filesys.InsertPathPart(old.String(), int(position)-1, value.Text)
		}
		create := manifest.NewMap(target.At).With(&manifest.Node{Kind: manifest.Bool, Text: "true"}, "create")
		node, err := (&fieldWrite{value: &written, path: target.Get("fieldPath"), steps: steps, options: create}).run(r.node)
		if err != nil {
			return nil, err
		}
		return r.with(node), nil
	}))
}
