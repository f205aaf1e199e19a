package admit

import (
	"compress/gzip"
	"encoding/json"
	"os"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	corev1 "k8s.io/api/core/v1"

	"landfall/internal/admit/policy"
	"landfall/internal/testenv"
	"landfall/internal/workload"
)

type recordedCase struct {
	ID, World, User string
	Groups          []string
	Pod             json.RawMessage
	Result          recordedResult
}

type recordedResult struct {
	Outcome, Message, SCC, Reason string
	Annotations                   map[string]string
	SecurityContext               corev1.PodSecurityContext
	InitContainers, Containers    []recordedContainer
}

type recordedContainer struct {
	Name            string
	SecurityContext corev1.SecurityContext
}

func recordedCases(t *testing.T) []recordedCase {
	t.Helper()
	file, err := os.Open(testenv.Shared(t, "truth", "scc", "cases.jsonl.gz"))
	check(t, err)
	defer file.Close()
	text, err := gzip.NewReader(file)
	check(t, err)
	var cases []recordedCase
	for lines := json.NewDecoder(text); lines.More(); {
		var c recordedCase
		check(t, lines.Decode(&c))
		cases = append(cases, c)
	}
	return cases
}

func asRecorded(v *Verdict) recordedResult {
	if v.Outcome == Refused {
		return recordedResult{Outcome: "rejected", Message: v.Message}
	}
	if v.Outcome != Admitted {
		return recordedResult{Outcome: string(v.Outcome)}
	}
	result := recordedResult{Outcome: "admitted", SCC: v.Policy.Name, Reason: v.Reason, Annotations: v.Pod.Annotations, SecurityContext: *v.Pod.Spec.SecurityContext}
	var all []recordedContainer
	for _, c := range policy.Containers(v.Pod) {
		all = append(all, recordedContainer{c.Name, *c.Context()})
	}
	result.InitContainers, result.Containers = all[:len(v.Pod.Spec.InitContainers)], all[len(v.Pod.Spec.InitContainers):]
	return result
}

func TestAnswersOfTheSCCPlugin(t *testing.T) {
	worlds := map[string]*Server{}
	cases := recordedCases(t)
	if len(cases) == 0 {
		t.Fatal("no cases")
	}
	for _, c := range cases {
		if worlds[c.World] == nil {
			worlds[c.World] = New(load(t, testenv.Shared(t, "truth", "scc", "worlds", c.World+".yaml")).With(nil, ""), Defaults)
		}
		pods := workload.Expand(objectsOf(t, string(c.Pod)), workload.Options{Requester: workload.Requester{User: c.User, Groups: c.Groups}}).Pods
		if diff := cmp.Diff(c.Result, asRecorded(worlds[c.World].Admit(pods[0])), cmpopts.EquateEmpty()); diff != "" {
			t.Errorf("%s in %s (-recorded +ours):\n%s", c.ID, c.World, diff)
		}
	}
}
