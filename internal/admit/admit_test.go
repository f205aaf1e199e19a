package admit

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"landfall/internal/cluster"
	"landfall/internal/workload"
)

// A scene is a Deployment in namespace demo, and what surrounds it.
type scene struct {
	name, profile string
	// file is a cluster file; own are more objects of the root; others are other roots.
	file, own string
	others    []string
	// metadata, spec and context are fields of the pod, its spec and its container's securityContext.
	metadata, spec, context string

	outcome Outcome
	// want and unwanted are looked for in the verdict's account.
	want, unwanted []string
}

func (s scene) judge(t *testing.T) (*Server, *Verdict) {
	t.Helper()
	sources := strings.Fields(s.profile)
	if s.file != "" {
		sources = append(sources, filepath.Join(t.TempDir(), "cluster.yaml"))
		check(t, os.WriteFile(sources[len(sources)-1], []byte(s.file), 0o600))
	}
	own := &cluster.Member{Given: load(t, sources...), Objects: objectsOf(t, fmt.Sprintf(`apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: demo}
spec:
  template:
    metadata: {%s}
    spec: {%s
      containers: [{name: web, image: web,
        securityContext: {%s}}]}
`, s.metadata, strings.TrimPrefix(s.spec+",", ","), s.context)+s.own)}
	state := cluster.NewState()
	state.Add(own)
	for _, other := range s.others {
		state.Add(&cluster.Member{Given: own.Given, Objects: objectsOf(t, other)})
	}
	server := New(state.View(own), Defaults)
	return server, server.Admit(workload.Expand(own.Objects, workload.Options{}).Pods[0])
}

// account puts all that a verdict says into one text.
func account(server *Server, v *Verdict) string {
	var text strings.Builder
	fmt.Fprintln(&text, "message:", v.Message)
	if v.Policy != nil {
		fmt.Fprintf(&text, "policy: %s.\n", v.Policy.Name)
	}
	for _, d := range v.Defaults {
		fmt.Fprintf(&text, "default: %s=%s stand-in=%t\n", d.Field, d.Value, d.StandIn)
	}
	for _, note := range v.Chain {
		fmt.Fprintf(&text, "chain: %d %s\n", note.At.Line, note.Text)
	}
	findings, unchecked := server.Vet()
	for _, f := range append(findings, v.Findings...) {
		fmt.Fprintf(&text, "%s: %d %s\n%s\n%v\nfix: %s\n", f.Severity, f.At.Line, f.Message, f.Label, f.Because, f.Fix)
	}
	for _, u := range append(unchecked, v.Unchecked...) {
		fmt.Fprintf(&text, "unchecked: blocking=%t %s\n", u.Blocking, u.Reason)
	}
	return text.String()
}

func play(t *testing.T, scenes []scene) {
	for _, s := range scenes {
		t.Run(s.name, func(t *testing.T) {
			server, verdict := s.judge(t)
			text := account(server, verdict)
			if verdict.Outcome != s.outcome {
				t.Errorf("outcome %s, want %s:\n%s", verdict.Outcome, s.outcome, text)
			}
			for _, want := range s.want {
				if !strings.Contains(text, want) {
					t.Errorf("no %q in:\n%s", want, text)
				}
			}
			for _, unwanted := range s.unwanted {
				if strings.Contains(text, unwanted) {
					t.Errorf("%q in:\n%s", unwanted, text)
				}
			}
		})
	}
}

func doc(apiVersion, kind, metadata, body string) string {
	return fmt.Sprintf("---\n{apiVersion: %s, kind: %s, metadata: {%s}, %s}\n", apiVersion, kind, metadata, body)
}

func demo(metadata string) string { return doc("v1", "Namespace", "name: demo, "+metadata, "") }

func enforcing(level string) string {
	return demo("labels: {pod-security.kubernetes.io/enforce: " + level + "}")
}

func serviceAccount(name string) string {
	return doc("v1", "ServiceAccount", "namespace: demo, name: "+name, "")
}

