package deploy

import (
	"fmt"
	"strings"
	"testing"
)

func hookJob(name, annotations, command string) string {
	return fmt.Sprintf(`{apiVersion: batch/v1, kind: Job, metadata: {name: %s, annotations: {%s}}, spec: {backoffLimit: 0,
  template: {spec: {restartPolicy: Never, containers: [{name: main, image: "localhost/lab:busybox", command: [%s]}]}}}}`, name, annotations, command)
}

func (l *lab) sends(input Input, options Options, want string) {
	l.Helper()
	writes, err := l.writes(input, options)
	if err != nil {
		writes += ", error"
	}
	record := "PATCH landfall.release." + l.releaseName() + ".app"
	same(l.T, "what is sent", strings.NewReplacer(record+", ", "", ", "+record, "").Replace(writes), want)
}

func TestHelmHooks(t *testing.T)    { helmHooks(newFake(t)) }
func TestLabHelmHooks(t *testing.T) { helmHooks(newLab(t)) }

func helmHooks(l *lab) {
	const ok = `"true"`
	chart := l.chartOf(configMap("c", "a: v{{ .Values.v }}"),
		hookJob("setup", "helm.sh/hook: pre-install", ok),
		hookJob("migrate", "helm.sh/hook: pre-upgrade", `{{ ternary "false" "echo" (hasKey .Values "fails") | quote }}{{ with .Values.arg }}, {{ . }}{{ end }}`),
		hookJob("warm", `helm.sh/hook: "pre-upgrade,post-upgrade", helm.sh/hook-weight: "-1", helm.sh/hook-delete-policy: hook-succeeded`, ok),
		hookJob("farewell", "helm.sh/hook: pre-delete", ok), hookJob("probe", "helm.sh/hook: test", ok))
	l.sends(l.render(chart, "v=1"), Options{}, "PATCH setup, PATCH c")
	l.sends(l.render(chart, "v=2"), Options{}, "PATCH warm, PATCH migrate, DELETE warm, PATCH c, PATCH warm, DELETE warm")
	same(l.T, "the diff", l.diff(l.render(chart, "v=2"), Options{}), "")
	holds(l.T, l.diff(l.render(chart, "v=2,arg=new"), Options{}), "- new")
	l.sends(l.render(chart, "v=3,fails=1"), Options{}, "PATCH warm, DELETE migrate, PATCH migrate, DELETE warm, error")
	l.sends(l.render(chart, "v=3"), Options{Hooks: SkipHooks}, "PATCH c")
}

func TestFailedInstallIsStillAnInstall(t *testing.T) {
	l := newFake(t)
	chart := l.chartOf(configMap("c", ""), hookJob("seed", `helm.sh/hook: post-install, helm.sh/hook-delete-policy: hook-failed`, "{{ quote .Values.command }}"))
	l.sends(l.render(chart, "command=false"), Options{}, "PATCH c, PATCH seed, DELETE seed, error")
	l.sends(l.render(chart, "command=true"), Options{}, "PATCH seed")
	l.rests(chart, "command=true")
}

func TestHookGetsWhatItNames(t *testing.T) {
	job := strings.Replace(hookJob("setup", "helm.sh/hook: pre-install", "x"), "restartPolicy", "serviceAccountName: runner, restartPolicy", 1)
	l := newFake(t)
	l.sends(l.input(job, `{apiVersion: v1, kind: ServiceAccount, metadata: {name: runner}}`), Options{}, "PATCH runner, PATCH setup")
}

func TestArgoOrder(t *testing.T)    { argoOrder(newFake(t)) }
func TestLabArgoOrder(t *testing.T) { argoOrder(newLab(t)) }

func argoOrder(l *lab) {
	hook := func(name, phase, more string) string { return hookJob(name, argoHook+": "+phase+more, `"true"`) }
	wave := func(number int) string { return fmt.Sprintf(`%s: "%d"`, argoWave, number) }
	input := l.input(
		hook("after", "PostSync", ""), configMap("late, annotations: {"+wave(5)+"}", ""), hook("during", "Sync", ", "+wave(1)), configMap("plain", ""),
		hookJob("early", wave(-1), `"true"`), hook("before", "PreSync", ", "+wave(9)+", "+argoHook+"-delete-policy: HookSucceeded"),
		hook("a", "PostDelete", ""), hook("b", "PreDelete", ""), hook("c", "SyncFail", ""), hook("d", "Skip", ", helm.sh/hook: pre-install"))
	l.sends(input, Options{Wait: true}, "PATCH before, PATCH early, PATCH plain, PATCH during, PATCH late, PATCH after, DELETE before")
	l.sends(input, Options{Wait: true}, "PATCH before, DELETE during, PATCH during, DELETE after, PATCH after, DELETE before")
	l.sends(l.input(hookJob("broken", wave(-1), `"false"`), configMap("next", "")), Options{Wait: true}, "PATCH broken, error")
	l.succeeds(l.input(strings.Replace(hook("fresh-", "Sync", ""), "name: fresh-", "generateName: fresh-", 1)), Options{}, "Job/NS/fresh-", "run, done")
}

func TestFluxMarksStopWrites(t *testing.T) {
	l := newFake(t)
	marked := func(name, mark, value string) string {
		return configMap(name+", annotations: {kustomize.toolkit.fluxcd.io/"+mark+"}", "a: "+value)
	}
	options := Options{ApplySet: "set", Prune: true}
	l.succeeds(l.input(configMap("paused", "a: old"), marked("once", "ssa: IfNotPresent", "old"), marked("ignored", "ssa: Ignore", "old")), options, "once created", "ignored skipped")
	l.patch("ConfigMap/paused", `{metadata: {labels: {kustomize.toolkit.fluxcd.io/reconcile: disabled}}}`)
	l.succeeds(l.input(configMap("paused", "a: new"), marked("once", "ssa: IfNotPresent", "new")), options, "paused skipped", "once skipped")
	same(t, "the values", stringAt(l.live("ConfigMap/paused"), "data", "a")+stringAt(l.live("ConfigMap/once"), "data", "a"), "oldold")
	same(t, "the ignored one", l.live("ConfigMap/ignored"), nil)
}
