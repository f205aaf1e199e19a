package served

import (
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/component-helpers/auth/rbac/validation"
	"k8s.io/kubernetes/plugin/pkg/auth/authorizer/rbac/bootstrappolicy"

	"landfall/internal/cluster"
)

// The test is here since the package cluster must not link Kubernetes' own code.
func TestTheStockRolesAreThoseOfTheLinkedRelease(t *testing.T) {
	given, err := cluster.Load(t.Context(), cluster.Options{})
	if err != nil {
		t.Fatal(err)
	}
	theirs := map[string][]rbacv1.PolicyRule{}
	for _, role := range bootstrappolicy.ClusterRoles() {
		theirs[role.Name] = role.Rules
	}
	roles := given.With(nil, "").List("ClusterRole", "")
	if len(roles) == 0 {
		t.Fatal("there are no stock roles")
	}
	for _, role := range roles {
		ours := cluster.RulesOf(role.Object)
		_, lacking := validation.Covers(ours, theirs[role.Name()])
		_, extra := validation.Covers(theirs[role.Name()], ours)
		if _, exists := theirs[role.Name()]; !exists || len(lacking)+len(extra) > 0 {
			t.Errorf("%s lacks %v and adds %v", role.Name(), lacking, extra)
		}
	}
}
