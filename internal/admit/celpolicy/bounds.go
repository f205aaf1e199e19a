package celpolicy

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/functions"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"
	"github.com/google/cel-go/interpreter"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
	"k8s.io/apiserver/pkg/cel/common"
	"k8s.io/apiserver/pkg/cel/mutation"
	"k8s.io/apiserver/pkg/cel/mutation/dynamic"

	"landfall/internal/manifest"
	"landfall/internal/parallel"
)

const (
	// timeLimit is for what the server's cost limit does not see: the type checker, and single calls.
	timeLimit = 5 * time.Second
	// maxOverruns is how often a policy may use up the server's cost limit before it is tried no more.
	maxOverruns = 3
	// maxWeight bounds a value that an expression makes, in bytes. The server takes no larger request.
	maxWeight = 3 << 20
)

// bounded does work for a program, unless that has been abandoned. Work that overstays is left to itself.
func bounded[T any](p *Program, at manifest.Position, work func() (T, *Fault)) (T, *Fault) {
	type outcome struct {
		result T
		fault  *Fault
	}
	var none T
	if fault := p.abandoned.Load(); fault != nil {
		return none, fault
	}
	done := make(chan outcome, 1)
	go func() {
		var o outcome
		crash := parallel.Guard(func() error {
			o.result, o.fault = work()
			return nil
		})
		if crash != nil {
			o.fault = unknownAt(at, crash.Error())
		}
		done <- o
	}()
	select {
	case o := <-done:
		return o.result, o.fault
	case <-time.After(timeLimit):
		return none, p.tooSlow(at)
	}
}

func (p *Program) tooSlow(at manifest.Position) *Fault {
	p.abandoned.CompareAndSwap(nil, unknownAt(at, fmt.Sprintf("its expressions take more than %v", timeLimit)))
	return p.abandoned.Load()
}

func (p *Program) overran(at manifest.Position) {
	if p.overruns.Add(1) >= maxOverruns {
		p.abandoned.CompareAndSwap(nil, unknownAt(at, "its expressions keep exceeding the API server's cost limit"))
	}
}

func shorten(text string) string {
	if len(text) <= celconfig.MaxEvaluatedMessageExpressionSizeBytes {
		return text
	}
	return strings.ToValidUTF8(text[:celconfig.MaxEvaluatedMessageExpressionSizeBytes], "") + "..."
}

// guardGrowth stops the calls that could fill the memory before their cost is counted.
func guardGrowth(env *cel.Env) (cel.ProgramOption, error) {
	guarded := map[string]*functions.Overload{}
	for _, name := range []string{"replace", "join", "format", "flatten", "sort", "reverse", "distinct", "slice"} {
		bindings, err := env.Functions()[name].Bindings()
		if err != nil {
			return nil, err
		}
		if i := slices.IndexFunc(bindings, func(binding *functions.Overload) bool { return binding.Operator == name }); i >= 0 {
			guarded[name] = bindings[i]
		}
	}
	return cel.CustomDecoratorV2(func(step interpreter.InterpretableV2) (interpreter.InterpretableV2, error) {
		call, isCall := step.(interpreter.InterpretableCall)
		if !isCall || guarded[call.Function()] == nil {
			return step, nil
		}
		name, binding := call.Function(), guarded[call.Function()]
		return interpreter.NewCall(call.ID(), name, call.OverloadID(), call.Args(), func(args ...ref.Val) ref.Val {
			switch {
			case resultWeight(name, args) > maxWeight:
				return tooLarge
			case len(args) == 1 && binding.Unary != nil:
				return binding.Unary(args[0])
			case len(args) == 2 && binding.Binary != nil:
				return binding.Binary(args[0], args[1])
			}
			return binding.Function(args...)
		}), nil
	}), nil
}

var tooLarge = Unknown(fmt.Sprintf("a value of more than %d MiB", maxWeight>>20))

// patchTypes are the server's Object and JSONPatch, of which no value may be too large.
type patchTypes struct{ mutation.DynamicTypeResolver }

func (p *patchTypes) Resolve(name string) (common.ResolvedType, bool) {
	resolved, found := p.DynamicTypeResolver.Resolve(name)
	return boundedType{resolved}, found
}

type boundedType struct{ common.ResolvedType }

func (t boundedType) Val(fields map[string]ref.Val) ref.Val {
	weight := 0
	for _, field := range fields {
		weight += weigh(field, maxWeight-weight)
		if weight > maxWeight {
			return tooLarge
		}
	}
	return t.ResolvedType.Val(fields)
}

var vastPrecision = regexp.MustCompile(`%\.\d{4}`)

func resultWeight(function string, args []ref.Val) int {
	text := func(i int) string {
		s, _ := args[i].(types.String)
		return string(s)
	}
	weight := 0
	for _, arg := range args {
		weight += weigh(arg, maxWeight)
	}
	list, isList := args[0].(traits.Lister)
	switch {
	case weight > maxWeight:
	case function == "replace":
		weight += strings.Count(text(0), text(1)) * len(text(2))
	case function == "join" && isList && len(args) > 1:
		weight += int(list.Size().(types.Int)) * len(text(1))
	case function == "format" && vastPrecision.MatchString(text(0)):
		weight += maxWeight
	}
	return weight
}

// weigh estimates the bytes of a value in which nothing is shared. It stops once they are over a limit.
func weigh(value ref.Val, limit int) int {
	weight := 8
	switch value := value.(type) {
	case types.String:
		weight += len(value)
	case types.Bytes:
		weight += len(value)
	case *types.Optional:
		if value.HasValue() {
			weight += weigh(value.GetValue(), limit)
		}
	case *mutation.JSONPatchVal:
		weight += len(value.Path) + len(value.From) + weigh(value.Val, limit)
	case *dynamic.ObjectVal: // it was weighed when it was made, so it can be unfolded
		weight += weigh(types.DefaultTypeAdapter.NativeToValue(value.Value()), limit)
	case traits.Iterable:
		fields, isMap := value.(traits.Mapper)
		for items := value.Iterator(); weight <= limit && items.HasNext() == types.True; {
			item := items.Next()
			weight += weigh(item, limit-weight)
			if isMap {
				weight += weigh(fields.Get(item), limit-weight)
			}
		}
	}
	return weight
}
