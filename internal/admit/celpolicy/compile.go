// Package celpolicy compiles and evaluates the CEL of an admission policy, in the API server's own environment.
//
// Read takes the expressions from a policy, Compile makes a Program of them, and that judges or changes an Input.
// What cannot be known offline is a value of its own (Unknown): an expression whose result rests on one gives a
// Fault that is Unknown, and all others are decided. A policy is untrusted, so its size, time and memory are bounded.
package celpolicy

import (
	"cmp"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/google/cel-go/cel"
	"k8s.io/apimachinery/pkg/util/version"
	plugincel "k8s.io/apiserver/pkg/admission/plugin/cel"
	"k8s.io/apiserver/pkg/admission/plugin/policy/mutating/patch"
	"k8s.io/apiserver/pkg/cel/common"
	"k8s.io/apiserver/pkg/cel/environment"
	"k8s.io/apiserver/pkg/cel/library"

	"landfall/internal/manifest"
	"landfall/internal/once"
)

// MaxSize bounds the bytes of all the expressions of one policy.
const MaxSize = 256 << 10

// An Expression is CEL, and where it was written. Variables and conditions have a Name.
type Expression struct {
	Name, Text string
	At         manifest.Position
}

// A Validation must be true of an object.
type Validation struct {
	Expression
	Message           string
	MessageExpression Expression
}

// A Mutation gives an apply configuration, or else a JSON patch.
type Mutation struct {
	Expression
	IsJSONPatch bool
}

// A Source is all the CEL of one policy.
type Source struct {
	Variables, Conditions []Expression
	Validations           []Validation
	Mutations             []Mutation
	// Values are of any type, for Program.Value.
	Values []Expression
}

// Read takes variables, matchConditions, validations and mutations from a map that has them as Kubernetes' policies do.
func Read(spec *manifest.Node) Source {
	source := Source{
		Variables: ReadNamed(spec.Get("variables")), Conditions: ReadNamed(spec.Get("matchConditions")),
		Validations: ReadValidations(spec.Get("validations")),
	}
	for _, item := range spec.Get("mutations").Items() {
		patch := item.Get("applyConfiguration")
		isJSON := item.Get("patchType").String() == "JSONPatch"
		if isJSON {
			patch = item.Get("jsonPatch")
		}
		source.Mutations = append(source.Mutations, Mutation{expressionIn(cmp.Or(patch, item), "expression"), isJSON})
	}
	return source
}

// ReadNamed reads a list of variables or conditions.
func ReadNamed(list *manifest.Node) []Expression {
	var expressions []Expression
	for _, item := range list.Items() {
		expressions = append(expressions, expressionIn(item, "expression"))
	}
	return expressions
}

// ReadValidations reads a list of validations.
func ReadValidations(list *manifest.Node) []Validation {
	var validations []Validation
	for _, item := range list.Items() {
		validations = append(validations, Validation{expressionIn(item, "expression"), item.Get("message").String(), expressionIn(item, "messageExpression")})
	}
	return validations
}

func expressionIn(item *manifest.Node, key string) Expression {
	return Expression{Name: item.Get("name").String(), Text: item.Get(key).String(), At: item.Nearest(key)}
}

// A Dialect is Kubernetes' CEL with further declarations. Make each once.
type Dialect struct {
	environment func() (*environment.EnvSet, error)
	// programs serves all units, of which many see the same policy.
	programs *once.Map[programKey, *Program]
}

type programKey struct {
	at   manifest.Position
	text string
}

// NewDialect returns a dialect with more functions or variables; Input.Extra gives the values of those.
func NewDialect(options func() []cel.EnvOption) Dialect {
	return Dialect{programs: new(once.Map[programKey, *Program]), environment: sync.OnceValues(func() (*environment.EnvSet, error) {
		base := environment.MustBaseEnvSet(environment.DefaultCompatibilityVersion())
		guard, err := guardGrowth(base.StoredExpressionsEnv())
		if err != nil {
			return nil, err
		}
		patching := []cel.EnvOption{common.ResolverEnvOption(&patchTypes{}), environment.UnversionedLib(library.JSONPatch)}
		return base.Extend(environment.VersionedOptions{
			IntroducedVersion: version.MajorMinor(1, 0), EnvOptions: slices.Concat(options(), patching), ProgramOptions: []cel.ProgramOption{guard},
		})
	})}
}

// Kubernetes has object, oldObject, params, request, namespaceObject, authorizer and variables.
var Kubernetes = NewDialect(func() []cel.EnvOption { return nil })

