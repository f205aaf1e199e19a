package kustomize

import (
	"fmt"
	"strconv"
	"strings"
)

// fieldAuthor writes the fields of one kustomization.
type fieldAuthor struct {
	*author
	dir     string
	objects []known
}

// fieldWriters has a writer for each field that the generated trees use.
var fieldWriters = map[string]func(w fieldAuthor) string{
	"namespace":    func(w fieldAuthor) string { return w.pick("one", "two") },
	"namePrefix":   func(w fieldAuthor) string { return w.pick("p-", "q-") },
	"nameSuffix":   func(w fieldAuthor) string { return w.pick("-s", "-t") },
	"commonLabels": func(w fieldAuthor) string { return w.pairs(w.word) },
	"commonAnnotations": func(w fieldAuthor) string {
		return w.pairs(func() string { return w.rarely(w.word(), `"1"`, "1", "null") })
	},
	"labels": func(w fieldAuthor) string {
		return w.list(2, func() string {
			return flowMap("pairs: "+w.pairs(w.word), w.maybe(40, "includeSelectors: true"), w.maybe(40, "includeTemplates: true"), w.maybe(20, "fields: "+w.specs()))
		})
	},
	"images":                func(w fieldAuthor) string { return w.list(2, w.image) },
	"imageTags":             func(w fieldAuthor) string { return w.list(1, w.image) },
	"replicas":              func(w fieldAuthor) string { return "[" + w.replica() + "]" },
	"patches":               func(w fieldAuthor) string { return w.list(2, w.patch) },
	"patchesStrategicMerge": func(w fieldAuthor) string { return w.list(2, w.strategicPatch) },
	"patchesJson6902":       func(w fieldAuthor) string { return "[" + flowMap(w.target(), w.text("patch", w.operations())) + "]" },
	"replacements": func(w fieldAuthor) string {
		return w.list(2, func() string { return w.pick(w.replacement(), "{path: "+w.file(w.dir, w.replacement()+"\n")+"}") })
	},
	"vars": func(w fieldAuthor) string {
		k := w.object()
		return "[" + flowMap("name: "+w.pick("V0", "V1"), fmt.Sprintf("objref: {apiVersion: %s, kind: %s, name: %s}", k.apiVersion, k.kind, k.name),
			w.maybe(30, "fieldref: {fieldpath: '"+w.pick("spec.replicas", "spec.ports[0].port", "data.k", "metadata", "kind")+"'}")) + "]"
	},
	"configMapGenerator": func(w fieldAuthor) string { return "[" + flowMap(w.generator("ConfigMap", "conf")) + "]" },
	"secretGenerator": func(w fieldAuthor) string {
		return "[" + flowMap(w.generator("Secret", "sec"), w.maybe(30, "type: tls")) + "]"
	},
	"generatorOptions": func(w fieldAuthor) string { return w.generatorOptions() },
	"generators": func(w fieldAuthor) string {
		return w.builtin(w.pick("ConfigMapGenerator\n"+strings.ReplaceAll(w.generator("ConfigMap", "conf"), ",\t", "\n"),
			"IAMPolicyGenerator\ncloud: gke\nkubernetesService: {name: k}\nserviceAccount: {name: s, projectId: p}"))
	},
	"transformers": func(w fieldAuthor) string { return w.builtin(w.transformer()) },
	"validators":   func(w fieldAuthor) string { return w.builtin("ImageTagTransformer\nimageTag: {name: none, newTag: x}") },
	"configurations": func(w fieldAuthor) string {
		table := w.pick("namePrefix", "namespace", "commonLabels", "labels", "commonAnnotations", "varReference", "images", "replicas")
		return "[" + w.file(w.dir, w.pick(table+": "+w.specs(),
			"nameReference: [{kind: ConfigMap, "+w.maybe(50, "version: v1, ")+"fieldSpecs: [{kind: Widget, path: spec/template/spec/volumes/configMap/name}]}]")+"\n") + "]"
	},
	"crds": func(w fieldAuthor) string {
		return "[" + w.file(w.dir, `{"a.Widget": {"Schema": {"properties": {"apiVersion": {}, "kind": {}, "metadata": {}, "spec": {"$ref": "a.Spec"}}}},
"a.Spec": {"Schema": {"properties": {"selector": {"x-kubernetes-label-selector": ""}, "template": {"$ref": "a.Template"}}}},
"a.Template": {"Schema": {"properties": {"metadata": {"x-kubernetes-annotation": ""}, "spec": {"$ref": "a.Pod"}}}},
"a.Pod": {"Schema": {"properties": {"serviceAccountName": {"x-kubernetes-identity": ""}, "volumes": {"$ref": "a.Volume"}}}},
"a.Volume": {"Schema": {"properties": {"secret": {"x-kubernetes-object-ref-api-version": "v1", "x-kubernetes-object-ref-kind": "Secret", "x-kubernetes-object-ref-name-key": "secretName"}}}}}
`) + "]"
	},
	"buildMetadata": func(w fieldAuthor) string {
		return w.list(2, func() string { return w.pick("originAnnotations", "transformerAnnotations", "managedByLabel") })
	},
	"sortOptions": func(w fieldAuthor) string {
		return w.pick("{order: fifo}", "{order: legacy}", "{order: legacy, legacySortOptions: {orderFirst: [Pod], orderLast: [Service, Namespace]}}")
	},
}

