package custom

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/registry/customresourcedefinition"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/registry/rest"

	"landfall/internal/admit"
	"landfall/internal/admit/builtin"
	"landfall/internal/admit/fault"
	"landfall/internal/admit/gates"
	"landfall/internal/finding"
	"landfall/internal/manifest"
	"landfall/internal/once"
)

const definitionVersion = "apiextensions.k8s.io/v1"

func isDefinition(object manifest.Object) bool {
	return object.Kind() == "CustomResourceDefinition" && object.APIVersion() == definitionVersion
}

type definitionKey struct {
	minor       int
	object, old manifest.Digest
}

var definitions once.Map[definitionKey, []fault.Fault]

func (s *server) validateDefinition(request *admit.Request) admit.Response {
	object, old := request.Object(), request.Old
	key := definitionKey{minor: s.Kubernetes, object: digestOfDefinition(object.Node)}
	if isDefinition(old) {
		key.old = digestOfDefinition(old.Node)
	}
	faults, err := definitions.Do(key, func() ([]fault.Fault, error) {
		faults, err := faultsOfDefinition(object, s.Kubernetes)
		if len(faults) == 0 && err == nil && key.old != key.object && key.old != 0 {
			return faultsOfNewDefinition(object, old, s.Kubernetes)
		}
		return faults, err
	})
	response := fault.Respond(request, faults)
	if err != nil {
		response.Unchecked = append(response.Unchecked, finding.Unchecked{At: object.Nearest("spec"), Reason: "it is not validated: " + err.Error(), Blocking: true})
	}
	return response
}

func schemaIn(version *manifest.Node) *manifest.Node { return version.Get("schema", "openAPIV3Schema") }

// withSchemas returns a definition with each schema changed.
func withSchemas(definition *manifest.Node, change func(*manifest.Node) *manifest.Node) *manifest.Node {
	versions := definition.Get("spec", "versions")
	if !versions.Is(manifest.List) {
		return definition
	}
	return definition.With(versions.MapChildren(func(version *manifest.Node) *manifest.Node {
		if !schemaIn(version).Is(manifest.Map) {
			return version
		}
		return version.With(change(schemaIn(version)), "schema", "openAPIV3Schema")
	}), "spec", "versions")
}

// digestOfDefinition reads each schema once, however many overlays have it.
func digestOfDefinition(definition *manifest.Node) manifest.Digest {
	return withSchemas(definition, func(schema *manifest.Node) *manifest.Node {
		return manifest.NewString(fmt.Sprintf("%x", digestOf(schema)), schema.At)
	}).Digest()
}

func faultsOfDefinition(object manifest.Object, minor int) ([]fault.Fault, error) {
	if size := len(object.JSON()); size > maxRequest {
		return []fault.Fault{{
			Path: []string{"spec"}, Text: fmt.Sprintf("it is %d KiB long, and no request may be over %d KiB", size>>10, maxRequest>>10),
			Entry: fmt.Sprintf("Request entity too large: limit is %d", maxRequest), Fix: "leave out its descriptions, or a version",
		}}, nil
	}
	if err := withinLimits(object.Node); err != nil {
		return nil, err
	}
	if faults, err := faultsOfCreate(manifest.Object{Node: thinned(object.Node)}, minor); len(faults) == 0 {
		return nil, err
	}
	return faultsOfCreate(object, minor)
}

func faultsOfCreate(object manifest.Object, minor int) ([]fault.Fault, error) {
	mended, strays := fault.Strays(object, builtin.ShapeOf(reflect.TypeFor[apiextensionsv1.CustomResourceDefinition]()))
	definition, err := decodeDefinition(mended)
	if err != nil {
		return append(strays, undecodable(object, err)), nil
	}
	errs, err := validated(minor, func(ctx context.Context) field.ErrorList {
		strategy := customresourcedefinition.NewStrategy(nil)
		strategy.PrepareForCreate(ctx, definition)
		return strategy.Validate(ctx, definition)
	})
	return fault.Merged(strays, faultsIn(object, errs, strays)), err
}

// faultsOfNewDefinition returns what the server has against a valid definition because it holds an older one.
func faultsOfNewDefinition(object, old manifest.Object, minor int) ([]fault.Fault, error) {
	bare := func(schema *manifest.Node) *manifest.Node {
		return anything.With(manifest.NewString("object", schema.At), "type")
	}
	definition, err := decodeDefinition(withSchemas(object.Node, bare))
	stored, oldErr := decodeDefinition(withSchemas(old.Node, bare))
	if err != nil || oldErr != nil {
		return nil, nil //nolint:nilerr // no cluster holds the old one
	}
	errs, err := validated(minor, func(ctx context.Context) field.ErrorList {
		strategy := customresourcedefinition.NewStrategy(nil)
		if len(stored.Status.StoredVersions) == 0 {
			strategy.PrepareForCreate(ctx, stored)
			if len(strategy.Validate(ctx, stored)) > 0 {
				return nil
			}
		}
		apiextensions.SetCRDCondition(stored, apiextensions.CustomResourceDefinitionCondition{Type: apiextensions.Established, Status: apiextensions.ConditionTrue})
		stored.Status.AcceptedNames = stored.Spec.Names
		stored.ResourceVersion, definition.ResourceVersion, definition.Generation = "1", "1", stored.Generation
		strategy.PrepareForUpdate(ctx, definition, stored)
		return strategy.ValidateUpdate(ctx, definition, stored)
	})
	faults := fault.OnlyOfUpdate(faultsIn(object, errs, nil), nil)
	for i, f := range faults {
		if strings.Contains(f.Entry, "storedVersions") {
			faults[i].Fix = "keep that version with served: false, until its objects are migrated and it is taken out of status.storedVersions"
		} else {
			faults[i].Fix = "undo the change; to delete a definition is to delete all its objects"
		}
	}
	return faults, err
}

