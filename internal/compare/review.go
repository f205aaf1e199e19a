package compare

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"landfall/internal/check"
	"landfall/internal/finding"
	"landfall/internal/manifest"
	"landfall/internal/plan"
	"landfall/internal/secret"
)

// A Review is what a change does to each cluster. No text in it is the value of a Secret.
type Review struct {
	// Result has the new findings, and the identities that differ.
	*check.Result
	Consequences []Consequence
	Cleared      []check.Finding
	// Changes go by cluster, unit and object. Those that reach several units come first.
	Changes []Change
	Gaps    []Gap
	// Resealed are encrypted files that changed in a way that no object shows.
	Resealed []string
	// Redact hides the values of both sides' Secrets in a text.
	Redact func(string) string
}

// An Action is what happens to an object.
type Action string

// The actions.
const (
	Added   Action = "added"
	Changed Action = "changed"
	Removed Action = "removed"
)

// A Place is one object in one unit.
type Place struct {
	Unit   *plan.Unit
	Object string
}

// A Change is one change to an object, with all the places that it reaches.
type Change struct {
	Action Action
	Places []Place
	// At is the line that adds or removes the object. The fields of a changed one have their own.
	At     manifest.Position
	Fields []Field
	// Regrouped is set where an unchanged base that nothing deploys has only become a root, or ceased to be one.
	Regrouped bool
}

// IsQuiet reports whether the change is all noise.
func (c Change) IsQuiet() bool {
	return c.Action == Changed && !slices.ContainsFunc(c.Fields, func(field Field) bool { return !field.Noise })
}

// Differs reports whether anything is known to differ.
func (r *Review) Differs() bool { return len(r.Changes)+len(r.Resealed) > 0 }

// IsPartial reports whether the gaps keep the review from being an answer: the change bears on one, or nothing else differs.
func (r *Review) IsPartial() bool {
	return slices.ContainsFunc(r.Gaps, func(gap Gap) bool { return gap.Touched || !r.Differs() })
}

// Diff compares what paths deploy with what they did where HEAD forked from a git ref. The folder cache may lie in the repository.
func Diff(ctx context.Context, options check.Options, paths []string, ref, cache string) (review *Review, err error) {
	options.Plan.Render.Charts.Cluster, options.Plan.HidesPlainSecrets = &sameLuck{}, true
	decrypted := options.Plan.Render.Secrets.Mode() == secret.Decrypt
	err = withSides(ctx, check.New(options), paths, ref, cache, func(s *sides) error {
		before, after, edits := newSide(s.earlier), newSide(s.made), newEdits(s.current.Files(), s.past.Files())
		pairs := pairObjects(before, after)
		wanted := reached(before, after, pairs, edits)
		judged, err := s.current.Planned(ctx, s.made, wanted)
		if err != nil {
			return err
		}
		if err := s.judgeEarlier(ctx, judged, wanted); err != nil {
			return err
		}
		review = s.review(before, after, slices.DeleteFunc(pairs, isUnasked), edits, decrypted)
		return nil
	})
	return review, err
}

func (s *sides) review(before, after *side, pairs []pair, edits *edits, decrypted bool) *Review {
	secrets := secret.NewRedactor(slices.Concat(s.before.Plan.SecretTexts(), s.after.Plan.SecretTexts())...)
	review := &Review{Result: s.result, Cleared: cleared(s.before, s.after), Redact: secrets.Redact}
	renames, resealed := renamesIn(pairs), map[string]bool{}
	var changes grouping[Change]
	var effects grouping[Consequence]
	var changed []pair
	for _, p := range pairs {
		d := differ{edits: edits, pair: p, redact: secrets.Redact, renames: renames, decrypted: decrypted, resealed: resealed}
		change := d.change()
		if change.Action == Changed && len(change.Fields) == 0 {
			continue
		}
		changed = append(changed, p)
		change.Regrouped = edits.regroups(p, before, after)
		first := changes.first(p.origin()+change.signature(), change)
		first.Places = append(first.Places, p.place())
		if change.Regrouped {
			continue
		}
		for _, effect := range d.consequences(after) {
			first := effects.first(fmt.Sprint(p.origin(), effect.Kind, effect.Text), effect)
			first.Places = append(first.Places, p.place())
		}
	}
	review.Changes, review.Consequences = changes.items, withRecreations(effects.items, s.result)
	slices.SortStableFunc(review.Changes, func(a, b Change) int { return comparePlaces(a.Places, b.Places) })
	slices.SortStableFunc(review.Consequences, func(a, b Consequence) int {
		return slices.Index(Effects(), a.Kind) - slices.Index(Effects(), b.Kind)
	})
	review.Gaps, review.Resealed = gaps(before, after, changed, edits), edits.encryptedInputs(after, resealed)
	return review
}

// signature is equal for changes that read alike.
func (c Change) signature() string {
	text := fmt.Appendf(nil, "%s %s %t", c.Action, c.At, c.Regrouped)
	for _, f := range c.Fields {
		text = fmt.Appendf(text, "%q %s %s %q %q %q %q", f.Path, f.Action, f.At, f.Before, f.After, f.Lines, f.Note)
	}
	return string(text)
}

// A grouping keeps the first item of each key, in order.
type grouping[T any] struct {
	items []T
	index map[string]int
}

func (g *grouping[T]) first(key string, item T) *T {
	if g.index == nil {
		g.index = map[string]int{}
	}
	if _, seen := g.index[key]; !seen {
		g.index[key], g.items = len(g.items), append(g.items, item)
	}
	return &g.items[g.index[key]]
}

// Units returns those of some places, each once.
func Units(places []Place) []*plan.Unit {
	units := make([]*plan.Unit, len(places))
	for i, place := range places {
		units[i] = place.Unit
	}
	return slices.CompactFunc(units, func(a, b *plan.Unit) bool { return keyOfUnit(a) == keyOfUnit(b) })
}

func comparePlaces(a, b []Place) int {
	ours, theirs := Units(a), Units(b)
	return cmp.Or(len(theirs)-len(ours), slices.CompareFunc(ours, theirs, compareUnits), cmp.Compare(a[0].Object, b[0].Object))
}

func compareUnits(a, b *plan.Unit) int {
	if order := cmp.Or(cmp.Compare(a.Cluster.Name, b.Cluster.Name), cmp.Compare(a.Path, b.Path)); order != 0 {
		return order
	}
	return cmp.Compare(deployerOf(a), deployerOf(b))
}

// cleared returns the findings that a change ends.
func cleared(before, after *check.Result) []check.Finding {
	remaining := map[finding.Identity]bool{}
	for _, found := range slices.Concat(after.Findings, after.Accepted) {
		remaining[topic(found)] = true
	}
	return slices.DeleteFunc(slices.Clone(before.Findings), func(found check.Finding) bool { return remaining[topic(found)] })
}