func (w *author) fields(dir string, objects []known) string {
	var out strings.Builder
	for _, name := range sortedKeys(fieldWriters) {
		odds := 14
		if strings.HasPrefix(name, "patches") || name == "namespace" || strings.Contains(name, "abels") {
			odds = 6
		}
		if w.IntN(odds) == 0 {
			out.WriteString(name + ": " + fieldWriters[name](fieldAuthor{w, dir, objects}) + "\n")
		}
	}
	return out.String()
}

func (w fieldAuthor) object() known { return w.objects[w.IntN(len(w.objects))] }

// text gives a patch either in place or as a file.
func (w fieldAuthor) text(field, contents string) string {
	return w.pick(field+": "+strconv.Quote(contents), "path: "+w.file(w.dir, contents))
}

func (w fieldAuthor) specs() string {
	return w.list(2, func() string {
		return flowMap(w.maybe(70, "kind: "+w.pick("Widget", "Deployment")), w.maybe(50, "create: true"), "path: '"+w.pick(
			"spec/extra", "spec/extra/deep", "spec/template/spec/containers[]/extra", "spec/template/metadata/labels", "metadata/name", "spec/replicas")+"'")
	})
}

func (w fieldAuthor) image() string {
	return flowMap("name: "+w.pick("nginx", "host.example/app", "'host:5000/app'", "'.*app'"), w.maybe(40, "newName: other"),
		w.maybe(40, "newTag: "+w.rarely(`"2"`, "2")), w.maybe(30, "digest: 'sha256:def'"), w.maybe(20, "tagSuffix: -x"))
}

func (w fieldAuthor) replica() string {
	k := w.object()
	for range 10 {
		if k.apiVersion != "apps/v1" {
			k = w.object()
		}
	}
	return "{name: " + k.name + ", count: " + w.pick("0", "5") + "}"
}

func (w fieldAuthor) selector(k known) string {
	return flowMap(w.maybe(90, "kind: "+k.kind), w.maybe(80, "name: "+w.pick(k.name, k.name, "'.*"+k.name+"'")),
		w.maybe(10, "namespace: "+w.pick("one", "default")), w.maybe(10, "version: v1"),
		w.maybe(8, "labelSelector: "+w.pick("app", "app=red", "'tier notin (red)'")), w.maybe(5, "annotationSelector: '!tier'"))
}

func (w fieldAuthor) target() string { return "target: " + w.selector(w.object()) }

func (w fieldAuthor) strategicPatch() string {
	written := w.document(w.object(), true)
	return w.pick(strconv.Quote(written), w.file(w.dir, written))
}

func (w fieldAuthor) patch() string {
	k := w.object()
	switch w.IntN(4) {
	case 0:
		return flowMap(w.target(), w.text("patch", w.operations()))
	case 1:
		target := "target: " + w.selector(k)
		k.name = "renamed"
		return flowMap(target, w.text("patch", w.document(k, true)), w.maybe(20, "options: {"+w.pick("allowNameChange", "allowKindChange")+": true}"))
	}
	return flowMap(w.text("patch", w.document(k, true)))
}

func (w fieldAuthor) operations() string {
	var out strings.Builder
	pointer := func() string {
		return w.pick("/metadata/annotations/a~1b", "/metadata/labels", "/extra", "/extra", "/metadata/name", w.pick("/metadata/annotations",
			"/spec/replicas", "/metadata/finalizers/-", "/metadata/finalizers/-1", "/metadata/labels/app", "/spec/template/spec/containers/0/image"))
	}
	for range 1 + w.IntN(2) {
		path, value := pointer(), w.scalar()
		switch path {
		case "/metadata/labels", "/metadata/annotations":
			value = w.pairs(w.scalar)
		case "/metadata/name":
			value = "other"
		}
		switch op := w.rarely(w.pick("add", "replace"), "remove", "test", "copy", "move"); op {
		case "copy", "move":
			fmt.Fprintf(&out, "- {op: %s, from: /metadata/%s, path: /extra}\n", op, w.pick("labels", "finalizers/0", "missing"))
		default:
			fmt.Fprintf(&out, "- {op: %s, path: %s, value: %s}\n", op, path, value)
		}
	}
	return out.String()
}

