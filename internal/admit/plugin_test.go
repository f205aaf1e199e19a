package admit

import (
	"strings"
	"testing"

	"landfall/internal/cluster"
	"landfall/internal/finding"
	"landfall/internal/manifest"
	"landfall/internal/workload"
)

func admitWith(t *testing.T, profile, text string, steps ...Step) (*Server, []manifest.Object) {
	t.Helper()
	objects := objectsOf(t, text)
	return New(load(t, profile).With(objects, ""), func(*cluster.View) []Step { return steps }), objects
}

func TestAnObjectMeetsThePhasesInOrderUntilItIsRefused(t *testing.T) {
	var seen []string
	step := func(phase Phase, name string, response Response) Step {
		return Step{phase, func(request *Request) Response {
			seen = append(seen, name+request.Object().Get("data").String())
			return response
		}}
	}
	changed := manifest.NewMap(manifest.Position{}).With(manifest.NewString("!", manifest.Position{}), "data")
	server, objects := admitWith(t, "kubernetes", doc("v1", "ConfigMap", "name: a", ""),
		step(Enforcement, "enforce", Response{}), step(Validation, "refuse", Response{Refusal: "no", Findings: []finding.Finding{{}}}),
		step(Validation, "validate", Response{}), step(Mutation, "mutate", Response{Object: changed}), step(Decoding, "decode", Response{}))
	stored := server.Store(objects[0], Request{Ref: "ConfigMap/a"})
	if got := strings.Join(seen, " "); got != "decode mutate refuse! validate!" || !stored.Refused || stored.Findings[0].Object != "ConfigMap/a" {
		t.Errorf("met %q and gave %+v", got, stored)
	}
}

func TestAMutatedPodMeetsTheSCCAgain(t *testing.T) {
	asRoot := Step{Mutation, func(request *Request) Response {
		path := []string{"spec", "containers", "0", "securityContext", "runAsUser"}
		root := &manifest.Node{Kind: manifest.Int, Text: "0", At: request.Object().At}
		return Response{Object: request.Object().With(root, path...), Changes: []Change{{Path: path}}}
	}}
	pod := doc("v1", "Pod", "name: p, namespace: demo", "spec: {containers: [{name: c, image: i}]}")
	for profile, want := range map[string]Outcome{"openshift": Refused, "kubernetes": Admitted} {
		server, objects := admitWith(t, profile, pod, asRoot)
		verdict := server.Admit(workload.Expand(objects, workload.Options{}).Pods[0])
		if verdict.Outcome != want || verdict.Mutated.Containers[0].Tree.Get("securityContext", "runAsUser").Text != "0" {
			t.Errorf("%s: %s", profile, account(server, verdict))
		}
	}
}
