package check

import (
	"archive/tar"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"landfall/internal/finding"
	"landfall/internal/image"
	"landfall/internal/manifest"
	"landfall/internal/plan"
	"landfall/internal/settings"
	"landfall/internal/source"
)

func tree(t *testing.T, files map[string]string) string {
	t.Helper()
	dir := source.Resolved(t.TempDir())
	for path, text := range files {
		path = filepath.Join(dir, path)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func offline(dir string) *Checker {
	return New(Options{Plan: plan.Options{Dir: dir, Flags: settings.Flags{Offline: true}}})
}

func checked(t *testing.T, checker *Checker, paths ...string) *Result {
	t.Helper()
	result, err := checker.Paths(t.Context(), paths)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

// verdicts gives each finding as "severity rule object in roots".
func verdicts(result *Result) []string {
	var lines []string
	for _, found := range result.Findings {
		words := []string{string(found.Severity), string(found.Rule), found.Object, "in"}
		for _, unit := range found.Units {
			words = append(words, filepath.Base(unit.Path))
		}
		lines = append(lines, strings.Join(words, " "))
	}
	return lines
}

func expect(t *testing.T, result *Result, want ...string) {
	t.Helper()
	if diff := cmp.Diff(want, verdicts(result)); diff != "" {
		t.Error(diff)
	}
}

func pod(name, context string) string {
	return "apiVersion: v1\nkind: Pod\nmetadata: {name: " + name + "}\nspec:\n  containers:\n  - {name: main, image: localhost/app, securityContext: {" + context + "}}\n"
}

const (
	rootForbidden = "runAsUser: 0, runAsNonRoot: true"
	strict        = "{apiVersion: v1, kind: Namespace, metadata: {name: default, labels: {pod-security.kubernetes.io/enforce: baseline}}}\n"
	overlay       = "resources: [../base]\n"
)

func TestARootThatDoesNotBuildStillGrantsWhatItCan(t *testing.T) {
	asAccount := func(name string) string { return pod(name, "runAsUser: 0") + "  serviceAccountName: " + name + "\n" }
	dir := tree(t, map[string]string{
		".landfall.yaml":                  "cluster: openshift-4.20\nnamespace: shop\n",
		"app/pods.yaml":                   asAccount("granted") + "---\n" + asAccount("other"),
		"cluster/kustomization.yaml":      "resources: [rbac, gone.yaml]\n",
		"cluster/rbac/kustomization.yaml": "resources: [grant.yaml]\n",
		"cluster/rbac/grant.yaml": "{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: anyuid}, " +
			"roleRef: {kind: ClusterRole, name: 'system:openshift:scc:anyuid'}, subjects: [{kind: ServiceAccount, name: granted, namespace: shop}]}",
	})
	expect(t, checked(t, offline(dir), dir), "error refused Pod/shop/other in app", "error build-failed  in cluster")
}

func TestArgoCDCreatesTheNamespaceThatASnapshotLacks(t *testing.T) {
	for options, want := range map[string][]string{"[CreateNamespace=true]": nil, "[]": {"error refused Pod/demo/web in app"}} {
		dir := tree(t, map[string]string{
			".git/HEAD": "", ".landfall.yaml": "{cluster: snapshot.yaml, namespace: demo}", "app/pod.yaml": pod("web", ""),
			"snapshot.yaml": "{apiVersion: landfall/v1, kind: Snapshot, platform: kubernetes, kubernetes: '1.34', listed: [Namespace]}",
			"argo/app.yaml": "{apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {name: a}, spec: {source: {repoURL: 'https://git.example/other', path: x}, " +
				"destination: {name: in-cluster, namespace: demo}, syncPolicy: {syncOptions: " + options + "}}}",
		})
		expect(t, checked(t, offline(dir), dir), want...)
	}
}

func TestTheSamePodIsOnePod(t *testing.T) {
	script := func(text string) string {
		return overlay + "generatorOptions: {disableNameSuffixHash: true}\nconfigMapGenerator: [{name: script, literals: [run=" + text + "]}]\n"
	}
	dir := tree(t, map[string]string{
		"base/kustomization.yaml": "resources: [pod.yaml]\n",
		"base/pod.yaml":           pod("web", rootForbidden) + "  initContainers: [{name: init, image: localhost/app, volumeMounts: [{name: s, mountPath: /s}]}]\n  volumes: [{name: s, configMap: {name: script}}]\n",
		"a/kustomization.yaml":    overlay,
		"b/kustomization.yaml":    overlay,
		"c/kustomization.yaml":    script("one"),
		"d/kustomization.yaml":    script("two"),
	})
	result := checked(t, offline(dir), dir)
	var holders []int
	for _, pod := range result.Pods {
		holders = append(holders, len(pod.Units))
	}
	if !slices.Equal(holders, []int{2, 1, 1}) {
		t.Errorf("the pods have %v roots; only a and b mount the same files", holders)
	}
	expect(t, result, "error root-forbidden Pod/default/web in a b c d")
}

func TestOnlySeesEditsAndTheOtherRoots(t *testing.T) {
	dir := tree(t, map[string]string{"app/pod.yaml": pod("web", rootForbidden), "cluster/namespace.yaml": strict})
	checker := offline(dir)
	before := checked(t, checker, dir)
	edited := checker.WithEdits(map[string][]byte{filepath.Join(dir, "app", "pod.yaml"): []byte(pod("web", "privileged: true"))})
	after, err := edited.Only(t.Context(), []string{dir}, func(unit *plan.Unit) bool { return unit.Path == before.Units[0].Path })
	if err != nil {
		t.Fatal(err)
	}
	expect(t, after, "error refused Pod/default/web in app")
	expect(t, before, "error root-forbidden Pod/default/web in app")
}

func TestWithAppliesAcceptances(t *testing.T) {
	dir := tree(t, map[string]string{"app/pod.yaml": pod("web", ""), ".landfall.yaml": "accept: [{rule: port-denied, reason: known}]"})
	result := checked(t, offline(dir), dir)
	result = result.With([]finding.Finding{
		{Rule: finding.PortDenied, Severity: finding.Error, Object: "Pod/default/web"},
		{Rule: finding.WriteDenied, Severity: finding.Error, Object: "Pod/default/web"},
	}, nil)
	expect(t, result, "error write-denied Pod/default/web in app")
	if len(result.Accepted) != 1 {
		t.Errorf("%d findings are accepted, want 1", len(result.Accepted))
	}
}

func TestTheOrderOfObjectsDoesNotMatter(t *testing.T) {
	documents := []string{strict, pod("a", "privileged: true"), pod("b", rootForbidden), pod("c", "")}
	random := rand.New(rand.NewPCG(1, 2))
	for range 10 {
		random.Shuffle(len(documents), func(i, j int) { documents[i], documents[j] = documents[j], documents[i] })
		objects, err := manifest.ReadObjects(manifest.NewSource("all.yaml", []byte(strings.Join(documents, "---\n"))))
		if err != nil {
			t.Fatal(err)
		}
		result, err := offline("").Objects(t.Context(), objects)
		if err != nil {
			t.Fatal(err)
		}
		got := slices.Sorted(slices.Values(verdicts(result)))
		if diff := cmp.Diff([]string{"error refused Pod/default/a in .", "error root-forbidden Pod/default/b in ."}, got); diff != "" {
			t.Error(diff)
		}
	}
}

// Such a chart leaves its fixed user out on OpenShift, where no SCC would admit it.
func TestAChartSeesTheClusterThatIsAssumed(t *testing.T) {
	dir := tree(t, map[string]string{
		"chart/Chart.yaml":         "{apiVersion: v2, name: app, version: 1.0.0}",
		"chart/templates/pod.yaml": pod("web", ` {{ if not (.Capabilities.APIVersions.Has "security.openshift.io/v1") }}runAsUser: 5{{ end }} `),
		"route/route.yaml":         "{apiVersion: route.openshift.io/v1, kind: Route, metadata: {name: web}}",
	})
	result := checked(t, offline(dir), dir)
	expect(t, result)
	if user := result.Pods[0].Processes()[0].User; !user.StandIn {
		t.Errorf("it runs as %v, want a uid of the namespace's range", user)
	}
}

func TestAFileOutsideItsKustomization(t *testing.T) {
	files := map[string]string{
		"repo/.git/HEAD":              "",
		"repo/app/kustomization.yaml": "resources: [../shared/pod.yaml]\n",
		"repo/shared/pod.yaml":        pod("web", rootForbidden),
		"repo/far/kustomization.yaml": "resources: [../../private.yaml]\n",
		"private.yaml":                pod("private", rootForbidden),
	}
	repo := filepath.Join(tree(t, files), "repo")
	expect(t, checked(t, offline(repo), repo), "error build-failed  in far", "error root-forbidden Pod/default/web in app", "warning build-failed  in app")

	for name, text := range map[string]string{
		"repo/flux/app.yaml":  "{apiVersion: kustomize.toolkit.fluxcd.io/v1, kind: Kustomization, metadata: {name: app}, spec: {path: ./app}}",
		"repo/.landfall.yaml": "loadRestrictor: LoadRestrictionsNone",
	} {
		files[name] = text
		repo := filepath.Join(tree(t, files), "repo")
		expect(t, checked(t, offline(repo), repo), "error build-failed  in far", "error root-forbidden Pod/default/web in app")
		expect(t, checked(t, offline(repo), filepath.Join(repo, "app")), "error root-forbidden Pod/default/web in app")
		delete(files, name)
	}

	repo = filepath.Join(tree(t, files), "repo")
	if _, err := offline(repo).Paths(t.Context(), []string{filepath.Join(repo, "app")}); err == nil {
		t.Error("a root that is named, and that kustomize refuses, must be an error")
	}
}

func TestWhatASearchLeavesOut(t *testing.T) {
	dir := tree(t, map[string]string{
		".landfall.yaml":          "ignore: [examples]\npaths: [{match: prod, cluster: clusters/prod.yaml}]",
		"clusters/prod.yaml":      strict,
		"dev/pod.yaml":            pod("web", "privileged: true"),
		"prod/pod.yaml":           pod("web", "privileged: true"),
		"examples/.landfall.yaml": "version: 1",
		"examples/pod.yaml":       pod("example", rootForbidden),
	})
	expect(t, checked(t, offline(dir), dir), "error refused Pod/default/web in prod")
}

func TestATaskFromABundle(t *testing.T) {
	server := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	defer server.Close()
	host := strings.TrimPrefix(server.URL, "http://")
	task := "{apiVersion: tekton.dev/v1, kind: Task, metadata: {name: build}, spec: {steps: [{name: compile, image: '" + host + "/bundle:1'}]}}"
	var archive bytes.Buffer
	writer := tar.NewWriter(&archive)
	err := writer.WriteHeader(&tar.Header{Name: "build", Size: int64(len(task))})
	_, writeErr := writer.Write([]byte(task))
	err = errors.Join(err, writeErr, writer.Close())
	bundle, appendErr := mutate.Append(empty.Image, mutate.Addendum{
		Layer:       static.NewLayer(archive.Bytes(), types.OCIUncompressedLayer),
		Annotations: map[string]string{"dev.tekton.image.kind": "task", "dev.tekton.image.name": "build"},
	})
	tag, tagErr := name.NewTag(host + "/bundle:1")
	if err := errors.Join(err, appendErr, tagErr, remote.Write(tag, bundle)); err != nil {
		t.Fatal(err)
	}
	dir := tree(t, map[string]string{"run.yaml": `apiVersion: tekton.dev/v1
kind: TaskRun
metadata: {name: run}
spec:
  taskRef:
    resolver: bundles
    params: [{name: bundle, value: "` + tag.String() + `"}, {name: name, value: build}, {name: kind, value: task}]
`})
	result := checked(t, New(Options{Plan: plan.Options{Dir: dir}, StopAfter: Processes, Images: image.Options{Keychain: authn.NewMultiKeychain()}}), dir)
	if len(result.Pods) != 1 || result.Pods[0].Processes()[0].Container.OwnName != "compile" {
		t.Errorf("want the bundle's one step; unchecked: %v", result.Unchecked)
	}
}

func TestArgoCDCreatesABarePod(t *testing.T) {
	files := map[string]string{
		".git/HEAD":      "",
		".landfall.yaml": "cluster: openshift-4.20",
		"app/pod.yaml":   pod("web", "runAsUser: 0"),
		"argo/app.yaml": "{apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {name: app, namespace: openshift-gitops}, " +
			"spec: {source: {path: app}, destination: {namespace: shop}}}",
	}
	app := filepath.Join(tree(t, files), "app")
	if creator := checked(t, offline(app), app).Pods[0].Workload.Requester; creator.Deployer.Name() != "app" {
		t.Errorf("the pod is created by %s", creator.User)
	}
}

func TestAnInterruptedCheckHasNoResult(t *testing.T) {
	dir := tree(t, map[string]string{"pod.yaml": pod("web", rootForbidden)})
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if result, err := offline(dir).Paths(ctx, []string{dir}); result != nil || !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, %v", result, err)
	}
}

func TestADeployersPatchesAndImagesAreApplied(t *testing.T) {
	const cure = `[{target: {kind: Pod}, patch: '[{"op": "replace", "path": "/spec/containers/0/securityContext/runAsUser", "value": 1000}]'}]`
	flux := func(name, spec string) string {
		return "{apiVersion: kustomize.toolkit.fluxcd.io/v1, kind: Kustomization, metadata: {name: " + name + "}, spec: {path: ./app, " + spec + "}}"
	}
	argo := "{apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {name: app}, spec: {source: {path: app, kustomize: {%s}}}}"
	set := "{apiVersion: argoproj.io/v1alpha1, kind: ApplicationSet, metadata: {name: apps}, spec: {generators: [{%s}], template: {spec: {%s}}}}"
	for deployers, want := range map[string]string{
		flux("a", "patches: "+cure): "default localhost/app 1000",
		flux("a", "patches: "+cure) + "\n---\n" + flux("b", "images: [{name: localhost/app, newTag: v2}]"): "default localhost/app 1000, default localhost/app:v2 0",
		flux("a", "patches: [{patch: '{apiVersion: v1, kind: Pod, metadata: {name: elsewhere}}'}]"):        "build-failed",
		flux("a", "components: [../extra]"):                                                                                                             "build-failed",
		fmt.Sprintf(argo, "images: ['localhost/app=localhost:5000/shop:1.2'], patches: "+cure):                                                          "default localhost:5000/shop:1.2 1000",
		fmt.Sprintf(argo, "images: ['localhost/app:v3']"):                                                                                               "default localhost/app:v3 0",
		fmt.Sprintf(set, "list: {elements: [{tag: v4}]}", "source: {path: app, kustomize: {images: ['localhost/app:{{tag}}']}}"):                        "default localhost/app:v4 0",
		fmt.Sprintf(set, "git: {directories: [{path: '*'}]}", "source: {path: '{{path}}'}, destination: {namespace: '{{path.basename}}'}"):              "app localhost/app 0",
		fmt.Sprintf(set, "git: {directories: [{path: '*'}, {path: app, exclude: true}]}", "source: {path: '{{path}}'}, destination: {namespace: shop}"): "default localhost/app 0",
	} {
		dir := tree(t, map[string]string{
			".git/HEAD": "", "cluster/deployers.yaml": deployers,
			"app/kustomization.yaml": "resources: [pod.yaml]", "app/pod.yaml": pod("web", rootForbidden),
		})
		result := checked(t, offline(dir), filepath.Join(dir, "app"))
		var got []string
		for _, pod := range result.Pods {
			process := pod.Processes()[0]
			got = append(got, fmt.Sprint(pod.Verdict.Pod.Namespace, " ", process.Spec.Image, " ", process.User.Value))
		}
		if slices.ContainsFunc(result.Findings, func(found Finding) bool { return found.Rule == finding.BuildFailed }) {
			got = append(got, "build-failed")
		}
		if strings.Join(got, ", ") != want {
			t.Errorf("%s\ngave %q, want %q", deployers, got, want)
		}
	}
}

// Without its policy, such a chart's pod would be refused.
func TestAChartSeesTheKindOfPolicyThatIsServed(t *testing.T) {
	for profile, api := range map[string]string{
		"kubernetes-1.24": "policy/v1beta1/PodSecurityPolicy",
		"openshift-4.20":  "security.openshift.io/v1/SecurityContextConstraints",
	} {
		files := map[string]string{
			"Chart.yaml":            "{apiVersion: v2, name: app, version: 1.0.0}",
			"templates/policy.yaml": `{{ if .Capabilities.APIVersions.Has "` + api + `" }}{apiVersion: v1, kind: ConfigMap, metadata: {name: policy}}{{ end }}`,
			"templates/pod.yaml":    pod("web", ""),
		}
		for cluster, want := range map[string]int{profile: 2, "kubernetes-1.34": 1} {
			files[".landfall.yaml"] = "cluster: " + cluster
			dir := tree(t, files)
			if got := len(checked(t, offline(dir), dir).Units[0].Objects); got != want {
				t.Errorf("a chart that asks %s for %s gives %d objects, want %d", cluster, api, got, want)
			}
		}
	}
}

func TestADeployerWritesIntoTheRootsKustomization(t *testing.T) {
	const own = "{resources: [pod.yaml], namePrefix: prod-, namespace: shop, images: [{name: localhost/app, newName: localhost/shop, newTag: v1}]}"
	for additions, want := range map[string]string{
		`patches: [{target: {name: web}, patch: '[{"op": "replace", "path": "/spec/containers/0/securityContext/runAsUser", "value": 7}]'}]`:            "localhost/shop:v1 7",
		`patches: [{patch: '{apiVersion: v1, kind: Pod, metadata: {name: web}, spec: {containers: [{name: main, securityContext: {runAsUser: 8}}]}}'}]`: "localhost/shop:v1 8",
		`images: ['localhost/app=localhost/other:v2']`: "localhost/other:v2 0",
		`images: ['localhost/app=*:v3']`:               "localhost/shop:v3 0",
	} {
		dir := tree(t, map[string]string{
			".git/HEAD": "", "app/kustomization.yaml": own, "app/pod.yaml": pod("web", rootForbidden),
			"cluster/app.yaml": "{apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {name: app}, spec: {source: {path: app, kustomize: {" + additions + "}}}}",
		})
		process := checked(t, offline(dir), filepath.Join(dir, "app")).Pods[0].Processes()[0]
		if got := fmt.Sprint(process.Spec.Image, " ", process.User.Value); got != want {
			t.Errorf("%s\ngave %q, want %q", additions, got, want)
		}
	}
}
