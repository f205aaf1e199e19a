package tekton

import (
	"slices"
	"strings"

	"landfall/internal/manifest"
	"landfall/internal/placeholder"
)

// triggersOf returns the triggers that an object is or holds.
func triggersOf(object manifest.Object) []*manifest.Node {
	switch object.Kind() {
	case "Trigger":
		return []*manifest.Node{object.Get("spec")}
	case "EventListener":
		return object.Get("spec", "triggers").Items()
	}
	return nil
}

func (u *Usage) addBindings(object manifest.Object) {
	var params []*manifest.Node
	if strings.HasSuffix(object.Kind(), "TriggerBinding") {
		params = object.Get("spec", "params").Items()
	}
	for _, trigger := range triggersOf(object) {
		params = slices.Concat(params, trigger.Get("bindings").Items())
	}
	for _, param := range params {
		if value := param.Get("value"); value != nil {
			name := param.Get("name").String()
			u.bound[name] = append(u.bound[name], value)
		}
	}
}

// triggeredRuns returns the runs in the trigger templates that an object is or holds.
func (u *Usage) triggeredRuns(object manifest.Object) []manifest.Object {
	var templates []*manifest.Node
	if object.Kind() == "TriggerTemplate" {
		templates = append(templates, object.Get("spec"))
	}
	for _, trigger := range triggersOf(object) {
		templates = append(templates, trigger.Get("template", "spec"))
	}
	var runs []manifest.Object
	for _, template := range templates {
		values := &scope{budget: &budget{}, variable: func(expression string) *manifest.Node {
			if param, ok := strings.CutPrefix(expression, "tt.params."); ok {
				return u.triggerValue(param, named(template.Get("params"), param).Get("default"))
			}
			if expression == "uid" {
				return unknownValue()
			}
			return nil
		}}
		for _, resource := range template.Get("resourcetemplates").Items() {
			if kind := resource.Get("kind").String(); kind == kindPipelineRun || kind == kindTaskRun {
				runs = append(runs, manifest.Object{Node: values.fill(resource)})
			}
		}
	}
	return runs
}

// triggerValue returns what every binding gives a parameter, else its default.
// A value from the event, or one on which bindings differ, is unknown.
func (u *Usage) triggerValue(param string, byDefault *manifest.Node) *manifest.Node {
	values := u.bound[param]
	if len(values) == 0 && byDefault != nil {
		return byDefault
	}
	if len(values) == 0 || slices.ContainsFunc(values, func(value *manifest.Node) bool {
		return strings.Contains(value.Text, "$(") || value.Text != values[0].Text
	}) {
		return unknownValue()
	}
	return values[0]
}

// withoutPlaceholders makes unknown the "{{ revision }}" variables that
// Pipelines as Code fills in. Other braces, such as a Go template's, stay.
// render has put a "$" before those that YAML would not take as text.
func withoutPlaceholders(object *manifest.Node, isRun bool) *manifest.Node {
	if !isRun {
		return object
	}
	return object.Rewrite(func(node *manifest.Node) *manifest.Node {
		if !node.Is(manifest.String) || !strings.Contains(node.Text, "{{") {
			return node
		}
		changed := *node
		changed.Text = replaceBetween(strings.ReplaceAll(node.Text, "${{", "{{"), "{{", "}}", func(inner string) (string, bool) {
			inner = strings.TrimSpace(inner)
			return placeholder.Unknown, inner != "" && inner != "end" && inner[0] >= 'a' && inner[0] <= 'z' && !strings.Contains(inner, " ")
		})
		return &changed
	})
}
