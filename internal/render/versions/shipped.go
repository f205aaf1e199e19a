package versions

import "slices"

// A Deployer is a program that has kustomize or Helm in it. Its rows are in order.
type Deployer []shipment

// A shipment is what a deployer has from one of its releases on.
type shipment struct{ from, kustomize, helm Version }

// Ships returns the tools of the release that a version or an image tag names. A release that is
// newer than the table has those of its last row. Of an older one, or of "latest", nothing is known.
func (d Deployer) Ships(release string) Set {
	version, parts, ok := parse(release)
	if !ok || parts < 2 {
		return Set{}
	}
	for _, row := range slices.Backward(d) {
		if !version.before(row.from) {
			return Set{row.kustomize, row.helm}
		}
	}
	return Set{}
}

// ArgoCD is from https://github.com/argoproj/argo-cd/blob/master/hack/tool-versions.sh, at each tag.
var ArgoCD = Deployer{
	{Version{2, 12, 0}, Version{5, 4, 2}, Version{3, 15, 2}},
	{Version{2, 13, 0}, Version{5, 4, 3}, Version{3, 15, 4}},
	{Version{2, 14, 0}, Version{5, 4, 3}, Version{3, 16, 3}},
	{Version{3, 0, 0}, Version{5, 6, 0}, Version{3, 17, 1}},
	{Version{3, 1, 0}, Version{5, 7, 0}, Version{3, 18, 4}},
	{Version{3, 3, 0}, Version{5, 8, 0}, Version{3, 19, 4}},
	{Version{3, 3, 1}, Version{5, 8, 1}, Version{3, 19, 4}},
	{Version{3, 5, 0}, Version{5, 8, 1}, Version{4, 2, 1}},
	{Version{3, 5, 12}, Version{5, 8, 3}, Version{4, 2, 1}},
	{Version{3, 6, 0}, Version{5, 8, 3}, Version{4, 3, 1}},
	{Version{3, 6, 2}, Version{5, 8, 3}, Version{4, 3, 2}},
	{Version{3, 6, 5}, Version{5, 8, 3}, Version{4, 3, 3}},
}

// KustomizeController is from https://github.com/fluxcd/kustomize-controller/blob/main/go.mod, at each tag
// up to 1.10.3. A replace there pins the library. It renders no chart.
var KustomizeController = Deployer{
	{from: Version{1, 3, 0}, kustomize: Version{5, 4, 0}},
	{from: Version{1, 4, 0}, kustomize: Version{5, 4, 3}},
	{from: Version{1, 5, 0}, kustomize: Version{5, 6, 0}},
	{from: Version{1, 7, 0}, kustomize: Version{5, 7, 1}},
	{from: Version{1, 8, 0}, kustomize: Version{5, 8, 1}},
}

// HelmController is from https://github.com/fluxcd/helm-controller/blob/main/go.mod, at each tag up to 1.6.4
// and at 1.7.3. Its kustomize is that of post-renderers.
var HelmController = Deployer{
	{Version{1, 0, 0}, Version{5, 4, 0}, Version{3, 14, 4}},
	{Version{1, 1, 0}, Version{5, 4, 3}, Version{3, 16, 1}},
	{Version{1, 2, 0}, Version{5, 6, 0}, Version{3, 17, 1}},
	{Version{1, 3, 0}, Version{5, 6, 0}, Version{3, 17, 3}},
	{Version{1, 4, 0}, Version{5, 7, 1}, Version{3, 19, 0}},
	{Version{1, 4, 4}, Version{5, 7, 1}, Version{3, 19, 2}},
	{Version{1, 5, 0}, Version{5, 7, 1}, Version{4, 1, 1}},
	{Version{1, 5, 2}, Version{5, 7, 1}, Version{4, 1, 3}},
	{Version{1, 5, 5}, Version{5, 7, 1}, Version{4, 2, 0}},
	{Version{1, 6, 0}, Version{5, 8, 1}, Version{4, 2, 1}},
	{Version{1, 6, 1}, Version{5, 8, 1}, Version{4, 2, 2}},
	{Version{1, 6, 3}, Version{5, 8, 1}, Version{4, 2, 4}},
	{Version{1, 7, 3}, Version{5, 8, 1}, Version{4, 3, 3}},
}
