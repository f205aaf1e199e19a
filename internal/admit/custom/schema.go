package custom

import (
	"reflect"
	"sync"
	"sync/atomic"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	structural "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/objectmeta"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"

	"landfall/internal/admit/fault"
	"landfall/internal/admit/schemas"
	"landfall/internal/manifest"
	"landfall/internal/once"
)

// An outline is all that makes a schema.
type outline struct {
	kind schemas.Kind
	// tree is a JSON schema, and goType the kind's type in its API module. Either may be nil.
	tree   *manifest.Node
	goType reflect.Type

	subresources  *manifest.Node
	isClusterWide bool
	// isExact is false if the cluster may have another release of the schema.
	isExact bool
}

// anything is the schema that takes all fields.
var anything = manifest.NewMap(manifest.Position{}).With(&manifest.Node{Kind: manifest.Bool, Text: "true"}, preserveKey)

// A schema is that of one version of a kind, in all units that have the same.
type schema struct {
	outline
	compiled   func() (*compiled, error)
	validators once.Map[int, validator]
	readings   once.Map[manifest.Digest, *reading]
	// overruns counts the objects on which its rules ran out of cost or time.
	overruns atomic.Int32
}

// compiled is a schema in the server's forms. Its CEL rules are kept apart, so that only those that an object meets are compiled.
type compiled struct {
	props      *apiextensions.JSONSchemaProps
	structural *structural.Structural
	rules      *rules
}

// digests goes by node, since the overlays of a base share its trees.
var digests once.Map[*manifest.Node, manifest.Digest]

func digestOf(tree *manifest.Node) manifest.Digest {
	sum, _ := digests.Do(tree, func() (manifest.Digest, error) { return tree.Digest(), nil })
	return sum
}

type schemaKey struct {
	outline
	tree, subresources manifest.Digest
}

var allSchemas once.Map[schemaKey, *schema]

func schemaOf(o outline) *schema {
	key := schemaKey{o, digestOf(o.tree), digestOf(o.subresources)}
	key.outline.tree, key.outline.subresources = nil, nil
	made, _ := allSchemas.Do(key, func() (*schema, error) {
		if o.tree == nil {
			o.tree = anything
		}
		return &schema{outline: o, compiled: sync.OnceValues(func() (*compiled, error) { return compile(o.tree) })}, nil
	})
	return made
}

func compile(tree *manifest.Node) (*compiled, error) {
	if err := withinLimits(tree); err != nil {
		return nil, err
	}
	props := propsOf(tree)
	built, err := structural.NewStructural(&props)
	if err != nil {
		return nil, err
	}
	return &compiled{&props, built, rulesOf(tree, built, true)}, nil
}

// A reading is what every copy of an object has in common.
type reading struct {
	strays []fault.Fault
	// mended lacks the strays.
	mended *manifest.Node
	// defaulted is its value with the schema's defaults, or nil if those add nothing or may not be the cluster's.
	defaulted map[string]any
	verdicts  once.Map[occasion, []fault.Fault]
}

func (s *schema) read(object manifest.Object) *reading {
	r, _ := s.readings.Do(object.Digest(), func() (*reading, error) {
		c, err := s.compiled()
		if err != nil {
			return &reading{}, nil //nolint:nilerr // faultsOf returns it
		}
		r := &reading{}
		r.mended, r.strays = s.strays(object)
		if s.isExact {
			value := c.decoded(r.mended)
			delete(value, "metadata")
			delete(value, "status")
			if withDefaults(r.mended, value) != r.mended {
				r.defaulted = value
			}
		}
		return r, nil
	})
	return r
}

// decoded returns an object as validation gets it.
func (c *compiled) decoded(tree *manifest.Node) map[string]any {
	value, _ := tree.Value().(map[string]any)
	metadata, found, _ := objectmeta.GetObjectMeta(value, true) // what is malformed is dropped
	defaulting.PruneNonNullableNullsWithoutDefaults(value, c.structural)
	defaulting.Default(value, c.structural)
	if found && metadata != nil {
		metadata.ManagedFields = nil
		_ = objectmeta.SetObjectMeta(value, metadata) // it was decoded from there
	}
	return value
}

// stored is decoded for an object that the cluster holds, whose schema may have had more fields.
func (c *compiled) stored(tree *manifest.Node, isExact bool) map[string]any {
	value := c.decoded(tree)
	if isExact {
		pruning.Prune(value, c.structural, true)
	}
	return value
}
