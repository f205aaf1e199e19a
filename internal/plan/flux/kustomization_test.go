package flux_test

import (
	"strconv"
	"strings"
	"testing"
)

func setUser(uid string) string {
	return `[{target: {kind: Pod}, patch: '[{"op": "add", "path": "/spec/containers/0/securityContext/runAsUser", "value": ` + uid + `}]'}]`
}

// patchChildren returns the patches by which a parent sets fields in the spec of each Kustomization.
func patchChildren(spec string) string {
	child := "{apiVersion: kustomize.toolkit.fluxcd.io/v1, kind: Kustomization, metadata: {name: any}, spec: {" + spec + "}}"
	return "patches: [{target: {kind: Kustomization}, patch: " + strconv.Quote(child) + "}]"
}

const (
	isRoot     = "^error root-forbidden Pod/shop/web"
	component  = "apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\npatches: "
	decryption = "decryption: {provider: sops}"
)

func TestAKustomizationsChangesAreApplied(t *testing.T) {
	userPod := pod("securityContext: {runAsNonRoot: true, runAsUser: 1000}")
	app := func(spec string) string { return kustomization("app", "path: ./app, "+spec) }
	run(t, map[string]scenario{
		"a parent's patches": {
			files: files{
				entry:           kustomization("apps", "path: ./apps, "+patchChildren("patches: "+setUser("2002"))),
				"apps/app.yaml": app("prune: true"), "app/pod.yaml": rootPod,
			},
			deploys: []string{`"runAsUser":2002`}, omits: []string{`"runAsUser":0`},
		},
		"a component cures": {files: files{entry: app("components: [../c]"), "app/pod.yaml": rootPod, "c/kustomization.yaml": component + setUser("1000")}},
		"a component breaks": {
			files: files{entry: app("components: [../c]"), "app/pod.yaml": userPod, "c/kustomization.yaml": component + setUser("0")}, says: []string{isRoot},
		},
		"a component hardens": {files: files{
			entry: app("components: [../c]"), "app/pod.yaml": documents(restricted, pod("")),
			"c/kustomization.yaml": component + `[{patch: "` + strings.ReplaceAll(pod("securityContext: {"+hardened+"}"), `"`, "") + `"}]`,
		}},
		"a missing component":  {files: files{entry: app("components: [../c]"), "app/pod.yaml": userPod}, says: []string{`^error build-failed.*\.\./c`}},
		"an ignored component": {files: files{entry: app("components: [../c], ignoreMissingComponents: true"), "app/pod.yaml": rootPod}, says: []string{isRoot}},
		"a remote component": {
			files: files{entry: app("components: ['https://example.com/a/b//c']"), "app/pod.yaml": userPod}, says: []string{"^error.*relative path"},
		},
		"images merge by field": {
			files: files{
				entry: app("images: [{name: localhost/app, newTag: b}]"), "app/pod.yaml": userPod,
				"app/kustomization.yaml": "{resources: [pod.yaml], images: [{name: localhost/app, newName: localhost/other, newTag: a}]}",
			},
			deploys: []string{`"localhost/other:b"`},
		},
		"names and metadata": {
			files:   files{entry: app("namePrefix: a-, nameSuffix: -z, targetNamespace: t, commonMetadata: {labels: {l: v}, annotations: {k: w}}"), "app/pod.yaml": userPod},
			deploys: []string{`"name":"a-web-z"`, `"namespace":"t"`, `"labels":{"l":"v"}`, `"annotations":{"k":"w"}`},
		},
		"commonMetadata restricts a namespace": {
			files: files{
				entry:          app("commonMetadata: {labels: {pod-security.kubernetes.io/enforce: restricted}}"),
				"app/pod.yaml": documents("{apiVersion: v1, kind: Namespace, metadata: {name: shop}}", userPod),
			},
			says: []string{"^error refused Pod/shop/web"},
		},
		"a field that is not followed": {
			files: files{entry: app("patchs: [{}], postBuild: {newThing: 1}"), "app/pod.yaml": userPod},
			says:  []string{"^unchecked.*spec.patchs is not followed; did you mean patches", "^unchecked.*postBuild.newThing is not followed"},
		},
		"no namespace": {
			files: files{entry: app("prune: true"), "app/a.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}"},
			says:  []string{"^error refused ConfigMap/a: .* has no namespace"},
		},
		"no namespace, where a parent may give one": {files: files{"flux/app.yaml": app("prune: true"), "app/a.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}"}},
	})
}

