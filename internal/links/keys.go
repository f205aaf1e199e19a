package links

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"text/template/parse"

	"landfall/internal/finding"
	"landfall/internal/manifest"
)

// keysOfAll returns the keys that any definition of an object has, if all are known.
func (u *Unit) keysOfAll(targets []*item) ([]string, bool) {
	var keys []string
	for _, target := range targets {
		own, known := u.keysOf(target)
		if !known {
			return nil, false
		}
		keys = append(keys, own...)
	}
	return slices.Compact(slices.Sorted(slices.Values(keys))), true
}

// checkKeys reports a key that no definition of the target has. The node does so for a pod and a target that is written out.
func (u *Unit) checkKeys(ref reference, targets []*item) []finding.Finding {
	if len(ref.keys) == 0 || ref.from.isPod && slices.ContainsFunc(targets, func(target *item) bool { return !target.made }) {
		return nil
	}
	keys, known := u.keysOfAll(targets)
	if !known {
		return nil
	}
	var findings []finding.Finding
	for _, key := range ref.keys {
		if key.String() == "" || isOpen(key.Text) || slices.Contains(keys, key.Text) {
			continue
		}
		found := ref.from.finding(finding.MissingReference, key.At, ref.id.Kind+"/"+ref.id.Name+"/"+key.Text,
			ref.outcome+": "+ref.id.Kind+" "+ref.id.Name+" has no key "+key.Text)
		found.Label, found.Fix = "needs the key "+key.Text, "add the key, or name another"
		found.Because = []manifest.Note{note(targets[0].at, "%s gives it the keys %s", targets[0].Ref(), strings.Join(keys, ", "))}
		if meant, ok := manifest.Closest(key.Text, keys); ok {
			found.Fix, found.Edits = "use the key "+meant+", or add this one", retyped(ref.from.Object, key, meant)
		}
		findings = append(findings, found)
	}
	return findings
}

// checkSubPaths reports a mount of one file that its ConfigMap or Secret lacks. The kubelet mounts an empty folder in its place.
func (u *Unit) checkSubPaths(ref reference, targets []*item) []finding.Finding {
	if len(ref.subPaths) == 0 || !ref.isVolume {
		return nil
	}
	files, known := texts(ref.holder, "items.*.path"), true
	source := note(ref.holder.Nearest("items"), "the volume's files are %s", strings.Join(files, ", "))
	if len(files) == 0 {
		files, known = u.keysOfAll(targets)
		source = note(targets[0].at, "its keys are %s", strings.Join(files, ", "))
	}
	var findings []finding.Finding
	for _, wanted := range ref.subPaths {
		name := path.Clean(wanted.String())
		if !known || name == "." || isOpen(name) || slices.ContainsFunc(files, func(file string) bool { return strings.HasPrefix(path.Clean(file)+"/", name+"/") || isOpen(file) }) {
			continue
		}
		found := ref.from.finding(finding.MissingReference, wanted.At, "subPath "+name,
			fmt.Sprintf("will find an empty folder in place of its file: %s %s has no %s", ref.id.Kind, ref.id.Name, name))
		found.Label, found.Fix, found.Because = "the volume has no such file", "add the key, or mount another", []manifest.Note{source}
		found.Symptom = "not a directory: unknown: Are you trying to mount a directory onto a file (or vice-versa)?"
		isSpare := func(file string) bool {
			return !slices.ContainsFunc(ref.subPaths, func(other *manifest.Node) bool { return other.Text == file })
		}
		if meant, ok := manifest.Closest(name, files); ok && isSpare(meant) {
			found.Fix, found.Edits = "mount "+meant+", or rename that", retyped(ref.from.Object, wanted, meant)
		} else if !isOwnText(wanted.At) {
			continue
		} else {
			found = found.Doubted(remark("the program may not need the file"))
		}
		findings = append(findings, found)
	}
	return findings
}

// checkTemplateKeys reports a key that an ExternalSecret's template reads, and that its data does not fetch. The operator
// renders with missingkey=error: https://github.com/external-secrets/external-secrets/pull/3480
func (u *Unit) checkTemplateKeys(one *item) []finding.Finding {
	spec := one.Get("spec")
	if one.kind != "ExternalSecret.external-secrets.io" || !spec.Get("dataFrom").IsEmpty() {
		return nil
	}
	fetched := texts(spec, "data.*.secretKey")
	if len(fetched) == 0 || slices.ContainsFunc(fetched, isOpen) {
		return nil
	}
	var findings []finding.Finding
	for _, field := range collect(spec, "target.template.data.*") {
		for _, key := range keysReadBy(field.String()) {
			if slices.Contains(fetched, key) {
				continue
			}
			found := one.subject().finding(finding.MissingReference, field.At, "template "+key, "will not become ready: its template reads ."+key+", which it does not fetch")
			found.Label, found.Fix, found.Symptom = "this reads ."+key, "add an entry with secretKey: "+key, fmt.Sprintf("map has no entry for key %q", key)
			found.Because = []manifest.Note{note(spec.Nearest("data"), "it fetches %s", strings.Join(fetched, ", "))}
			if i := slices.IndexFunc(fetched, func(other string) bool { return strings.HasPrefix(other, key+".") }); i >= 0 {
				found.Fix = fmt.Sprintf("write index . %q, since a dot starts a nested field", fetched[i])
			} else if meant, ok := manifest.Closest(key, fetched); ok {
				found.Fix = "read ." + meant + ", or fetch this key too"
			}
			findings = append(findings, found)
		}
	}
	return findings
}

// keysReadBy returns the keys that a template is sure to look up: those of actions outside any block, and with no default.
func keysReadBy(text string) []string {
	tree, err := templateOf(text)
	if err != nil {
		return nil
	}
	var keys []string
	for _, node := range tree.Root.Nodes {
		action, ok := node.(*parse.ActionNode)
		if !ok || strings.Contains(action.String(), "default") {
			continue
		}
		if field, ok := action.Pipe.Cmds[0].Args[0].(*parse.FieldNode); ok && !slices.Contains(keys, field.Ident[0]) {
			keys = append(keys, field.Ident[0])
		}
	}
	return keys
}
