package node_test

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"landfall/internal/check"
	"landfall/internal/image"
	"landfall/internal/image/imagetest"
	"landfall/internal/manifest"
	"landfall/internal/node"
	"landfall/internal/node/kernel"
	"landfall/internal/placeholder"
	"landfall/internal/plan"
	"landfall/internal/settings"
)

func testImages(t testing.TB) string {
	files := []imagetest.File{
		{Name: "etc/passwd", Text: "root:x:0:0::/root:/bin/sh\napp:x:1001:1002::/home/app:/bin/sh\n"},
		{Name: "etc/group", Text: "root:x:0:\napp:x:50:app\nstaff:x:60:app\n"},
		{Name: "bin/sh", Text: imagetest.ELF, Mode: 0o755},
		{Name: "bin/bind", Text: imagetest.ELF, Mode: 0o755, Caps: image.FileCaps{Permitted: uint64(kernel.NetBindService), Effective: true}},
		{Name: "bin/private", Text: imagetest.ELF, Mode: 0o700},
		{Name: "bin/windows", Text: "#!/bin/sh\r\ntrue\r\n", Mode: 0o755},
		{Name: "bin/bare", Text: "true\n", Mode: 0o755},
		{Name: "bin/needs-bash", Text: "#!/bin/bash\n", Mode: 0o755},
		{Name: "bin/loop", Link: "loop"},
		{Name: "data/", UID: 1001},
		{Name: "data/seed"},
	}
	images := map[string]v1.Image{"commandless": imagetest.New(t, image.Config{}, files)}
	for tag, user := range map[string]string{"root": "", "named": "app", "pair": "1001:7", "ghost": "ghost"} {
		config := image.Config{User: user, Entrypoint: []string{"sh"}, Cmd: []string{"-i"}, Env: []string{"A=image"}, Volumes: map[string]struct{}{"/data": {}, "/new": {}}}
		images[tag] = imagetest.New(t, config, files)
	}
	open := append(slices.Clone(files), imagetest.File{Name: "etc/passwd", Text: "root:x:0:0::/:\n", Mode: 0o664})
	images["open"] = imagetest.New(t, image.Config{Cmd: []string{"sh"}}, open)
	images["looped"] = imagetest.New(t, image.Config{Cmd: []string{"sh"}}, []imagetest.File{{Name: "etc", Link: "etc"}})
	return imagetest.Layout(t, images)
}

// A setup is one pod with one container, in YAML's flow style.
type setup struct {
	cluster, runtime, tag   string
	pod, container, objects string
}