func validated(minor int, work func(context.Context) field.ErrorList) (errs field.ErrorList, err error) {
	err = gates.As(minor, func() (err error) {
		errs, err = bounded(func() field.ErrorList { return work(context.Background()) })
		return err
	})
	return errs, err
}

func decodeDefinition(tree *manifest.Node) (*apiextensions.CustomResourceDefinition, error) {
	versioned, definition := &apiextensionsv1.CustomResourceDefinition{}, &apiextensions.CustomResourceDefinition{}
	if err := tree.Decode(versioned); err != nil {
		return nil, err
	}
	apiextensionsv1.SetObjectDefaults_CustomResourceDefinition(versioned)
	err := apiextensionsv1.Convert_v1_CustomResourceDefinition_To_apiextensions_CustomResourceDefinition(versioned, definition, nil)
	definition.Namespace, definition.ManagedFields = "", nil
	rest.WipeObjectMetaSystemFields(definition)
	return definition, err
}

// undecodable is for a value of the wrong type in a part of a schema that decodes itself, such as items.
func undecodable(object manifest.Object, err error) fault.Fault {
	f := fault.Fault{Class: fault.Mistyped, Path: []string{"spec", "versions"}, Text: err.Error(), Entry: "cannot unmarshal a value", Fix: "correct the value"}
	if cause, ok := errors.AsType[*manifest.Error](err); ok {
		f.Text = cause.Message
	}
	_, strays := fault.Strays(object, definitionShape{builtin.ShapeOf(reflect.TypeFor[apiextensionsv1.CustomResourceDefinition]())})
	if i := slices.IndexFunc(strays, func(stray fault.Fault) bool { return stray.Class == fault.Mistyped || stray.Class == fault.Unfilled }); i >= 0 {
		return strays[i]
	}
	return f
}

// A definitionShape also looks into the parts of a schema that decode themselves.
type definitionShape struct{ fault.Shape }

func (s definitionShape) Item() fault.Shape { return definitionShape{s.Shape.Item()} }

func (s definitionShape) Field(key string) fault.Shape {
	switch inner := s.Shape.Field(key); {
	case inner == nil:
		return nil
	case key == "items" && inner.Type() == fault.Any:
		return definitionShape{builtin.ShapeOf(reflect.TypeFor[apiextensionsv1.JSONSchemaProps]())}
	default:
		return definitionShape{inner}
	}
}

// faultsIn is fault.Invalid for the paths of the server's own form, which has at the top what all versions share.
func faultsIn(object manifest.Object, errs field.ErrorList, strays []fault.Fault) (faults []fault.Fault) {
	slices.SortStableFunc(errs, func(a, b *field.Error) int {
		return cmp.Or(strings.Compare(a.Field, b.Field), strings.Compare(a.Detail, b.Detail))
	})
	for _, err := range errs {
		if strings.HasPrefix(err.Field, "status") && len(errs) > 1 {
			continue
		}
		placed := *err
		placed.Field = writtenPath(err.Field)
		for _, f := range fault.Invalid(object, field.ErrorList{&placed}, strays...) {
			f.Entry = err.Field + strings.TrimPrefix(f.Entry, placed.Field)
			faults = append(faults, f)
		}
	}
	return faults
}

func writtenPath(path string) string {
	first := "spec.versions[0]."
	for _, move := range [][2]string{
		{"spec.validation", first + "schema"}, {"spec.subresources", first + "subresources"}, {"spec.selectableFields", first + "selectableFields"},
		{"spec.additionalPrinterColumns", first + "additionalPrinterColumns"}, {"spec.version", first + "name"},
		{"spec.conversion.webhookClientConfig", "spec.conversion.webhook.clientConfig"},
		{"spec.conversion.conversionReviewVersions", "spec.conversion.webhook.conversionReviewVersions"},
	} {
		if tail, found := strings.CutPrefix(path, move[0]); found && (tail == "" || tail[0] == '.' || tail[0] == '[') {
			return move[1] + tail
		}
	}
	if strings.HasPrefix(path, "status") {
		return "spec.versions"
	}
	return path
}
