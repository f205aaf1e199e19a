package deploy

import (
	"fmt"
	"maps"
	"reflect"
	"strings"
)

func isRestartTrigger(path string) bool {
	return strings.Contains(path, "/template/metadata/annotations/")
}

// restarts reports whether a field is a checksum or a token that is there to restart pods, and not a copy of a password.
func (p *Plan) restarts(path string, scalar any) bool {
	isShown := func(one *answer) bool { return one.Shown }
	return isRestartTrigger(path) && len(printsIn(fmt.Sprint(scalar), filter(p.charts.answers(), isShown))) == 0
}

// setRestartTriggers restarts pods when the real part of such an annotation changes, or something that they may read does.
func (p *Plan) setRestartTriggers(it *item, dataChanges bool) {
	live, again := scalars(it.live), scalars(it.again)
	it.rewrite(func(path string, scalar any) any {
		text, isText := scalar.(string)
		if !isText || !p.restarts(path, scalar) {
			return scalar
		}
		held, exists := live[path].(string)
		if !it.generated[path] {
			// A checksum over a password is made up only until lookup finds that password, which is no reason to restart.
			const lookedUp = "/looked-up"
			if !exists || dataChanges || !isChecksum(text) || p.noted(it, path) == "" && p.noted(it, path+lookedUp) != digestOf(text) {
				return text
			}
			p.note(it, path+lookedUp, text)
			return held
		}
		now, before := p.note(it, path, text)
		fresh, _ := again[path].(string)
		switch {
		case !exists, before != "" && before != now && held != text:
			return text
		case dataChanges && fresh != "":
			return fresh
		case before == now:
			return held
		}
		return newSplice(text, fresh, held, nil).text(nil)
	})
}

func isChecksum(text string) bool {
	const shortest = 32
	return len(text) >= shortest && strings.Trim(text, "0123456789abcdef") == ""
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
