package deploy

import (
	"net/http/httptest"
	"os"
	"path"
	"strings"
	"testing"

	"k8s.io/client-go/rest"

	"landfall/internal/cluster/kube"
)

func TestWhatTheFirstReleaseAppliedIsUpgraded(t *testing.T) {
	stored, err := os.ReadFile("testdata/first-release/cluster.yaml")
	if err != nil {
		t.Fatal(err)
	}
	fake := &fakeServer{objects: map[string]*kube.Object{}}
	for _, o := range objects(t, string(stored)) {
		prefix := map[string]string{"v1": "/api/v1", "apps/v1": "/apis/apps/v1"}[o.APIVersion()]
		fake.objects[path.Join(prefix, "namespaces", o.Namespace(), strings.ToLower(o.Kind())+"s", o.Name())] = &kube.Object{Object: child(o.Value())}
	}
	server := httptest.NewServer(fake)
	defer server.Close()
	l := &lab{t, &rest.Config{Host: server.URL}, "first-release"}
	const chart = "testdata/first-release/chart"
	credentials := func() string {
		return l.value("s", "password") + l.value("s", "auth") + l.value("s", "salt") + l.value("s", "token") + l.value("seed", "key")
	}
	before, url := credentials(), l.value("s", "url")

	out := l.succeeds(l.render(chart, "host=old,extra=true"), pruningAtOnce, "Secret/NS/s unchanged", "Deployment/NS/web unchanged", "Secret/NS/seed skipped")
	lacks(t, out, "pruned")
	l.succeeds(l.render(chart, "host=new"), pruningAtOnce, "Deployment/NS/web configured", "ConfigMap/NS/extra pruned")
	same(t, "the credentials", credentials(), before)
	same(t, "the URL", l.value("s", "url"), strings.Replace(url, "@old", "@new", 1))
}
