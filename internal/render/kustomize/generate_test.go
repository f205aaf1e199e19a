package kustomize

import (
	"fmt"
	"math/rand/v2"
	"strings"
)

// author writes random kustomize trees from few enough names that they often refer to each other.
// Now and then it slips, so that failures are compared too.
type author struct {
	*rand.Rand
	files tree
	count int
}

func (w *author) pick(choices ...string) string { return choices[w.IntN(len(choices))] }

func (w *author) maybe(percent int, written string) string {
	if w.IntN(100) < percent {
		return written
	}
	return ""
}

// rarely returns one of the odd choices once in a while, and else the usual one.
func (w *author) rarely(usual string, odd ...string) string {
	if w.IntN(25) == 0 {
		return w.pick(odd...)
	}
	return usual
}

// join puts the parts that are not empty between brackets.
func join(brackets string, parts ...string) string {
	var kept []string
	for _, part := range parts {
		if part != "" {
			kept = append(kept, part)
		}
	}
	return brackets[:1] + strings.Join(kept, ", ") + brackets[1:]
}

func flowMap(fields ...string) string { return join("{}", fields...) }

func (w *author) list(most int, item func() string) string {
	items := make([]string, 1+w.IntN(most))
	for i := range items {
		items[i] = item()
	}
	return join("[]", items...)
}

func (w *author) word() string { return w.pick("red", "green", "blue", "$(V0)", "a-$(V1)-$$") }

func (w *author) scalar() string {
	return w.pick(w.word(), w.word(), w.word(), "1", `"2"`, "true", `"no"`, "yes", "1.50", "0x10", "null", "~", `""`, `"a: b"`,
		"2024-01-02", `"one\ntwo\n"`, "a/b/c", "1e3", `"\nlate\n"`)
}

func (w *author) pairs(value func() string) string {
	return flowMap(w.maybe(60, "app: "+value()), w.maybe(40, "tier: "+value()), w.maybe(20, "a.b/c: "+value()))
}

func (w *author) directive() string {
	return w.maybe(12, "$patch: "+w.rarely(w.pick("delete", "replace", "merge"), "other"))
}

// keyed writes a list of maps whose keys mostly differ.
func (w *author) keyed(key string, values []string, patch bool, rest func() string) string {
	var items []string
	for _, i := range w.Perm(len(values))[:1+w.IntN(len(values))] {
		identity := w.rarely(key+": "+values[i], key+": "+values[0], key+": "+values[0], "")
		if patch {
			items = append(items, flowMap(identity, rest(), w.directive()))
		} else {
			items = append(items, flowMap(identity, rest()))
		}
	}
	if patch {
		items = append(items, w.maybe(8, "{$patch: "+w.pick("replace", "delete", "merge")+"}"))
	}
	return w.rarely(join("[]", items...), "[]", "null", "")
}

func (w *author) container(patch bool) string {
	protocol := func() string { return w.maybe(50, "protocol: "+w.pick("TCP", "UDP")) }
	fields := flowMap(
		w.maybe(70, "image: "+w.pick("nginx", "nginx:1.2", "host:5000/app@sha256:abc", "host.example/app:v1@sha256:abc", `"nginx"`)),
		w.maybe(30, "args: "+w.list(2, w.word)),
		w.maybe(50, "env: "+w.keyed("name", []string{"A", "B", "C"}, patch, func() string {
			return w.pick("value: "+w.scalar(), "valueFrom: {configMapKeyRef: {name: conf, key: k}}", "valueFrom: {secretKeyRef: {name: sec, key: k}}")
		})),
		w.maybe(40, "ports: "+w.keyed("containerPort", []string{"80", "53"}, patch, protocol)),
		w.maybe(30, "resources: "+w.pick("{limits: {cpu: "+w.scalar()+"}}", "{}", "null", "")))
	return fields[1 : len(fields)-1]
}

// subject is a kind of object, with the name that objects of that kind have.
type subject struct {
	apiVersion, kind, name string
	body                   func(w *author, patch bool) string
}

func podSpec(w *author, patch bool) string {
	return flowMap(
		"containers: "+w.keyed("name", []string{"main", "side"}, patch, func() string { return w.container(patch) }),
		w.maybe(20, "initContainers: "+w.keyed("name", []string{"init"}, patch, func() string { return w.container(patch) })),
		w.maybe(40, "serviceAccountName: account"),
		w.maybe(40, "volumes: "+w.keyed("name", []string{"v", "u"}, patch, func() string {
			return w.pick("configMap: {name: conf}", "secret: {secretName: sec}", "emptyDir: {}")
		})))
}

func workloadBody(w *author, patch bool) string {
	return "spec: " + flowMap(
		w.maybe(60, "replicas: "+w.pick("1", "2", `"3"`)),
		w.maybe(30, "selector: {matchLabels: "+w.pairs(w.word)+"}"),
		w.maybe(85, "template: "+flowMap(w.maybe(40, "metadata: {labels: "+w.pairs(w.scalar)+"}"), "spec: "+podSpec(w, patch))))
}

func bindingBody(w *author, _ bool) string {
	return "roleRef: " + flowMap(w.maybe(80, "apiGroup: rbac.authorization.k8s.io"), "kind: "+w.pick("Role", "ClusterRole"), "name: role") +
		"\nsubjects: " + w.list(2, func() string {
		return flowMap("kind: "+w.pick("ServiceAccount", "User"), "name: "+w.pick("account", "default"), w.maybe(60, "namespace: "+w.pick("one", "two", "default")))
	})
}

