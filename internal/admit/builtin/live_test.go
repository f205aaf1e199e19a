package builtin_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"k8s.io/client-go/rest"

	"landfall/internal/cluster"
)

// liveCluster answers for the ConfigMap web with a status code, and then with that object.
func liveCluster(t *testing.T, code int) *cluster.Connection {
	answers := map[string]string{
		"/version": `{"gitVersion":"v1.34.3"}`,
		"/apis":    `{"groups":[]}`,
		"/api/v1":  `{"resources":[{"name":"configmaps","kind":"ConfigMap","namespaced":true},{"name":"secrets","kind":"Secret","namespaced":true}]}`,
		"/api/v1/namespaces/shop/configmaps/web": `{"apiVersion":"v1","kind":"ConfigMap","immutable":true,"data":{"a":"hunter2"},
			"metadata":{"name":"web","namespace":"shop","uid":"1","resourceVersion":"7"}}`,
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		switch answer := answers[r.URL.Path]; {
		case r.Method != http.MethodGet || strings.Contains(r.URL.Path, "secrets"):
			t.Errorf("a check sent %s %s", r.Method, r.URL)
		case strings.HasSuffix(r.URL.Path, "/web") && code != http.StatusOK:
			w.WriteHeader(code)
		case answer == "":
			fmt.Fprint(w, `{"items":[]}`)
		default:
			fmt.Fprint(w, answer)
		}
	}))
	t.Cleanup(server.Close)
	return &cluster.Connection{Config: &rest.Config{Host: server.URL}, Namespace: "shop"}
}

func TestUpdatesOfTheLiveCluster(t *testing.T) {
	holding, changed := liveCluster(t, http.StatusOK), object("v1", "ConfigMap", "data: {a: b}")
	marked := func(annotation string) string {
		return strings.Replace(changed, "web}", "web, annotations: {"+annotation+"}}", 1)
	}
	play(t, map[string]scene{
		"a change, whose old value is not shown": {live: holding, object: changed, want: "error immutable 4…field is immutable"},
		"no change":                              {live: holding, object: object("v1", "ConfigMap", "data: {a: hunter2}")},
		"a hook":                                 {live: holding, object: marked("argocd.argoproj.io/hook: PreSync")},
		"force":                                  {live: holding, object: marked("kustomize.toolkit.fluxcd.io/force: enabled")},
		"a Secret":                               {live: holding, object: object("v1", "Secret", "data: {}"), want: "unchecked…never asks the cluster for a Secret"},
		"a new object":                           {live: liveCluster(t, http.StatusNotFound), object: changed},
		"no right to read":                       {live: liveCluster(t, http.StatusForbidden), object: changed, want: "unchecked…you may not read it"},
		"a server that fails":                    {live: liveCluster(t, http.StatusInternalServerError), object: changed, want: "unchecked…read configmaps/web"},
	})
}
