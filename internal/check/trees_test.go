package check_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/client-go/rest"

	"landfall/internal/check"
	"landfall/internal/cluster/kube"
	"landfall/internal/deploy"
	"landfall/internal/manifest"
	"landfall/internal/plan"
	"landfall/internal/render"
	"landfall/internal/settings"
	"landfall/internal/source"
	"landfall/internal/testenv"
)

// A repository is files by path. A text "-> PATH" is a link.
type repository map[string]string

func (r repository) write(t *testing.T) string {
	t.Helper()
	r[".git/HEAD"] = ""
	return testenv.Write(t, source.Resolved(t.TempDir()), r)
}

func checkIn(t *testing.T, dir, path string) *check.Result {
	t.Helper()
	checker := check.New(check.Options{Plan: plan.Options{Dir: dir, Flags: settings.Flags{Offline: true}}})
	result, err := checker.Paths(t.Context(), []string{filepath.Join(dir, path)})
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func podWith(name, context string) string {
	return "apiVersion: v1\nkind: Pod\nmetadata: {name: " + name + "}\nspec:\n  containers:\n  - {name: c, image: app, securityContext: {" + context + "}}\n"
}

func namespaceAt(name, level string) string {
	return "{apiVersion: v1, kind: Namespace, metadata: {name: " + name + ", labels: {pod-security.kubernetes.io/enforce: " + level + "}}}\n"
}

func application(name, cluster, namespace, source string) string {
	return fmt.Sprintf("---\n{apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {name: %s}, spec: {destination: {name: %s, namespace: %s}, source: %s}}\n",
		name, cluster, namespace, source)
}

func fluxKustomization(name, spec string) string {
	return "---\n{apiVersion: kustomize.toolkit.fluxcd.io/v1, kind: Kustomization, metadata: {name: " + name + ", namespace: flux-system}, " +
		"spec: {interval: 1m, prune: true, sourceRef: {kind: GitRepository, name: flux-system}, " + spec + "}}\n"
}

// generated returns a repository, and its folders that can be deployed. Its deployers change none of their objects.
func generated(random *rand.Rand) (files repository, apps []string) {
	pick := func(texts ...string) string { return texts[random.IntN(len(texts))] }
	object := func(name string) string {
		if random.IntN(4) == 0 {
			return namespaceAt(pick("one", "two"), pick("restricted", "baseline", "baseline"))
		}
		return podWith(name+", namespace: "+pick("one", "two"), pick("runAsUser: 1000", "runAsUser: 0, runAsNonRoot: true", "privileged: true", "runAsUser: 1, runAsNonRoot: true, <<: {runAsUser: 0}"))
	}
	files = repository{"base/kustomization.yaml": "resources: [pod.yaml]", "base/pod.yaml": podWith("base", pick("runAsUser: 0", "privileged: true"))}
	for i := range 3 + random.IntN(4) {
		name := fmt.Sprint("app", i)
		dir, own := "apps/"+name, object(name)
		apps = append(apps, dir)
		switch random.IntN(3) {
		case 0:
			files[dir+"/own."+pick("yaml", "yml")] = pick("", "\ufeff", "---\n# more\n---\n") + strings.ReplaceAll(own, "\n", pick("\n", "\r\n"))
			files[dir+"/more.yaml"] = podWith(name+"-more, namespace: one", "runAsUser: 1000")
		case 1:
			files[dir+"/own.yaml"] = own
			files[dir+"/kustomization.yaml"] = fmt.Sprintf("{resources: [own.yaml, ../../base], namePrefix: %s-, namespace: %s}", name, pick("one", "two"))
		default:
			files[dir+"/Chart.yaml"], files[dir+"/values.yaml"] = "{apiVersion: v2, name: "+name+", version: 1.0.0}", "image: app"
			files[dir+"/templates/own.yaml"] = strings.ReplaceAll(own, "image: app", "image: {{ .Values.image }}")
		}
	}
	usesFlux := false
	for _, cluster := range []string{"dev", "prod", "edge"}[:random.IntN(4)] {
		isFlux := random.IntN(2) == 0
		if isFlux {
			usesFlux = true
			files["clusters/"+cluster+"/sync.yaml"] = fluxKustomization("flux-system", "path: ./clusters/"+cluster)
		}
		for _, dir := range apps {
			name := filepath.Base(dir)
			switch {
			case random.IntN(2) == 0:
			case !isFlux:
				files["argo/"+cluster+".yaml"] += application(cluster+"-"+name, cluster, "one", "{path: "+dir+"}")
			case files[dir+"/Chart.yaml"] != "":
				files["clusters/"+cluster+"/apps.yaml"] += "---\n{apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease, metadata: {name: " + name + ", namespace: flux-system}, " +
					"spec: {interval: 1m, chart: {spec: {chart: ./" + dir + ", sourceRef: {kind: GitRepository, name: flux-system}}}}}\n"
			default:
				files["clusters/"+cluster+"/apps.yaml"] += fluxKustomization(name, "path: ./"+dir)
			}
		}
	}
	if usesFlux { // it reads plain files through kustomize, in which a merge key never wins over a field
		for name, text := range files {
			files[name] = strings.ReplaceAll(text, ", <<: {runAsUser: 0}", "")
		}
	}
	return files, apps
}

// contentsOf leaves out metadata but for the name, since Flux labels what it applies.
func contentsOf(objects []manifest.Object) (texts []string) {
	for _, object := range objects {
		texts = append(texts, fmt.Sprint(object.Ref(), object.Without("metadata").Value()))
	}
	slices.Sort(texts)
	return texts
}

// findingsOf returns those of the units that are made of a folder, and that lie under a path.
func findingsOf(result *check.Result, folder, under string) (texts []string) {
	for _, found := range result.Findings {
		for _, unit := range found.Units {
			if unit.Recipe.Path == folder && source.Within(under, found.At.File()) {
				texts = append(texts, fmt.Sprintln(unit.Cluster.Name, found.Severity, found.Rule, found.At.File(), found.At.Line))
			}
		}
	}
	slices.Sort(texts)
	return slices.Compact(texts)
}

// emptyCluster has a version, for charts to ask, and no kinds.
func emptyCluster(t *testing.T) *kube.Client {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.Contains(r.URL.Path, "/namespaces/") {
			http.NotFound(w, r)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, `{"gitVersion": "v1.34.0"}`)
	}))
	t.Cleanup(server.Close)
	client, err := kube.New(&rest.Config{Host: server.URL})
	if err != nil {
		t.Fatal(err)
	}
	return client
}

