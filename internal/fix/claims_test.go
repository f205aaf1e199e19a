package fix

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"landfall/internal/check"
	"landfall/internal/finding"
	"landfall/internal/image"
	"landfall/internal/image/imagetest"
	"landfall/internal/settings"
)

// standIns writes the images localhost/x:plain, :volume and :entry.
func standIns(t *testing.T) string {
	files := []imagetest.File{
		{Name: "etc/passwd", Text: "root:x:0:0::/root:/bin/sh\napp:x:1000:1000::/home/app:/bin/sh\n"},
		{Name: "etc/group", Text: "root:x:0:\n"},
		{Name: "tmp/", Mode: 0o1777},
		{Name: "opt/shipped", Text: "x"},
		{Name: "root/", Mode: 0o700},
		{Name: "root/.profile", Text: "x"},
		{Name: "etc/app/", UID: 1000},
		{Name: "etc/app/app.ini", UID: 1000},
		{Name: "entry.sh", Mode: 0o755, Text: "#!/bin/sh\nset -e\ngrep -q '^shop:' /etc/group || addgroup shop\nexec \"$@\"\n"},
	}
	for name := range strings.FieldsSeq("sh mkdir chown sleep grep addgroup gosu httpd server") {
		files = append(files, imagetest.File{Name: "bin/" + name, Text: imagetest.ELF, Mode: 0o755})
	}
	return imagetest.Layout(t, map[string]v1.Image{
		"plain":  imagetest.New(t, image.Config{Cmd: []string{"sleep", "9"}}, files),
		"volume": imagetest.New(t, image.Config{User: "1000", Cmd: []string{"server"}, Volumes: map[string]struct{}{"/etc/app": {}}}, files),
		"entry":  imagetest.New(t, image.Config{Entrypoint: []string{"/entry.sh"}, Cmd: []string{"sleep", "9"}}, files),
	})
}

// A story is some files, and what fix must and must not make of them.
type story struct {
	name, cluster  string
	options        Options
	files          map[string]string
	want, unwanted []string
}

// account has a line for each step and note of a plan, and then the edited files.
func account(plan *Plan) string {
	var text strings.Builder
	tell := func(label string, remedy Remedy) {
		for _, step := range remedy.Steps {
			fmt.Fprintf(&text, "%s: %s\n", label, step.Text)
		}
		for _, obstacle := range remedy.Obstacles {
			fmt.Fprintf(&text, "note: %s\n", obstacle.Message)
		}
	}
	for _, remedy := range plan.Cured {
		if remedy.Unproven == "" {
			tell("fixed", remedy)
		} else {
			tell("unproven", remedy)
			fmt.Fprintln(&text, "why:", remedy.Unproven)
		}
	}
	for _, remedy := range plan.Left {
		tell("left", remedy)
	}
	for _, file := range plan.Files {
		fmt.Fprintf(&text, "edited:\n%s\n", file.After)
	}
	fmt.Fprintf(&text, "errors: %d, warnings: %d\n", plan.After.Count(finding.Error), plan.After.Count(finding.Warning))
	return text.String()
}

func tell(t *testing.T, stories ...story) {
	images := standIns(t)
	for _, s := range stories {
		t.Run(s.name, func(t *testing.T) {
			_, plan := planWith(t, settings.Flags{Images: []string{images}, Cluster: []string{cmp.Or(s.cluster, "gke-1.34")}}, s.options, s.files)
			got := account(plan)
			for _, want := range s.want {
				if !strings.Contains(got, want) {
					t.Errorf("no %q in:\n%s", want, got)
				}
			}
			for _, unwanted := range s.unwanted {
				if strings.Contains(got, unwanted) {
					t.Errorf("%q in:\n%s", unwanted, got)
				}
			}
		})
	}
}

func list(texts ...string) []string { return texts }

// onePod returns a file with a pod of one container, and further objects.
func onePod(tag, container, spec string, more ...string) map[string]string {
	pod := fmt.Sprintf("{apiVersion: v1, kind: Pod, metadata: {name: p, namespace: demo}, spec: {containers: [{name: c, image: 'localhost/x:%s', %s}], %s}}", tag, container, spec)
	return map[string]string{"app.yaml": "---\n" + strings.Join(append(more, pod), "\n---\n") + "\n"}
}

func script(text string) string { return fmt.Sprintf("command: [sh, -ec, %q], ", text) }

const (
	readOnly   = "securityContext: {runAsUser: 1001, readOnlyRootFilesystem: true}"
	dataClaim  = "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data, namespace: demo}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}"
	dataVolume = "volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]"
	restricted = "{apiVersion: v1, kind: Namespace, metadata: {name: demo, labels: {pod-security.kubernetes.io/enforce: restricted}}}"
)

