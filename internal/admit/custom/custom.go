// Package custom judges custom resources and their definitions, in the code of Kubernetes' own server for them:
// unknown fields, defaults, the schema, the types of lists, and CEL rules.
//
// Nothing is compiled until an object needs it, and no content is judged twice.
package custom

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"landfall/internal/admit"
	"landfall/internal/admit/fault"
	"landfall/internal/admit/schemas"
	"landfall/internal/cluster"
	"landfall/internal/finding"
	"landfall/internal/manifest"
	"landfall/internal/once"
)

// Plugin is an admit.Plugin.
func Plugin(view *cluster.View) []admit.Step {
	s := &server{View: view}
	return []admit.Step{{Phase: admit.Decoding, Run: s.decode}, {Phase: admit.Validation, Run: s.validate}}
}

// A server is that of one unit's cluster.
type server struct {
	*cluster.View
	kinds once.Map[schemas.Kind, *knowledge]
}

// ownPlugin has the groups that another plugin judges, by more than a schema.
var ownPlugin = []string{"tekton.dev", "triggers.tekton.dev"}

// knowledgeOf returns nil for an object that is no custom resource.
func (s *server) knowledgeOf(request *admit.Request) (*knowledge, error) {
	if request.Source != nil {
		return nil, nil
	}
	object := request.Object()
	kind := schemas.KindOf(object)
	if kind.Group == "" || cluster.IsBuiltInGroup(kind.Group) || slices.Contains(ownPlugin, kind.Group) ||
		fault.IsUnfilled(object.Get("apiVersion")) || fault.IsUnfilled(object.Get("kind")) {
		return nil, nil
	}
	return s.kinds.Do(kind, func() (*knowledge, error) { return s.lookUp(kind, request.Schemas) })
}

// decode sets the defaults. It goes on to validate an object that it refuses, so that all its faults come at once.
func (s *server) decode(request *admit.Request) admit.Response {
	known, _ := s.knowledgeOf(request) // validate tells of the error
	switch {
	case known == nil:
		return admit.Response{}
	case known.miss != nil:
		return known.miss.respond(request)
	case len(known.schemas) > 1:
		return admit.Response{}
	}
	object, schema := request.Object(), known.schemas[0]
	read := schema.read(object)
	switch {
	case len(read.strays) > 0 && fault.Respond(request, read.strays).Refusal != "":
		if response := s.validate(request); response.Refusal != "" {
			return response
		}
	case read.defaulted != nil && !slices.ContainsFunc(read.strays, func(f fault.Fault) bool { return f.Sure }): // a misspelt field must still be seen to be missing
		return admit.Response{Object: withDefaults(object.Node, read.defaulted)}
	}
	return admit.Response{}
}

func (s *server) validate(request *admit.Request) admit.Response {
	if request.Source == nil && isDefinition(request.Object()) {
		return s.validateDefinition(request)
	}
	known, err := s.knowledgeOf(request)
	if known == nil || known.miss != nil {
		return admit.Response{}
	}
	object := request.Object()
	faults, undone := s.faultsOf(request, known)
	if isPatch(request, s.peersOf(request, known, faults)) {
		partial := *request
		partial.Partial, request = &manifest.Note{Text: "nothing deploys it and it has a namesake, so it is taken for a patch or a base"}, &partial
	}
	response := fault.Respond(request, faults)
	if from := known.schemas[0].origin; from.Text != "" {
		for i, found := range response.Findings {
			if !strings.HasPrefix(found.Key, "metadata") {
				response.Findings[i].Because = append(slices.Clip(found.Because), from)
			}
		}
	}
	unchecked := finding.Unchecked{At: object.Nearest("kind")}
	switch {
	case undone != nil:
		unchecked.Reason, unchecked.Blocking = fmt.Sprintf("its schema cannot be used: %v", undone), true
	case errors.Is(err, schemas.ErrCatalogue):
		unchecked.Reason = fmt.Sprintf("no schema for %s: %v", object.Kind(), err)
	case err != nil:
		unchecked.Reason, unchecked.Blocking = fmt.Sprintf("the schema for %s cannot be read: %v", object.Kind(), err), true
	case known.lack != "":
		unchecked.Reason = known.lack
	default:
		return response
	}
	response.Unchecked = append(response.Unchecked, unchecked)
	return response
}

// faultsOf returns those that every schema in question finds, and why the judgement is not whole, if it is not.
func (s *server) faultsOf(request *admit.Request, known *knowledge) (faults []fault.Fault, undone error) {
	object := request.Object()
	for i, schema := range known.schemas {
		own, err := schema.faultsOf(object, request.Old, place{s.Kubernetes, cmp.Or(request.Namespace, "default")})
		undone = cmp.Or(undone, err)
		if i == 0 {
			faults = own
			continue
		}
		for j, f := range faults {
			if !slices.ContainsFunc(own, func(other fault.Fault) bool { return slices.Equal(other.Path, f.Path) }) {
				faults[j].Doubt, faults[j].Edits = &manifest.Note{At: schema.origin.At, Text: "another definition of the kind takes it"}, nil
			}
		}
	}
	faults = s.weighed(request, known, faults)
	for i, f := range faults {
		faults[i] = withoutSecrets(request, f)
	}
	return faults, undone
}
