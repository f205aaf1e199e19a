package builtin_test

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"landfall/internal/admit"
	"landfall/internal/admit/builtin"
	"landfall/internal/check"
	"landfall/internal/cluster"
	"landfall/internal/plan"
	"landfall/internal/settings"
)

type scene struct {
	// file is the object's path in the tree, and old what a cluster file holds.
	cluster, file, object, old string
	// live, if it is set, is the cluster.
	live *cluster.Connection
	// beside is a second root.
	beside string
	// want has one line for each finding, and for each unchecked item that is about no image. A line of the report must hold its parts, which "…" parts.
	want string
}

func (s scene) report(t *testing.T) []string {
	t.Helper()
	dir := t.TempDir()
	write := func(path, text string) string {
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		return path
	}
	write(filepath.Join(dir, cmp.Or(s.file, "app/a.yaml")), s.object)
	flags := settings.Flags{Cluster: []string{"kubernetes-" + cmp.Or(s.cluster, "1.34")}, Offline: true}
	if s.old != "" {
		flags.Cluster = append(flags.Cluster, write(filepath.Join(t.TempDir(), "old.yaml"), s.old))
	}
	if s.beside != "" {
		write(filepath.Join(dir, "other/a.yaml"), s.beside)
	}
	options := plan.Options{Dir: dir, Flags: flags}
	if s.live != nil {
		options.Flags.Cluster, options.Connect = []string{cluster.Live}, func() (*cluster.Connection, error) { return s.live, nil }
	}
	result, err := check.New(check.Options{Admission: []admit.Plugin{builtin.Plugin}, Plan: options}).Paths(t.Context(), []string{dir})
	if err != nil {
		t.Fatal(err)
	}
	var lines []string
	for _, f := range result.Findings {
		lines = append(lines, fmt.Sprintf("%s %s %d: %s; %s; %s; %v", f.Severity, f.Rule, f.At.Line, f.Message, f.Symptom, f.Fix, f.Edits))
	}
	for _, item := range result.Unchecked {
		if !strings.Contains(item.Reason, "image") {
			lines = append(lines, "unchecked: "+item.Reason)
		}
	}
	return lines
}

func play(t *testing.T, scenes map[string]scene) {
	t.Helper()
	for name, s := range scenes {
		t.Run(name, func(t *testing.T) {
			got, want := s.report(t), strings.FieldsFunc(s.want, func(r rune) bool { return r == '\n' })
			matches := len(got) == len(want)
			for i := 0; matches && i < len(want); i++ {
				for part := range strings.SplitSeq(want[i], "…") {
					matches = matches && strings.Contains(got[i], part)
				}
			}
			if !matches || strings.Contains(strings.Join(got, ""), "hunter2") {
				t.Errorf("got\n%s\nwant\n%s", strings.Join(got, "\n"), s.want)
			}
		})
	}
}

func object(apiVersion, kind, rest string) string {
	return fmt.Sprintf("apiVersion: %s\nkind: %s\nmetadata: {name: web}\n%s\n", apiVersion, kind, rest)
}

// pod has the container's fields on line 5, and the spec's on line 6.
func pod(container, spec string) string {
	return object("v1", "Pod", "spec: {containers: [{name: c, image: localhost/c,\n "+container+"}],\n "+spec+"}")
}

// deployment has the container's fields on line 6, and the spec's on line 7.
func deployment(container, spec string) string {
	return object("apps/v1", "Deployment", "spec: {selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}},\n"+
		" spec: {containers: [{name: c, image: localhost/c,\n "+container+"}]}},\n "+spec+"}")
}

func service(spec string) string {
	return object("v1", "Service", "spec: {ports: [{port: 80}], "+spec+"}")
}

