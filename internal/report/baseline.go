package report

import (
	"fmt"
	"io"

	"landfall/internal/check"
	"landfall/internal/compare"
	"landfall/internal/report/page"
)

// Baseline prints what has become of a baseline, after the check that gave a result.
func Baseline(w io.Writer, baseline *compare.Baseline, revision compare.Revision, result *check.Result, style Style) error {
	p := newPrinter(style)
	p.Paragraph(tally(result) + ".")
	p.Hang("", "", page.Bold, fmt.Sprintf("%s: %d added, %d dropped, %d in all. There is an entry for each root that a finding affects.",
		p.Path(baseline.Path), revision.Added, revision.Dropped, baseline.Len()))
	if revision.Added > 0 {
		p.Paragraph("Commit the file. `landfall check` now reports only new findings; --no-baseline shows the old ones.")
	}
	if result.Incomplete() {
		p.Hang("", "", page.Yellow, "Some things could not be read, and findings in them will count as new. "+
			"`landfall check` lists them, and exits 3 unless you allow that with --allow-unchecked.")
	}
	p.examined(result)
	return p.Flush(w)
}
