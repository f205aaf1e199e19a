package cluster

import (
	"fmt"
	"strings"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"
)

func bindingTo(kind, roleKind, role string) string {
	return fmt.Sprintf("{apiVersion: rbac.authorization.k8s.io/v1, kind: %s, metadata: {name: b, namespace: demo}, roleRef: {kind: %s, name: %s}, "+
		"subjects: [{kind: ServiceAccount, name: app, namespace: demo}]}", kind, roleKind, role)
}

const ownRole = "{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: own, namespace: demo}, rules: [" +
	"{apiGroups: [''], resources: [secrets], resourceNames: [db], verbs: [get]}, {apiGroups: [apps], resources: ['*/scale'], verbs: ['*']}]}"

func TestMay(t *testing.T) {
	own, edit := bindingTo(bindingKind, roleKind, "own"), bindingTo(bindingKind, clusterRoleKind, "edit")
	for _, test := range []struct {
		binding, namespace string
		action             Action
		want               Presence
		chain              string
	}{
		{own, "demo", Action{"get", "", "secrets", "db"}, Present, "own"},
		{own, "demo", Action{"get", "", "secrets", "other"}, Absent, ""},
		{own, "demo", Action{"get", "", "secrets", ""}, Absent, ""},
		{own, "other", Action{"get", "", "secrets", "db"}, Absent, ""},
		{own, "demo", Action{"patch", "apps", "deployments/scale", "x"}, Present, "own"},
		{own, "demo", Action{"patch", "apps", "deployments", "x"}, Absent, ""},
		{own, "", Action{"create", "authorization.k8s.io", "selfsubjectaccessreviews", ""}, Present, "system:basic-user"},
		{edit, "demo", Action{"list", "", "pods", ""}, Present, "edit view system:aggregate-to-view"},
		{edit, "demo", Action{"create", rbacGroup, "roles", ""}, Absent, ""},
		{edit, "demo", Action{"create", "cert-manager.io", "certificates", ""}, Unknown, ""},
		{edit, "", Action{"list", "", "pods", ""}, Absent, ""},
		{bindingTo(clusterBindingKind, clusterRoleKind, "cluster-admin"), "", Action{"delete", "", "nodes", "n"}, Present, "cluster-admin"},
		{bindingTo(bindingKind, clusterRoleKind, "elsewhere"), "demo", Action{"list", "", "pods", ""}, Unknown, ""},
	} {
		rights := viewOfFirst(load(t), rootOf(t, ownRole, test.binding)).Rights(AccountCaller("demo", "app"), test.namespace)
		grant, got := rights.May(test.action)
		var chain []string
		if grant != nil {
			for _, role := range grant.Roles {
				chain = append(chain, role.Name())
			}
		}
		if got != test.want || strings.Join(chain, " ") != test.chain || got == Unknown && grant.Doubt == nil || rights.Complete() {
			t.Errorf("%+v: got %v through %v", test, got, chain)
		}
	}
}

func TestCover(t *testing.T) {
	root := rootOf(t, ownRole, bindingTo(bindingKind, clusterRoleKind, "admin"))
	view := viewOfFirst(load(t), root)
	rights := view.Rights(AccountCaller("demo", "app"), "demo")
	edit, known := view.BoundRules(rootOf(t, bindingTo(bindingKind, clusterRoleKind, "edit")).Objects[0], "demo")
	if got := rights.Cover(edit); !known || len(edit) == 0 || got.Presence != Present {
		t.Errorf("admin does not cover edit: %+v", got)
	}
	if got := rights.Cover(RulesOf(root.Objects[0])); got.Presence != Absent || len(got.Missing) != 1 || got.Missing[0].Resources[0] != "*/scale" {
		t.Errorf("got %+v, want only */scale to be missing", got)
	}
	many := make([]string, 1000)
	if got := rights.Cover([]rbacv1.PolicyRule{{Verbs: many, APIGroups: many, Resources: many, ResourceNames: many}}); got.Presence != Unknown {
		t.Errorf("a role of 10^12 actions is %v", got.Presence)
	}
}

func TestTheRulesThatAFirstFormatSnapshotLacksAreUnknown(t *testing.T) {
	rights := load(t, "testdata/v1.snapshot.yaml").With(nil, "").Rights(AccountCaller("ci", "pipeline"), "ci")
	if _, got := rights.May(Action{"list", "", "pods", ""}); got != Unknown {
		t.Errorf("got %v", got)
	}
}
