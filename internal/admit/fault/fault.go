// Package fault words what the API server finds wrong with an object, whatever its kind.
//
// Strays holds an object against a Shape, and Invalid reads the server's own errors. Both give Faults, which go by
// paths and so can be kept for every copy of an object. Respond makes findings of them, and decides which are errors.
package fault

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"landfall/internal/admit"
	"landfall/internal/finding"
	"landfall/internal/manifest"
	"landfall/internal/once"
	"landfall/internal/placeholder"
	"landfall/internal/secret"
	"landfall/internal/secret/sops"
)

// A Fault is one reason for which an object is refused.
type Fault struct {
	Class Class
	// Path leads to the field, or as far toward it as the object goes.
	Path []string
	// Text says what is wrong in plain words, and Entry in the server's.
	Text, Entry string
	Fix         string
	Edits       []finding.Edit
	// Doubt, if set, is the unknown that makes it a warning.
	Doubt *manifest.Note
	// Sure is true of an Unknown field that is a near miss, or known at another depth.
	Sure bool
}

// A Class is a kind of Fault.
type Class int

// The classes.
const (
	// Wrong is a value that breaks a rule.
	Wrong Class = iota
	// Mistyped is a value of another type than its field's.
	Mistyped
	// Unknown is a field that the kind does not have.
	Unknown
	// Lacking is something that the object must have.
	Lacking
	// Immutable is a change that an update may not make.
	Immutable
	// Retained is a field that server-side apply keeps of the stored object, and that a change contradicts.
	Retained
	// Unmergeable is refused only by server-side apply.
	Unmergeable
	// Dropped is a value that a plain create drops, and that server-side apply refuses.
	Dropped
	// Unfilled is a placeholder that another tool fills in, where the field takes no such text.
	Unfilled
)

// Respond reports faults of a request's object. It refuses the object if one of them is an error.
func Respond(request *admit.Request, faults []Fault) admit.Response {
	var response admit.Response
	if len(faults) == 0 {
		return response
	}
	object, kind := request.Written(), "pod"
	if request.Source == nil {
		kind = object.Kind()
	}
	lacks := slices.ContainsFunc(faults, func(f Fault) bool { return f.Class == Lacking })
	var entries []string
	for _, f := range once.DropRepeatsBy(slices.Clone(faults), func(f Fault) string { return fmt.Sprint(f.Class, f.Path) }) {
		at := object.Nearest(f.Path...)
		switch {
		case f.Class == Unfilled, (f.Class == Wrong || f.Class == Mistyped) && isToBeReplaced(object.Get(f.Path...).String(), request.Standing):
			if !isSealed(object.Get(f.Path...)) && (request.Source == nil || request.Source.Owner.Is("", "Pod")) {
				response.Unchecked = append(response.Unchecked, finding.Unchecked{At: at, Reason: "a value is filled in later, so the object is judged without it"})
			}
		case request.Partial != nil && lacks && (f.Class == Lacking || f.Class == Wrong):
			response.Unchecked = append(response.Unchecked, finding.Unchecked{At: object.At, Reason: "it is incomplete, but " + request.Partial.Text})
		default:
			found := weighed(request, f, f.finding(object, kind, at))
			response.Findings = append(response.Findings, found)
			if found.Severity == finding.Error {
				entries = append(entries, found.Symptom)
			}
		}
	}
	if len(entries) > 0 {
		response.Refusal = entries[0]
	}
	return response
}

func (f Fault) finding(object manifest.Object, kind string, at manifest.Position) finding.Finding {
	found := finding.Finding{
		Rule: finding.Invalid, Severity: finding.Error, Key: keyOf(object.Node, f.Path), At: at, Fix: f.Fix, Edits: f.Edits,
		Message: fmt.Sprintf("the API server will refuse the %s: %s", kind, f.Text),
		Symptom: fmt.Sprintf("%s %q is invalid: %s", object.Kind(), object.Name(), f.Entry),
	}
	switch f.Class {
	case Unknown:
		found.Rule, found.Label, found.Symptom = finding.UnknownField, "no such field here", "strict decoding error: "+f.Entry
	case Immutable, Retained:
		found.Rule, found.Label = finding.Immutable, "this cannot be changed in place"
		found.Message = fmt.Sprintf("the API server will refuse the change to the %s: %s", kind, f.Text)
	case Unmergeable:
		found.Symptom = "failed to create typed patch object: " + f.Entry
	case Wrong, Mistyped, Lacking, Dropped, Unfilled:
	}
	return found
}

