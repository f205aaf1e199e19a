package report

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"landfall/internal/deploy"
	"landfall/internal/finding"
)

func TestStoppedSaysWhatWasAndWasNotApplied(t *testing.T) {
	changes := []deploy.Change{
		{Object: "Secret/a", Action: deploy.Create, State: deploy.Done},
		{Object: "Service/a", Action: deploy.Configure, State: deploy.Unknown},
		{Object: "Job/a", Action: deploy.Unchanged, State: deploy.Pending},
		{Object: "Deployment/a", Action: deploy.Create, State: deploy.Pending},
	}
	for first, want := range map[int]string{
		0: `
Service/a may or may not have been configured: the request got no answer
Deployment/a not applied
1 created, 2 not done. Nothing was rolled back.
`,
		2: "\nNothing was applied or deleted.\n",
	} {
		var out strings.Builder
		if err := Stopped(&out, changes[first:], Style{}); err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(want, out.String()); diff != "" {
			t.Error(diff)
		}
	}
}

func TestAPodsLogStaysText(t *testing.T) {
	evidence := deploy.Evidence{Pod: "web-1", Container: "main", Trouble: "CrashLoopBackOff", Log: []string{"\x1b[2Jdenied"}, Rules: []finding.Rule{finding.WriteDenied}}
	var out strings.Builder
	if err := DeployFailure(&out, nil, &deploy.RolloutError{Unhealthy: []deploy.Health{{Object: "Deployment/web", Failed: true, Evidence: evidence}}}, Style{}); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{"error: Deployment/web failed", "web-1, container main", `log | \x1b[2Jdenied`, "landfall explain write-denied"} {
		if !strings.Contains(out.String(), want) {
			t.Errorf("no %q in:\n%s", want, &out)
		}
	}
}
