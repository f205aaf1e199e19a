package cluster

import "landfall/internal/manifest"

// The header's field "served" has, for each apiVersion, the scope of each kind, or noAnswer.
const (
	namespacedScope = "Namespaced"
	clusterScope    = "Cluster"
	noAnswer        = "unknown"
)

// discovered is what a server said that it serves.
type discovered struct {
	apis []API
	has  map[[2]string]bool // apiVersion and kind
	// silent has the versions whose kinds could not be read, such as those of an add-on that was down.
	silent map[string]bool
}

func (h header) served() *discovered {
	d := &discovered{has: map[[2]string]bool{}, silent: map[string]bool{}}
	for _, version := range h.Get("served").Fields() {
		d.silent[version.Key] = !version.Is(manifest.Map)
		for _, kind := range version.Fields() {
			d.apis = append(d.apis, API{APIVersion: version.Key, Kind: kind.Key, Namespaced: kind.Text != clusterScope})
			d.has[[2]string{version.Key, kind.Key}] = true
		}
	}
	return d
}

func (f serverFacts) servedField() fields {
	served := fields{}
	for i, version := range f.versions {
		kinds := fields{}
		for _, r := range f.resources[i] {
			kinds[r.Kind] = clusterScope
			if r.Namespaced {
				kinds[r.Kind] = namespacedScope
			}
		}
		served[version.String()] = kinds
		if len(kinds) == 0 {
			served[version.String()] = noAnswer
		}
	}
	return served
}
