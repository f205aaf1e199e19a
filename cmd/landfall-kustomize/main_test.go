package main

import (
	"os/exec"
	"strings"
	"testing"
)

func isUnder(path, folders string) bool {
	for folder := range strings.FieldsSeq(folders) {
		if strings.HasPrefix(path+"/", folder+"/") {
			return true
		}
	}
	return false
}

// Go runs the init of every linked package, so each one slows every start. Before adding to
// these lists, weigh the package with GODEBUG=inittrace=1, and run bench's suite "lean".
func TestLinksOnlyWhatRenders(t *testing.T) {
	const (
		own = `atomicfile cache cli/build cli/console collector finding manifest once parallel placeholder
			plan/roots render report/page retry secret settings source`
		// These are allowed without the packages below them.
		ownAlone = "output"
		// Helm's paths take the home folder from client-go, and selectors and versions are Kubernetes' own.
		kubernetes = `client-go/util/homedir apimachinery/pkg/labels apimachinery/pkg/selection apimachinery/pkg/util
			apimachinery/pkg/version apimachinery/pkg/api/validate/content apimachinery/pkg/api/validate/constraints klog utils kube-openapi/pkg`
		heavy = `helm.sh/helm/v4/pkg/engine helm.sh/helm/v4/pkg/chart/common sigs.k8s.io/kustomize/api/krusty google.golang.org/grpc
			github.com/google/cel-go github.com/open-policy-agent github.com/kyverno github.com/tektoncd github.com/fluxcd github.com/openshift`
	)
	listing, err := exec.CommandContext(t.Context(), "go", "list", "-deps", ".").Output()
	if err != nil || !strings.Contains(string(listing), "landfall/internal/render/kustomize\n") {
		t.Fatalf("go list: %v\n%s", err, listing)
	}
	for path := range strings.FieldsSeq(string(listing)) {
		allowed := !isUnder(path, heavy)
		if inside, ok := strings.CutPrefix(path, "landfall/internal/"); ok {
			allowed = isUnder(inside, own) || inside == ownAlone
		} else if inside, ok := strings.CutPrefix(path, "k8s.io/"); ok {
			allowed = isUnder(inside, kubernetes)
		}
		if !allowed {
			t.Errorf("landfall-kustomize links %s", path)
		}
	}
}
