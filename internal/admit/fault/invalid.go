package fault

import (
	"cmp"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"landfall/internal/finding"
	"landfall/internal/manifest"
	"landfall/internal/placeholder"
)

// Invalid returns the faults behind the server's errors. Those that only follow from some strays, which are returned by Strays, are left out.
func Invalid(object manifest.Object, errs field.ErrorList, strays ...Fault) []Fault {
	var faults []Fault
	for _, err := range errs {
		f := faultOf(object, err)
		follows := slices.ContainsFunc(strays, func(stray Fault) bool { return f.followsFrom(object, stray, err) })
		if !follows && err.Type != field.ErrorTypeInternal && !strings.HasPrefix(err.Detail, "some validation rules were not checked") {
			faults = append(faults, f)
		}
	}
	return faults
}

// Merged returns strays and the faults of validation, without an Unmergeable one where validation has refused that item.
func Merged(strays, invalid []Fault) []Fault {
	return append(slices.DeleteFunc(slices.Clone(strays), func(stray Fault) bool {
		return stray.Class == Unmergeable && slices.ContainsFunc(invalid, func(f Fault) bool { return startsWith(f.Path, stray.Path) })
	}), invalid...)
}

// Refused returns the faults of an update that a create of the object does not have.
func Refused(object manifest.Object, ofUpdate field.ErrorList, ofCreate []Fault) []Fault {
	return OnlyOfUpdate(Invalid(object, ofUpdate), ofCreate)
}

// OnlyOfUpdate is Refused for faults that are worded already.
func OnlyOfUpdate(ofUpdate, ofCreate []Fault) []Fault {
	faults := slices.DeleteFunc(ofUpdate, func(f Fault) bool {
		return slices.ContainsFunc(ofCreate, func(known Fault) bool { return slices.Equal(known.Path, f.Path) })
	})
	for i, f := range faults {
		switch {
		case f.Class == Unfilled:
		case strings.Contains(f.Entry, "may not be specified when"):
			faults[i].Class, faults[i].Fix = Retained, "the stored object has it, so set it to null"
		default:
			faults[i].Class, faults[i].Edits = Immutable, nil
			faults[i].Fix = "undo the change, give the object a new name, or have it deleted and made anew: " +
				"force: true in Flux, Force=true,Replace=true in Argo CD's sync options"
		}
	}
	return faults
}

func (f Fault) followsFrom(object manifest.Object, stray Fault, err *field.Error) bool {
	const near = 2 // a list and its item
	// speaksOf reports whether a key is on the way to the stray, or under it.
	speaksOf := func(keys ...string) bool {
		isKey := func(key string) bool { return slices.Contains(keys, key) }
		return slices.ContainsFunc(stray.Path, isKey) || object.Get(stray.Path...).Find(func(node *manifest.Node) bool { return isKey(node.Key) }) != nil
	}
	switch steps := patterns().step.FindAllString(err.Field, -1); {
	case stray.Class == Unmergeable:
		return false
	case startsWith(f.Path, stray.Path):
		return true
	case startsWith(stray.Path, f.Path) && (f.Class != Lacking && len(f.Path) > 0 || len(stray.Path) <= len(f.Path)+near):
		return true
	case len(stray.Edits) == 1: // it was mended, and not dropped
		return false
	case strings.Contains(err.Detail, "selector"):
		return speaksOf("selector", "labels", "matchLabels")
	case err.Type == field.ErrorTypeNotFound:
		return speaksOf("volumes", "volumeClaimTemplates", "resourceClaims") || stray.Class == Unknown && !stray.Sure
	default:
		return f.Class == Lacking && len(steps) > 0 && speaksOf(steps[len(steps)-1])
	}
}

func startsWith(path, start []string) bool {
	return len(path) >= len(start) && slices.Equal(path[:len(start)], start)
}

func faultOf(object manifest.Object, err *field.Error) Fault {
	path, rest := locate(object, err.Field)
	value, isText := textOf(err.BadValue)
	if isText && value != "" {
		path, rest = narrowed(object.Node, path, rest, value)
	}
	node := object.Get(path...)
	shown := *err
	if !isText || isSecret(object, path) || len(value) > longestQuoted {
		shown.BadValue, value = field.OmitValueType{}, ""
	}
	f := Fault{Path: path, Entry: shown.Error(), Fix: "change it to meet that rule"}
	name, detail := nameOf(slices.Concat(path, rest)), plain(err.Detail)
	subject := strings.TrimSpace(name + " " + value)
	if isText && value != "" && (node.Key == value && node.Text != value || err.Type == field.ErrorTypeInvalid && strings.ContainsAny(value, " \t\n")) {
		subject = fmt.Sprintf("%s %q", nameOf(path[:len(path)-min(len(path), 1)]), value)
		if node.Key != value {
			subject = fmt.Sprintf("%s %q", name, value)
		}
	}
	switch err.Type { //nolint:exhaustive // the rest are worded alike
	case field.ErrorTypeRequired:
		whole := slices.Concat(path, rest)
		holder := describe(object.Node, whole[:max(len(whole)-1, 0)])
		f.Class, f.Text, f.Fix = Lacking, strings.TrimSuffix(fmt.Sprintf("%s needs %s: %s", holder, name, detail), ": "), "add it"
	case field.ErrorTypeDuplicate:
		f.Text, f.Fix = subject+" is there twice", "rename or remove one of them"
	case field.ErrorTypeNotFound:
		f.Text = subject + " is not defined"
	case field.ErrorTypeNotSupported:
		f.Text = subject + " is not allowed"
		f.chooseAmong(err.Detail, value)
	default:
		f.Text = subject + ": " + cmp.Or(detail, strings.ToLower(err.Type.String()))
		if name := strings.Trim(patterns().notInNames.ReplaceAllString(strings.ToLower(value), "-"), "-"); name != value && name != "" && strings.Contains(detail, "lower case") {
			f.Fix = "write " + name + ", here and wherever it is referred to"
		}
	}
	if len(rest) > 0 && (value == "" || value == "0") || node.IsNull() {
		f.Class = Lacking
	}
	if dependsOnUnfilled(object, f, err) {
		f.Class = Unfilled
	}
	return f
}

