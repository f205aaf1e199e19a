package plan

import (
	"path/filepath"
	"slices"
	"strings"

	"landfall/internal/manifest"
	"landfall/internal/once"
	"landfall/internal/secret"
	"landfall/internal/source"
)

// This file extends secrets.go to the Secrets that are not encrypted, for a report that shows objects.

// lookedUp returns an object as a deployer gets it, which in a masked twin is a Secret with placeholders.
func (p *Planner) lookedUp(object manifest.Object) manifest.Object {
	if !p.options.HidesPlainSecrets || !object.Is("", "Secret") {
		return object
	}
	masked := object.Without("data").Without("stringData")
	for key, value := range Data(object) {
		if text := withPlaceholders(value.Text); text != value.Text {
			p.readsPlainSecret.Store(true)
			value = manifest.NewString(text, value.At)
		}
		masked = masked.With(value, "stringData", key)
	}
	if p.isTwin {
		return manifest.Object{Node: masked}
	}
	return object
}

// withPlaceholders keeps the form of a file of values, so that its chart still renders.
func withPlaceholders(text string) string {
	if text == "" || IsSealed(text) {
		return text
	}
	documents, err := manifest.Parse(manifest.NewSource("", []byte(text)))
	if err != nil || len(documents) != 1 || !documents[0].Is(manifest.Map) {
		return secret.Placeholder
	}
	return string(maskStrings(documents[0], func(*manifest.Node) bool { return true }).JSON())
}

// withoutSecretKeys returns a release's values as a masked twin has them.
func (p *Planner) withoutSecretKeys(values []*manifest.Node) []*manifest.Node {
	if len(p.secretKeys) == 0 {
		return values
	}
	masked := slices.Clone(values)
	for i, tree := range values {
		masked[i] = maskStrings(tree, func(node *manifest.Node) bool { return p.secretKeys[keyOfValue(node)] })
	}
	return masked
}

func maskStrings(node *manifest.Node, isSecret func(*manifest.Node) bool) *manifest.Node {
	if node.Is(manifest.String) && isSecret(node) {
		return manifest.NewString(secret.Placeholder, node.At).Named(node.Key)
	}
	return node.MapChildren(func(child *manifest.Node) *manifest.Node { return maskStrings(child, isSecret) })
}

// secretsOfCharts finds the values that charts have put into Secrets. A twin masks those that a deployer
// gives by their places, and the others, as a chart's defaults and those of helmCharts, in their files.
func (p *Plan) secretsOfCharts() (places map[string]bool, inFiles []*manifest.Node) {
	places = map[string]bool{}
	for _, unit := range p.context {
		var given, written []*manifest.Node
		for _, object := range unit.Objects {
			if !object.Is("", "Secret") {
				continue
			}
			given = append(given, secretValues(object)...)
			if at := object.At; at.Known() && at.Source.Chart != nil {
				written = slices.Concat(written, at.Source.Chart.Layers, []*manifest.Node{at.Source.Chart.Defaults})
			}
		}
		for _, node := range secretsAmong(unit.rendering.recipe.Release.Values, given) {
			places[keyOfValue(node)] = true
		}
		for _, node := range secretsAmong(once.DropRepeats(written), given) {
			if !places[keyOfValue(node)] && node.At.Known() && node.At.Source.Origin == "" && filepath.IsAbs(node.At.File()) {
				inFiles = append(inFiles, node)
			}
		}
	}
	return places, inFiles
}

func secretsAmong(trees, given []*manifest.Node) (found []*manifest.Node) {
	for _, tree := range trees {
		tree.Find(func(node *manifest.Node) bool {
			if isSecretValue(node, given) {
				found = append(found, node)
			}
			return false
		})
	}
	return found
}

// withoutValues returns the files that some values are written in, with placeholders in their stead.
func withoutValues(files *source.FS, values []*manifest.Node) map[string][]byte {
	lines := map[string][]string{}
	for _, value := range values {
		path := value.At.File()
		if file, err := files.Read(path); err == nil && lines[path] == nil {
			lines[path] = strings.Split(string(file.Text), "\n")
		}
		parts := strings.Split(strings.TrimSpace(value.Text), "\n")
		for i := max(value.At.Line-1, 0); i < min(value.At.Line+len(parts), len(lines[path])); i++ {
			line := lines[path][i]
			start := 0
			if _, rest, hasKey := strings.Cut(line, value.Key+":"); hasKey && i == value.At.Line-1 {
				start = len(line) - len(rest)
			}
			if part := strings.TrimSpace(line); i >= value.At.Line && slices.Contains(parts, part) && part != "" {
				lines[path][i] = strings.Replace(line, part, secret.Placeholder, 1)
			} else if i == value.At.Line-1 {
				lines[path][i] = line[:start] + strings.Replace(line[start:], value.Text, secret.Placeholder, 1)
			}
		}
	}
	edits := map[string][]byte{}
	for path, text := range lines {
		edits[path] = []byte(strings.Join(text, "\n"))
	}
	return edits
}

// SecretTexts returns the values of the plan's Secrets, also of those within other objects.
func (p *Plan) SecretTexts() (texts []string) {
	p.eachNode(func(node *manifest.Node) {
		if node.Is(manifest.Map) && node.Get("kind").String() == "Secret" {
			for _, value := range secretValues(manifest.Object{Node: node}) {
				texts = append(texts, value.Text)
			}
		}
	})
	return texts
}

func secretValues(holder manifest.Object) (values []*manifest.Node) {
	for key, value := range Data(holder) {
		if !isPublic(holder, key, value.Text) {
			values = append(values, value)
		}
	}
	return values
}

// isPublic recognises the values of a Secret that tell nothing, and those by which Argo CD names a cluster or a repository.
func isPublic(holder manifest.Object, key, text string) bool {
	return text == "" || text == "true" || text == "false" || text == secret.Placeholder ||
		holder.Get("metadata", "labels", "argocd.argoproj.io/secret-type") != nil && slices.Contains([]string{"name", "server", "type", "project", "namespaces"}, key)
}

// isSecretValue reports whether one of a release's values has gone into its Secrets, which hold some texts.
func isSecretValue(value *manifest.Node, given []*manifest.Node) bool {
	hasSuffix := func(words string) bool {
		return slices.ContainsFunc(strings.Fields(words), func(word string) bool { return strings.HasSuffix(strings.ToLower(value.Key), word) })
	}
	switch {
	case !value.Is(manifest.String) || value.Text == "" || len(given) == 0 || IsSealed(value.Text):
		return false
	case hasSuffix("password pass passphrase token apikey secretkey"): // the Secret may have only a digest of it
		return true
	case hasSuffix("name override user host namespace database"): // objects are named after these
		return false
	}
	return slices.ContainsFunc(given, func(held *manifest.Node) bool { return held.Text == value.Text })
}

// keyOfValue has the key too, since values that are written as one text share its place.
func keyOfValue(node *manifest.Node) string { return node.At.String() + " " + node.Key }

func (p *Plan) eachNode(visit func(*manifest.Node)) {
	seen := map[manifest.Object]bool{}
	for _, unit := range p.context {
		for _, object := range unit.Objects {
			if !seen[object] && object.Kind() != "CustomResourceDefinition" {
				seen[object] = true
				object.Find(func(node *manifest.Node) bool { visit(node); return false })
			}
		}
	}
}
