package sops

import "slices"

// everyValue is what Exposed lists for a file of which nothing is encrypted.
const everyValue = "every value"

// Exposed lists what a scope leaves plain that must not be: values of Secrets, or else the whole file.
func (c *Content) Exposed(scope Scope) []string {
	covered := scope.covers()
	exposed := c.secretValues(func(leaf item, at leafSite) bool { return !covered(leaf, at) })
	if exposed == nil && !c.Covers(scope) && c.Covers(Scope{Setting: "encrypted_suffix"}) {
		return []string{everyValue}
	}
	return exposed
}

// SecretValues lists the values of the content's Secrets that are not empty.
func (c *Content) SecretValues() []string {
	return c.secretValues(func(item, leafSite) bool { return true })
}

// Covers reports whether a scope would encrypt any value.
func (c *Content) Covers(scope Scope) bool { return len(c.names(scope.covers())) > 0 }

// Unsealed lists the values of a stored file that are plain although the scope covers them.
func (c *Content) Unsealed(scope Scope) []string {
	covered := scope.covers()
	return c.names(func(leaf item, at leafSite) bool { return covered(leaf, at) && declaredType(leaf.text()) == "" })
}

func (c *Content) secretValues(wanted func(item, leafSite) bool) []string {
	secrets := &Content{documents: slices.DeleteFunc(slices.Clone(c.documents), func(document *item) bool { return !document.holdsSecrets() })}
	return secrets.names(func(leaf item, at leafSite) bool { return isSecretField(at.path) && wanted(leaf, at) })
}

// names lists the paths of the values that are wanted and not empty.
func (c *Content) names(wanted func(item, leafSite) bool) []string {
	var names []string
	c.eachLeaf(func(leaf item, at leafSite) {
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
	field := withinItems(path)[0]
	return field == "data" || field == "stringData"
}

// withinItems returns the path of a List's value from the object that has it.
func withinItems(path []string) []string {
	for len(path) > 1 && path[0] == "items" {
		path = path[1:]
	}
	return path
}
