package deploy

import (
	"cmp"
	"reflect"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"landfall/internal/cluster/kube"
	"landfall/internal/manifest"
)

// mask stands for a value that is not shown.
const mask = "***"

// Difference is what would change in one object.
type Difference struct {
	Change
	// Text is a unified diff of the object's YAML, with secret values masked.
	Text string
}

// Differences returns what would be created, changed or pruned, as of DryRun and FindStale.
func (p *Plan) Differences() ([]Difference, error) {
	var differences []Difference
	for _, it := range append(filter(p.items, func(it *item) bool { return it.Err == nil }), p.stale...) {
		var after *kube.Object
		switch {
		case it.Action == Unchanged, it.Action == Keep, it.asBefore, it.isRecord():
			continue
		case it.verified:
			after = it.preview
		case it.live != nil && it.desired != nil: // its dry run must wait, so this is an estimate
			after = estimate(it)
			if reflect.DeepEqual(essence(after), essence(it.live)) {
				continue
			}
		default:
			after = it.desired
		}
		text, err := p.unified(it, after)
		if err != nil {
			return nil, err
		}
		differences = append(differences, Difference{it.Change, text})
	}
	return differences, nil
}

// estimate returns what an apply would make of an object, leaving out defaults.
func estimate(it *item) *kube.Object {
	return &kube.Object{Object: overlay(it.live.DeepCopy().Object, it.takeoverPatch())}
}

func (p *Plan) unified(it *item, after *kube.Object) (string, error) {
	hidden := p.hiddenTest(it, after)
	was, err := maskedYAML(it.live, after, " (before)", hidden)
	if err != nil {
		return "", err
	}
	becomes, err := maskedYAML(after, it.live, " (after)", hidden)
	if err != nil {
		return "", err
	}
	return udiff.Unified("live/"+it.Object, "rendered/"+it.Object, was, becomes), nil
}

// hiddenTest returns the test for values that a diff of the item must not show.
func (p *Plan) hiddenTest(it *item, after *kube.Object) func(path string, scalar any) bool {
	isSecret, rendered, next := it.secretTest(), scalars(it.desired), scalars(after)
	maySecret, unknownPast := p.maySecret(it), p.hasUnknownPast(it)
	return func(path string, scalar any) bool {
		if isSecret(path) {
			return true
		}
		text, isText := scalar.(string)
		if written, present := rendered[path]; !isText || present && written == scalar {
			return false
		}
		// The rest came from the cluster: old values, and copies that other tools made.
		isCopy := strings.HasPrefix(path, "/metadata/annotations/") && strings.HasPrefix(text, "{")
		isOld := next[path] != scalar && !isStructural(path)
		return maySecret && isCopy || unknownPast && isOld || !isStructural(path) && p.Redact(text) != text
	}
}

// isStructural reports whether a field names something, and so holds no secret
// unless it is known to.
func isStructural(path string) bool {
	if strings.HasPrefix(path, "/data/") {
		return false
	}
	switch path[strings.LastIndex(path, "/")+1:] {
	case "apiVersion", "kind", "name", "namespace", "image", "secretName", "mountPath", "cpu", "memory":
		return true
	}
	return false
}

// maskedYAML returns one side of a diff. A hidden value that the other side
// has differently gets the suffix, so that the change shows.
func maskedYAML(side, other *kube.Object, suffix string, hidden func(path string, scalar any) bool) (string, error) {
	if side == nil {
		return "", nil
	}
	others := scalars(other)
	content := rewriteScalars(essence(side), "", func(path string, scalar any) any {
		counterpart, paired := others[path]
		switch {
		case !hidden(path, scalar):
			return scalar
		case paired && counterpart != scalar:
			return mask + suffix
		}
		return mask
	})
	node, err := manifest.FromValue(content, manifest.Position{})
	if err != nil {
		return "", err
	}
	text, err := node.AppendYAML(nil)
	return string(text), err
}

// Versions returns the objects that the cluster has now, and those that it
// would have, for comparing who their pods run as.
func (p *Plan) Versions() (before, after []manifest.Object, err error) {
	for _, it := range filter(p.items, func(it *item) bool { return it.Err == nil && it.record == nil }) {
		var was, becomes []manifest.Object
		was, err = asManifest(it.live)
		if err != nil {
			return nil, nil, err
		}
		becomes, err = asManifest(cmp.Or(it.preview, it.desired))
		if err != nil {
			return nil, nil, err
		}
		before, after = append(before, was...), append(after, becomes...)
	}
	return before, after, nil
}

func asManifest(object *kube.Object) ([]manifest.Object, error) {
	if object == nil {
		return nil, nil
	}
	node, err := manifest.FromValue(essence(object), manifest.Position{})
	return []manifest.Object{{Node: node}}, err
}
