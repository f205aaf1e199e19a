package served

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"landfall/internal/admit"
	"landfall/internal/cluster"
	"landfall/internal/manifest"
)

// judge stores the first object of a text, and tells of its fate in one line.
func judge(t *testing.T, sources, text string, loose bool) (string, admit.Stored) {
	t.Helper()
	given, err := cluster.Load(t.Context(), cluster.Options{Sources: strings.Fields(sources)})
	if err != nil {
		t.Fatal(err)
	}
	documents, err := manifest.Parse(manifest.NewSource("in.yaml", []byte(text)))
	if err != nil {
		t.Fatal(err)
	}
	var objects []manifest.Object
	for _, document := range documents {
		objects = append(objects, manifest.Object{Node: document})
	}
	stored := admit.New(given.With(objects, ""), Plugin).Store(objects[0], admit.Request{Loose: loose})
	var lines []string
	for _, f := range stored.Findings {
		lines = append(lines, fmt.Sprintf("%s[%s] %s | %s | %s | %v", f.Severity, f.Rule, f.Message, f.Label, f.Fix, f.Edits))
	}
	for _, item := range stored.Unchecked {
		lines = append(lines, "unchecked: "+item.Reason)
	}
	return strings.Join(lines, "\n"), stored
}

func object(apiVersion, kind, body string) string {
	return fmt.Sprintf("{apiVersion: %q, kind: %q, metadata: {name: x}, %s}", apiVersion, kind, body)
}

type testCase struct {
	cluster, text string
	// want has the parts of the account, parted by "...". If it is empty, so is the account.
	want string
}

func run(t *testing.T, loose bool, cases []testCase) {
	t.Helper()
	for _, test := range cases {
		got, stored := judge(t, test.cluster, test.text, loose)
		matches := (got == "") == (test.want == "") && stored.Refused == strings.HasPrefix(test.want, "error")
		for part := range strings.SplitSeq(test.want, "...") {
			matches = matches && strings.Contains(got, part)
		}
		if !matches {
			t.Errorf("on %q, %s\n got %s (refused: %v)\nwant %s", test.cluster, test.text, got, stored.Refused, test.want)
		}
	}
}

const template = "template: {metadata: {labels: {app: a}}, spec: {containers: [{name: c, image: i}]}}"

func TestVersions(t *testing.T) {
	cronJob, policy := object("batch/v1beta1", "CronJob", ""), object("admissionregistration.k8s.io/v1", "ValidatingAdmissionPolicy", "")
	run(t, false, []testCase{
		{"kubernetes-1.24", cronJob, ""},
		{"kubernetes-1.25", cronJob, "error[not-served]...removed in Kubernetes 1.25 | use batch/v1 | [{[apiVersion] set batch/v1}]"},
		{"gke-1.30", cronJob, "error"},
		{"openshift-4.11", cronJob, ""},
		{"openshift-4.12", cronJob, "error...removed in OpenShift 4.12 (Kubernetes 1.25)"},
		{"", cronJob, "warning...may refuse"},
		{"", object("extensions/v1beta1", "Deployment", "spec: {"+template+"}"), "error...removed in Kubernetes 1.16...{[spec selector matchLabels app] set a}"},
		{"kubernetes-1.24", object("extensions/v1beta1", "Ingress", ""), "error...use networking.k8s.io/v1, and give each path a pathType...| []"},
		{"kubernetes-1.25", object("policy/v1beta1", "PodSecurityPolicy", ""), "error...pod-security.kubernetes.io/enforce | []"},
		{"kubernetes-1.25", object("policy/v1beta1", "PodDisruptionBudget", "spec: {selector: {}}"), "error...selects every pod...| []"},
		{"kubernetes-1.25", object("autoscaling/v2beta2", "HorizontalPodAutoscaler", ""), "unchecked"},
		{"kubernetes-1.26", object("autoscaling/v2beta2", "HorizontalPodAutoscaler", ""), "error...set autoscaling/v2}"},
		{"kubernetes-1.26", object("flowcontrol.apiserver.k8s.io/v1beta1", "FlowSchema", ""), "error...use flowcontrol.apiserver.k8s.io/v1beta3"},
		{"openshift-4.7", object("batch/v1", "CronJob", ""), "error...added in OpenShift 4.8...use batch/v1beta1"},
		{"kubernetes-1.29", policy, "error...added in Kubernetes 1.30 | upgrade the cluster first"},
		{"kubernetes-1.30", policy, ""},
		{"", policy + "\n---\n" + object("policy/v1beta1", "PodSecurityPolicy", ""), ""},
		{"kubernetes-1.34", object("admissionregistration.k8s.io/v1beta1", "MutatingAdmissionPolicy", ""), "warning...off by default"},
	})
}