var anything = Options{EditPolicy: true, AllowRoot: true}

func TestFixedMeansFollowedOrRun(t *testing.T) {
	unknown := onePod("plain", script("mkdir /tmp/a; exec server")+readOnly, "")
	works := func(_ context.Context, result *check.Result) (*check.Result, error) { return result, nil }
	needsDatabase := func(_ context.Context, result *check.Result) (*check.Result, error) {
		return result.With(nil, []finding.Unchecked{{Object: "Pod/demo/p", Container: "c", Reason: "inconclusive", Blocking: true}}), nil
	}
	tell(t,
		story{name: "to its end", files: onePod("plain", script("mkdir /tmp/a; sleep 9")+readOnly, ""), want: list("fixed: mount an emptyDir on /tmp")},
		story{name: "to an unknown program", files: unknown, want: list("unproven: mount an emptyDir on /tmp", "only to server")},
		story{name: "past an unknown program", files: onePod("plain", script("mkdir /tmp/a; server; exec httpd -f -p 8080")+readOnly, ""), want: list("unproven: mount", "server")},
		story{name: "a script that still exits", files: onePod("plain", script("mkdir /tmp/a; exit 3")+readOnly, ""), want: list("unproven: mount")},
		story{name: "run", files: unknown, options: Options{Prove: works}, want: list("fixed: mount")},
		story{name: "run in vain", files: unknown, options: Options{Prove: needsDatabase}, want: list("unproven: mount", "why: inconclusive")},
	)
}

func TestWhatFixNeverDoes(t *testing.T) {
	const meetsTheRest = "securityContext: {runAsUser: 1001, runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}"
	const block = "apiVersion: v1\nkind: Pod\nmetadata: {name: p}\nspec:\n  containers:\n  - name: c\n    image: localhost/x:plain\n" +
		"    securityContext:\n      readOnlyRootFilesystem: true\n    command:\n    - sh\n    - -ec\n    - |%s\n      echo x > /tmp/x\n%s"
	tell(t,
		story{
			name: "take root from an unread image", options: anything, want: list("could not be read"), unwanted: list("edited"),
			files: onePod("unread", "securityContext: {runAsUser: 0, runAsNonRoot: false}", meetsTheRest, restricted),
		},
		story{name: "take capabilities from one", options: anything, files: onePod("unread", "", meetsTheRest, restricted), unwanted: list("edited")},
		story{
			name: "take root from one that does not start", files: onePod("unread", "securityContext: {runAsUser: 0, runAsNonRoot: true}", ""),
			want: list("could not be read"), unwanted: list("edited"),
		},
		story{name: "change a uid on a warning", files: onePod("plain", "command: [sh, -c, 'echo >/etc/app/app.ini; sleep 9'], securityContext: {runAsUser: 5000}", ""), want: list("only a warning"), unwanted: list("edited")},
		story{
			name: "move a home off its claim", unwanted: list("HOME to"), want: list("emptyDir on /opt/.cache"),
			files: onePod("plain", script("mkdir -p $HOME/.cache $HOME/data/db; sleep 9")+"env: [{name: HOME, value: /opt}], securityContext: {runAsUser: 5000}, "+
				"volumeMounts: [{name: data, mountPath: /opt/data}]", "securityContext: {fsGroup: 5000}, "+dataVolume, dataClaim),
		},
		story{
			name: "mount what a plain mkdir makes", files: onePod("plain", script("mkdir /opt/a; sleep 9")+"securityContext: {readOnlyRootFilesystem: true}", ""),
			want: list("fixed: set readOnlyRootFilesystem to false"), unwanted: list("emptyDir"),
		},
		story{name: "stumble over a blank line", files: map[string]string{"a.yaml": fmt.Sprintf(block, "", "        \n")}, want: list("fixed: mount an emptyDir")},
		story{name: "stumble over kept lines", files: map[string]string{"a.yaml": fmt.Sprintf(block, "+", "\n\n")}, want: list("fixed: mount an emptyDir")},
		story{
			name: "give more because less is hard to write", files: map[string]string{"a.yaml": fmt.Sprintf(block, "+", "      sleep 9")}, options: anything,
			want: list("left: mount an emptyDir on /tmp", "cannot be edited safely"), unwanted: list("edited:"),
		},
	)
}

