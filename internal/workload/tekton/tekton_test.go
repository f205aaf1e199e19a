package tekton

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"landfall/internal/cluster"
	"landfall/internal/manifest"
	"landfall/internal/placeholder"
	"landfall/internal/workload"
)

// object returns a v1 document in flow style.
func object(kind, name, spec string) string {
	return fmt.Sprintf("---\n{apiVersion: tekton.dev/v1, kind: %s, metadata: {name: %s}, spec: %s}\n", kind, name, spec)
}

func trigger(kind, name, spec string) string {
	return strings.Replace(object(kind, name, spec), "tekton.dev/v1", "triggers.tekton.dev/v1beta1", 1)
}

func read(t testing.TB, file, text string) []manifest.Object {
	t.Helper()
	objects, err := manifest.ReadObjects(manifest.NewSource(file, []byte(text)))
	if err != nil {
		t.Fatal(err)
	}
	return objects
}

func podsOf(t *testing.T, options Options, text string) []*workload.Pod {
	t.Helper()
	objects := read(t, "ci.yaml", text)
	options.Cluster = viewOf(t, options.Namespace, objects)
	result := Expand(t.Context(), objects, options)
	if got := problems(result); got != "" {
		t.Fatal(got)
	}
	return result.Pods
}

func problems(result workload.Result) string {
	var lines []string
	for _, f := range result.Findings {
		lines = append(lines, fmt.Sprintf("%s %s at %d: %s; %s", f.Severity, f.Rule, f.At.Line, f.Message, f.Fix))
	}
	for _, u := range result.Unchecked {
		lines = append(lines, fmt.Sprintf("unchecked (blocking %v) at %d: %s", u.Blocking, u.At.Line, u.Reason))
	}
	return strings.Join(lines, "\n")
}

