package plan

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"landfall/internal/cluster"
	"landfall/internal/finding"
	"landfall/internal/manifest"
	"landfall/internal/render"
	"landfall/internal/settings"
)

// A Site is what a deployer sees while it works on one object: the cluster that the object is in, and the files.
// It also takes what the deployer has to say.
type Site struct {
	*render.Renderer
	graph *graph
	// unit is what the remarks go to, and holder the unit that holds the deployer's object.
	unit, holder *Unit
	about        manifest.Object

	wishes  []wish
	gap     bool
	implied []manifest.Object
	remarks
	// ofUnits are the findings about the units that the object declares.
	ofUnits []unitFinding
}

type remarks struct {
	findings  []finding.Finding
	unchecked []finding.Unchecked
}

type unitFinding struct {
	unit  *Unit
	found finding.Finding
}

func (g *graph) siteOf(unit, holder *Unit) *Site {
	return &Site{Renderer: g.renderer, graph: g, unit: unit, holder: holder}
}

// Once returns what compute gives for a key, which it calls once for all sites of a plan. The key's type is the caller's own.
func Once[Value any](site *Site, key any, compute func() Value) Value {
	value, _ := site.graph.shared.Do(key, func() (any, error) { return compute(), nil })
	return value.(Value)
}

// Context is that of the plan.
func (s *Site) Context() context.Context { return s.graph.ctx }

// Holder returns the unit that holds the deployer's object.
func (s *Site) Holder() *Unit { return s.holder }

// IsWholeChain reports whether the tree shows all that deploys the object, so that no parent can patch it unseen.
func (s *Site) IsWholeChain() bool { return !s.holder.Cluster.open && s.holder.doubt() == nil }

// IsDormant reports whether the tree shows what is deployed, and the object is not among that.
func (s *Site) IsDormant() bool { return s.holder.dormant }

// NamespaceOf returns the namespace that an object of the holder is in, or "" if that is not known.
func (s *Site) NamespaceOf(object manifest.Object) string {
	return cmp.Or(object.Namespace(), s.holder.member.Namespace)
}

// FlagsFor returns the flags of a folder that the deployer deploys.
func (s *Site) FlagsFor(path, destination string) settings.Flags {
	file, _ := s.graph.settingsOf(path) // its unit reports a fault
	return s.graph.options.Flags.Over(file.ForDeployed(path, cmp.Or(destination, s.holder.Cluster.Name), s.holder.Cluster.entry))
}

// Hide keeps values of a Secret, which the deployer copies into other objects, out of the report.
func (s *Site) Hide(values ...string) {
	if s.graph.options.Hide != nil {
		s.graph.options.Hide(values...)
	}
}

// IsWaiting reports whether something was looked for that may yet come. All that was done on the site is then done again.
func (s *Site) IsWaiting() bool { return len(s.wishes) > 0 }

// mustWait notes a wish, unless it has been given up.
func (s *Site) mustWait(id manifest.ID, word string) bool {
	w := wish{s.holder.Cluster, id, word}
	if s.graph.final || s.graph.givenUp[w] {
		return false
	}
	s.wishes = append(s.wishes, w)
	return true
}

// Get returns an object of the cluster. If the input has several that differ, it is Present and has no Node.
func (s *Site) Get(id manifest.ID) (manifest.Object, cluster.Presence) {
	if id.Kind == "" || id.Name == "" {
		return manifest.Object{}, cluster.Unknown
	}
	entry, presence := s.holder.Cluster.state.Get(id, s.holder.member)
	if presence != cluster.Present && !s.mustWait(id, id.Name) {
		entry, presence = s.graph.nearby(s.holder.Cluster).Get(id, s.holder.member)
	}
	if len(entry.Rivals) > 0 {
		return manifest.Object{}, presence
	}
	return s.graph.lookedUp(entry.Object), presence
}

// All returns the cluster's objects of a kind, or without any those that are nearby, that pass a test. A file that holds one has a word.
func (s *Site) All(group, kind, word string, test func(manifest.Object) bool) []manifest.Object {
	if s.mustWait(manifest.ID{Group: group, Kind: kind}, word) {
		return nil
	}
	fails := func(object manifest.Object) bool { return !test(object) }
	if objects := slices.DeleteFunc(s.holder.Cluster.state.All(group, kind), fails); len(objects) > 0 {
		return objects
	}
	return slices.DeleteFunc(s.graph.nearby(s.holder.Cluster).All(group, kind), fails)
}