func TestCuresThatSpareRoot(t *testing.T) {
	const files = "{apiVersion: v1, kind: ConfigMap, metadata: {name: m, namespace: demo}, data: {a: x, b: z}}"
	tell(t,
		story{
			name: "fsGroup beside its change policy", want: list("fixed: set fsGroup to 1001", "OnRootMismatch"),
			files: onePod("plain", script("mkdir /data/x; sleep 9")+"securityContext: {runAsUser: 1001}, volumeMounts: [{name: data, mountPath: /data}]",
				"securityContext: {fsGroupChangePolicy: OnRootMismatch}, "+dataVolume, dataClaim),
		},
		story{name: "an entry script that only makes an account", files: onePod("entry", readOnly, ""), want: list("fixed: set command", `command: [sleep, "9"]`)},
		story{
			name: "a mount over the program", want: list("fixed: mount each file", "mountPath: /bin/a, subPath: a", "mountPath: /bin/b, subPath: b"),
			files: onePod("plain", "volumeMounts: [{name: m, mountPath: /bin}]", "volumes: [{name: m, configMap: {name: m}}]", files),
		},
	)
	for text, want := range map[string]bool{`adduser -D app >/dev/null; exec "$@"`: true, `adduser app; initdb; exec "$@"`: false, `adduser app; export A=1; exec "$@"`: false} {
		if onlyMakesAccounts(text) != want {
			t.Errorf("%s: want %t", text, want)
		}
	}
}

func TestTheBindingThatWasMeant(t *testing.T) {
	const rbacV1 = "apiVersion: rbac.authorization.k8s.io/v1"
	files := func(subject, moreRules string) map[string]string {
		return onePod("plain", "securityContext: {runAsUser: 1000}", "serviceAccountName: shop",
			"{apiVersion: v1, kind: ServiceAccount, metadata: {name: shop, namespace: demo}}",
			"{apiVersion: policy/v1beta1, kind: PodSecurityPolicy, metadata: {name: plain}, spec: {runAsUser: {rule: MustRunAsNonRoot}, seLinux: {rule: RunAsAny}, "+
				"fsGroup: {rule: RunAsAny}, supplementalGroups: {rule: RunAsAny}, volumes: ['*']}}",
			"{"+rbacV1+", kind: ClusterRole, metadata: {name: r}, rules: [{apiGroups: [policy], resources: [podsecuritypolicies], resourceNames: [plain], verbs: [use]}"+moreRules+"]}",
			"{"+rbacV1+", kind: RoleBinding, metadata: {name: b, namespace: demo}, roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: r}, subjects: [{kind: ServiceAccount, "+subject+"}]}")
	}
	const joins, psp = "add service account demo/shop to RoleBinding b", "kubernetes-1.24"
	edit := Options{EditPolicy: true}
	tell(t,
		story{name: "another namespace", cluster: psp, options: edit, files: files("name: shop, namespace: old", ""), want: list("fixed: " + joins)},
		story{name: "an account that nothing uses", cluster: psp, options: edit, files: files("name: default, namespace: demo", ""), want: list("fixed: " + joins)},
		story{name: "without the flag", cluster: psp, files: files("name: shopp, namespace: demo", ""), want: list("left: " + joins), unwanted: list("edited")},
		story{name: "meant for another", cluster: psp, options: edit, files: files("name: billing, namespace: other", ""), want: list("fixed: let service account")},
		story{
			name: "a role that gives more", cluster: psp, options: edit, want: list("fixed: let service account"),
			files: files("name: shop, namespace: old", ", {apiGroups: [''], resources: [secrets], verbs: [get]}"),
		},
	)
}