func dependsOnUnfilled(object manifest.Object, f Fault, err *field.Error) bool {
	holds := func(tree *manifest.Node) bool {
		return tree.Find(func(node *manifest.Node) bool { return IsUnfilled(node) || placeholder.MayBeIn(node.Key) }) != nil
	}
	node := object.Get(f.Path...)
	value, _ := textOf(err.BadValue)
	switch {
	case IsUnfilled(node) || placeholder.MayBeIn(node.Key) || placeholder.MayBeIn(value):
		return true
	case err.Type == field.ErrorTypeNotFound: // it may be the name of what is looked for
		return object.Find(func(node *manifest.Node) bool { return node.Key == "name" && IsUnfilled(node) }) != nil
	case strings.Contains(err.Detail, "selector"):
		return holds(node) || holds(object.Get("spec", "selector"))
	}
	return f.Class != Lacking && value == "" && err.Type != field.ErrorTypeTooLong && holds(node)
}

// chooseAmong offers the allowed value that is nearest.
func (f *Fault) chooseAmong(detail, value string) {
	list := strings.TrimPrefix(detail, "supported values: ")
	var allowed []string
	for word := range strings.SplitSeq(list, ", ") {
		allowed = append(allowed, strings.Trim(word, `"`))
	}
	f.Fix = "write one of " + some(allowed)
	if near, ok := manifest.Closest(value, allowed); ok {
		f.Fix, f.Edits = "did you mean "+near+"?", []finding.Edit{{Path: f.Path, Action: finding.Set, Value: near}}
	}
}

var patterns = sync.OnceValue(func() (p struct{ step, aside, notInNames *regexp.Regexp }) {
	p.step = regexp.MustCompile(`\[[^\]]*\]|[^.\[]+`)
	p.aside = regexp.MustCompile(` \((e\.g\. |regex used).*|^\S+ in body `)
	p.notInNames = regexp.MustCompile(`[^a-z0-9]+`)
	return p
})

// plain drops the examples and patterns from a detail.
func plain(detail string) string { return patterns().aside.ReplaceAllString(detail, "") }

func textOf(value any) (string, bool) {
	switch value.(type) {
	case nil, field.OmitValueType:
		return "", false
	}
	reflected := reflect.Indirect(reflect.ValueOf(value))
	if reflected.Kind() == reflect.String && (reflected.String() == "<secret contents redacted>" || reflected.String() == "<value omitted>") {
		return "", false
	}
	if kind := reflected.Kind(); kind == reflect.String || kind >= reflect.Bool && kind <= reflect.Float64 {
		return fmt.Sprint(reflected.Interface()), true
	}
	return "", false
}

// locate follows one of the server's paths for as long as the object has it, and returns that part and the rest.
func locate(object manifest.Object, text string) (path, rest []string) {
	for _, step := range patterns().step.FindAllString(text, -1) {
		rest = append(rest, strings.Trim(step, "[]"))
	}
	node := object.Node
	for len(rest) > 0 {
		keys, used := nextSteps(node, rest)
		if used == 0 {
			break
		}
		node, path, rest = node.Get(keys...), append(path, keys...), rest[used:]
	}
	return path, rest
}

// nextSteps allows for keys with dots, and for the paths that the server has of its own form of an object.
func nextSteps(node *manifest.Node, steps []string) (keys []string, used int) {
	if steps[0] == "data" && len(steps) > 1 && node.Get("stringData", steps[1]) != nil {
		return []string{"stringData"}, 1
	}
	for n := 1; n <= len(steps); n++ {
		if key := strings.Join(steps[:n], "."); node.Get(key) != nil {
			return []string{key}, n
		}
	}
	if i := slices.IndexFunc(node.Keys(), func(key string) bool { return strings.EqualFold(key, steps[0]) }); i >= 0 {
		return node.Keys()[i : i+1], 1
	}
	switch {
	case node.Get("requests", steps[0]) != nil:
		return []string{"requests", steps[0]}, 1
	case steps[0] == "labels" && node.Get("metadata", "labels") != nil, steps[0] == "annotations" && node.Get("metadata", "annotations") != nil:
		return []string{"metadata", steps[0]}, 1
	case steps[0] == "clusterIPs" && node.Get("clusterIP") != nil:
		return []string{"clusterIP"}, len(steps)
	}
	return nil, 0
}

// narrowed goes on to the one field under a path that has a value, as its key or its text.
func narrowed(tree *manifest.Node, path, rest []string, value string) (longer, left []string) {
	node := tree.Get(path...)
	if node.IsScalar() || len(path) == 0 || len(rest) > 0 && value == "0" {
		return path, rest
	}
	if inner, ok := node.PathTo(func(n *manifest.Node) bool { return n != node && (n.Key == value || n.IsScalar() && n.Text == value) }); ok {
		return slices.Concat(path, inner), nil
	}
	return path, rest
}
