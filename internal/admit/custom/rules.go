package custom

import (
	"slices"
	"strings"
	"sync"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/validation"
	structural "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel/model"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
	"k8s.io/apiserver/pkg/cel/environment"

	"landfall/internal/manifest"
)

// rules has the CEL rules at and under one place of a schema. It is nil if there are none.
type rules struct {
	schema *structural.Structural
	// own, which may be nil, compiles those of the place itself.
	own           func() *cel.Validator
	properties    map[string]*rules
	items, others *rules
}

func rulesOf(tree *manifest.Node, schema *structural.Structural, isTop bool) *rules {
	if tree.Find(func(node *manifest.Node) bool { return node.Key == rulesKey }) == nil || schema == nil {
		return nil
	}
	r := &rules{schema: schema, properties: map[string]*rules{}, items: rulesOf(tree.Get("items"), schema.Items, false)}
	if schema.AdditionalProperties != nil {
		r.others = rulesOf(tree.Get("additionalProperties"), schema.AdditionalProperties.Structural, false)
	}
	for _, property := range tree.Get("properties").Fields() {
		if inner := rulesOf(property, new(schema.Properties[property.Key]), false); inner != nil {
			r.properties[property.Key] = inner
		}
	}
	written := tree.Get(rulesKey).Items()
	for _, branch := range tree.Get("allOf").Items() {
		written = slices.Concat(written, branch.Get(rulesKey).Items())
	}
	if len(written) > 0 {
		r.own = sync.OnceValue(func() *cel.Validator { return compileRules(written, *schema, isTop || schema.XEmbeddedResource) })
	}
	return r
}

func compileRules(written []*manifest.Node, schema structural.Structural, isResource bool) *cel.Validator {
	for _, node := range written {
		var rule apiextensionsv1.ValidationRule
		if node.Decode(&rule) == nil && isAffordable(rule, schema, isResource) {
			schema.XValidations = append(schema.XValidations, rule)
		}
	}
	return cel.NewValidator(&schema, isResource, celconfig.PerCallLimit)
}

// isAffordable is false of a rule that could fill the memory in one call, before its cost is counted. No server takes its definition.
func isAffordable(rule apiextensionsv1.ValidationRule, schema structural.Structural, isResource bool) bool {
	if !slices.ContainsFunc([]string{"replace", "join", "format"}, func(name string) bool { return strings.Contains(rule.Rule+rule.MessageExpression, name) }) {
		return true
	}
	schema.XValidations = apiextensionsv1.ValidationRules{rule}
	base := environment.MustBaseEnvSet(environment.DefaultCompatibilityVersion())
	results, err := cel.Compile(&schema, model.SchemaDeclType(&schema, isResource), celconfig.PerCallLimit, base, cel.StoredExpressionsEnvLoader())
	return err == nil && max(results[0].MaxCost, results[0].MessageExpressionMaxCost) <= validation.StaticEstimatedCostLimit
}

// metBy returns the server's validator, with only the rules that some values meet. It is nil if they meet none.
func (r *rules) metBy(values []any) *cel.Validator {
	if r == nil || len(values) == 0 {
		return nil
	}
	v := cel.Validator{Schema: r.schema}
	if r.own != nil && r.own() != nil {
		v = *r.own()
	}
	var items, others []any
	fields := map[string][]any{}
	for _, value := range values {
		list, _ := value.([]any)
		items = append(items, list...)
		object, _ := value.(map[string]any)
		for key, field := range object {
			if r.properties[key] != nil {
				fields[key] = append(fields[key], field)
			} else if r.others != nil {
				others = append(others, field)
			}
		}
	}
	v.Items, v.AdditionalProperties, v.Properties = r.items.metBy(items), r.others.metBy(others), map[string]cel.Validator{}
	for key, met := range fields {
		v.Properties[key] = *r.properties[key].metBy(met)
	}
	return &v
}