func bind(role, account string) string {
	return doc("rbac.authorization.k8s.io/v1", "RoleBinding", "name: grant, namespace: demo",
		"roleRef: {kind: ClusterRole, name: '"+role+"'}, subjects: [{kind: ServiceAccount, name: "+account+"}]")
}

func psp(name, spec string) string {
	return doc("policy/v1beta1", "PodSecurityPolicy", "name: "+name, "spec: {volumes: ['*'], seLinux: {rule: RunAsAny}, "+
		"runAsUser: {rule: RunAsAny}, fsGroup: {rule: RunAsAny}, supplementalGroups: {rule: RunAsAny}, "+spec+"}")
}

func snapshot(platform, rest string) string {
	return "{apiVersion: landfall/v1, kind: Snapshot, kubernetes: '1.33', platform: " + platform + ", " + rest + "}\n"
}

const (
	ranges    = "annotations: {openshift.io/sa.scc.uid-range: 1000870000/10000, openshift.io/sa.scc.mcs: 's0:c30,c0'}"
	anyUID    = "system:openshift:scc:anyuid"
	openSCC   = "---\n{apiVersion: security.openshift.io/v1, kind: SecurityContextConstraints, metadata: {name: open}, runAsUser: {type: RunAsAny}, seLinuxContext: {type: RunAsAny}}\n"
	tektonUse = "---\n{apiVersion: tekton.dev/v1, kind: Task, metadata: {name: t}}\n"
)

func list(texts ...string) []string { return texts }

func TestSCCs(t *testing.T) {
	play(t, []scene{
		{name: "4.17 has hostmount-anyuid-v2", profile: "openshift-4.17", own: bind("system:openshift:scc:hostmount-anyuid-v2", "default"), context: "runAsUser: 0", outcome: Admitted},
		{name: "the stock grant", profile: "openshift-4.20", own: demo(ranges), outcome: Admitted,
			want: list("policy: restricted-v2.", "runAsUser=1000870000 stand-in=false", "binds group system:authenticated", "replicaset-controller")},
		{name: "4.7 has restricted, and sets no runAsNonRoot", profile: "openshift-4.7", outcome: Admitted,
			want: list("policy: restricted.", "SCC restricted lists group system:authenticated"), unwanted: list("runAsNonRoot")},
		{name: "4.7 words a refusal in its own way", profile: "openshift-4.7", own: demo(ranges), context: "runAsUser: 0", outcome: Refused,
			want: list("constraint: [spec.containers[0].securityContext.runAsUser: Invalid value: 0: must be in the ranges: [1000870000, 1000879999]]")},
		{name: "the closest SCC needs no user namespace", profile: "openshift-4.20", spec: "securityContext: {fsGroup: 1001}", context: "runAsUser: 1001", outcome: Refused,
			want: list("restricted-v2 comes closest", "error: 7", "fix: remove fsGroup; remove runAsUser; or let service account default use SCC nonroot-v2")},
		{name: "a grant to another account", profile: "openshift", own: serviceAccount("app") + bind(anyUID, "app"), context: "runAsUser: 0", outcome: Refused,
			want: list("granted to service account demo/app, which this pod does not run as")},
		{name: "a grant through aggregation", profile: "openshift", context: "runAsUser: 0", outcome: Admitted,
			own: bind("admin", "default") + doc("rbac.authorization.k8s.io/v1", "ClusterRole", "name: more, labels: {rbac.authorization.k8s.io/aggregate-to-edit: 'true'}",
				"rules: [{apiGroups: ['*'], resources: ['*'], verbs: [use], resourceNames: [anyuid]}]"),
			want: list("chain: 11 RoleBinding grant binds", "admin aggregates ClusterRole edit", "chain: 13 ClusterRole more allows the use of SCC anyuid")},
		{name: "a run level exempts", profile: "openshift", own: demo("labels: {openshift.io/run-level: '1'}"), context: "privileged: true", outcome: Exempt},
		{name: "an SCC from Git has no host paths unless its flag says so", profile: "openshift", spec: "volumes: [{name: h, hostPath: {path: /}}]", outcome: Refused,
			own: strings.Replace(openSCC, "runAsUser", "groups: [system:authenticated], runAsUser", 1), metadata: "annotations: {openshift.io/required-scc: open}", want: list("open comes closest")},
		{name: "a required SCC that an operator may bring", profile: "openshift", metadata: "annotations: {openshift.io/required-scc: vendor}", outcome: Undecided},
		{name: "a misspelt required SCC", profile: "openshift", metadata: "annotations: {openshift.io/required-scc: restrited-v2}", outcome: Refused, want: list("fix: require restricted-v2")},
		{name: "4.11 ignores required-scc", profile: "openshift-4.11", metadata: "annotations: {openshift.io/required-scc: anyuid}", outcome: Admitted},
		{name: "a file with SCCs is complete", profile: "openshift", file: openSCC, outcome: Refused, want: list("may use no SCC", "must hold the roles and bindings")},
		{name: "Pod Security judges the defaulted pod", profile: "openshift", own: enforcing("restricted"), outcome: Admitted, want: list("which the pod meets")},
	})
}

