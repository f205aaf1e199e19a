package deploy

import (
	"context"
	"maps"
	"reflect"
	"slices"
	"strings"
)

// keepGenerated gives each field that a chart makes up anew, such as a
// password or a certificate, the value that it has in the cluster.
func (p *Plan) keepGenerated(context.Context) error {
	// A new object gets the live value too, if it shares a made-up one with an old object.
	replaced := map[any]any{}
	affected := filter(p.items, func(it *item) bool { return len(it.generated) > 0 })
	for _, it := range affected {
		live := scalars(it.live)
		eachScalar(it.desired, func(path string, scalar any) {
			if value, exists := live[path]; exists && it.generated[path] && !isRestartTrigger(path) {
				replaced[scalar] = value
			}
		})
	}
	for _, it := range affected {
		it.keepLive(replaced, func(path string) bool { return !isRestartTrigger(path) })
	}
	// A checksum over made-up values is made up too. It restarts the pods only
	// when something that they may read does change.
	changing := map[string]bool{}
	for _, it := range p.items {
		if len(affected) > 0 && holdsData(it.kind()) && !it.hasLiveData() {
			changing[it.address.Namespace] = true
		}
	}
	for _, it := range affected {
		if !changing[it.address.Namespace] {
			it.keepLive(nil, isRestartTrigger)
		}
	}
	return nil
}

func isRestartTrigger(path string) bool {
	return strings.Contains(path, "/template/metadata/annotations/")
}

// keepLive replaces the chosen generated fields.
func (it *item) keepLive(replaced map[any]any, chosen func(path string) bool) {
	live, keys := scalars(it.live), pathSet{}
	it.desired.Object = child(rewriteScalars(it.desired.Object, "", func(path string, scalar any) any {
		if !it.generated[path] || !chosen(path) {
			return scalar
		}
		if value, exists := live[path]; exists {
			if key, isData := strings.CutPrefix(path, "/data/"); isData {
				keys[key] = true
			}
			return value
		}
		if value, shared := replaced[scalar]; shared {
			return value
		}
		return scalar
	}))
	if len(keys) > 0 {
		it.Remark = "keeps the live value of " + strings.Join(slices.Sorted(maps.Keys(keys)), ", ") + ", which the chart makes up at each render"
	}
}

// hasLiveData reports whether applying a Secret or ConfigMap leaves its keys as they
// are. It may have more of them, such as a certificate that a controller adds.
func (it *item) hasLiveData() bool {
	if it.live == nil {
		return false
	}
	own, _ := landfallManager(it.live)
	for _, field := range []string{"data", "binaryData"} {
		desired, live := child(it.desired.Object, field), without(child(it.live.Object, field))
		maps.DeleteFunc(live, func(key string, _ any) bool {
			return desired[key] == nil && child(own.fields, "f:"+field, "f:"+key) == nil
		})
		if !reflect.DeepEqual(without(desired), live) {
			return false
		}
	}
	return true
}