func TestWhatAPathHolds(t *testing.T) {
	app, one := kustomization("app", "path: ./app"), configMap("one", "")
	git := func(spec string) string {
		return documents(app, sourceOf("GitRepository", "flux-system", "url: 'https://example.com/repo', ref: {branch: main}, "+spec))
	}
	const withPicture = "{namespace: shop, configMapGenerator: [{name: logo, files: [logo.png]}]}"
	run(t, map[string]scenario{
		"subfolders": {
			files: files{
				entry: app, "app/a/b/one.yml": one, "app/two.json": configMap("two", ""),
				"app/k/kustomization.yaml": "resources: [three.yaml]", "app/k/three.yaml": configMap("three", ""), "app/k/four.yaml": configMap("four", ""),
			},
			deploys: []string{`"one"`, `"three"`}, omits: []string{`"two"`, `"four"`},
		},
		"as editors save files": {
			files:   files{entry: "\ufeff# apps\r\n---\r\n" + app + "\r\n---\r\n", "app/one.yml": "\ufeff" + one + "\r\n", "app/old.yaml": rootPod, ".sourceignore": "# old\r\n\r\nold.yaml\r\n"},
			deploys: []string{`"one"`}, omits: []string{"Pod"},
		},
		"a merge key":            {files: files{entry: app, "app/pod.yaml": pod("securityContext: {runAsNonRoot: true, <<: {runAsUser: 0}}")}, says: []string{isRoot}},
		"a values file":          {files: files{entry: app, "app/one.yaml": one, "app/values.yaml": "replicas: 1"}, says: []string{"^error build-failed"}},
		"a misspelt apiVersion":  {files: files{entry: app, "app/one.yaml": strings.Replace(one, "apiVersion", "apiversion", 1)}, says: []string{"^error.*apiVersion"}},
		"an empty folder":        {files: files{entry: kustomization("app", "path: ./empty")}},
		"an empty kustomization": {files: files{entry: app, "app/kustomization.yaml": "kind: Kustomization\nresources:\n# - one.yaml\n"}},
		"an unknown field": {
			files: files{entry: app, "app/kustomization.yaml": "{resources: [pod.yaml], patchs: []}", "app/pod.yaml": rootPod},
			says:  []string{"^warning silent-loss.*patchs", isRoot},
		},
		"helmCharts": {
			files: files{
				entry: app, "app/kustomization.yaml": "helmCharts: [{name: c, releaseName: r}]",
				"app/charts/c/Chart.yaml": "{apiVersion: v2, name: c, version: 1.0.0}", "app/charts/c/values.yaml": "{}", "app/charts/c/templates/one.yaml": one,
			},
			says: []string{"^error build-failed.*does not render a kustomization's charts"},
		},
		"an old fault hides no other": {
			files: files{entry: app, "app/kustomization.yaml": "resources: [gone.yaml, one.yaml]", "app/one.yaml": "data: ["},
			says:  []string{"^error build-failed.*gone.yaml", "^error build-failed.*YAML"},
		},
		"a file":     {files: files{entry: kustomization("app", "path: ./app/one.yaml"), "app/one.yaml": one}, says: []string{"^error.*needs a folder"}},
		"a slip":     {files: files{entry: kustomization("app", "path: ./ap"), "app/one.yaml": one}, says: []string{"^error source-missing.*did you mean app"}},
		"ignored":    {files: files{entry: app, ".sourceignore": "old.yaml\r\n", "app/old.yaml": rootPod, "app/one.yaml": one}, omits: []string{"Pod"}},
		"let in":     {files: files{entry: git("ignore: '!old.yaml'"), "app/.sourceignore": "old.yaml", "app/old.yaml": rootPod}, says: []string{isRoot}},
		"by default": {files: files{entry: app, "app/.sops.yaml": "creation_rules: []", "app/one.yaml": one}},
		"a pattern anywhere ends the defaults": {
			files: files{entry: app, "docs/.sourceignore": "*.md", "app/.sops.yaml": "creation_rules: []", "app/one.yaml": one}, says: []string{"^error build-failed"},
		},
		"a listed file is ignored": {
			files: files{entry: git("ignore: one.yaml"), "app/kustomization.yaml": "resources: [one.yaml]", "app/one.yaml": one},
			says:  []string{"^error source-missing.*app/one.yaml"},
		},
		"the kustomization is ignored": {
			files:   files{entry: git("ignore: kustomization.yaml"), "app/kustomization.yaml": "resources: []", "app/one.yaml": one},
			deploys: []string{`"one"`},
		},
		"the path is ignored": {files: files{entry: git("ignore: /app/"), "app/one.yaml": one}, says: []string{"^error source-missing.*told to ignore"}},
		"a picture": {
			files: files{entry: git(""), "app/kustomization.yaml": withPicture, "app/logo.png": "x"}, says: []string{"^error source-missing.*logo.png.*by default"},
		},
		"a picture that is let in": {files: files{entry: git("ignore: '*.md'"), "app/kustomization.yaml": withPicture, "app/logo.png": "x"}},
		"a sparse checkout": {
			files: files{entry: git("sparseCheckout: [clusters, app]"), "app/kustomization.yaml": "resources: [../base/one.yaml]", "base/one.yaml": one},
			says:  []string{"^error source-missing.*base/one.yaml: its source takes only clusters, app"},
		},
		"included": {
			files: files{entry: git("include: [{repository: {name: app}}]")}, says: []string{"^unchecked.*includes other repositories"},
		},
		"another repository": {
			files: files{entry: documents(kustomization("app", "path: ./deploy, sourceRef: {kind: GitRepository, name: theirs}"), sourceOf("GitRepository", "theirs", "url: 'https://example.com/theirs'"))},
			says:  []string{"^unchecked Kustomization/flux-system/app: what it deploys is not known"},
		},
		"a ResourceSet": {files: files{entry: documents(app, object("fluxcd.controlplane.io/v1", "ResourceSet", "set", "spec: {}")), "app/one.yaml": one}, says: []string{"^unchecked ResourceSet"}},
	})
}

