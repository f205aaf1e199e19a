package deploy

import (
	"cmp"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"landfall/internal/cluster/kube"
)

// references are the other objects that one names. They are found by the conventions of
// Kubernetes' APIs, so that custom resources need no table: a map with a kind and a name,
// or a field that is called after the kind, such as secretName, configMapKeyRef or auth-secret.
type references struct {
	namespace string // of the object itself
	byName    map[string][]reference
	// hosts are the names that stand where a host does, and words all that could be names.
	hosts, words sets.Set[string]
}

// reference has, in lower case, a kind or a field's name that ends in one.
type reference struct{ role, namespace string }

func referencesOf(object *kube.Object, namespace string) references {
	r := references{namespace, map[string][]reference{}, sets.New[string](), sets.New[string]()}
	if object == nil {
		return r
	}
	content := essence(object)
	content["metadata"] = child(content, "metadata", "annotations")
	if object.GetKind() == secretKind {
		content["data"] = valuesOf(object.Object)
	}
	r.walk(without(content, "kind", "apiVersion"), "", namespace)
	return r
}

func (r references) walk(value any, key, namespace string) {
	switch value := value.(type) {
	case map[string]any:
		stated, _ := value["namespace"].(string)
		for field, part := range value {
			kind, _ := value["kind"].(string)
			switch {
			case field == "name":
				r.walk(part, cmp.Or(kind, key), cmp.Or(stated, namespace))
			case field != "labels" && field != "matchLabels" && field != "selector":
				r.walk(part, field, namespace)
			}
		}
	case []any:
		for _, element := range value {
			r.walk(element, key, namespace)
		}
	case []string:
		for _, text := range value {
			r.addWords(text)
		}
	case string:
		if key != "image" {
			r.addWords(value)
		}
		if key == "value" { // of a variable, which may be a bare host
			r.hosts.Insert(value)
		}
		for name := range strings.SplitSeq(value, ",") {
			target := reference{roleOf(key), namespace}
			if in, rest, qualified := strings.Cut(name, "/"); qualified {
				target.namespace, name = in, rest
			}
			r.byName[strings.TrimSpace(name)] = append(r.byName[strings.TrimSpace(name)], target)
		}
	}
}

func (r references) addWords(text string) {
	for _, at := range runs(text, func(c byte) bool { return isAlphanumeric(c) || c == '-' || c == '.' }) {
		word, before, after := at.of(text), text[:at.start], text[at.end:]
		r.words.Insert(word)
		hasPort := len(after) > 1 && after[0] == ':' && after[1] >= '0' && after[1] <= '9'
		if labels := strings.SplitN(word, ".", 3); len(labels) > 1 {
			r.hosts.Insert(labels[0] + "." + labels[1])
		} else if hasPort || strings.HasSuffix(before, "//") || strings.HasSuffix(before, "@") {
			r.hosts.Insert(word)
		}
	}
}

// roleOf returns a field's name without what only says that it is a reference.
func roleOf(key string) string {
	role := strings.ToLower(strings.ReplaceAll(key[strings.LastIndex(key, "/")+1:], "-", ""))
	for _, suffix := range []string{"names", "name", "refs", "ref", "key"} {
		role = strings.TrimSuffix(role, suffix)
	}
	switch role { // these do not say their kind
	case "claim":
		return "persistentvolumeclaim"
	case "volume":
		return "persistentvolume"
	case "backend":
		return "service"
	case "parent":
		return "gateway"
	case "certificate", "credential":
		return "secret"
	}
	return role
}

// has reports whether the object names an item.
func (r references) has(it *item) bool {
	name, kind := it.address.Name, strings.ToLower(it.address.Kind)
	near := func(namespace string) bool {
		return namespace == "" || !it.address.Namespaced || namespace == it.address.Namespace
	}
	for _, target := range r.byName[name] {
		if near(target.namespace) && (strings.HasSuffix(target.role, kind) || strings.HasSuffix(target.role, kind+"s")) {
			return true
		}
	}
	if kind == "service" {
		return r.hosts.Has(name+"."+it.address.Namespace) || near(r.namespace) && r.hosts.Has(name)
	}
	// A hashed name is unique enough that where it stands does not matter.
	return isVersioned(it) && near(r.namespace) && r.words.Has(name)
}

// secrets returns the names of the Secrets.
func (r references) secrets() (names []string) {
	for name, targets := range r.byName {
		if len(filter(targets, func(target reference) bool { return strings.HasSuffix(target.role, "secret") })) > 0 {
			names = append(names, name)
		}
	}
	return names
}
