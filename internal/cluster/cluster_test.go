package cluster

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"landfall/internal/manifest"
	"landfall/internal/testenv"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func load(t testing.TB, sources ...string) *Given {
	t.Helper()
	given, err := Load(t.Context(), Options{Sources: sources})
	check(t, err)
	return given
}

func rootOf(t testing.TB, documents ...string) *Member {
	t.Helper()
	objects, err := manifest.ReadObjects(manifest.NewSource("input.yaml", []byte(strings.Join(documents, "\n---\n"))))
	check(t, err)
	return &Member{Objects: objects}
}

// viewOfFirst puts some members into one cluster.
func viewOfFirst(given *Given, members ...*Member) *View {
	state := NewState()
	for _, member := range members {
		state.Add(&Member{Objects: member.Objects, Namespace: member.Namespace, Given: given})
	}
	return state.View(state.members[0])
}

func saved(t testing.TB, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "cluster.yaml")
	check(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

const (
	aPSP   = "{apiVersion: policy/v1beta1, kind: PodSecurityPolicy, metadata: {name: p}}"
	aRoute = "{apiVersion: route.openshift.io/v1, kind: Route, metadata: {name: r}}"
	aTask  = "{apiVersion: tekton.dev/v1, kind: Task, metadata: {name: t}}"
)

func TestChoiceOfProfile(t *testing.T) {
	for _, test := range []struct {
		sources                   []string
		own, other                string
		profile, namespace, cause string
	}{
		{nil, aTask, "", "kubernetes-1.37", "default", "no cluster was named"},
		{nil, aPSP, "", "kubernetes-1.24", "default", "has PodSecurityPolicy"},
		{nil, "", aPSP, "kubernetes-1.24", "default", "has PodSecurityPolicy"},
		{nil, "", aRoute, "openshift-4.22", StandInProject, "has Route"},
		{nil, "", "{apiVersion: landfall/v1, kind: Snapshot}\n---\n" + aRoute, "kubernetes-1.37", "default", "no cluster was named"},
		{nil, aRoute, aPSP, "openshift-4.22", StandInProject, "has Route"},
		{[]string{saved(t, aPSP)}, "", "", "kubernetes-1.24", "default", "has PodSecurityPolicy"},
		{[]string{"openshift-4.7", "gke"}, aPSP, "", "gke", "default", ""},
		{[]string{"testdata/v1.snapshot.yaml"}, aPSP, "", "openshift-4.20", StandInProject, "snapshot"},
	} {
		c := viewOfFirst(load(t, test.sources...), rootOf(t, test.own), rootOf(t, test.other))
		if c.Name != test.profile || c.DefaultNamespace != test.namespace || !strings.Contains(c.Why.Text, test.cause) {
			t.Errorf("%+v: got %s in %s because %q", test, c.Name, c.DefaultNamespace, c.Why.Text)
		}
	}
}

func TestTheMajorityOfOtherRootsDecidesTheProfile(t *testing.T) {
	roots := []*Member{{}, rootOf(t, aPSP), rootOf(t, aRoute)}
	if c := viewOfFirst(load(t), roots...); c.Name != "kubernetes-1.24" {
		t.Errorf("a tie gives %s", c.Name)
	}
	if c := viewOfFirst(load(t), append(roots, rootOf(t, aRoute))...); c.Platform != OpenShift {
		t.Errorf("two roots for OpenShift and one against give %s", c.Name)
	}
}

func TestRuntimeAndStorageOfProfiles(t *testing.T) {
	for name, want := range map[string]string{
		"kubernetes-1.24": "containerd-1 ", "kubernetes-1.34": "containerd-2 ", "openshift-4.7": "cri-o ", "gke-autopilot": "containerd-2 standard-rwo",
	} {
		c := load(t, name).With(nil, "")
		class, _ := c.DefaultStorageClass()
		if got := string(c.Runtime) + " " + class.Name(); got != want {
			t.Errorf("%s has %q, want %q", name, got, want)
		}
	}
}

func TestBadSources(t *testing.T) {
	head := "kind: Snapshot\nplatform: gke\nkubernetes: '1.34'\n"
	for source, want := range map[string]string{
		"openshfit-4.7": "did you mean openshift-4.7?",
		"k8s-1.30":      "did you mean kubernetes-1.30?",
		"openshift-4.6": "the nearest profile is openshift-4.7",
		"gke-1.34.3":    "the nearest profile is gke-1.34",
		"./prod.yaml":   "no such file exists",
		Live:            "cannot be read here",
		t.TempDir():     "not a regular file",

		saved(t, "# nothing\n"):                                "holds no object",
		saved(t, "apiVersion: landfall/v1\nkind: snapshot\n"):  "cluster.yaml:2:1: the snapshot's kind is not valid",
		saved(t, "a: [\n"):                                     "cluster.yaml:",
		saved(t, head+"apiVersion: landfall/v3\n"):             "cluster.yaml:4:1: the snapshot has format landfall/v3",
		saved(t, head+"apiVersion: landfall/v2\nserved: []\n"): "cluster.yaml:5:1: the snapshot's served is not valid",
		saved(t, head+"apiVersion: landfall/v1\nobjects: 3\n"): "cluster.yaml:5:1: the snapshot is cut short",
		saved(t, head+"apiVersion: landfall/v1\nruntime: x\n"): "cluster.yaml:5:1: the snapshot's runtime is not valid",
	} {
		_, err := Load(t.Context(), Options{Sources: []string{source}})
		if fault, ok := errors.AsType[*manifest.Error](err); !ok || !strings.Contains(fault.Error()+" "+fault.Hint, want) {
			t.Errorf("%s: got %#v, want %q", source, err, want)
		}
	}
}

// Users commit snapshots, so the sample of each format must open for good, however it was saved.
func TestSnapshotOfFormat1(t *testing.T) {
	text, err := os.ReadFile("testdata/v1.snapshot.yaml")
	check(t, err)
	for _, variant := range []string{string(text), "\ufeff" + strings.ReplaceAll(string(text), "\n", "\r\n"), "---\n" + strings.TrimSpace(string(text))} {
		c := load(t, saved(t, variant)).With(nil, "")
		scc, _ := c.Find(SCC, "", "builds")
		_, unread := c.Unread(accountKind, "other")
		grant := c.Rights(Account("ci", "pipeline"), "ci").Use(scc.Object)
		got := []any{c.Name, len(c.List(SCC, "")), c.Complete(accountKind, "ci"), unread, grant.Binding.Name(), c.Tekton().ServiceAccount}
		if diff := cmp.Diff([]any{"openshift-4.20", 1, true, true, "builds", "runner"}, got); diff != "" {
			t.Error(diff)
		}
	}
}

func TestLookups(t *testing.T) {
	c := viewOfFirst(load(t, saved(t, "{apiVersion: v1, kind: List, items: [{apiVersion: v1, kind: Secret, metadata: {name: a, namespace: demo}}]}")),
		&Member{Namespace: "demo", Objects: rootOf(t,
			"{apiVersion: v1, kind: Secret, metadata: {name: b}}",
			"{apiVersion: crd.projectcalico.org/v1, kind: NetworkPolicy, metadata: {name: foreign}}",
			"{apiVersion: networking.k8s.io/v1, kind: IngressClass, metadata: {name: edge}}",
			"{apiVersion: iam.example/v1, kind: ServiceAccount, metadata: {name: foreign}}",
			"{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: s, namespace: stray}}").Objects},
		rootOf(t, "{apiVersion: v1, kind: Secret, metadata: {name: c, namespace: demo}}"),
	)
	var origins []Origin
	for _, secret := range c.List("Secret", "demo") {
		origins = append(origins, secret.From)
	}
	if want := []Origin{Stored, OwnRoot, OtherRoot}; !slices.Equal(origins, want) {
		t.Errorf("origins %v, want %v", origins, want)
	}
	if _, found := c.Find(accountKind, "demo", "foreign"); found {
		t.Error("another group's kind passed for a service account")
	}
	if _, found := c.Find("NetworkPolicy.crd.projectcalico.org", "demo", "foreign"); !found || len(c.List("NetworkPolicy", "demo")) > 0 {
		t.Error("another group's kind is not kept apart")
	}
	if _, found := c.Find("IngressClass", "other", "edge"); !found {
		t.Error("a cluster-scoped object took its root's namespace")
	}
	if _, found := c.Find("StorageClass", "", "s"); !found {
		t.Error("a stray namespace hid a cluster-scoped object")
	}
}

func TestTektonSettings(t *testing.T) {
	tekton := viewOfFirst(load(t), rootOf(t,
		"{apiVersion: v1, kind: ConfigMap, metadata: {name: feature-flags, namespace: ci}, data: {coschedule: disabled}}",
		"{apiVersion: operator.tekton.dev/v1alpha1, kind: TektonConfig, metadata: {name: config}, "+
			"spec: {targetNamespace: ci, pipeline: {set-security-context: true, default-service-account: runner}}}")).Tekton()
	got := []any{tekton.Namespace, tekton.ServiceAccount, tekton.FeatureFlags.StringMap()}
	if diff := cmp.Diff([]any{"ci", "runner", map[string]string{"coschedule": "disabled", "set-security-context": "true"}}, got); diff != "" {
		t.Error(diff)
	}
}

func TestTektonVersion(t *testing.T) {
	const info = "{apiVersion: v1, kind: ConfigMap, metadata: {name: pipelines-info, namespace: openshift-pipelines}, data: {version: v1.6.2}}"
	channel := func(name string) string {
		return "{apiVersion: operators.coreos.com/v1alpha1, kind: Subscription, metadata: {name: p}, spec: {name: openshift-pipelines-operator-rh, channel: " + name + "}}"
	}
	for _, test := range []struct{ profile, object, want string }{
		{"openshift-4.20", channel("latest"), ""},
		{"openshift-4.20", channel("pipelines-1.20"), "v1.3"},
		{"openshift-4.10", channel("latest"), "v0.44"},
		{"openshift-4.10", info, "v1.6.2"},
	} {
		if got := viewOfFirst(load(t, test.profile), rootOf(t, test.object)).Tekton().Version; got != test.want {
			t.Errorf("%s with %s: got %q, want %q", test.profile, test.object, got, test.want)
		}
	}
}

func TestRolesThatAggregateEachOther(t *testing.T) {
	role := func(name, selects, rest string) string {
		return "{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: " + name + ", labels: {is: " + name + "}}, " +
			"aggregationRule: {clusterRoleSelectors: [{matchExpressions: [{key: is, operator: In, values: [" + selects + "]}]}]}" + rest + "}"
	}
	overwritten := ", rules: [{apiGroups: ['*'], resources: ['*'], verbs: ['*']}]"
	root := rootOf(t, aPSP, role("a", "b", overwritten), role("b", "a", ""),
		"{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: x}, roleRef: {kind: ClusterRole, name: a}, subjects: [{kind: User, name: ada}]}")
	if grant := viewOfFirst(load(t), root).Rights(User{Name: "ada"}, "demo").Use(root.Objects[0]); grant != nil {
		t.Errorf("granted by %v", grant.Roles)
	}
}

// rulesOf drops what has no bearing on admission, and the order of lists.
func rulesOf(scc manifest.Object, ignored ...string) any {
	node := scc.Without("metadata").Rewrite(func(node *manifest.Node) *manifest.Node {
		node = filter(node, func(child *manifest.Node) bool {
			return !child.IsEmpty() && !slices.Contains(ignored, child.Key) && (child.Key != "min" || child.Text != "0") &&
				(child.Text != "false" || child.Key == "allowPrivilegeEscalation")
		})
		if node.Is(manifest.List) {
			return node.WithChildren(slices.SortedFunc(slices.Values(node.Children), func(a, b *manifest.Node) int { return strings.Compare(a.Text, b.Text) }))
		}
		return node
	})
	return node.Value()
}

func TestStockSCCsAreThoseOfTheReleases(t *testing.T) {
	for _, test := range []struct {
		profile, world string
		ignored        []string // fields to which the world adds
		skip           func(name string) bool
	}{
		{"openshift-4.20", "stock-4.20", nil, func(name string) bool { return name == pipelinesSCCName }},
		{"openshift-4.20", "grants-4.20-a", []string{"users", "groups"}, func(string) bool { return false }},
		{"openshift-4.11", "grants-4.11", []string{"users", "groups"}, func(name string) bool { return name == pipelinesSCCName }},
		{"openshift-4.7", "seed-000", nil, func(name string) bool { return strings.HasSuffix(name, "-v2") }},
	} {
		describe := func(c *View) map[string]any {
			all := map[string]any{}
			for _, scc := range c.List(SCC, "") {
				if !test.skip(scc.Name()) {
					all[scc.Name()] = rulesOf(scc.Object, test.ignored...)
				}
				if !test.skip(scc.Name()) && test.ignored == nil {
					all[scc.Name()+" for everyone"] = c.Rights(User{"someone", []string{authenticatedGroup}}, "demo").Use(scc.Object) != nil
				}
			}
			return all
		}
		recorded := load(t, testenv.Shared(t, "truth", "scc", "worlds", test.world+".yaml")).With(nil, "")
		if diff := cmp.Diff(describe(recorded), describe(viewOfFirst(load(t, test.profile), rootOf(t, aTask)))); diff != "" {
			t.Errorf("%s (-%s +ours):\n%s", test.profile, test.world, diff)
		}
	}
}
