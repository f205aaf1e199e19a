package kustomize

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"path"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"landfall/internal/manifest"
)

// generated is an object from a generator, with what it does to an object of the same identity.
type generated struct {
	*resource
	behavior *manifest.Node // nil if none is given
}

// generator makes objects. It may add remarks to a, which is its own.
type generator struct {
	origin *origin
	run    func(a *assembly) ([]generated, error)
}

// generate runs the generators side by side, and takes their objects in order.
func (l *layer) generate(a *assembly) error {
	var generators []generator
	for _, field := range []struct{ name, kind string }{{"configMapGenerator", "ConfigMap"}, {"secretGenerator", "Secret"}} {
		for _, entry := range l.spec.list(field.name) {
			generators = append(generators, generator{l.builtinOrigin(field.kind + "Generator"), func(a *assembly) ([]generated, error) {
				return l.generateData(a, field.kind, entry, l.spec.Get("generatorOptions"))
			}})
		}
	}
	generators = append(generators, l.chartGenerators()...)
	configs, err := l.pluginConfigs(a, "generators")
	if err != nil {
		return err
	}
	for _, config := range configs {
		generators = append(generators, generator{config.pluginOrigin(), func(a *assembly) ([]generated, error) { return l.runGenerator(a, config) }})
	}

	outputs, remarks := make([][]generated, len(generators)), make([]assembly, len(generators))
	if err := l.each(len(generators), func(i int) (err error) {
		remarks[i].version, remarks[i].schema = a.version, a.schema
		outputs[i], err = generators[i].run(&remarks[i])
		if err != nil {
			outputs[i] = nil
		}
		return l.tolerate(&remarks[i], err, omits)
	}); err != nil {
		return err
	}
	for i, objects := range outputs {
		a.addRemarks(&remarks[i])
		for j, object := range objects {
			if !object.hasOrigin() {
				objects[j].resource = object.withOrigin(generators[i].origin)
			}
		}
	}
	return a.absorb(slices.Concat(outputs...))
}

// generateData makes a ConfigMap or a Secret.
func (l *layer) generateData(a *assembly, kind string, entry, sharedOptions *manifest.Node) ([]generated, error) {
	name := entry.Get("name")
	if name.String() == "" {
		return nil, manifest.Errorf(entry.At, "the %s generator has no name", kind).WithHint("add a name")
	}
	metadata := manifest.NewMap(entry.At).With(text(name.Text, name.At), "name")
	if namespace := entry.Get("namespace"); namespace.String() != "" {
		metadata = metadata.With(text(namespace.Text, namespace.At), "namespace")
	}
	node := manifest.NewMap(entry.At).With(text("v1", entry.At), "apiVersion").With(text(kind, entry.At), "kind")
	hashed := true
	for _, options := range []*manifest.Node{sharedOptions, entry.Get("options")} {
		for _, field := range []string{"labels", "annotations"} {
			for _, pair := range options.Get(field).Fields() {
				value := manifest.NewString(pair.String(), pair.At)
				value.Style = manifest.Quoted
				metadata = metadata.With(value, field, pair.Key)
			}
		}
		if immutable := options.Get("immutable"); immutable.True() {
			node = node.With(&manifest.Node{Kind: manifest.Bool, Text: "true", At: immutable.At}, "immutable")
		}
		hashed = hashed && !options.Get("disableNameSuffixHash").True()
	}
	node = node.With(metadata, "metadata")

	pairs, err := (&pairReader{layer: l, secret: kind == "Secret"}).read(entry)
	if err != nil {
		return nil, a.newResource(node).blame(err)
	}
	if kind == "Secret" {
		node = node.With(text(cmp.Or(entry.Get("type").String(), "Opaque"), entry.Nearest("type")), "type")
	}
	r := a.newResource(withData(node, pairs, kind == "Secret")).noted(func(h *history) { h.needsHash = hashed })
	return []generated{{r, entry.Get("behavior")}}, nil
}

func withData(node *manifest.Node, pairs []*manifest.Node, secret bool) *manifest.Node {
	data, binary := manifest.NewMap(node.At), manifest.NewMap(node.At)
	for _, pair := range pairs {
		value, into := pair.Text, data
		if secret || !utf8.ValidString(value) {
			value = wrappedBase64(value)
			if !secret {
				into = binary
			}
		}
		field := newField(pair.Key, text(value, pair.At))
		if strings.Contains(value, "\n") {
			field.Style |= manifest.Quoted
		}
		into.Children = append(into.Children, field)
	}
	if secret || !data.IsEmpty() {
		node = node.With(data, "data")
	}
	if !binary.IsEmpty() {
		node = node.With(binary, "binaryData")
	}
	return node
}

