package gatekeeper

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/storage"
	"github.com/open-policy-agent/opa/v1/storage/inmem"
	"github.com/open-policy-agent/opa/v1/topdown"

	"landfall/internal/admit/engine"
	"landfall/internal/manifest"
	"landfall/internal/once"
)

// A regoProgram is a compiled template. It runs on OPA's evaluator alone: package rego would also link bundles, loaders and Wasm.
type regoProgram struct {
	compiler *ast.Compiler
	query    ast.Body
	// words are those of its code, without the comments.
	words engine.Words
	// exhausted is set once it has gone past a bound, so that it does not for every object.
	exhausted atomic.Bool
}

// regoPrograms go by their code, which many units share.
var regoPrograms once.Map[string, *regoProgram]

// violation is the variable of the query.
const violation = "v"

func compileRego(code *manifest.Node) (*regoProgram, error) {
	texts := slices.Concat([]string{code.Get("rego").String()}, code.Get("libs").Strings())
	if len(strings.Join(texts, "")) > maxSource {
		return nil, engine.ErrTooLarge
	}
	version := ast.RegoV0
	if code.Get("version").String() == "v1" {
		version = ast.RegoV1
	}
	p, modules := &regoProgram{words: engine.Words{}}, map[string]*ast.Module{}
	for i, text := range texts {
		name := fmt.Sprint("module", i)
		module, err := ast.ParseModuleWithOpts(name, text, ast.ParserOptions{RegoVersion: version})
		if err != nil || module == nil {
			return nil, engine.Unknown(fmt.Sprint("its Rego cannot be read: ", err))
		}
		modules[name] = module
		ast.WalkTerms(module, func(term *ast.Term) bool {
			if text, isText := term.Value.(ast.String); isText && !strings.Contains(string(text), " ") { // no message
				p.words.Add(string(text))
			}
			return false
		})
	}
	p.compiler = ast.NewCompiler().WithCapabilities(capabilities()).WithDefaultRegoVersion(version)
	p.compiler.Compile(modules)
	if p.compiler.Failed() {
		return nil, engine.Unknown("its Rego does not compile with the functions that work offline: " + p.compiler.Errors[0].Message)
	}
	rule := modules["module0"].Package.Path.Append(ast.StringTerm("violation")).Append(ast.VarTerm(violation))
	var err error
	p.query, err = p.compiler.QueryCompiler().Compile(ast.NewBody(ast.NewExpr(ast.NewTerm(rule))))
	return p, err
}

func (t *template) compiled() (*regoProgram, error) {
	return regoPrograms.Do(string(t.rego.Only("rego", "libs", "version").JSON()), func() (*regoProgram, error) { return compileRego(t.rego) })
}

func (c *constraint) judgeRego(s *engine.Subject, parameters *manifest.Node) ([]engine.Denial, error) {
	p, err := c.template.regoProgram()
	if err != nil {
		return nil, err
	}
	input, err := p.inputOf(s, parameters)
	if err != nil {
		return nil, err
	}
	var inventory map[string]any
	var unknown error
	var unknowns []*ast.Term
	if p.words["inventory"] {
		inventory, unknown = c.installed.inventory(s, p.words)
	}
	if unknown != nil {
		unknowns = append(unknowns, ast.MustParseTerm("data.inventory"))
	}
	if p.words["userInfo"] && s.UnknownUser() != nil {
		unknown, unknowns = s.UnknownUser(), append(unknowns, ast.MustParseTerm("input.review.userInfo"))
	}
	messages, err := p.violations(input, inventory, unknowns)
	if err != nil {
		return nil, err
	}
	var denials []engine.Denial
	for _, message := range messages {
		at := s.ContainerAt(func(name string) bool {
			return slices.ContainsFunc(strings.Fields(message), func(word string) bool { return strings.Trim(word, `<>'":,.`) == name })
		})
		denials = append(denials, engine.Denial{Message: message, At: at})
	}
	if len(denials) > 0 {
		return denials, nil
	}
	return nil, unknown
}

func (p *regoProgram) inputOf(s *engine.Subject, parameters *manifest.Node) (_ ast.Value, err error) {
	if err := s.BlindSpot(func() engine.Words { return p.words }); err != nil {
		return nil, err
	}
	review := s.Review()
	if p.words["namespaceObject"] {
		review["namespaceObject"], err = s.NamespaceObject()
		if err != nil {
			return nil, err
		}
	}
	input := map[string]any{"review": review, "parameters": map[string]any{}}
	if parameters != nil {
		input["parameters"] = parameters.Value()
	}
	return ast.InterfaceToValue(input)
}

// violations returns their messages. They are those that there are whatever the unknowns hold.
func (p *regoProgram) violations(input ast.Value, inventory map[string]any, unknowns []*ast.Term) ([]string, error) {
	if p.exhausted.Load() {
		return nil, engine.ErrTooLarge
	}
	ctx, cancel := context.Background(), topdown.NewCancel()
	store := inmem.NewFromObjectWithOpts(map[string]any{"inventory": inventory}, inmem.OptRoundTripOnWrite(false))
	transaction := storage.NewTransactionOrDie(ctx, store)
	defer store.Abort(ctx, transaction)
	defer watch(cancel)()

	queryOf := func(body ast.Body) *topdown.Query {
		return topdown.NewQuery(body).WithCompiler(p.compiler).WithStore(store).WithTransaction(transaction).WithInput(ast.NewTerm(input)).WithCancel(cancel)
	}
	bodies, messages := []ast.Body{p.query}, map[string]bool{}
	var err error
	if len(unknowns) > 0 {
		bodies, _, err = queryOf(p.query).WithUnknowns(unknowns).WithPartialNamespace("partial").PartialRun(ctx)
		bodies = p.certain(bodies)
	}
	for i := 0; i < len(bodies) && err == nil; i++ {
		err = queryOf(bodies[i]).Iter(ctx, func(result topdown.QueryResult) error {
			if message := result[violation].Get(ast.StringTerm("msg")); message != nil {
				text, _ := message.Value.(ast.String)
				messages[string(text)] = true
			}
			return nil
		})
	}
	if cancel.Cancelled() {
		p.exhausted.Store(true)
		return nil, engine.ErrTooLarge
	}
	return slices.Sorted(maps.Keys(messages)), err
}

// certain keeps those rests of a partial evaluation in which no condition is left. The message may still come from another rule.
func (p *regoProgram) certain(rests []ast.Body) (kept []ast.Body) {
	for _, rest := range rests {
		conditional := slices.ContainsFunc(rest, func(expression *ast.Expr) bool {
			return expression.Negated || !expression.IsEquality() || !slices.ContainsFunc(expression.Operands(), isVariable)
		})
		ast.WalkRefs(rest, func(ref ast.Ref) bool {
			conditional = conditional || !ref.IsGround() || ref.HasPrefix(ast.MustParseRef("data.inventory")) || ref.HasPrefix(ast.InputRootRef)
			return conditional
		})
		if compiled, err := p.compiler.QueryCompiler().Compile(rest); err == nil && !conditional && len(rest) <= 2 {
			kept = append(kept, compiled)
		}
	}
	return kept
}

func isVariable(term *ast.Term) bool {
	_, is := term.Value.(ast.Var)
	return is
}