func TestStandIns(t *testing.T) {
	play(t, []scene{
		{name: "marked", profile: "openshift", outcome: Admitted, want: list("runAsUser=1000990000 stand-in=true"), unwanted: list("warning", "unchecked")},
		{name: "no namespace gets a small id", profile: "openshift", context: "runAsUser: 1001", outcome: Refused, want: list("not what the cluster assigns")},
		{name: "a large id may be the namespace's", profile: "openshift", context: "runAsUser: 1000650005", outcome: Admitted,
			want: list("warning: 9", "only if the cluster assigned that", "fsGroup=1000650000 stand-in=true")},
		{name: "even the stand-in's own", profile: "openshift", context: "runAsUser: 1000990000", outcome: Admitted, want: list("warning")},
		{name: "unless the SCC does not mind", profile: "openshift", own: bind(anyUID, "default"), context: "runAsUser: 1000650005", outcome: Admitted, unwanted: list("warning", "unchecked")},
		{name: "a known range decides", profile: "openshift", file: demo(ranges), context: "runAsUser: 1000650005", outcome: Refused},
		{name: "the input keeps the cluster's annotations", profile: "openshift", file: demo(ranges), own: demo(""), outcome: Admitted, want: list("runAsUser=1000870000 stand-in=false")},
		{name: "a stored namespace gets none", profile: "openshift", file: demo(""), outcome: Refused, want: list("unable to find annotation openshift.io/sa.scc.uid-range")},
	})
}

func TestOpenShiftPipelines(t *testing.T) {
	const pipeline = "serviceAccountName: pipeline"
	config := func(spec string) string {
		return doc("operator.tekton.dev/v1alpha1", "TektonConfig", "name: config", "spec: "+spec)
	}
	play(t, []scene{
		{name: "its account has its SCC", profile: "openshift-4.7", own: tektonUse, spec: pipeline, outcome: Admitted,
			want: list("policy: pipelines-scc.", "RoleBinding pipelines-scc-rolebinding binds service account demo/pipeline"), unwanted: list("runAsUser=")},
		{name: "another account has not", profile: "openshift", own: tektonUse, outcome: Admitted, want: list("policy: restricted-v2.")},
		{name: "nor without Tekton", profile: "openshift", spec: pipeline, outcome: Admitted, want: list("policy: restricted-v2.")},
		{name: "the namespace picks another", profile: "openshift", own: tektonUse + demo("annotations: {operator.tekton.dev/scc: anyuid}"), spec: pipeline, outcome: Admitted,
			want: list("policy: anyuid.", "Role pipelines-scc-role")},
		{name: "TektonConfig picks another", profile: "openshift", own: config("{platforms: {openshift: {scc: {default: anyuid}}}}"), spec: pipeline, outcome: Admitted, want: list("policy: anyuid.")},
		{name: "TektonConfig turns it off", profile: "openshift", own: config("{params: [{name: createRbacResource, value: 'false'}]}"), spec: pipeline, outcome: Admitted, want: list("policy: restricted-v2.")},
	})
}

