package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"landfall/internal/check"
	"landfall/internal/report/page"
)

// Unchecked items are listed one by one only while they are few.
const (
	mostUnchecked = 4
	mostGroups    = 5
	mostNeeds     = 8
)

// unchecked lists what could not be read, and then what cannot be known.
func (p *printer) unchecked(items []check.Unchecked) {
	abridged := false
	if !p.Verbose {
		abridged = p.needs(items)
		items = slices.DeleteFunc(slices.Clone(items), isNeed)
	}
	for _, blocking := range []bool{true, false} {
		part := slices.DeleteFunc(slices.Clone(items), func(item check.Unchecked) bool { return item.Blocking != blocking })
		if len(part) == 0 {
			continue
		}
		p.Gap()
		switch {
		case blocking && p.tried:
			p.Line(p.Paint(page.Yellow, fmt.Sprintf("Unchecked, because it could not be read or run (%d):", len(part))))
		case blocking:
			p.Line(p.Paint(page.Yellow, fmt.Sprintf("Unchecked, because it could not be read (%d):", len(part))))
		default:
			p.Line(p.Paint(page.Bold, fmt.Sprintf("Unchecked, because it cannot be known here (%d):", len(part))))
		}
		if !p.Verbose && len(part) > mostUnchecked {
			p.uncheckedGroups(groupAlike(part))
			abridged = true
			continue
		}
		for _, item := range part {
			p.Hang("  - ", "    ", page.Plain, p.uncheckedItem(item))
		}
	}
	if abridged {
		p.Line(p.Paint(page.Faint, "--verbose lists all that is unchecked."))
	}
}

const needsPrefix = "the cluster must already have "

func isNeed(item check.Unchecked) bool {
	return item.Needs != nil && strings.HasPrefix(item.Reason, needsPrefix)
}

// needs names each object that the input lacks once, and reports whether it left some out.
func (p *printer) needs(items []check.Unchecked) (abridged bool) {
	var names []string
	for _, item := range items {
		if isNeed(item) {
			names = append(names, strings.TrimPrefix(item.Reason, needsPrefix))
		}
	}
	names = slices.Compact(slices.Sorted(slices.Values(names)))
	if len(names) == 0 {
		return false
	}
	text := strings.Join(names[:min(len(names), mostNeeds)], ", ")
	if len(names) > mostNeeds {
		text += " and " + count(len(names)-mostNeeds, "other")
	}
	p.Gap()
	p.Hang("", "  ", page.Plain, p.Prose("Unchecked: "+needsPrefix+text))
	return len(names) > mostNeeds
}

func (p *printer) uncheckedGroups(groups [][]check.Unchecked) {
	rest := 0
	for i, group := range groups {
		switch {
		case i >= mostGroups && len(groups) > mostGroups+1:
			rest += len(group)
		case len(group) == 1:
			p.Hang("  - ", "    ", page.Plain, p.uncheckedItem(group[0]))
		default:
			p.Hang("  - ", "    ", page.Plain, fmt.Sprintf("%d like %s", len(group), p.uncheckedItem(common(group))))
		}
	}
	if rest > 0 {
		p.Line("  - ", count(rest, "other"))
	}
}

func (p *printer) uncheckedItem(item check.Unchecked) string {
	what := subject(item.Object, item.Task, item.Container)
	if what == "" || p.Verbose {
		what = strings.Trim(p.Place(item.At)+": "+what, ": ")
	}
	if what == "" {
		return p.Prose(item.Reason)
	}
	return what + ": " + p.Prose(item.Reason)
}

// common returns a group's first item without what tells it from the others.
func common(group []check.Unchecked) check.Unchecked {
	first, words := group[0], strings.Fields(group[0].Reason)
	for _, item := range group {
		for i, word := range strings.Fields(item.Reason) {
			if word != words[i] {
				words[i] = "…"
			}
		}
	}
	first.Task, first.Container, first.Reason = "", "", strings.Join(words, " ")
	return first
}

// groupAlike groups items whose reasons differ in a few words only, such as an
// image's name. Roots that were not rendered come first, since they hide the most, then what the cluster must have, then the largest group.
func groupAlike(items []check.Unchecked) [][]check.Unchecked {
	// Each item is compared with each group, so the groups that are looked at are bounded.
	const mostCompared = 200
	var groups [][]check.Unchecked
	var reasons [][]string
	for _, item := range items {
		words := strings.Fields(item.Reason)
		i := slices.IndexFunc(reasons, func(other []string) bool { return alike(words, other) })
		if i < 0 || groups[i][0].Blocking != item.Blocking {
			i, groups = len(groups), append(groups, nil)
			if len(reasons) < mostCompared {
				reasons = append(reasons, words)
			}
		}
		groups[i] = append(groups[i], item)
	}
	slices.SortStableFunc(groups, func(a, b []check.Unchecked) int {
		return cmp.Or(trueFirst(isOfUnrendered(a[0]), isOfUnrendered(b[0])), trueFirst(a[0].Needs != nil, b[0].Needs != nil), cmp.Compare(len(b), len(a)))
	})
	return groups
}

func alike(a, b []string) bool {
	if len(a) != len(b) {
		return false
	}
	different := 0
	for i := range a {
		if a[i] != b[i] {
			different++
		}
	}
	return different <= len(a)/4
}