func TestEveryValueOfAChartComesFirst(t *testing.T) {
	chart := func(values, spec string, more ...string) map[string]string {
		return map[string]string{
			"Chart.yaml": "{apiVersion: v2, name: c, version: 1.0.0}", "values.yaml": values, "templates/more.yaml": strings.Join(more, "\n---\n"),
			"templates/pod.yaml": "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: p, namespace: demo}\nspec:\n  selector: {matchLabels: {a: b}}\n" +
				"  template:\n    metadata: {labels: {a: b}}\n    spec:\n      " + strings.ReplaceAll(spec, "\n", "\n      "),
		}
	}
	const (
		strict  = "securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}"
		writer  = "containers:\n- {name: c, image: 'localhost/x:plain', command: [sh, -ec, 'mkdir /data/x; sleep 9'], volumeMounts: [{name: data, mountPath: /data}], " + strict + "}\n" + dataVolume
		chowner = "securityContext: {{ toJson .Values.securityContext }}\n{{- if and .Values.persistence.enabled .Values.initChownData.enabled }}\ninitContainers:\n- name: own\n" +
			"  image: localhost/x:plain\n  command: [chown, -R, '472', /data]\n  volumeMounts: [{name: data, mountPath: /data}]\n  securityContext: {{ toJson .Values.initChownData.securityContext }}\n{{- end }}\n" + writer
		ids = "persistence: {enabled: true}\ninitChownData:\n  enabled: true\n  securityContext: {runAsUser: 0, runAsNonRoot: false}\n" +
			"securityContext: {runAsUser: 472, fsGroup: 472, runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}\n"
		builtIn = "securityContext:\n  {{- with .Values.podSecurityContext }}\n  {{- toYaml . | nindent 8 }}\n  {{- else }}\n  fsGroup: 33\n  {{- end }}\n"
	)
	generous := list("root\n", "baseline", "let service account")
	tell(t,
		story{
			name: "a switch under Pod Security", options: anything, files: chart(ids, chowner, dataClaim, restricted), unwanted: generous,
			want: list("fixed: turn off init container own", "persistence: {enabled: true}\ninitChownData:\n  enabled: false\n  securityContext: {runAsUser: 0, runAsNonRoot: false}", "errors: 0"),
		},
		story{name: "a switch on OpenShift", cluster: "openshift-4.20", options: anything, files: chart(ids, chowner, dataClaim), unwanted: generous, want: list("turn off init", "errors: 0")},
		story{name: "a built-in block that must go", cluster: "openshift-4.20", files: chart("podSecurityContext: {}\n", builtIn+writer, dataClaim), want: list("remove fsGroup", "errors: 0")},
		story{
			name: "a built-in block that must stay", cluster: "kubernetes-1.30", want: list("fsGroup: 33", "ip_unprivileged_port_start", "errors: 0"),
			files: chart("podSecurityContext: {}\n", builtIn+"containers: [{name: c, image: 'localhost/x:plain', command: [httpd, -f, -p, '80'], securityContext: {runAsUser: 33}}]"),
		},
		story{
			name: "a block that is switched off", want: list("fixed: set fsGroup", "enabled: true", "extraPodSpec: {}"),
			files: chart("extraPodSpec: {}\npodSecurityContext:\n  enabled: false\n  fsGroup: 1000\n", "{{- with .Values.extraPodSpec }}{{ toYaml . | nindent 6 }}{{ end }}\n"+
				"{{- if .Values.podSecurityContext.enabled }}\nsecurityContext: {{ omit .Values.podSecurityContext \"enabled\" | toJson }}\n{{- end }}\n"+strings.Replace(writer, ":plain", ":volume", 1), dataClaim),
		},
		story{
			name: "a block for pod and container", options: anything, unwanted: generous, want: list("container: {}\n  pod:\n    fsGroup: 1000", "errors: 0"),
			files: chart("securityContexts:\n  container: {}\n  pod: {}\n", "{{- with .Values.securityContexts }}\nsecurityContext: {{ toJson .pod }}\n{{- end }}\n"+
				strings.Replace(writer, ":plain", ":volume", 1), dataClaim),
		},
		story{
			name: "a map that is merged into the pod", options: anything, unwanted: generous, want: list("fsGroup: 1000", "errors: 0"),
			files: chart("podTemplate:\n  merge: {}\n", "{{- with .Values.podTemplate }}{{ with .merge.spec }}{{ toYaml . | nindent 6 }}{{ end }}{{ end }}\n"+
				strings.Replace(writer, ":plain", ":volume", 1), dataClaim),
		},
		story{
			name: "a map that is merged into the container", options: anything, unwanted: generous, want: list("allowPrivilegeEscalation: false", "errors: 0"),
			files: chart("container:\n  merge: {}\n", "securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}\ncontainers:\n"+
				`- {{ with .Values.container }}{{ merge (dict "name" "c" "image" "localhost/x:volume") .merge | toJson }}{{ end }}`, restricted),
		},
		story{
			name: "a key that only a helper names", options: anything, unwanted: generous, want: list("podSecurityContext:\n  fsGroup: 1000", "errors: 0"),
			files: chart("a: 1\n", `{{- include "pod" . }}`+"\n"+strings.Replace(writer, ":plain", ":volume", 1), dataClaim,
				`{{ define "pod" }}{{ with .Values.podSecurityContext }}`+"\n      securityContext: {{ toJson . }}{{ end }}{{ end }}"),
		},
		story{
			name: "a nested map", options: anything, unwanted: generous, want: list("    securityContext:\n      allowPrivilegeEscalation: false", "errors: 0"),
			files: chart("containers:\n  app:\n    image: localhost/x:volume\n", "securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}\ncontainers:\n"+
				"{{- range $name, $c := .Values.containers }}\n- name: main-{{ $name }}\n  image: {{ $c.image }}\n  {{- with $c.securityContext }}\n  securityContext: {{ toJson . }}\n  {{- end }}\n{{- end }}", restricted),
		},
	)
}

func TestAStepDownThatCannotBeSkippedAsksForRoot(t *testing.T) {
	pod := onePod("plain", script("exec gosu app sleep 9")+"securityContext: {runAsUser: 1001}", "")
	tell(t,
		story{name: "without the flag", files: pod, want: list("left: run as root"), unwanted: list("edited")},
		story{name: "with it", files: pod, options: anything, want: list("fixed: run as root", "errors: 0")},
	)
}
