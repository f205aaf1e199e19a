package custom

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel/model"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	"k8s.io/apiextensions-apiserver/pkg/features"
	"k8s.io/apiextensions-apiserver/pkg/registry/customresource"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apimachinery/pkg/util/version"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
	"k8s.io/apiserver/pkg/cel/common"
	"k8s.io/apiserver/pkg/registry/rest"
	"k8s.io/apiserver/pkg/util/feature"
	"k8s.io/kube-openapi/pkg/validation/spec"

	"landfall/internal/admit/builtin"
	"landfall/internal/admit/fault"
	"landfall/internal/admit/gates"
	"landfall/internal/admit/schemas"
	"landfall/internal/manifest"
)

// A place is a namespace in a cluster of Kubernetes 1.minor.
type place struct {
	minor     int
	namespace string
}

// An occasion is all that bears on a verdict beside the object and its schema.
type occasion struct {
	place
	old manifest.Digest
}

// The releases, N of 1.N, in which the server began to run CEL rules, and is known to check the formats of numbers.
const (
	rulesSince         = 25
	numberFormatsSince = 37
)

// A validator is the server's own way with a kind, but for its CEL rules.
type validator struct {
	rest.RESTCreateUpdateStrategy
	*compiled
	minor int
}

func (s *schema) validatorFor(minor int) (validator, error) {
	return s.validators.Do(minor, func() (validator, error) {
		c, err := s.compiled()
		if err != nil {
			return validator{}, err
		}
		open, strip := &spec.Schema{}, validation.StripUnsupportedFormatsPostProcessorForVersion(version.MajorMinor(1, uint(minor)))
		err = validation.ConvertJSONSchemaPropsWithPostProcess(c.props, open, func(part *spec.Schema) error {
			if minor < numberFormatsSince && (part.Type.Contains("integer") || part.Type.Contains("number")) {
				part.Format = ""
			}
			return strip(part)
		})
		var sub apiextensions.CustomResourceSubresources
		if s.dropsStatus() {
			sub.Status = &apiextensions.CustomResourceSubresourceStatus{}
		}
		if scale := s.subresources.Get("scale"); scale != nil {
			sub.Scale = &apiextensions.CustomResourceSubresourceScale{
				SpecReplicasPath: scale.Get("specReplicasPath").String(), StatusReplicasPath: scale.Get("statusReplicasPath").String(),
			}
		}
		kind := runtimeschema.GroupVersionKind{Group: s.kind.Group, Version: s.kind.Version, Kind: s.kind.Name}
		return gates.As(minor, func() validator {
			values := validation.NewSchemaValidatorFromOpenAPI(open)
			return validator{customresource.NewStrategy(nil, !s.isClusterWide, kind, values, nil, c.structural, sub.Status, sub.Scale, nil), c, minor}
		}), err
	})
}

// faultsOf judges an object, as an update if old has a Node.
func (s *schema) faultsOf(object, old manifest.Object, at place) ([]fault.Fault, error) {
	v, err := s.validatorFor(at.minor)
	if err != nil {
		return nil, err
	}
	r, key := s.read(object), occasion{place: at}
	if old.Node != nil && old.APIVersion() == object.APIVersion() { // only the cluster can convert it
		key.old = old.Digest()
	} else {
		old.Node = nil
	}
	invalid, err := r.verdicts.Do(key, func() (faults []fault.Fault, err error) {
		if s.overruns.Load() >= maxOverruns {
			return nil, errors.New("its CEL rules keep running out of cost or time")
		}
		err = gates.As(at.minor, func() (err error) {
			faults, err = bounded(func() []fault.Fault { return s.judge(v, r, object, old, at.namespace) })
			return err
		})
		if errors.Is(err, errTooSlow) {
			s.overruns.Add(maxOverruns)
		}
		return faults, err
	})
	strays := r.strays
	if slices.ContainsFunc(strays, func(f fault.Fault) bool { return f.Class == fault.Unknown || f.Class == fault.Mistyped }) {
		_, strays = s.strays(object) // how such a fault is mended depends on how it was written
	}
	return merged(strays, invalid), err
}

func (s *schema) judge(v validator, r *reading, object, old manifest.Object, namespace string) []fault.Fault {
	ofCreate := s.invalid(object, v.create(v.receive(v.decoded(r.mended), namespace)), r.strays)
	if old.Node == nil || slices.ContainsFunc(r.strays, func(f fault.Fault) bool { return f.Class != fault.Dropped }) {
		return ofCreate
	}
	stored := v.receive(v.stored(old.Node, s.isExact), namespace)
	isHeld := old.Get("metadata", "uid") != nil
	if !isHeld && (old.Equal(object.Node) || len(v.create(stored)) > 0 || old.Find(fault.IsUnfilled) != nil) {
		return ofCreate // no cluster holds it as it stands
	}
	ofUpdate := s.invalid(object, v.update(v.receive(v.stored(builtin.Applied(r.mended, old), s.isExact), namespace), stored), r.strays)
	// What a create would be refused for may stay as long as it is not changed.
	kept := slices.DeleteFunc(slices.Clone(ofCreate), func(f fault.Fault) bool {
		return !slices.ContainsFunc(ofUpdate, func(other fault.Fault) bool { return slices.Equal(other.Path, f.Path) })
	})
	return append(kept, fault.OnlyOfUpdate(ofUpdate, ofCreate)...)
}

// receive fills in what the server does before it validates.
func (v validator) receive(value map[string]any, namespace string) *unstructured.Unstructured {
	object := &unstructured.Unstructured{Object: value}
	if prefix := object.GetGenerateName(); object.GetName() == "" && prefix != "" {
		object.SetName(builtin.GeneratedName(prefix))
	}
	if !v.NamespaceScoped() {
		namespace = ""
	}
	object.SetNamespace(namespace)
	rest.WipeObjectMetaSystemFields(object)
	return object
}

