package argo_test

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"landfall/internal/cache"
	"landfall/internal/manifest"
	"landfall/internal/plan"
	"landfall/internal/plan/argo"
	"landfall/internal/render/remote"
	"landfall/internal/source"
	"landfall/internal/testenv"
)

// folders is what every test's repository holds: a kustomization, a chart that shows its values, and plain manifests.
const folders = `-- web/kustomization.yaml --
resources: [web.yaml]
commonAnnotations: {owner: base}
-- web/web.yaml --
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec: {containers: [{name: web, image: old}]}
-- chart/Chart.yaml --
{apiVersion: v2, name: chart, version: 1.0.0}
-- chart/values.yaml --
a: default
-- chart/templates/values.yaml --
apiVersion: v1
kind: ConfigMap
metadata: {name: {{ .Release.Name }}}
data: {{ toJson .Values }}
-- plain/a.yaml --
{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}
`

const ourURL = "https://example.com/team/shop.git"

// A story is some more files, and all that a plan has to say of them. Each wanted text is a part of one line.
type story struct {
	name, files string
	want        []string
}

func lines(texts ...string) []string { return texts }

func tell(t *testing.T, stories []story) {
	t.Helper()
	for _, s := range stories {
		t.Run(s.name, func(t *testing.T) {
			t.Parallel()
			expect(t, describe(planOf(t, repository(t, s.files))), s.want)
		})
	}
}

func expect(t *testing.T, got, want []string) {
	t.Helper()
	left := slices.Clone(got)
	for _, part := range want {
		if i := slices.IndexFunc(left, func(line string) bool { return strings.Contains(line, part) }); i >= 0 {
			left = slices.Delete(left, i, i+1)
		}
	}
	if len(left) > 0 || len(got) != len(want) {
		t.Errorf("got:\n%s\nwant:\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

// repository writes folders and an archive, in which OURS stands for the repository's own URL. A later file replaces an earlier one.
func repository(t *testing.T, archive string) string {
	t.Helper()
	dir := source.Resolved(t.TempDir())
	git := "-- .git/config --\n[remote \"origin\"]\nurl = " + ourURL + "\n-- .git/HEAD --\nref: refs/heads/main\n-- .git/objects/_ --\n-- .git/refs/_ --\n"
	for _, file := range txtar.Parse([]byte(git + folders + strings.ReplaceAll(archive, "OURS", ourURL))).Files {
		path := filepath.Join(dir, file.Name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, file.Data, 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	if _, err := exec.LookPath("git"); err != nil {
		testenv.Missing(t, "git is not installed")
	}
	return dir
}

func planOf(t *testing.T, dir string) *plan.Plan { return planWith(t, dir, true) }

func planWith(t *testing.T, dir string, offline bool) *plan.Plan {
	t.Helper()
	options := plan.Options{Dir: dir, Deployers: []plan.Deployer{argo.Deployer{}}}
	options.Render.Remotes = remote.New(remote.Options{Cache: cache.New(t.TempDir()), Offline: offline})
	made, err := plan.New(options).Make(t.Context(), []string{dir})
	if err != nil {
		t.Fatal(err)
	}
	return made
}

// describe gives a line to each finding, each unchecked item, and each object that an Application deploys.
func describe(made *plan.Plan) (told []string) {
	for _, unit := range made.Units {
		for _, object := range unit.Judged {
			if unit.Parent != nil && object.Group() != "argoproj.io" {
				told = append(told, fmt.Sprintf("%s to %s: %s/%s/%s %s", unit.By.Name(), cmp.Or(unit.Cluster.Name, "anywhere"),
					object.Kind(), cmp.Or(object.Namespace(), unit.Namespace), object.Name(), contents(object)))
			}
		}
		for _, found := range unit.Findings {
			told = append(told, fmt.Sprintf("%s[%s] %s:%d %s; %s", found.Severity, found.Rule, filepath.Base(found.At.File()), found.At.Line, found.Message, found.Fix))
		}
		for _, item := range unit.Unchecked {
			told = append(told, "unchecked: "+item.Reason)
		}
	}
	slices.Sort(told)
	return slices.Compact(told)
}

func contents(object manifest.Object) string {
	if data := object.Get("data"); data != nil {
		return fmt.Sprint(data.Value())
	}
	spec := object.Get("spec")
	return fmt.Sprintf("image=%s replicas=%s labels=%v selector=%v pod=%v annotations=%v", spec.Get("template", "spec", "containers", "0", "image"), spec.Get("replicas"),
		object.Labels(), spec.Get("selector", "matchLabels").StringMap(), spec.Get("template", "metadata", "labels").StringMap(), object.Annotations())
}

// named returns a file with an Application.
func named(file, name, spec string) string {
	return fmt.Sprintf("-- %s --\napiVersion: argoproj.io/v1alpha1\nkind: Application\nmetadata: {name: %s, namespace: argocd}\nspec: {%s}\n", file, name, spec)
}

const here = "destination: {server: 'https://kubernetes.default.svc', namespace: ns}, "

// app returns the Application shop, with a source in this repository.
func app(source string) string {
	return named("argo/app.yaml", "shop", here+"source: {repoURL: 'OURS', "+source+"}")
}

func file(name, text string) string { return "-- " + name + " --\n" + text + "\n" }

func configMap(path, name string) string {
	return file(path, "{apiVersion: v1, kind: ConfigMap, metadata: {name: "+name+"}}")
}