func TestDecryptionIsAsTheChainSetsIt(t *testing.T) {
	secret, child := encrypted("db", "password"), kustomization("app", "path: ./app")
	run(t, map[string]scenario{
		"its own":    {files: files{entry: kustomization("app", "path: ./app, "+decryption), "app/db.yaml": secret}},
		"none":       {files: files{entry: child, "app/db.yaml": secret}, says: []string{"^error ciphertext-in-output"}},
		"not shown":  {files: files{"flux/app.yaml": child, "app/db.yaml": secret}, says: []string{"^warning ciphertext-in-output"}},
		"patched in": {files: files{entry: kustomization("apps", "path: ./apps, "+patchChildren(decryption)), "apps/app.yaml": child, "app/db.yaml": secret}},
		"not inherited": {
			files: files{entry: kustomization("apps", "path: ./apps, "+decryption), "apps/app.yaml": child, "app/db.yaml": secret}, says: []string{"^error ciphertext-in-output"},
		},
		"a path owns its subfolders": {
			files: files{
				"clusters/prod/flux-system/sync.yaml": kustomization("flux-system", "path: ./clusters/prod"),
				"clusters/prod/secrets.yaml":          kustomization("secrets", "path: ./clusters/prod/secrets, "+decryption),
				"clusters/prod/secrets/db.yaml":       secret,
			},
			says: []string{"^error ciphertext-in-output", "^warning two-owners"},
		},
	})
}

