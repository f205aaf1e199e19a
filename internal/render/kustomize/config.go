package kustomize

import (
	"cmp"
	"maps"
	"slices"

	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/resid"

	"landfall/internal/manifest"
	"landfall/internal/render/versions"
)

// config says which fields each transformer changes. It is immutable; nil is the empty one.
type config struct {
	specs      map[string]fieldSpecs // by the transformer's key in a configurations file
	references []reference
	builtin    bool // it holds nothing else
}

// reference lists the fields that name objects of one kind.
type reference struct {
	target gvk
	from   fieldSpecs
}

type fieldSpecs []*fieldSpec

// configFile is the shape of a file under configurations.
type configFile struct {
	NamePrefix        types.FsSlice `json:"namePrefix"`
	NameSuffix        types.FsSlice `json:"nameSuffix"`
	Namespace         types.FsSlice `json:"namespace"`
	CommonLabels      types.FsSlice `json:"commonLabels"`
	Labels            types.FsSlice `json:"labels"`
	TemplateLabels    types.FsSlice `json:"templateLabels"`
	CommonAnnotations types.FsSlice `json:"commonAnnotations"`
	VarReference      types.FsSlice `json:"varReference"`
	Images            types.FsSlice `json:"images"`
	Replicas          types.FsSlice `json:"replicas"`
	ClaimLabels       types.FsSlice `json:"volumeClaimTemplateLabels"`
	NameReference     []struct {
		resid.Gvk
		FieldSpecs types.FsSlice `json:"fieldSpecs"`
	} `json:"nameReference"`
}

// configure adds the built-in field specs, and those of configurations and crds.
func (l *layer) configure(a *assembly) error {
	custom, err := l.readConfigs("configurations", a.readConfig)
	if err != nil {
		return err
	}
	own, err := builtinConfig(a.version).merged(custom)
	if err != nil {
		return err
	}
	a.config, err = a.config.merged(own)
	if err != nil {
		return err
	}
	custom, err = l.readConfigs("crds", readDefinitions)
	if err != nil {
		return err
	}
	a.config, err = a.config.merged(custom)
	return err
}

func (l *layer) readConfigs(field string, read func(*manifest.Node) (*config, error)) (all *config, err error) {
	for _, entry := range l.spec.list(field) {
		document, err := l.openDocument(entry)
		if err != nil {
			return nil, err
		}
		one, err := read(document)
		if err != nil {
			return nil, err
		}
		all, err = all.merged(one)
		if err != nil {
			return nil, err
		}
	}
	return all, nil
}

func (a *assembly) readConfig(document *manifest.Node) (*config, error) {
	document, err := conform[configFile](document, configurationRules)
	if err != nil {
		return nil, err
	}
	if err := a.requireField(versions.ClaimTemplatesApart, document.Get("volumeClaimTemplateLabels")); err != nil {
		return nil, err
	}
	c := &config{specs: map[string]fieldSpecs{}}
	for _, field := range document.Fields() {
		if field.Key != "nameReference" {
			c.specs[field.Key] = readFieldSpecs(field)
			continue
		}
		for _, entry := range field.Items() {
			c.references = append(c.references, reference{selectorOf(entry), readFieldSpecs(entry.Get("fieldSpecs"))})
		}
	}
	return c.sorted(), nil
}

// merged returns both configs in one.
func (c *config) merged(other *config) (*config, error) {
	switch {
	case other == nil:
		return c, nil
	case other.builtin && (c == nil || c == other):
		return other, nil
	case c == nil:
		c = &config{}
	}
	both := &config{specs: map[string]fieldSpecs{}, references: slices.Clone(c.references)}
	maps.Copy(both.specs, c.specs)
	var err error
	for _, key := range sortedKeys(other.specs) {
		both.specs[key], err = both.specs[key].merged(other.specs[key])
		if err != nil {
			return nil, err
		}
	}
	for _, added := range other.references {
		i := slices.IndexFunc(both.references, func(known reference) bool { return known.target == added.target })
		if i < 0 {
			both.references = append(both.references, added)
		} else {
			both.references[i].from, err = both.references[i].from.merged(added.from)
			if err != nil {
				return nil, err
			}
		}
	}
	return both.sorted(), nil
}

// merged appends the specs that are new. As in kustomize, a spec is not new if
// one with its path is there for its kinds or for only some of them.
func (specs fieldSpecs) merged(more fieldSpecs) (fieldSpecs, error) {
	if len(specs) > 0 && len(specs) == len(more) && &specs[0] == &more[0] && !slices.ContainsFunc(specs, isCustom) {
		return specs, nil
	}
	specs = slices.Clip(specs)
	for _, added := range more {
		i := slices.IndexFunc(specs, func(known *fieldSpec) bool { return known.path == added.path && added.selects(known.gvk) })
		if i < 0 {
			specs = append(specs, added)
		} else if specs[i].create != added.create {
			return nil, manifest.Errorf(cmp.Or(added.at, specs[i].at), "two field specs for %s disagree on create", added.path).
				WithHint("give both the same create, or remove this one: it may be built in")
		}
	}
	return specs, nil
}

func isCustom(spec *fieldSpec) bool { return spec.at.Known() }

// sorted orders a new config by kind, which decides what merged drops and the order of changes.
func (c *config) sorted() *config {
	byKind := func(a, b *fieldSpec) int { return standardOrder().compareKinds(a.gvk, b.gvk) }
	for key, specs := range c.specs {
		if !slices.IsSortedFunc(specs, byKind) {
			c.specs[key] = slices.SortedStableFunc(slices.Values(specs), byKind)
		}
	}
	slices.SortStableFunc(c.references, func(a, b reference) int { return standardOrder().compareKinds(a.target, b.target) })
	return c
}

func sortedKeys[V any](entries map[string]V) []string { return slices.Sorted(maps.Keys(entries)) }
