package custom

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"landfall/internal/admit/custom/linked"
	"landfall/internal/admit/schemas"
	"landfall/internal/cluster"
	"landfall/internal/manifest"
	"landfall/internal/once"
)

// A knowledge is what one unit knows of one version of a kind.
type knowledge struct {
	// miss is set if the cluster does not have it. Otherwise there is a schema, or one for each of some definitions that disagree.
	miss    *miss
	schemas []source
	// lack is set, to the reason, if the schema covers only metadata.
	lack string
}

// A source is a schema and where it was found.
type source struct {
	*schema
	origin manifest.Note
}

// lookUp tries the sources in order. With an error it returns the best that it has.
func (s *server) lookUp(kind schemas.Kind, given schemas.Sources) (*knowledge, error) {
	entry, isDefined := s.Definition(kind.Group, kind.Name)
	if isDefined {
		if defined := s.definedBy(entry, kind); len(defined) > 0 {
			return &knowledge{schemas: defined}, nil
		}
		if !s.MayBeElsewhere(entry) {
			return &knowledge{miss: versionMiss(kind, entry)}, nil
		}
	}
	if constrained := s.constraintSchema(kind); constrained != nil {
		return &knowledge{schemas: constrained}, nil
	}
	// A Go type has the fields of a recent release, and a JSON schema has the rules for their values.
	goType, module := linked.Type(kind)
	found, err := given.Find(kind)
	isSeen := s.Serves(kind.APIVersion(), kind.Name) == cluster.Present
	switch spelt := found.Spelling(kind.Name); {
	case spelt != "" && spelt != kind.Name && goType == nil && !isDefined && !isSeen:
		return &knowledge{miss: &miss{field: "kind", meant: spelt, fix: "did you mean " + spelt + "?"}}, nil
	case found != nil:
		origin := manifest.Note{Text: "the schema is from " + found.From}
		return &knowledge{schemas: []source{{schemaOf(outline{kind: kind, tree: found.Tree, goType: goType}), origin}}}, nil
	case goType != nil:
		origin := manifest.Note{Text: "the fields are those of " + module}
		if errors.Is(err, schemas.ErrCatalogue) {
			err = nil
		}
		return &knowledge{schemas: []source{{schemaOf(outline{kind: kind, goType: goType}), origin}}}, err
	}
	known := &knowledge{schemas: []source{{schema: schemaOf(outline{kind: kind})}}}
	known.lack = fmt.Sprintf("no schema for %s in %s, so only its metadata is judged; add its CRD, or give --schemas", kind.Name, kind.APIVersion())
	switch {
	case err != nil || isSeen:
	case isDefined:
		known.miss = versionMiss(kind, entry)
		known.miss.doubt = "the cluster may have another release of that definition"
	default:
		known.miss = s.slipIn(kind, given)
	}
	return known, err
}

// definedBy returns the schema of each variant of a definition that serves a version.
func (s *server) definedBy(entry cluster.Entry, kind schemas.Kind) (sources []source) {
	for _, definition := range entry.Variants() {
		spec := definition.Get("spec")
		version := servedVersion(spec, kind.Version)
		if version == nil {
			continue
		}
		o := outline{
			kind: kind, tree: version.Get("schema", "openAPIV3Schema"), subresources: version.Get("subresources"),
			isExact: !s.MayBeElsewhere(entry), isClusterWide: spec.Get("scope").String() == "Cluster",
		}
		if definition.APIVersion() != definitionVersion || spec.Get("preserveUnknownFields").True() || !o.tree.Is(manifest.Map) {
			o.tree, o.isExact = anything, false // nothing is pruned, or the definition is refused itself
		}
		sources = append(sources, source{schemaOf(o), manifest.Note{At: version.At, Text: "the schema is that of " + definition.Ref()}})
	}
	return once.DropRepeatsBy(sources, func(from source) *schema { return from.schema })
}

// constraintSchema returns that of a kind which Gatekeeper defines for a template in sight.
func (s *server) constraintSchema(kind schemas.Kind) []source {
	if kind.Group != "constraints.gatekeeper.sh" {
		return nil
	}
	for _, template := range s.OfKind("templates.gatekeeper.sh", "ConstraintTemplate") {
		spec := template.Get("spec", "crd", "spec")
		if spec.Get("names", "kind").String() != kind.Name {
			continue
		}
		tree, parameters := anything, spec.Get("validation", "openAPIV3Schema")
		// Older templates keep unknown fields.
		if parameters.Is(manifest.Map) && strings.HasSuffix(template.APIVersion(), "/v1") && !spec.Get("validation", "legacySchema").True() && len(template.Rivals) == 0 {
			anyMap := anything.With(manifest.NewString("object", spec.At), "type")
			tree = anyMap.With(anyMap.With(parameters, "properties", "parameters"), "properties", "spec")
		}
		origin := manifest.Note{At: spec.At, Text: "the schema is that of " + template.Ref()}
		return []source{{schemaOf(outline{kind: kind, tree: tree, isClusterWide: true}), origin}}
	}
	return nil
}

func servedVersion(spec *manifest.Node, name string) *manifest.Node {
	versions := spec.Get("versions").Items()
	if i := slices.IndexFunc(versions, func(version *manifest.Node) bool { return version.Get("name").String() == name && isServed(version) }); i >= 0 {
		return versions[i]
	}
	if len(versions) == 0 && spec.Get("version").String() == name { // in apiextensions.k8s.io/v1beta1
		return spec.Get("version")
	}
	return nil
}

// isServed leaves a value that is no boolean to the validation of the definition.
func isServed(version *manifest.Node) bool {
	return !strings.EqualFold(version.Get("served").String(), "false")
}
