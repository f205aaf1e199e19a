package tekton

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"landfall/internal/admit/builtin"
	"landfall/internal/admit/fault"
	"landfall/internal/cluster"
	"landfall/internal/manifest"
	"landfall/internal/placeholder"
)

// The rules of https://github.com/tektoncd/triggers, pkg/apis/triggers/v1beta1/*_validation.go.

func triggerKinds() []string {
	return []string{"EventListener", "Trigger", "TriggerTemplate", "TriggerBinding", "ClusterTriggerBinding"}
}

// A triggerCheck gathers the faults of one object.
type triggerCheck struct {
	*webhook
	object manifest.Object
	faults []fault.Fault
	// strict is false for v1alpha1, whose fields changed from release to release.
	strict bool
}

// A place is a node, which may be absent, and its path.
type place struct {
	*manifest.Node
	path []string
}

func (p place) in(keys ...string) place { return place{p.Get(keys...), slices.Concat(p.path, keys)} }

func (p place) each(key string) (items []place) {
	for i := range p.Get(key).Items() {
		items = append(items, p.in(key, strconv.Itoa(i)))
	}
	return items
}

func (p place) has(key string) bool { return !p.Get(key).IsNull() }

func (c *triggerCheck) refuse(at place, text, fix string) {
	if !placeholder.In(at.String()) {
		c.faults = append(c.faults, wrong(at.path, text, fix))
	}
}

func (c *triggerCheck) require(at place, what string) {
	f := wrong(at.path, what+" is required", "add it")
	f.Class = fault.Lacking
	c.faults = append(c.faults, f)
}

func (w *webhook) triggerFaults(object manifest.Object) []fault.Fault {
	c, top := &triggerCheck{webhook: w, object: object}, place{Node: object.Node}
	spec := top.in("spec")
	_, version := manifest.SplitAPIVersion(object.APIVersion())
	if version != "v1beta1" && version != "v1alpha1" {
		c.refuse(top.in("apiVersion"), object.APIVersion()+" is not served", "use "+triggersGroup+"/v1beta1")
	}
	if triggerType(object.Kind()) == nil {
		return c.faults
	}
	c.strict = version == "v1beta1"
	c.strays()
	switch object.Kind() {
	case "TriggerBinding", "ClusterTriggerBinding":
		c.binding(spec)
	case "TriggerTemplate":
		c.template(spec)
	case "Trigger":
		c.trigger(spec)
	case "EventListener":
		c.listener(top)
	}
	return c.faults
}

// strays holds the object against its fields, which the webhook reads in any case.
func (c *triggerCheck) strays() {
	_, strays := fault.Strays(c.object, builtin.ShapeOf(triggerType(c.object.Kind())))
	for _, f := range strays {
		isUnknown := f.Class == fault.Unknown
		if f.Class == fault.Unmergeable || isUnknown && (!c.strict || isMiscased(f) || slices.Equal(f.Path[max(len(f.Path)-2, 0):], []string{"template", "name"})) {
			continue
		}
		if isUnknown && !f.Sure {
			f.Doubt = &manifest.Note{Text: "another release of Tekton Triggers may have the field"}
		}
		c.faults = append(c.faults, f)
	}
}

func (c *triggerCheck) binding(spec place) {
	if c.strict && spec.Get("params") == nil {
		c.require(spec, "params")
	}
	seen := map[string]bool{}
	for _, param := range spec.each("params") {
		name := param.in("name")
		if seen[name.String()] {
			c.refuse(name, "parameter "+name.String()+" is there twice", "rename or remove one of them")
		}
		seen[name.String()] = true
		if value := param.in("value"); c.strict && nestsExpressions(value.String()) {
			c.refuse(value, "its value has a $( inside another", "work the value out in a cel interceptor's overlays")
		}
	}
}

// nestsExpressions reports whether a $( opens before the one before it has closed.
func nestsExpressions(value string) bool {
	parts := strings.Split(value, "$(")
	return len(parts) > 2 && slices.ContainsFunc(parts[1:len(parts)-1], func(part string) bool { return !strings.Contains(part, ")") })
}

