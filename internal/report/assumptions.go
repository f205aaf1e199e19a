package report

import (
	"fmt"
	"slices"

	"landfall/internal/check"
	"landfall/internal/cluster"
)

type rootJSON struct {
	Path       string          `json:"path"`
	Kind       string          `json:"kind"`
	Cluster    string          `json:"cluster"`
	Runtime    cluster.Runtime `json:"runtime"`
	Assumed    string          `json:"assumed,omitempty"`
	Namespace  string          `json:"namespace"`
	DeployedBy string          `json:"deployedBy,omitempty"`
}

func (p *printer) rootJSON(root *check.Root) rootJSON {
	return rootJSON{p.path(root.Path), string(root.Kind), root.Cluster.Name, root.Cluster.Runtime, p.cause(root.Cluster.Why), root.Namespace, root.DeployedBy.Text}
}

// assumptions says which cluster the pods were judged for, and why where the user named none.
func (p *printer) assumptions(result *check.Result) {
	var clusters []*cluster.Cluster
	for _, pod := range result.Pods {
		c := pod.Roots[0].Cluster
		if !slices.ContainsFunc(clusters, func(other *cluster.Cluster) bool { return other.Profile == c.Profile }) {
			clusters = append(clusters, c)
		}
	}
	for _, c := range clusters {
		text := fmt.Sprintf("Cluster: %s with %s.", c.Name, c.Runtime)
		if c.Why.Text != "" {
			text = fmt.Sprintf("Assumed %s with %s: %s%s.", c.Name, c.Runtime, c.Why.Text, inParentheses(p.place(c.Why.At)))
		}
		p.hang("", "", faint, text)
	}
	if len(result.Roots) == 1 && len(result.Pods) > 0 {
		if root := result.Roots[0]; root.DeployedBy.Text != "" {
			p.hang("", "", faint, fmt.Sprintf("Namespace: %s, from %s%s.", root.Namespace, root.DeployedBy.Text, inParentheses(p.place(root.DeployedBy.At))))
		}
	}
}
