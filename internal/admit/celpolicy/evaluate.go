package celpolicy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/interpreter"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
	"k8s.io/apiserver/pkg/cel/lazy"

	"landfall/internal/manifest"
)

// A Fault says why an expression has no result.
type Fault struct {
	At      manifest.Position
	Message string
	// Unknown is true if the cluster may well get a result, which cannot be told offline. Then the policy is
	// unchecked. Otherwise Message is the server's, and the failure policy decides.
	Unknown bool
}

func unknownAt(at manifest.Position, why string) *Fault {
	return &Fault{At: at, Message: why, Unknown: true}
}

var errEmpty = errors.New("it is empty")

func (c compiled) notCompiled() *Fault {
	first, _, _ := strings.Cut(c.err.Error(), "\n")
	return unknownAt(c.At, "an expression does not compile: "+shorten(strings.TrimPrefix(first, "compilation failed: ERROR: <input>:")))
}

// A Denial is a validation that does not hold, or that has a Fault.
type Denial struct {
	Validation
	// Text is the message as the server gives it.
	Text  string
	Fault *Fault
}

// An evaluation has the variables of one input, and the budget that its expressions share.
type evaluation struct {
	ctx        context.Context
	program    *Program
	activation map[string]any
	cost       uint64
	// broken is the fault of a variable that could not be tried.
	broken *Fault
}

var variablesType = types.NewObjectType("kubernetes.variables")

func evaluate[T any](p *Program, in Input, at manifest.Position, work func(*evaluation) (T, *Fault)) (T, *Fault) {
	return bounded(p, at, func() (T, *Fault) {
		ctx, cancel := context.WithTimeout(context.Background(), timeLimit)
		defer cancel()
		variables, authorizer := lazy.NewMapValue(variablesType), Unknown("the authorizer")
		e := &evaluation{ctx: ctx, program: p, activation: map[string]any{
			"object": in.value(), "oldObject": in.Old, "params": in.Params, "request": in.Request, "namespaceObject": in.Namespace,
			"authorizer": authorizer, "authorizer.requestResource": authorizer, "variables": variables,
		}}
		maps.Copy(e.activation, in.Extra)
		for _, variable := range p.variables {
			started := false
			variables.Append(variable.Name, func(*lazy.MapValue) ref.Val {
				if started { // dyn(variables) gets past the compiler's order
					return types.NewErr("composited variable %q refers to itself", variable.Name)
				}
				started = true
				return e.variable(variable)
			})
		}
		return work(e)
	})
}

func (e *evaluation) variable(variable compiled) ref.Val {
	if variable.err != nil {
		e.broken = variable.notCompiled()
		return Unknown("a variable")
	}
	value, err := e.run(variable)
	if err != nil {
		return types.NewErr("composited variable %q fails to evaluate: %v", variable.Name, err)
	}
	return value
}

var errBudget = errors.New("validation failed due to running out of cost budget, no further validation rules will be run")

func (e *evaluation) run(expression compiled) (ref.Val, error) {
	if e.cost > celconfig.RuntimeCELCostBudget {
		return nil, errBudget
	}
	value, details, err := expression.program.ContextEval(e.ctx, e.activation)
	if cost := details.ActualCost(); cost != nil {
		e.cost += min(*cost, celconfig.RuntimeCELCostBudget)
	}
	if cancelled, ok := errors.AsType[interpreter.EvalCancelledError](err); ok && cancelled.Cause == interpreter.CostLimitExceeded {
		e.program.overran(expression.At)
	}
	return value, err
}

func (e *evaluation) result(expression compiled) (ref.Val, *Fault) {
	if expression.err != nil {
		return nil, expression.notCompiled()
	}
	value, err := e.run(expression)
	if e.ctx.Err() != nil {
		return nil, e.program.tooSlow(expression.At)
	}
	if err != nil {
		return nil, &Fault{At: expression.At, Message: fmt.Sprintf("expression '%s' resulted in error: %s", shorten(expression.Text), shorten(err.Error()))}
	}
	if unknown, is := value.(*types.Unknown); is {
		return nil, cmp.Or(e.broken, unknownAt(expression.At, "it needs "+nameOf(unknown)))
	}
	return value, nil
}

// Matches reports whether all conditions hold. One that is false outweighs the faults of others.
func (p *Program) Matches(in Input) (bool, *Fault) {
	if len(p.Conditions) == 0 {
		return true, nil
	}
	return evaluate(p, in, p.Conditions[0].At, func(e *evaluation) (bool, *Fault) {
		var worst *Fault
		for _, condition := range p.conditions {
			value, fault := e.result(condition)
			if value == types.False {
				return false, nil
			}
			if worst == nil || fault != nil && fault.Unknown && !worst.Unknown {
				worst = fault
			}
		}
		return worst == nil, worst
	})
}

// Validate returns the validations that do not hold or have a fault, in order. It does not look at the conditions.
func (p *Program) Validate(in Input) []Denial {
	if len(p.Validations) == 0 {
		return nil
	}
	denials, fault := evaluate(p, in, p.Validations[0].At, func(e *evaluation) ([]Denial, *Fault) {
		var denials []Denial
		for i, validation := range p.Validations {
			value, fault := e.result(p.validations[i])
			if fault != nil {
				denials = append(denials, Denial{validation, fault.Message, fault})
			} else if value != types.True {
				denials = append(denials, Denial{Validation: validation, Text: e.message(validation, p.messages[i])})
			}
		}
		return denials, nil
	})
	if fault != nil {
		return []Denial{{p.Validations[0], fault.Message, fault}}
	}
	return denials
}

func (e *evaluation) message(validation Validation, expression compiled) string {
	var text string
	if value, fault := e.result(expression); fault == nil {
		text, _ = value.Value().(string)
		text = strings.TrimSpace(text)
	}
	if len(text) > celconfig.MaxEvaluatedMessageExpressionSizeBytes || strings.Contains(text, "\n") {
		text = ""
	}
	return shorten(cmp.Or(text, strings.TrimSpace(validation.Message), "failed expression: "+strings.TrimSpace(validation.Text)))
}

// Value evaluates one of the source's Values.
func (p *Program) Value(i int, in Input) (ref.Val, *Fault) {
	return evaluate(p, in, p.Values[i].At, func(e *evaluation) (ref.Val, *Fault) { return e.result(p.values[i]) })
}
