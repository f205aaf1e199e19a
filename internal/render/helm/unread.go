package helm

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"landfall/internal/finding"
	"landfall/internal/manifest"
)

// A vocabulary is what the texts of a release say of the keys of its values.
type vocabulary struct {
	// named are the words that may be keys. whole are those that are also used with no key after them, as by toYaml or range.
	named, whole map[string]bool
	// pairs are the words that follow one another, as in image.tag.
	pairs map[[2]string]bool
}

func isInKey(r rune) bool {
	return r == '_' || r == '-' || '0' <= r && r <= '9' || 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z'
}

// read notes each word that follows a dot or a quote.
func (v vocabulary) read(text string) {
	for parent := ""; ; {
		start := strings.IndexAny(text, ".\"`")
		if start < 0 {
			return
		}
		rest := strings.TrimLeftFunc(text[start+1:], isInKey)
		if word := text[start+1 : len(text)-len(rest)]; word != "" {
			v.named[word], v.pairs[[2]string{parent, word}] = true, true
			if !strings.HasPrefix(strings.TrimPrefix(rest, ")"), ".") {
				v.whole[word] = true
			}
			parent = word
		}
		text = rest
	}
}

func (c *Chart) readWords() vocabulary {
	v := vocabulary{map[string]bool{}, map[string]bool{}, map[[2]string]bool{}}
	v.readChart(c)
	return v
}

func (v vocabulary) readChart(c *Chart) {
	for _, text := range c.templates {
		v.read(string(text.Text))
	}
	for _, text := range c.files {
		if strings.Contains(string(text.Text), "{{") { // it may go through tpl
			v.read(string(text.Text))
		}
	}
	v.readTemplatesIn(c.defaults)
	for _, wanted := range c.metadata.Dependencies {
		v.read("." + strings.ReplaceAll(wanted.Condition, ",", " ."))
	}
	for _, subchart := range c.subcharts {
		v.readChart(subchart)
	}
}

func (v vocabulary) readTemplatesIn(layers []*manifest.Node) {
	for _, layer := range layers {
		layer.Find(func(node *manifest.Node) bool {
			if strings.Contains(node.Text, "{{") {
				v.read(node.Text)
			}
			return false
		})
	}
}

// unreadValues reports the user's keys that the chart has no default for, that no template names, and that are not in its output.
func (c *Chart) unreadValues(layers, documents []*manifest.Node) []finding.Finding {
	words := sync.OnceValue(func() vocabulary {
		own := c.words()
		v := vocabulary{maps.Clone(own.named), maps.Clone(own.whole), maps.Clone(own.pairs)}
		v.readTemplatesIn(layers)
		return v
	})
	var findings []finding.Finding
	var visit func(given *manifest.Node, path []string, isLast bool)
	visit = func(given *manifest.Node, path []string, isLast bool) {
		known := c.keysAt(path)
		for _, field := range given.Fields() {
			key := append(slices.Clip(path), field.Key)
			switch {
			case len(known) == 0 || field.Key == "global" || field.Key == "tags" || field.IsEmpty() || !field.At.Known() || field.At.Source.Origin != "":
			case slices.Contains(known, field.Key):
				visit(field, key, isLast)
			case !isAnchored(field):
				if found, ok := c.ignored(given, key, words(), isLast); ok && !isWritten(field.Key, documents) {
					findings = append(findings, found)
				}
			}
		}
	}
	for i, layer := range layers {
		visit(layer, nil, i == len(layers)-1)
	}
	return findings
}

// ignored returns the finding of a key of a map that has no default, if the templates show that they do not read it.
func (c *Chart) ignored(given *manifest.Node, key []string, words vocabulary, isLast bool) (finding.Finding, bool) {
	path, name, parent := key[:len(key)-1], key[len(key)-1], "Values"
	if len(path) > 0 {
		parent = path[len(path)-1]
	}
	found := finding.Finding{
		Rule: finding.SilentLoss, Severity: finding.Warning, Key: "value " + strings.Join(key, "."), At: given.Get(name).At, Label: "no template reads this",
		Message: fmt.Sprintf("chart %s ignores the value %s", c.Name(), strings.Join(key, ".")), Fix: "look up the key in the chart's values.yaml, or remove it",
	}
	// A file of values that several charts share has keys for the others at its top.
	isClosed := words.named[parent] && !words.whole[parent] && (len(path) > 0 || isLast)
	if words.named[name] {
		home := c.homeOf(key)
		found.Fix, found.Because = "move it to "+strings.Join(home, "."), []manifest.Note{{At: c.Default(home).Position(), Text: "the chart has the key here"}}
		return found, home != nil && isClosed && !words.pairs[[2]string{parent, name}]
	}
	// kustomize hands the defaults over among the user's values.
	isSet := func(other string) bool {
		return given.Get(other) != nil && !given.Get(other).Equal(c.Default(append(slices.Clip(path), other)))
	}
	meant, isNear := manifest.Closest(name, slices.DeleteFunc(c.keysAt(path), isSet))
	if isNear {
		found.Fix = "did you mean " + meant + "?"
		found.Because = []manifest.Note{{At: c.Default(append(slices.Clip(path), meant)).Position(), Text: "the chart has " + meant + ", which keeps its default"}}
	}
	return found, isClosed || isNear && (len(path) == 0 || !words.whole[parent])
}

// keysAt returns the keys that the chart and its subcharts give defaults for in a map, and at the top the names of its subcharts.
func (c *Chart) keysAt(path []string) []string {
	var keys []string
	for _, layer := range c.defaults {
		keys = append(keys, layer.Get(path...).Keys()...)
	}
	for _, subchart := range c.subcharts {
		names := []string{subchart.Name()}
		for _, wanted := range c.metadata.Dependencies {
			if wanted.Name == subchart.Name() {
				names = append(names, wanted.key())
			}
		}
		if len(path) == 0 {
			keys = append(keys, names...)
		} else if slices.Contains(names, path[0]) {
			keys = append(keys, subchart.keysAt(path[1:])...)
		}
	}
	return keys
}

// homeOf returns a path, a level above or below a key's, at which the chart has a default of that name.
func (c *Chart) homeOf(key []string) []string {
	path, name := key[:len(key)-1], key[len(key)-1]
	var places [][]string
	for _, child := range c.keysAt(path) {
		places = append(places, append(slices.Clone(path), child))
	}
	if len(path) > 0 {
		places = append(places, slices.Clone(path[:len(path)-1]))
	}
	places = slices.DeleteFunc(places, func(place []string) bool { return !slices.Contains(c.keysAt(place), name) })
	if len(places) == 0 {
		return nil
	}
	return append(places[0], name)
}

// isAnchored is true of a key that may be there only to be repeated elsewhere.
func isAnchored(field *manifest.Node) bool {
	return field.Find(func(node *manifest.Node) bool { return strings.Contains(node.At.Source.Line(node.At.Line), " &") }) != nil
}

func isWritten(key string, documents []*manifest.Node) bool {
	return slices.ContainsFunc(documents, func(document *manifest.Node) bool {
		return document.Find(func(node *manifest.Node) bool {
			return node.At.Known() && node.At.Source.Chart != nil && slices.Contains(node.At.Source.Chart.Key, key) ||
				strings.Contains(node.Text, "\n") && strings.Contains(node.Text, key)
		}) != nil
	})
}
