package report

import (
	"fmt"
	"strings"

	"landfall/internal/check"
	"landfall/internal/predict"
	"landfall/internal/report/page"
	"landfall/internal/workload"
)

type followedJSON struct {
	subjectJSON
	Followed   predict.Extent `json:"followed"`
	Program    string         `json:"program,omitempty"`
	PassedOver []string       `json:"passedOver,omitempty"`
	Reason     string         `json:"reason,omitempty"`
	Roots      []string       `json:"roots"`
}

// followed has an item for each of the user's containers, unless they were run.
func (p *printer) followed(result *check.Result) []followedJSON {
	if p.tried {
		return nil
	}
	var items []followedJSON
	for _, pod := range result.Pods {
		roots := p.rootNames(pod.Units)
		for _, f := range pod.Followed {
			items = append(items, followedJSON{
				subjectJSON{pod.Workload.Ref, pod.Task(), f.Process.Container.OwnName}, f.Extent, p.Redacted(f.Program), each(f.PassedOver, p.Redacted), p.Prose(f.Reason), roots,
			})
		}
		if len(pod.Followed) > 0 || pod.Workload == nil {
			continue
		}
		reason := "its pod is not admitted"
		if pod.OnNode != nil {
			reason = "its pod could not be examined"
		}
		for _, c := range pod.Workload.Containers {
			if c.Role != workload.Injected {
				items = append(items, followedJSON{subjectJSON: subjectJSON{pod.Workload.Ref, pod.Task(), c.OwnName}, Followed: predict.NotAtAll, Reason: reason, Roots: roots})
			}
		}
	}
	return items
}

var extents = []struct {
	extent predict.Extent
	words  string
}{
	{predict.ToEnd, "to the end"},
	{predict.ToKnownProgram, "to a known program"},
	{predict.ToUnknownProgram, "only to an unknown program"},
	{predict.Partway, "only partway"},
	{predict.NotAtAll, "not at all"},
}

// followedLine says in one line how far the containers were followed. It holds no text from the input.
func followedLine(items []followedJSON) string {
	if len(items) == 0 {
		return ""
	}
	counts := map[predict.Extent]int{}
	for _, item := range items {
		counts[item.Followed]++
	}
	var parts []string
	for _, e := range extents {
		switch n := counts[e.extent]; {
		case n > 0 && len(parts) == 0:
			parts = append(parts, count(n, "container")+" "+e.words)
		case n > 0:
			parts = append(parts, fmt.Sprint(n, " ", e.words))
		}
	}
	line := "Followed " + strings.Join(parts, ", ") + "."
	if counts[predict.ToUnknownProgram]+counts[predict.Partway] > 0 {
		line += " `landfall try` shows the rest."
	}
	return line
}

// howFar prints the line, after the containers themselves if all is to be shown.
func (p *printer) howFar(result *check.Result) {
	items := p.followed(result)
	if len(items) == 0 {
		return
	}
	p.Hang("", "", page.Plain, followedLine(items))
	if !p.Verbose {
		return
	}
	for _, item := range items {
		for _, e := range extents {
			if e.extent != item.Followed {
				continue
			}
			text := subject(item.Object, item.Task, item.Container) + ": " + e.words + page.InParentheses(item.Program+item.Reason)
			if len(item.PassedOver) > 0 {
				text += ", passing over " + strings.Join(item.PassedOver, ", ")
			}
			p.Hang("  - ", "    ", page.Plain, text)
		}
	}
}
