package deploy

import (
	"context"
	"fmt"
	"maps"
	"path"
	"reflect"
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
	changing := map[string]bool{}
	for _, it := range p.items {
		if len(p.charts.answers()) > 0 && holdsData(it.kind()) && it.record == nil && it.hook == nil && !it.hasLiveData() {
			changing[it.address.Namespace] = true
		}
	}
	for _, it := range filter(p.items, func(it *item) bool { return len(it.generated) > 0 }) {
		p.setRestartTriggers(it, changing[it.address.Namespace])
		it.remarkOnKept()
	}
	return nil
}

func isRestartTrigger(path string) bool {
	return strings.Contains(path, "/template/metadata/annotations/")
}

// restarts reports whether a field is a checksum or a token that is there to restart pods, and not a copy of a password.
func (p *Plan) restarts(path string, scalar any) bool {
	shown := filter(p.charts.answers(), func(one *answer) bool { return one.Shown })
	return isRestartTrigger(path) && len(printsIn(fmt.Sprint(scalar), shown)) == 0
}

// note records a digest of what a field was rendered as, and returns the one from the last apply.
func (p *Plan) note(it *item, field string, rendered ...string) (now, before string) {
	owner := it.release
	if owner == nil { // a replacement has copied the value here
		owner = p.charts.sorted()[0]
	}
	key := path.Join(it.kind(), it.address.Namespace, trimHash(it.address.Name)) + field
	owner.fields[key] = digestOf(rendered)
	return owner.fields[key], owner.stored.Fields[key]
}

func digestOf(texts []string) string { return digest(fmt.Sprintf("%q", texts))[:22] }

// setRestartTriggers restarts pods when the real part of such an annotation changes, or something that they may read does.
func (p *Plan) setRestartTriggers(it *item, dataChanges bool) {
	live, again := scalars(it.live), scalars(it.again)
	it.rewrite(func(path string, scalar any) any {
		text, isText := scalar.(string)
		if !it.generated[path] || !isText || !p.restarts(path, scalar) {
			return scalar
		}
		now, before := p.note(it, path, text)
		held, exists := live[path].(string)
		fresh, _ := again[path].(string)
		switch {
		case !exists, before != "" && before != now && held != text:
			return text
		case dataChanges && fresh != "":
			return fresh
		case before == now:
			return held
		}
		return newSplice(text, fresh, held).text(nil)
	})
}

// keepUnsure puts the live text in the place of each part that comes from a call whose earlier result is not known.
func (p *Plan) keepUnsure(it *item, isNew bool, shared map[string]string) {
	live, varied := scalars(it.live), scalars(it.unsure)
	it.rewrite(func(path string, scalar any) any {
		other, paired := varied[path]
		held, exists := live[path]
		if !paired || other == scalar || sameButForHash(scalar, other) || exists == isNew || path == "/metadata/name" || p.restarts(path, scalar) {
			return scalar
		}
		if !exists {
			held = ""
		}
		parts := newSplice(fmt.Sprint(scalar), fmt.Sprint(other), fmt.Sprint(held))
		now, before := p.note(it, path, parts.made()...)
		switch {
		case before != "" && before == digestOf(parts.held()): // the live text came from these very results
			return scalar
		case exists && (parts.isUnclear() || before != "" && before != now):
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

// hasLiveData reports whether applying a Secret or ConfigMap leaves its keys as they
// are. It may have more of them, such as a certificate that a controller adds.
func (it *item) hasLiveData() bool {
	if it.live == nil {
		return false
	}
	for _, field := range []string{"data", "binaryData"} {
		desired, live := child(it.desired.Object, field), without(child(it.live.Object, field))
		maps.DeleteFunc(live, func(key string, _ any) bool { return desired[key] == nil && !wasRendered(it.live, field, key) })
		if !reflect.DeepEqual(without(desired), live) {
			return false
		}
	}
	return true
}
