package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"landfall/internal/check"
	"landfall/internal/finding"
	"landfall/internal/once"
	"landfall/internal/plan"
	"landfall/internal/report/page"
)

// The overview fits one screen: its groups share these lines.
const (
	overviewLines = 30
	mostInView    = 8
)

// A clusterGroup has the findings of the clusters that have the very same ones.
type clusterGroup struct {
	// clusters is empty for the roots whose cluster is not known.
	clusters []string
	findings []check.Finding
}

func (g clusterGroup) count(severity finding.Severity) int {
	return (&check.Result{Findings: g.findings}).Count(severity)
}

// groupByCluster puts errors before warnings, and then known clusters before the rest.
func groupByCluster(result *check.Result) (groups []clusterGroup) {
	numbers := map[string][]int{}
	for i, found := range result.Findings {
		for _, name := range once.DropRepeats(each(found.Units, func(unit *plan.Unit) string { return unit.Cluster.Name })) {
			numbers[name] = append(numbers[name], i)
		}
		if len(found.Units) == 0 {
			numbers[""] = append(numbers[""], i)
		}
	}
	index := map[string]int{}
	for _, name := range slices.Sorted(maps.Keys(numbers)) {
		key := fmt.Sprint(name == "", numbers[name])
		if _, seen := index[key]; !seen {
			index[key] = len(groups)
			groups = append(groups, clusterGroup{findings: each(numbers[name], func(i int) check.Finding { return result.Findings[i] })})
		}
		if name != "" {
			groups[index[key]].clusters = append(groups[index[key]].clusters, name)
		}
	}
	slices.SortStableFunc(groups, func(a, b clusterGroup) int {
		return cmp.Or(trueFirst(a.count(finding.Error) > 0, b.count(finding.Error) > 0), trueFirst(a.clusters != nil, b.clusters != nil),
			b.count(finding.Error)-a.count(finding.Error), len(b.findings)-len(a.findings))
	})
	return groups
}

func trueFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	}
	return 1
}

func (p *printer) overview(result *check.Result) {
	p.Hang("", "", page.Bold, tally(result)+":")
	p.byCluster(result)
}

// byCluster counts each cluster's findings by rule, each rule with one of its messages.
func (p *printer) byCluster(result *check.Result) {
	groups, known := groupByCluster(result), clusterNames(result.Units)
	shown := groups
	if !p.Verbose {
		shown = groups[:min(len(groups), mostInView)]
	}
	room := overviewLines
	for i, group := range shown {
		if len(known) > 0 {
			p.Line(p.Paint(page.Blue, p.clipped(counts(group.findings)+" in "+p.groupName(group), 0)))
			room--
		}
		room -= p.byRule(group.findings, max(room/(len(shown)-i), 2))
	}
	var others []string
	var theirs []check.Finding
	for _, group := range groups[len(shown):] {
		others, theirs = append(others, p.groupName(group)), append(theirs, group.findings...)
	}
	if others != nil {
		theirs = once.DropRepeatsBy(theirs, func(found check.Finding) string { return fmt.Sprint(found.Identity(), found.At) })
		p.Line(p.Paint(page.Blue, p.clipped(counts(theirs)+" in "+p.names(others, 3), 0)))
	}
	clean := slices.DeleteFunc(known, func(name string) bool {
		return slices.ContainsFunc(groups, func(group clusterGroup) bool { return slices.Contains(group.clusters, name) })
	})
	if len(clean) > 0 {
		p.Line(p.clipped("Nothing found in "+p.names(clean, 3)+".", 0))
	}
}

func (p *printer) groupName(group clusterGroup) string {
	return cmp.Or(p.names(group.clusters, 3), "roots of no known cluster")
}

// failingClusters ends a long report, whose overview has scrolled away, with where its errors are.
func (p *printer) failingClusters(result *check.Result) {
	var parts []string
	for _, group := range groupByCluster(result) {
		n := group.count(finding.Error)
		if n > 0 && len(parts) == mostInView/2 {
			parts = append(parts, "more in other clusters")
			break
		}
		if n > 0 {
			parts = append(parts, fmt.Sprint(n, " in ", p.groupName(group)))
		}
	}
	if len(parts) > 0 && len(clusterNames(result.Units)) > 0 {
		p.Hang("", "", page.Red, "Errors: "+strings.Join(parts, "; ")+".")
	}
}

// counts says "2 errors and 1 warning".
func counts(findings []check.Finding) string {
	var parts []string
	for _, severity := range []finding.Severity{finding.Error, finding.Warning} {
		if n := (clusterGroup{findings: findings}).count(severity); n > 0 {
			parts = append(parts, count(n, string(severity)))
		}
	}
	return strings.Join(parts, " and ")
}

// byRule gives a line to each rule, or one to all those that find no room, and returns the number of lines.
func (p *printer) byRule(findings []check.Finding, room int) int {
	byKind := map[kind][]check.Finding{}
	for _, found := range findings {
		byKind[kindOf(found)] = append(byKind[kindOf(found)], found)
	}
	kinds := slices.SortedFunc(maps.Keys(byKind), func(a, b kind) int {
		return cmp.Or(cmp.Compare(a.severity, b.severity), len(byKind[b])-len(byKind[a]), cmp.Compare(a.rule, b.rule))
	})
	for i, k := range kinds {
		if i == room-1 && len(kinds) > room && !p.Verbose {
			rest := each(kinds[i:], func(k kind) string { return fmt.Sprintf("%d %s[%s]", len(byKind[k]), k.severity, k.rule) })
			p.Line("      ", p.Paint(page.Faint, p.clipped("and "+some(rest, 2), len("      "))))
			return room
		}
		prefix := fmt.Sprintf("%5d %s ", len(byKind[k]), p.title(byKind[k][0]))
		p.Line(prefix, p.clipped(p.Prose(commonestMessage(byKind[k])), page.Width(prefix)))
	}
	return len(kinds)
}

// commonestMessage marks it as an example if there are others.
func commonestMessage(findings []check.Finding) string {
	commonest, times := "", map[string]int{}
	for _, found := range findings {
		times[found.Message]++
		if times[found.Message] > times[commonest] {
			commonest = found.Message
		}
	}
	if len(times) > 1 {
		return "e.g. " + commonest
	}
	return commonest
}

// clipped returns as much of an untrusted text as fits the rest of a line.
func (p *printer) clipped(text string, used int) string {
	const withNoWidth, least = 160, 24
	room := max(cmp.Or(p.Width, withNoWidth)-used, least)
	text = page.Inert(strings.Join(strings.Fields(p.Redacted(text)), " "))
	if page.Width(text) <= room {
		return text
	}
	runes := []rune(text)
	runes = runes[:min(len(runes), room-1)]
	for page.Width(string(runes)) >= room {
		runes = runes[:len(runes)-1]
	}
	return string(runes) + "…"
}
