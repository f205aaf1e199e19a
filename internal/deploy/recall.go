package deploy

import (
	"context"
	"maps"
	"slices"

	"landfall/internal/manifest"
	"landfall/internal/render/helm"
)

// sighting is what the cluster holds where a part of a result is printed.
type sighting struct {
	part  int
	whole bool // the field holds nothing else
	counterpart
}

// recall compares a render with the live objects, and has each call return next time what they
// hold in its place. That is how a release that Helm installed keeps its passwords. It reports
// whether the render must be repeated.
func (c *chartCluster) recall(ctx context.Context, objects []manifest.Object) (changed bool, err error) {
	changed, err = c.placeReleases(ctx, objects)
	if changed || err != nil || len(c.answers()) == 0 {
		return changed, err
	}
	sightings := map[*answer][]sighting{}
	answers := c.answers()
	for _, object := range objects {
		if err := c.sight(ctx, newItem(object), answers, sightings); err != nil {
			return false, err
		}
	}
	for _, r := range c.sorted() {
		changed = r.recall(sightings) || changed
	}
	return changed, nil
}

// sight adds the places of one object in which results are printed.
func (c *chartCluster) sight(ctx context.Context, it *item, answers []*answer, sightings map[*answer][]sighting) error {
	rendered := scalars(it.desired)
	for _, path := range slices.Sorted(maps.Keys(rendered)) {
		text, _ := rendered[path].(string)
		for depth, layer := range slices.Backward(layers(text)) {
			prints := printsIn(layer, answers)
			if len(prints) == 0 || isRestartTrigger(path) || path == "/metadata/name" {
				continue
			}
			live, err := c.live(ctx, it.source)
			if err != nil {
				return err
			}
			if live == nil && it.hook != nil { // it may have been deleted after its run
				return nil
			}
			liveText, _ := scalars(live)[path].(string)
			liveLayers := append(layers(liveText), make([]string, depth)...)
			spans := make([]span, len(prints))
			for i, one := range prints {
				spans[i] = one.span
			}
			for i, found := range counterparts(layer, spans, liveLayers[depth]) {
				one := prints[i]
				plain := one.spelling.read(found.text)
				isSpeltOtherwise := liveText != "" && liveLayers[depth] == "" || found.text != "" && plain == ""
				found.text, found.unclear = plain, found.unclear || isSpeltOtherwise
				sightings[one.answer] = append(sightings[one.answer], sighting{one.part, one.span == span{0, len(layer)}, found})
			}
			break
		}
	}
	return nil
}

func (r *release) recall(sightings map[*answer][]sighting) (changed bool) {
	before, now := map[callKey]int{}, map[callKey]int{}
	for _, stored := range r.stored.Calls {
		before[stored.group()]++
	}
	for _, one := range r.answers {
		now[one.group()]++
	}
	for _, one := range r.answers {
		seen := sightings[one]
		if len(seen) == 0 { // only the record knows, and not if a call has come or gone before this one
			one.sure, one.Shown = one.recorded && !one.StandIn && before[one.group()] == now[one.group()], false
			continue
		}
		changed = r.recallShown(one, seen) || changed
	}
	return changed
}

func (r *release) recallShown(one *answer, seen []sighting) (changed bool) {
	held, complete := heldResult(one, seen)
	offer, offered := r.offers[one.slot]
	// A second look can differ: only a result with a quote in it shows how the chart spells those.
	isNews := !offered || offer != nil && !slices.Equal(offer, held)
	nowhere := !slices.ContainsFunc(seen, func(s sighting) bool { return s.text != "" || s.unclear })
	// Any of these stands for its arguments as well as the live one does.
	isEncoding := slices.Contains([]string{"htpasswd", "bcrypt", "encryptAES"}, one.Function)
	switch {
	case len(one.Result) == 1 && hasRivals(seen) && !isEncoding:
		one.Shown, one.sure = true, false // each field keeps its own
		return false
	case complete && isNews && !slices.Equal(held, one.Result):
		r.offers[one.slot] = held
		return true
	case one.forgedFor != "": // a new certificate needs a new authority
		for _, authority := range filter(r.answers, func(other *answer) bool { return other.Result[0] == one.forgedFor }) {
			r.forget(authority)
		}
		delete(r.known, one.callKey)
		return true
	case one.recorded && one.Shown && nowhere, // whoever deletes a Secret expects new values
		slices.ContainsFunc(seen, func(s sighting) bool { return one.Result[s.part] == helm.LostKey }):
		r.forget(one)
		return true
	}
	one.Shown, one.sure = true, complete || isEncoding || !slices.ContainsFunc(seen, func(s sighting) bool { return s.unclear })
	return false
}

// hasRivals reports whether two fields that hold only one result differ in the cluster.
func hasRivals(seen []sighting) bool {
	whole := filter(seen, func(s sighting) bool { return s.whole && s.text != "" })
	return slices.ContainsFunc(whole, func(s sighting) bool { return s.text != whole[0].text })
}

func (r *release) forget(one *answer) {
	delete(r.known, one.callKey)
	r.offers[one.slot] = nil
}

// heldResult returns the result that the live objects were made from, and whether each part that is printed was found.
func heldResult(one *answer, seen []sighting) (held []string, complete bool) {
	held = make([]string, len(one.Result))
	for _, whole := range []bool{false, true} { // a field of its own has the last word
		for _, s := range slices.Backward(seen) {
			if s.whole == whole && s.text != "" {
				held[s.part] = s.text
			}
		}
	}
	if held[0] == "" || slices.ContainsFunc(seen, func(s sighting) bool { return held[s.part] == "" }) {
		return nil, false
	}
	if len(held) > 1 && held[1] == "" {
		held[1] = helm.LostKey
		if held[0] == one.Result[0] {
			held[1] = one.Result[1]
		}
	}
	return held, true
}