// A Program is a compiled policy. It is safe for concurrent use.
type Program struct {
	Source
	variables, conditions, validations, messages, mutations, values []compiled
	// abandoned is set once the policy has shown that it costs too much to be evaluated for every object.
	abandoned atomic.Pointer[Fault]
	overruns  atomic.Int32
}

type compiled struct {
	Expression
	program cel.Program
	err     error
}

// accessor is an expression as the server's compiler takes it.
type accessor struct {
	Expression
	types []*cel.Type
}

func (a accessor) GetName() string          { return a.Name }
func (a accessor) GetExpression() string    { return a.Text }
func (a accessor) ReturnTypes() []*cel.Type { return a.types }

// Compile never fails: an expression that does not compile gives a Fault where it is evaluated. It takes some milliseconds.
func (d Dialect) Compile(source Source) *Program {
	p := &Program{Source: source}
	size, largest := source.size()
	if size > MaxSize {
		p.abandoned.Store(unknownAt(largest.At, fmt.Sprintf("its expressions have %d bytes, and the limit is %d", size, MaxSize)))
		return p
	}
	made, fault := bounded(p, largest.At, func() (*Program, *Fault) { return d.compile(source) })
	if fault != nil {
		p.abandoned.Store(fault)
		return p
	}
	return made
}

// Lazily returns a function that gives the program of a part of a policy. It is compiled on first use, and once for all units.
func (d Dialect) Lazily(part *manifest.Node, read func(*manifest.Node) Source) func() *Program {
	return sync.OnceValue(func() *Program {
		program, _ := d.programs.Do(programKey{part.Position(), string(part.JSON())}, func() (*Program, error) { return d.Compile(read(part)), nil })
		return program
	})
}

func (s Source) size() (total int, largest Expression) {
	all := slices.Concat(s.Variables, s.Conditions, s.Values)
	for _, validation := range s.Validations {
		all = append(all, validation.Expression, validation.MessageExpression)
	}
	for _, mutation := range s.Mutations {
		all = append(all, mutation.Expression)
	}
	for _, expression := range all {
		total += len(expression.Text)
		if len(expression.Text) > len(largest.Text) {
			largest = expression
		}
	}
	return total, largest
}

func (d Dialect) compile(source Source) (*Program, *Fault) {
	envs, err := d.environment()
	if err != nil {
		return nil, unknownAt(manifest.Position{}, err.Error())
	}
	compiler, err := plugincel.NewCompositedCompiler(envs)
	if err != nil {
		return nil, unknownAt(manifest.Position{}, err.Error())
	}
	declared := plugincel.OptionalVariableDeclarations{HasParams: true, HasAuthorizer: true}
	wrap := func(expression Expression, result plugincel.CompilationResult) compiled {
		if result.Error != nil {
			return compiled{Expression: expression, err: result.Error}
		}
		return compiled{Expression: expression, program: result.Program}
	}
	one := func(expression Expression, types ...*cel.Type) compiled {
		if expression.Text == "" {
			return compiled{Expression: expression, err: errEmpty}
		}
		return wrap(expression, compiler.CompileCELExpression(accessor{expression, types}, declared, environment.StoredExpressions))
	}
	p := &Program{Source: source}
	for _, variable := range source.Variables {
		result := compiler.CompileAndStoreVariable(accessor{variable, []*cel.Type{cel.AnyType}}, declared, environment.StoredExpressions)
		p.variables = append(p.variables, wrap(variable, result))
	}
	for _, condition := range source.Conditions {
		p.conditions = append(p.conditions, one(condition, cel.BoolType, cel.DynType))
	}
	for _, validation := range source.Validations {
		p.validations = append(p.validations, one(validation.Expression, cel.BoolType, cel.DynType))
		p.messages = append(p.messages, one(validation.MessageExpression, cel.StringType, cel.DynType))
	}
	for _, mutation := range source.Mutations {
		types := (&patch.ApplyConfigurationCondition{}).ReturnTypes()
		if mutation.IsJSONPatch {
			types = append((&patch.JSONPatchCondition{}).ReturnTypes(), cel.ListType(cel.DynType))
		}
		p.mutations = append(p.mutations, one(mutation.Expression, append(types, cel.DynType)...))
	}
	for _, value := range source.Values {
		p.values = append(p.values, one(value, cel.AnyType))
	}
	return p, nil
}

// Faults returns what does not compile. The server does not take such a policy, though one in a later dialect may be sound.
func (p *Program) Faults() []*Fault {
	var faults []*Fault
	for _, one := range slices.Concat(p.variables, p.conditions, p.validations, p.mutations, p.values) {
		if one.err != nil {
			faults = append(faults, one.notCompiled())
		}
	}
	return faults
}
