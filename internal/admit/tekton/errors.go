package tekton

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"knative.dev/pkg/apis"

	"landfall/internal/admit/fault"
	"landfall/internal/manifest"
	"landfall/internal/placeholder"
)

var patterns = sync.OnceValue(func() (p struct{ step, quoted, variable *regexp.Regexp }) {
	p.step = regexp.MustCompile(`\[[^\]]*\]|[^.\[]+`)
	p.quoted = regexp.MustCompile(`(?s) in ".{60,}"$`)
	p.variable = regexp.MustCompile(`\$\((?:inputs\.)?(params|results)\.([\w-]+)`)
	return p
})

// faultsOf words one of Tekton's errors. It joins the places that have the same message, unless they are parts of one choice.
func faultsOf(object manifest.Object, err *apis.FieldError) (faults []fault.Fault) {
	groups := slices.Collect(slices.Chunk(err.Paths, 1))
	if len(err.Paths) == 0 || strings.HasPrefix(err.Message, "expected ") || strings.Contains(err.Message, "does not match default") {
		groups = [][]string{err.Paths}
	}
	for _, paths := range groups {
		path, found := []string{"spec"}, false
		var names []string
		for _, text := range paths {
			if !found {
				path, found = locate(object.Node, text)
			}
			names = append(names, text[strings.LastIndex(text, ".")+1:])
		}
		message := patterns().quoted.ReplaceAllString(strings.TrimPrefix(err.Message, "invalid value: "), "")
		f := fault.Fault{Path: path, Text: strings.TrimSuffix(message+" ("+strings.Join(names, ", ")+")", " ()"), Fix: "correct it"}
		f.Entry = message + ": " + strings.Join(paths, ", ")
		if details, _, _ := strings.Cut(err.Details, "For more info"); details != "" {
			f.Fix = strings.TrimRight(details, " ,.")
		}
		node := object.Get(path...)
		switch {
		case strings.HasPrefix(message, "non-existent variable"):
			nameVariable(&f, object, err.Message)
		case strings.Contains(message, "variable"), strings.Contains(message, "substitution"):
		case placeholder.In(message), node.Key != "script" && placeholder.In(node.String()), path[0] == "metadata" && placeholder.In(object.Get("metadata", "generateName").String()):
			f.Class = fault.Unfilled
		case !found && (strings.HasPrefix(message, "missing field") || strings.Contains(message, "got n")):
			f.Class, f.Fix = fault.Lacking, "add it"
		case strings.HasPrefix(message, "must not set"):
			f.Fix = "remove it: Tekton no longer has this feature, or its settings forbid it"
		case strings.HasPrefix(message, "expected exactly one, got both") && len(paths) == 1:
			f.Text, f.Fix = fmt.Sprintf("%s is there twice", strings.TrimSpace(names[0]+" "+node.String())), "rename or remove one of them"
		}
		faults = append(faults, f)
	}
	return faults
}

// locate follows one of Tekton's paths as far as the object goes. They name items by index or by name, and fields in any case.
func locate(node *manifest.Node, text string) (path []string, whole bool) {
	whole = true
	for _, step := range patterns().step.FindAllString(text, -1) {
		step = strings.Trim(step, "[]")
		i := slices.IndexFunc(node.Children, func(child *manifest.Node) bool {
			return strings.EqualFold(child.Key, step) || node.Is(manifest.List) && child.Get("name").String() == step
		})
		if index, err := strconv.Atoi(step); err == nil && node.Index(index) != nil {
			i = index
		}
		if i < 0 { // some have a level that the object does not
			whole = false
			continue
		}
		step = node.Children[i].Key
		if node.Is(manifest.List) {
			step = strconv.Itoa(i)
		}
		node, path = node.Children[i], append(path, step)
	}
	if len(path) == 0 {
		return []string{"spec"}, false
	}
	return path, whole
}

// nameVariable says which variable is not declared, where Tekton quotes a whole script.
func nameVariable(f *fault.Fault, object manifest.Object, message string) {
	declared := map[string][]string{}
	for depth := range f.Path {
		for _, family := range []string{"params", "results"} {
			for _, item := range object.Get(f.Path[:depth]...).Get(family).Items() {
				if item.Get("value") == nil || family == "results" {
					declared[family] = append(declared[family], item.Get("name").String())
				}
			}
		}
	}
	for _, match := range patterns().variable.FindAllStringSubmatch(message, -1) {
		family, name := match[1], match[2]
		if slices.Contains(declared[family], name) {
			continue
		}
		f.Text, f.Fix = fmt.Sprintf("it uses %s.%s, which it does not declare", family, name), fmt.Sprintf("add %s to %s", name, family)
		if near, ok := manifest.Closest(name, declared[family]); ok {
			f.Fix = "did you mean " + near + "?"
		}
		return
	}
}
