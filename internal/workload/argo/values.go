package argo

import (
	"cmp"
	"maps"
	"regexp"
	"strings"
	"sync"

	"landfall/internal/manifest"
	"landfall/internal/placeholder"
)

// values maps a variable, such as inputs.parameters.image, to its text.
type values map[string]string

// declare adds a list of parameters under a prefix. One that is given beats its own value and default.
func (v values) declare(prefix string, parameters *manifest.Node, given values) {
	for _, parameter := range parameters.Items() {
		name := parameter.Get("name").String()
		if value, ok := given[name]; ok {
			v[prefix+name] = value
		} else if own := cmp.Or(parameter.Get("value"), parameter.Get("default")); own.IsScalar() && parameter.Get("valueFrom") == nil {
			v[prefix+name] = v.text(own.String())
		}
	}
}

// arguments returns what a workflow, step or task gives to its template.
func (w *workflow) arguments(holder *manifest.Node, in values) values {
	given := values{}
	for _, parameter := range holder.Get("arguments", "parameters").Items() {
		given[parameter.Get("name").String()] = placeholder.Unknown
		if value := parameter.Get("value"); value.IsScalar() {
			given[parameter.Get("name").String()] = in.text(value.String())
			w.bytes += len(given[parameter.Get("name").String()])
		}
	}
	return given
}

func (v values) withItem(item *manifest.Node) values {
	inner := maps.Clone(v)
	if item.IsScalar() {
		inner["item"] = v.text(item.String())
	}
	for _, field := range item.Fields() {
		if field.IsScalar() {
			inner["item."+field.Key] = v.text(field.String())
		}
	}
	return inner
}

// variable matches Argo's own tags, and no other tool's.
var variable = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?s)\{\{\s*(=.*?|(?:inputs|outputs|workflow|cronworkflow|steps|tasks|item|pod|node|retries|lastRetry)\b[^{}]*?)\s*\}\}`)
})

// maxAdded bounds what variables add to one text.
const maxAdded = 1 << 20

func (v values) text(text string) string {
	added := 0
	return variable().ReplaceAllStringFunc(text, func(tag string) string {
		value, known := v[strings.Trim(tag, "{} \t\n")]
		added += len(value)
		if !known || added > maxAdded {
			return placeholder.Unknown
		}
		return value
	})
}

// fill replaces the variables of a tree. Past the limit on bytes they are all unknown.
func (w *workflow) fill(tree *manifest.Node, in values) *manifest.Node {
	return tree.Rewrite(func(node *manifest.Node) *manifest.Node {
		if !node.Is(manifest.String) || !strings.Contains(node.Text, "{{") {
			return node
		}
		filled := *node
		if w.bytes > maxBytes {
			in = nil
		}
		filled.Text = in.text(node.Text)
		w.bytes += len(filled.Text)
		return &filled
	})
}

// patched is a strategic merge, as far as pods and workflows need one.
func patched(base, patch *manifest.Node) *manifest.Node {
	switch {
	case patch.IsNull():
		return base
	case base.Is(manifest.Map) && patch.Is(manifest.Map):
		merged := base
		for _, field := range patch.Children {
			if value := patched(base.Get(field.Key), field); value != nil && !strings.HasPrefix(field.Key, "$") {
				merged = merged.With(value, field.Key)
			}
		}
		return merged
	case !base.Is(manifest.List) || !patch.Is(manifest.List):
		return patch
	}
	id := "name"
	switch patch.Key {
	case "volumeMounts":
		id = "mountPath"
	case "containers", "initContainers", "volumes", "env", "templates", "parameters":
	default:
		return patch
	}
	merged := base.MapChildren(func(item *manifest.Node) *manifest.Node {
		return patched(item, itemWith(patch, id, item.Get(id).String()))
	})
	for _, item := range patch.Children {
		if itemWith(base, id, item.Get(id).String()) == nil {
			merged = merged.Appended(item)
		}
	}
	return merged
}

// parsed reads YAML that a field holds as text.
func parsed(text *manifest.Node) (*manifest.Node, error) {
	documents, err := manifest.Parse(manifest.NewSource("text", []byte(text.String())))
	if err != nil || len(documents) == 0 {
		return nil, err
	}
	return documents[0].Placed(text.At), nil
}
