package plugins

import (
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"testing"

	"landfall/internal/admit"
	"landfall/internal/cluster"
	"landfall/internal/finding"
	"landfall/internal/manifest"
	"landfall/internal/workload"
)

// An admission is what became of an object and its pod under policies.
type admission struct {
	findings  []finding.Finding
	unchecked []finding.Unchecked
	notices   []manifest.Note
	changes   []admit.Change
	pod       any
}

func (a admission) String() string {
	var said []string
	for _, found := range a.findings {
		said = append(said, fmt.Sprintf("%s[%s] %s", found.Severity, found.Rule, found.Message))
	}
	for _, item := range a.unchecked {
		said = append(said, "unchecked: "+item.Reason)
	}
	for _, notice := range a.notices {
		said = append(said, "notice: "+notice.Text)
	}
	for _, change := range a.changes {
		said = append(said, "changed: "+strings.Join(change.Path, "."))
	}
	return strings.Join(said, "\n")
}

var policyCluster struct {
	sync.Once
	*cluster.Given
}

func admitUnder(t testing.TB, policies, object string) (a admission) {
	t.Helper()
	objects, err := manifest.ReadObjects(manifest.NewSource("input.yaml", []byte("---\n"+object+"\n---\n"+policies)))
	policyCluster.Do(func() {
		policyCluster.Given, _ = cluster.Load(t.Context(), cluster.Options{Sources: []string{"kubernetes-1.34"}})
	})
	if err != nil {
		t.Fatal(err)
	}
	view := policyCluster.With(objects, "")
	server := admit.New(view, All()...)
	server.StandingOf = func(manifest.Object) admit.Standing {
		return admit.Standing{IsSecret: func(text string) bool { return strings.Contains(text, "decrypted!") }}
	}
	stored := server.Store(objects[0], admit.Request{Ref: objects[0].Ref(), Namespace: objects[0].ID("default").Namespace})
	a.findings, a.unchecked, a.notices = stored.Findings, stored.Unchecked, stored.Notices
	for _, pod := range workload.Expand([]manifest.Object{stored.Object}, workload.Options{Cluster: view}).Pods {
		verdict := server.Admit(pod)
		a.findings, a.unchecked = append(a.findings, verdict.Findings...), append(a.unchecked, verdict.Unchecked...)
		a.notices, a.changes = append(a.notices, verdict.Notices...), verdict.Changes
		if encoded, err := json.Marshal(verdict.Pod); err != nil || json.Unmarshal(encoded, &a.pod) != nil {
			t.Fatal("the pod is no JSON")
		}
	}
	return a
}
