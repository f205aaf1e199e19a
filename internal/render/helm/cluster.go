package helm

import (
	"context"
	"slices"
	"text/template"
)

// A Cluster is where releases are about to be installed. Without one, a release
// is rendered as by `helm template`: as a first install, in which lookup finds nothing.
type Cluster interface {
	// Lookup answers the template function: an object, a list if name is empty, or an empty map.
	Lookup(ctx context.Context, apiVersion, kind, namespace, name string) (map[string]any, error)
	// Begin starts one rendering of a release.
	Begin(ctx context.Context, release Identity) (Installation, error)
}

// Identity tells a release from the others of a cluster.
type Identity struct {
	Chart, Name string
	Namespace   string // empty if the release names none
	// Place is where the release is declared. It differs from one checkout to the next.
	Place string
}

// An Installation is a cluster's part in one rendering of a release.
type Installation struct {
	// ID is passed on to the nodes, as manifest.ChartRelease.Installation.
	ID       string
	Revision int
	Upgrade  bool
	// Answer gives the result of each call that makes up a value. If it is nil, each is made anew.
	Answer func(Call) ([]string, error)
}

func (c *Chart) begin(ctx context.Context, release Release, name string) (Installation, error) {
	if release.Cluster == nil {
		return Installation{Revision: 1}, nil
	}
	return release.Cluster.Begin(ctx, Identity{Chart: c.Name(), Name: name, Namespace: release.Namespace, Place: release.At.String() + " " + c.at.String()})
}

// connect lets the templates of a run ask a cluster.
func (r *run) connect(cluster Cluster, installation Installation) {
	r.connected = template.FuncMap{"lookup": func(apiVersion, kind, namespace, name string) (table, error) {
		return cluster.Lookup(r.ctx, apiVersion, kind, namespace, name)
	}}
	for name, function := range functions() {
		if makesUpValues(name) && installation.Answer != nil {
			r.connected[name] = r.answered(name, function, installation.Answer)
		}
	}
}

// readsHistory reports whether a chain of fields asks how often the release was installed before.
func readsHistory(fields []string) bool {
	return slices.ContainsFunc(fields, func(field string) bool { return field == "IsInstall" || field == "IsUpgrade" || field == "Revision" })
}
