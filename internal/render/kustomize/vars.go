package kustomize

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/utils"

	"landfall/internal/manifest"
)

// declareVars ties each var to its object. The value is taken when the whole build is done.
func (l *layer) declareVars(a *assembly) error {
	declared := l.spec.list("vars")
	for _, variable := range declared {
		want := varObject(variable)
		found := a.having(want.name, func(had id) bool {
			return had.name == want.name && had.gvk == want.gvk && (want.namespace == "" || had.namespace == want.namespace)
		})
		if len(found) > 1 {
			return a.ambiguous(variable.At, "the var's objref", found).WithHint("give its namespace")
		}
		for _, place := range found {
			tied := *a.resources[place]
			tied.vars = append(slices.Clip(tied.vars), variable.Get("name").String())
			a.put(place, &tied)
		}
	}
	return a.addVars(declared)
}

func varObject(variable *manifest.Node) id {
	object := variable.Get("objref")
	kind := selectorOf(object)
	if apiVersion := object.Get("apiVersion").String(); apiVersion != "" {
		group, version := manifest.SplitAPIVersion(apiVersion)
		kind.group, kind.version = cmp.Or(group, kind.group), version
	}
	return id{kind, object.Get("name").String(), object.Get("namespace").String()}
}

func (a *assembly) addVars(more []*manifest.Node) error {
	for _, variable := range more {
		name := variable.Get("name").String()
		if i := slices.IndexFunc(a.vars, func(known *manifest.Node) bool { return known.Get("name").String() == name }); i >= 0 {
			return manifest.Errorf(variable.At, "the var %s is declared twice", name).WithNote(a.vars[i].At, "the other one").
				WithHint("a var is global to the build: rename one, or use replacements")
		}
		a.vars = append(a.vars, variable)
	}
	return nil
}

// expandVars replaces each $(NAME) where the config allows vars, and returns a notice for each var that was not used.
func (a *assembly) expandVars() ([]manifest.Note, error) {
	if len(a.vars) == 0 {
		return nil, nil
	}
	x := expansion{values: map[string]*manifest.Node{}, used: map[string]bool{}}
	for _, variable := range a.vars {
		value, err := a.varValue(variable)
		if err != nil {
			return nil, err
		}
		x.values[variable.Get("name").String()] = value
	}
	s := setter{set: x.expandField}
	if err := a.update(func(r *resource) (*resource, error) { return s.apply(r, a.config.specs["varReference"]...) }); err != nil {
		return nil, err
	}
	var notices []manifest.Note
	for _, variable := range a.vars {
		if name := variable.Get("name").String(); !x.used[name] {
			notices = append(notices, manifest.Note{At: variable.At, Text: "the var " + name + " is never replaced"})
		}
	}
	return notices, nil
}

// varValue returns a var's scalar, or nil for a map or a list, which is never substituted.
func (a *assembly) varValue(variable *manifest.Node) (*manifest.Node, error) {
	name := variable.Get("name").String()
	i := slices.IndexFunc(a.resources, func(r *resource) bool { return slices.Contains(r.vars, name) })
	if i < 0 && a.mayBeHidden(variable.At) {
		a.unsound = len(a.faults) > 0 // its uses stay as they are written
		return nil, nil
	} else if i < 0 {
		want := varObject(variable)
		want.version = cmp.Or(want.version, "?") // here a missing apiVersion matches nothing
		return nil, a.notFound(want, variable.Nearest("objref"), "the object of the var "+name+" does not exist")
	}
	var path []string
	for _, step := range utils.SmarterPathSplitter(cmp.Or(variable.Get("fieldref", "fieldPath").String(), types.DefaultReplacementFieldPath), ".") {
		open := strings.LastIndex(step, "[")
		if _, err := strconv.ParseUint(strings.TrimSuffix(step[open+1:], "]"), 10, 32); open >= 0 && err == nil {
			path = append(path, step[:open], step[open+1:len(step)-1])
		} else {
			path = append(path, step)
		}
	}
	field, err := lookUp(a.resources[i].node, path, variable.Nearest("fieldref", "fieldPath"))
	if err != nil || !field.IsScalar() {
		return nil, a.resources[i].blame(err)
	}
	value := manifest.NewString(field.Text, variable.At)
	if field.Style&untyped == 0 && (field.Kind == manifest.Int || field.Kind == manifest.Float || field.Kind == manifest.Bool) {
		value.Kind, value.Text = field.Kind, string(field.JSON())
		if decimal, err := strconv.Atoi(field.Text); err == nil {
			value.Text = strconv.Itoa(decimal) // even with a leading 0
		}
	}
	return value, nil
}

type expansion struct {
	values  map[string]*manifest.Node
	used    map[string]bool
	written int // bytes
}

func (x *expansion) expandField(e *edit, field *manifest.Node) (*manifest.Node, error) {
	if field.IsScalar() {
		return x.expandScalar(e, field)
	}
	return mapChildren(field, func(child *manifest.Node) (*manifest.Node, error) {
		if field.Kind == manifest.List && !takesVars(child) {
			return nil, manifest.Errorf(child.At, "with vars, each item of %s must be a string, not %s", field.Key, child.Kind).WithHint("put it in quotes")
		}
		return x.expandScalar(e, child)
	})
}

func takesVars(node *manifest.Node) bool {
	return node.Kind == manifest.String || node.Style&untyped != 0
}

func (x *expansion) expandScalar(e *edit, scalar *manifest.Node) (*manifest.Node, error) {
	if !takesVars(scalar) {
		return scalar, nil
	}
	if name, ok := strings.CutPrefix(scalar.Text, "$("); ok && strings.Index(name, ")") == len(name)-1 && name != "" {
		if value := x.lookUp(name[:len(name)-1]); value != nil {
			return e.overwrite(scalar, manifest.Node{Kind: value.Kind, Text: value.Text, At: scalar.At}), x.checkWritten(scalar)
		}
	}
	expanded := x.expand(scalar.Text)
	if expanded == scalar.Text && scalar.Kind == manifest.String && scalar.Style&manifest.Folded == 0 {
		return scalar, nil
	}
	return e.overwrite(scalar, *manifest.NewString(expanded, scalar.At)), x.checkWritten(scalar)
}

func (x *expansion) checkWritten(scalar *manifest.Node) error {
	if x.written > maxCopied {
		return manifest.Errorf(scalar.At, "vars write more than %d MiB", maxCopied>>20).WithHint("put a large value in a ConfigMap, and refer to that")
	}
	return nil
}

func (x *expansion) lookUp(name string) *manifest.Node {
	value := x.values[name]
	x.used[name] = value != nil
	x.written += len(value.String())
	return value
}

// expand follows Kubernetes' syntax: "$$" is "$", and an unknown $(NAME) stays.
func (x *expansion) expand(rest string) string {
	var out strings.Builder
	for {
		before, after, found := strings.Cut(rest, "$")
		if !found || after == "" || x.written > maxCopied {
			if out.Len() == 0 {
				return rest
			}
			return out.String() + rest
		}
		out.WriteString(before)
		name, tail, closed := strings.Cut(after[1:], ")")
		switch {
		case after[0] == '$':
			out.WriteString("$")
			rest = after[1:]
		case after[0] != '(' || !closed:
			out.WriteString("$" + string(rune(after[0]))) // kustomize takes this byte for a character
			rest = after[1:]
		case x.lookUp(name) != nil:
			out.WriteString(x.values[name].Text)
			rest = tail
		default:
			out.WriteString("$(" + name + ")")
			rest = tail
		}
	}
}
