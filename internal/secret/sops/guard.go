package sops

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"landfall/internal/manifest"
	"landfall/internal/once"
)

// A guard decides whether content may be stored under a scope. Every write of a file passes one.
// Text that the user has typed also passes checkTyped, and the result is read back by verify.
type guard struct {
	content *Content
	scope   Scope
	// earlier is what the file holds now, with its encrypted leaves marked. It may be nil.
	earlier *Content
	// exposed lists the values of Secrets that were plain before. They are tolerated, or such a
	// file could never be edited or rekeyed.
	exposed []string
	// allowPlain has the keys, with all below them, that the user has declared to be no secret.
	allowPlain []string
}

// check returns the first refusal.
func (g guard) check() error { return cmp.Or(g.refusals()...) }

func (g guard) refusals() []error {
	checks := []error{g.reservedKey(), g.exposure(), g.embeddedSecret(), g.revelation(), g.readableCopy(), g.roundedNumber()}
	return slices.DeleteFunc(checks, func(err error) bool { return err == nil })
}

// Refusals lists why a plaintext could not be encrypted under a policy. It needs no key.
func (c *Content) Refusals(policy Policy, allowPlain ...string) []error {
	return guard{content: c, scope: policy.For(c.format).Scope, allowPlain: allowPlain}.refusals()
}

// Refusals lists why the file could not be written again under a policy, as far as that shows without a key.
func (f *File) Refusals(policy Policy, allowPlain ...string) []error {
	g := guard{content: f.content, scope: policy.For(f.content.format).Scope, earlier: f.marked(), allowPlain: allowPlain}
	if own, err := f.Policy(); err == nil {
		g.exposed = f.content.Exposed(own.Scope)
	}
	return g.refusals()
}

// Refusals lists why the file could not be written again under a policy.
func (o *Opened) Refusals(policy Policy, allowPlain ...string) []error {
	return o.guard(o.Content, policy.For(o.format).Scope, allowPlain).refusals()
}

// CheckSuccessor refuses a plaintext that is to take the file's place, if a key that is encrypted
// in the file would be plain. It needs no key.
func (f *File) CheckSuccessor(content *Content, policy Policy, allowPlain ...string) error {
	return guard{content: content, scope: policy.For(content.format).Scope, earlier: f.marked(), allowPlain: allowPlain}.revelation()
}

func (o *Opened) guard(content *Content, scope Scope, allowPlain []string) guard {
	return guard{content: content, scope: scope, earlier: o.Content, exposed: o.Exposed(o.metadata.Scope), allowPlain: allowPlain}
}

func (f *File) marked() *Content {
	return f.content.mapLeaves(func(leaf item, _ leafSite) item {
		leaf.secret = declaredType(leaf.text()) != ""
		return leaf
	})
}

func (g guard) allows(name string) bool {
	return slices.ContainsFunc(g.allowPlain, func(allowed string) bool { return name == allowed || strings.HasPrefix(name, allowed+".") })
}

func (g guard) reservedKey() error {
	for _, document := range g.content.documents {
		for _, field := range document.children {
			if isReserved(field, g.content.format) {
				return manifest.Errorf(g.content.Position(), "the key %q%s is reserved for SOPS's metadata", field.key, onLine(field.at)).WithHint("rename it")
			}
		}
	}
	return nil
}

func (g guard) exposure() error {
	tolerated := make(map[string]bool, len(g.exposed))
	for _, name := range g.exposed {
		tolerated[name] = true
	}
	for _, name := range g.content.Exposed(g.scope) {
		if !tolerated[name] {
			return manifest.Errorf(g.content.Position(), "`%s` would leave %s plain", g.scope, name).
				WithHint("correct the rule in .sops.yaml; for Secrets, use `encrypted_regex: ^(data|stringData)$`")
		}
	}
	return nil
}

// A leafAt is a value or comment that is not empty, as the guard compares them.
type leafAt struct {
	item
	path   []string
	name   string // a comment is the key "#" of its map or list
	sealed bool
}

func (c *Content) leaves(sealed func(item, leafSite) bool) []leafAt {
	var leaves []leafAt
	c.eachLeaf(func(leaf item, at leafSite) {
		path := slices.Clone(at.path)
		if leaf.kind == commentItem {
			path = append(path, "#")
		}
		if leaf.text() != "" {
			leaves = append(leaves, leafAt{item: leaf, path: path, name: strings.Join(path, "."), sealed: sealed(leaf, at)})
		}
	})
	return leaves
}

func (g guard) earlierLeaves() []leafAt {
	if g.earlier == nil {
		return nil
	}
	return g.earlier.leaves(func(leaf item, _ leafSite) bool { return leaf.secret })
}

// tally counts leaves, by a name or a text, as encrypted or plain.
type tally map[string]struct{ sealed, plain int }

func tallyOf(leaves []leafAt, by func(leafAt) string) tally {
	counts := tally{}
	for _, leaf := range leaves {
		count := counts[by(leaf)]
		if leaf.sealed {
			count.sealed++
		} else {
			count.plain++
		}
		counts[by(leaf)] = count
	}
	return counts
}

// revelation refuses a key that was encrypted and would be plain, and a value that has moved from
// an encrypted place to a plain one.
func (g guard) revelation() error {
	byName, byText := func(leaf leafAt) string { return leaf.name }, func(leaf leafAt) string { return leaf.text() }
	byBoth := func(leaf leafAt) string { return leaf.name + "\x00" + leaf.text() }
	before, after := g.earlierLeaves(), g.content.leaves(g.scope.covers())
	keys, entries, textsBefore, textsAfter := tallyOf(before, byName), tallyOf(before, byBoth), tallyOf(before, byText), tallyOf(after, byText)
	var revealed []string
	for _, leaf := range after {
		key, entry, was, is := keys[leaf.name], entries[byBoth(leaf)], textsBefore[leaf.text()], textsAfter[leaf.text()]
		moved := is.sealed < was.sealed && is.plain > was.plain && (entry.plain == 0 || entry.sealed > 0)
		if !leaf.sealed && (key.sealed > 0 && key.plain == 0 || moved) && !g.allows(leaf.name) {
			revealed = append(revealed, leaf.name)
		}
	}
	if revealed == nil {
		return nil
	}
	const mostHinted = 20
	revealed = once.DropRepeats(revealed)
	return manifest.Errorf(g.content.Position(), "`%s` would make plain what is encrypted now: %s", g.scope, SomeOf(revealed)).
		WithHint("have the rule in .sops.yaml cover it; for what is no secret, pass --allow-plain %q", strings.Join(revealed[:min(len(revealed), mostHinted)], ","))
}

// roundedNumber refuses what sops before 3.13.2 reads as another number, and so fails the MAC on.
func (g guard) roundedNumber() error {
	if g.content.format != JSON {
		return nil
	}
	for _, leaf := range g.content.leaves(g.scope.covers()) {
		if whole, ok := leaf.value.(int); ok && !leaf.sealed && canonicalText(float64(whole)) != strconv.Itoa(whole) {
			return manifest.Errorf(g.content.Position(), "sops could not open the file: it rounds a plain number as long as %s%s", leaf.name, onLine(leaf.at)).
				WithHint("put it in quotes, or have the rule in .sops.yaml cover it")
		}
	}
	return nil
}

// SomeOf lists the first few names, and counts the rest.
func SomeOf(names []string) string {
	const shown = 5
	if len(names) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
	}
	return strings.Join(names, ", ")
}