// weighed makes a warning of a fault that not every way of deploying the object meets.
func weighed(request *admit.Request, f Fault, found finding.Finding) finding.Finding {
	doubt := cmp.Or(f.Doubt, request.Sample)
	switch {
	case f.Class == Unmergeable && !request.ServerSide:
		doubt = &manifest.Note{Text: "only server-side apply refuses it; other ways keep one of the items, or fail at the next change"}
	case f.Class == Dropped && !request.ServerSide:
		doubt = &manifest.Note{Text: "only server-side apply refuses it; other ways drop it"}
	case f.Class == Unknown && request.ByHelm && found.At.Known() && found.At.Source.Chart != nil && found.At.Source.Origin != "":
		doubt = &manifest.Note{Text: "Helm 3 only warns of it, and the field is dropped"}
	case f.Class == Retained && request.ClientSide:
		doubt = &manifest.Note{Text: "only server-side apply keeps that field"}
	case f.Class == Retained:
		doubt = cmp.Or(doubt, request.Fleeting)
	case f.Class == Immutable && request.Old.Node != nil:
		doubt = cmp.Or(doubt, request.Fleeting)
		if old := request.Old.Get(f.Path...); old.IsScalar() && mayQuote(request.Old, f.Path) && len(old.Text) <= longestQuoted {
			found.Because = append(found.Because, manifest.Note{Text: fmt.Sprintf("it was %q", old.Text)})
		}
	}
	if doubt != nil {
		return found.Doubted(*doubt)
	}
	return found
}

// keyOf names a field so that it stays the same when an item is put before it.
func keyOf(tree *manifest.Node, path []string) string {
	steps := slices.Clone(path)
	for i, step := range path {
		inList := tree.Is(manifest.List)
		tree = tree.Get(step)
		if inList {
			steps[i] = cmp.Or(tree.Get("name").String(), step)
		}
	}
	return strings.Join(steps, ".")
}

// ServerPath writes a path as the server does.
func ServerPath(path []string) string {
	var text strings.Builder
	for i, step := range path {
		_, notIndex := strconv.Atoi(step)
		switch {
		case notIndex == nil:
			text.WriteString("[" + step + "]")
		case i > 0:
			text.WriteString("." + step)
		default:
			text.WriteString(step)
		}
	}
	return text.String()
}

// nameOf returns the end of a path, which is enough beside a caret.
func nameOf(path []string) string {
	for i, step := range slices.Backward(path) {
		if _, notIndex := strconv.Atoi(step); notIndex != nil {
			if i < len(path)-1 {
				return "an item of " + step
			}
			return step
		}
	}
	return "the object"
}

// describe is nameOf, but an item of a list goes by its own name.
func describe(tree *manifest.Node, path []string) string {
	list, isItem := strings.CutPrefix(nameOf(path), "an item of ")
	if name := tree.Get(path...).Get("name").String(); isItem && name != "" && len(name) <= longestQuoted {
		return strings.TrimSuffix(list, "s") + " " + name
	}
	return nameOf(path)
}

func isSealed(node *manifest.Node) bool {
	return secret.IsMasked(node.String()) || strings.Contains(node.String(), sops.Marker)
}

// IsUnfilled reports whether a value is a placeholder, ciphertext, or what stands for that.
func IsUnfilled(node *manifest.Node) bool {
	if node.Is(manifest.Map) { // an unquoted {{ name }} is a map in a map
		return len(node.Children) == 1 && strings.HasPrefix(node.Children[0].Key, "{")
	}
	return node.Is(manifest.String) && (placeholder.MayBeIn(node.Text) || isSealed(node))
}

// isToBeReplaced is true of a word that a script or an overlay may replace. A bare CHANGE_ME in a whole object was forgotten.
func isToBeReplaced(text string, standing admit.Standing) bool {
	return standing.Unclaimed && len(text) <= longestQuoted && placeholder.IsWord(text) && (standing.Partial != nil || !placeholder.IsBareWord(text))
}

// mayQuote reports whether a report may show an old value. One that the cluster holds may have come from a Secret, wherever it takes free text.
func mayQuote(old manifest.Object, path []string) bool {
	isFreeText := func(step string) bool {
		return slices.Contains([]string{"data", "binaryData", "env", "args", "command", "annotations"}, step)
	}
	return !isSecret(old, path) && (old.Get("metadata", "uid") == nil || !slices.ContainsFunc(path, isFreeText))
}

// isSecret reports whether a path leads to a value that no report may quote.
func isSecret(object manifest.Object, path []string) bool {
	return object.Kind() == "Secret" && len(path) > 0 && path[0] != "metadata" && path[0] != "type"
}
