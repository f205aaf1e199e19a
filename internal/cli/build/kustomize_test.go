package build

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/txtar"
	"mvdan.cc/sh/v3/shell"

	"landfall/internal/cli/console"
	"landfall/internal/testenv"
)

// A kustomizeAnswer is what one call gave.
type kustomizeAnswer struct {
	Status int
	Stdout string
	stderr string
}

// A kustomizeProgram is called in the current folder.
type kustomizeProgram func(args ...string) kustomizeAnswer

// kustomizePrograms returns the real kustomize, and landfall under its name.
func kustomizePrograms(t *testing.T) (theirs, ours kustomizeProgram) {
	t.Helper()
	kustomize := testenv.Tool(t, "kustomize")
	t.Setenv("PATH", filepath.Dir(testenv.Tool(t, "helm"))+string(filepath.ListSeparator)+os.Getenv("PATH"))
	t.Setenv("LANDFALL_CACHE", t.TempDir())
	theirs = func(args ...string) kustomizeAnswer {
		var stdout, stderr bytes.Buffer
		command := exec.CommandContext(t.Context(), kustomize, args...)
		command.Stdout, command.Stderr = &stdout, &stderr
		_ = command.Run() // the status says it all
		return kustomizeAnswer{command.ProcessState.ExitCode(), stdout.String(), stderr.String()}
	}
	ours = func(args ...string) kustomizeAnswer {
		var stdout, stderr bytes.Buffer
		status := console.Program(Kustomize).Run(t.Context(), append([]string{"kustomize"}, args...), nil, &stdout, &stderr)
		return kustomizeAnswer{status, stdout.String(), stderr.String()}
	}
	return theirs, ours
}

func checkoutOf(t *testing.T, archive string) string {
	t.Helper()
	dir := t.TempDir()
	if err := txtar.Write(txtar.Parse([]byte(archive)), dir); err != nil {
		t.Fatal(err)
	}
	return dir
}

func requireSameAnswer(t *testing.T, what string, theirs, ours kustomizeAnswer) {
	t.Helper()
	if ours.Status != 0 && theirs.Status != 0 {
		theirs.Stdout = "" // it may print its usage
	}
	if diff := cmp.Diff([]any{theirs.Status, theirs.Stdout}, []any{ours.Status, ours.Stdout}); diff != "" {
		t.Fatalf("%s (-kustomize +landfall):\n%s\nkustomize said: %s\nlandfall said: %s", what, diff, theirs.stderr, ours.stderr)
	}
}

// replayEdits makes each call in both folders, and compares the files after it. A call that starts with "!" must fail.
func replayEdits(t *testing.T, theirDir, ourDir, calls string) {
	t.Helper()
	theirs, ours := kustomizePrograms(t)
	for line := range strings.Lines(strings.TrimSpace(calls)) {
		call, mustFail := strings.CutPrefix(strings.TrimSpace(line), "! ")
		args, err := shell.Fields(call, nil)
		if err != nil {
			t.Fatal(err)
		}
		in := func(dir string, program kustomizeProgram) kustomizeAnswer {
			t.Chdir(dir)
			answer := program(args...)
			text, _ := os.ReadFile("kustomization.yaml")
			answer.Stdout = string(text)
			return answer
		}
		want, got := in(theirDir, theirs), in(ourDir, ours)
		if diff := cmp.Diff(want.Stdout, got.Stdout); diff != "" || want.Status != got.Status || (got.Status != 0) != mustFail {
			t.Fatalf("%s: status %d, kustomize's %d (-kustomize +landfall):\n%s\n%s%s", call, got.Status, want.Status, diff, want.stderr, got.stderr)
		}
	}
}

