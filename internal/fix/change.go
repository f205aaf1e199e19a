package fix

import (
	"fmt"
	"slices"
	"strconv"

	"go.yaml.in/yaml/v3"

	"landfall/internal/check"
	"landfall/internal/fix/yamledit"
	"landfall/internal/manifest"
	"landfall/internal/plan"
)

// A verb is what a change does at its path.
type verb int

const (
	set        verb = iota // the field gets the value
	unset                  // the field goes
	rename                 // the field gets the value as its key
	addItem                // the value joins the list, which may be absent
	removeItem             // the item with that text leaves the list
	create                 // the value is a new object beside the place's own
	switchOff              // the init container whose name is the value goes, by a switch of its chart
)

// A place is a field of a rendered object. It need not exist yet.
type place struct {
	// units are those that should see the change. The first one holds object.
	units  []*plan.Unit
	object manifest.Object
	path   []string
}

// A change is an edit of a rendered object. Where it lands in the files is decided later.
type change struct {
	place
	verb  verb
	value any
}

func (p place) at(keys ...string) place {
	p.path = slices.Concat(p.path, keys)
	return p
}

func (p place) up() place {
	p.path = p.path[:max(0, len(p.path)-1)]
	return p
}

// inOwnUnit is for a change that needs objects which only the first unit will get.
func (p place) inOwnUnit() place {
	p.units = p.units[:min(1, len(p.units))]
	return p
}

// found is false for the zero place, which stands for one that no unit holds.
func (p place) found() bool { return p.object.Node != nil }

func (p place) node() *manifest.Node { return p.object.Get(p.path...) }

// item returns the place of the list item that has a field with the given text.
func (p place) item(key, text string) place {
	i := indexOf(p.node(), key, text)
	if i < 0 {
		return place{}
	}
	return p.at(strconv.Itoa(i))
}

func indexOf(list *manifest.Node, key, text string) int {
	return slices.IndexFunc(list.Items(), func(item *manifest.Node) bool { return item.Get(key).String() == text })
}

func (p place) set(value any) change      { return change{p, set, value} }
func (p place) unset() change             { return change{p, unset, nil} }
func (p place) add(value any) change      { return change{p, addItem, value} }
func (p place) remove(text string) change { return change{p, removeItem, text} }

func (p place) create(object yamledit.Map) change {
	p.path = nil
	return change{p, create, object}
}

// placeOf finds the node that has the same position and key as target among the
// objects of some units. Some pods are put together from several objects,
// and positions are all that leads back to them.
func placeOf(target *manifest.Node, units []*plan.Unit) place {
	if !target.Position().Known() {
		return place{}
	}
	isTarget := func(node *manifest.Node) bool {
		return node.At.Compare(target.At) == 0 && node.Key == target.Key && node.Kind == target.Kind
	}
	for _, unit := range units {
		for _, object := range unit.Objects {
			if path, ok := object.PathTo(isTarget); ok {
				return place{[]*plan.Unit{unit}, object, path}
			}
		}
	}
	return place{}
}

// stepTo returns the part of a path that leads from a node to one of its children.
func stepTo(node *manifest.Node, child int) string {
	if node.Is(manifest.List) {
		return strconv.Itoa(child)
	}
	return node.Children[child].Key
}

// editAt makes the change at a path of a file that has the shape of the rendered object there.
func (c change) editAt(file *yamledit.File, path yamledit.Path) (*yamledit.File, error) {
	switch c.verb {
	case set:
		return file.Set(path, c.value)
	case rename:
		return file.Rename(path, fmt.Sprint(c.value))
	case addItem:
		switch word, isWord := c.value.(string); {
		case isWord && file.Len(path) == 0:
			return file.Set(path, yamledit.Words{word})
		case isWord && file.Find(path, word) != nil:
			return file, nil // two containers may take their lists from one place
		}
		return file.Set(path.Join("-"), c.value)
	case removeItem:
		if item := file.Find(path, fmt.Sprint(c.value)); item != nil {
			return removeAndPrune(file, item)
		}
		return nil, errNoPlace
	}
	if !file.Has(path) {
		return nil, errNoPlace
	}
	return removeAndPrune(file, path)
}

// removeAndPrune also removes the parts of a security context, and Tekton's templates around one, that are left empty.
func removeAndPrune(file *yamledit.File, path yamledit.Path) (*yamledit.File, error) {
	for {
		parent := path[:len(path)-1]
		isTemplate := slices.Contains([]string{"podTemplate", "taskRunTemplate"}, parent[len(parent)-1])
		if file.Len(parent) > 1 || !isTemplate && !slices.Contains(parent, securityContext) {
			return file.Remove(path)
		}
		path = parent
	}
}

// objectIn returns the change's object, rendered anew.
func (c change) objectIn(result *check.Result) (manifest.Object, bool) {
	for _, unit := range result.Units {
		for _, object := range unit.Objects {
			if unit.Path == c.units[0].Path && object.Name() == c.object.Name() && object.Ref() == c.object.Ref() {
				return object, true
			}
		}
	}
	return manifest.Object{}, false
}

func (c change) isIn(object manifest.Object) bool {
	switch node := object.Get(c.path...); c.verb {
	case create:
		return true
	case switchOff:
		return indexOf(object.Get(c.up().path...), "name", fmt.Sprint(c.value)) < 0
	case unset:
		return node.IsNull()
	case removeItem:
		return !slices.Contains(node.Strings(), fmt.Sprint(c.value))
	case addItem:
		return !slices.ContainsFunc(append(slices.Clip(c.node().Items()), asNode(c.value)), func(wanted *manifest.Node) bool {
			return !slices.ContainsFunc(node.Items(), wanted.Equal)
		})
	default:
		return node.Equal(asNode(c.value))
	}
}

// asNode returns a change's value as a rendered object would hold it.
func asNode(value any) *manifest.Node {
	text, err := yaml.Marshal(value)
	if err != nil {
		return nil
	}
	documents, err := manifest.Parse(manifest.NewSource("", text))
	if err != nil || len(documents) == 0 {
		return nil
	}
	return documents[0]
}
