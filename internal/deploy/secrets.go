package deploy

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"landfall/internal/cluster/kube"
	"landfall/internal/manifest"
	"landfall/internal/secret"
)

// secretFieldsAnnotation lists, as a JSON array of paths, the fields that were
// secret when an object was applied. By it a later diff hides an old value
// that the render no longer has. The path "" stands for every field, and a
// name in a path for every list item of that name.
const secretFieldsAnnotation = "landfall/secret-fields.v1"

const maxSecretFieldsAnnotation = 16 << 10

// markSecrets finds the fields of each item that are secret or made up.
func markSecrets(items []*item, input Input) {
	masked, again, unsure := twins(items, input.Masked), twins(items, input.Again), twins(items, input.Unsure)
	lookedUp := secret.NewRedactor()
	if input.charts != nil {
		lookedUp.Add(input.charts.secrets...)
	}
	for i, it := range items {
		it.again, it.unsure = again[i], unsure[i]
		if again[i] != nil {
			it.generated = differing(it.desired, again[i])
		}
		it.secret = pathSet{}
		maps.Copy(it.secret, it.generated)
		if input.charts != nil && len(input.charts.secrets) > 0 {
			eachScalar(it.desired, func(path string, scalar any) {
				if text, isText := scalar.(string); isText && holdsText(path) && lookedUp.Redact(text) != text {
					it.secret[path] = true
				}
			})
		}
		if input.Decrypted {
			maps.Copy(it.secret, differing(it.desired, masked[i]))
		}
		if masked[i] == nil { // nothing can be said of an object without these
			for _, path := range []string{"/apiVersion", "/kind", "/metadata/name", "/metadata/namespace"} {
				delete(it.secret, path)
			}
		}
		it.recordSecretFields()
	}
}

// holdsText is false for names and labels, which often spell a Secret's user or database too.
func holdsText(path string) bool {
	return !isStructural(path) && !containsAny(path, "/labels/", "/matchLabels/", "/selector/")
}

// twins returns for each item the same object from another render, or nil.
// Hash suffixes differ between renders, and so may whole names.
func twins(items []*item, others []manifest.Object) []*kube.Object {
	found := make([]*kube.Object, len(items))
	key := func(o manifest.Object) identity { return identity{o.Kind(), o.Namespace(), trimHash(o.Name())} }
	byName := map[identity]manifest.Object{}
	for _, other := range others {
		byName[key(other)] = other
	}
	for i, it := range items {
		if other, named := byName[key(it.source)]; named {
			found[i] = normalize(other)
		} else if len(others) == len(items) && others[i].Kind() == it.source.Kind() {
			found[i] = normalize(others[i])
		}
	}
	return found
}

// differing returns the fields of an object that its twin lacks, or has with
// another value. A reference to a hashed name does not differ by its hash.
func differing(object, twin *kube.Object) pathSet {
	paths, others := pathSet{}, scalars(twin)
	eachScalar(object, func(path string, scalar any) {
		other, present := others[path]
		if !present || other != scalar && !sameButForHash(scalar, other) {
			paths[path] = true
		}
	})
	return paths
}

func sameButForHash(a, b any) bool {
	first, isText := a.(string)
	second, _ := b.(string)
	return isText && len(first) == len(second) && trimHash(first) == trimHash(second)
}

func (it *item) recordSecretFields() {
	paths := pathSet{}
	for path := range it.secret {
		if !it.isSecretData(path) {
			paths[asRecorded(path)] = true
		}
	}
	if len(paths) == 0 {
		return
	}
	listed, _ := json.Marshal(slices.Sorted(maps.Keys(paths))) // strings always encode
	if len(listed) > maxSecretFieldsAnnotation {
		listed = []byte(`[""]`)
	}
	setMetadata(it.desired, "annotations", secretFieldsAnnotation, string(listed))
}

// keepSecretFields goes on listing a field that was secret for as long as it has the same value.
func (p *Plan) keepSecretFields(context.Context) error {
	for _, it := range filter(p.items, func(it *item) bool { return metadata(it.live, "annotations", secretFieldsAnnotation) != "" }) {
		before, live := it.formerSecretFields(), scalars(it.live)
		eachScalar(it.desired, func(path string, scalar any) {
			if before[asRecorded(path)] && live[path] == scalar {
				it.secret[path] = true
			}
		})
		it.recordSecretFields()
	}
	return nil
}

func asRecorded(path string) string { return strings.ReplaceAll(path, repeatMark, "") }

func (it *item) isSecretData(path string) bool {
	return it.kind() == secretKind && (strings.HasPrefix(path, "/data") || strings.HasPrefix(path, "/stringData"))
}

func (it *item) formerSecretFields() pathSet {
	var listed []string
	if text := metadata(it.live, "annotations", secretFieldsAnnotation); text != "" && json.Unmarshal([]byte(text), &listed) != nil {
		listed = []string{""}
	}
	before := pathSet{}
	for _, path := range listed {
		before[path] = true
	}
	return before
}

// secretTest returns a test for the fields that are secret now, or were at the last apply.
func (it *item) secretTest() func(path string) bool {
	before := it.formerSecretFields()
	return func(path string) bool {
		return it.secret[path] || before[asRecorded(path)] || before[""] || it.isSecretData(path)
	}
}

// maySecret reports whether an object, rendered or live, may hold a secret.
func (p *Plan) maySecret(it *item) bool {
	return it.kind() == secretKind || len(it.secret) > 0 || p.hasUnknownPast(it) ||
		metadata(it.live, "annotations", secretFieldsAnnotation) != ""
}

// hasUnknownPast reports whether another tool may have written decrypted
// values into the live object, leaving no record of where.
func (p *Plan) hasUnknownPast(it *item) bool {
	_, applied := landfallManager(it.live)
	return p.decrypted && it.live != nil && (!applied || slices.ContainsFunc(managersOf(it.live), manager.isKubectlApply))
}

// learnSecrets tells the redactor the values of all secret fields, rendered and live.
func (p *Plan) learnSecrets() {
	for _, it := range filter(p.items, func(it *item) bool { return p.maySecret(it) && it.record == nil }) {
		p.learned[it] = it.secretValues()
		p.redactor.Add(p.learned[it]...)
	}
}

// Redact takes the values of secret fields out of a text.
func (p *Plan) Redact(text string) string { return p.redactor.Redact(text) }

// ref names an item, hiding a name that was decrypted.
func (it *item) ref(namespace string) string {
	name := cmp.Or(it.address.Name, it.source.Get("metadata", "generateName").String())
	if it.secret["/metadata/name"] && !it.generated["/metadata/name"] {
		name = mask
	}
	if it.secret["/metadata/namespace"] {
		namespace = mask
	}
	return manifest.Ref(it.address.Kind, namespace, name)
}
