package report

import (
	"cmp"
	"fmt"
	"slices"

	"landfall/internal/check"
	"landfall/internal/finding"
	"landfall/internal/once"
	"landfall/internal/plan"
	"landfall/internal/report/page"
)

// A long report starts with an overview, and gives only its first findings in full.
const (
	overviewFrom = 6
	mostFrames   = 12
	// mostRenderFrames bounds the frames of each rule that is not about a pod. Their message and place say nearly all.
	mostRenderFrames = 3
	// In brief, a rule has a few messages, fewer if they are warnings, and each of those a few places.
	mostHeadlines = 20
	mostWarnings  = 5
	mostPlaces    = 5
)

// kind is a row of the overview.
type kind struct {
	severity finding.Severity
	rule     finding.Rule
}

func kindOf(found check.Finding) kind { return kind{found.Severity, found.Rule} }

// headline is equal for findings that say the same of different places.
type headline struct {
	kind
	message string
}

func headlineOf(found check.Finding) headline { return headline{kindOf(found), found.Message} }

// choose picks the findings to show in full: one for each headline, errors before any warning, and of each
// rule in turn, so that one noisy rule does not hide the others. In each turn, what a pod will do comes first.
func (p *printer) choose(findings []check.Finding) (framed, brief []check.Finding) {
	if p.Verbose || len(findings) < overviewFrom {
		return findings, nil
	}
	findings = slices.SortedStableFunc(slices.Values(findings), byUrgency)
	var order []int
	ranks, taken, said := make([]int, len(findings)), map[kind]int{}, map[headline]bool{}
	for i, found := range findings {
		turn := taken[kindOf(found)]
		if said[headlineOf(found)] || found.Pod == nil && turn == mostRenderFrames {
			continue
		}
		said[headlineOf(found)], taken[kindOf(found)] = true, turn+1
		order, ranks[i] = append(order, i), 2*turn
		if found.Pod == nil {
			ranks[i]++
		}
	}
	slices.SortStableFunc(order, func(a, b int) int {
		return cmp.Or(byUrgency(findings[a], findings[b]), cmp.Compare(ranks[a], ranks[b]))
	})
	order = order[:min(len(order), mostFrames)]
	for _, i := range order {
		framed = append(framed, findings[i])
	}
	for i, found := range findings {
		if !slices.Contains(order, i) {
			brief = append(brief, found)
		}
	}
	return framed, brief
}

// byUrgency puts errors first, and then what is known to be deployed.
func byUrgency(a, b check.Finding) int {
	isDeployed := func(found check.Finding) bool {
		return slices.ContainsFunc(found.Units, func(unit *plan.Unit) bool { return unit.Cluster.Name != "" })
	}
	return cmp.Or(cmp.Compare(a.Severity, b.Severity), trueFirst(isDeployed(a), isDeployed(b)))
}

// brief gives each headline once, and under it the places that it holds for.
func (p *printer) brief(findings []check.Finding) {
	if len(findings) == 0 {
		return
	}
	p.Gap()
	p.Hang("", "", page.Bold, fmt.Sprintf("%d more, in brief (--verbose shows each in full):", len(findings)))
	places := map[headline][]string{}
	for _, found := range findings {
		places[headlineOf(found)] = append(places[headlineOf(found)], cmp.Or(p.Place(found.At), found.Object))
	}
	listed, leftOut := map[kind]int{}, 0
	for _, found := range once.DropRepeatsBy(findings, headlineOf) {
		listed[kindOf(found)]++
		if listed[kindOf(found)] > mostHeadlines || found.Severity == finding.Warning && listed[kindOf(found)] > mostWarnings {
			leftOut += len(places[headlineOf(found)])
			continue
		}
		p.Hang(p.title(found)+" ", "    ", page.Plain, p.Prose(found.Message))
		p.places(places[headlineOf(found)])
	}
	if leftOut > 0 {
		p.Line("And ", count(leftOut, "other finding"), " of these rules.")
	}
}

func (p *printer) places(places []string) {
	for i, place := range places {
		if i == mostPlaces && len(places) > mostPlaces+1 {
			p.Line("      and ", count(len(places)-i, "other place"))
			return
		}
		p.Line("  ", p.Paint(page.Blue, "-->"), " ", page.Inert(place))
	}
}