func TestFieldsAndValues(t *testing.T) {
	play(t, map[string]scene{
		"a sound object":                  {object: deployment("", "replicas: 2")},
		"a near name":                     {object: deployment("readinesProbe: {tcpSocket: {port: 1}}", ""), want: "error unknown-field 6…did you mean readinessProbe?…rename readinessProbe"},
		"one level out":                   {object: deployment("resources: {}, requests: {cpu: 1}", ""), want: "error unknown-field 6…move it to spec.template.spec.containers[0].resources"},
		"one level in":                    {object: deployment("resources: {ports: [{containerPort: 1}]}", ""), want: "error unknown-field 6…move it to spec.template.spec.containers[0];"},
		"a quantity":                      {object: deployment("resources: {limits: {memory: 512MB}}", ""), want: "error invalid 6…512MB is no quantity…quantities must match…write 512M or 512Mi; []"},
		"a sure quantity":                 {object: deployment("resources: {limits: {memory: 2GiB}}", ""), want: "error invalid 6…set 2Gi"},
		"quotes too many":                 {object: deployment("", "replicas: '2'"), want: "error invalid 7…take the quotes away…set 2"},
		"quotes too few":                  {object: object("v1", "ConfigMap", "data: {WORKERS: 4}"), want: "error invalid 4…put the value in quotes…set 4"},
		"an old boolean":                  {object: object("v1", "ConfigMap", "data: {DEBUG: off}"), want: "error invalid 4…put the value in quotes…set off"},
		"a move that would change a text": {object: deployment("resources: {env: [{name: V, value: 1.10}]}", ""), want: "error unknown-field 6…move it to spec.template.spec.containers[0]; []"},
		"a choice":                        {object: deployment("imagePullPolicy: IfNotpresent", ""), want: "error invalid 6…did you mean IfNotPresent?"},
		"across fields":                   {object: deployment("resources: {requests: {memory: 2Gi}, limits: {memory: 1Gi}}", ""), want: "error invalid 6…less than or equal to memory limit"},
		"all faults at once":              {object: deployment("imagePullPolicy: Sometimes", "replica: 1"), want: "error invalid 6\nerror unknown-field 7"},
		"a selector beside a stray":       {object: strings.Replace(deployment("resources: {}, requests: {}", ""), "{labels: {app: web}}", "{labels: {app: webb}}", 1), want: "error invalid 4…selector\nerror unknown-field 6…container c has no field requests"},
		"a name":                          {object: strings.Replace(service(""), "web", "Web_svc", 1), want: "error invalid 3…write web-svc"},
		"a label":                         {object: strings.Replace(service(""), "web}", "web, labels: {a: b,\n c: d/e}}", 1), want: "error invalid 4…d/e"},
		"a repeated name":                 {object: deployment("env: [{name: A}, {name: A}]", ""), want: "warning invalid 6…env has name=A twice"},
		"an empty key":                    {object: pod("", "imagePullSecrets: [{name: ''}]"), want: "warning invalid 6…declared merge key: name"},
		"a Secret's value":                {object: object("v1", "Secret", "data: {a: hunter2!}"), want: "error invalid 4…data.a is not base64"},
		"a Secret's number":               {object: object("v1", "Secret", "data: {a: 12345}"), want: "error invalid 4…a must be a string"},
		"a Secret's JSON":                 {object: object("v1", "Secret", "type: kubernetes.io/dockerconfigjson\nstringData: {.dockerconfigjson: hunter2}"), want: "error invalid 5"},
		"an allocated port":               {object: service("type: LoadBalancer, externalTrafficPolicy: Local")},
		"too much data":                   {object: object("v1", "ConfigMap", "data: {a: "+strings.Repeat("a", 1<<20+1)+"}"), want: "error invalid…may not be more than 1048576 bytes"},
		"a headless Service":              {object: service("clusterIP: None")},
		"a generated name":                {object: strings.Replace(pod("", ""), "name: web", "generateName: web-", 1)},
	})
}

func TestRulesThatCameLater(t *testing.T) {
	policy := object("networking.k8s.io/v1", "NetworkPolicy", "spec: {podSelector: {matchExpressions: [{key: a, operator: In, values: [a b]}]}}")
	play(t, map[string]scene{
		"a selector's value": {object: policy, want: "error invalid 4"},
		"before the rule":    {cluster: "1.24", object: policy, want: "warning invalid 4"},
	})
}

func TestPods(t *testing.T) {
	play(t, map[string]scene{
		"privileged without escalation": {object: pod("securityContext: {privileged: true, allowPrivilegeEscalation: false}", ""), want: "error refused 5…is invalid"},
		"a mount without its volume":    {object: pod("volumeMounts: [{name: data, mountPath: /d}]", ""), want: `error refused 5…volumeMounts[0].name: Not found: "data"`},
		"a template says it once":       {object: deployment("volumeMounts: [{name: data, mountPath: /d}]", ""), want: "error invalid 6…data is not defined"},
		"a negative id":                 {object: pod("", "securityContext: {fsGroup: -1}"), want: "error refused 6…must be between 0 and 2147483647"},
		"no container":                  {object: object("v1", "Pod", "spec: {}"), want: "error invalid 4…spec needs containers\nunchecked"},
		"an older server drops a field": {cluster: "1.30", object: pod("", "hostUsers: false, hostPID: true")},
		"a newer one refuses it":        {object: pod("", "hostUsers: false, hostPID: true"), want: "error refused 6"},
	})
}

