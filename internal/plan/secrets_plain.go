package plan

import (
	"slices"
	"strings"

	"landfall/internal/manifest"
	"landfall/internal/secret"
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

// secretKeys returns the places of the user's values that charts have put into Secrets.
func (p *Plan) secretKeys() map[string]bool {
	keys := map[string]bool{}
	for _, unit := range p.context {
		if len(unit.rendering.recipe.Release.Values) == 0 {
			continue
		}
		var given []*manifest.Node
		for _, object := range unit.Objects {
			if object.Is("", "Secret") {
				given = append(given, secretValues(object)...)
			}
		}
		for _, tree := range unit.rendering.recipe.Release.Values {
			tree.Find(func(node *manifest.Node) bool {
				if isSecretValue(node, given) {
					keys[keyOfValue(node)] = true
				}
				return false
			})
		}
	}
	return keys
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
