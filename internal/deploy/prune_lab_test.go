package deploy

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

var (
	pruning   = Options{ApplySet: "set", Prune: true, Wait: true}
	replacing = Options{ApplySet: "set", Prune: true, Wait: true, PruneAlso: []Guard{WholeSet}}
)

func TestLabPrunesOnlyWhatItOwns(t *testing.T) {
	l := newLab(t)
	keep := configMap("marked, annotations: {helm.sh/resource-policy: keep}", "")
	l.succeeds(l.input(configMap("stays", ""), secretOf("goes", ""), keep, service), pruning)
	l.succeeds(l.input(configMap("theirs", "")), Options{ApplySet: "another"})
	l.kubectl("", "create", "configmap", "copied-label")
	l.kubectl("", "label", "configmap", "copied-label", partOfLabel+"="+applySetID(l.namespace, "set"))

	l.fails(Input{}, pruning, "never prunes")
	l.fails(l.input(configMap("theirs", "")), pruning, "belongs to another ApplySet")
	l.fails(l.input(service), Options{ApplySet: "goes"}, "is not the parent")
	// An apply that names no ApplySet leaves the object in its own.
	l.succeeds(l.input(secretOf("goes", "a: b")), Options{})

	input := l.input(configMap("stays", ""))
	holds(t, l.diff(input, pruning), "-  name: goes", "-  name: web")
	l.succeeds(input, pruning, "Secret/NS/goes pruned", "Service/NS/web pruned", "ConfigMap/NS/marked kept")
	left := l.kubectl("", "get", "configmaps,secrets,services", "-o", "jsonpath={.items[*].metadata.name}")
	if want := "copied-label kube-root-ca.crt marked stays theirs another set"; left != want {
		t.Errorf("left: %s\nwant: %s", left, want)
	}
	if kinds := l.get("secret/set", `.metadata.annotations.applyset\.kubernetes\.io/contains-group-kinds`); kinds != "ConfigMap" {
		t.Errorf("the parent lists %q", kinds)
	}
}

func TestLabGuardedKindsNeedConsent(t *testing.T) {
	l := newLab(t)
	rest := l.input(configMap("stays", ""))
	l.succeeds(l.input(configMap("stays", ""), newNamespace, widgets, widget, claim), pruning)
	l.kubectl(claim, "-n", "NS-new", "create", "-f", "-")
	l.succeeds(rest, pruning, "Widget/NS-new/one pruned", "--prune-also=namespaces", "--prune-also=crds", "--prune-also=claims")
	options := pruning
	options.PruneAlso = []Guard{Namespaces, CRDs}
	l.succeeds(rest, options, "CustomResourceDefinition/widgets.NS.test pruned", "Namespace/NS-new kept, done. it holds claims")
	if !l.exists("pvc/data") || !l.exists("namespace/NS-new") {
		t.Fatal("a claim went without consent")
	}
	options.PruneAlso = []Guard{Namespaces, Claims}
	l.succeeds(rest, options, "Namespace/NS-new pruned", "PersistentVolumeClaim/NS/data pruned")
}

func TestLabParentLivesWithItsMembers(t *testing.T) {
	l := newLab(t)
	l.kubectl(newNamespace, "create", "-f", "-")
	here, there := configMap("here", ""), configMap("there, namespace: NS-new", "")
	l.succeeds(l.input(here), pruning)
	lacks(t, l.succeeds(l.input(there), pruning), "pruned")

	// The parent is found again when its namespace leaves the render.
	options := pruning
	options.ApplySet, options.ForceConflicts = "both", true
	l.succeeds(l.input(here, there), options)
	options.ForceConflicts = false
	l.succeeds(l.input(there), options, "ConfigMap/NS/here pruned")
}

func TestLabOverlaysWithOneNameDoNotPruneEachOther(t *testing.T) {
	l := newLab(t)
	l.kubectl(newNamespace, "create", "-f", "-")
	t.Cleanup(func() { _ = exec.Command("kubectl", "delete", "--wait=false", "namespace", l.namespace+"-prod").Run() })
	l.kubectl("", "create", "namespace", "NS-prod")
	overlay := func(namespace string) Input {
		return l.input(configMap("shared", ""), configMap("a, namespace: "+namespace, ""), configMap("b, namespace: "+namespace, ""))
	}
	l.succeeds(overlay("NS-new"), pruning)
	l.fails(overlay("NS-prod"), pruning, "a root in namespace NS-new", "pass -n NS-new")
	moved := pruning
	moved.ApplySetNamespace = l.fill("NS-new")
	l.succeeds(overlay("NS-prod"), moved, "ConfigMap/NS-new/a pruned")
	l.succeeds(overlay("NS-prod"), pruning, "ConfigMap/NS-prod/a unchanged")
}

func TestLabOldVersionsStayWhileReferredTo(t *testing.T)    { oldVersionsStay(newLab(t)) }
func TestLab124OldVersionsStayWhileReferredTo(t *testing.T) { oldVersionsStay(newLabOf(t, "1.24")) }