// Scopes says which kinds of a unit's cluster have a namespace.
func (s *Site) Scopes(unit *Unit) cluster.Scopes { return unit.Cluster.state.Scopes() }

// Report adds a finding about the deployer's object.
func (s *Site) Report(found finding.Finding) {
	if found, kept := s.weigh(found, cmp.Or(s.unit.Guess, s.holder.doubt())); kept {
		s.findings = append(s.findings, found)
	}
}

// ReportOn is Report for a finding that belongs to a unit which the object declares. It is for Verify.
func (s *Site) ReportOn(unit *Unit, found finding.Finding) {
	if found, kept := s.weigh(found, unit.Guess); kept {
		s.ofUnits = append(s.ofUnits, unitFinding{unit, found})
	}
}

// weigh keeps a finding from being surer than it is that the object is deployed.
func (s *Site) weigh(found finding.Finding, doubt *manifest.Note) (finding.Finding, bool) {
	found.Object, found.Severity = cmp.Or(found.Object, s.about.Ref()), cmp.Or(found.Severity, finding.Error)
	switch {
	case s.holder.dormant:
		s.Leave(found.At, "no entry point leads to it, so this is no finding: %s", found.Message)
		return found, false
	case doubt != nil:
		return found.Doubted(*doubt), true
	}
	return found, true
}

// Leave lists something about the deployer's object as unchecked, because it cannot be known here.
func (s *Site) Leave(at manifest.Position, format string, args ...any) {
	s.unchecked = append(s.unchecked, finding.Unchecked{Object: s.about.Ref(), At: at, Reason: fmt.Sprintf(format, args...)})
}

// Abandon is Leave for an object that is not followed to what it deploys.
func (s *Site) Abandon(at manifest.Position, format string, args ...any) {
	s.gap = true
	s.Leave(at, "what it deploys is not known: "+format, args...)
}

// Imply adds namespaces that the deployer makes in the holder's cluster, for an object that gives no unit.
func (s *Site) Imply(namespaces []manifest.Object) { s.implied = append(s.implied, namespaces...) }

// Fail reports an error, which may be nil, that keeps the deployer from deploying anything for its object.
func (s *Site) Fail(err error) {
	if err == nil {
		return
	}
	s.gap = true
	found := finding.FromError(finding.BuildFailed, err, s.about.Nearest("metadata", "name"))
	_, isUnknown := errors.AsType[unknown](err)
	switch {
	case isUnknown:
		s.Abandon(found.At, "%s", found.Message)
	case isUnread(err):
		s.unchecked = append(s.unchecked, finding.Unchecked{Object: s.about.Ref(), At: found.At, Reason: found.Message, Blocking: true})
	default:
		s.Report(found)
	}
}

// LeaveOthers lists as unchecked each field of a map that is not among some known names, which are parted by spaces.
func (s *Site) LeaveOthers(fields *manifest.Node, known string) {
	names := strings.Fields(known)
	for _, field := range fields.Fields() {
		if slices.Contains(names, field.Key) || field.IsEmpty() {
			continue
		}
		hint := ""
		if near, ok := manifest.Closest(field.Key, names); ok {
			hint = "; did you mean " + near + "?"
		}
		s.Leave(field.At, "its field %s is not followed%s", strings.TrimPrefix(fields.Key+"."+field.Key, "."), hint)
	}
}

// commit hands the remarks to their units.
func (s *Site) commit() {
	own := &s.unit.remarks
	own.findings, own.unchecked = append(own.findings, s.findings...), append(own.unchecked, s.unchecked...)
	for _, one := range s.ofUnits {
		one.unit.remarks.findings = append(one.unit.remarks.findings, one.found)
	}
	s.holder.Implied = append(slices.Clip(s.holder.Implied), s.implied...)
	s.holder.Cluster.gaps = s.holder.Cluster.gaps || s.gap
}
