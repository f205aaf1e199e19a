package deploy

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
)

// keepGenerated deals with the made-up text that replaying calls cannot keep: what a chart has
// hashed or cut before landfall had a record of it, and the annotations that restart pods.
func (p *Plan) keepGenerated(context.Context) error {
	// A new field gets the live text too, if it shares a made-up one with an old field.
	shared := map[string]string{}
	for _, isNew := range []bool{false, true} {
		for _, it := range filter(p.items, func(it *item) bool { return it.unsure != nil }) {
			p.keepUnsure(it, isNew, shared)
		}
	}
	if len(p.charts.sorted()) == 0 {
		return nil
	}
	changing := map[string]bool{}
	for _, it := range p.items {
		if holdsData(it.kind()) && it.record == nil && it.hook == nil && !it.hasLiveData() {
			changing[it.address.Namespace] = true
		}
	}
	for _, it := range p.items {
		p.setRestartTriggers(it, changing[it.address.Namespace])
		it.remarkOnKept()
	}
	return nil
}

// note records a digest of each text that a field was rendered with, and returns those from the last apply too.
func (p *Plan) note(it *item, field string, rendered ...string) (now, before string) {
	owner, key := p.placeOfNote(it, field)
	owner.fields[key] = digestOf(rendered...)
	return owner.fields[key], owner.stored.Fields[key]
}

func (p *Plan) noted(it *item, field string) string {
	owner, key := p.placeOfNote(it, field)
	return owner.stored.Fields[key]
}

func (p *Plan) placeOfNote(it *item, field string) (owner *release, key string) {
	owner = it.release
	if owner == nil { // a replacement has copied the value here
		owner = p.charts.sorted()[0]
	}
	return owner, path.Join(it.kind(), it.address.Namespace, trimHash(it.address.Name)) + field
}

func digestOf(texts ...string) string {
	digests := make([]string, len(texts))
	for i, text := range texts {
		digests[i] = digest(text)[:22]
	}
	return strings.Join(digests, " ")
}

// keepUnsure puts the live text in the place of each part that comes from a call whose earlier result is not known.
func (p *Plan) keepUnsure(it *item, isNew bool, shared map[string]string) {
	live, varied := scalars(it.live), scalars(it.unsure)
	unsure := filter(p.charts.answers(), func(one *answer) bool { return one.Shown && !one.sure })
	it.rewrite(func(path string, scalar any) any {
		other, paired := varied[path]
		held, exists := live[path]
		if !paired || other == scalar || sameButForHash(scalar, other) || exists == isNew || path == "/metadata/name" || p.restarts(path, scalar) {
			return scalar
		}
		if !exists {
			held = ""
		}
		parts := newSplice(fmt.Sprint(scalar), fmt.Sprint(other), fmt.Sprint(held), unsure)
		_, before := p.note(it, path, append(parts.made(), parts.rendered)...)
		if isClear := parts.follow(strings.Fields(before)); !isClear {
			err := it.errorf("%s changes, and its change cannot be told from the value that the chart makes up there", strings.ReplaceAll(path[1:], "/", ".")).
				WithHint("set that value in the chart's values; or remove the field from the live object, to have it made up anew")
			err.At = it.positionOf(strings.Replace(strings.ReplaceAll(path, "/", "."), ".data.", "."+it.dataField(path)+".", 1))
			it.fail(err)
			return scalar
		}
		kept := scalar
		if _, isText := scalar.(string); isText {
			kept = parts.text(shared)
		} else if exists {
			kept = held
		}
		p.standsIn = p.standsIn || kept != scalar
		return kept
	})
}

// dataField says under which field the source has a key of data.
func (it *item) dataField(path string) string {
	if it.source.Get("stringData", strings.TrimPrefix(path, "/data/")) != nil {
		return "stringData"
	}
	return "data"
}

func (it *item) rewrite(change func(path string, scalar any) any) {
	it.desired.Object = child(rewriteScalars(it.desired.Object, "", change))
}

func (it *item) remarkOnKept() {
	if len(it.generated) == 0 {
		return
	}
	live, desired := scalars(it.live), scalars(it.desired)
	var keys []string
	for _, path := range slices.Sorted(maps.Keys(it.generated)) {
		if key, isData := strings.CutPrefix(path, "/data/"); isData && live[path] == desired[path] {
			keys = append(keys, key)
		}
	}
	if len(keys) > 0 {
		it.Remark = "keeps the live value of " + strings.Join(keys, ", ") + ", which the chart makes up at each render"
	}
}
