package links

import (
	"maps"
	"slices"
	"strings"
	"sync"

	"landfall/internal/manifest"
	"landfall/internal/plan"
	"landfall/internal/workload"
)

// contents are what one unit has and names. They last as long as the Tree, and an inventory of them only as long as the Unit.
type contents struct {
	// written are the objects themselves, and items adds what controllers make of them.
	written, items []*item
	made           index[*item]
	// words are the values in the objects that may be names. foreign are those among them of which a controller may make an object.
	words   func() map[string]bool
	foreign map[string]bool
	// owners are the names of custom resources and releases, whose controllers mostly start the names of their objects so.
	owners map[string]bool
}

func newContents() *contents {
	return &contents{made: index[*item]{}, foreign: map[string]bool{}, owners: map[string]bool{}}
}

// addMakers takes over what the controllers of another unit may make.
func (c *contents) addMakers(other *contents) {
	maps.Copy(c.foreign, other.foreign)
	maps.Copy(c.owners, other.owners)
}

func survey(unit *plan.Unit) *contents {
	c := newContents()
	for _, object := range unit.Objects {
		one := newItem(object, unit)
		one.references = read(one.subject(), one.kind, object.Node, one.id.Namespace)
		made := madeBy(one)
		one.isKnownMaker = len(made) > 0
		for _, next := range made {
			c.made.add(next.id, next)
		}
		if one.mayNameOthers() {
			c.readRest(one)
		}
		for _, value := range object.Get("metadata", "annotations").Fields() {
			if !slices.Contains(servingCertAnnotations, value.Key) {
				c.foreign[value.Text] = true
			}
		}
		c.written, c.items = append(c.written, one), append(append(c.items, made...), one)
	}
	for _, namespace := range unit.Implied {
		one := newItem(namespace, unit)
		one.made = true
		c.items = append(c.items, one)
	}
	c.words = sync.OnceValue(func() map[string]bool {
		words := map[string]bool{}
		for _, one := range c.written {
			if one.mayNameOthers() {
				one.addWords(words)
			}
		}
		return words
	})
	return c
}

func newItem(object manifest.Object, unit *plan.Unit) *item {
	one := &item{Object: object, id: object.ID(unit.KnownNamespace()), unit: unit, at: object.Nearest("metadata", "name")}
	one.kind = kindOf(one.id.Group, one.id.Kind)
	if one.kind.isClusterWide() || isOpen(one.id.Namespace) {
		one.id.Namespace = ""
	}
	return one
}

// mayNameOthers is false of the kinds that are large, and name no object.
func (i *item) mayNameOthers() bool { return i.kind != definition && !i.kind.holdsData() }

// mayCreateUnknowns is true of a custom resource of which nobody knows what its controller makes.
func (i *item) mayCreateUnknowns() bool { return !i.isKnownMaker && mayCreateObjects(i.Object) }

// readRest notes what an object names beyond the rows of its own kind.
func (c *contents) readRest(one *item) {
	one.Find(func(node *manifest.Node) bool {
		if node.Kind == manifest.Map && node.Get("containers").Is(manifest.List) {
			for _, ref := range read(subject{}, podSpec, node, one.id.Namespace) {
				ref.optional = true // it is judged in the pod
				one.references = append(one.references, ref)
			}
		}
		return false
	})
	if !one.mayCreateUnknowns() {
		return
	}
	hasRows := rowsOf()[one.kind] != nil
	if !hasRows && !holdsTemplates(one) {
		one.references = append(one.references, readCustomary(one.subject())...)
	}
	if !hasRows || one.kind == helmRelease {
		c.owners[one.Name()], c.owners[one.Get("spec", "releaseName").String()] = true, true
	}
	one.addWords(c.foreign)
}

// addWords adds the item's values that may be names, and are none of its references.
func (i *item) addWords(words map[string]bool) {
	if i.isKnownMaker && i.kind != service {
		return
	}
	named := map[*manifest.Node]bool{}
	for _, ref := range i.references {
		named[ref.field] = true
	}
	all := i.mayCreateUnknowns()
	for _, field := range i.Fields() {
		if field.Key == "metadata" {
			continue
		}
		eachName(field, all, func(node *manifest.Node) {
			// A flag or an address may end in a name.
			word := node.Text[strings.LastIndexAny(node.Text, "=/")+1:]
			if !named[node] && len(word) <= longestName {
				words[word] = true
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
