package sops

import (
	"slices"

	"landfall/internal/manifest"
)

// everyValue is what Exposed lists for a file of which nothing is encrypted.
const everyValue = "every value"

// checkSealable refuses content that cannot be told from metadata, or that would not be protected.
// What was exposed before is tolerated, or such a file could never be edited or rekeyed.
func (c *Content) checkSealable(scope Scope, exposedBefore []string) error {
	for _, document := range c.documents {
		if i := slices.IndexFunc(document.children, func(field *item) bool { return isReserved(field, c.format) }); i >= 0 {
			field := document.children[i]
			return manifest.Errorf(c.position(), "the key %q%s is reserved for SOPS's metadata", field.key, onLine(field.at)).WithHint("rename it")
		}
	}
	tolerated := make(map[string]bool, len(exposedBefore))
	for _, name := range exposedBefore {
		tolerated[name] = true
	}
	for _, name := range c.Exposed(scope) {
		if !tolerated[name] {
			return manifest.Errorf(c.position(), "`%s` would leave %s plain", scope, name).
				WithHint("correct the rule in .sops.yaml; for Secrets, use `encrypted_regex: ^(data|stringData)$`")
		}
	}
	return nil
}

// Exposed lists what a scope leaves plain that must not be: values of Secrets, or else the whole file.
func (c *Content) Exposed(scope Scope) []string {
	covered := scope.covers()
	exposed := c.secretValues(func(leaf item, at place) bool { return !covered(leaf, at) })
	if exposed == nil && !c.Covers(scope) && c.Covers(Scope{Setting: "encrypted_suffix"}) {
		return []string{everyValue}
	}
	return exposed
}

// SecretValues lists the values of the content's Secrets that are not empty.
func (c *Content) SecretValues() []string {
	return c.secretValues(func(item, place) bool { return true })
}

// Covers reports whether a scope would encrypt any value.
func (c *Content) Covers(scope Scope) bool { return len(c.names(scope.covers())) > 0 }

// Unsealed lists the values of a stored file that are plain although the scope covers them.
func (c *Content) Unsealed(scope Scope) []string {
	covered := scope.covers()
	return c.names(func(leaf item, at place) bool { return covered(leaf, at) && declaredType(leaf.text()) == "" })
}

func (c *Content) secretValues(wanted func(item, place) bool) []string {
	secrets := &Content{documents: slices.DeleteFunc(slices.Clone(c.documents), func(document *item) bool { return !document.holdsSecrets() })}
	return secrets.names(func(leaf item, at place) bool { return isSecretField(at.path) && wanted(leaf, at) })
}

// names lists the paths of the values that are wanted and not empty.
func (c *Content) names(wanted func(item, place) bool) []string {
	var names []string
	c.eachLeaf(func(leaf item, at place) {
		if leaf.kind == scalarItem && leaf.text() != "" && wanted(leaf, at) {
			names = append(names, at.name())
		}
	})
	return names
}

// holdsSecrets reports whether a document is a Secret, or a List with one.
func (it *item) holdsSecrets() bool {
	return it.get("kind").text() == "Secret" || slices.ContainsFunc(it.get("items").values(), (*item).holdsSecrets)
}

func isSecretField(path []string) bool {
	for len(path) > 1 && path[0] == "items" {
		path = path[1:]
	}
	return path[0] == "data" || path[0] == "stringData"
}