func TestPodSecurityPolicies(t *testing.T) {
	all, strict := bind("cluster-admin", "default"), psp("a-strict", "requiredDropCapabilities: [ALL]")
	play(t, []scene{
		{name: "it defaults", own: all + strict, outcome: Admitted, want: list("policy: a-strict.", "capabilities.drop=ALL")},
		{name: "one that changes nothing wins", own: all + strict + psp("z-open", ""), outcome: Admitted, want: list("policy: z-open."), unwanted: list("default: ")},
		{name: "no grant", own: strict, outcome: Refused, want: list("unable to admit pod: []", "let service account default use PodSecurityPolicy a-strict")},
		{name: "off without a policy", profile: "kubernetes-1.24", context: "privileged: true", outcome: Admitted},
		{name: "GKE had it", profile: "gke-1.24", own: all + strict, context: "privileged: true", outcome: Refused},
		{name: "ignored by a later release", profile: "kubernetes-1.25", own: strict, outcome: Admitted, want: list("unchecked: blocking=false kubernetes-1.25 does not enforce")},
		{name: "a nameless one", own: all + psp("''", ""), outcome: Admitted, want: list("will not use the policy: it has no name")},
		{name: "an invalid one", own: all + psp("bad", "requiredDropCapabilities: [KILL], allowedCapabilities: [KILL]"), outcome: Admitted, want: list("will not use the policy: KILL is in both")},
	})
}

func TestOtherRoots(t *testing.T) {
	const root = "runAsUser: 0"
	play(t, []scene{
		{name: "their namespace counts", others: list(enforcing("restricted")), outcome: Refused},
		{name: "the root's own comes first", own: enforcing("baseline"), others: list(enforcing("restricted")), outcome: Admitted},
		{name: "they conflict", others: list(enforcing("restricted"), demo("")), outcome: Undecided, want: list("blocking=true", "Namespace/demo in 2 different ways"), unwanted: list("error")},
		{name: "they conflict to no effect", others: list(enforcing("baseline"), demo("")), outcome: Admitted},
		{name: "the cluster settles it", file: enforcing("restricted"), others: list(enforcing("restricted"), demo("")), outcome: Refused},
		{name: "ranges conflict", profile: "openshift", others: list(demo(ranges), demo(strings.Replace(ranges, "87", "88", 1))), outcome: Undecided},
		{name: "their grant counts", profile: "openshift", others: list(bind(anyUID, "default"), bind(anyUID, "default")), context: root, outcome: Admitted},
		{name: "grants conflict", profile: "openshift", others: list(bind(anyUID, "default"), bind(anyUID, "app")), context: root, outcome: Undecided},
		{name: "the root's own binding hides theirs", profile: "openshift", own: bind(anyUID, "app"), others: list(bind(anyUID, "default")), context: root, outcome: Refused},
		{name: "their policy alone proves no enforcement", others: list(psp("p", "")), outcome: Admitted, want: list("warning", "if the cluster enforces")},
		{name: "a named cluster does", profile: "kubernetes-1.24", others: list(psp("p", "")), outcome: Refused},
		{name: "and so does a grant", own: bind("cluster-admin", "default"), others: list(psp("p", "")), context: "privileged: true", outcome: Refused},
		{name: "policies conflict", own: bind("cluster-admin", "default"), others: list(psp("p", ""), psp("p", "privileged: true")), context: "privileged: true", outcome: Undecided},
	})
}

func TestAbsence(t *testing.T) {
	const app = "serviceAccountName: frontend"
	listed := snapshot("kubernetes", "listed: [Namespace, ServiceAccount]")
	play(t, []scene{
		{name: "the cluster may hold the account", spec: app, outcome: Admitted},
		{name: "a near miss", spec: app, own: serviceAccount("front-end"), outcome: Refused, want: list("fix: name service account front-end")},
		{name: "a like name that is in use", spec: app, outcome: Admitted,
			own: serviceAccount("frontend2") + doc("v1", "Pod", "name: other", "spec: {serviceAccountName: frontend2}")},
		{name: "a snapshot lacks it", spec: app, file: listed + demo(""), outcome: Refused, want: list(`error looking up service account demo/frontend: serviceaccount "frontend" not found`)},
		{name: "default always exists", file: listed + demo(""), outcome: Admitted},
		{name: "a snapshot lacks the namespace", file: listed, outcome: Refused, want: list(`namespaces "demo" not found`)},
		{name: "unknown namespaces", file: snapshot("kubernetes", "unknown: {Namespace: forbidden}"), outcome: Undecided},
		{name: "unknown nodes", file: snapshot("gke", "unknown: {Node: forbidden}"), outcome: Admitted, want: list("the runtime is taken to be containerd-2")},
		{name: "unknown SCCs", file: snapshot("openshift", "unknown: {SecurityContextConstraints: forbidden}"), outcome: Undecided},
		{name: "unknown grants", file: snapshot("openshift", "unknown: {ClusterRoleBinding: forbidden}") + openSCC, outcome: Undecided, want: list("no list of kind ClusterRoleBinding")},
	})
}