func builtAndApplied(t *testing.T, client *kube.Client, path string) (built, applied []string) {
	t.Helper()
	planner := plan.New(plan.Options{})
	recipe, err := planner.Root(t.Context(), path)
	if err != nil {
		t.Fatal(err)
	}
	result, buildErr := planner.Renderer().Render(t.Context(), recipe)
	var options render.Options
	options.Options = options.WithDefaults()
	input, _, applyErr := deploy.Render(t.Context(), client, options, []string{path})
	if err := errors.Join(buildErr, applyErr); err != nil {
		t.Fatal(err)
	}
	return contentsOf(result.Objects), contentsOf(input.Objects)
}

func TestCommandsAndPathsAgreeOnGeneratedTrees(t *testing.T) {
	client, compared := emptyCluster(t), 0
	for seed := range uint64(25) {
		files, apps := generated(rand.New(rand.NewPCG(seed, 15)))
		dir := files.write(t)
		whole := checkIn(t, dir, ".")
		for _, app := range apps {
			folder := filepath.Join(dir, app)
			same := func(what string, want, got []string) {
				if diff := cmp.Diff(want, got); diff != "" {
					t.Errorf("seed %d, %s: %s:\n%s", seed, app, what, diff)
				}
			}
			built, applied := builtAndApplied(t, client, folder)
			same("build and apply", built, applied)
			units := slices.DeleteFunc(slices.Clone(whole.Units), func(unit *plan.Unit) bool { return unit.Recipe.Path != folder })
			if len(units) == 0 {
				t.Errorf("seed %d: %s is not checked", seed, app)
			}
			for _, unit := range units {
				same("build and check", built, contentsOf(unit.Judged))
			}
			want := findingsOf(whole, folder, dir)
			compared += len(want)
			same("the tree and the folder", want, findingsOf(checkIn(t, dir, app), folder, dir))
			if one := app + "/more.yaml"; files[one] != "" {
				verdicts := func(result *check.Result) (texts []string) {
					for _, unit := range result.Units {
						texts = append(texts, findingsOf(result, unit.Recipe.Path, filepath.Join(dir, one))...)
					}
					slices.Sort(texts)
					return slices.Compact(texts)
				}
				same("the tree and one file", verdicts(whole), verdicts(checkIn(t, dir, one)))
			}
		}
	}
	if compared < 50 {
		t.Errorf("the trees have only %d findings to compare", compared)
	}
}

