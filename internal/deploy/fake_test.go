package deploy

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"path"
	"slices"
	"strings"
	"sync"
	"testing"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"landfall/internal/cluster/kube"
)

// fakeServer is just enough of an API server for what landfall decides by itself. It has no
// defaults, validation or conflicts; a Job ends at once, and fails if its command is false.
type fakeServer struct {
	mutex   sync.Mutex
	objects map[string]*kube.Object // by path
	writes  int
}

func fakeKinds() map[string][]string {
	return map[string][]string{
		"/api/v1":                            {"ConfigMap", "Secret", "Service", "ServiceAccount", "Pod", "PersistentVolumeClaim"},
		"/apis/apps/v1":                      {"Deployment", "ReplicaSet"},
		"/apis/batch/v1":                     {"Job"},
		"/apis/policy/v1":                    {"PodDisruptionBudget"},
		"/apis/rbac.authorization.k8s.io/v1": {"Role", "RoleBinding"},
	}
}

// newFake returns a lab that needs no cluster, and so has no kubectl.
func newFake(t *testing.T) *lab {
	t.Parallel()
	return startFake(t)
}

func startFake(t *testing.T) *lab {
	server := httptest.NewServer(&fakeServer{objects: map[string]*kube.Object{}})
	t.Cleanup(server.Close)
	return &lab{t, &rest.Config{Host: server.URL}, "demo"}
}

func (f *fakeServer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	w.Header().Set("Content-Type", "application/json")
	reply := f.discover(r.URL.Path)
	if _, rest, namespaced := strings.Cut(r.URL.Path, "/namespaces/"); namespaced && strings.Count(rest, "/") == 1 {
		reply = f.list(r)
	} else if namespaced {
		reply = f.object(r)
	}
	if reply == nil {
		w.WriteHeader(http.StatusNotFound)
	}
	_ = json.NewEncoder(w).Encode(reply)
}

func (f *fakeServer) discover(path string) map[string]any {
	var resources, groups []any
	for _, kind := range fakeKinds()[path] {
		resources = append(resources, map[string]any{"name": strings.ToLower(kind) + "s", "kind": kind, "namespaced": true})
	}
	versions := []any{map[string]any{"version": "v1"}}
	for _, prefix := range slices.Sorted(maps.Keys(fakeKinds()))[1:] {
		groups = append(groups, map[string]any{"name": strings.Split(prefix, "/")[2], "versions": versions})
	}
	if resources == nil && fakeKinds()[path+"/v1"] == nil && path != "/version" && path != "/apis" {
		return nil
	}
	return map[string]any{"gitVersion": "v1.34.0", "resources": resources, "groups": groups, "versions": versions}
}

func (f *fakeServer) list(r *http.Request) map[string]any {
	selector, _ := labels.Parse(r.URL.Query().Get("labelSelector"))
	name, byName := strings.CutPrefix(r.URL.Query().Get("fieldSelector"), "metadata.name=")
	items := []any{}
	for _, path := range slices.Sorted(maps.Keys(f.objects)) {
		object := f.objects[path]
		if strings.HasPrefix(path, r.URL.Path+"/") && selector.Matches(labels.Set(object.GetLabels())) && (!byName || name == object.GetName()) {
			items = append(items, object.Object)
		}
	}
	return map[string]any{"items": items}
}

func (f *fakeServer) object(r *http.Request) map[string]any {
	old := f.objects[r.URL.Path]
	if r.Method == http.MethodDelete {
		delete(f.objects, r.URL.Path)
	}
	if r.Method != http.MethodPatch {
		if old == nil {
			return nil
		}
		return old.Object
	}
	body, _ := io.ReadAll(r.Body)
	next := &kube.Object{}
	_ = json.Unmarshal(body, &next.Object)
	if r.Header.Get("Content-Type") == string(types.MergePatchType) { // as another program would write
		next.Object = overlay(child(copyOf(old.Object)), next.Object)
	} else {
		ensureChild(next.Object, "metadata")["managedFields"] = []any{map[string]any{
			"manager": kube.FieldManager, "operation": "Apply", "apiVersion": next.GetAPIVersion(), "fieldsV1": fieldsOf(withoutIdentity(next.Object)),
		}}
	}
	next.SetUID(types.UID(fmt.Sprint("uid-", f.writes)))
	next.SetResourceVersion("1")
	next.SetNamespace(path.Base(path.Dir(path.Dir(r.URL.Path))))
	if old != nil {
		next.SetUID(old.GetUID())
	}
	if next.GetKind() == "Job" {
		end := map[bool]string{false: "Complete", true: "Failed"}[strings.Contains(string(body), `["false"]`)]
		next.Object["status"] = map[string]any{"conditions": []any{map[string]any{"type": end, "status": "True"}}}
	}
	if isWrite(r) {
		f.objects[r.URL.Path], f.writes = next, f.writes+1
	}
	return next.Object
}

func fieldsOf(content map[string]any) fieldSet {
	fields := fieldSet{}
	for key, value := range content {
		fields["f:"+key] = fieldsOf(child(value))
	}
	return fields
}