func (c *triggerCheck) trigger(trigger place) {
	for _, binding := range trigger.each("bindings") {
		switch kind := binding.in("kind"); {
		case binding.has("ref") && binding.has("name"):
			c.refuse(binding.in("name"), "a binding has both ref and name", "keep ref to name a TriggerBinding, or name and value for one parameter")
		case binding.has("ref") && kind.String() != "" && kind.Text != "TriggerBinding" && kind.Text != "ClusterTriggerBinding":
			c.refuse(kind, "a binding may not be of kind "+kind.Text, "write TriggerBinding or ClusterTriggerBinding")
		case !binding.has("ref") && (!binding.has("name") || !binding.has("value")) && c.Has(cluster.TektonStable):
			c.require(binding, "a binding's ref, or else its name and value,")
		}
	}
	for _, interceptor := range trigger.each("interceptors") {
		c.interceptor(interceptor)
	}
	switch template := trigger.in("template"); {
	case template.has("ref") && template.has("spec"):
		c.refuse(template, "a template has both ref and spec", "remove one")
	case template.has("spec"):
		c.template(template.in("spec"))
	case template.has("name") && c.strict:
		c.refuse(template.in("name"), "a template is named by ref, and no longer by name", "write ref")
	case template.Get("ref").String() == "" && c.Has(cluster.TektonStable):
		c.require(template, "the template's ref or spec")
	}
}

var templateParam = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\$\(tt\.params\.([A-Za-z_][\w.-]*)\)`) })

func (c *triggerCheck) template(spec place) {
	var declared []string
	for _, param := range spec.each("params") {
		declared = append(declared, param.Get("name").String())
	}
	key := "resourcetemplates"
	for _, written := range spec.Keys() {
		if strings.EqualFold(written, key) {
			key = written
		}
	}
	if len(spec.each(key)) == 0 {
		c.require(spec, key)
	}
	for _, resource := range spec.each(key) {
		c.undeclared(resource, declared)
		c.created(resource)
	}
}

func (c *triggerCheck) undeclared(at place, declared []string) {
	for _, match := range templateParam().FindAllStringSubmatch(at.Text, -1) {
		if !slices.Contains(declared, match[1]) {
			f := wrong(at.path, "it uses "+match[0]+", which it does not declare", "add "+match[1]+" to the template's params")
			if near, ok := manifest.Closest(match[1], declared); ok {
				f.Fix = "did you mean " + near + "?"
			}
			c.faults = append(c.faults, f)
		}
	}
	for i, child := range at.Children {
		step := child.Key
		if at.Is(manifest.List) {
			step = strconv.Itoa(i)
		}
		c.undeclared(place{child, append(slices.Clip(at.path), step)}, declared)
	}
}

// asPlaceholders respells a trigger's variables, so that Tekton does not take them for its own.
func asPlaceholders(node *manifest.Node) *manifest.Node {
	if !strings.Contains(node.Text, "$(") {
		return node
	}
	respelt := *node
	respelt.Text = templateParam().ReplaceAllString(strings.ReplaceAll(node.Text, "$(uid)", "${uid}"), "$${$1}")
	return &respelt
}

// created judges an object that each event will create.
func (c *triggerCheck) created(resource place) {
	object := manifest.Object{Node: resource.Rewrite(asPlaceholders)}
	if object.APIVersion() == "" || object.Kind() == "" {
		c.require(resource, "the apiVersion and kind of a resource template")
	}
	if object.Group() != pipelinesGroup {
		return
	}
	for _, f := range c.pipelineFaults(object) {
		if f.Class == fault.Unfilled {
			continue
		}
		f.Path, f.Text = slices.Concat(resource.path, f.Path), "in the "+object.Kind()+" that it creates, "+f.Text
		for i, edit := range f.Edits {
			f.Edits[i].Path = slices.Concat(resource.path, edit.Path)
		}
		if f.Class == fault.Unknown {
			f.Doubt = &manifest.Note{Text: "a newer Tekton drops the field from what a trigger creates, and an older one refuses the run"}
		}
		c.faults = append(c.faults, f)
	}
}
