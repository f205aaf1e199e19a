package deploy

import (
	"encoding/base64"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"landfall/internal/cluster/kube"
	"landfall/internal/render"
	"landfall/internal/render/helm"
)

// These work with the fake server and with the real one.

func (l *lab) client() *kube.Client {
	client, err := kube.New(l.config)
	if err != nil {
		l.Fatal(err)
	}
	return client
}

// address takes KIND/NAME, of the core group.
func (l *lab) address(object string) kube.Address {
	kind, name, _ := strings.Cut(object, "/")
	resource := coreResource(kind, strings.ToLower(kind)+"s")
	resource.Group = map[string]string{"Deployment": "apps", "Job": "batch"}[kind]
	return resource.In(l.namespace).Named(name)
}

func (l *lab) live(object string) *kube.Object {
	l.Helper()
	live, err := l.client().Get(l.Context(), l.address(object))
	if err != nil {
		l.Fatal(err)
	}
	return live
}

func (l *lab) value(secret, key string) string {
	l.Helper()
	value, _ := base64.StdEncoding.DecodeString(stringAt(l.live("Secret/"+secret), "data", key))
	return string(value)
}

func (l *lab) patch(object, patch string) {
	l.Helper()
	var body map[string]any
	err := yaml.Unmarshal([]byte(patch), &body)
	if err == nil {
		_, err = l.client().Patch(l.Context(), l.address(object), kube.Patch{Type: types.MergePatchType, Body: body})
	}
	if err != nil {
		l.Fatal(err)
	}
}

func (l *lab) remove(object string) {
	l.Helper()
	if err := l.client().Delete(l.Context(), l.address(object), l.live(object).GetUID()); err != nil {
		l.Fatal(err)
	}
}

func writeFiles(t *testing.T, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, text := range files {
		file := filepath.Join(dir, name)
		err := os.MkdirAll(filepath.Dir(file), 0o755)
		if target, isLink := strings.CutPrefix(text, "-> "); err == nil && isLink {
			err = os.Symlink(target, file)
		} else if err == nil {
			err = os.WriteFile(file, []byte(text), 0o644)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

// releaseName differs from test to test in the real cluster, as charts name their ClusterRoles after it.
func (l *lab) releaseName() string { return strings.Replace(l.namespace, "demo", "shop", 1) }

// render renders a path, with values as --set takes them.
func (l *lab) render(path string, set ...string) Input {
	l.Helper()
	options := render.Options{Chart: render.ChartOptions{ReleaseName: l.releaseName(), Namespace: l.namespace, IncludeCRDs: true}}
	options.Options = options.WithDefaults()
	for _, text := range set {
		options.Chart.Set = append(options.Chart.Set, helm.Setting{Text: text})
	}
	options.Charts.Engine = helm.New(helm.Options{})
	input, _, err := Render(l.Context(), l.client(), options, []string{path})
	if err != nil {
		l.Fatal(err)
	}
	return input
}

func (l *lab) chartOf(documents ...string) string {
	return writeFiles(l.T, map[string]string{"Chart.yaml": "{apiVersion: v2, name: app, version: 1.0.0}", "templates/all.yaml": strings.Join(documents, "\n---\n")})
}

// writes applies, and returns each request that changed something, as "PATCH NAME" or "DELETE NAME".
func (l *lab) writes(input Input, options Options) (string, error) {
	var (
		mutex  sync.Mutex
		writes []string
	)
	_, err := l.through(func(w http.ResponseWriter, r *http.Request, cluster http.Handler) {
		mutex.Lock()
		if isWrite(r) {
			writes = append(writes, r.Method+" "+path.Base(r.URL.Path))
		}
		mutex.Unlock()
		cluster.ServeHTTP(w, r)
	}).apply(input, options)
	return strings.Join(writes, ", "), err
}

// rests checks that neither diff nor apply finds anything more to do.
func (l *lab) rests(chart string, set ...string) {
	l.Helper()
	if diff := l.diff(l.render(chart, set...), Options{}); diff != "" {
		l.Errorf("a diff after the apply:\n%s", diff)
	}
	if writes, err := l.writes(l.render(chart, set...), Options{}); writes != "" || err != nil {
		l.Errorf("the same apply again: %s, %v", writes, err)
	}
}

func same[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s is %v, not %v", what, got, want)
	}
}
