package workload

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"landfall/internal/cluster"
	"landfall/internal/manifest"
)

func expand(t *testing.T, text string) Result {
	t.Helper()
	objects, err := manifest.ReadObjects(manifest.NewSource("app.yaml", []byte(text)))
	if err != nil {
		t.Fatal(err)
	}
	given, err := cluster.Load(t.Context(), cluster.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return Expand(objects, Options{Namespace: "demo", Cluster: given.With(objects, "demo")})
}

func TestEachControllerHasItsRequester(t *testing.T) {
	const template = "{template: {spec: {containers: [{name: app}]}}}"
	for _, test := range []struct {
		apiVersion, kind, spec, user string
		job                          bool
	}{
		{"v1", "Pod", "{containers: [{name: app}]}", "developer", false},
		{"v1", "Pod", "{restartPolicy: Never, containers: [{name: app}]}", "developer", true},
		{"apps/v1", "Deployment", template, "kube-system:replicaset-controller", false},
		{"extensions/v1beta1", "ReplicaSet", template, "kube-system:replicaset-controller", false},
		{"argoproj.io/v1alpha1", "Rollout", template, "kube-system:replicaset-controller", false},
		{"apps/v1", "StatefulSet", template, "kube-system:statefulset-controller", false},
		{"apps/v1", "DaemonSet", template, "kube-system:daemon-set-controller", false},
		{"v1", "ReplicationController", template, "kube-system:replication-controller", false},
		{"apps.openshift.io/v1", "DeploymentConfig", template, "kube-system:replication-controller", false},
		{"batch/v1", "Job", template, "kube-system:job-controller", true},
		{"batch/v1", "CronJob", "{jobTemplate: {spec: " + template + "}}", "kube-system:job-controller", true},
	} {
		result := expand(t, fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {name: x}, spec: %s}", test.apiVersion, test.kind, test.spec))
		if len(result.Pods) != 1 {
			t.Fatalf("%s: got %+v", test.kind, result)
		}
		pod := result.Pods[0]
		if !strings.HasSuffix(pod.Requester.User, test.user) || pod.Job != test.job || pod.Ref != test.kind+"/demo/x" || pod.Manifest.Namespace != "demo" {
			t.Errorf("%s: got %s by %s, job %v", test.kind, pod.Ref, pod.Requester.User, pod.Job)
		}
	}
}

func TestStatefulSet(t *testing.T) {
	pod := expand(t, `apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db}
spec:
  template:
    spec:
      initContainers:
      - {name: setup}
      - {name: proxy, restartPolicy: Always}
      containers:
      - name: db
        securityContext:
          runAsUser: 70
      volumes:
      - {name: data, emptyDir: {}}
      - {name: backup, persistentVolumeClaim: {claimName: backup}}
      - {name: other, persistentVolumeClaim: {claimName: elsewhere}}
      - {name: tmp, ephemeral: {volumeClaimTemplate: {spec: {}}}}
  volumeClaimTemplates:
  - metadata: {name: data}
    spec: {storageClassName: fast}
---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: backup}, spec: {}}
`).Pods[0]
	var got []string
	for _, container := range pod.Containers {
		got = append(got, fmt.Sprint(container.Role, " line ", container.At("securityContext", "runAsUser").Line))
	}
	for _, claim := range pod.Claims {
		got = append(got, fmt.Sprintf("%s known=%v", claim.ID, claim.Spec != nil))
	}
	want := []string{
		"init line 8", "sidecar line 9", "main line 13",
		"demo/data-db-0 known=true", "demo/backup known=true",
		"demo/elsewhere known=false", "demo/db-0-tmp known=true",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	if volumes := pod.Manifest.Spec.Volumes; len(volumes) != 4 || volumes[0].PersistentVolumeClaim.ClaimName != "data-db-0" {
		t.Errorf("the claim template should replace the volume of its name: %+v", volumes)
	}
}

func TestWhatIsWrongAndWhatIsUnknown(t *testing.T) {
	const pod = "apiVersion: v1\nkind: Pod\nmetadata: {name: x, labels: {%s}}\nspec:\n  containers:\n  - securityContext: {runAsUser: %s}\n"
	for _, test := range []struct{ text, want string }{
		{fmt.Sprintf(pod, "", "root"), "error at 6: the API server will refuse the object: spec.containers"},
		{fmt.Sprintf(pod, "", `"${UID}"`), "unchecked at 6: its runAsUser is filled in later"},
		{fmt.Sprintf(pod, `sidecar.istio.io/inject: "true"`, "1"), "unchecked at 3: the containers that the webhook of Istio"},
		{fmt.Sprintf(pod, `sidecar.istio.io/inject: "false"`, "1"), ""},
		{"{apiVersion: apps/v1, kind: Deployment, spec: {replicas: 2}}", "unchecked at 1: it has no containers"},
		{"{apiVersion: monitoring.coreos.com/v1, kind: Prometheus}", "unchecked at 1: an operator"},
		{"{apiVersion: example.com/v1, kind: Deployment, spec: {node: {image: x}}}", "unchecked at 1: an operator"},
		{"{apiVersion: example.com/v1, kind: App, spec: {appImage: x, securityContext: {}}}", "unchecked at 1: an operator"},
		{"{apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: AzureMachineTemplate, spec: {image: {name: x}}}", ""},
		{"{apiVersion: cert-manager.io/v1, kind: Certificate, spec: {secretName: x}}", ""},
	} {
		result, got := expand(t, test.text), ""
		for _, f := range result.Findings {
			got += fmt.Sprintf("error at %d: %s", f.At.Line, f.Message)
		}
		for _, u := range result.Unchecked {
			got += fmt.Sprintf("unchecked at %d: %s", u.At.Line, u.Reason)
		}
		if !strings.HasPrefix(got, test.want) || test.want == "" && got != "" {
			t.Errorf("%s\ngot %q, want %q", test.text, got, test.want)
		}
	}
}
