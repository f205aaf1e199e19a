package custom

import (
	"math"
	"slices"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"

	"landfall/internal/manifest"
)

// Keys of a schema.
const (
	preserveKey    = "x-kubernetes-preserve-unknown-fields"
	embeddedKey    = "x-kubernetes-embedded-resource"
	intOrStringKey = "x-kubernetes-int-or-string"
	rulesKey       = "x-kubernetes-validations"
)

// propsOf reads what bears on a value, but for CEL rules. It passes over all that a CustomResourceDefinition may not hold,
// since a schema may be in another dialect of JSON Schema, and a definition's faults are told where it stands.
func propsOf(tree *manifest.Node) (p apiextensions.JSONSchemaProps) {
	p.Type, p.Nullable = typeOf(tree)
	p.XIntOrString = isIntOrString(tree)
	for _, field := range tree.Fields() {
		switch {
		case field.IsNull():
		case field.Key == "default":
			p.Default = new(apiextensions.JSON(field.Value()))
		case field.IsScalar():
			setScalar(&p, field)
			setBound(&p, field)
		case field.Is(manifest.List):
			setList(&p, field)
		default:
			setMap(&p, field)
		}
	}
	return p
}

func setScalar(p *apiextensions.JSONSchemaProps, field *manifest.Node) {
	switch field.Key {
	case "format":
		p.Format = field.Text
	case "pattern":
		p.Pattern = field.Text
	case "exclusiveMaximum":
		p.ExclusiveMaximum = field.True()
	case "exclusiveMinimum":
		p.ExclusiveMinimum = field.True()
	case "additionalProperties": // unknown fields are found before validation
		if field.True() {
			p.AdditionalProperties = &apiextensions.JSONSchemaPropsOrBool{Allows: true}
		}
	case preserveKey:
		if field.True() {
			p.XPreserveUnknownFields = new(true)
		}
	case embeddedKey:
		p.XEmbeddedResource = field.True()
	case "x-kubernetes-list-type":
		p.XListType = new(field.Text)
	case "x-kubernetes-map-type":
		p.XMapType = new(field.Text)
	}
}

func setBound(p *apiextensions.JSONSchemaProps, field *manifest.Node) {
	var count int64
	var number float64
	if field.Kind != manifest.Int && field.Kind != manifest.Float {
		return
	}
	switch value := field.Value().(type) {
	case int64:
		count, number = value, float64(value)
	case float64:
		count, number = int64(value), value
	}
	if math.Abs(number) >= math.MaxInt64 { // it stands for no bound, and the validator would refuse every integer for it
		return
	}
	switch field.Key {
	case "maximum":
		p.Maximum = &number
	case "minimum":
		p.Minimum = &number
	case "multipleOf":
		p.MultipleOf = &number
	case "maxLength":
		p.MaxLength = &count
	case "minLength":
		p.MinLength = &count
	case "maxItems":
		p.MaxItems = &count
	case "minItems":
		p.MinItems = &count
	case "maxProperties":
		p.MaxProperties = &count
	case "minProperties":
		p.MinProperties = &count
	}
}

func setList(p *apiextensions.JSONSchemaProps, field *manifest.Node) {
	switch field.Key {
	case "required":
		p.Required = field.Strings()
	case "x-kubernetes-list-map-keys":
		p.XListMapKeys = field.Strings()
	case "enum":
		for _, member := range field.Children {
			p.Enum = append(p.Enum, member.Value())
		}
	case "allOf":
		p.AllOf = branchesOf(field)
	case "anyOf":
		p.AnyOf = branchesOf(field)
	case "oneOf":
		if field.Find(isForeign) == nil { // with less to tell them apart, several branches would fit
			p.OneOf = branchesOf(field)
		}
	}
}

// isForeign knows the words of JSON Schema that narrow a value, and that Kubernetes lacks.
func isForeign(field *manifest.Node) bool {
	return slices.Contains([]string{"$ref", "const", "patternProperties", "if"}, field.Key) || field.Key == "additionalProperties" && field.Is(manifest.Bool)
}

func branchesOf(list *manifest.Node) (branches []apiextensions.JSONSchemaProps) {
	for _, branch := range list.Children {
		branches = append(branches, propsOf(branch))
	}
	return branches
}

func setMap(p *apiextensions.JSONSchemaProps, field *manifest.Node) {
	switch field.Key {
	case "properties":
		p.Properties = make(map[string]apiextensions.JSONSchemaProps, len(field.Children))
		for _, property := range field.Children {
			if property.Is(manifest.Map) {
				p.Properties[property.Key] = propsOf(property)
			}
		}
	case "items":
		p.Items = &apiextensions.JSONSchemaPropsOrArray{Schema: new(propsOf(field))}
	case "additionalProperties":
		p.AdditionalProperties = &apiextensions.JSONSchemaPropsOrBool{Allows: true, Schema: new(propsOf(field))}
	case "not":
		if field.Find(isForeign) == nil {
			p.Not = new(propsOf(field))
		}
	}
}

// typeOf returns "" for a schema that takes several types.
func typeOf(tree *manifest.Node) (name string, nullable bool) {
	written := tree.Get("type")
	name, nullable = written.String(), tree.Get("nullable").True()
	if written.Is(manifest.List) {
		names := slices.DeleteFunc(written.Strings(), func(name string) bool { return name == "null" })
		if len(names) == 1 {
			name = names[0]
		}
		nullable = len(names) < len(written.Children)
	}
	if _, known := types[name]; !known || isIntOrString(tree) {
		name = ""
	}
	return name, nullable
}

func isIntOrString(tree *manifest.Node) bool {
	either := tree.Get("oneOf")
	return tree.Get(intOrStringKey).True() || tree.Get("format").String() == "int-or-string" ||
		len(either.Items()) == 2 && either.Get("0", "type").String() == "string" && either.Get("1", "type").String() == "integer"
}
