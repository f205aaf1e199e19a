package report

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"landfall/internal/check"
	"landfall/internal/finding"
	"landfall/internal/plan"
	"landfall/internal/report/page"
	"landfall/internal/settings"
)

// overview counts the findings of each rule.
func (p *printer) overview(result *check.Result) {
	counts := map[kind]int{}
	longest := 0
	for _, found := range result.Findings {
		counts[kindOf(found)]++
		longest = max(longest, len(found.Severity)+len(found.Rule))
	}
	p.Hang("", "", page.Bold, tally(result)+":")
	for _, k := range slices.SortedFunc(maps.Keys(counts), func(a, b kind) int {
		return cmp.Or(cmp.Compare(a.severity, b.severity), cmp.Compare(counts[b], counts[a]), cmp.Compare(a.rule, b.rule))
	}) {
		manual, _ := finding.Lookup(k.rule)
		prefix := fmt.Sprintf("%5d %s%s", counts[k], p.Paint(inkOf(k.severity), fmt.Sprintf("%s[%s]", k.severity, k.rule)),
			page.Spaces(longest-len(k.severity)-len(k.rule)+2))
		p.Hang(prefix, page.Spaces(page.Width(prefix)), page.Plain, manual.Summary)
	}
}

// suggestIgnoring names the folder that holds the most roots that do not build, if they are
// many and are most of its roots. Such a folder usually holds templates or test data.
func (p *printer) suggestIgnoring(result *check.Result) {
	const many = 5
	var failed []*plan.Unit
	for _, found := range result.Findings {
		if found.Rule == finding.BuildFailed && found.Severity == finding.Error {
			failed = append(failed, found.Units...)
		}
	}
	all, broken := countByFolder(result.Units), countByFolder(failed)
	var worst string
	for _, dir := range slices.Sorted(maps.Keys(broken)) { // a folder comes before those in it, which win a tie
		if n := broken[dir]; n >= max(many, broken[worst]) && 2*n > all[dir] && all[dir] < len(result.Units) {
			worst = dir
		}
	}
	if worst != "" {
		p.Paragraph(fmt.Sprintf("%d of the %d roots under %s do not build. If nothing there is deployed, list that folder under `ignore` in %s.",
			broken[worst], all[worst], p.Path(worst), settings.Name))
	}
}

// countByFolder returns the number of roots at or under each folder.
func countByFolder(units []*plan.Unit) map[string]int {
	counts := map[string]int{}
	for _, unit := range units {
		for dir := unit.Path; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
			counts[dir]++
		}
	}
	return counts
}
