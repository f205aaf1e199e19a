package check

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"landfall/internal/finding"
	"landfall/internal/manifest"
	"landfall/internal/plan"
	"landfall/internal/settings"
	"landfall/internal/source"
	"landfall/internal/workload"
)

// With returns the result with what a later stage has found out about its pods.
func (r *Result) With(findings []finding.Finding, unchecked []finding.Unchecked) *Result {
	pods := map[finding.Subject]*Pod{}
	for _, pod := range slices.Backward(r.Pods) {
		pods[finding.Subject{Object: pod.Workload.Ref, Task: pod.Task()}] = pod
	}
	next, verdicts := r.forked()
	holders := func(pod *Pod) []*plan.Unit {
		if pod == nil {
			return r.Units[:min(len(r.Units), 1)]
		}
		return pod.Units
	}
	for _, found := range findings {
		pod := pods[finding.Subject{Object: found.Object, Task: found.Task}]
		for _, unit := range holders(pod) {
			verdicts[unit].findings = append(verdicts[unit].findings, Finding{Finding: found, Pod: pod})
		}
	}
	for _, item := range unchecked {
		for _, unit := range holders(pods[finding.Subject{Object: item.Object, Task: item.Task}]) {
			verdicts[unit].unchecked = append(verdicts[unit].unchecked, item)
		}
	}
	return next.collected()
}

// WithAbsent returns the result with an error for each needed object that a unit's cluster is known to lack, and why.
func (r *Result) WithAbsent(isAbsent func(*plan.Unit, manifest.ID) bool, why manifest.Note) *Result {
	next, _ := r.forked()
	for _, v := range next.verdicts {
		var certain []finding.Finding
		settles := func(need *finding.Need) bool {
			if need == nil || !isAbsent(v.unit, need.ID) {
				return false
			}
			found := need.IfAbsent
			found.Because = append(slices.Clip(found.Because), why)
			certain = append(certain, found)
			return true
		}
		v.findings = slices.DeleteFunc(slices.Clone(v.findings), func(found Finding) bool { return settles(found.Needs) })
		v.unchecked = slices.DeleteFunc(slices.Clone(v.unchecked), func(item finding.Unchecked) bool { return settles(item.Needs) })
		v.needs = slices.DeleteFunc(slices.Clone(v.needs), func(need finding.Need) bool { return settles(&need) })
		v.add(certain, nil)
	}
	return next.collected()
}

// forked returns a copy to whose verdicts more may be added.
func (r *Result) forked() (*Result, map[*plan.Unit]*verdict) {
	next, byUnit := new(*r), map[*plan.Unit]*verdict{}
	next.verdicts = make([]*verdict, len(r.verdicts))
	for i, v := range r.verdicts {
		next.verdicts[i] = &verdict{unit: v.unit, images: v.images, findings: slices.Clip(v.findings), unchecked: slices.Clip(v.unchecked), needs: v.needs}
		byUnit[v.unit] = next.verdicts[i]
	}
	return next, byUnit
}

// positionKey is a position that compares equal whoever read the file.
type positionKey struct {
	file, origin string
	line, column int
}

func positionKeyOf(at manifest.Position) positionKey {
	if !at.Known() {
		return positionKey{}
	}
	return positionKey{at.File(), at.Source.Origin, at.Line, at.Column}
}

// sameness is equal for the reports that overlays make of one cause, although
// each overlay may give the object another name and namespace.
type sameness struct {
	finding.Identity
	severity   finding.Severity
	at, owner  positionKey
	acceptance *settings.Acceptance
	// nth parts the findings of one unit that are alike in all else.
	nth int
}

func samenessOf(found Finding) sameness {
	key := sameness{Identity: found.Identity(), severity: found.Severity, at: positionKeyOf(found.At), acceptance: found.Acceptance}
	if found.Key == plan.RestrictionKey {
		key.at = positionKey{}
	}
	if found.Pod != nil && found.Pod.Workload.Owner.At.Known() {
		key.Object, key.owner = "", positionKeyOf(found.Pod.Workload.Owner.At)
	} else if found.At.Line > 0 {
		key.Object = ""
	}
	return key
}

// collected merges what the units have to say into the result's lists, and returns the result.
func (r *Result) collected() *Result {
	r.Findings, r.Accepted, r.Unchecked = nil, nil, mergeUnchecked(r.verdicts)
	for _, found := range mergeFindings(r.verdicts) {
		if found.Acceptance != nil {
			r.Accepted = append(r.Accepted, found)
		} else {
			r.Findings = append(r.Findings, found)
		}
	}
	return r
}

