package kustomize

import "landfall/internal/manifest"

// Charts says how Helm charts are rendered.
type Charts struct{}

// chartGenerators returns a generator for each of the kustomization's charts.
func (l *layer) chartGenerators() []generator {
	var generators []generator
	for _, entry := range l.spec.list("helmCharts", "helmChartInflationGenerator") {
		generators = append(generators, generator{l.builtinOrigin("HelmChartInflationGenerator"), func(*assembly) ([]generated, error) {
			return nil, manifest.Errorf(entry.At, "charts are not supported")
		}})
	}
	return generators
}

// inflateConfigured renders the chart of a HelmChartInflationGenerator under generators.
func (l *layer) inflateConfigured(_ *assembly, config *resource) ([]generated, error) {
	return nil, manifest.Errorf(config.node.At, "charts are not supported")
}

// chartFolders returns the local folders of a kustomization's charts, relative to it.
func chartFolders(*kustomization) []string { return nil }