func (s setup) check(t testing.TB, images string) *check.Result {
	t.Helper()
	text := fmt.Sprintf("{apiVersion: v1, kind: Pod, metadata: {name: p, namespace: demo}, spec: {containers: [{name: c, image: 'localhost/x:%s', %s}], %s}}\n---\n%s",
		cmp.Or(s.tag, "root"), s.container, s.pod, strings.ReplaceAll(s.objects, "\n", "\n---\n"))
	objects, err := manifest.ReadObjects(manifest.NewSource("/app.yaml", []byte(text)))
	if err != nil {
		t.Fatal(err)
	}
	flags := settings.Flags{Cluster: []string{cmp.Or(s.cluster, "kubernetes-1.34")}, Runtime: s.runtime, Images: []string{images}}
	result, err := check.New(check.Options{Plan: plan.Options{Flags: flags}, Images: image.Options{Offline: true}, StopAfter: check.Processes}).Objects(t.Context(), objects)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func (s setup) process(t testing.TB, images string) *node.Process {
	t.Helper()
	pod := s.check(t, images).Pods[0]
	if pod.OnNode == nil {
		t.Fatalf("%+v is not admitted: %s", s, pod.Verdict.Message)
	}
	return pod.OnNode.Processes[0]
}

func create(t *testing.T, disks *node.Disks, process *node.Process) *kernel.Task {
	t.Helper()
	task, denial := disks.Mount(process.Pod, false).Create(t.Context(), process)
	if denial != nil {
		t.Fatal(denial)
	}
	task.Credentials = process.Running
	return task
}

// The recorded cases, which the score runs, cover containerd. These are mostly what differs on CRI-O.
func TestIdentity(t *testing.T) {
	images := testImages(t)
	for want, s := range map[string]setup{
		"1001(app) image USER, 1002, [60(staff) 1002]":         {tag: "pair"},
		"1001(app) image USER, 1002, [50(app) 60(staff) 1002]": {tag: "named", runtime: "cri-o"},
		"1001(app) image USER, 1002, [50(app) 60(staff)]":      {tag: "named", cluster: "openshift-4.7", pod: "serviceAccountName: default", objects: exempt},
		"5 container runAsUser, 0(root), [0(root) 9]":          {container: "securityContext: {runAsUser: 5}", pod: "securityContext: {runAsUser: 6, fsGroup: 9}"},
		"1001(app) image USER, 1002, [1002]":                   {tag: "named", pod: "securityContext: {supplementalGroupsPolicy: Strict}"},
		"1000650000 SCC, 0(root), [0(root) 1000650000]":        {cluster: "openshift-4.20", objects: project},
		"? , ?, [9]": {tag: "unread", pod: "securityContext: {fsGroup: 9}"},
		"0(root) default, 0(root), [0(root) 44]": {
			pod:     "volumes: [{name: v, persistentVolumeClaim: {claimName: c}}]",
			objects: claim("volumeName: disk") + "\n{apiVersion: v1, kind: PersistentVolume, metadata: {name: disk, annotations: {pv.beta.kubernetes.io/gid: '44'}}, spec: {nfs: {}}}",
		},
	} {
		p := s.process(t, images)
		if got := fmt.Sprintf("%s %s, %s, %s", p.User, p.User.From, p.Group, p.Groups); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

const (
	exempt  = "{apiVersion: v1, kind: Namespace, metadata: {name: demo, labels: {openshift.io/run-level: '0'}}}"
	project = "{apiVersion: v1, kind: Namespace, metadata: {name: demo, annotations: {openshift.io/sa.scc.uid-range: 1000650000/10000, openshift.io/sa.scc.mcs: 's0:c26,c5'}}}"
)

func claim(spec string) string {
	return "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: c, namespace: demo}, spec: {" + spec + "}}"
}

func object(kind, name, rest string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: %s, metadata: {name: %s, namespace: demo}, %s}", kind, name, rest)
}

func TestStartRules(t *testing.T) {
	const (
		nonRoot = "securityContext: {runAsNonRoot: true}"
		needsDB = "env: [{name: P, valueFrom: {secretKeyRef: {name: database, key: password}}}]"
		mapped  = "volumes: [{name: v, configMap: {name: m}}]"
	)
	settings := object("ConfigMap", "m", "data: {run: '#!/bin/sh'}")
	images := testImages(t)
	for _, test := range []struct {
		want string // the start of "RULE: LABEL", or of "unchecked: REASON"
		setup
	}{
		{"root-forbidden: the image has no USER", setup{pod: nonRoot}},
		{"root-forbidden: asks for root", setup{pod: nonRoot, container: "securityContext: {runAsUser: 0}"}},
		{"", setup{pod: nonRoot, container: "securityContext: {runAsNonRoot: false}"}},
		{"user-unverifiable", setup{tag: "named", pod: nonRoot}},
		{"", setup{tag: "pair", pod: nonRoot}},
		{"user-unknown", setup{tag: "ghost"}},
		{"group-without-user", setup{pod: "securityContext: {runAsGroup: 3}"}},
		{"", setup{pod: "securityContext: {runAsGroup: 3}", runtime: "cri-o"}},
		{"start-refused: containerd 1 does not", setup{pod: "securityContext: {supplementalGroupsPolicy: Strict}", runtime: "containerd-1"}},
		{"start-refused: CRI-O 1.34 does not know NET_BIND", setup{container: "securityContext: {capabilities: {add: [NET_BIND]}}", runtime: "cri-o"}},
		{"start-refused: CRI-O 1.34 does not know CAP_ALL", setup{container: "securityContext: {capabilities: {drop: [CAP_ALL]}}", runtime: "cri-o"}},
		{"", setup{container: "securityContext: {capabilities: {drop: [CAP_ALL]}}"}},
		{"start-refused: a bare number counts bytes", setup{container: "resources: {limits: {memory: 512m}}"}},
		{"start-refused: a bare number counts bytes", setup{container: "resources: {limits: {memory: 4096}}"}},
		{"", setup{container: "resources: {limits: {memory: 16M}}"}},
		{"", setup{container: "resources: {limits: {memory: 0}}"}},
		{"start-refused: the kubelet calls this linux", setup{pod: "nodeSelector: {kubernetes.io/os: Linux}"}},
		{"", setup{pod: "nodeSelector: {kubernetes.io/os: linux}"}},
		{"start-refused: maps only", setup{pod: "hostUsers: false, securityContext: {runAsUser: 70000}"}},
		{"start-refused: the image has no ENTRYPOINT", setup{tag: "commandless"}},

		{"exec-denied: /bin/bind has the file capability", setup{container: "command: [bind], securityContext: {capabilities: {drop: [ALL]}}"}},
		{"exec-denied: /bin/private is 0:0", setup{tag: "named", container: "command: [private], securityContext: {capabilities: {drop: [ALL]}}"}},
		{"exec-denied: the #! line", setup{container: "command: [windows]"}},
		{"exec-denied: /bin/bare is not a binary", setup{container: "command: [bare]"}},
		{"exec-denied: image localhost/x:root has no /bin/bash", setup{container: "command: [needs-bash]"}},
		{"exec-denied: image localhost/x:root has no sh -c", setup{container: "command: [sh -c]"}},
		{"exec-denied: /m/run is 0:0", setup{pod: mapped, container: "command: [/m/run], volumeMounts: [{name: v, mountPath: /m}]", objects: settings}},
		{"unchecked: the cluster must already have", setup{pod: mapped, container: "command: [/m/run], volumeMounts: [{name: v, mountPath: /m}]"}},
		{"", setup{pod: "volumes: [{name: v, emptyDir: {}}], initContainers: [{name: i, image: 'localhost/x:root'}]", container: "command: [/v/tool], volumeMounts: [{name: v, mountPath: /v}]"}},
		{"workdir-denied: /bin/sh is not a folder", setup{container: "workingDir: /bin/sh/x"}},
		{"workdir-denied: /m/new does not exist", setup{pod: mapped, container: "workingDir: /m/new, volumeMounts: [{name: v, mountPath: /m}]", objects: settings}},
		{"start-refused: mounts a folder", setup{pod: mapped, container: "volumeMounts: [{name: v, mountPath: /etc/group}]", objects: settings}},
		{"missing-reference: mounts a folder", setup{pod: mapped, container: "volumeMounts: [{name: v, mountPath: /etc/group, subPath: group}]", objects: settings}},
		{"", setup{pod: "volumes: [{name: v, hostPath: {path: /etc/group}}]", container: "volumeMounts: [{name: v, mountPath: /etc/group}]"}},

		{"unchecked: the cluster must already have", setup{container: needsDB}},
		{"missing-reference: needs the key", setup{container: needsDB, objects: object("Secret", "database", "stringData: {pasword: x}")}},
		{"", setup{container: needsDB, objects: object("Secret", "database", "type: Opaque")}},

		{"unchecked: image localhost/x:unread could not be read", setup{tag: "unread"}},
		{"unchecked: image localhost/x:root has a loop", setup{container: "command: [/bin/loop]"}},
		{"unchecked: image localhost/x:looped could not be read", setup{tag: "looped"}},
	} {
		result := test.check(t, images)
		var got []string
		for _, found := range result.Findings {
			got = append(got, fmt.Sprintf("%s: %s", found.Rule, found.Label))
		}
		for _, item := range result.Unchecked {
			got = append(got, "unchecked: "+item.Reason)
		}
		if all := strings.Join(got, "\n"); len(got) > 1 || !strings.HasPrefix(all, test.want) || test.want == "" && all != "" {
			t.Errorf("%+v\n got: %s\nwant: %s", test.setup, all, test.want)
		}
		if starts := slices.ContainsFunc(result.Pods[0].Processes(), func(p *node.Process) bool { return p.Starts }); starts == result.Failed() {
			t.Errorf("%+v: Starts is %t", test.setup, starts)
		}
	}
}

func TestEnvironmentAndCommand(t *testing.T) {
	p := setup{
		tag: "named",
		container: `args: ['$(B)', '$$(B)', '$(A)', '$(date)', '$(S)', '$', '$(B'], envFrom: [{prefix: X_, configMapRef: {name: m}}], env: [
			{name: B, value: '<$(X_k)>'}, {name: S, valueFrom: {secretKeyRef: {name: s, key: k}}},
			{name: O, valueFrom: {configMapKeyRef: {name: m, key: other, optional: true}}}]`,
		objects: object("ConfigMap", "m", "data: {k: v}") + "\n" + object("Secret", "s", "data: {k: aGlkZGVu}"),
	}.process(t, testImages(t))
	for secret, variant := range map[string]*node.Process{
		placeholder.Unknown: p, "placeholder": p.Pod.Concrete(t.Context(), false).Processes[0], "hidden": p.Pod.Concrete(t.Context(), true).Processes[0],
	} {
		if want := []string{"sh", "<v>", "$(B)", "$(A)", "$(date)", secret, "$", "$(B"}; !slices.Equal(variant.Argv, want) {
			t.Errorf("got %q, want %q", variant.Argv, want)
		}
	}
	home, _ := p.Getenv("HOME")
	if _, optional := p.Getenv("O"); home != "/home/app" || optional || p.EnvOpen {
		t.Errorf("got %+v", p.Env)
	}
}

func TestVariablesCannotExplode(t *testing.T) {
	env := []string{"{name: V0, value: x}"}
	for i := range 60 {
		env = append(env, fmt.Sprintf("{name: V%d, value: '$(V%d)$(V%[2]d)'}", i+1, i))
	}
	if last, _ := (setup{container: "env: [" + strings.Join(env, ", ") + "]"}).process(t, testImages(t)).Getenv("V60"); len(last) > 1<<20 {
		t.Errorf("%d bytes", len(last))
	}
}

func describe(task *kernel.Task, name string) string {
	info, denial := task.Forced().Stat(name)
	if denial != nil {
		return denial.String()
	}
	text := fmt.Sprintf("%d:%d %o", info.UID, info.GID, info.Mode)
	if info.Mount.ReadOnly {
		text += " ro"
	}
	if info.Unknown != "" {
		text += " guessed"
	}
	return text
}

func TestFileSystem(t *testing.T) {
	const mount, grouped = "volumeMounts: [{name: v, mountPath: /v}]", "securityContext: {runAsUser: 5, fsGroup: 9}, "
	volume := func(source string) string { return grouped + "volumes: [{name: v, " + source + "}]" }
	class := func(provisioner, modes string) string {
		return claim("storageClassName: s, accessModes: ["+modes+"]") + "\n{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: s}, provisioner: " + provisioner + "}"
	}
	claimed, readOnly := volume("persistentVolumeClaim: {claimName: c}"), "securityContext: {readOnlyRootFilesystem: true}"
	images := testImages(t)
	for _, test := range []struct {
		name, want string
		setup
	}{
		{"/v", "0:9 2777", setup{container: mount, pod: volume("emptyDir: {}")}},
		{"/v", "0:9 3777", setup{container: mount, pod: volume("emptyDir: {medium: Memory}")}},
		{"/v/k", "0:9 440 ro", setup{container: mount, pod: volume("secret: {secretName: s, items: [{key: k, path: k, mode: 0400}]}")}},
		{"/var/run/secrets/kubernetes.io/serviceaccount/token", "5:9 640 ro", setup{pod: grouped}},
		{"/v", "0:0 755 guessed", setup{container: mount, pod: volume("hostPath: {path: /x}")}},
		{"/v", "0:9 2775 guessed", setup{container: mount, pod: claimed}},
		{"/v", "0:0 755 guessed", setup{container: mount, pod: claimed, objects: claim("accessModes: [ReadWriteMany]")}},
		{"/v/lost+found", "0:9 2770", setup{container: mount, pod: claimed, objects: class("ebs.csi.aws.com", "ReadWriteOnce")}},
		{"/v", "0:0 777", setup{container: mount, pod: claimed, objects: class("rancher.io/local-path", "ReadWriteOnce")}},
		{"/v", "0:9 2775 guessed", setup{container: mount, pod: claimed, objects: class("disks.example", "ReadWriteOnce")}},
		{"/v", "0:0 750", setup{container: mount, pod: claimed, objects: class("nfs.csi.k8s.io, parameters: {mountPermissions: '0750'}", "ReadWriteMany") +
			"\n{apiVersion: storage.k8s.io/v1, kind: CSIDriver, metadata: {name: nfs.csi.k8s.io}, spec: {fsGroupPolicy: None}}"}},
		{"/v", "0:9 2777", setup{container: "volumeMounts: [{name: v, mountPath: /v, subPath: a/b}]", pod: volume("emptyDir: {}")}},
		{"/v/new", "0:9 2755", setup{container: "workingDir: /v/new, " + mount, pod: volume("emptyDir: {}")}},
		{"/data/.config", "0:0 755", setup{container: "volumeMounts: [{name: v, mountPath: /data/.config/x}]", pod: volume("emptyDir: {}")}},
		{"/data/seed", "0:0 644", setup{container: readOnly}},
		{"/data", "1001:0 755 ro", setup{container: readOnly, runtime: "cri-o"}},
		{"/new", "0:0 755", setup{tag: "named"}},
		{"/new", "1001:1002 755", setup{tag: "named", runtime: "cri-o"}},
	} {
		if got := describe(create(t, node.NewDisks(), test.process(t, images)), test.name); got != test.want {
			t.Errorf("%+v: %s is %s, want %s", test.setup, test.name, got, test.want)
		}
	}
}

func TestCRIOAddsAnAccount(t *testing.T) {
	images := testImages(t)
	for s, want := range map[setup]bool{{runtime: "cri-o"}: true, {runtime: "cri-o", tag: "open"}: false, {}: false} {
		s.container = "securityContext: {runAsUser: 77}"
		passwd, _ := create(t, node.NewDisks(), s.process(t, images)).ReadFile("/etc/passwd")
		if got := strings.HasSuffix(string(passwd.Data), "\n77:x:77:0:77 user:/:/sbin/nologin\n"); got != want {
			t.Errorf("%+v: %s", s, passwd.Data)
		}
	}
}

func TestLaterPodMeetsEarlierFiles(t *testing.T) {
	images := testImages(t)
	for policy, want := range map[string]string{"Always": "5:9 664", "OnRootMismatch": "5:9 644"} {
		process := setup{
			container: "volumeMounts: [{name: v, mountPath: /v}]", cluster: "gke", objects: claim("accessModes: [ReadWriteOnce]"),
			pod: "securityContext: {runAsUser: 5, fsGroup: 9, fsGroupChangePolicy: " + policy + "}, volumes: [{name: v, persistentVolumeClaim: {claimName: c}}]",
		}.process(t, images)
		disks := node.NewDisks()
		first := create(t, disks, process)
		first.Actor = "first"
		restore := first.FS.Checkpoint()
		first.WriteFile("/v/undone", kernel.Content{})
		restore()
		first.WriteFile("/v/file", kernel.Content{})
		second := create(t, disks, process)
		info, _ := second.Stat("/v/file")
		if got := describe(second, "/v/file"); got != want || info.Writer != "first" || !second.Access("/v/undone", 0).Is(kernel.ENOENT) {
			t.Errorf("%s: got %s by %v, want %s", policy, got, info.Writer, want)
		}
	}
}
