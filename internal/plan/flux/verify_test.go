package flux_test

import "testing"

func TestWhatLiesBetweenDeployers(t *testing.T) {
	waits := func(name, others string) string { return kustomization(name, "path: ./empty, dependsOn: ["+others+"]") }
	owners := func(a, b string) files {
		return files{entry: documents(kustomization("a", "path: ./a"), kustomization("b", "path: ./b")), "a/a.yaml": a, "b/b.yaml": b}
	}
	theirs := kustomization("theirs", "path: ./deploy, sourceRef: {kind: OCIRepository, name: theirs}")
	run(t, map[string]scenario{
		"sound":             {files: files{entry: documents(waits("app", "{name: db}, {name: flux-system}"), waits("db", ""))}},
		"a slip":            {files: files{entry: documents(waits("app", "{name: bd}"), waits("db", ""))}, says: []string{"^error dependency-broken.* name db"}},
		"wrong namespace":   {files: files{entry: documents(waits("app", "{name: db}"), waits("data/db", ""))}, says: []string{"^error dependency-broken.*namespace data"}},
		"its own namespace": {files: files{entry: documents(waits("app", "{name: db, namespace: data}"), waits("data/db", ""))}},
		"nothing like it":   {files: files{entry: waits("app", "{name: queue}")}, says: []string{"^warning dependency-broken"}},
		"not all is followed": {
			files: files{entry: documents(waits("app", "{name: queue}"), theirs, sourceOf("OCIRepository", "theirs", "url: 'oci://example.com/theirs'"))},
			says:  []string{"^warning dependency-broken", "^unchecked.*what it deploys is not known"},
		},
		"in another cluster": {
			files: files{entry: waits("app", "{name: queue}"), "clusters/dev/apps.yaml": waits("queue", "")}, says: []string{"^warning dependency-broken"},
		},
		"a cycle":   {files: files{entry: documents(waits("a", "{name: b}"), waits("b", "{name: a}"))}, says: []string{"^error dependency-broken.*a → b → a"}},
		"itself":    {files: files{entry: waits("a", "{name: a}")}, says: []string{"^error dependency-broken.*depends on itself"}},
		"readyExpr": {files: files{entry: documents(waits("a", "{name: b, readyExpr: 'dep.spec.prune'}"), waits("b", "{name: a}"))}},
		"a slip in a source": {
			files: files{entry: documents(kustomization("a", "path: ./empty, sourceRef: {kind: GitRepository, name: fleets}"), sourceOf("GitRepository", "fleet", "url: 'https://example.com/a'"))},
			says:  []string{"^error source-missing.* name fleet$"},
		},
		"two owners agree":           {files: owners(configMap("c", "a: x"), configMap("c", "a: x, b: z")), says: []string{"^warning two-owners"}},
		"two owners differ":          {files: owners(configMap("c", "a: x"), configMap("c", "a: z")), says: []string{"^error two-owners"}},
		"a namespace is shared":      {files: owners(restricted, restricted)},
		"namespaces tell them apart": {files: owners(configMap("one/c", "a: x"), configMap("two/c", "a: z"))},
	})
}
