package kustomize

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"
)

// The generated trees are too small for akinTo's index. Here a dozen overlays share a base, and some lack what it names.
func TestReferencesAmongManyOverlaysAgreeWithTheLibrary(t *testing.T) {
	const pod = "{apiVersion: v1, kind: Pod, metadata: {name: app}, spec: {serviceAccountName: app, imagePullSecrets: [{name: app}]}}"
	built := 0
	for seed := range uint64(40) {
		random := rand.New(rand.NewPCG(seed, 2))
		pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
		files := tree{
			"pod/kustomization.yaml": "resources: [pod.yaml]", "pod/pod.yaml": pod,
			"both/kustomization.yaml": "resources: [../pod, account.yaml]", "both/account.yaml": "{apiVersion: v1, kind: ServiceAccount, metadata: {name: app}}",
			"secret/kustomization.yaml": "namePrefix: lone-\nsecretGenerator: [{name: app}]",
		}
		overlays := []string{"../secret"}
		for i := range 16 {
			own := fmt.Sprintf("%s: x%dx\n", pick("namePrefix", "namePrefix", "nameSuffix"), i)
			files[fmt.Sprint("inner", i, "/kustomization.yaml")] = own + "resources: [../" + pick("pod", "both", "both") + "]"
			files[fmt.Sprint("outer", i, "/kustomization.yaml")] = pick("", "namePrefix: a-\n", "nameSuffix: -b\n") + fmt.Sprintf("resources: [../inner%d]", i)
			overlays = append(overlays, fmt.Sprint("../outer", i))
		}
		files["top/kustomization.yaml"] = pick("", "namePrefix: top-\n", "namespace: top\n") + "resources: [" + strings.Join(overlays, ", ") + "]"
		if _, ok := agree(t, Options{}, filepath.Join(files.write(t), "top"), files); ok {
			built++
		}
	}
	if built < 20 {
		t.Errorf("only %d trees build", built)
	}
}
