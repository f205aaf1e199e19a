package argo

import (
	"k8s.io/apimachinery/pkg/labels"

	"landfall/internal/cluster"
	"landfall/internal/manifest"
	"landfall/internal/plan"
)

// globalProjectsOf returns the projects whose lists argocd-cm adds to a project's, and a doubt if one of them is not in sight.
// See GetGlobalProjects of https://github.com/argoproj/argo-cd/blob/master/util/argo/argo.go.
func globalProjectsOf(d plan.Declaration, own manifest.Object) (projects []manifest.Object, doubt *manifest.Note) {
	settings, _ := d.Get(manifest.ID{Kind: "ConfigMap", Name: "argocd-cm"})
	setting := settings.Get("data", "globalProjects")
	if setting.String() == "" {
		return nil, nil
	}
	unknown := &manifest.Note{At: setting.At, Text: "a global project may add to it"}
	documents, err := manifest.ParseAs(manifest.NewSource("", nil), []byte(setting.Text))
	if err != nil || len(documents) != 1 || !documents[0].Is(manifest.List) || isOpen(setting.Text) {
		return nil, unknown
	}
	for _, entry := range documents[0].Items() {
		name := entry.Get("projectName").String()
		if name == own.Name() || !cluster.Selector(entry.Get("labelSelector")).Matches(labels.Set(own.Labels())) {
			continue
		}
		global, _ := d.Get(manifest.ID{Group: group, Kind: "AppProject", Name: name})
		if global.Node == nil {
			return projects, unknown
		}
		projects = append(projects, global)
	}
	return projects, nil
}
