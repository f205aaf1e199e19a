package cli

import (
	"strings"
	"testing"

	"landfall/internal/cli/build"
)

func TestBuilderVariables(t *testing.T) {
	for _, c := range []struct{ variables, ownProject, want string }{
		{"CLOUDSDK_COMPUTE_ZONE=z", "own", "gke_own_z_c"},
		{"CLOUDSDK_COMPUTE_ZONE=z CLOUDSDK_COMPUTE_REGION=r CLOUDSDK_CORE_PROJECT=p", "own", "gke_p_r_c"},
		{"CLOUDSDK_COMPUTE_ZONE=z GCLOUD_PROJECT=own", "own", "gke_own_z_c"},
		{"CLOUDSDK_COMPUTE_ZONE=z GCLOUD_PROJECT=other", "own", "the project is own, but GCLOUD_PROJECT names other"},
		{"CLOUDSDK_COMPUTE_ZONE=z", "", "not the cluster's project"},
		{"CLOUDSDK_CORE_PROJECT=p", "own", "not the cluster's location"},
	} {
		env := map[string]string{build.ClusterVariable: "c"}
		for pair := range strings.FieldsSeq(c.variables) {
			name, value, _ := strings.Cut(pair, "=")
			env[name] = value
		}
		target, err := gkeCluster(func(name string) string { return env[name] }, func() string { return c.ownProject })
		got := target.Context()
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("%s: got %q, want %q", c.variables, got, c.want)
		}
	}
}