func TestNoFlood(t *testing.T) {
	patch := object("apps/v1", "Deployment", "spec: {template: {spec: {containers: [{name: c, volumeMounts: [{name: data, mountPath: /d}]}]}}}")
	play(t, map[string]scene{
		"a variable in a number": {object: deployment("imagePullPolicy: Sometimes", "replicas: '${N}'"), want: "error invalid 6\nunchecked: a value is filled in later"},
		"a variable in a name":   {object: strings.Replace(service(""), "web", "'${NAME}'", 1), want: "unchecked: a value is filled in later"},
		"capitals in brackets":   {object: strings.Replace(service(""), "web", "web-<TEAM>", 1), want: "unchecked: a value is filled in later"},
		"a variable in a Secret": {object: object("v1", "Secret", "data: {a: '${KEY}'}"), want: "unchecked: a value is filled in later"},
		"a word to replace":      {object: object("v1", "Secret", "data: {a: REPLACE_WITH_KEY}"), want: "unchecked: a value is filled in later"},
		"a bare word in a base":  {file: "base/a.yaml", object: object("v1", "Secret", "data: {a: REPLACE_ME}"), want: "unchecked: a value is filled in later"},
		"a forgotten word":       {object: object("v1", "Secret", "data: {a: CHANGE_ME}"), want: "error invalid 4"},
		"a patch by its shape":   {object: patch, want: "unchecked…taken for a patch"},
		"a patch by its name":    {file: "app/patch-type.yaml", object: object("v1", "Service", "spec: {type: NodePort}"), want: "unchecked…taken for a patch"},
		"a file that the deployers pass over": {
			object: object("v1", "Service", "spec: {type: NodePort}"), want: "unchecked…taken for a patch\nunchecked",
			beside: object("argoproj.io/v1alpha1", "Application", "spec: {destination: {name: prod}, source: {repoURL: 'https://example.com/charts', chart: c, targetRevision: 1.0.0}}"),
		},
		"no patch": {object: object("v1", "Service", "spec: {type: NodePort}"), want: "error invalid 4…spec needs ports"},
		"a sample": {file: "samples/a.yaml", object: object("v1", "Secret", "data: {a: your key here}"), want: "warning invalid 4"},
	})
}

func TestUpdates(t *testing.T) {
	job := func(image string) string {
		return object("batch/v1", "Job", "spec: {template: {spec: {restartPolicy: Never,\n containers: [{name: c, image: localhost/"+image+"}]}}}")
	}
	forced := strings.Replace(job("b"), "web}", "web, annotations: {argocd.argoproj.io/sync-options: 'Force=true,Replace=true'}}", 1)
	play(t, map[string]scene{
		"a change that is allowed": {old: deployment("", ""), object: deployment("args: [a]", "replicas: 3")},
		"a selector":               {old: strings.ReplaceAll(deployment("", ""), "app: web", "app: old"), object: deployment("", ""), want: "error immutable 4…field is immutable"},
		"one of two environments": {
			old: strings.ReplaceAll(deployment("", ""), "app: web", "app: old"), beside: strings.ReplaceAll(deployment("", ""), "app: web", "app: old"),
			object: deployment("", ""), want: "warning immutable 4",
		},
		"a Job's template":           {old: job("a"), object: job("b"), want: "error immutable 5…give the object a new name"},
		"a Job's generated selector": {old: job("a"), object: strings.Replace(job("a"), "web}", "web, labels: {a: b}}", 1)},
		"a Job that is made anew":    {old: job("a"), object: forced},
		"a Service made headless":    {old: service(""), object: service("clusterIP: None"), want: "error immutable 4"},
		"an address that is pinned":  {old: service(""), object: service("clusterIP: 10.96.0.7"), want: "warning immutable 4"},
		"a default that is kept":     {old: deployment("", ""), object: deployment("", "strategy: {type: Recreate}"), want: "error immutable 7…set it to null"},
	})
}
