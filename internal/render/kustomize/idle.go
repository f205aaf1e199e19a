package kustomize

import (
	"cmp"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"landfall/internal/finding"
	"landfall/internal/manifest"
)

// This file tells of entries that change nothing, which kustomize passes over without a word.

// mostSearched bounds the objects among which the one that was meant is looked for.
const mostSearched = 2000

// expectsMatch reports whether an entry was written for the objects at hand. One of a component or of a
// deployer is also for others, and what could not be read may hold its object.
func (l *layer) expectsMatch(a *assembly, entry *manifest.Node) bool {
	file := entry.At.File()
	return !l.spec.isComponent() && l.checkout == "" && len(a.faults)+len(a.unchecked) == 0 && len(a.resources) > 0 &&
		filepath.Dir(file) == l.dir && slices.Contains(FileNames(), filepath.Base(file))
}

// noteIdle reports a patch's target or a replacement's select that picks nothing.
func (l *layer) noteIdle(a *assembly, what string, target *manifest.Node, picks func(*selector, *resource) bool) {
	if group := target.Get("group"); strings.Contains(group.String(), "/") && l.checkout == "" { // whatever else could not be read
		meant, _, _ := strings.Cut(group.Text, "/")
		a.findings = append(a.findings, finding.Finding{
			Rule: finding.SilentLoss, Severity: finding.Error, Key: what + " " + group.Text, At: group.At, Label: "no group has a slash",
			Message: fmt.Sprintf("the %s for group %s changes nothing", what, group.Text), Fix: "write group: " + meant,
		})
		return
	}
	picker, err := readSelector(target)
	if target == nil || err != nil || !l.expectsMatch(a, target) || slices.Contains(a.deleted, picker.exactName()) {
		return
	}
	// The terms are those of a patch, and a replacement may pick more.
	isPicked := func(place int) bool { return picks(picker, a.resources[place]) }
	if slices.ContainsFunc(a.placesWith(picker.terms()...), isPicked) || slices.ContainsFunc(a.placesOf(picker.exactName()), isPicked) {
		return
	}
	wanted := strings.Trim(manifest.Ref(picker.kind.literal, picker.namespace.literal, picker.name.literal), "/")
	found := finding.Finding{
		Rule: finding.SilentLoss, Severity: finding.Warning, Key: what + " " + wanted, At: target.At, Label: "this matches no object",
		Message: fmt.Sprintf("the %s for %s changes nothing", what, cmp.Or(wanted, "these labels")), Fix: "correct the target, or remove the entry",
	}
	switch field, meant, value := a.nearMiss(target, picks); {
	case meant != nil:
		found.At, found.Fix = field.At, fmt.Sprintf("write %s: %s", field.Key, cmp.Or(value, `""`))
		found.Because = []manifest.Note{{At: meant.node.Nearest("metadata", "name"), Text: fmt.Sprintf("%s differs only in its %s", meant.ref(), field.Key)}}
		if field.Key != "kind" {
			found.Severity = finding.Error
		}
	case picker.exactName() == "": // it is for whichever objects there may be
		return
	}
	a.findings = append(a.findings, found)
}

// nearMiss returns the one field of a target that keeps it from an object that it names, and that object's value.
func (a *assembly) nearMiss(target *manifest.Node, picks func(*selector, *resource) bool) (*manifest.Node, *resource, string) {
	name := target.Get("name").String()
	for _, field := range target.Fields() {
		relaxed, _ := readSelector(target.Without(field.Key)) // the whole has been read
		places := a.placesOf(relaxed.exactName())
		for _, place := range places[:min(len(places), mostSearched)] {
			r := a.resources[place]
			value, isIdentity := map[string]string{"group": r.group, "version": r.version, "kind": r.kind, "namespace": r.namespace, "name": r.name}[field.Key]
			isNear := name != "" && target.Get("kind") != nil || field.Key == "group" || field.Key == "version"
			if field.Key == "name" || field.Key == "kind" {
				isNear = manifest.IsSlip(strings.ToLower(value), strings.ToLower(field.Text)) || strings.EqualFold(value, field.Text)
			}
			if isIdentity && isNear && (name != "" || target.Get("kind") != nil) && picks(relaxed, r) {
				return field, r, value
			}
		}
	}
	return nil, nil, ""
}