const argoRepository = `-- app/kustomization.yaml --
# the application
bases:
  - ../base

images:
  # pinned by CI
  - {name: web, newName: example.com/web, newTag: "1"}
  - {name: a, newName: b, digest: "sha256:00"}
Namespace: old
patches:
- target: {kind: Deployment}
  patch: |
    - {op: add, path: /spec/paused, value: true}
-- base/kustomization.yaml --
resources: [web.yaml]
helmCharts:
- {name: info, releaseName: r, valuesInline: {count: 1000000, flag: yes}}
-- base/web.yaml --
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec: {template: {spec: {containers: [{name: web, image: web}]}}}
-- base/charts/info/Chart.yaml --
{apiVersion: v2, name: info, version: 1.0.0}
-- base/charts/info/values.yaml --
count: 1
-- base/charts/info/templates/info.yaml --
apiVersion: v1
kind: ConfigMap
metadata: {name: info, namespace: {{ .Release.Namespace }}}
data:
  info: {{ list .Capabilities.KubeVersion.Version (.Capabilities.APIVersions.Has "x/v1/Y") .Values | toJson | quote }}
-- extra/kustomization.yaml --
{kind: Component, configMapGenerator: [{name: extra, literals: [a=b]}]}
`

// The calls are those of Argo CD's util/kustomize, in its order.
func TestArgoCDReplay(t *testing.T) {
	theirs, ours := kustomizePrograms(t)
	firstNumber := regexp.MustCompile(`v?\d+(\.\d+)?(\.\d+)?`)
	if want, got := firstNumber.FindString(theirs("version", "--short").Stdout), firstNumber.FindString(ours("version", "--short").Stdout); got != want {
		t.Errorf("Argo CD would read the version %q, not %q", got, want)
	}
	requireSameAnswer(t, "version", theirs("version"), ours("version"))

	theirRoot, ourRoot := checkoutOf(t, argoRepository), checkoutOf(t, argoRepository)
	replayEdits(t, filepath.Join(theirRoot, "app"), filepath.Join(ourRoot, "app"), `
		edit set nameprefix -- pre-
		edit set namesuffix -- -post
		edit set image 'web=*:2' a:2 localhost:5000/c=d@sha256:11
		edit set replicas web=3
		edit add label team:a 'quoted:"1"' url:a:b
		! edit add label team:b
		edit add label --force team:b
		edit add label --without-selector tier:x
		edit add label --force --without-selector --include-templates tier:true
		! edit add label --include-templates a:b
		edit add annotation --force note:a,b empty
		edit set namespace -- prod
		edit add component ../extra
		edit add component ../extra
		! edit add component ../absent`)

	// Applications build at the same time in one checkout, and again without the cluster's flags.
	options := strings.Fields("--enable-alpha-plugins --enable-exec --enable-helm --load-restrictor LoadRestrictionsNone")
	cluster := strings.Fields("--helm-kube-version 1.31 --helm-api-versions x/v1 --helm-api-versions x/v1/Y")
	builds := [][]string{append([]string{"app"}, options...), append(append([]string{"app"}, options...), cluster...), {"base", "--enable-helm"}, {"base"}}
	answers := map[string][]kustomizeAnswer{}
	for root, program := range map[string]kustomizeProgram{theirRoot: theirs, ourRoot: ours} {
		t.Chdir(root)
		answers[root] = make([]kustomizeAnswer, 2*len(builds))
		var running sync.WaitGroup
		for i := range answers[root] {
			build := builds[i%len(builds)]
			running.Go(func() {
				answers[root][i] = program(append([]string{"build", filepath.Join(root, build[0])}, build[1:]...)...)
			})
		}
		running.Wait()
	}
	for i, want := range answers[theirRoot] {
		build := builds[i%len(builds)]
		requireSameAnswer(t, strings.Join(build, " "), want, answers[ourRoot][i])
		if (want.Status == 0) != (len(build) > 1) {
			t.Errorf("%v: status %d: %s", build, want.Status, want.stderr)
		}
	}
}

