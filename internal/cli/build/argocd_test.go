package build

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"landfall/internal/manifest"
	"landfall/internal/testenv"
)

// patchedRepoServer returns the repo server's pod, from Argo CD's own manifests under one of the example's components.
func patchedRepoServer(t *testing.T, component string) *manifest.Node {
	t.Helper()
	dir := checkoutOf(t, "-- kustomization.yaml --\n{resources: [argocd], components: [component]}\n")
	for name, target := range map[string]string{
		"argocd":    filepath.Join(testenv.Corpus(t, "argo-cd"), "manifests", "base"),
		"component": testenv.Repository("examples", "argocd-sops", "repo-server", component),
	} {
		if err := os.Symlink(target, filepath.Join(dir, name)); err != nil {
			t.Fatal(err)
		}
	}
	theirs, ours := kustomizePrograms(t)
	answer := ours("build", dir)
	requireSameAnswer(t, component, theirs("build", dir), answer)
	objects, err := manifest.ReadObjects(manifest.NewSource(component, []byte(answer.Stdout)))
	found := slices.IndexFunc(objects, func(o manifest.Object) bool { return o.Kind() == "Deployment" && o.Name() == "argocd-repo-server" })
	if found < 0 {
		t.Fatalf("no repo server: %v %s", err, answer.stderr)
	}
	return objects[found].Get("spec", "template", "spec")
}

func TestRepoServerExamplesMountWhatExists(t *testing.T) {
	for _, component := range []string{"drop-in", "sidecar"} {
		pod := patchedRepoServer(t, component)
		if containers := pod.Get("containers"); containers.Get("0", "name").String() != "argocd-repo-server" || containers.Get("0", "image") == nil {
			t.Errorf("%s: the first container is %s", component, containers.Index(0).JSON())
		}
		for _, container := range slices.Concat(pod.Get("initContainers").Items(), pod.Get("containers").Items()) {
			for _, mount := range container.Get("volumeMounts").Items() {
				if !slices.ContainsFunc(pod.Get("volumes").Items(), func(v *manifest.Node) bool { return v.Get("name").Equal(mount.Get("name")) }) {
					t.Errorf("%s: no volume for %s", component, mount.JSON())
				}
			}
		}
	}
}

func TestHelmValuesSayWhatTheComponentDoes(t *testing.T) {
	source, err := manifest.ReadFile(testenv.Repository("examples", "argocd-sops", "repo-server", "helm-values.yaml"))
	if err != nil {
		t.Fatal(err)
	}
	documents, err := manifest.Parse(source)
	if err != nil {
		t.Fatal(err)
	}
	pod := patchedRepoServer(t, "drop-in")
	for _, path := range []string{"initContainers", "volumes", "containers.0.env", "containers.0.volumeMounts"} {
		steps := strings.Split(path, ".")
		if given := documents[0].Get("repoServer", steps[len(steps)-1], "0"); !slices.ContainsFunc(pod.Get(steps...).Items(), given.Equal) {
			t.Errorf("%s lacks %s", path, given.JSON())
		}
	}
}
