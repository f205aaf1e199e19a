package main

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

const kustomizePeer = "kustomize 5.8.1"

// slowTargets are the corpus's slowest and largest targets, with no near-copies.
var slowTargets = []string{
	"kubeflow-manifests/_kustomize/platform",
	"kubeflow-manifests/applications/kserve/kserve",
	"kubeflow-manifests/experimental/ray/kuberay-operator/overlays/kubeflow",
	"argo-cd/manifests/ha/cluster-install-with-hydrator",
	"kubeflow-manifests/applications/training-operator/upstream/overlays/kubeflow",
	"kubeflow-manifests/applications/spark/spark-operator/overlays/kubeflow",
	"infra-deployments/argo-cd-apps/overlays/production-downstream",
	"kubeflow-manifests/applications/trainer/upstream/base/crds",
	"infra-deployments/components/knative-eventing/development",
	"cluster-api-azure/config/capz",
	"tekton-catalog/_kustomize/all",
	"k8s-gitops/kubernetes/apps/overlays/cluster-00",
}

func buildOf(program, dir string, flags ...string) command {
	return command{argv: append([]string{program, "build", dir, "--load-restrictor", "LoadRestrictionsNone"}, flags...)}
}

func (s *session) compareBuilds(title, dir string) (float64, error) {
	return s.compare(title, kustomizePeer, s.commands(buildOf("kustomize", dir)), s.commands(buildOf(s.landfall, dir)))
}

func buildSuite(s *session) error {
	product := 1.0
	for _, target := range slowTargets {
		name, inside, _ := strings.Cut(target, "/")
		repository, err := s.corpus(name)
		if err != nil {
			return err
		}
		ratio, err := s.compareBuilds("`build` "+target, filepath.Join(repository, inside))
		if err != nil {
			return err
		}
		product *= ratio
	}
	fmt.Printf("| geometric mean of those | %s | | %.2fx | | | |\n", kustomizePeer, math.Pow(product, 1/float64(len(slowTargets))))
	return nil
}

// fleet writes a tree of applications, 7 objects each.
func (s *session) fleet(apps int) (string, error) {
	dir := filepath.Join(s.scratch, fmt.Sprint("fleet-", apps))
	if _, err := os.Stat(dir); err == nil {
		return dir, nil
	}
	return dir, s.run(".", filepath.Join(s.shared, "tools", "make-fleet"), dir, strconv.Itoa(apps))
}

func fleetSuite(s *session) error {
	usual, err := s.fleet(572)
	if err != nil {
		return err
	}
	_, err = s.compareBuilds("`build` of a fleet, 4,004 objects", usual)
	return err
}

func startSuite(s *session) error { return s.compareStarts("", s.landfall) }

func (s *session) compareStarts(title, program string) error {
	dir := filepath.Join(s.scratch, "one-object")
	if err := writeTree(dir, map[string]string{"kustomization.yaml": "configMapGenerator: [{name: one}]\n"}); err != nil {
		return err
	}
	const times = 50 // one start is too short to time
	often := func(argv ...string) work {
		return s.commands(slices.Repeat([]command{{argv: argv}}, times)...)
	}
	if _, err := s.compare(title+"`version`, 50 times", kustomizePeer, often("kustomize", "version"), often(program, "version")); err != nil {
		return err
	}
	_, err := s.compare(title+"`build` of one object, 50 times", kustomizePeer, often("kustomize", "build", dir), often(program, "build", dir))
	return err
}
