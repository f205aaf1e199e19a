package compare

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"landfall/internal/check"
	"landfall/internal/finding"
	"landfall/internal/manifest"
	"landfall/internal/once"
	"landfall/internal/plan"
	"landfall/internal/source"
)

// Apply returns a result of checking paths without the findings that the baseline has, and with
// a notice of the entries that are no longer needed. redact hides secrets in a text.
func (b *Baseline) Apply(result *check.Result, paths []string, redact func(string) string) *check.Result {
	if len(b.entries) == 0 {
		return result
	}
	m, next := b.matcher(redact), new(*result)
	next.Findings = nil
	for _, found := range result.Findings {
		old, fresh := m.part(found)
		switch {
		case len(old) == 0:
			next.Findings = append(next.Findings, found)
		case len(fresh) == 0:
			next.Baselined = append(next.Baselined, found)
		default:
			next.Findings, next.Baselined = append(next.Findings, narrowed(found, fresh)), append(next.Baselined, narrowed(found, old))
		}
	}
	isNeeded := m.needs(result, paths)
	var needless []entry
	for i, e := range b.entries {
		if !isNeeded(i) {
			needless = append(needless, e)
		}
	}
	if n := len(needless); n > 0 {
		text := "this entry is no longer needed; `landfall baseline --prune` drops it"
		if n > 1 {
			text = fmt.Sprintf("this entry and %d more are no longer needed; `landfall baseline --prune` drops them", n-1)
		}
		next.Notices = append(slices.Clip(next.Notices), manifest.Note{At: needless[0].at, Text: text})
	}
	return next
}

// A Revision counts what Revise has done to the entries.
type Revision struct{ Added, Dropped int }

// Revise drops the entries that a result of checking paths shows to be needless. Unless onlyDrop is set, it adds the new findings.
func (b *Baseline) Revise(result *check.Result, paths []string, redact func(string) string, onlyDrop bool) Revision {
	m := b.matcher(redact)
	var added []entry
	for _, found := range result.Findings {
		_, fresh := m.part(found)
		for _, seen := range fresh {
			if !onlyDrop {
				added = append(added, m.entryOf(found, seen))
			}
		}
	}
	isNeeded := m.needs(result, paths)
	var kept []entry
	for i := range b.entries {
		if isNeeded(i) {
			kept = append(kept, m.entries[i])
		}
	}
	revision := Revision{len(added), len(b.entries) - len(kept)}
	b.entries = slices.Concat(kept, added)
	return revision
}

// narrowed returns a finding as it is in some of its units.
func narrowed(found check.Finding, sightings []check.Sighting) check.Finding {
	found.Object, found.Message, found.Sightings, found.Units, found.Also = sightings[0].Object, sightings[0].Message, sightings, nil, nil
	for _, seen := range sightings {
		found.Units = append(found.Units, seen.Unit)
		if seen.Object != found.Object {
			found.Also = append(found.Also, seen.Object)
		}
	}
	found.Units, found.Also = once.DropRepeats(found.Units), once.DropRepeats(found.Also)
	return found
}

// A matcher gives each finding of a run its entry.
type matcher struct {
	dir    string
	redact func(string) string
	// entries follow their findings: one takes the new root of a folder that has moved, and a lesser severity.
	entries []entry
	used    []bool
	byPlace map[slot][]int
	// moved has the entries whose root no longer exists, without their place.
	moved map[fault][]int
}

// A slot is a fault in one root and cluster.
type slot struct {
	root, cluster string
	fault
}

func (e entry) slot() slot { return slot{e.root, e.cluster, e.fault} }

func (b *Baseline) matcher(redact func(string) string) *matcher {
	m := &matcher{
		dir: filepath.Dir(b.Path), redact: redact, entries: slices.Clone(b.entries), used: make([]bool, len(b.entries)),
		byPlace: map[slot][]int{}, moved: map[fault][]int{},
	}
	for i, e := range m.entries {
		if _, err := os.Lstat(m.rootOf(e)); err != nil {
			m.moved[e.fault] = append(m.moved[e.fault], i)
		} else {
			m.byPlace[e.slot()] = append(m.byPlace[e.slot()], i)
		}
	}
	return m
}

