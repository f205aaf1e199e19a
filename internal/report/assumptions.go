package report

import (
	"fmt"
	"slices"
	"strings"

	"landfall/internal/check"
	"landfall/internal/cluster"
	"landfall/internal/plan"
	"landfall/internal/report/page"
)

type rootJSON struct {
	Path        string          `json:"path"`
	Kind        string          `json:"kind"`
	Cluster     string          `json:"cluster"`
	Runtime     cluster.Runtime `json:"runtime"`
	Assumed     string          `json:"assumed,omitempty"`
	Namespace   string          `json:"namespace"`
	DeployedBy  string          `json:"deployedBy,omitempty"`
	Destination string          `json:"destination,omitempty"`
}

func (p *printer) rootJSON(unit *plan.Unit) rootJSON {
	item := rootJSON{
		Path: p.Path(unit.Path), Kind: string(unit.Kind), Cluster: unit.View.Name, Runtime: unit.View.Runtime,
		Namespace: unit.Namespace, DeployedBy: unit.DeployedBy.Text, Destination: unit.Cluster.Name,
	}
	if unit.Assumed {
		item.Assumed = p.Cause(unit.View.Why)
	}
	return item
}

// clusterNames returns the clusters that some units are known to go to.
func clusterNames(units []*plan.Unit) []string {
	names := each(units, func(unit *plan.Unit) string { return unit.Cluster.Name })
	return slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(names))), func(name string) bool { return name == "" })
}

func (p *printer) names(all []string, most int) string {
	if p.Verbose {
		return strings.Join(all, ", ")
	}
	return some(all, most)
}

// assumptions says which clusters the units go to, what the pods were judged for, and why where the user named nothing.
func (p *printer) assumptions(result *check.Result) {
	p.destinations(result)
	var profiles []cluster.Profile
	holders := map[cluster.Profile][]*plan.Unit{}
	for _, pod := range result.Pods {
		for _, unit := range pod.Units {
			if holders[unit.View.Profile] == nil {
				profiles = append(profiles, unit.View.Profile)
			}
			holders[unit.View.Profile] = append(holders[unit.View.Profile], unit)
		}
	}
	for _, profile := range profiles {
		first, what := holders[profile][0], fmt.Sprintf("%s with %s", profile.Name, profile.Runtime)
		if names := clusterNames(holders[profile]); len(profiles) > 1 && len(names) > 0 {
			what += " for " + p.names(names, 3)
		}
		text := "Cluster: " + what + "."
		if why := first.View.Why; first.Assumed {
			text = fmt.Sprintf("Assumed %s: %s%s. Name yours with --cluster.", what, why.Text, page.InParentheses(p.Place(why.At)))
		}
		p.Hang("", "", page.Faint, text)
	}
	if len(result.Units) == 1 && len(result.Pods) > 0 && result.Units[0].HasDeployersNamespace() {
		unit := result.Units[0]
		p.Hang("", "", page.Faint, fmt.Sprintf("Namespace: %s, from %s%s.", unit.Namespace, unit.DeployedBy.Text, page.InParentheses(p.Place(unit.DeployedBy.At))))
	}
}

// destinations counts the units of each cluster.
func (p *printer) destinations(result *check.Result) {
	counts := map[string]int{}
	for _, unit := range result.Units {
		counts[unit.Cluster.Name]++
	}
	names := each(clusterNames(result.Units), func(name string) string { return fmt.Sprintf("%s (%s)", name, count(counts[name], "root")) })
	if len(names) == 0 {
		return
	}
	const most, room = 6, 150
	shown := most
	for shown > 1 && len(some(names, shown)) > room {
		shown--
	}
	text := "Deployed to " + p.names(names, shown)
	if loose := counts[""]; loose > 0 {
		text += "; no cluster is known for " + count(loose, "root")
	}
	p.Hang("", "", page.Faint, text+".")
}
