package helm

import (
	"cmp"
	"maps"
	"net/url"
	"reflect"
	"slices"
	"strconv"
	"strings"
)

// The keywords that hold schemas: for the same value, for what it contains, and by name.
const (
	sameValueKeywords  = "allOf anyOf oneOf not if then else dependencies dependentSchemas"
	innerValueKeywords = `properties patternProperties additionalProperties propertyNames unevaluatedProperties
items prefixItems additionalItems contains unevaluatedItems definitions $defs`
	byNameKeywords = "properties patternProperties definitions $defs dependencies dependentSchemas"
)

// schemaParts is a schema with all that it holds or refers to.
type schemaParts struct {
	isOld      bool // of draft 7 or before
	all        []table
	seen       map[uintptr]bool
	named      map[string]table // by $id or anchor
	references []schemaReference
}

type schemaReference struct {
	from    table
	address *url.URL
	target  any // nil if it is not in the file
}

func identity(schema table) uintptr { return reflect.ValueOf(schema).Pointer() }

func partsOf(top table) *schemaParts {
	draft, _ := top["$schema"].(string)
	p := &schemaParts{isOld: strings.Contains(draft, "/draft-0"), seen: map[uintptr]bool{}, named: map[string]table{schemaAddress: top}}
	base, _ := url.Parse(schemaAddress)
	p.collect(top, base)
	for i := 0; i < len(p.references); i++ { // a target may lie under any key, and hold more references
		address := p.references[i].address
		p.references[i].target = p.find(address)
		if schema, ok := p.references[i].target.(table); ok {
			p.collect(schema, address)
		}
	}
	return p
}

func (p *schemaParts) collect(schema table, base *url.URL) {
	if p.seen[identity(schema)] {
		return
	}
	p.all, p.seen[identity(schema)] = append(p.all, schema), true
	modernize(schema, p.isOld)
	addressIn := func(keyword, prefix string) *url.URL {
		text, given := schema[keyword].(string)
		if address, err := base.Parse(prefix + text); given && err == nil {
			return address
		}
		return nil
	}
	if id := addressIn("$id", ""); id != nil {
		p.named[id.String()], base = schema, id
	}
	if anchor := cmp.Or(addressIn("$anchor", "#"), addressIn("$dynamicAnchor", "#")); anchor != nil {
		p.named[anchor.String()] = schema
	}
	if address := cmp.Or(addressIn("$ref", ""), addressIn("$dynamicRef", "")); address != nil {
		p.references = append(p.references, schemaReference{from: schema, address: address})
	}
	for _, part := range subschemas(schema, sameValueKeywords+" "+innerValueKeywords) {
		p.collect(part, base)
	}
}

func subschemas(schema table, keywords string) []table {
	var found []table
	for keyword := range strings.FieldsSeq(keywords) {
		items, _ := schema[keyword].([]any)
		if fields, ok := schema[keyword].(table); ok && slices.Contains(strings.Fields(byNameKeywords), keyword) {
			for _, name := range slices.Sorted(maps.Keys(fields)) {
				items = append(items, fields[name])
			}
		} else if ok {
			items = []any{fields}
		}
		for _, item := range items {
			if one, ok := item.(table); ok {
				found = append(found, one)
			}
		}
	}
	return found
}

func (p *schemaParts) find(address *url.URL) any {
	file, _, _ := strings.Cut(address.String(), "#")
	var steps []string
	if pointer, isPointer := strings.CutPrefix(address.Fragment, "/"); isPointer {
		for step := range strings.SplitSeq(pointer, "/") {
			steps = append(steps, strings.ReplaceAll(strings.ReplaceAll(step, "~1", "/"), "~0", "~"))
		}
	} else if address.Fragment != "" {
		file = address.String()
	}
	if p.named[file] == nil {
		return nil
	}
	target, _ := valueAt(p.named[file], steps)
	return target
}

// loop reports whether a schema comes to be applied to a value again while it
// is being applied to it. The validator would overflow the stack.
func (p *schemaParts) loop() bool {
	targets, open := map[uintptr][]table{}, map[uintptr]bool{}
	for _, reference := range p.references {
		if target, ok := reference.target.(table); ok {
			targets[identity(reference.from)] = []table{target}
		}
	}
	var loops func(schema table) bool
	loops = func(schema table) bool {
		id := identity(schema)
		if isOpen, seen := open[id]; seen {
			return isOpen
		}
		open[id] = true
		open[id] = slices.ContainsFunc(append(subschemas(schema, sameValueKeywords), targets[id]...), loops)
		return open[id]
	}
	return len(targets) > 0 && slices.ContainsFunc(p.all, loops)
}

// flatten puts every target into the top's $defs, the one place where the validator is sure to
// find it. A target that is not in the file allows anything, since a stranger's chart must not
// make us call a server; the first such address is returned.
func (p *schemaParts) flatten() (missing string) {
	for _, schema := range p.all {
		for _, keyword := range []string{"$id", "$anchor", "$dynamicAnchor", "$ref", "$dynamicRef", "definitions", "$defs"} {
			delete(schema, keyword)
		}
	}
	top, defs := p.all[0], table{}
	addresses := map[uintptr]string{identity(top): "#"}
	for i, reference := range p.references {
		if reference.target == nil {
			missing = cmp.Or(missing, strings.TrimPrefix(reference.address.Redacted(), schemaAddress))
			continue
		}
		target, isTable := reference.target.(table)
		if !isTable || addresses[identity(target)] == "" {
			defs[strconv.Itoa(i)], addresses[identity(target)] = reference.target, "#/$defs/"+strconv.Itoa(i)
		}
		reference.from["$ref"] = addresses[identity(target)]
	}
	top["$defs"] = defs
	if p.isOld {
		top["$schema"] = "http://json-schema.org/draft-07/schema#"
	}
	return missing
}
