package node

import (
	"encoding/base64"
	"fmt"
	"maps"
	"slices"
	"strings"

	"landfall/internal/cluster"
	"landfall/internal/finding"
	"landfall/internal/manifest"
	"landfall/internal/node/kernel"
	"landfall/internal/placeholder"
	"landfall/internal/secret"
)

const (
	configMapKind = "ConfigMap"
	secretKind    = "Secret"
	claimKind     = "PersistentVolumeClaim"
)

// A reference is a pod's need of another object.
type reference struct {
	kind, name string
	keys       []string // those that must be there
	optional   bool
	mounted    bool // by a volume, not by a variable
	at         manifest.Position
}

// keyedData is what a ConfigMap or a Secret holds.
type keyedData struct {
	values map[string]kernel.Content
	listed bool // there are no other keys
}

func (d keyedData) positionOf(key string, otherwise manifest.Position) manifest.Position {
	if source := d.values[key].Source; source != nil {
		return source.At
	}
	return otherwise
}

// lookUp returns the data of a ConfigMap or Secret, and reports the keys that are known to be missing.
func (p *Process) lookUp(ref reference) keyedData {
	entry, found := p.Pod.node.Cluster.Find(ref.kind, p.Pod.Workload.Manifest.Namespace, ref.name)
	if !found || len(entry.Rivals) > 0 {
		return keyedData{}
	}
	data := keyedData{values: valuesOf(entry.Object, p.Pod.values == withSecrets)}
	if ref.kind == secretKind && ref.mounted && p.Pod.values != withSecrets {
		maps.Copy(data.values, plainScripts(entry.Object))
	}
	_, masked := data.values[secret.Placeholder] // the keys themselves are encrypted
	delete(data.values, secret.Placeholder)
	// An object with no data is there for a controller to fill, and snapshots record only names.
	mayGainKeys := p.Pod.node.MayGainKeys
	data.listed = len(data.values) > 0 && !masked && (mayGainKeys == nil || !mayGainKeys(entry.Object))
	for _, key := range ref.keys {
		if _, there := data.values[key]; !there && data.listed && !ref.optional && !placeholder.HasUnknown(key) {
			p.reportMissingKey(ref, entry, key, slices.Sorted(maps.Keys(data.values)))
		}
	}
	return data
}

// SecretValues returns the values of a Secret, by key.
func SecretValues(object manifest.Object) map[string]kernel.Content {
	return valuesOf(object, true)
}

// valuesOf decodes an object's data. A Secret's values are unknown unless reveal is set.
func valuesOf(object manifest.Object, reveal bool) map[string]kernel.Content {
	values := map[string]kernel.Content{}
	isSecret := object.Kind() == secretKind
	hidden := isSecret && !reveal || object.Get("sops") != nil
	for _, section := range []string{"data", "binaryData", "stringData"} {
		for _, field := range object.Get(section).Fields() {
			content := kernel.Content{Unknown: true}
			switch text := field.String(); {
			case hidden || secret.IsMasked(text):
			case section == "binaryData" || section == "data" && isSecret:
				decoded, err := base64.StdEncoding.DecodeString(text)
				content = kernel.Content{Data: decoded, Unknown: err != nil}
			case isSecret:
				content = kernel.Content{Data: []byte(text)}
			default:
				content = kernel.Content{Data: []byte(text), Source: field}
			}
			values[field.Key] = content
		}
	}
	return values
}

func (p *Process) reportMissingKey(ref reference, entry cluster.Entry, key string, keys []string) {
	f := finding.Finding{
		Rule: finding.MissingReference, Message: fmt.Sprintf("will not start: %s %s has no key %s", ref.kind, ref.name, key),
		At: ref.at, Label: "needs the key " + key, Key: ref.kind + "/" + ref.name + "/" + key,
		Because: []manifest.Note{note(entry.Nearest("metadata", "name"), "its keys are %s", strings.Join(keys, ", "))},
		Symptom: fmt.Sprintf("CreateContainerConfigError: couldn't find key %s in %s %s/%s", key, ref.kind, p.Pod.Workload.Manifest.Namespace, ref.name),
		Fix:     "add the key, or mark the reference optional",
	}
	if ref.mounted {
		f.Symptom = "FailedMount: references non-existent secret key: " + key
		if ref.kind == configMapKind {
			f.Symptom = "FailedMount: configmap references non-existent config key: " + key
		}
	}
	if meant, ok := manifest.Closest(key, keys); ok {
		f.Fix = "use the key " + meant + ", or add this one"
	}
	if p.Pod.node.Cluster.MayBeElsewhere(entry) {
		f = f.Doubted(remark("that object is in another root, which may go to another cluster"))
	}
	p.reportReference(ref, f)
}

// reportReference files the finding. The kubelet starts no container until every volume is mounted.
func (p *Process) reportReference(ref reference, f finding.Finding) {
	repeated := slices.ContainsFunc(p.Pod.Findings, func(other finding.Finding) bool {
		return other.Rule == f.Rule && other.Message == p.Title()+" "+f.Message
	})
	if !repeated {
		p.report(f)
	}
	p.Pod.stopped = p.Pod.stopped || ref.mounted && f.Severity != finding.Warning
}
