package helm

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"landfall/internal/manifest"
	"landfall/internal/render/versions"
)

// installOrder is the order in which Helm prints kinds. Others follow, by name.
const installOrder = `PriorityClass Namespace NetworkPolicy ResourceQuota LimitRange PodSecurityPolicy
PodDisruptionBudget ServiceAccount Secret SecretList ConfigMap StorageClass PersistentVolume PersistentVolumeClaim
CustomResourceDefinition ClusterRole ClusterRoleList ClusterRoleBinding ClusterRoleBindingList Role RoleList
RoleBinding RoleBindingList Service DaemonSet Pod ReplicationController ReplicaSet Deployment HorizontalPodAutoscaler
StatefulSet Job CronJob IngressClass Ingress APIService MutatingWebhookConfiguration ValidatingWebhookConfiguration`

const whitespace = " \t\r\n\f"

// A document is one YAML document of a template's output.
type document struct {
	file    *templateFile
	text    string
	end     string           // the space that follows its last character, which the edition may have dropped from text
	keeping *versions.Change // from which on Helm keeps that
	lines   []lineOrigin
	parsed
}

// parsed is what a document's text gives.
type parsed struct {
	node *manifest.Node // nil if it holds only comments
	// quotedEnd is the place in the text of its last value, if that is a string in quotes or in a block.
	quotedEnd manifest.Position
}

// split cuts the output of a file at each "---" that starts a line, as Helm does:
// without a look at what follows it, and dropping the space around it unless the edition keeps that.
func (e *edition) split(file *templateFile, text string, lines []lineOrigin) []*document {
	var documents []*document
	line := 0
	skip := func(rest string) {
		line += strings.Count(text[:len(text)-len(rest)], "\n")
		text = rest
	}
	skip(strings.TrimPrefix(strings.TrimLeft(text, whitespace), "---"))
	for skip(strings.TrimLeft(text, whitespace)); text != ""; skip(strings.TrimLeft(text, whitespace)) {
		content, rest, more := strings.Cut(text, "\n---")
		one := &document{file: file, text: strings.TrimRight(content, whitespace), keeping: versions.FileEndsKept, lines: lines[min(line, len(lines)):]}
		one.end = content[len(one.text):]
		if more {
			one.end, one.keeping = one.end+"\n", versions.DocumentEndsKept
		}
		if e.has(one.keeping) {
			one.text += one.end
		}
		documents = append(documents, one)
		skip(rest)
	}
	return documents
}

// noteEnd notes a document whose last block of text may hold the space at its end.
func (e *edition) noteEnd(d *document) {
	if d.end == "" || !d.quotedEnd.Known() {
		return
	}
	if strings.Contains(d.text, "|+") || strings.Contains(d.text, ">+") || strings.ContainsAny(d.end, " \t") && strings.ContainsAny(d.text, "|>") {
		e.meets(d.keeping, d.lineAt(d.quotedEnd))
	}
}

func (d *document) parse() (parsed, error) {
	// The output may hold decrypted values, so its source has no text to show.
	nodes, err := manifest.ParseAs(manifest.NewSource(d.file.name, nil), []byte(d.text+"\n"))
	if failure, ok := errors.AsType[*manifest.Error](err); ok {
		return parsed{}, d.errorAt(failure.At, "the template's output is not valid: "+failure.Message)
	} else if err != nil || len(nodes) == 0 {
		return parsed{}, err
	}
	if len(nodes) > 1 {
		return parsed{}, d.errorAt(nodes[1].At, "the template writes a second object with no line of --- before it")
	}
	result, leaf := parsed{node: nodes[0]}, nodes[0]
	if !leaf.Is(manifest.Map) {
		return parsed{}, d.errorAt(leaf.At, "the template writes "+leaf.Kind.String()+" where an object should be")
	}
	for len(leaf.Children) > 0 {
		leaf = last(leaf.Children)
	}
	if leaf.Is(manifest.String) && leaf.Style&manifest.Quoted != 0 {
		result.quotedEnd = leaf.At
	}
	return result, nil
}

// lineAt returns the line of the template that wrote a place in the document.
func (d *document) lineAt(inOutput manifest.Position) manifest.Position {
	at := d.file.source.At(0, 0)
	for _, line := range d.lines[:min(inOutput.Line, len(d.lines))] {
		if line.at.Known() {
			at = line.at
		}
	}
	return at
}

func (d *document) errorAt(inOutput manifest.Position, message string) error {
	failure := manifest.Errorf(d.lineAt(inOutput), "%s", message).WithHint("check the indentation and quoting of what this line and the next ones print")
	failure.Err = errWhileRunning
	return failure
}

type role int

const (
	plainObject role = iota
	hook
	testHook
	unknownHook // Helm drops it
)

func (d *document) role() role {
	events := d.node.Get("metadata", "annotations", "helm.sh/hook")
	if events == nil {
		return plainObject
	}
	found := hook
	for event := range strings.SplitSeq(events.String(), ",") {
		switch strings.ToLower(strings.TrimSpace(event)) {
		case "test", "test-success":
			found = testHook
		case "pre-install", "post-install", "pre-upgrade", "post-upgrade", "pre-delete", "post-delete", "pre-rollback", "post-rollback":
		default:
			return unknownHook
		}
	}
	return found
}

// arrange sorts documents by kind, with hooks last, and drops those that the release leaves out.
func (r Release) arrange(documents []*document, place *placer) ([]*document, error) {
	kinds := strings.Fields(installOrder)
	if !versions.WebhooksOrdered.In(r.Version) {
		kinds = kinds[:slices.Index(kinds, "MutatingWebhookConfiguration")]
	}
	rank := func(kind string) uint { return uint(slices.Index(kinds, kind)) } // -1 is the greatest
	slices.SortStableFunc(documents, func(a, b *document) int {
		kindA, kindB := a.node.Get("kind").String(), b.node.Get("kind").String()
		return cmp.Or(cmp.Compare(rank(kindA), rank(kindB)), strings.Compare(kindA, kindB))
	})
	var objects, hooks []*document
	for _, one := range documents {
		switch role := one.role(); {
		case role == plainObject:
			objects = append(objects, one)
		case role != unknownHook && !r.SkipHooks && (role == hook || !r.SkipTests):
			hooks = append(hooks, one)
		}
	}
	if len(objects) == 0 {
		return hooks, nil
	}
	// Helm trims the end of the objects, which shows if the last one ends in a block of text.
	last := objects[len(objects)-1]
	if trimmed := strings.TrimSpace(last.text); trimmed != last.text && strings.ContainsAny(trimmed, "|>") {
		last.text = trimmed
		if err := place.read(last); err != nil {
			return nil, err
		}
	}
	return append(objects, hooks...), nil
}