func TestEditsOfScripts(t *testing.T) {
	const object = "{apiVersion: v1, kind: Pod, metadata: {name: p}}\n"
	const files = "-- a.yaml --\n" + object + "-- b.yaml --\n" + object + "-- notes.txt --\nwords\n-- x.env --\nA=1\n" +
		"-- deep/c.yaml --\n" + object + "-- base/kustomization.yaml --\nresources: []\n"
	replayEdits(t, checkoutOf(t, files), checkoutOf(t, files), `
		! edit set namespace a
		create --autodetect --recursive --namespace n --labels a:b,c:d
		! create
		edit remove resource '*.yaml' base
		edit add resource '*.yaml'
		edit add resource --no-verify later.yaml
		! edit add resource absent.yaml
		edit add base base
		! edit set image plain
		edit set image example.com:5000/web:1.10 'other=new:*@sha256:1'
		! edit set replicas web=many
		edit set replicas web=0 api=2
		edit set label a:z
		edit set annotation example.com/a:1
		edit remove label a,c
		! edit remove annotation absent
		edit remove annotation -i absent
		edit add configmap settings --from-literal a=b=c --from-file 'text=*.txt' --behavior merge
		! edit add configmap settings --from-literal a=again
		edit add configmap settings --from-file a.yaml --disableNameSuffixHash
		edit add secret keys --from-env-file x.env --namespace n
		edit add secret tls --from-literal k=v --type kubernetes.io/tls
		edit set secret tls --from-literal k=w --new-namespace m
		! edit set secret keys --namespace n --from-literal absent=1
		edit remove secret keys --namespace n
		edit add patch --path a.yaml --kind Pod --label-selector a=b
		edit add patch --path a.yaml --kind Pod --label-selector a=b
		edit add patch --patch '[]' --name p
		edit remove patch --path a.yaml --kind Pod --label-selector a=b
		! edit add patch
		edit add transformer b.yaml
		edit add generator a.yaml
		edit remove transformer b.yaml
		edit add buildmetadata originAnnotations
		edit set buildmetadata managedByLabel
		edit remove buildmetadata managedByLabel
		edit set namespace ''`)
}

// Where kustomize loses something, landfall does not.
func TestEditKeepsWhatWasThere(t *testing.T) {
	const head = "apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization\n"
	for before, after := range map[string]string{
		"\ufeff" + strings.ReplaceAll(head+"\nnamespace: a\n", "\n", "\r\n"):           "\ufeff" + strings.ReplaceAll(head+"\nnamespace: b\n", "\n", "\r\n"),
		head + "namespace: a\n# the end":                                               head + "namespace: b\n# the end\n",
		head + "patches:\n      - patch: |\n          []\n      # why\nnamespace: a\n": head + "patches:\n- patch: |\n    []\n# why\nnamespace: b\n",
		strings.ReplaceAll("# top\n"+head, "\n", "\r"):                                 strings.ReplaceAll("# top\n"+head+"namespace: b\n", "\n", "\r"),
		head + "namespase: a\n":                                                        "",
		head + "images: [{name: web, newTag: 1.10}]\n":                                 "",
		head + "commonLabels: {tested: yes}\n":                                         "",
		head + "images: web\n":                                                         "",
		head + "---\nnamePrefix: second\n":                                             "",
		head + "resources: [unterminated\n":                                            "",
	} {
		t.Chdir(t.TempDir())
		if err := os.WriteFile("kustomization.yml", []byte(before), 0o600); err != nil {
			t.Fatal(err)
		}
		var stderr bytes.Buffer
		status := console.Program(Kustomize).Run(t.Context(), strings.Fields("kustomize edit set namespace b"), nil, &stderr, &stderr)
		refused := after == ""
		if refused {
			after = before
		}
		if got, _ := os.ReadFile("kustomization.yml"); string(got) != after || (status == 1) != refused {
			t.Errorf("%q became %q with status %d: %s", before, got, status, &stderr)
		}
	}
}

func TestEditFix(t *testing.T) {
	const files = `-- kustomization.yaml --
# labels
commonLabels: {a: b}
resources: [pod.yaml]
patchesStrategicMerge:
- first.yaml
- |
  {apiVersion: v1, kind: Pod, metadata: {name: p}, extra: 1}
patchesJson6902:
- target: {version: v1, kind: Pod, name: p}
  patch: '- {op: add, path: /last, value: json}'
-- pod.yaml --
{apiVersion: v1, kind: Pod, metadata: {name: p}}
-- first.yaml --
{apiVersion: v1, kind: Pod, metadata: {name: p}, last: merge}
`
	replayEdits(t, checkoutOf(t, files), checkoutOf(t, files), `
		edit fix
		edit fix
		edit add label a:again
		! edit fix`)
	t.Chdir(checkoutOf(t, files))
	_, ours := kustomizePrograms(t)
	if answer := ours("edit", "fix"); !strings.Contains(answer.stderr, "now builds other objects") {
		t.Errorf("got %+v", answer)
	}
}
