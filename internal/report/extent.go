package report

import (
	"strings"

	"landfall/internal/check"
	"landfall/internal/predict"
)

// examined prints the last line of a report.
func (p *printer) examined(result *check.Result) { p.Paragraph(p.extent(result)) }

// extent says in one line what was and was not examined. It holds no text from the input.
func (p *printer) extent(result *check.Result) string {
	var objects, roots, containers, others int
	for _, unit := range result.Units {
		objects += len(unit.Judged)
		if unit.IsIncomplete() {
			roots++
		}
	}
	for _, item := range result.Unchecked {
		if item.Container != "" && item.Blocking {
			containers++
		} else if !isOfUnrendered(item) {
			others++
		}
	}
	for _, item := range p.followed(result) {
		if item.Followed == predict.ToUnknownProgram || item.Followed == predict.Partway {
			containers++
		}
	}
	var gaps []string
	add := func(n int, noun string) {
		if n > 0 {
			gaps = append(gaps, count(n, noun))
		}
	}
	add(roots, "root")
	add(containers, "container")
	if gaps == nil {
		add(others, "unchecked item")
	} else {
		add(others, "other item")
	}
	if gaps == nil {
		return "Examined " + count(objects, "object") + "; nothing is unchecked."
	}
	return "Examined " + count(objects, "object") + ". Not examined in full: " + strings.Join(gaps, ", ") + "."
}

// isOfUnrendered reports whether an item says why its root was not rendered.
func isOfUnrendered(item check.Unchecked) bool {
	if len(item.Units) == 0 || !item.Units[0].IsIncomplete() || item.Container != "" {
		return false
	}
	return item.Blocking && item.Task == "" || item.Reason == item.Units[0].WhyIncomplete()
}