func mergeFindings(verdicts []*verdict) []Finding {
	var all []Finding
	seen := map[sameness]int{}
	for _, v := range verdicts {
		messages := map[sameness][]string{}
		for _, found := range v.findings {
			found = keyed(found)
			found.Acceptance = v.unit.Settings.Accepts(found.Finding, v.unit.Path)
			key := samenessOf(found)
			if !slices.Contains(messages[key], found.Message) {
				messages[key] = append(messages[key], found.Message)
			}
			key.nth = slices.Index(messages[key], found.Message)
			if _, ok := seen[key]; !ok {
				seen[key] = len(all)
				found.Because = withValuesKeys(found.Finding)
				all = append(all, found)
			}
			first := &all[seen[key]]
			first.Units = appendUnit(first.Units, v.unit)
			first.Sightings = append(first.Sightings, Sighting{v.unit, found.Object, found.Message})
			if found.Object != first.Object {
				first.Also = append(first.Also, found.Object)
			}
		}
	}
	for i := range all {
		all[i].Also = slices.Compact(slices.Sorted(slices.Values(all[i].Also)))
	}
	slices.SortStableFunc(all, func(a, b Finding) int {
		return cmp.Or(cmp.Compare(a.Severity, b.Severity), a.At.Compare(b.At), cmp.Compare(a.Rule, b.Rule))
	})
	return all
}

// withValuesKeys returns a finding's causes, and after each place in a chart's template the value that it was filled with.
func withValuesKeys(found finding.Finding) []manifest.Note {
	var notes []manifest.Note
	explain := func(at manifest.Position) {
		if !at.Known() || at.Source.Chart == nil || at.Source.Chart.Key == nil {
			return
		}
		note := manifest.Note{At: at.Source.Chart.SetAt, Text: "from the values key " + strings.Join(at.Source.Chart.Key, ".")}
		if !slices.Contains(notes, note) {
			notes = append(notes, note)
		}
	}
	explain(found.At)
	for _, note := range found.Because {
		notes = append(notes, note)
		explain(note.At)
	}
	return notes
}

func mergeUnchecked(verdicts []*verdict) []Unchecked {
	type key struct {
		finding.Subject
		at     positionKey
		reason string
	}
	var all []Unchecked
	seen := map[key]int{}
	for _, v := range verdicts {
		for _, item := range v.unchecked {
			k := key{finding.Subject{Object: item.Object, Task: item.Task, Container: item.Container}, positionKeyOf(item.At), item.Reason}
			if _, ok := seen[k]; !ok {
				seen[k] = len(all)
				all = append(all, Unchecked{Unchecked: item})
			}
			first := &all[seen[k]]
			first.Units = appendUnit(first.Units, v.unit)
		}
	}
	return all
}

// appendUnit relies on the units coming in order.
func appendUnit(units []*plan.Unit, unit *plan.Unit) []*plan.Unit {
	if len(units) > 0 && units[len(units)-1] == unit {
		return units
	}
	return append(units, unit)
}

// unusedSettings tells of the entries that accept nothing, or name no cluster. Only a check
// of all that a settings file covers can know that.
func (r *Result) unusedSettings(paths []string) (notices []manifest.Note) {
	used := map[*settings.Acceptance]bool{}
	for _, found := range r.Accepted {
		used[found.Acceptance] = true
	}
	done := map[*settings.File]bool{nil: true}
	for _, unit := range r.Units {
		file := unit.Settings
		if done[file] {
			continue
		}
		done[file] = true
		covered := slices.ContainsFunc(paths, func(path string) bool { return source.Within(source.Resolved(path), file.Dir) })
		for _, entry := range file.Clusters {
			isKnown := slices.ContainsFunc(r.Plan.Clusters, func(known *plan.Cluster) bool { return known.Name == entry.Name })
			if covered && !isKnown && entry.Server == "" && entry.Labels == nil {
				notices = append(notices, manifest.Note{At: file.PositionOf(entry.Name), Text: "nothing is deployed to a cluster named " + entry.Name})
			}
		}
		for i, entry := range file.Accept {
			if covered && !used[&file.Accept[i]] {
				notices = append(notices, manifest.Note{At: entry.At, Text: fmt.Sprintf("this acceptance of %s matches no finding", entry.Rule)})
			}
		}
	}
	return notices
}

// WithPodlessUnchecked returns the result with an unchecked item for each error that keeps pods from
// being known, such as a unit that does not build. It is for a report that shows pods, and no findings.
func (r *Result) WithPodlessUnchecked() *Result {
	next := new(*r)
	for _, found := range slices.Concat(r.Findings, r.Accepted) {
		if found.Pod == nil && found.Severity == finding.Error && r.hidesPods(found) {
			next.Unchecked = append(slices.Clip(next.Unchecked), Unchecked{finding.Unchecked{
				Object: found.Object, Task: found.Task, At: found.At, Reason: found.Message, Blocking: found.Acceptance == nil,
			}, found.Units})
		}
	}
	return next
}

// hidesPods reports whether an error that is about no pod may have kept some from being known.
func (r *Result) hidesPods(found Finding) bool {
	manual, _ := finding.Lookup(found.Rule)
	if manual.Stage == finding.StageRender || manual.Stage == finding.StageDeploy {
		return found.Rule != finding.CiphertextInOutput && found.Rule != finding.TwoOwners
	}
	holdsPods := slices.ContainsFunc(found.Units[0].Judged, func(object manifest.Object) bool {
		return strings.HasPrefix(found.Object, object.Kind()+"/") && (workload.DescribesRuns(object) ||
			object.Find(func(node *manifest.Node) bool { return node.Key == "containers" }) != nil)
	})
	return holdsPods && !slices.ContainsFunc(r.Pods, func(pod *Pod) bool { return pod.Workload.Ref == found.Object && pod.Workload.Run == nil })
}