// wrappedBase64 encodes as kustomize does: a text of 70 characters or more is in lines.
func wrappedBase64(value string) string {
	const width = 70
	encoded := base64.StdEncoding.AppendEncode(nil, []byte(value))
	if len(encoded) < width {
		return string(encoded)
	}
	return string(bytes.Join(slices.Collect(slices.Chunk(encoded, width)), []byte("\n"))) + "\n"
}

// pairReader collects a generator's keys and values from its envs, literals and files.
type pairReader struct {
	*layer
	secret bool
	pairs  []*manifest.Node
	seen   map[string]manifest.Position
}

func (p *pairReader) read(entry *manifest.Node) ([]*manifest.Node, error) {
	p.seen = map[string]manifest.Position{}
	envs := entry.Get("envs").Items()
	if old := entry.Get("env"); old.String() != "" {
		envs = append(slices.Clip(envs), old)
	}
	for _, sources := range []struct {
		entries []*manifest.Node
		read    func(*manifest.Node) error
	}{{envs, p.readEnv}, {entry.Get("literals").Items(), p.readLiteral}, {entry.Get("files").Items(), p.readFile}} {
		for _, source := range sources.entries {
			if err := sources.read(source); err != nil {
				return nil, err
			}
		}
	}
	return p.pairs, nil
}

// shown returns the position of a line that holds a value: for a Secret, without the text that a frame would show.
func (p *pairReader) shown(at manifest.Position) manifest.Position {
	if p.secret {
		at.Source = manifest.NewSource(at.File(), nil)
	}
	return at
}

func (p *pairReader) add(key, value string, at manifest.Position) error {
	if first, repeated := p.seen[key]; repeated {
		return manifest.Errorf(at, "the key %s is there twice", key).WithNote(first, "the other one").WithHint("remove one")
	}
	p.seen[key] = at
	p.pairs = append(p.pairs, &manifest.Node{Key: key, Kind: manifest.String, Text: value, At: at})
	return nil
}

func (p *pairReader) readLiteral(literal *manifest.Node) error {
	key, value, ok := strings.Cut(literal.String(), "=")
	if !ok || key == "" {
		return manifest.Errorf(p.shown(literal.At), "a literal must have the form KEY=VALUE")
	}
	if last := len(value) - 1; last > 0 && value[0] == value[last] && (value[0] == '"' || value[0] == '\'') {
		value = value[1:last]
	}
	return p.add(key, value, p.shown(literal.At))
}

func (p *pairReader) readFile(source *manifest.Node) error {
	key, name, named := strings.Cut(source.String(), "=")
	if !named {
		key, name = path.Base(key), key
	}
	if key == "" || name == "" || strings.Contains(name, "=") {
		return manifest.Errorf(p.shown(source.At), "a file must have the form PATH or KEY=PATH")
	}
	file, err := p.openData(name, source.At)
	if err != nil {
		return err
	}
	if err := CheckTotals(0, int(p.generated.Add(int64(len(file.text)))), source.At); err != nil {
		return err
	}
	at := source.At
	if !p.secret && bytes.Equal(file.text, file.source.Text) { // a frame may show it
		at = at.Including(file.source)
	}
	return p.add(key, string(file.text), at)
}

func (p *pairReader) readEnv(source *manifest.Node) error {
	file, err := p.openData(source.String(), source.At)
	if err != nil {
		return err
	}
	if err := manifest.CheckUnlocked(file.source, file.text); err != nil {
		return err
	}
	at := p.shown(file.source.At(0, 1))
	for line := range strings.Lines(strings.TrimPrefix(string(file.text), "\ufeff")) {
		at.Line++
		if !utf8.ValidString(line) {
			return manifest.Errorf(at, "the line is not UTF-8").WithHint("save the file as UTF-8")
		}
		line = strings.TrimLeftFunc(strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r"), unicode.IsSpace)
		if key, value, _ := strings.Cut(line, "="); key != "" && key[0] != '#' {
			if err := p.add(key, value, at); err != nil {
				return err
			}
		}
	}
	return nil
}
