package links

import (
	"cmp"
	"slices"
	"strings"

	"landfall/internal/finding"
	"landfall/internal/manifest"
	"landfall/internal/plan"
	"landfall/internal/workload"
)

// An item is an object that a unit brings to the cluster.
type item struct {
	// Object is the item itself, or what makes it.
	manifest.Object
	// id has no namespace if that is not known.
	id   manifest.ID
	kind kind
	unit *plan.Unit
	// at is where it gets its name.
	at         manifest.Position
	references []reference
	// isKnownMaker is true if the items that a controller makes of it are known.
	isKnownMaker bool

	// made is true if a controller makes it of Object. keys are then its keys, or nil if they are not known.
	made bool
	keys []string
	// exclusive is true if its maker shares it with no other.
	exclusive bool
}

func (i *item) subject() subject {
	ref := i.Ref()
	if !i.kind.isClusterWide() {
		ref = workload.Options{Namespace: i.unit.Namespace}.Ref(i.Object)
	}
	return subject{Subject: finding.Subject{Object: ref}, Object: i.Object, title: i.Kind() + " " + i.Name()}
}

// anyNamespace stands in the keys of an index for all namespaces, those that are not known too.
const anyNamespace = "*"

// An index finds things by an ID in which an empty namespace, on either side, matches any.
type index[T any] map[manifest.ID][]T

func (x index[T]) add(id manifest.ID, value T) {
	x[id] = append(x[id], value)
	id.Namespace = anyNamespace
	x[id] = append(x[id], value)
}

func (x index[T]) find(id manifest.ID) []T {
	if id.Namespace == "" {
		id.Namespace = anyNamespace
	} else if len(x[id]) == 0 {
		id.Namespace = ""
	}
	return x[id]
}

// An inventory finds what some units have and name. It is not changed once it is made.
type inventory struct {
	// Those of several units have only foreign and owners.
	*contents
	// An ID with no name finds all of a kind.
	index[*item]
	// labelled finds pod templates and Services by one "key=value" in place of the name, definitions by their kind, and any object by its holdings.
	labelled index[*item]
	used     index[*row]
	// deployed finds a unit by the object that declares it.
	deployed index[*plan.Unit]
	// narrowed are the resources on which some rule grants a right by the name of the object.
	narrowed map[string]bool
	// inhabited are the namespaces that hold an item.
	inhabited map[string]bool
}

func newInventory(held *contents) *inventory {
	v := &inventory{
		contents: held, index: make(index[*item], 3*len(held.items)), labelled: index[*item]{}, used: index[*row]{}, deployed: index[*plan.Unit]{},
		narrowed: map[string]bool{}, inhabited: map[string]bool{},
	}
	for _, one := range held.items {
		v.put(one)
	}
	return v
}

func (v *inventory) putOutline(one *item) {
	v.add(one.id, one)
	v.add(one.kind.id(one.id.Namespace, ""), one)
	class, labels := one.labels()
	for _, label := range labels.Fields() {
		v.labelled.add(class.id(one.id.Namespace, label.Key+"="+label.Text), one)
	}
}

func (v *inventory) put(one *item) {
	v.putOutline(one)
	v.inhabited[one.id.Namespace] = true
	if one.kind == definition {
		v.labelled.add(definition.id("", string(kindOf(one.Get("spec", "group").String(), one.Get("spec", "names", "kind").String()))), one)
	}
	if !one.made {
		for _, wanted := range holdingsOf(one) {
			v.labelled.add(wanted.id(), one)
		}
	}
	for _, rule := range one.Get("rules").Items() {
		for _, resource := range rule.Get("resources").Strings() {
			v.narrowed[resource] = v.narrowed[resource] || rule.Get("resourceNames") != nil
		}
	}
	for _, ref := range one.references {
		v.used.add(ref.id, ref.row)
	}
}

func (k kind) id(namespace, name string) manifest.ID {
	group, own := k.split()
	return manifest.ID{Group: group, Kind: own, Namespace: namespace, Name: name}
}

// template returns the map with the metadata and spec of the pods that an object makes, or nil.
func (i *item) template() *manifest.Node {
	if i.made {
		return nil
	}
	if i.kind == "Pod" {
		return i.Node
	}
	template := cmp.Or(i.Get("spec", "template"), i.Get("spec", "jobTemplate", "spec", "template"))
	if template.Get("spec", "containers") == nil {
		return nil
	}
	return template
}

// labels returns those by which a selector finds the item, and whether it is then a Service or a pod.
func (i *item) labels() (kind, *manifest.Node) {
	if i.kind == service && !i.made {
		return service, i.Get("metadata", "labels")
	}
	return podSpec, i.template().Get("metadata", "labels")
}

// mayHave reports whether the cluster may be seen to hold an object.
func (u *Unit) mayHave(id manifest.ID) bool {
	if u.isInView(id) || comesWithCluster(id) {
		return true
	}
	return slices.ContainsFunc(u.possible(), func(v *inventory) bool { return len(v.find(id)) > 0 })
}

// isInView reports whether the view has an object, as from a profile, a cluster file or a file beside the one that was named.
func (u *Unit) isInView(id manifest.ID) bool {
	_, found := u.unit.View.Find(id.Kind, cmp.Or(id.Namespace, u.unit.Namespace), id.Name)
	return found
}

// mayBeMade reports whether something asks a controller for an object of that name.
func (u *Unit) mayBeMade(name string) bool {
	return slices.ContainsFunc(u.possible(), func(v *inventory) bool { return v.foreign[name] })
}

func (u *Unit) mayBeOwned(ref reference) bool {
	return isMadeByControllers(ref.kind) && u.startsLikeOwned(ref.id.Name)
}

// startsLikeOwned reports whether a name starts as those do that a controller gives to its objects.
func (u *Unit) startsLikeOwned(name string) bool {
	for end := len(name); end > 0; end = strings.LastIndex(name[:end], "-") {
		if slices.ContainsFunc(u.possible(), func(v *inventory) bool { return v.owners[name[:end]] }) {
			return true
		}
	}
	return false
}