func TestTheOperatorsObjects(t *testing.T) {
	instance := func(spec string) string {
		return object("fluxcd.controlplane.io/v1", "FluxInstance", "flux", "spec: {"+spec+"}")
	}
	generated := func(path, copies string) string {
		return documents(kustomization("app", "path: "+path+", sourceRef: {kind: ExternalArtifact, name: apps}"),
			sourceOf("GitRepository", "flux-system", "url: 'https://example.com/repo', ref: {branch: main}"),
			object("source.extensions.fluxcd.io/v1beta1", "ArtifactGenerator", "g",
				"spec: {sources: [{alias: repo, kind: GitRepository, name: flux-system}], artifacts: [{name: apps, copy: ["+copies+"]}]}"))
	}
	const prod, base = "{from: '@repo/apps/prod/**', to: '@artifact/prod/'}, ", "{from: '@repo/apps/base/**', to: '@artifact/base/'}"
	const overlay = "resources: [../base/pod.yaml]"
	run(t, map[string]scenario{
		"sync, with its patches": {
			files: files{
				"clusters/prod/flux-system/flux.yaml": instance("sync: {kind: GitRepository, path: clusters/prod}, kustomize: {" + patchChildren(decryption) + "}"),
				"clusters/prod/db.yaml":               encrypted("db", "password"), "clusters/prod/pod.yaml": rootPod,
			},
			says: []string{isRoot}, deploys: []string{`^prod .*"kind":"Secret"|\nprod .*"kind":"Secret"`},
		},
		"a sync with a name of its own": {
			files: files{
				"clusters/prod/flux.yaml": instance("sync: {name: fleet, kind: GitRepository, path: clusters/prod}"),
				entry:                     kustomization("app", "path: ./app, dependsOn: [{name: fleet}], sourceRef: {kind: GitRepository, name: fleet}"), "app/pod.yaml": rootPod,
			},
			says: []string{isRoot},
		},
		"copied folders": {
			files: files{entry: generated("./prod", prod+base), "apps/prod/kustomization.yaml": overlay, "apps/base/pod.yaml": rootPod},
			says:  []string{isRoot}, deploys: []string{"Pod"},
		},
		"a base that is not copied": {
			files: files{entry: generated("./prod", prod), "apps/prod/kustomization.yaml": overlay, "apps/base/pod.yaml": pod("")},
			says:  []string{"^error source-missing.*apps/base/pod.yaml"},
		},
		"the top holds only what is copied": {
			files:   files{entry: generated("./", prod), "apps/prod/a.yaml": configMap("copied", ""), "apps/dev/pod.yaml": rootPod},
			deploys: []string{"copied"}, omits: []string{"Pod"}, says: []string{isRoot},
		},
		"folders under their own names": {
			files: files{
				entry:                          generated("./prod", "{from: '@repo/apps/prod/', to: '@artifact/'}, {from: '@repo/apps/base/', to: '@artifact/'}"),
				"apps/prod/kustomization.yaml": overlay, "apps/base/pod.yaml": rootPod,
			},
			says: []string{isRoot}, deploys: []string{"Pod"},
		},
		"a folder inside its namesake": {
			files: files{entry: generated("./apps/prod", "{from: '@repo/apps/prod/', to: '@artifact/apps/prod/'}"), "apps/prod/pod.yaml": rootPod},
			says:  []string{isRoot}, deploys: []string{"Pod"},
		},
		"one folder under another name": {
			files: files{entry: generated("./deploy/web", "{from: '@repo/apps/prod/**', to: '@artifact/deploy/'}"), "apps/prod/web/pod.yaml": rootPod},
			says:  []string{isRoot}, deploys: []string{"Pod"},
		},
		"a copy that renames": {
			files: files{entry: generated("./", "{from: '@repo/apps/prod/*.yaml', to: '@artifact/'}")}, says: []string{"^unchecked.*does more than copy"},
		},
	})
}

func TestEachClusterIsJudgedByItself(t *testing.T) {
	app, platform := kustomization("app", "path: ./app"), kustomization("platform", "path: ./platform")
	tree := func(more files) files {
		more["app/pod.yaml"], more["platform/ns.yaml"] = pod(""), restricted
		return more
	}
	refused := []string{"^error refused Pod/shop/web"}
	run(t, map[string]scenario{
		"a path sees its cluster": {files: tree(files{entry: documents(app, platform)}), path: "app", says: refused},
		"and no other":            {files: tree(files{entry: platform, "clusters/dev/apps.yaml": app})},
		"kubeConfig":              {files: tree(files{entry: documents(platform, kustomization("app", "path: ./app, kubeConfig: {secretRef: {name: edge}}"))}), deploys: []string{`edge .*"Pod"`}},
	})
}