// noteEmptyKeys reports an operation whose path ends in a slash, and so writes under the key "".
func (a *assembly) noteEmptyKeys(operations []*manifest.Node) {
	for _, operation := range operations {
		written := operation.Get("path")
		if verb := operation.Get("op").String(); (verb == "add" || verb == "replace") && len(written.String()) > 1 && strings.HasSuffix(written.Text, "/") && written.At.Known() {
			a.findings = append(a.findings, finding.Finding{
				Rule: finding.SilentLoss, Severity: finding.Error, Key: "path " + written.Text, At: written.At, Label: "the last slash starts a key with no name",
				Message: "the patch's value will land under an empty key, and not at " + strings.TrimSuffix(written.Text, "/"), Fix: "remove the last slash",
			})
		}
	}
}

// noteDropped reports an add that takes the place of a map, although it reads as if it added to that.
func (a *assembly) noteDropped(r *resource, patched *manifest.Node, operations []*manifest.Node) {
	for _, operation := range operations {
		written := operation.Get("path")
		steps := strings.Split(strings.TrimPrefix(written.String(), "/"), "/")
		isMerged := slices.Contains([]string{"spec", "metadata", "annotations", "labels", "data"}, steps[len(steps)-1])
		if operation.Get("op").String() != "add" || !isMerged || operation.Get("value").IsEmpty() || !written.At.Known() || written.At.Source.Origin != "" {
			continue
		}
		old, now := r.node.Get(steps...), patched.Get(steps...)
		lost := slices.DeleteFunc(old.Keys(), func(key string) bool { return now.Get(key) != nil || key == historyMark || old.Get(key).IsEmpty() })
		if len(lost) > 0 {
			a.findings = append(a.findings, finding.Finding{
				Rule: finding.SilentLoss, Severity: finding.Warning, Object: r.ref(), Key: "add " + written.Text, At: written.At, Label: "add replaces all that is there",
				Message: fmt.Sprintf("the patch drops %s from %s of %s", strings.Join(lost, ", "), written.Text, r.ref()),
				Because: []manifest.Note{{At: old.Get(lost[0]).At, Text: "this is lost"}},
				Fix:     "add each key by its own path, or write op: replace if this is meant",
			})
		}
	}
}

// noteIdleImage reports an entry of images that matches no image, while one of nearly its name keeps what it had.
func (l *layer) noteIdleImage(a *assembly, entry *manifest.Node, images [][]string) {
	if !l.expectsMatch(a, entry) {
		return
	}
	repository := func(image string) string {
		image, _, _ = strings.Cut(image, "@")
		dir, name := path.Split(image)
		name, _, _ = strings.Cut(name, ":")
		return dir + name
	}
	listed := map[string]bool{}
	for _, other := range l.spec.list("images", "imageTags") {
		listed[repository(other.Get("name").String())], listed[repository(other.Get("newName").String())] = true, true
	}
	wanted, meant := repository(entry.Get("name").String()), manifest.Note{}
	for place, r := range a.resources {
		for _, image := range images[place] {
			name := repository(image)
			if name == repository(entry.Get("newName").String()) {
				return
			}
			if !listed[name] && (path.Base(name) == path.Base(wanted) || path.Dir(name) == path.Dir(wanted) && manifest.IsSlip(path.Base(name), path.Base(wanted))) {
				meant = manifest.Note{At: r.node.Nearest("metadata", "name"), Text: r.ref() + " keeps its image " + name}
			}
		}
	}
	if meant.Text != "" {
		a.findings = append(a.findings, finding.Finding{
			Rule: finding.SilentLoss, Severity: finding.Warning, Key: "image " + wanted, At: entry.Nearest("name"), Label: "no container has this image here",
			Message: "the entry for image " + wanted + " changes nothing", Because: []manifest.Note{meant},
			Fix: "give the name that the image has at this point, with its registry",
		})
	}
}
