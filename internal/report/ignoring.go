package report

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"landfall/internal/check"
	"landfall/internal/finding"
	"landfall/internal/once"
	"landfall/internal/plan"
	"landfall/internal/settings"
)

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
	all, broken := countByFolder(result.Units), countByFolder(once.DropRepeats(failed))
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