func (m *matcher) rootOf(e entry) string { return filepath.Join(m.dir, filepath.FromSlash(e.root)) }

// part returns the sightings of a finding that take an entry, and those that none is left for. An entry for a warning does not stand for an error.
func (m *matcher) part(found check.Finding) (old, fresh []check.Sighting) {
	for _, seen := range once.DropRepeats(found.Sightings) {
		now := m.entryOf(found, seen)
		candidates := slices.Concat(m.byPlace[now.slot()], m.moved[now.fault])
		i := slices.IndexFunc(candidates, func(i int) bool { return !m.used[i] && m.entries[i].severity == now.severity })
		if i < 0 && now.severity == finding.Warning {
			i = slices.IndexFunc(candidates, func(i int) bool { return !m.used[i] })
		}
		if i < 0 {
			fresh = append(fresh, seen)
			continue
		}
		m.used[candidates[i]], m.entries[candidates[i]] = true, now
		old = append(old, seen)
	}
	return old, fresh
}

func (m *matcher) entryOf(found check.Finding, seen check.Sighting) entry {
	object := seen.Object
	if strings.HasPrefix(object, "ConfigMap/") || strings.HasPrefix(object, "Secret/") {
		object = hashSuffix().ReplaceAllString(object, "")
	}
	return entry{
		root: source.Relative(m.dir, seen.Unit.Path), cluster: seen.Unit.Cluster.Name, severity: found.Severity,
		fault: fault{string(found.Rule), m.redact(object), m.redact(found.Task), m.redact(found.Container), m.idOf(found)},
	}
}

// idOf is the same on every machine. It is a digest, since a key may quote a line of the input.
func (m *matcher) idOf(found check.Finding) string {
	key := found.Identity().Key
	if isSentence := strings.Count(key, " ") > 1 && strings.Contains(found.Message, key); isSentence { // a later release may reword it
		key = filepath.Base(found.At.File()) + " " + strings.TrimSpace(found.At.Source.Line(found.At.Line))
	}
	digest := sha256.Sum256([]byte(filepath.ToSlash(strings.ReplaceAll(m.redact(key), m.dir, ""))))
	return hex.EncodeToString(digest[:6])
}

// needs returns what tells, once all findings have been matched, whether an entry must stay. It must
// unless its finding would have shown: its root was checked, and nothing that hides it went unread.
func (m *matcher) needs(result *check.Result, paths []string) func(int) bool {
	if result.Since != nil || len(result.Units) != len(result.Plan.Units) {
		return func(int) bool { return true }
	}
	type place struct{ root, object string }
	unread := map[place]bool{}
	for _, item := range result.Unchecked {
		for _, unit := range item.Units {
			key := place{root: unit.Path}
			if item.Container != "" || item.Task != "" {
				key.object = item.Object
			}
			unread[key] = unread[key] || item.Blocking
		}
	}
	broken := map[string]bool{}
	for _, unit := range result.Units {
		broken[unit.Path] = broken[unit.Path] || isBroken(unit)
	}
	asked := make([]string, len(paths))
	for i, path := range paths {
		asked[i] = source.Resolved(path)
	}
	return func(i int) bool {
		e := m.entries[i]
		root := m.rootOf(e)
		if m.used[i] || !slices.ContainsFunc(asked, func(path string) bool { return source.Within(path, root) }) {
			return true
		}
		return broken[root] || e.rule != string(finding.BuildFailed) && unread[place{root: root}] || e.container != "" && unread[place{root, e.object}]
	}
}

func isBroken(unit *plan.Unit) bool {
	return unit.IsIncomplete() && slices.ContainsFunc(unit.Findings, func(found finding.Finding) bool { return found.Rule == finding.BuildFailed })
}
