package helm

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"landfall/internal/manifest"
	"landfall/internal/once"
)

// A placer moves the positions of parsed output to the templates, and adds the values keys.
type placer struct {
	resolvedValues
	release *manifest.ChartRelease
	keyless map[*manifest.Source]*manifest.Source
	done    *once.Map[placedKey, placed]
	given   []*manifest.Node
	key     manifest.Sum // of given, and of release

	// Of the document in hand:
	file  *templateFile
	lines []lineOrigin
}

// A placedKey is equal for texts that give the same nodes at the same places. A release is rendered
// again for each cluster and each version of Helm, and most of its documents then stay as they were.
type placedKey struct{ release, document manifest.Sum }

type placed struct {
	parsed
	crds []*manifest.Node
	// of keeps the sources alive whose addresses are in the key.
	of []*manifest.Node
}

func (c *Chart) newPlacer(values resolvedValues, release *manifest.ChartRelease) *placer {
	var hasher manifest.Hasher
	given := slices.Concat(values.layers, c.defaults, []*manifest.Node{release.Values})
	hasher.Trees(given...)
	hasher.Texts(fmt.Sprint(len(values.layers), release.Random, release.Historic, release.Installation))
	return &placer{resolvedValues: values, release: release, keyless: map[*manifest.Source]*manifest.Source{}, done: c.placed, given: given, key: hasher.Sum()}
}

// read gives a document its node, if it has one.
func (p *placer) read(d *document) error {
	var hasher manifest.Hasher
	hasher.Texts(d.file.name, d.text)
	for _, line := range d.lines[:min(len(d.lines), 2+strings.Count(d.text, "\n"))] {
		hasher.Position(line.at)
		hasher.Numbers(len(line.reads))
	}
	result, err := p.done.Do(placedKey{p.key, hasher.Sum()}, func() (placed, error) {
		fresh, err := d.parse()
		if fresh.node != nil {
			p.file, p.lines = d.file, d.lines
			p.place(fresh.node, nil, false)
		}
		return placed{parsed: fresh, of: p.given}, err
	})
	d.parsed = result.parsed
	return err
}

// crds returns the documents in the crds folders of the instance and its children.
func (p *placer) crds(i *instance) ([]*manifest.Node, error) {
	var nodes []*manifest.Node
	for _, name := range slices.Sorted(maps.Keys(i.files)) {
		extension := strings.ToLower(path.Ext(name))
		if strings.HasPrefix(name, "crds/") && (extension == ".yaml" || extension == ".yml" || extension == ".json") {
			file := i.files[name]
			var hasher manifest.Hasher
			hasher.Position(file.At(0, 0))
			result, err := p.done.Do(placedKey{p.key, hasher.Sum()}, func() (placed, error) {
				crds, err := manifest.ParseAs(p.sourceFor(file, nil), slices.Concat(file.Text, []byte("\n")))
				return placed{crds: crds, of: p.given}, err
			})
			if err != nil {
				return nil, err
			}
			nodes = append(nodes, result.crds...)
		}
	}
	for _, child := range i.children {
		more, err := p.crds(child)
		if err != nil {
			return nil, err
		}
		nodes = append(nodes, more...)
	}
	return nodes, nil
}

// place changes a freshly parsed node in place. If the node is part of a map or
// list that was copied from the values, key is its own key there. It returns the
// key of the map or list from which the node seems to have been copied.
func (p *placer) place(node *manifest.Node, key []string, inList bool) (container []string) {
	line := p.line(node.At.Line)
	if key == nil {
		key, container = p.keyOf(node, line, inList)
	}
	inherited := key
	for i, child := range node.Children {
		if child.At.Source != nil && child.At.Source.Chart != nil {
			continue // an alias shares its children with the anchor
		}
		var childKey []string
		if inherited != nil {
			childKey = slices.Concat(inherited, []string{cmp.Or(child.Key, strconv.Itoa(i))})
		}
		if from := p.place(child, childKey, node.Kind == manifest.List); key == nil {
			key = from
		}
	}
	at := line.at
	if !at.Known() {
		at = p.file.source.At(0, 0)
	} else if line.literal {
		at.Column += max(0, node.At.Column-1-line.indent)
	}
	at.Source = p.sourceFor(at.Source, key)
	node.At = at
	return container
}

func (p *placer) line(number int) lineOrigin {
	if number < 1 || number > len(p.lines) {
		return lineOrigin{}
	}
	return p.lines[number-1]
}

// keyOf finds, among the keys that were read for the node's line, one whose value the node holds.
func (p *placer) keyOf(node *manifest.Node, line lineOrigin, inList bool) (key, container []string) {
	reads := line.reads
	if !node.IsScalar() && node.IsEmpty() { // toYaml writes {} and [] on the line after the key
		reads = slices.Concat(reads, p.line(node.At.Line+1).reads)
	}
	for _, read := range reads {
		candidate := slices.Concat(p.file.prefix, read.path)
		value, found := valueAt(p.values, candidate)
		if !found || !read.rooted || len(read.path) == 0 {
			continue
		}
		fields, _ := value.(table)
		items, _ := value.([]any)
		if field, ok := fields[node.Key]; ok && holds(node, field) {
			return slices.Concat(candidate, []string{node.Key}), candidate
		}
		if inList {
			if i := slices.IndexFunc(items, func(item any) bool { return holds(node, item) }); i >= 0 {
				return slices.Concat(candidate, []string{strconv.Itoa(i)}), candidate
			}
		}
		if holds(node, value) {
			return candidate, nil
		}
	}
	return nil, nil
}

// holds reports whether a node is what printing the value gives.
func holds(node *manifest.Node, value any) bool {
	switch value := value.(type) {
	case nil:
		return node.IsNull()
	case table:
		return node.Is(manifest.Map) && len(node.Children) == len(value) &&
			!slices.ContainsFunc(node.Children, func(field *manifest.Node) bool { return !holds(field, value[field.Key]) })
	case []any:
		return node.Is(manifest.List) && slices.EqualFunc(node.Children, value, holds)
	case float64:
		if number, err := strconv.ParseFloat(node.Text, 64); err == nil {
			return number == value
		}
	}
	return node.IsScalar() && node.Text == fmt.Sprint(value)
}

// sourceFor returns a copy of a template's source that carries the key.
func (p *placer) sourceFor(template *manifest.Source, key []string) *manifest.Source {
	if shared := p.keyless[template]; shared != nil && key == nil {
		return shared
	}
	source := *template
	source.Chart = &manifest.ChartOrigin{ChartRelease: p.release, Key: key}
	if key == nil {
		p.keyless[template] = &source
	} else {
		source.Chart.SetAt = cmp.Or(lastSet(p.layers, key), p.root.Default(key)).Position()
	}
	return &source
}
