package argo

import (
	"k8s.io/apimachinery/pkg/labels"

	"landfall/internal/cluster"
	"landfall/internal/manifest"
	"landfall/internal/plan"
)

// An allowance is the lists of a project, with those of its global projects.
type allowance struct {
	lists   map[string][]*manifest.Node
	globals []manifest.Object
	// doubt is set if a global project is not in sight.
	doubt *manifest.Note
}

func allowanceOf(d plan.Declaration, own manifest.Object) allowance {
	globals, doubt := globalProjectsOf(d, own)
	lists := map[string][]*manifest.Node{}
	for _, project := range append([]manifest.Object{own}, globals...) {
		for _, list := range project.Get("spec").Fields() {
			lists[list.Key] = append(lists[list.Key], list.Items()...)
		}
	}
	return allowance{lists, globals, doubt}
}

// settingKey is that of the parse of a setting in argocd-cm.
type settingKey struct{ setting *manifest.Node }

// globalProjectsOf returns the projects whose lists argocd-cm adds to a project's, and a doubt if one of them is not in sight.
// See GetGlobalProjects of https://github.com/argoproj/argo-cd/blob/master/util/argo/argo.go.
func globalProjectsOf(d plan.Declaration, own manifest.Object) (projects []manifest.Object, doubt *manifest.Note) {
	settings, _ := d.Get(manifest.ID{Kind: "ConfigMap", Name: "argocd-cm"})
	setting := settings.Get("data", "globalProjects")
	if setting.String() == "" {
		return nil, nil
	}
	unknown := &manifest.Note{At: setting.At, Text: "a global project may add to it"}
	documents := plan.Once(d.Site, settingKey{setting}, func() []*manifest.Node {
		documents, _ := manifest.ParseAs(manifest.NewSource("", nil), []byte(setting.Text)) // what does not parse has none
		return documents
	})
	if len(documents) != 1 || !documents[0].Is(manifest.List) || isOpen(setting.Text) {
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