func (w fieldAuthor) replacement() string {
	split := func() string {
		return "delimiter: '" + w.pick("-", "/", "e") + "', index: " + w.pick("0", "0", "1", "-1")
	}
	k := w.object()
	source := "source: " + flowMap("kind: "+k.kind, "name: "+k.name, w.maybe(15, "options: {"+split()+"}"),
		w.maybe(30, "fieldPath: '"+w.pick("kind", "spec.replicas", "data.k", "metadata.labels", "spec.template.spec.containers.[name=main].image", "spec.ports.-.port")+"'"))
	path := "'" + w.pick("metadata.labels.app", "metadata.annotations.[a.b/c]", "metadata.name", "spec.extra.0.deep", "spec.replicas", "data.doc.a.b", "data.doc.a.new",
		"spec.template.spec.containers.*.image", "spec.template.spec.containers.[name=ma].env.[name=A].value", "metadata.finalizers.[=red]", "spec.selector") + "'"
	return flowMap(w.rarely(source, "sourceValue: '7'", "sourceValue: text"), "targets: ["+flowMap("select: "+w.selector(w.object()),
		w.maybe(15, "reject: ["+w.selector(w.object())+"]"), w.maybe(90, "fieldPaths: ["+path+"]"),
		"options: "+flowMap(w.maybe(85, "create: true"), w.maybe(20, split())))+"]")
}

// generator returns fields that are separated by a comma and a tab.
func (w fieldAuthor) generator(kind, name string) string {
	fields := []string{"name: " + name}
	for _, k := range w.objects {
		if k.kind == kind && k.name == name && len(fields) == 1 {
			fields = append(fields, "behavior: "+w.rarely(w.pick("merge", "replace"), "create"), "namespace: '"+k.namespace+"'")
		}
	}
	for _, field := range []string{
		w.maybe(70, "literals: "+join("[]", w.rarely("k=", "80=", "yes=")+w.pick("v", `"q"`, "1", "", "$(V0)"), w.maybe(50, "long="+strings.Repeat("word ", w.IntN(30))))),
		w.maybe(30, "files: ["+w.maybe(50, "key=")+w.file(w.dir, w.pick("text\n", "\n\nlate\n", "\xff\x00", "\n a \n\tb\r\n", "é😀"))+"]"),
		w.maybe(30, "envs: ["+w.file(w.dir, "\ufeffA=1\r\n# note\n\n  B = 'x' \nC\n")+"]"),
		w.maybe(30, "options: "+w.generatorOptions()),
	} {
		if field != "" {
			fields = append(fields, field)
		}
	}
	return strings.Join(fields, ",\t")
}

func (w fieldAuthor) generatorOptions() string {
	return flowMap(w.maybe(40, "disableNameSuffixHash: "+w.pick("true", "false")), w.maybe(20, "immutable: true"),
		w.maybe(40, "labels: "+w.pairs(w.word)), w.maybe(40, "annotations: "+w.pairs(w.word)))
}

// builtin returns a list with one plugin, whose text starts with its kind.
func (w fieldAuthor) builtin(config string) string {
	written := "apiVersion: builtin\nmetadata: {name: plugin" + w.maybe(100*strings.Count(config, "NamespaceT"), ", namespace: two") + "}\nkind: " + config + "\n"
	return "[" + w.pick(strconv.Quote(written), w.file(w.dir, written)) + "]"
}

func (w fieldAuthor) transformer() string {
	specs := "\nfieldSpecs: " + w.specs()
	return w.pick(
		"LabelTransformer\nlabels: "+w.pairs(w.scalar)+"\nfieldSpecs: [{path: metadata/labels, create: true}]",
		"AnnotationsTransformer\nannotations: "+w.pairs(w.word)+specs,
		"NamespaceTransformer\nunsetOnly: "+w.pick("true", "false")+"\nsetRoleBindingSubjects: "+w.pick("none", "defaultOnly", "allServiceAccounts")+w.maybe(30, specs),
		w.pick("Prefix", "Suffix", "PrefixSuffix")+"Transformer\nprefix: a-\nsuffix: -z"+w.pick(specs, "\nfieldSpecs: [{path: metadata/name}]"),
		"ImageTagTransformer\nimageTag: "+w.image(),
		"ReplicaCountTransformer\nreplica: "+w.replica()+"\nfieldSpecs: [{path: spec/replicas, create: true}]",
		"PatchTransformer\n"+w.target()+"\n"+w.text("patch", w.operations()),
		"PatchJson6902Transformer\n"+w.target()+"\n"+w.text("jsonOp", w.operations()),
		"PatchStrategicMergeTransformer\n"+w.pick("paths: ["+w.strategicPatch()+"]", "patches: "+strconv.Quote(w.document(w.object(), true))),
		"ReplacementTransformer\nreplacements: ["+w.replacement()+"]",
		"ValueAddTransformer\n"+w.maybe(50, "value: v\n")+"targets: ["+flowMap("fieldPath: "+w.pick("metadata/namespace", "spec/extra/path", "metadata/name"),
			w.maybe(50, "selector: "+w.selector(w.object())), w.maybe(40, "filePathPosition: 1"))+"]",
		"HashTransformer")
}