func (v validator) create(object *unstructured.Unstructured) field.ErrorList {
	ctx := context.Background()
	v.PrepareForCreate(ctx, object)
	return v.withRules(v.Validate(ctx, object), object.Object, nil)
}

func (v validator) update(object, old *unstructured.Unstructured) field.ErrorList {
	ctx := context.Background()
	old.SetResourceVersion("1")
	object.SetResourceVersion("1")
	object.SetGeneration(old.GetGeneration())
	v.PrepareForUpdate(ctx, object, old)
	var options []cel.Option
	if feature.DefaultFeatureGate.Enabled(features.CRDValidationRatcheting) {
		options = append(options, cel.WithRatcheting(common.NewCorrelatedObject(object.Object, old.Object, &model.Structural{Structural: v.structural})))
	}
	return v.withRules(v.ValidateUpdate(ctx, object, old), object.Object, old.Object, options...)
}

// withRules adds the errors of CEL rules. Unlike the server it runs them beside other errors too, wherever none of those lies under the rule.
func (v validator) withRules(errs field.ErrorList, value, old map[string]any, options ...cel.Option) field.ErrorList {
	errs = slices.DeleteFunc(errs, func(err *field.Error) bool { return strings.Contains(err.Detail, "but pattern is invalid") })
	for _, err := range errs {
		placeComposite(err)
	}
	isUnbounded := func(err *field.Error) bool {
		return err.Type == field.ErrorTypeTooLong || err.Type == field.ErrorTypeTooMany
	}
	if v.rules == nil || v.minor < rulesSince || slices.ContainsFunc(errs, isUnbounded) {
		return errs
	}
	broken, _ := v.rules.metBy([]any{value}).Validate(context.Background(), nil, v.structural, value, old, celconfig.RuntimeCELCostBudget, options...)
	return append(errs, slices.DeleteFunc(broken, func(err *field.Error) bool {
		if err.Field == noField {
			err.Field = ""
		}
		if slices.Contains([]any{"object", "array"}, err.BadValue) || strings.Contains(err.Detail, " rule: ") && types[fmt.Sprint(err.BadValue)] != "" {
			err.BadValue = field.OmitValueType{}
		}
		// A rule that does not compile is a fault of its definition.
		return strings.HasPrefix(err.Detail, "rule compile") || slices.ContainsFunc(errs, func(other *field.Error) bool { return strings.HasPrefix(other.Field, err.Field) })
	})...)
}

// noField is the path of an error that has none.
const noField = "<nil>"

// placeComposite gives the error of a oneOf, anyOf, allOf or not the path that only its words have.
func placeComposite(err *field.Error) {
	if err.Field != noField {
		return
	}
	err.Field, err.BadValue = "", field.OmitValueType{}
	if path, rest, found := strings.Cut(strings.TrimPrefix(err.Detail, `"`), `" must `); found {
		err.Field, err.Detail = path, "must "+rest
	}
}

// invalid returns the faults behind the server's errors, in the order of their fields.
func (s *schema) invalid(object manifest.Object, errs field.ErrorList, strays []fault.Fault) []fault.Fault {
	slices.SortStableFunc(errs, func(a, b *field.Error) int {
		return cmp.Or(strings.Compare(a.Field, b.Field), strings.Compare(a.Detail, b.Detail))
	})
	dropped := slices.DeleteFunc(slices.Clone(strays), func(f fault.Fault) bool { return f.Class == fault.Dropped })
	errs = slices.DeleteFunc(errs, func(err *field.Error) bool {
		return err.Field == "" && len(dropped) > 0 || err.Field == "metadata.name" && s.takesAnyName(err)
	})
	if slices.ContainsFunc(errs, func(err *field.Error) bool {
		return strings.Contains(err.Detail, "no further validation rules will be run")
	}) {
		s.overruns.Add(1)
	}
	faults := fault.Invalid(object, errs, dropped...)
	for i, f := range faults {
		if !s.isExact && f.Edits == nil && strings.Contains(f.Entry, ": Unsupported value: ") || !s.isExact && isFarChoice(object, f) {
			faults[i].Edits, faults[i].Doubt = nil, &manifest.Note{Text: "the cluster may have a release of the schema with that value"}
		}
	}
	return faults
}

// isFarChoice is true of a value that is near an allowed one, but not so near that it could not be a new one.
func isFarChoice(object manifest.Object, f fault.Fault) bool {
	if len(f.Edits) != 1 {
		return false
	}
	written, near := object.Get(f.Path...).String(), fmt.Sprint(f.Edits[0].Value)
	return !strings.EqualFold(written, near) && (!isSlip(written, near) || len(near) <= longName || strings.ContainsAny(near, "0123456789"))
}

// takesAnyName reports whether an error is of the rule for names, in a kind that may have a server of its own with another rule.
func (s *schema) takesAnyName(err *field.Error) bool {
	return err.Type == field.ErrorTypeInvalid && !s.isExact && schemas.HasOwnServer(s.kind.Group)
}

// merged leaves out an empty field that validation finds missing.
func merged(strays, invalid []fault.Fault) []fault.Fault {
	return append(slices.DeleteFunc(slices.Clone(strays), func(stray fault.Fault) bool {
		return stray.Class == fault.Dropped && slices.ContainsFunc(invalid, func(f fault.Fault) bool { return slices.Equal(f.Path, stray.Path) })
	}), invalid...)
}