func TestPodSecurityAutopilotAndWebhooks(t *testing.T) {
	hook := func(scope string) string {
		return doc("admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration", "name: w",
			"webhooks: [{name: inject.example, rules: [{operations: [CREATE], apiGroups: [''], resources: [pods]}], "+scope+"}]")
	}
	logs := "volumes: [{name: l, hostPath: {path: /var/log/pods}}]"
	play(t, []scene{
		{name: "latest is the cluster's version", profile: "kubernetes-1.28", own: enforcing("baseline"), outcome: Refused,
			spec: "securityContext: {sysctls: [{name: net.ipv4.tcp_keepalive_time, value: '1'}]}", want: list(`"baseline:latest"`)},
		{name: "an added capability is located", own: enforcing("baseline"), context: "capabilities: {add: [CHOWN,\n          NET_ADMIN]}", outcome: Refused,
			want: list("error: 10", "fix: take NET_ADMIN out of capabilities.add\n")},
		{name: "Autopilot allows root and logs", profile: "gke-autopilot", spec: logs, context: "runAsUser: 0, capabilities: {add: [SYS_PTRACE]}", outcome: Admitted},
		{name: "Autopilot refuses the host", profile: "gke-autopilot", spec: "hostPID: true, volumes: [{name: h, hostPath: {path: /etc}}]", context: "privileged: true", outcome: Refused,
			want: list("autogke-disallow-privilege", "autogke-disallow-hostnamespaces", "autogke-no-write-mode-hostpath")},
		{name: "Autopilot refuses a host port and a volume type", profile: "gke-autopilot", outcome: Refused, want: list("autogke-no-host-port", "iscsi volume"),
			spec: "volumes: [{name: v, iscsi: {}}], initContainers: [{name: i, ports: [{containerPort: 1, hostPort: 1}]}]"},
		{name: "Autopilot assigns host ports", profile: "gke-autopilot", outcome: Admitted, metadata: "annotations: {autopilot.gke.io/host-port-assignment: '{}'}",
			spec: "volumes: [{name: v, nfs: {}}, {name: bare}], initContainers: [{name: i, ports: [{containerPort: 1, hostPort: 1}]}]"},
		{name: "Autopilot refuses an unmasked /proc", profile: "gke-autopilot-1.34", spec: "hostUsers: false", context: "procMount: Unmasked", outcome: Refused, want: list("procMount Unmasked: not allowed in Autopilot")},
		{name: "Autopilot may allow NET_ADMIN", profile: "gke-autopilot", context: "capabilities: {add: [NET_ADMIN]}", outcome: Admitted, want: list("warning")},
		{name: "a webhook in scope", own: hook("namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: demo}}"), outcome: Admitted, want: list("blocking=false a webhook may change the pod: inject.example")},
		{name: "a webhook out of scope", own: hook("objectSelector: {matchLabels: {inject: 'yes'}}"), outcome: Admitted, unwanted: list("unchecked")},
		{name: "a mesh's namespace", own: demo("labels: {istio-injection: enabled}"), outcome: Admitted, want: list("webhook of Istio")},
	})
}

