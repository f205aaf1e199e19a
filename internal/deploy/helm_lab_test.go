package deploy

import (
	"os/exec"
	"testing"

	"landfall/internal/testenv"
)

func (l *lab) helm(args ...string) {
	l.Helper()
	if out, err := exec.CommandContext(l.Context(), testenv.Tool(l.T, "helm"), append(args, "-n", l.namespace)...).CombinedOutput(); err != nil {
		l.Fatalf("helm %v: %v\n%s", args, err, out)
	}
}

func TestLabMoveFromHelm(t *testing.T) {
	// Helm 3 writes as Helm 4 does with the second.
	for _, flag := range []string{"--server-side=true", "--server-side=false"} {
		t.Run(flag, func(t *testing.T) {
			l := newLab(t)
			chart := l.chartOf(
				deployment("web", "replicas: 0", `{{ if .Values.privileged }}securityContext: {privileged: true}, {{ end }}args: [{{ .Values.db }}]`),
				secretHead+"  url: db://app:{{ randAlphaNum 12 }}@{{ .Values.db }}\n  hash: {{ randAlphaNum 9 | sha256sum | quote }}\n  install: {{ quote .Release.IsInstall }}")
			l.helm("install", l.releaseName(), chart, flag, "--set=privileged=true,db=old")
			url, hash := l.value("s", "url"), l.value("s", "hash")

			// A manifest that only adds to Helm's object leaves the rest.
			l.succeeds(l.input(secretOf("s, labels: {team: a}", "")), Options{}, "Helm owns fields of it too")
			same(t, "the URL", l.value("s", "url"), url)

			l.succeeds(l.render(chart, "privileged=true,db=old"), Options{}, "Deployment/NS/web unchanged")
			holds(t, l.diff(l.render(chart, "db=new"), Options{}), "-          privileged: true")
			l.succeeds(l.render(chart, "db=new"), Options{})
			lacks(t, l.get("deployment/web", ".spec"), "privileged", "old")
			same(t, "the Secret", l.value("s", "url")+l.value("s", "hash")+l.value("s", "install"), url[:len(url)-3]+"new"+hash+"false")
			l.rests(chart, "db=new")
		})
	}
}