func same[T any](t *testing.T, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func asJSON(node *manifest.Node) string { return strings.ReplaceAll(string(node.JSON()), `"`, "") }

const oneStep = "{steps: [{name: s, image: i}]}"

func TestParameters(t *testing.T) {
	pod := podsOf(t, Options{}, object("Task", "build", `{
  params: [{name: image, default: builder}, {name: flags, default: [-a, -b]}, {name: repo, type: object}, {name: sha}, {name: num, default: 3}],
  workspaces: [{name: src}, {name: cache, optional: true}],
  steps: [{name: s, image: $(params.image), args: [x, "$(params.flags[*])", "$(params.flags[1])", '$(params["num"])',
    $(inputs.params.num), $(params.repo.url)@$(params.repo.ref), $(params.sha), $(date), $(cat $(results.out.path)),
    $(workspaces.src.path), $(workspaces.cache.bound)$(workspaces.cache.path), $(context.taskRun.namespace), $(workspaces.scr.path), "$(params.num[*])"]}]}`)+
		object("Pipeline", "p", `{params: [{name: url, default: a}], workspaces: [{name: src}], tasks: [
  {name: b, taskRef: {name: build}, workspaces: [{name: src}],
   params: [{name: repo, value: {url: $(params.url), ref: main}}, {name: sha, value: $(tasks.a.results.sha)}]},
  {name: a, taskSpec: {results: [{name: sha}], steps: [{image: i}]}}]}`)+
		object("PipelineRun", "r", "{pipelineRef: {name: p}, params: [{name: url, value: b}], workspaces: [{name: src, emptyDir: {}}]}"))[1]
	step := pod.Manifest.Spec.Containers[0]
	same(t, []string{
		"x", "-a", "-b", "-b", "3", "3", "b@main", placeholder.Unknown, "$(date)", "$(cat /tekton/results/out)",
		"/workspace/src", "false", "default", "$(workspaces.scr.path)", placeholder.Unknown,
	}, step.Args)
	same(t, "builder at 3", fmt.Sprint(step.Image, " at ", pod.Container("step-s").At("image").Line))
	same(t, "PipelineRun/default/r", pod.Ref)
}

func TestTemplatesAndAccounts(t *testing.T) {
	const pipeline = "pipelineSpec: {tasks: [{name: a, taskSpec: " + oneStep + "}, {name: b, taskSpec: " + oneStep + "}]}"
	v1 := object("PipelineRun", "r", "{"+pipeline+`,
  taskRunTemplate: {serviceAccountName: all, podTemplate: {hostNetwork: true, securityContext: {fsGroup: 5}}},
  taskRunSpecs: [{pipelineTaskName: b, serviceAccountName: own, podTemplate: {securityContext: {runAsUser: 0}}}]}`)
	beta := strings.Replace(object("PipelineRun", "r", "{"+pipeline+`,
  serviceAccountName: all, podTemplate: {hostNetwork: true, securityContext: {fsGroup: 5}},
  taskRunSpecs: [{pipelineTaskName: b, taskServiceAccountName: own, taskPodTemplate: {securityContext: {runAsUser: 0}}}]}`), "/v1", "/v1beta1", 1)
	bare := object("PipelineRun", "r", "{"+pipeline+"}")
	var newest, old, openShift, configured Installation
	newest.Version = "v1.16.0"
	old.Version, openShift.ServiceAccount = "v0.49.0", "pipeline"
	configured.Defaults = mapping(manifest.Position{}, "default-service-account", "ci", "default-pod-template", "securityContext: {runAsUser: 7}")
	for _, test := range []struct {
		installation Installation
		text, want   string
	}{
		{newest, v1, "all {fsGroup:5} true; own {runAsUser:0} true; "},
		{newest, beta, "all {fsGroup:5} true; own {runAsUser:0} true; "},
		{old, beta, "all {fsGroup:5} true; own {runAsUser:0} false; "},
		{openShift, bare, "pipeline null false; pipeline null false; "},
		{configured, bare, "ci {runAsUser:7} false; ci {runAsUser:7} false; "},
	} {
		var got strings.Builder
		for _, pod := range podsOf(t, Options{Installation: test.installation}, test.text) {
			spec := pod.Manifest.Spec
			fmt.Fprintf(&got, "%s %s %v; ", spec.ServiceAccountName, asJSON(pod.Tree.Get("spec", "securityContext")), spec.HostNetwork)
		}
		same(t, test.want, got.String())
	}
}

func TestSteps(t *testing.T) {
	pod := podsOf(t, Options{}, object("StepAction", "act", "{params: [{name: x}], image: action, args: [$(params.x)]}")+
		object("TaskRun", "r", `{podTemplate: {env: [{name: B, value: pod}]}, taskSpec: {
  stepTemplate: {securityContext: {runAsUser: 1, capabilities: {add: [CHOWN], drop: [ALL]}}, env: [{name: A, value: template}]},
  steps: [
    {image: i, script: "id\n", onError: continue, workingDir: sub, env: [{name: B, value: step}], securityContext: {capabilities: {add: [KILL]}}},
    {name: b, ref: {name: act}, params: [{name: x, value: given}], securityContext: {runAsUser: 2}}],
  sidecars: [{name: db, image: i, script: "#!/bin/bash\nserve"}]}}`))[0]
	var got []string
	for _, c := range pod.Containers {
		got = append(got, fmt.Sprint(c.Role, " ", c.Name, " ", asJSON(pick(c.Tree, "securityContext", "env", "args"))))
	}
	same(t, []string{
		"injected prepare {}", "injected place-scripts {}", "injected working-dir-initializer {}",
		"step step-unnamed-0 {env:[{name:A,value:template},{name:B,value:pod}],securityContext:{capabilities:{add:[KILL],drop:[ALL]},runAsUser:1}}",
		"step step-b {args:[given],env:[{name:A,value:template},{name:B,value:pod}],securityContext:{runAsUser:1,capabilities:{add:[CHOWN],drop:[ALL]}}}",
		"sidecar sidecar-db {}",
	}, got)
	step := pod.Container("step-unnamed-0")
	same(t, "#!/bin/sh\nset -e\nid\n 2 true", fmt.Sprint(step.Script.Text, " ", step.Script.Preamble, step.ContinueOnError))
	same(t, []string{step.Script.Path}, pod.Manifest.Spec.Containers[0].Command)
	same(t, 0, pod.Container("sidecar-db").Script.Preamble)
	same(t, 5, step.At("securityContext", "runAsUser").Line)
	same(t, []string{"/workspace/sub"}, pod.Task.WorkingDirs)
}

func TestReleasesAndFlags(t *testing.T) {
	task := object("Task", "t", "{steps: [{name: s, image: i, script: id}]}")
	var old, strict Installation
	old.Version = "v0.22.0"
	pod := podsOf(t, Options{Installation: old}, task)[0]
	step := pod.Container("step-s")
	same(t, "place-tools {env:[{name:HOME,value:/tekton/home}],workingDir:/workspace} #!/bin/sh\nset -xe\nid",
		pod.Containers[0].Name+" "+asJSON(pick(step.Tree, "env", "workingDir"))+" "+step.Script.Text)

	strict.FeatureFlags = mapping(manifest.Position{}, "set-security-context", "true")
	spec := podsOf(t, Options{Installation: strict}, task)[0].Manifest.Spec
	if !*spec.InitContainers[1].SecurityContext.RunAsNonRoot || spec.Containers[0].SecurityContext != nil {
		t.Errorf("the flag should reach the injected containers only: %+v", spec)
	}
}

func TestWorkspaces(t *testing.T) {
	definitions := object("Task", "t", `{workspaces: [{name: w, mountPath: /src}, {name: key, readOnly: true}],
  steps: [{name: a, image: i}, {name: b, image: i, workspaces: [{name: key, mountPath: /key}]}]}`) +
		object("Pipeline", "p", `{workspaces: [{name: shared}, {name: key}], tasks: [
  {name: one, taskRef: {name: t}, workspaces: [{name: w, workspace: shared, subPath: app}, {name: key}]},
  {name: two, taskSpec: {steps: [{name: a, image: i, workingDir: $(workspaces.shared.path)}]}}]}`)
	pods := podsOf(t, Options{}, definitions+object("PipelineRun", "r", `{pipelineRef: {name: p}, workspaces: [
  {name: shared, subPath: run, volumeClaimTemplate: {spec: {storageClassName: fast, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}}, {name: key, secret: {secretName: k}}]}`))
	var got []string
	for _, pod := range pods {
		for _, container := range pod.Manifest.Spec.Containers {
			for _, mount := range container.VolumeMounts {
				if strings.HasPrefix(mount.Name, "ws-") {
					got = append(got, fmt.Sprintf("%s/%s %s %s %v", pod.Task.Name, container.Name, mount.MountPath, mount.SubPath, mount.ReadOnly))
				}
			}
		}
		if claim := pod.Claims[0]; claim.ID != pods[0].Claims[0].ID || *claim.Spec.StorageClassName != "fast" {
			t.Errorf("%s should share the run's new claim: %+v", pod.Task.Name, claim)
		}
	}
	same(t, []string{"one/step-a /src run/app false", "one/step-b /src run/app false", "one/step-b /key  true", "two/step-a /workspace/shared run false"}, got)
	if !pods[0].Task.Assistant || !strings.HasSuffix(pods[0].Requester.User, "statefulset-controller") {
		t.Errorf("the affinity assistant should come first: %+v", pods[0])
	}

	byHand := podsOf(t, Options{}, definitions)
	if claim := byHand[0].Claims[0]; len(byHand) != 2 || byHand[0].Ref != "Pipeline/default/p" || claim.Spec != nil || claim.ID != byHand[1].Claims[0].ID {
		t.Errorf("a pipeline with no run should get new claims of unknown storage: %+v", byHand[0])
	}
}

func TestOrderAndMatrix(t *testing.T) {
	pods := podsOf(t, Options{}, object("Task", "t", "{results: [{name: go}], steps: [{image: i}]}")+object("PipelineRun", "r", `{pipelineSpec: {tasks: [
  {name: late, taskRef: {name: t}, runAfter: [skipped]},
  {name: skipped, taskRef: {name: t}, runAfter: [guarded], when: [{input: a, operator: in, values: [b]}]},
  {name: guarded, taskRef: {name: t}, when: [{input: $(tasks.early.results.go), operator: in, values: [b]}]},
  {name: early, taskRef: {name: t}},
  {name: wide, taskRef: {name: t}, matrix: {params: [{name: os, value: [a, b]}], include: [
    {params: [{name: os, value: a}, {name: x, value: "1"}]}, {params: [{name: os, value: c}]}]}}],
  finally: [{name: last, taskRef: {name: t}}]}}`))
	var got []string
	for _, pod := range pods {
		line := []string{pod.Task.Name + "(" + pod.Task.Combination + ")"}
		if pod.Task.Conditional {
			line[0] += "?"
		}
		for _, other := range pods {
			if pod.Follows(other) {
				line = append(line, other.Task.Name)
			}
		}
		got = append(got, strings.Join(line, " "))
	}
	same(t, []string{
		"early()", "guarded()? early", "late() early guarded", "wide(os=a,x=1)", "wide(os=b)", "wide(os=c)",
		"last() early guarded late wide wide wide",
	}, got)
}

func TestRunsInTemplates(t *testing.T) {
	const task = "{taskSpec: {steps: [{name: s, image: i, args: [$(tt.params.a), $(tt.params.b), $(tt.params.c), '{{ revision }}', '{{.Go}}']}]}}"
	pod := podsOf(t, Options{}, `
{apiVersion: triggers.tekton.dev/v1beta1, kind: TriggerBinding, spec: {params: [{name: b, value: $(body.ref)}, {name: c, value: bound}]}}
---
{apiVersion: triggers.tekton.dev/v1beta1, kind: TriggerTemplate, metadata: {name: push, namespace: ci}, spec: {
  params: [{name: a, default: kept}, {name: b, default: replaced}, {name: c}],
  resourcetemplates: [{apiVersion: tekton.dev/v1, kind: TaskRun, metadata: {generateName: r-}, spec: `+task+`}]}}`)[0]
	same(t, "TriggerTemplate/ci/push ci", pod.Ref+" "+pod.Manifest.Namespace)
	same(t, []string{"kept", placeholder.Unknown, "bound", placeholder.Unknown, "{{.Go}}"}, pod.Manifest.Spec.Containers[0].Args)
}

// catalogue serves one Task to every resolver, and records what was asked for.
type catalogue struct{ asked []string }

func (c *catalogue) Get(_ context.Context, url string) ([]byte, error) {
	c.asked = append(c.asked, url)
	if strings.Contains(url, "down") {
		return nil, errors.New("offline")
	}
	return []byte(object("Task", "t", oneStep)), nil
}

func (c *catalogue) GitFile(ctx context.Context, url, revision, path string) ([]byte, error) {
	return c.Get(ctx, url+" "+revision+" "+path)
}

func (c *catalogue) BundleObject(ctx context.Context, reference, kind, name string) ([]byte, error) {
	return c.Get(ctx, reference+" "+kind+" "+name)
}

// viewOf returns a cluster as the unit with some objects sees it.
func viewOf(t testing.TB, namespace string, own []manifest.Object, others ...[]manifest.Object) *cluster.View {
	t.Helper()
	given, err := cluster.Load(t.Context(), cluster.Options{})
	if err != nil {
		t.Fatal(err)
	}
	state := cluster.NewState()
	for _, objects := range others {
		state.Add(&cluster.Member{Objects: objects, Given: given})
	}
	return state.View(&cluster.Member{Objects: own, Namespace: namespace, Given: given})
}

func TestResolvers(t *testing.T) {
	const git = "{resolver: git, params: [{name: url, value: repo}, {name: pathInRepo, value: /t.yaml}]}"
	remote := &catalogue{}
	options := Options{Remote: remote, Bundles: remote}
	options.Cluster = viewOf(t, "", nil, read(t, "cluster.yaml", object("Task", "t, namespace: shared", oneStep)+object("ClusterTask", "wide", oneStep)))
	result := Expand(t.Context(), read(t, "ci.yaml", object("Pipeline", "p", `{tasks: [
  {name: a, taskRef: `+git+`}, {name: b, taskRef: `+git+`},
  {name: c, taskRef: {resolver: bundles, params: [{name: bundle, value: image}, {name: name, value: t}]}},
  {name: d, taskRef: {resolver: cluster, params: [{name: name, value: t}, {name: namespace, value: shared}]}},
  {name: e, taskRef: {kind: ClusterTask, name: wide}},
  {name: f, taskRef: {resolver: http, params: [{name: url, value: down}]}}]}`)), options)
	same(t, []string{"repo main t.yaml", "image task t", "down"}, remote.asked)
	same(t, 5, len(result.Pods))
	same(t, "unchecked (blocking true) at 7: the Task in down could not be read: offline", problems(result))
}

func TestDefinitionsOfOtherRoots(t *testing.T) {
	one, two := read(t, "/r/1/t.yaml", object("Task", "t", "{steps: [{image: one}]}")), read(t, "/r/2/t.yaml", object("Task", "t", "{steps: [{image: two}]}"))
	taskRun := object("TaskRun", "r", "{taskRef: {name: t}}")
	near, far := read(t, "/r/2/tests/run.yaml", taskRun), read(t, "/r/3/run.yaml", taskRun)
	all := NewUsage([]manifest.Object{one[0], two[0], near[0]})
	options := Options{Judged: all}
	options.Cluster = viewOf(t, "", nil, one, two)
	same(t, "two", Expand(t.Context(), near, options).Pods[0].Manifest.Spec.Containers[0].Image)
	same(t, "unchecked (blocking true) at 2: the repository has 2 versions of Task t; give one with --cluster", problems(Expand(t.Context(), far, options)))
	same(t, []int{1, 0}, []int{len(Expand(t.Context(), one, options).Pods), len(Expand(t.Context(), two, options).Pods)})
}

func badInputs() []struct{ text, want string } {
	task := object("Task", "build", "{params: [{name: x, default: a}], workspaces: [{name: source}], steps: [{image: i}]}")
	pipeline := func(tasks string) string { return object("Pipeline", "p", "{tasks: [\n"+tasks+"]}") }
	repeat := func(param string) string { return strings.Repeat("$(params."+param+")", 1000) }
	return []struct{ text, want string }{
		{task + pipeline("{name: a, taskRef: {name: biuld}}"), "error missing-reference at 5: the run will fail: there is no Task biuld; did you mean build?"},
		{pipeline("{name: a, taskRef: {name: git-clone}}"), "unchecked (blocking true) at 3: Task git-clone is not in the input"},
		{task + pipeline("{name: a, taskRef: {name: build}}"), "error missing-reference at 5: the run will fail: workspace source is not bound; add source"},
		{task + pipeline("{name: a, taskRef: {name: build}, workspaces: [{name: source}]}"), "error missing-reference at 5: the run will fail: the pipeline has no workspace source"},
		{task + object("TaskRun", "r", "{taskRef: {name: build}, workspaces: [\n{name: sorce, emptyDir: {}}]}"), "error missing-reference at 5: the run will fail: the task has no workspace sorce; did you mean source?"},
		{pipeline("{name: a, runAfter: [b]},\n{name: b, params: [{name: x, value: $(tasks.a.results.r)}]}"), "error refused at 4: the run will fail: its tasks form a cycle: a waits for b waits for a"},
		{pipeline("{name: clone},\n{name: b, runAfter: [clon]}"), "error missing-reference at 4: the run will fail: task b waits for clon, which the pipeline does not have; did you mean clone?"},
		{pipeline("{name: a},\n{name: a}"), "unchecked (blocking false) at 4: two tasks are named a"},
		{object("TaskRun", "r", "{taskSpec: {params: [{name: x}]}}"), "error missing-reference at 2: the run will fail: parameter x has no value"},
		{object("Task", "t", "{steps: [{image: i,\nsecurityContext: {runAsUser: $(params.UID)}}]}"), "error refused at 3: the API server will refuse the object"},
		{task + object("TaskRun", "r", "{taskRef: {name: build}, params: [{name: x, value: [a]}]}"), "error refused at 4: the run will fail: parameter x has type string, and its value has type array"},
		{task + object("TaskRun", "r", "{taskRef: {name: build}, workspaces: [{name: source}, {name: more}]}"), "error missing-reference at 4: the run will fail: the task has no workspace more"},
		{task + object("TaskRun", "r", "{taskRef: {name: build}, stepSpecs: [{name: s}]}"), "error missing-reference at 4: the run will fail: the task has no step s"},
		{object("TaskRun", "r", "{params: [{name: x, value: {a: b}}], taskSpec: {params: [{name: x, properties: {a: {}, c: {}}}]}}"), "error refused at 2: the run will fail: the value of parameter x lacks the key c"},
		{object("TaskRun", "r", "{params: [{name: x, value: c}], taskSpec: {params: [{name: x, enum: [a, b]}]}}"), "error refused at 2: the run will fail: parameter x may not be c"},
		{object("TaskRun", "r", "{taskSpec: {steps: [{image: i, volumeMounts: [{name: v, mountPath: /v}]}]}}"), "error missing-reference at 2: the run will fail: step unnamed-0 mounts volume v"},
		{object("TaskRun", "r", "{taskSpec: "+oneStep+", podTemplate: {securityContext: {runAsUser: 0}}}"), "warning root-forbidden at 2: container prepare may not start"},
		{object("TaskRun", "r", "{taskSpec: {workspaces: [{name: a}, {name: b}], steps: [{image: i}]}, workspaces: [{name: a, volumeClaimTemplate: {}}, {name: b, volumeClaimTemplate: {}}]}"),
			"warning refused at 2: the run may fail: the task binds two claims"},
		{pipeline("{name: a, taskSpec: {results: [{name: digest}], steps: [{image: i}]}},\n{name: b, params: [{name: x, value: $(tasks.a.results.digset)}], taskSpec: " + oneStep + "}"),
			"error missing-reference at 4: the run will fail: task a has no result digset; did you mean digest?"},
		{object("TaskRun", "r", "{params: [{name: l, value: [a]}], taskSpec: {steps: [{image: i, args: ['$(params.l[1])']}]}}"), "error refused at 2: the run will fail: parameter l has no item 1"},
		{object("Pipeline", "p", "{params: [{name: e, enum: [a, b]}], tasks: [{name: t, params: [{name: e, value: $(params.e)}], taskSpec: {params: [{name: e, enum: [a]}], steps: [{image: i}]}}]}"),
			"error refused at 2: the run will fail: the pipeline's parameter e allows values"},
		{object("Pipeline", "p", "{params: [{name: e, default: ignore}], tasks: [{name: t, onError: $(params.e), taskSpec: "+oneStep+"}]}"), "error refused at 2: the run will fail: onError may not be ignore"},
		{trigger("Trigger", "t", "{template: {ref: biuld}}") + trigger("TriggerTemplate", "build", "{}"), "error missing-reference at 2: the trigger will start no run: there is no TriggerTemplate biuld; did you mean build?"},
		{object("TaskRun", "r", "{taskSpec: "+oneStep+", workspaces: [{name: w, volumeClaimTemplate: {spec: {accessModes: [ReadWriteOnce]}}}]}"), "error refused at 2: the run will fail: its claim will be refused, since it has no size"},
		{object("Task", "t", "{steps: [{image: i, stdoutConfig: {path: /log}}]}"), "unchecked (blocking false) at 2: whether the step may write the file of its stdoutConfig"},
		{object("Task", "t", "{workspaces: [{name: source}], steps: [{image: i, workingDir: $(workspaces.sorce.path)}]}"),
			"error missing-reference at 2: the run will fail: workingDir is in workspace sorce, which the task does not declare; did you mean source?"},
		{trigger("Trigger", "t", "{template: {ref: build}}"), "unchecked (blocking false) at 2: TriggerTemplate build is not in the input"},
		{trigger("Trigger", "t", "{bindings: [{ref: b}, {name: url, value: x}]}") + trigger("TriggerBinding", "b", "{params: [{name: url, value: z}]}"),
			"error refused at 2: the trigger will start no run: two of its bindings give parameter url"},
		{object("Task", "t", "{steps: [build]}"), "unchecked (blocking false) at 2: a step or sidecar is no map"},
		{pipeline("{name: a, taskRef: {apiVersion: example.com/v1, kind: Wait}}"), "unchecked (blocking false) at 3: Wait is a custom task"},
		{pipeline("{name: a, taskRef: {resolver: hub}}"), "unchecked (blocking true) at 3: the Task comes from the hub resolver"},
		{object("Pipeline", "p", "{params: [{name: a, default: "+strings.Repeat("x", 1000)+"}], tasks: [{name: t, params: [{name: b, value: "+repeat("a")+
			"}], taskSpec: {steps: [{image: i, script: "+repeat("b")+"}]}}]}"), "unchecked (blocking true) at 2: its parameters expand to more than 64 MiB"},
	}
}

func TestBadInput(t *testing.T) {
	for _, test := range badInputs() {
		if got := problems(Expand(t.Context(), read(t, "ci.yaml", test.text), Options{})); !strings.HasPrefix(got, test.want) {
			t.Errorf("got %q, want %q", got, test.want)
		}
	}
}

func FuzzExpand(f *testing.F) {
	for _, test := range badInputs() {
		if len(test.text) < 1000 {
			f.Add(test.text)
		}
	}
	f.Fuzz(func(t *testing.T, text string) {
		objects, err := manifest.ReadObjects(manifest.NewSource("ci.yaml", []byte(text)))
		if err != nil {
			return
		}
		for _, pod := range Expand(t.Context(), objects, Options{}).Pods {
			if spec := pod.Manifest.Spec; len(pod.Containers) != len(spec.InitContainers)+len(spec.Containers) || pod.Follows(pod) {
				t.Errorf("inconsistent pod %+v", pod)
			}
		}
	})
}

func TestAResultInAnInlineStepOrdersTasks(t *testing.T) {
	pods := podsOf(t, Options{}, object("Pipeline", "p", `{tasks: [
  {name: use, taskSpec: {steps: [{image: i, script: "echo $(tasks.make.results.r)"}]}}, {name: make, taskSpec: `+oneStep+`}]}`))
	same(t, "use", pods[1].TaskName())
	same(t, true, pods[1].Follows(pods[0]))
}

func TestLabelsAndResources(t *testing.T) {
	pod := podsOf(t, Options{}, object("Task", "t", "{steps: [{name: a, image: i}, {name: b, image: i}]}")+object("PipelineRun", "r, labels: {team: x}", `{
  pipelineSpec: {tasks: [{name: build, taskRef: {name: t}}]},
  taskRunSpecs: [{pipelineTaskName: build, computeResources: {requests: {cpu: 1}, limits: {cpu: 2}}}]}`))[0]
	same(t, map[string]string{
		"team": "x", "app.kubernetes.io/managed-by": "tekton-pipelines", "tekton.dev/memberOf": "tasks", "tekton.dev/task": "t",
		"tekton.dev/pipeline": "r", "tekton.dev/pipelineRun": "r", "tekton.dev/pipelineTask": "build", "tekton.dev/taskRun": "r-build",
		"tekton.dev/pipelineRunUID": standInUID, "tekton.dev/taskRunUID": standInUID,
	}, pod.Manifest.Labels)
	same(t, "{limits:{cpu:2},requests:{cpu:500m}}", asJSON(pod.Container("step-b").Tree.Get("resources")))
}

func TestTheSecurityContextIsOnByDefaultFromOneRelease(t *testing.T) {
	for version, want := range map[string]string{"v1.15.8": "off", "v1.16.0": "on", "": "off, in doubt"} {
		var installation Installation
		installation.Version = version
		prepare := podsOf(t, Options{Installation: installation}, object("Task", "t", oneStep))[0].Containers[0]
		got := map[bool]string{true: "on", false: "off"}[prepare.Tree.Get("securityContext") != nil]
		if prepare.Doubt != nil {
			got += ", in doubt"
		}
		same(t, want, got)
	}
}

func TestAPodTemplateCannotSetAForbiddenVariable(t *testing.T) {
	var options Options
	options.Installation.Defaults = mapping(manifest.Position{}, "default-forbidden-env", "HOME, PROXY")
	pod := podsOf(t, options, object("TaskRun", "r", "{taskSpec: "+oneStep+", podTemplate: {env: [{name: PROXY}, {name: A}]}}"))[0]
	same(t, "[{name:A}]", asJSON(pod.Container("step-s").Tree.Get("env")))
}

func TestRunsCannotMultiplyWithoutEnd(t *testing.T) {
	task := object("Task", "t", "{steps: [{image: i, script: "+strings.Repeat("x", 1<<20)+"}]}")
	result := Expand(t.Context(), read(t, "ci.yaml", task+strings.Repeat(object("TaskRun", "r", "{taskRef: {name: t}}"), 300)), Options{})
	if got := problems(result); len(result.Pods) != 255 || !strings.Contains(got, "(blocking true) at 514: the runs of this root expand to more than") {
		t.Errorf("%d pods, and %.200s", len(result.Pods), got)
	}
}
