package kyverno

import (
	"encoding/base64"
	"fmt"
	"slices"
	"strings"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/ext"
	"github.com/google/go-containerregistry/pkg/name"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"

	"landfall/internal/admit/celpolicy"
	"landfall/internal/admit/engine"
	"landfall/internal/manifest"
)

// dialect has those of Kyverno's libraries that work offline. An expression that uses another, such as http or time,
// does not compile, and leaves its policy unchecked.
var dialect = celpolicy.NewDialect(func() []cel.EnvOption {
	return []cel.EnvOption{
		ext.Bindings(), ext.Math(), cel.ASTValidators(mixedLiterals{}), cel.Variable("exceptions", cel.DynType),
		ofString("base64.decode", cel.BytesType, func(text string) (any, error) { return base64.StdEncoding.DecodeString(text) }),
		ofString("json.unmarshal", cel.DynType, parseYAML), ofString("yaml.parse", cel.DynType, parseYAML),
		ofString("sha256", cel.StringType, func(text string) (any, error) { return hexSHA256(text), nil }),
		ofString("parseServiceAccount", cel.DynType, func(user string) (any, error) {
			namespace, name, _ := serviceaccount.SplitUsername(user) // both are empty for any other user
			return map[string]any{"Namespace": namespace, "Name": name}, nil
		}),
		ofString("image", imageType, parseImage), ofString("parseImageReference", imageType, parseImage),
		ofString("isImage", cel.BoolType, func(text string) (any, error) {
			_, err := parseImage(text)
			return err == nil, nil
		}),
		cel.Macros(cel.ReceiverMacro("orValue", 1, expandOrValue)),
		cel.Function(orValue, cel.Overload("lenient_or_value", []*cel.Type{cel.DynType, cel.DynType}, cel.DynType, cel.BinaryBinding(valueOr))),
		cel.Variable("resource", cel.DynType),
		lookUpBy("Get", 4), lookUpBy("get", 4), lookUpBy("List", 3), lookUpBy("list", 3),
		imagePart("registry", cel.StringType), imagePart("repository", cel.StringType), imagePart("identifier", cel.StringType),
		imagePart("tag", cel.StringType), imagePart("digest", cel.StringType), imagePart("containsDigest", cel.BoolType),
	}
})

// mixedLiterals takes the place of the check that the items of a literal have one type, which Kyverno leaves out for patches.
type mixedLiterals struct{}

func (mixedLiterals) Name() string { return cel.ValidateHomogeneousAggregateLiterals().Name() }

func (mixedLiterals) Validate(*cel.Env, cel.ValidatorConfig, *ast.AST, *cel.Issues) {}

func ofString(function string, result *cel.Type, call func(string) (any, error)) cel.EnvOption {
	return cel.Function(function, cel.Overload("kyverno_"+function, []*cel.Type{cel.StringType}, result, cel.UnaryBinding(func(text ref.Val) ref.Val {
		value, err := call(fmt.Sprint(text.Value()))
		if err != nil {
			return types.WrapErr(err)
		}
		return types.DefaultTypeAdapter.NativeToValue(value)
	})))
}

// orValue is for a field that is no optional, on which Kyverno allows orValue too.
const orValue = "kyverno.orValue"

func expandOrValue(factory cel.MacroExprFactory, target ast.Expr, arguments []ast.Expr) (ast.Expr, *cel.Error) {
	if target.Kind() == ast.CallKind && strings.Contains(target.AsCall().FunctionName(), "?") {
		return nil, nil
	}
	return factory.NewCall(orValue, target, arguments[0]), nil
}

func valueOr(value, otherwise ref.Val) ref.Val {
	optional, isOptional := value.(*types.Optional)
	switch {
	case !isOptional:
		return value
	case optional.HasValue():
		return optional.GetValue()
	}
	return otherwise
}

// lookups is the value of the variable resource.
type lookups struct {
	ref.Val
	subject *engine.Subject
}

var noExceptions = map[string]any{"allowedImages": []any{}, "allowedValues": []any{}}

func inputOf(s *engine.Subject) celpolicy.Input {
	in := s.Input().WithNulls()
	in.Extra = map[string]any{"resource": lookups{types.String("resource"), s}, "exceptions": noExceptions}
	return in
}

func lookUpBy(function string, texts int) cel.EnvOption {
	arguments := append([]*cel.Type{cel.DynType}, slices.Repeat([]*cel.Type{cel.StringType}, texts)...)
	return cel.Function(function, cel.MemberOverload("resource_"+function, arguments, cel.DynType, cel.FunctionBinding(lookUp)))
}

// lookUp takes an apiVersion, a resource, a namespace and, for one object, a name.
func lookUp(arguments ...ref.Val) ref.Val {
	receiver, ok := arguments[0].(lookups)
	if !ok {
		return celpolicy.Unknown("a library that landfall lacks")
	}
	text := func(i int) string { return fmt.Sprint(arguments[i].Value()) }
	s := receiver.subject
	apiGroup, _ := manifest.SplitAPIVersion(text(1))
	kinds := s.View.Kinds(apiGroup)
	i := slices.IndexFunc(kinds, func(kind string) bool {
		resource, _ := celpolicy.ResourceOf(s.View, s.View.OfKind(apiGroup, kind)[0].Object)
		return resource.Resource == text(2)
	})
	if i < 0 {
		return celpolicy.Unknown("the cluster's " + text(2))
	}
	var found map[string]any
	var err error
	if len(arguments) > 4 {
		found, err = s.Get(manifest.ID{Group: apiGroup, Kind: kinds[i], Namespace: text(3), Name: text(4)})
	} else {
		found = map[string]any{}
		found["items"], err = s.List(apiGroup, kinds[i], text(3))
	}
	switch {
	case err != nil:
		return celpolicy.Unknown(strings.TrimPrefix(err.Error(), "it needs "))
	case found == nil:
		return types.NewErr("%s %q not found", text(2), text(4))
	}
	return types.DefaultTypeAdapter.NativeToValue(found)
}

var imageType = cel.MapType(cel.StringType, cel.DynType)

func parseImage(text string) (any, error) {
	reference, err := name.ParseReference(text)
	if err != nil {
		return nil, err
	}
	_, byDigest := reference.(name.Digest)
	parts := map[string]any{
		"registry": reference.Context().RegistryStr(), "repository": reference.Context().RepositoryStr(),
		"identifier": reference.Identifier(), "containsDigest": byDigest, "tag": reference.Identifier(), "digest": "",
	}
	if byDigest {
		parts["tag"], parts["digest"] = "", reference.Identifier()
	}
	return parts, nil
}

func imagePart(part string, result *cel.Type) cel.EnvOption {
	return cel.Function(part, cel.MemberOverload("image_"+part, []*cel.Type{imageType}, result, cel.UnaryBinding(func(image ref.Val) ref.Val {
		return types.DefaultTypeAdapter.NativeToValue(engine.Field(image.Value(), part))
	})))
}
