package deploy

import (
	"strings"
	"testing"
)

func TestLabChangeToRecreate(t *testing.T)    { changeToRecreate(newLab(t)) }
func TestLab124ChangeToRecreate(t *testing.T) { changeToRecreate(newLabOf(t, "1.24")) }

func changeToRecreate(l *lab) {
	for name, strategy := range map[string]string{"plain": "{type: Recreate}", "nulled": "{type: Recreate, rollingUpdate: null}"} {
		l.succeeds(l.input(deployment(name, "replicas: 0", sleeps+", env: [{name: GONE}]")), Options{})
		input := l.input(deployment(name, "replicas: 0\n  strategy: "+strategy, sleeps+", workingDir: /tmp"))
		holds(l.T, l.diff(input, Options{}), "+    type: Recreate", "-    rollingUpdate:", "name: GONE")
		l.succeeds(input, Options{}, "configured")
		same(l.T, "the strategy", l.get("deployment/"+name, ".spec.strategy"), `{"type":"Recreate"}`)
		l.succeeds(input, Options{}, "unchanged")
		l.succeeds(l.input(deployment(name, "replicas: 0", sleeps)), Options{})
		lacks(l.T, l.get("deployment/"+name, ".spec"), "Recreate", "workingDir", "GONE")
	}
}

func TestLabRepeatedVariables(t *testing.T) {
	l := newLab(t)
	web := func(env string) Input {
		return l.input(configMap("stays", ""), deployment("web", "replicas: 0", "env: ["+env+"]"))
	}
	for _, values := range []string{"a b", "a c", "d", "a b"} {
		input := web("{name: A, value: " + strings.ReplaceAll(values, " ", "}, {name: A, value: ") + "}")
		l.succeeds(input, pruning)
		same(t, "A", l.get("deployment/web", ".spec.template.spec.containers[0].env[*].value"), values)
		l.sends(input, pruning, "")
	}
	l.fails(web("{name: A, valeu: a}, {name: A}"), Options{}, "valeu")
	l.succeeds(l.input(configMap("stays", "")), pruning, "Deployment/NS/web pruned")
}

func TestLabFluxMergeKeepsKubectlsFields(t *testing.T) {
	l := newLab(t)
	l.kubectl(configMap("c", "a: x, theirs: x"), "apply", "-f", "-")
	l.succeeds(l.input(configMap("c, annotations: {kustomize.toolkit.fluxcd.io/ssa: Merge}", "a: z")), Options{})
	same(t, "the data", l.get("configmap/c", ".data"), `{"a":"z","theirs":"x"}`)
}

func TestLabKeysOfKubectlCreateAreNotPruned(t *testing.T) {
	l := newLab(t)
	l.kubectl("", "create", "secret", "generic", "keys", "--from-literal=only=copy")
	l.succeeds(l.input(configMap("stays", ""), secretOf("keys", "a: b")), pruning)
	l.succeeds(l.input(configMap("stays", "")), pruning, "Secret/NS/keys kept", "only copy: only")
}

func TestLabWorkloadKeepsItsSecretAndAccount(t *testing.T) {
	l := newLab(t)
	web := strings.Replace(deployment("web", "replicas: 1", sleeps+", envFrom: [{secretRef: {name: web}}]"), "containers:", "serviceAccountName: web\n      containers:", 1)
	l.succeeds(l.input(web, secretOf("web", ""), account), pruning)
	l.succeeds(l.input(web), pruning, "Secret/NS/web kept", "ServiceAccount/NS/web kept")
	// The server fills in a removed serviceAccountName from the older field serviceAccount.
	lacks(t, l.diff(l.input(deployment("web", "replicas: 1", sleeps)), pruning), "-kind: ServiceAccount")
	bare := l.input(strings.Replace(deployment("web", "replicas: 1", sleeps), "containers:", "serviceAccountName: default\n      containers:", 1))
	holds(t, l.diff(bare, pruning), "-kind: Secret", "-kind: ServiceAccount")
	l.succeeds(bare, pruning, "Secret/NS/web pruned", "ServiceAccount/NS/web pruned")
}
