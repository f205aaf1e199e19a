package deploy

import (
	"encoding/json"
	"maps"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"landfall/internal/cluster/kube"
	"landfall/internal/testenv"
)

func TestLabPublicChartsEndAsUnderHelm(t *testing.T) {
	testenv.Full(t)
	testenv.Lab(t, "1.34")
	stable := filepath.Join(testenv.Corpus(t, "helm-charts"), "stable")
	for chart, values := range map[string][2]string{
		filepath.Join(testenv.Corpus(t, "jenkins-charts"), "charts", "jenkins"): {"persistence.enabled=false", "controller.numExecutors=3"},

		filepath.Join(stable, "jenkins"):                        {"persistence.enabled=false", "master.adminUser=other"},
		filepath.Join(stable, "openldap"):                       {"replicaCount=1", "env.LDAP_DOMAIN=other.test"},
		filepath.Join(stable, "redis-ha"):                       {"persistentVolume.enabled=false", "redis.port=6380"},
		filepath.Join(stable, "nginx-ingress"):                  {"controller.service.type=ClusterIP", "defaultBackend.enabled=false"},
		filepath.Join(stable, "superset"):                       {"replicaCount=1", "image.tag=other"},
		filepath.Join(stable, "kured"):                          {"rbac.create=true", "extraArgs.period=2h"},
		filepath.Join(stable, "prometheus-cloudwatch-exporter"): {"replicaCount=1", "service.port=9999"},
		filepath.Join(stable, "helm-exporter"):                  {"replicaCount=1", "replicaCount=2"},
		filepath.Join(stable, "node-red"):                       {"service.type=ClusterIP", "timezone=CET"},
	} {
		t.Run(filepath.Base(chart), func(t *testing.T) { endsAsUnderHelm(newLab(t), chart, values[0], values[1]) })
	}
}

// endsAsUnderHelm installs a chart, upgrades it with a changed value and then with none: first with Helm, then with landfall.
func endsAsUnderHelm(l *lab, chart, values, change string) {
	l.kubectl("", "create", "quota", "no-pods", "--hard=pods=0")
	l.Cleanup(func() {
		_ = exec.Command("kubectl", "delete", "clusterroles,clusterrolebindings", "-l", partOfLabel+"="+applySetID(l.namespace, "set")).Run()
	})
	steps := []string{values, values + "," + change, values + "," + change}
	kinds := map[string]bool{}
	for _, set := range steps[:2] {
		for _, it := range NewPlan(nil, l.render(chart, set), Options{}).items {
			kinds[it.kind()] = true
		}
	}
	others := l.snapshot(kinds)
	var want []map[string]any
	for _, set := range steps {
		l.helm("upgrade", "--install", l.releaseName(), chart, "--set", set)
		want = append(want, l.snapshot(kinds))
	}
	l.helm("uninstall", l.releaseName(), "--wait")
	if maps.Equal(want[0], want[1]) {
		l.Fatalf("%s changes nothing", change)
	}

	options := Options{ApplySet: "set", ApplySetNamespace: l.namespace, Prune: true}
	generated, credentials := pathSet{}, map[string]any{}
	for i, set := range steps {
		input := l.render(chart, set)
		for _, it := range NewPlan(nil, input, Options{}).items {
			for path := range it.generated {
				generated[it.address.Kind+"/"+it.address.Name+path] = true
			}
		}
		writes, err := l.writes(input, options)
		isObject := func(write string) bool { return write != "" && !strings.Contains(write, "landfall.release") }
		if err != nil || i == 2 && slices.ContainsFunc(strings.Split(writes, ", "), isObject) {
			l.Fatalf("run %d: %v, %s", i+1, err, writes)
		}
		got := l.snapshot(kinds)
		all := maps.Clone(got)
		maps.Copy(all, want[i])
		for _, path := range slices.Sorted(maps.Keys(all)) {
			switch _, isOther := others[path]; {
			case generated[path] && got[path] != nil && want[i][path] != nil:
				if first := credentials[path]; first != nil && first != got[path] && !isRestartTrigger(path) {
					l.Errorf("run %d changes %s", i+1, path)
				}
				credentials[path] = got[path]
			case got[path] != want[i][path] && !isOther:
				l.Errorf("run %d: %s is %v, and under Helm %v", i+1, path, got[path], want[i][path])
			}
		}
		if i == 2 {
			l.Logf("%d fields, %d of them generated", len(all), len(credentials))
		}
	}
}

// snapshot returns each field of the test's objects, less what the two tools and the cluster add.
func (l *lab) snapshot(kinds map[string]bool) map[string]any {
	var list struct{ Items []map[string]any }
	if err := json.Unmarshal([]byte(l.kubectl("", "get", strings.Join(slices.Collect(maps.Keys(kinds)), ","), "-o", "json")), &list); err != nil {
		l.Fatal(err)
	}
	fields := map[string]any{}
	for _, content := range list.Items {
		object := &kube.Object{Object: content}
		name := object.GetName()
		if object.GetNamespace() == "" && !strings.Contains(name, l.releaseName()) || name == "set" || containsAny(name, "landfall.release", "sh.helm.release", "kube-root-ca") {
			continue
		}
		for path, scalar := range scalars(&kube.Object{Object: essence(object)}) {
			if !containsAny(path, "meta.helm.sh", "applyset.kubernetes.io", "/spec/clusterIP", "/nodePort", "kubernetes.io~1revision") && path != "/metadata/labels/"+escapeStep(managedByLabel) {
				fields[object.GetKind()+"/"+name+path] = scalar
			}
		}
	}
	return fields
}