func TestSlips(t *testing.T) {
	definition := object("apiextensions.k8s.io/v1", "CustomResourceDefinition", "spec: {group: networking.k8s.io, names: {kind: Ingresses}}")
	run(t, false, []testCase{
		{"", object("apps/v1", "Deployement", ""), "error...write Deployment | [{[kind] set Deployment}]"},
		{"", object("v1", "Configmap", ""), "error...write ConfigMap"},
		{"", object("v1", "deployment", ""), "error...did you mean Deployment, of apps/v1? | []"},
		{"", object("v1", "ServiceMonitor", ""), "error...no kind \"ServiceMonitor\"...| []"},
		{"", object("apps/v1", "ConfigMap", ""), "error...use v1 |"},
		{"", object("app/v1", "Deployment", ""), "error...set apps/v1"},
		{"", object("apps", "Deployment", ""), "error...set apps/v1"},
		{"", object("V1", "Service", ""), "error...set v1"},
		{"", object("core/v1", "Event", ""), "error...set v1"},
		{"", object("rbac.authorisation.k8s.io/v1", "Role", ""), "error...set rbac.authorization.k8s.io/v1"},
		{"", object("rbac.k8s.io/v1", "Role", ""), "error"},
		{"", object("autoscaling/v3", "HorizontalPodAutoscaler", "spec: {targetCPUUtilizationPercentage: 5}"), "error...set autoscaling/v1"},
		{"", "{kind: Service, metadata: {name: x}}", "error...it has no apiVersion...set v1"},
		{"", "{kind: Cache, metadata: {name: x}}", "error...add apiVersion | []"},
		{"kubernetes", object("v1", "Route", ""), "error"},
		{"", object("v1", "RoleBinding", ""), "warning"},
		{"openshift", object("v1", "RoleBinding", ""), ""},
		{"", object("${API}", "Deployment", ""), "unchecked"},
		{"", object("serving.knative.dev/v1", "Service", ""), ""},
		{"", object("networking.x-k8s.io/v1", "NetworkPolicy", ""), ""},
		{"", object("networking.gke.io/v1", "IPAddress", ""), ""},
		{"", object("builtin", "PatchTransformer", ""), ""},
		{"", object("networking.k8s.io/v1", "Ingresses", "") + "\n---\n" + definition, ""},
	})
}

func TestWhatNothingDeploys(t *testing.T) {
	run(t, true, []testCase{
		{"kubernetes", object("extensions/v1beta1", "Deployment", "spec: {template: {spec: {containers: [{name: c}]}}}"), ""},
		{"kubernetes", object("extensions/v1beta1", "Deployment", "spec: {"+template+"}"), "error"},
		{"kubernetes", object("v1", "Config", ""), ""},
		{"kubernetes", object("v1", "secret", ""), "error"},
	})
}

func TestFields(t *testing.T) {
	sidecar := object("batch/v1", "CronJob", "spec: {jobTemplate: {spec: {template: {spec: {initContainers: [{name: a}, {name: b, restartPolicy: Always}]}}}}}")
	status := object("networking.k8s.io/v1", "NetworkPolicy", "status: {}")
	run(t, false, []testCase{
		{"kubernetes-1.27", sidecar, "error[not-served]...it has restartPolicy only from Kubernetes 1.28"},
		{"kubernetes-1.28", sidecar, ""},
		{"kubernetes-1.30", object("v1", "Pod", "spec: {volumes: [{name: v, image: {reference: r}}], hostUsers: false}"), "error...it has image only from Kubernetes 1.31"},
		{"kubernetes-1.24", object("v1", "Pod", "spec: {hostUsers: null, containers: [{resources: {limits: {cpu: {a: b}}}}]}"), ""},
		{"kubernetes-1.24", object("v1", "ConfigMap", "data: {hostUsers: x}"), ""},
		{"kubernetes-1.29", object("apiextensions.k8s.io/v1", "CustomResourceDefinition", "spec: {versions: [{selectableFields: []}]}"), "error...selectableFields"},
		{"kubernetes-1.27", status, ""},
		{"kubernetes-1.28", status, "error...status was removed in Kubernetes 1.28"},
		{"", status, "warning"},
	})
	if _, stored := judge(t, "kubernetes-1.27", status, false); stored.Object.Get("status") != nil {
		t.Error("the later steps get a field that the linked release would refuse")
	}
}

func TestASnapshotWinsOverTheTables(t *testing.T) {
	snapshot := filepath.Join(t.TempDir(), "snapshot.yaml")
	text := "{apiVersion: landfall/v2, kind: Snapshot, platform: kubernetes, kubernetes: '1.34', served: " +
		"{admissionregistration.k8s.io/v1beta1: {MutatingAdmissionPolicy: Cluster}, apps/v1: unknown, batch/v1: {Novelty: Namespaced}}}"
	if err := os.WriteFile(snapshot, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	run(t, false, []testCase{
		{snapshot, object("admissionregistration.k8s.io/v1beta1", "MutatingAdmissionPolicy", ""), ""},
		{snapshot, object("admissionregistration.k8s.io/v1", "MutatingAdmissionPolicy", ""), "error...use admissionregistration.k8s.io/v1beta1"},
		{snapshot, object("resource.k8s.io/v1", "DeviceClass", ""), "error...the snapshot does not list it"},
		{snapshot, object("apps/v1", "Deployment", ""), ""},
		{snapshot, object("batch/v1", "Novelty", ""), ""},
		{snapshot, object("example.com/v1", "Cache", ""), "warning...the snapshot does not list it"},
		{snapshot, object("example.com/v1", "Cache", "") + "\n---\n" +
			object("apiextensions.k8s.io/v1", "CustomResourceDefinition", "spec: {group: example.com, names: {kind: Cache}}"), ""},
		{snapshot, object("constraints.gatekeeper.sh/v1beta1", "Owner", "") + "\n---\n" +
			object("templates.gatekeeper.sh/v1", "ConstraintTemplate", "spec: {crd: {spec: {names: {kind: Owner}}}}"), ""},
		{snapshot + " kubernetes-1.36", object("admissionregistration.k8s.io/v1", "MutatingAdmissionPolicy", ""), ""},
	})
}