func TestVerdictsOnWholeTrees(t *testing.T) {
	plain, broken := podWith("web", "runAsUser: 1000"), podWith("web", "runAsUser: 0, runAsNonRoot: true")
	const configMap = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: c}\n"
	beside := func(text string) repository {
		return repository{"app/a.yaml": configMap, "app/p.yaml": text, ".shared/p.yaml": broken}
	}
	deployed := func(cluster, source string) repository {
		return repository{
			"web/pod.yaml": plain, "web/kustomization.yaml": "resources: [pod.yaml]", "ns/ns.yaml": namespaceAt("shop", "restricted"),
			"argo/apps.yaml": application("web", cluster, "shop", source) + application("ns", "prod", "shop", "{path: ns}"),
		}
	}
	managed := deployed("dev", "{path: web}, syncPolicy: {syncOptions: [CreateNamespace=true], managedNamespaceMetadata: {labels: {pod-security.kubernetes.io/enforce: restricted}}}")
	both := deployed("dev", "{path: web}")
	both["dev/ns.yaml"], both["argo/more.yaml"] = namespaceAt("shop", "baseline"), application("dev", "dev", "shop", "{path: dev}")+application("web2", "prod", "shop", "{path: web}")
	for _, c := range []struct {
		name, path string
		files      repository
		want       string
	}{
		{"a Namespace of its cluster", "web", deployed("prod", "{path: web}"), "refused in prod"},
		{"a Namespace of another cluster", ".", deployed("dev", "{path: web}"), ""},
		{"a Namespace in each cluster", ".", both, "refused in prod"},
		{"a Namespace that Argo CD labels", ".", managed, "refused in dev"},
		{"the hydrator's source", ".", deployed("prod", "null, sourceHydrator: {drySource: {path: web}}"), "refused in prod"},
		{"a Namespace outside the path", "apps/prod", repository{
			"apps/prod/pod.yaml": plain, "apps/prod/kustomization.yaml": "{resources: [pod.yaml], namespace: shop}",
			"platform/prod/ns.yaml": namespaceAt("shop", "restricted"), "platform/prod/kustomization.yaml": "resources: [ns.yaml]",
		}, "refused in "},
		{"a Namespace beside a named file", "prod/pod.yaml", repository{
			"prod/pod.yaml": podWith("web, namespace: shop", ""), "prod/ns.yaml": namespaceAt("shop", "restricted"), "dev/ns.yaml": namespaceAt("shop", "baseline"),
		}, "refused in "},
		{"a merge key after the field", "app", beside(podWith("web", "runAsNonRoot: true, runAsUser: 1000, <<: {runAsUser: 0}")), "root-forbidden in "},
		{"a link to a hidden folder", "app", beside("-> ../.shared/p.yaml"), "root-forbidden in "},
		{"a slip in apiVersion", "app", beside(strings.Replace(plain, "apiVersion", "apiversion", 1)), "build-failed in "},
		{"a slip in kind", "app", beside(strings.Replace(plain, "kind", "Kind", 1)), "build-failed in "},
		{"no separator", "app", beside(plain + "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: d}\n"), "silent-loss in "},
		{"bad indentation, and braces in a comment", "app", beside(plain + " a: b # {{ $labels.x }}\n"), "build-failed in "},
		{"bad indentation, and braces in a string", "app", beside(plain + " a: \"{{ $labels.x }}\"\n"), "build-failed in "},
		{"a stream of JSON objects", "app", repository{"app/p.json": `{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}}` + "\n" +
			`{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "b"}, "spec": {"containers": [{"name": "c", "image": "app", "securityContext": {"runAsUser": 0, "runAsNonRoot": true}}]}}`,
		}, "root-forbidden in "},
		{"a resource in UTF-16", "app", repository{
			"app/kustomization.yaml": "resources: [a.yaml]",
			"app/a.yaml":             "\xff\xfe" + strings.Join(strings.Split(configMap+"---\n"+strings.Replace(configMap, "name: c", "name: d", 1), ""), "\x00") + "\x00",
		}, "silent-loss in "},
		{"two faults of one root", ".", repository{"app/kustomization.yaml": "resources: [gone.yaml, a.yaml]", "app/a.yaml": configMap + "data: ["}, "build-failed in , build-failed in "},
		{"a wrapped chart with no values", ".", repository{
			"app/kustomization.yaml": "helmCharts: [{name: c, releaseName: r, valuesInline: {pw: x}}]", "app/charts/c/Chart.yaml": "{apiVersion: v2, name: c, version: 1.0.0}",
			"app/charts/c/templates/a.yaml": broken,
		}, "root-forbidden in , build-failed in "},
	} {
		var got []string
		for _, found := range checkIn(t, c.files.write(t), c.path).Findings {
			for _, unit := range found.Units {
				got = append(got, fmt.Sprintf("%s in %s", found.Rule, unit.Cluster.Name))
			}
		}
		if strings.Join(got, ", ") != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

func TestABlockAtTheEndOfAFileKeepsKubectlsNewline(t *testing.T) {
	dir := repository{"app/s.yaml": "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: c}\ndata:\n  key: |\n    abc"}.write(t)
	built, applied := builtAndApplied(t, emptyCluster(t), filepath.Join(dir, "app"))
	for _, text := range slices.Concat(built, applied, contentsOf(checkIn(t, dir, "app").Units[0].Judged)) {
		if !strings.Contains(text, "key:abc\n]") {
			t.Errorf("got %q", text)
		}
	}
}
