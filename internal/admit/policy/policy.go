// Package policy applies one SCC or PodSecurityPolicy to one pod.
//
// The two kinds share their ancestry and most of their rules, so both are read
// into one Policy. Apply fills in its defaults and lists what it refuses, in
// the API server's words and as data that points at fields.
package policy

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"

	"landfall/internal/manifest"
	"landfall/internal/once"
)

// The strategies for ids and SELinux labels.
const (
	runAsAny         = "RunAsAny"
	mayRunAs         = "MayRunAs"
	mustRunAs        = "MustRunAs"
	mustRunAsRange   = "MustRunAsRange"
	mustRunAsNonRoot = "MustRunAsNonRoot"
)

// Policy is an SCC or a PodSecurityPolicy, as the cluster stores it.
type Policy struct {
	manifest.Object
	// release is N of OpenShift 4.N for an SCC, and 0 for a PodSecurityPolicy.
	release int
	// points rank an SCC among those of its priority.
	points int
	// spec holds the rules: an SCC has them at its top.
	spec  *manifest.Node
	notes func() map[string]manifest.Note

	user, group, fsGroup, supplementalGroups idRule
	// seLinux is nil where any label will do.
	seLinux *corev1.SELinuxOptions
	// levelSource is set once the SELinux level has come from the namespace.
	levelSource Allocated

	addCapabilities, dropCapabilities, allowedCapabilities []string
	volumes                                                []string
	seccompProfiles                                        []string
	defaultSeccomp                                         string
	escalation                                             bool
}

// Read reads an SCC for OpenShift 4.release, or with release 0 a PodSecurityPolicy.
// The error is why the API server would not use it.
func Read(object manifest.Object, release int) (*Policy, *manifest.Error) {
	done, _ := readings.Do(readingKey{object.Node, release}, func() (done reading, _ error) {
		done.policy, done.invalid = read(object, release)
		return done, nil
	})
	return done.policy, done.invalid
}

// readings saves each unit from reading the policies of its cluster anew.
var readings once.Map[readingKey, reading]

type readingKey struct {
	object  *manifest.Node
	release int
}

type reading struct {
	policy  *Policy
	invalid *manifest.Error
}

func read(object manifest.Object, release int) (*Policy, *manifest.Error) {
	switch {
	case object.Name() == "":
		return nil, manifest.Errorf(object.Nearest("metadata"), "it has no name").WithHint("add metadata.name")
	case release > 0:
		return readSCC(object, release)
	}
	return readPSP(object)
}

// An idRule governs one kind of id.
type idRule struct {
	strategy string
	ranges   []Range
	// source is set once the ranges have come from the namespace.
	source Allocated
}

// Range is a range of ids, both ends included.
type Range struct{ Min, Max int64 }

func (r idRule) allows(id int64) bool {
	return slices.ContainsFunc(r.ranges, func(span Range) bool { return span.Min <= id && id <= span.Max })
}

// fills reports whether the rule gives a value to a pod that has none.
func (r idRule) fills() bool { return r.strategy == mustRunAs || r.strategy == mustRunAsRange }

func readRanges(list *manifest.Node) []Range {
	var ranges []Range
	for _, item := range list.Items() {
		lowest, _ := item.Get("min").Int()
		highest, _ := item.Get("max").Int()
		ranges = append(ranges, Range{lowest, highest})
	}
	return ranges
}

func (p *Policy) isSCC() bool { return p.release > 0 }

// Title names the policy in a sentence.
func (p *Policy) Title() string {
	if p.isSCC() {
		return "SCC " + p.Name()
	}
	return "PodSecurityPolicy " + p.Name()
}

// key returns this kind's name for a field that goes by its PodSecurityPolicy name.
func (p *Policy) key(field string) string {
	if !p.isSCC() {
		return field
	}
	switch field {
	case "privileged":
		return "allowPrivilegedContainer"
	case "hostNetwork", "hostPID", "hostIPC", "hostPorts":
		return "allowH" + field[1:]
	case "seLinux":
		return "seLinuxContext"
	}
	return field
}

func (p *Policy) get(field string) *manifest.Node { return p.spec.Get(p.key(field)) }

// path leads from the object to a field. A PodSecurityPolicy keeps some rules in annotations.
func (p *Policy) path(field string) []string {
	switch {
	case p.isSCC():
		return []string{p.key(field)}
	case strings.Contains(field, "/"):
		return []string{"metadata", "annotations", field}
	}
	return []string{"spec", field}
}

// readCommon reads the fields that both kinds spell alike.
func (p *Policy) readCommon() {
	p.addCapabilities = p.get("defaultAddCapabilities").Strings()
	p.dropCapabilities = p.get("requiredDropCapabilities").Strings()
	p.allowedCapabilities = p.get("allowedCapabilities").Strings()
	p.volumes = p.get("volumes").Strings()
	p.escalation = p.get("allowPrivilegeEscalation").IsNull() || p.get("allowPrivilegeEscalation").True()
	if rule := p.get("seLinux"); strategyOf(rule) == mustRunAs {
		options := rule.Get("seLinuxOptions").StringMap()
		p.seLinux = &corev1.SELinuxOptions{User: options["user"], Role: options["role"], Type: options["type"], Level: options["level"]}
	}
	p.notes = sync.OnceValue(func() map[string]manifest.Note {
		notes := map[string]manifest.Note{}
		for _, field := range p.spec.Fields() {
			notes[field.Key] = p.describe(field.Key)
		}
		return notes
	})
}

func strategyOf(rule *manifest.Node) string {
	return cmp.Or(rule.Get("type").String(), rule.Get("rule").String())
}

// Rule says what the policy has for a field, such as "runAsUser", and where.
func (p *Policy) Rule(field string) manifest.Note {
	if note, ok := p.notes()[p.key(field)]; ok {
		return note
	}
	return p.describe(field)
}

func (p *Policy) describe(field string) manifest.Note {
	path := p.path(field)
	node, name := p.Get(path...), path[len(path)-1]
	if node.IsEmpty() {
		return manifest.Note{At: cmp.Or(node.Position(), p.Nearest("metadata", "name")), Text: p.Title() + " has no " + name}
	}
	value := node.Text
	switch {
	case strategyOf(node) != "":
		value = strategyOf(node)
	case node.Index(0).IsScalar():
		value = strings.Join(node.Strings(), ", ")
	case !node.IsScalar():
		value = string(node.JSON())
	}
	return manifest.Note{At: node.At, Text: p.Title() + " has " + name + ": " + value}
}

// Users says as whom the policy lets containers run.
func (p *Policy) Users() string {
	switch rule := p.user; {
	case rule.strategy == mustRunAsNonRoot:
		return "any user but root"
	case !rule.fills():
		return "any user"
	case rule.source.Given:
		return "a uid of the namespace's range"
	}
	return "uid " + rangesInWords(p.user.ranges)
}

func rangesInWords(ranges []Range) string {
	words := make([]string, len(ranges))
	for i, r := range ranges {
		words[i] = fmt.Sprint(r.Min)
		if r.Max != r.Min {
			words[i] += fmt.Sprint("-", r.Max)
		}
	}
	return strings.Join(words, ",")
}
