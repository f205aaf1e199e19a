package links

import (
	"cmp"
	"maps"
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

// An inventory is what some units have and name. It is not changed once it is made.
type inventory struct {
	// written are the objects themselves, and items adds what controllers make of them.
	written, items []*item
	// An ID with no name finds all of a kind.
	index[*item]
	// labelled finds pod templates and Services by one "key=value" in place of the name, definitions by their kind, and any object by its holdings.
	labelled index[*item]
	used     index[*row]
	// deployed finds a unit by the object that declares it.
	deployed index[*plan.Unit]
	// words are the values in the objects that may be names. foreign are those among them of which a controller may make an object.
	words, foreign map[string]bool
	// owners are the names of custom resources and releases, whose controllers mostly start the names of their objects so.
	owners map[string]bool
	// narrowed are the resources on which some rule grants a right by the name of the object.
	narrowed map[string]bool
	// inhabited are the namespaces that hold an item.
	inhabited map[string]bool
}

func newInventory() *inventory {
	return &inventory{
		index: index[*item]{}, labelled: index[*item]{}, used: index[*row]{}, deployed: index[*plan.Unit]{},
		words: map[string]bool{}, foreign: map[string]bool{}, owners: map[string]bool{}, narrowed: map[string]bool{}, inhabited: map[string]bool{},
	}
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
	v.items, v.inhabited[one.id.Namespace] = append(v.items, one), true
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

func (v *inventory) merge(other *inventory) {
	for _, one := range other.items {
		v.put(one)
	}
	maps.Copy(v.foreign, other.foreign)
	maps.Copy(v.owners, other.owners)
}

func (k kind) id(namespace, name string) manifest.ID {
	group, own := k.split()
	return manifest.ID{Group: group, Kind: own, Namespace: namespace, Name: name}
}

func survey(unit *plan.Unit) *inventory {
	v := newInventory()
	for _, object := range unit.Objects {
		one := newItem(object, unit)
		one.references = read(one.subject(), one.kind, object.Node, one.id.Namespace)
		made := madeBy(one)
		if one.kind != definition && !one.kind.holdsData() { // these are large, and name no object
			v.readRest(one, len(made) > 0)
		}
		for _, value := range object.Get("metadata", "annotations").Fields() {
			if !slices.Contains(servingCertAnnotations, value.Key) {
				v.foreign[value.Text] = true
			}
		}
		v.written = append(v.written, one)
		for _, next := range append(made, one) {
			v.put(next)
		}
	}
	for _, namespace := range unit.Implied {
		one := newItem(namespace, unit)
		one.made = true
		v.put(one)
	}
	return v
}

func newItem(object manifest.Object, unit *plan.Unit) *item {
	one := &item{Object: object, id: object.ID(unit.KnownNamespace()), kind: kindOf(object.Group(), object.Kind()), unit: unit, at: object.Nearest("metadata", "name")}
	if one.kind.isClusterWide() || isOpen(one.id.Namespace) {
		one.id.Namespace = ""
	}
	return one
}

// readRest notes what an object names beyond the rows of its own kind.
func (v *inventory) readRest(one *item, isKnownMaker bool) {
	one.Find(func(node *manifest.Node) bool {
		if node.Get("containers").Is(manifest.List) {
			for _, ref := range read(subject{}, podSpec, node, one.id.Namespace) {
				ref.optional = true // it is judged in the pod
				one.references = append(one.references, ref)
			}
		}
		return false
	})
	creates := mayCreateObjects(one.Object) && !isKnownMaker
	if creates && rowsOf()[one.kind] == nil && !holdsTemplates(one) {
		one.references = append(one.references, readCustomary(one.subject())...)
	}
	if creates && (rowsOf()[one.kind] == nil || one.kind == helmRelease) {
		v.owners[one.Name()], v.owners[one.Get("spec", "releaseName").String()] = true, true
	}
	named := map[*manifest.Node]bool{}
	for _, ref := range one.references {
		named[ref.field] = true
	}
	for _, field := range one.Fields() {
		if field.Key == "metadata" || isKnownMaker && one.kind != service {
			continue
		}
		eachName(field, creates, func(node *manifest.Node) {
			// A flag or an address may end in a name.
			word := node.Text[strings.LastIndexAny(node.Text, "=/")+1:]
			if named[node] || len(word) > longestName {
				return
			}
			v.words[word] = true
			if creates {
				v.foreign[word] = true
			}
		})
	}
}

const longestName = 253

// mayCreateObjects is true of custom resources, except those that only make pods.
func mayCreateObjects(object manifest.Object) bool {
	group := object.Group()
	builtIn := !strings.Contains(group, ".") || strings.HasSuffix(group, ".k8s.io")
	return !builtIn && !workload.DescribesRuns(object) && !workload.HoldsPod(object)
}

// holdsTemplates is true of the kinds whose fields describe other objects, which may go anywhere.
func holdsTemplates(one *item) bool {
	return one.kind == application || slices.ContainsFunc([]string{"Template", "Policy", "Set", "Composition"}, func(word string) bool {
		return strings.HasSuffix(one.id.Kind, word)
	})
}

// eachName visits the values that may name an object. Labels, images and the names of
// containers, ports and volumes often equal such a name by habit, and are left out unless all is wanted.
func eachName(node *manifest.Node, all bool, visit func(*manifest.Node)) {
	for _, child := range node.Children {
		switch {
		case slices.Contains([]string{"labels", "matchLabels", "selector", "volumeMounts", "image"}, child.Key):
		case !child.IsScalar():
			eachName(child, all, visit)
		case all || child.Key != "name" || node.Key != "" || len(node.Children) == 1:
			visit(child)
		}
	}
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