func TestPoliciesThatTheServerWillNotUse(t *testing.T) {
	scc := func(fields string) string {
		return strings.Replace(openSCC, "runAsUser", "groups: [system:authenticated], "+fields+", runAsUser", 1)
	}
	open := func(from, to string) string { return strings.Replace(psp("p", ""), from, to, 1) }
	var scenes []scene
	for text, want := range map[string]string{
		scc("fsGroup: {type: MustRunAsRange}"):                                       `fsGroup has the strategy "MustRunAsRange"`,
		scc("supplementalGroups: {type: MustRunAs, ranges: [{min: 5}]}"):             "a range from 5 to 0",
		scc("allowedCapabilities: ['*'], requiredDropCapabilities: [KILL]"):          "allows every capability",
		scc("allowedCapabilities: [SETUID], requiredDropCapabilities: [SETUID]"):     "SETUID is in both",
		scc("allowPrivilegeEscalation: false, defaultAllowPrivilegeEscalation: yes"): "and forbids it",
		scc("priority: -1"):                                             "negative",
		scc("volumes: [none, secret]"):                                  "none beside",
		psp("p", "runAsGroup: {rule: MustRunAsRange}"):                  `runAsGroup has the strategy "MustRunAsRange"`,
		psp("p", "runAsGroup: {rule: MayRunAs}"):                        "has no ranges",
		open("fsGroup: {rule: RunAsAny},", ""):                          `fsGroup has the strategy ""`,
		open("seLinux: {rule: RunAsAny}", "seLinux: {rule: MustRunAs}"): "has no seLinuxOptions",
	} {
		scenes = append(scenes, scene{name: want, own: text, outcome: Admitted, want: list("will not use the policy", want)})
	}
	play(t, scenes)
}

func judgeFirst(t *testing.T, profile, text string, options workload.Options) string {
	t.Helper()
	objects := objectsOf(t, text)
	server := New(load(t, strings.Fields(profile)...).With(objects, ""), Defaults)
	verdict := server.Admit(workload.Expand(objects, options).Pods[0])
	return string(verdict.Outcome) + "\n" + account(server, verdict)
}

func TestObjectsThatTheServerWillNotStore(t *testing.T) {
	const pod = "spec: {containers: [{name: c}]}"
	for _, test := range []struct{ profile, text, outcome, want string }{
		{"", doc("v1", "Pod", "", pod), "refused", "it has no name"},
		{"", doc("v1", "Pod", "generateName: x-", pod), "admitted", ""},
	} {
		if got := judgeFirst(t, test.profile, test.text, workload.Options{}); !strings.HasPrefix(got, test.outcome) || !strings.Contains(got, test.want) {
			t.Errorf("%s %s: want %s and %q, got %s", test.profile, test.text, test.outcome, test.want, got)
		}
	}
}

func TestABarePodIsCreatedByItsDeployer(t *testing.T) {
	pod := doc("v1", "Pod", "name: p, namespace: demo", "spec: {containers: [{name: c, securityContext: {runAsUser: 0}}]}")
	controller := doc("v1", "ServiceAccount", "name: argocd-application-controller, namespace: argocd", "")
	grant := doc("rbac.authorization.k8s.io/v1", "ClusterRoleBinding", "name: argo",
		"roleRef: {kind: ClusterRole, name: cluster-admin}, subjects: [{kind: ServiceAccount, name: argocd-application-controller, namespace: argocd}]")
	argo := workload.Options{Requester: workload.ServiceAccount("argocd", "argocd-application-controller")}
	argo.Requester.Assumed, argo.Requester.Deployer = true, objectsOf(t, doc("argoproj.io/v1alpha1", "Application", "name: a", ""))[0]
	named := workload.Options{Requester: workload.Requester{User: "ann"}}
	for _, test := range []struct {
		text    string
		options workload.Options
		want    string
	}{
		{pod + grant, argo, "policy: anyuid."},
		{pod, argo, "warning: 2 the pod may be refused"},
		{pod + controller, argo, "error: 2 the pod will be refused"},
		{pod + grant, named, "error: 2 the pod will be refused"},
		{pod + grant, workload.Options{}, "--as names who creates the pod"},
	} {
		if got := judgeFirst(t, "openshift", test.text, test.options); !strings.Contains(got, test.want) {
			t.Errorf("no %q in:\n%s", test.want, got)
		}
	}
}
