package admit

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"landfall/internal/manifest"
	"landfall/internal/workload"
)

// Pods and policies are shared between roots and goroutines, so admission must
// leave its input alone, give the same answer twice, and place each refusal.
func TestAdmissionIsPureAndPlacesRefusals(t *testing.T) {
	g := newGenerator(1, true)
	documents := []string{bind("cluster-admin", "app"), enforcing("baseline")}
	for i := range 10 {
		text, err := json.Marshal(g.psp(fmt.Sprint("p", i)))
		check(t, err)
		documents = append(documents, string(text))
	}
	for _, profile := range []string{"kubernetes-1.24", "kubernetes", "openshift-4.7", "openshift", "gke-autopilot"} {
		server := New(load(t, profile).With(objectsOf(t, strings.Join(documents, "\n---\n")), ""))
		for range 120 {
			text, err := json.Marshal(g.pod("p", "demo", g.IntN(20), g.chance(30)))
			check(t, err)
			pod := workload.Expand(objectsOf(t, string(text)), workload.Options{}).Pods[0]
			before := pod.Manifest.DeepCopy()
			verdict := server.Admit(pod)
			if diff := cmp.Diff(before, pod.Manifest); diff != "" {
				t.Fatalf("%s changed its input:\n%s", profile, diff)
			}
			if first, second := account(server, verdict), account(server, server.Admit(pod)); first != second {
				t.Fatalf("%s gave two answers:\n%s\n%s", profile, first, second)
			}
			if verdict.Outcome == Refused && (len(verdict.Findings) != 1 || verdict.Findings[0].At.Line == 0 || verdict.Findings[0].Fix == "") {
				t.Fatalf("%s refused %s without a place and a remedy: %+v", profile, text, verdict.Findings)
			}
		}
	}
}

func FuzzPolicies(f *testing.F) {
	f.Add(openSCC + demo(ranges) + bind(anyUID, "default"))
	f.Add(psp("p", "runAsGroup: {rule: MustRunAs, ranges: [{min: 1}]}") + bind("cluster-admin", "default"))
	f.Add(demo("annotations: {openshift.io/sa.scc.uid-range: 5-, openshift.io/sa.scc.supplemental-groups: '1/0,'}"))
	pod := workload.Expand(objectsOf(f, doc("v1", "Pod", "name: p, namespace: demo", "spec: {containers: [{name: c}]}")), workload.Options{}).Pods[0]
	given := load(f)
	f.Fuzz(func(t *testing.T, text string) {
		objects, err := manifest.ReadObjects(manifest.NewSource("input.yaml", []byte(text)))
		if err != nil {
			return
		}
		if v := New(given.With(objects, "")).Admit(pod); v.Outcome == Refused && v.Message == "" {
			t.Errorf("a refusal without a message")
		}
	})
}
