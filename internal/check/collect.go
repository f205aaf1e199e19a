package check

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"landfall/internal/finding"
	"landfall/internal/manifest"
	"landfall/internal/settings"
)

// Settle adds what a later stage found out about the result's pods.
func (r *Result) Settle(findings []finding.Finding, unchecked []finding.Unchecked) {
	pods := map[[2]string]*Pod{}
	for _, pod := range slices.Backward(r.Pods) {
		pods[[2]string{pod.Workload.Ref, pod.Task()}] = pod
	}
	rootsOf := func(pod *Pod) []*Root {
		if pod == nil {
			return r.Roots[:min(len(r.Roots), 1)]
		}
		return pod.Roots
	}
	for _, found := range findings {
		pod := pods[[2]string{found.Object, found.Task}]
		for _, root := range rootsOf(pod) {
			root.findings = append(root.findings, Finding{Finding: found, Pod: pod})
		}
	}
	for _, item := range unchecked {
		for _, root := range rootsOf(pods[[2]string{item.Object, item.Task}]) {
			root.unchecked = append(root.unchecked, item)
		}
	}
	r.collect()
}

// place is a position that compares equal whoever read the file.
type place struct {
	file, origin string
	line, column int
}

func placeOf(at manifest.Position) place {
	if !at.Known() {
		return place{}
	}
	return place{at.File(), at.Source.Origin, at.Line, at.Column}
}

// sameness is equal for the reports that overlays make of one cause, although
// each overlay may give the object another name and namespace.
type sameness struct {
	rule                    finding.Rule
	severity                finding.Severity
	at, owner               place
	object, task, container string
	text                    string
	acceptance              *settings.Acceptance
}

func samenessOf(found Finding) sameness {
	key := sameness{
		rule: found.Rule, severity: found.Severity, at: placeOf(found.At), object: found.Object,
		task: found.Task, container: found.Container, text: found.Message, acceptance: found.Acceptance,
	}
	if found.Message == needsRestrictionLifted { // one setting answers it for all roots
		key.at = place{}
	}
	if found.Pod != nil && found.Pod.Workload.Owner.At.Known() {
		pod := found.Pod.Workload
		key.object, key.owner = "", placeOf(pod.Owner.At)
		names := []string{pod.Ref, pod.Owner.Name(), pod.Manifest.Name, pod.Manifest.Namespace}
		key.text = strings.Join(slices.DeleteFunc(strings.Fields(key.text), func(word string) bool {
			return slices.Contains(names, strings.Trim(word, `,.:;"()`))
		}), " ")
	}
	return key
}

// collect merges what the roots have to say into the result's lists.
func (r *Result) collect() {
	r.Findings, r.Accepted, r.Unchecked = nil, nil, mergeUnchecked(r.Roots)
	for _, found := range mergeFindings(r.Roots) {
		if found.Acceptance != nil {
			r.Accepted = append(r.Accepted, found)
		} else {
			r.Findings = append(r.Findings, found)
		}
	}
}

func mergeFindings(roots []*Root) []Finding {
	var all []Finding
	seen := map[sameness]int{}
	for _, root := range roots {
		for _, found := range root.findings {
			found.Acceptance = root.Settings.Accepts(found.Finding, root.Path)
			key := samenessOf(found)
			if _, ok := seen[key]; !ok {
				seen[key] = len(all)
				found.Because = withValuesKeys(found.Finding)
				all = append(all, found)
			}
			first := &all[seen[key]]
			first.Roots = appendRoot(first.Roots, root)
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

func mergeUnchecked(roots []*Root) []Unchecked {
	var all []Unchecked
	seen := map[sameness]int{}
	for _, root := range roots {
		for _, item := range root.unchecked {
			key := sameness{at: placeOf(item.At), object: item.Object, task: item.Task, container: item.Container, text: item.Reason}
			if _, ok := seen[key]; !ok {
				seen[key] = len(all)
				all = append(all, Unchecked{Unchecked: item})
			}
			first := &all[seen[key]]
			first.Roots = appendRoot(first.Roots, root)
		}
	}
	return all
}

// appendRoot relies on the roots coming in order.
func appendRoot(roots []*Root, root *Root) []*Root {
	if len(roots) > 0 && roots[len(roots)-1] == root {
		return roots
	}
	return append(roots, root)
}

// noteUnusedAcceptances tells of the entries that accept nothing. Only a check
// of all that a settings file covers can know that.
func (r *Result) noteUnusedAcceptances(paths []string) {
	used := map[*settings.Acceptance]bool{}
	for _, found := range r.Accepted {
		used[found.Acceptance] = true
	}
	done := map[*settings.File]bool{nil: true}
	for _, root := range r.Roots {
		file := root.Settings
		if done[file] {
			continue
		}
		done[file] = true
		covered := slices.ContainsFunc(paths, func(path string) bool {
			_, inside := settings.Within(settings.Resolved(path), file.Dir)
			return inside
		})
		for i, entry := range file.Accept {
			if covered && !used[&file.Accept[i]] {
				r.Notices = append(r.Notices, manifest.Note{At: entry.At, Text: fmt.Sprintf("this acceptance of %s matches no finding", entry.Rule)})
			}
		}
	}
}

// ListPodless lists as unchecked each error that keeps pods from being known,
// such as a root that does not build. It is for a report that shows pods, and no findings.
func (r *Result) ListPodless() {
	for _, found := range slices.Concat(r.Findings, r.Accepted) {
		if found.Pod == nil && found.Severity == finding.Error && found.Rule != finding.CiphertextInOutput {
			r.Unchecked = append(r.Unchecked, Unchecked{finding.Unchecked{
				Object: found.Object, Task: found.Task, At: found.At, Reason: found.Message, Blocking: found.Acceptance == nil,
			}, found.Roots})
		}
	}
}
