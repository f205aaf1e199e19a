package plugins

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"landfall/internal/admit"
	"landfall/internal/cluster"
	"landfall/internal/manifest"
	"landfall/internal/workload"
)

// An arrival is an object that meets others: those of its own root, of another, and of a cluster file.
type arrival struct {
	object, own, other, file, old string
	// want and unwanted are parts of what is said. With neither, nothing may be said.
	want, unwanted []string
}

func (a arrival) said(t *testing.T) string {
	t.Helper()
	read := func(name, text string) []manifest.Object {
		objects, err := manifest.ReadObjects(manifest.NewSource(name, []byte("---\n"+text)))
		if err != nil {
			t.Fatal(err)
		}
		return objects
	}
	sources := []string{"kubernetes-1.36"}
	if a.file != "" {
		sources = append(sources, filepath.Join(t.TempDir(), "cluster.yaml"))
		if err := os.WriteFile(sources[1], []byte("---\n"+a.file), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	given, err := cluster.Load(t.Context(), cluster.Options{Sources: sources})
	if err != nil {
		t.Fatal(err)
	}
	own, state := &cluster.Member{Given: given, Objects: append(read("object", a.object), read("own", a.own)...)}, cluster.NewState()
	state.Add(own)
	state.Add(&cluster.Member{Given: given, Objects: read("other", a.other)})
	view := state.View(own)
	server, request := admit.New(view, All()...), admit.Request{Namespace: "default"}
	if a.old != "" {
		server.OldOf = func(manifest.Object) manifest.Object { return read("old", a.old)[0] }
	}
	stored := server.Store(own.Objects[0], request)
	var text strings.Builder
	for _, pod := range workload.Expand([]manifest.Object{stored.Object}, workload.Options{Cluster: view}).Pods {
		verdict := server.Admit(pod)
		stored.Findings, stored.Unchecked = append(stored.Findings, verdict.Findings...), append(stored.Unchecked, verdict.Unchecked...)
		for _, change := range verdict.Changes {
			fmt.Fprintf(&text, "%s set %s\n", change.By.Text, strings.Join(change.Path, "."))
		}
	}
	for _, found := range stored.Findings {
		fmt.Fprintf(&text, "%s[%s] %s:%d %s | %s | %s", found.Severity, found.Rule, found.At.File(), found.At.Line, found.Message, found.Symptom, found.Fix)
		for _, note := range found.Because {
			fmt.Fprintf(&text, " | %s:%d %s", note.At.File(), note.At.Line, note.Text)
		}
		text.WriteString("\n")
	}
	for _, item := range stored.Unchecked {
		fmt.Fprintln(&text, "unchecked:", item.Reason)
	}
	return text.String()
}

func checkArrivals(t *testing.T, arrivals map[string]arrival) {
	t.Helper()
	for name, a := range arrivals {
		t.Run(name, func(t *testing.T) {
			said := a.said(t)
			if a.want == nil && a.unwanted == nil && said != "" {
				t.Errorf("nothing should be said, got:\n%s", said)
			}
			for _, part := range a.want {
				if !strings.Contains(said, part) {
					t.Errorf("no %q in:\n%s", part, said)
				}
			}
			for _, part := range a.unwanted {
				if strings.Contains(said, part) {
					t.Errorf("%q is in:\n%s", part, said)
				}
			}
		})
	}
}

// deploymentWith has its replicas on line 6, more of the pod's spec on line 11, and the container's resources on line 15.
func deploymentWith(replicas, spec, resources string) string {
	return fmt.Sprintf(`apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: %s
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      %s
      containers:
      - name: web
        image: web:1
        resources: {%s}
`, replicas, spec, resources)
}

func named(apiVersion, kind, name, rest string) string {
	return fmt.Sprintf("apiVersion: %s\nkind: %s\nmetadata: {name: %s}\n%s\n---\n", apiVersion, kind, name, rest)
}

func claimOf(size string) string {
	return named("v1", "PersistentVolumeClaim", "data", "spec: {accessModes: [ReadWriteOnce], storageClassName: disk, resources: {requests: {storage: "+size+"}}}")
}

func TestLimitRanges(t *testing.T) {
	limitRange := func(name, item string) string { return named("v1", "LimitRange", name, "spec: {limits: [{"+item+"}]}") }
	most := limitRange("range", "type: Container, max: {cpu: 2}")
	checkArrivals(t, map[string]arrival{
		"at the bound": {object: deploymentWith("1", "", "limits: {cpu: 2}"), own: most},
		"over it": {object: deploymentWith("1", "", "limits: {cpu: 3}"), own: most, want: []string{
			"error[limit-exceeded] object:15 LimitRange range will refuse the pod: the maximum cpu", "is forbidden: maximum cpu usage per Container is 2, but limit is 3", "own:5 the bound",
		}},
		"defaults":               {object: deploymentWith("1", "", ""), own: most, want: []string{"LimitRange range set spec.containers.0.resources.limits.cpu"}, unwanted: []string{"error"}},
		"a default below":        {object: deploymentWith("1", "", "requests: {cpu: 3}"), own: most, want: []string{"error[limit-exceeded] object:15", "must be less than or equal to cpu limit of 2"}},
		"in another root":        {object: deploymentWith("1", "", "requests: {cpu: 3}"), other: most, want: []string{"warning[limit-exceeded]"}, unwanted: []string{"error", " set spec"}},
		"a limit filled in":      {object: deploymentWith("1", "", `requests: {cpu: 3}, limits: {cpu: "${CPU}"}`), own: most, unwanted: []string{"error", "warning"}},
		"a bound filled in":      {object: deploymentWith("1", "", ""), own: limitRange("range", `type: Pod, max: {cpu: "${CPU}"}`), want: []string{"unchecked: LimitRange range may refuse it"}},
		"defaults that disagree": {object: deploymentWith("1", "", "requests: {cpu: 3}"), own: limitRange("a", "type: Container, default: {cpu: 1}") + limitRange("b", "type: Container, default: {cpu: 4}"), want: []string{"any of them may win"}, unwanted: []string{"error"}},
		"a claim":                {object: claimOf("9Gi"), own: limitRange("range", "type: PersistentVolumeClaim, max: {storage: 5Gi}"), want: []string{"error[limit-exceeded]", `persistentvolumeclaims "data" is forbidden: maximum storage`}},
		"a claim template": {
			object: strings.Replace(deploymentWith("1", "", ""), "Deployment", "StatefulSet", 1) + "  volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 9Gi}}}}]",
			own:    limitRange("range", "type: PersistentVolumeClaim, max: {storage: 5Gi}"), want: []string{"error[limit-exceeded] object:16", `"data-web-0" is forbidden`},
		},
	})
}

func TestQuotas(t *testing.T) {
	quota := func(hard string) string { return named("v1", "ResourceQuota", "q", "spec: {hard: {"+hard+"}}") }
	defaults := named("v1", "LimitRange", "range", "spec: {limits: [{type: Container, default: {cpu: 1}}]}")
	checkArrivals(t, map[string]arrival{
		"all of it":           {object: deploymentWith("2", "", "requests: {cpu: 1}"), own: quota("requests.cpu: 2")},
		"one pod too large":   {object: deploymentWith("1", "", "requests: {cpu: 3}"), own: quota("requests.cpu: 2"), want: []string{"error[quota-exceeded] object:15", "it needs requests.cpu=3, and the whole namespace may have requests.cpu=2"}},
		"too many replicas":   {object: deploymentWith("3", "", "requests: {cpu: 1}"), own: quota("requests.cpu: 2"), want: []string{"warning[quota-exceeded] object:6", "room for 2 of 3"}},
		"not stated":          {object: deploymentWith("1", "", ""), file: quota("limits.cpu: 2"), want: []string{"error[quota-exceeded] object:15", "must specify limits.cpu for: web"}},
		"a default stands in": {object: deploymentWith("1", "", ""), own: quota("limits.cpu: 2"), other: defaults},
		"a count of none":     {object: deploymentWith("1", "", ""), own: quota("count/deployments.apps: 0"), want: []string{"ResourceQuota q will refuse the Deployment"}},
		"a claim that stays":  {object: claimOf("9Gi"), old: claimOf("9Gi"), own: quota("requests.storage: 5Gi")},
		"a new claim":         {object: claimOf("9Gi"), own: quota("requests.storage: 5Gi"), want: []string{"error[quota-exceeded]"}},
	})
}

func TestClasses(t *testing.T) {
	priority := func(name, rest string) string {
		return named("scheduling.k8s.io/v1", "PriorityClass", name, "value: 10\n"+rest)
	}
	sandbox := named("node.k8s.io/v1", "RuntimeClass", "sandbox", "handler: runsc\nscheduling: {nodeSelector: {pool: safe}}")
	disk := func(rest string) string {
		return named("storage.k8s.io/v1", "StorageClass", "disk", "provisioner: example.com/disk\n"+rest)
	}
	checkArrivals(t, map[string]arrival{
		"a system class":        {object: deploymentWith("1", "priorityClassName: system-node-critical", ""), want: []string{"set spec.priority"}, unwanted: []string{"error", "unchecked"}},
		"a class out of sight":  {object: deploymentWith("1", "priorityClassName: high", ""), want: []string{"unchecked: the cluster must already have PriorityClass/high"}, unwanted: []string{"error"}},
		"a near miss":           {object: deploymentWith("1", "priorityClassName: importnat", ""), own: priority("important", ""), want: []string{"error[class-refused] object:11", "did you mean important?"}},
		"another priority":      {object: deploymentWith("1", "priority: 5", ""), own: priority("usual", "globalDefault: true"), want: []string{"error[class-refused] object:11", "computed 10"}},
		"an unknown default":    {object: deploymentWith("1", "priority: 5", ""), want: []string{"warning[class-refused]"}},
		"a second default":      {object: priority("b", "globalDefault: true"), file: priority("a", "globalDefault: true"), want: []string{"error[class-refused]", "Only one default can exist"}},
		"a runtime's selector":  {object: deploymentWith("1", "runtimeClassName: sandbox", ""), own: sandbox, want: []string{"RuntimeClass sandbox set spec.nodeSelector.pool"}},
		"an overhead, no class": {object: deploymentWith("1", "overhead: {cpu: 1}", ""), want: []string{"error[class-refused] object:11"}},
		"a claim that may grow": {object: claimOf("9Gi"), old: claimOf("5Gi"), own: disk("allowVolumeExpansion: true")},
		"one that may not":      {object: claimOf("9Gi"), old: claimOf("5Gi"), own: disk(""), want: []string{"error[class-refused]", "must support resize"}},
		"an unknown class":      {object: claimOf("9Gi"), old: claimOf("5Gi"), want: []string{"unchecked: it grows"}},
	})
}

func TestPodSecurityLabelsOfANamespace(t *testing.T) {
	labelled := func(level string) string {
		return named("v1", "Namespace", "demo, labels: {pod-security.kubernetes.io/enforce: "+level+"}", "")
	}
	checkArrivals(t, map[string]arrival{
		"a level":     {object: labelled("baseline")},
		"no level":    {object: labelled("strict"), want: []string{"error[", "must be one of privileged, baseline, restricted"}},
		"as it was":   {object: labelled("strict"), old: labelled("strict")},
		"to fill in ": {object: labelled(`"${LEVEL}"`), unwanted: []string{"error"}},
	})
}