var subjects = []subject{
	{"apps/v1", "Deployment", "web", workloadBody},
	{"apps/v1", "StatefulSet", "db", workloadBody},
	{"example.com/v1", "Widget", "thing", workloadBody},
	{"v1", "Pod", "pod", func(w *author, patch bool) string { return "spec: " + podSpec(w, patch) }},
	{"v1", "Service", "web", func(w *author, patch bool) string {
		return "spec: " + flowMap(w.maybe(50, "selector: "+w.pairs(w.word)), "ports: "+w.keyed("port", []string{"80", "53"}, patch, func() string {
			return w.pick("protocol: TCP", "protocol: UDP", "targetPort: "+w.pick("http", "8080", "$(V0)"))
		}))
	}},
	{"v1", "ConfigMap", "conf", func(w *author, _ bool) string {
		return "data:\n  k: " + w.scalar() + w.maybe(40, "\n  doc: "+w.pick(`'{"a": {"b": 1}}'`, "|\n\n    late\n", "|\n    a:  # note\n      b: 1\n", ">\n    one\n    two\n\n      three\n    four\n")) +
			w.rarely("", "\n  80: port", "\n  k: again")
	}},
	{"v1", "Secret", "sec", func(w *author, _ bool) string { return w.pick("stringData: {s: t}", "type: x\ndata: {d: ZQ==}") }},
	{"v1", "ServiceAccount", "account", func(w *author, _ bool) string { return w.maybe(50, "imagePullSecrets: [{name: sec}]") }},
	{"v1", "Namespace", "one", func(*author, bool) string { return "" }},
	{"rbac.authorization.k8s.io/v1", "Role", "role", func(*author, bool) string { return "rules: [{resourceNames: [conf, sec]}]" }},
	{"rbac.authorization.k8s.io/v1", "ClusterRole", "role", func(*author, bool) string { return "rules: []" }},
	{"rbac.authorization.k8s.io/v1", "RoleBinding", "bind", bindingBody},
	{"rbac.authorization.k8s.io/v1", "ClusterRoleBinding", "bind", bindingBody},
	{"admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration", "hook", func(w *author, _ bool) string {
		return "webhooks: [{name: h, clientConfig: {service: " + flowMap("name: web", w.maybe(70, "namespace: "+w.pick("one", "default"))) + "}}]"
	}},
}

// known is an object that a layer has.
type known struct {
	subject
	namespace string
}

func (w *author) document(k known, patch bool) string {
	metadata := "\n  name: " + k.name + w.maybe(100*min(len(k.namespace), 1), "\n  namespace: "+k.namespace) +
		w.maybe(40, "\n  labels: "+w.rarely(w.pairs(w.scalar), "", "null")) +
		w.maybe(30, "\n  annotations: "+w.rarely(w.pairs(w.scalar), "", "null", `{config.kubernetes.io/local-config: "true"}`)) +
		w.maybe(15, "\n  finalizers: "+w.list(3, w.word))
	written := fmt.Sprintf("apiVersion: %s\nkind: %s\nmetadata:%s\n%s\n", k.apiVersion, k.kind, metadata, k.body(w, patch))
	if patch {
		written += w.rarely("", "$patch: delete\n", "$patch: replace\n")
	}
	return written
}

func (w *author) file(dir, contents string) string {
	w.count++
	name := fmt.Sprintf("f%d.yaml", w.count)
	w.files[dir+"/"+name] = contents
	return name
}

// layer writes a kustomization with bases down to a depth, and returns its objects.
func (w *author) layer(dir string, depth int) []known {
	var objects []known
	var resources []string
	for i := range w.IntN(3) * min(depth, 1) {
		base := fmt.Sprint(dir, i)
		objects, resources = append(objects, w.layer(base, depth-1)...), append(resources, "../"+base)
	}
	var documents []string
	for _, i := range w.Perm(len(subjects))[:1+w.IntN(5)] {
		k := known{subjects[i], w.maybe(25, w.pick("one", "two", "default"))}
		if len(resources) > 0 && w.IntN(4) > 0 {
			k.name += dir
		}
		objects, documents = append(objects, k), append(documents, w.document(k, false))
	}
	if w.IntN(8) == 0 {
		documents[0] = "apiVersion: v1\nkind: List\nitems:\n- " + strings.ReplaceAll(documents[0], "\n", "\n  ") + "\n"
	}
	resources = append(resources, w.file(dir, strings.Join(documents, "---\n")))
	written := w.rarely("resources", "bases", "Resources") + ": " + join("[]", resources...) + "\n" + w.fields(dir, objects)
	if w.IntN(6) == 0 {
		w.files[dir+"c/kustomization.yaml"] = "kind: Component\nresources: []\n" + w.fields(dir+"c", objects)
		written += "components: [../" + dir + "c]\n"
	}
	if dir != "r" && w.IntN(3) > 0 && !strings.Contains(written, "namePrefix") {
		written += "namePrefix: " + dir + "-\n"
	}
	w.files[dir+"/kustomization.yaml"] = written
	return objects
}