func oldVersionsStay(l *lab) {
	version := func(name string) Input {
		mounts := sleeps + ", envFrom: [{secretRef: {name: " + name + "}}]"
		return l.input(secretOf(name, "a: b"), strings.Replace(deployment("db", "replicas: 0", mounts), "Deployment", "StatefulSet", 1))
	}
	l.succeeds(version("key-2222222222"), pruning)
	l.succeeds(version("key-4444444444"), pruning, "Secret/NS/key-2222222222 kept, done. ControllerRevision/NS/db-")
	// What only a pruned workload refers to goes with it.
	l.succeeds(l.input(configMap("c", "")), replacing, "key-2222222222 pruned", "key-4444444444 pruned")
}

// The cluster is cut off after each write of a run in turn.
func TestLabEveryInterruptionConverges(t *testing.T) {
	l := newLab(t)
	before := l.input(configMap("stays", ""), configMap("old", ""), `{apiVersion: v1, kind: ServiceAccount, metadata: {name: old}}`)
	interrupted := l.input(configMap("stays", "a: b"), secretOf("new", ""), service)
	for allowed, finished := int32(0), false; !finished; allowed++ {
		l.succeeds(before, pruning)
		var writes atomic.Int32
		_, err := l.through(func(w http.ResponseWriter, r *http.Request, cluster http.Handler) {
			if isWrite(r) && writes.Add(1) > allowed {
				w.WriteHeader(http.StatusUnauthorized)
				return
			}
			cluster.ServeHTTP(w, r)
		}).apply(interrupted, pruning)
		finished = err == nil
		// The next run has none of the interrupted one's new kinds.
		l.succeeds(l.input(configMap("stays", "")), pruning)
		if left := l.kubectl("", "get", "configmaps,secrets,services,serviceaccounts", "-l", partOfLabel, "-o", "name"); left != "configmap/stays" {
			t.Fatalf("after %d writes, left:\n%s", allowed, left)
		}
	}
}

func TestLabKeepsWhatWouldTakeMoreWithIt(t *testing.T) {
	l := newLab(t)
	hook := secretOf("hook, annotations: {helm.sh/hook: pre-install}", "")
	db := strings.Replace(deployment("db", "replicas: 0\n  persistentVolumeClaimRetentionPolicy: {whenDeleted: Delete}", sleeps), "Deployment", "StatefulSet", 1)
	options := pruning
	options.Hooks = ApplyHooks
	l.succeeds(l.input(configMap("owner", ""), secretOf("owned", ""), hook, db), options)
	l.kubectl("", "patch", "secret/owned", "-p", `{"metadata": {"ownerReferences": [{"apiVersion": "v1", "kind": "ConfigMap", "name": "owner", "uid": "`+l.get("configmap/owner", ".metadata.uid")+`"}]}}`)
	options.Hooks = SkipHooks
	out := l.succeeds(l.input(secretOf("owned", ""), hook), options,
		"ConfigMap/NS/owner kept, done. it owns Secret/NS/owned", "Secret/NS/hook kept", "StatefulSet/NS/db kept, done. deleting it needs --prune-also=claims")
	lacks(t, out, "pruned")
}

// Two pushes in quick succession: the second lands while the first waits for its rollout.
func TestLabOvertakenRunPrunesNothing(t *testing.T) {
	l := newLab(t)
	var overtaking sync.Once
	l.through(func(w http.ResponseWriter, r *http.Request, cluster http.Handler) {
		if strings.HasPrefix(r.URL.Query().Get("labelSelector"), partOfLabel) {
			overtaking.Do(func() { _, _ = l.apply(l.input(configMap("a", ""), configMap("later", "")), pruning) })
		}
		cluster.ServeHTTP(w, r)
	}).fails(l.input(configMap("a", "")), pruning, "another run has changed this ApplySet")
	if !l.exists("configmap/later") {
		t.Error("the later run's object was pruned")
	}
}

// Every write is carried out, and its first answer is lost.
func TestLabLostAnswersAreHarmless(t *testing.T) {
	l := newLab(t)
	l.succeeds(l.input(configMap("old", "")), pruning)
	l.kubectl(configMap("taken", "gone: x"), "apply", "-f", "-")
	var sent sync.Map
	l.through(func(w http.ResponseWriter, r *http.Request, cluster http.Handler) {
		if _, again := sent.LoadOrStore(fmt.Sprint(r.Method, r.URL, r.ContentLength), true); isWrite(r) && !again {
			cluster.ServeHTTP(httptest.NewRecorder(), r)
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		cluster.ServeHTTP(w, r)
	}).succeeds(l.input(configMap("taken", "a: b"), service), replacing, "taken configured, done", "web created, done", "old pruned, done")
}

// The parent and its member are as the first release wrote them.
func TestLabOpensTheFirstInventories(t *testing.T) {
	l := newLab(t)
	id := applySetID(l.namespace, "set")
	l.kubectl(`{apiVersion: v1, kind: Secret, metadata: {name: set, labels: {applyset.kubernetes.io/id: `+id+`}, annotations: {
	  applyset.kubernetes.io/tooling: landfall/v1, applyset.kubernetes.io/contains-group-kinds: ServiceAccount, applyset.kubernetes.io/additional-namespaces: ""}}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: old, labels: {applyset.kubernetes.io/part-of: `+id+`}}}`,
		"apply", "--server-side", "--field-manager=landfall", "-f", "-")
	l.succeeds(l.input(configMap("new", "")), replacing, "ServiceAccount/NS/old pruned, done")
}
