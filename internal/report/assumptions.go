package report

import (
	"fmt"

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
	item := rootJSON{
		Path: p.path(root.Path), Kind: string(root.Kind), Cluster: root.Cluster.Name, Runtime: root.Cluster.Runtime,
		Namespace: root.Namespace, DeployedBy: root.DeployedBy.Text,
	}
	if root.Assumed {
		item.Assumed = p.cause(root.Cluster.Why)
	}
	return item
}

// assumptions says which cluster the pods were judged for, and why where the user named none.
func (p *printer) assumptions(result *check.Result) {
	said := map[cluster.Profile]bool{}
	for _, pod := range result.Pods {
		c := pod.Roots[0].Cluster
		if said[c.Profile] {
			continue
		}
		said[c.Profile] = true
		text := fmt.Sprintf("Cluster: %s with %s.", c.Name, c.Runtime)
		if pod.Roots[0].Assumed {
			text = fmt.Sprintf("Assumed %s with %s: %s%s. Name yours with --cluster.", c.Name, c.Runtime, c.Why.Text, inParentheses(p.place(c.Why.At)))
		}
		p.hang("", "", faint, text)
	}
	if len(result.Roots) == 1 && len(result.Pods) > 0 {
		if root := result.Roots[0]; root.DeployedBy.Text != "" {
			p.hang("", "", faint, fmt.Sprintf("Namespace: %s, from %s%s.", root.Namespace, root.DeployedBy.Text, inParentheses(p.place(root.DeployedBy.At))))
		}
	}
}
