package kyverno

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/go-logr/logr"
	"github.com/kyverno/kyverno/pkg/engine/mutate/patch"
	kubejson "k8s.io/apimachinery/pkg/util/json"

	"landfall/internal/admit/engine"
	"landfall/internal/manifest"
)

func (r *rule) mutate(s *engine.Subject) (engine.Patch, error) {
	applies, unsure := r.applies(s)
	if !applies && unsure == nil {
		return engine.Patch{}, nil
	}
	exempt, unsureOfException := r.isExempt(s)
	if exempt {
		return engine.Patch{}, nil
	}
	mutated, err := newScope(s).mutate(r.Node, withOwnPaths(r.Get("mutate")), s.Value())
	if err := cmp.Or(s.BlindSpot(r.reads), err); err != nil || reflect.DeepEqual(mutated, s.Value()) {
		return engine.Patch{}, err
	}
	made, err := s.PatchTo(mutated)
	return made, cmp.Or(err, unsure, unsureOfException)
}

var ownValue = regexp.MustCompile(`\{\{\s*@\s*\}\}`)

// withOwnPaths spells out each {{ @ }} of a patch, which is the object's value at the same place.
func withOwnPaths(block *manifest.Node) *manifest.Node {
	var visit func(node *manifest.Node, path string) *manifest.Node
	visit = func(node *manifest.Node, path string) *manifest.Node {
		if strings.Contains(node.Text, "@") {
			return manifest.NewString(ownValue.ReplaceAllLiteralString(node.Text, "{{"+path+"}}"), node.At).Named(node.Key)
		}
		i := -1
		return node.MapChildren(func(child *manifest.Node) *manifest.Node {
			i++
			if node.Is(manifest.List) {
				return visit(child, fmt.Sprintf("%s[%d]", path, i))
			}
			return visit(child, fmt.Sprintf("%s.%q", path, strings.Trim(child.Key, "+<()")))
		})
	}
	if merge := block.Get("patchStrategicMerge"); merge.Find(func(n *manifest.Node) bool { return strings.Contains(n.Text, "@") }) != nil {
		return block.With(visit(merge, "request.object"), merge.Key)
	}
	return block
}

// mutate applies a block under the context and preconditions of its holder: a rule, or the block itself in a foreach.
func (c *scope) mutate(holder, block *manifest.Node, object map[string]any) (map[string]any, error) {
	c.declare(holder)
	if met, _, err := c.holds(holder.Get("preconditions")); !met {
		return object, err
	}
	if block.Get("foreach") == nil {
		return c.patch(block, object)
	}
	for _, each := range block.Get("foreach").Items() {
		var err error
		object, err = c.mutateEach(each, object)
		if err != nil {
			return nil, err
		}
		request := maps.Clone(c.values["request"].(map[string]any))
		request["object"], c.values["request"] = withFloats(object), request
	}
	return object, nil
}

func (c *scope) mutateEach(each *manifest.Node, object map[string]any) (map[string]any, error) {
	elements, err := c.elements(each)
	inOrder := slices.All(elements)
	if order := each.Get("order").String(); order == "Descending" || order == "" && each.Get("patchStrategicMerge") != nil {
		inOrder = slices.Backward(elements)
	}
	for i, element := range inOrder {
		err = cmp.Or(err, c.step())
		if err == nil && element != nil {
			object, err = c.enter(element, i).mutate(each, each, object)
		}
	}
	return object, err
}

func (c *scope) patch(block *manifest.Node, object map[string]any) (map[string]any, error) {
	filled, err := c.substitute(block.Only("patchStrategicMerge", "patchesJson6902").Value())
	if err != nil {
		return nil, err
	}
	if err := engine.CheckSize(filled); err != nil {
		return nil, err
	}
	patcher := patch.NewPatchStrategicMerge(engine.Field(filled, "patchStrategicMerge"))
	if engine.Field(filled, "patchStrategicMerge") == nil {
		operations := engine.Text(filled, "patchesJson6902")
		if err := engine.CheckCopies(operations); err != nil {
			return nil, err
		}
		patcher = patch.NewPatchesJSON6902(operations)
	}
	before, _ := json.Marshal(object) // it is made of JSON's types
	*c.steps += 100 + len(before)/64
	if err := c.step(); err != nil {
		return nil, err
	}
	after, err := patcher.Patch(logr.Discard(), before)
	if err != nil {
		return nil, err
	}
	var patched map[string]any
	err = kubejson.Unmarshal(after, &patched)
	return patched, err
}
