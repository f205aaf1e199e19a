package argo_test

import (
	"strings"
	"testing"

	"landfall/internal/render/remote/gittest"
)

const newImage = "kustomize: {images: [old=new]}"

func TestKustomizeSettings(t *testing.T) {
	web := func(settings string) string { return app("path: web, kustomize: {" + settings + "}") }
	component := file("harden/kustomization.yaml", "{apiVersion: kustomize.config.k8s.io/v1alpha1, kind: Component, images: [{name: old, newName: new}]}")
	labelled := file("web/kustomization.yaml", "{resources: [web.yaml], commonLabels: {team: a}}")
	tell(t, []story{
		{"none", app("path: web"), lines("shop to in-cluster: Deployment/ns/web image=old")},
		{"prefix and suffix", web("namePrefix: p-, nameSuffix: -s"), lines("Deployment/ns/p-web-s ")},
		{"namespace", web("namespace: other"), lines("Deployment/other/web ")},
		{"image", web("images: ['old=registry:5000/new:1']"), lines("image=registry:5000/new:1 ")},
		{"tag", web("images: ['old:2']"), lines("image=old:2 ")},
		{"variable in an image", web("images: ['old=$ARGOCD_APP_NAME:${ARGOCD_APP_NAMESPACE}']"), lines("image=shop:ns ")},
		{"replicas", web("replicas: [{name: web, count: '3'}]"), lines("replicas=3 ")},
		{"no replicas", web("replicas: [{name: web, count: 0}]"), lines("replicas=0 ")},
		{"replicas of nothing", web("replicas: [{name: wbe, count: 3}]"), lines("error[build-failed] app.yaml:4")},
		{"labels", web("commonLabels: {team: $ARGOCD_APP_PROJECT_NAME}"), lines("labels=map[team:default] selector=map[app:web team:default]")},
		{"labels without selector", web("commonLabels: {a: b, c: d}, labelWithoutSelector: true"), lines("labels=map[a:b c:d] selector=map[app:web] pod=map[app:web] ")},
		{"labels in templates", web("commonLabels: {a: b}, labelWithoutSelector: true, labelIncludeTemplates: true"), lines("selector=map[app:web] pod=map[a:b app:web] ")},
		{"a label that is taken", web("commonLabels: {team: b}") + labelled, lines("set forceCommonLabels: true")},
		{"a forced label", web("commonLabels: {team: b}, forceCommonLabels: true") + labelled, lines("labels=map[team:b]")},
		{"annotations", web("commonAnnotations: {link: 'https://a/b,c', app: $ARGOCD_APP_NAME}"), lines("annotations=map[app:$ARGOCD_APP_NAME link:https://a/b,c owner:base]")},
		{"variable in an annotation", web("commonAnnotations: {app: $ARGOCD_APP_NAME}, commonAnnotationsEnvsubst: true"), lines("annotations=map[app:shop owner:base]")},
		{"an annotation that is taken", web("commonAnnotations: {owner: b}"), lines("set forceCommonAnnotations: true")},
		{"a forced annotation", web("commonAnnotations: {owner: b}, forceCommonAnnotations: true"), lines("annotations=map[owner:b]")},
		{"patch", web(`patches: [{target: {kind: Deployment}, patch: "- {op: add, path: /spec/replicas, value: 2}"}]`), lines("replicas=2 ")},
		{"a patch that does not apply", web(`patches: [{target: {kind: Deployment}, patch: "- {op: remove, path: /spec/a/b}"}]`), lines("error[build-failed] app.yaml:4")},
		{"component", web("components: [../harden]") + component, lines("image=new ")},
		{"a missing component", web("components: [../gone]"), lines("error[build-failed] app.yaml:4")},
		{"a component that may be missing", web("components: [../gone, ../harden], ignoreMissingComponents: true") + component, lines("image=new ")},
		{"another version", web("version: v3.5.4"), lines("image=old", "unchecked: it is built with kustomize v3.5.4")},
		{"a field that is not followed", web("kubeVersion: '1.30', imags: [a]"), lines("image=old", "kustomize.kubeVersion is not followed", "kustomize.imags is not followed; did you mean images?")},
		{"no kustomization", app("path: plain, " + newImage), lines("error[build-failed]")},
		{"a chart sees the cluster's APIs", app("path: wrap") + file("wrap/kustomization.yaml", "helmCharts: [{name: c, releaseName: r}]") +
			file("wrap/charts/c/Chart.yaml", "{apiVersion: v2, name: c, version: 1.0.0}") + file("wrap/charts/c/values.yaml", "a: b") +
			file("wrap/charts/c/templates/a.yaml", `{apiVersion: v1, kind: ConfigMap, metadata: {name: is-{{ .Capabilities.APIVersions.Has "apps/v1/Deployment" }} }}`),
			lines("ConfigMap/ns/is-true")},
	})
}

func TestHelmSettings(t *testing.T) {
	chart := func(settings string) string { return app("path: chart, helm: {" + settings + "}") }
	values := file("v/shop.yaml", "a: shop") + file("v/z.yaml", "{a: z, z: z}") + file("v/more/c.yaml", "a: nested")
	extras := file("chart/crds/a.yaml", "{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: as.example.com}}") +
		file("chart/templates/test.yaml", "{apiVersion: v1, kind: Pod, metadata: {name: test, annotations: {helm.sh/hook: test}}}")
	shows := func(action string) string {
		return file("chart/templates/values.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {is: '{{ "+action+" }}'}}")
	}
	schema := file("chart/values.schema.json", `{"required": ["b"]}`)
	tell(t, []story{
		{"none", app("path: chart"), lines("shop to in-cluster: ConfigMap/ns/shop map[a:default]")},
		{"release name", chart("releaseName: own"), lines("ConfigMap/ns/own ")},
		{"namespace", chart("namespace: other") + shows(".Release.Namespace"), lines("ConfigMap/ns/a map[is:other]")},
		{"kubeVersion", chart("kubeVersion: 1.29.0") + shows(".Capabilities.KubeVersion.Minor"), lines("map[is:29]")},
		{"apiVersions", chart("apiVersions: [example.com/v1]") + shows(`.Capabilities.APIVersions.Has "example.com/v1"`), lines("map[is:true]")},
		{"files in order", chart("valueFiles: [../v/z.yaml, /v/shop.yaml]") + values, lines("map[a:shop z:z]")},
		{"variable in a file's name", chart("valueFiles: [../v/$ARGOCD_APP_NAME.yaml]") + values, lines("map[a:shop]")},
		{"pattern", chart("valueFiles: ['../v/*.yaml']") + values, lines("map[a:z z:z]")},
		{"a folder's own files come first", chart("valueFiles: ['../v/**/*.yaml']") + values, lines("map[a:nested z:z]")},
		{"a named file keeps its place", chart("valueFiles: ['../v/*.yaml', ../v/shop.yaml]") + values, lines("map[a:shop z:z]")},
		{"a pattern with no match", chart("valueFiles: ['../w/*.yaml']"), lines("error[build-failed] app.yaml:4")},
		{"a missing file", chart("\nvalueFiles: [../v/shp.yaml]") + values, lines("app.yaml:5 the values file ../v/shp.yaml does not exist; did you mean ../v/shop.yaml?")},
		{"a file that may be missing", chart("valueFiles: [gone.yaml, 'gone/*'], ignoreMissingValueFiles: true"), lines("map[a:default]")},
		{"a file outside", chart("valueFiles: [../../a.yaml]"), lines("leads out of the repository")},
		{"values over files", chart("valueFiles: [/v/z.yaml], values: 'a: text'") + values, lines("map[a:text z:z]")},
		{"valuesObject in place of values", chart("values: 'b: lost', valuesObject: {a: object}"), lines("map[a:object]")},
		{"a null valuesObject", chart("values: 'a: text', valuesObject: null"), lines("map[a:text]")},
		{"broken values", chart("values: 'a: ['"), lines("error[build-failed] app.yaml:4")},
		{"parameters", chart("values: 'a: text', parameters: [{name: a, value: '1,2'}, {name: b, value: '$ARGOCD_APP_NAME$$$OTHER'}]"), lines("map[a:1,2 b:shop$]")},
		{"a string wins", chart("parameters: [{name: a, value: '1', forceString: true}, {name: a, value: '2'}]") + shows("toJson .Values.a"), lines(`map[is:"1"]`)},
		{"a file as a parameter", chart("fileParameters: [{name: a, path: text}]") + file("chart/text", `{x,\y}`), lines("map[a:{x,\\y}\n]")},
		{"definitions but no tests", app("path: chart") + extras, lines("ConfigMap/", "CustomResourceDefinition/")},
		{"skipCrds", chart("skipCrds: true") + extras, lines("ConfigMap/")},
		{"schema", app("path: chart") + schema, lines("error[build-failed]")},
		{"skipSchemaValidation", chart("skipSchemaValidation: true") + schema, lines("ConfigMap/")},
		{"a chart that needs the network", named("argo/a.yaml", "a", here+"source: {repoURL: 'https://example.com', chart: c, targetRevision: 1.0.0}"), lines("unchecked: its chart was not rendered")},
		{"a chart with no version", named("argo/a.yaml", "a", here+"source: {repoURL: 'https://example.com', chart: c}"), lines("needs a targetRevision")},
	})
}

func TestDirectorySettings(t *testing.T) {
	plain := func(settings string) string { return app("path: plain, directory: {" + settings + "}") }
	deep, bad := configMap("plain/deep/b.yml", "b"), file("plain/bad.yaml", "apiVersion: v1\nkind: Pod\nmetadata: [")
	object := `{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "%"}}` + "\n"
	tell(t, []story{
		{"one level", app("path: plain") + deep, lines("ConfigMap/ns/a ")},
		{"recurse", plain("recurse: true") + deep, lines("ConfigMap/ns/a ", "ConfigMap/ns/b ")},
		{"a bad file", app("path: plain") + bad, lines("ConfigMap/ns/a ", "error[build-failed] bad.yaml")},
		{"exclude", plain("exclude: bad.yaml") + bad, lines("ConfigMap/ns/a ")},
		{"include", plain("recurse: true, include: '{a.yaml,*.yml}'") + bad + deep, lines("ConfigMap/ns/a ", "ConfigMap/ns/b ")},
		{"the mark that skips a file", app("path: plain") + bad + "# +argocd:skip-file-rendering\n", lines("ConfigMap/ns/a ")},
		{"the hook that skips an object", app("path: plain") + configMap("plain/b.yaml", "b, annotations: {argocd.argoproj.io/hook: Skip}"), lines("ConfigMap/ns/a ")},
		{"other files", app("path: plain") + file("plain/values.yaml", "a: b") + configMap("plain/b.txt", "b"), lines("ConfigMap/ns/a ")},
		{"any extension", plain("disableExtensionFilter: true") + configMap("plain/b.txt", "b"), lines("ConfigMap/ns/a ", "ConfigMap/ns/b ")},
		{"jsonnet", app("path: plain") + file("plain/b.jsonnet", "{}"), lines("ConfigMap/ns/a ", "b.jsonnet is Jsonnet")},
		{"a JSON stream", app("path: plain") + file("plain/b.json", strings.Replace(object, "%", "b", 1)+strings.Replace(object, "%", "c", 1)),
			lines("ConfigMap/ns/a ", "ConfigMap/ns/b ", "ConfigMap/ns/c ", "error[build-failed] b.json:2")},
		{"only folders", app("path: top") + configMap("top/deep/b.yaml", "b"), lines("warning[source-missing]")},
		{"only overlays", app("path: top") + configMap("top/prod/b.yaml", "b") + file("top/prod/kustomization.yaml", "resources: [b.yaml]"), lines("error[source-missing]")},
		{"a kustomization as an object", plain("recurse: true") + file("plain/kustomization.yaml", "{apiVersion: kustomize.config.k8s.io/v1beta1, kind: Kustomization, resources: [a.yaml]}"),
			lines("ConfigMap/ns/a ", "takes a kustomization for an object")},
		{"settings that say nothing", app("path: web, directory: {recurse: false, jsonnet: {}}, helm: {skipCrds: false}"), lines("Deployment/ns/web")},
		{"a modifier alone", app("path: chart, kustomize: {forceCommonLabels: true}"), lines("ConfigMap/ns/shop")},
		{"two tools", app("path: web, directory: {recurse: true}, " + newImage), lines("cannot have both kustomize and directory")},
	})
}

func TestPlugins(t *testing.T) {
	ours := func(parameters string) string {
		return app("path: chart, plugin: {name: landfall, parameters: ["+parameters+"]}") + file("prod.yaml", "a: prod")
	}
	tell(t, []story{
		{"values files", ours("{name: values-files, array: [../prod.yaml]}"), lines("ConfigMap/ns/shop map[a:prod]")},
		{"set and name", ours("{name: set, map: {b: $ARGOCD_APP_NAME}}, {name: release-name, string: own}"), lines("ConfigMap/ns/own map[a:default b:shop]")},
		{"an unknown parameter", ours("{name: value-files, array: [a]}"), lines(`the plugin has no parameter "value-files"`)},
		{"a kustomization", app("path: web, plugin: {name: landfall}"), lines("Deployment/ns/web")},
		{"another plugin", app("path: web, plugin: {name: vault}"), lines("Deployment/ns/web", "it is rendered by the plugin vault")},
		{"another plugin's chart", app("path: chart, plugin: {}"), lines("rendered by the plugin that claims its folder")},
		{"another plugin's pulled chart", named("argo/a.yaml", "a", here+"source: {repoURL: 'https://example.com', chart: c, targetRevision: 1.0.0, plugin: {name: vault}}"),
			lines("with plugin set, Argo CD does not give the chart to Helm")},
	})
}

func TestOverrideFiles(t *testing.T) {
	const parameter = "helm: {parameters: [{name: a, value: written}]}"
	tell(t, []story{
		{"for all", app("path: web") + file("web/.argocd-source.yaml", newImage), lines("image=new ")},
		{"for one", app("path: web") + file("web/.argocd-source.yaml", "kustomize: {images: [old=lost], namePrefix: p-}") + file("web/.argocd-source-shop.yaml", newImage), lines("p-web image=new ")},
		{"for another", app("path: web") + file("web/.argocd-source-other.yaml", newImage), lines("image=old ")},
		{"a chart, for all", app("path: chart") + file("chart/.argocd-source.yaml", parameter), lines("map[a:written]")},
		{"a list is replaced", app("path: chart, helm: {parameters: [{name: b, value: lost}]}") + file("chart/.argocd-source-shop.yaml", parameter), lines("map[a:written]")},
		{"the path stays", app("path: web") + file("web/.argocd-source.yaml", "path: plain"), lines("Deployment/ns/web")},
		{"empty", app("path: web") + file("web/.argocd-source.yaml", "# nothing"), lines("Deployment/ns/web")},
		{"broken", app("path: web") + file("web/.argocd-source.yaml", "kustomize: ["), lines("error[build-failed] .argocd-source.yaml")},
	})
}

func TestSources(t *testing.T) {
	with := func(spec string) string { return named("argo/app.yaml", "shop", spec) }
	const plain = "source: {repoURL: 'OURS', path: plain}"
	tell(t, []story{
		{"a slip in the path", app("path: wbe"), lines("error[source-missing] app.yaml:4 shop will not be deployed: wbe does not exist; did you mean web?")},
		{"a path that is gone", app("path: apps/shop"), lines("error[source-missing]")},
		{"a path of another branch", app("path: plain/shop, targetRevision: next"), lines("warning[source-missing]")},
		{"a branch of other folders", app("path: apps/shop, targetRevision: next"), lines("unchecked: what it deploys is not known: it is in next")},
		{"a file as the path", app("path: plain/a.yaml"), lines("its path is a file")},
		{"no path", app("targetRevision: HEAD"), lines("neither a path nor a chart")},
		{"a tag", app("path: plain, targetRevision: v1.0.0"), lines("ConfigMap/ns/a", "it stays at v1.0.0")},
		{"another repository", with(here + "source: {repoURL: 'https://example.com/team/other', path: web}"), lines("it is in another repository")},
		{"ours by another address", with(here + "source: {repoURL: 'git@example.com:fork/Shop', path: ./plain/}"), lines("ConfigMap/ns/a")},
		{"sources in place of source", with(here + plain + ", sources: [{repoURL: 'OURS', path: web}]"), lines("Deployment/ns/web")},
		{"values of another source", with(here+"sources: [{repoURL: 'OURS', ref: v}, {repoURL: 'OURS', path: chart, helm: {valueFiles: [$v/v/$ARGOCD_APP_NAME.yaml]}}]") + file("v/shop.yaml", "a: lent"),
			lines("map[a:lent]")},
		{"the last source wins", with(here+"sources: [{repoURL: 'OURS', path: chart}, {repoURL: 'OURS', path: plain}]") +
			file("plain/a.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: shop, namespace: ns}, data: {a: last}}"), lines("map[a:last]")},
		{"the hydrator", with(here + "sourceHydrator: {drySource: {repoURL: 'OURS', path: web}, syncSource: {targetBranch: live, path: out}}"), lines("Deployment/ns/web")},
		{"name and server", with("destination: {name: prod, server: 'https://prod'}, " + plain), lines("cannot have both name and server")},
		{"a namespace that cannot be", with("destination: {name: prod, namespace: My_App}, " + plain), lines("ConfigMap/", `error[refused] app.yaml:4 shop will not sync: no namespace can have the name "My_App"`)},
		{"one that nothing goes to", with("destination: {name: prod, namespace: '*'}, "+plain) + configMap("plain/a.yaml", "a, namespace: own"), lines("ConfigMap/own/a")},
		{"unknown fields", with("destination: {name: prod, namespce: a}, syncPolicy: {syncOption: [a]}, later: 1, " + plain),
			lines("shop to prod: ConfigMap/default/a", "destination.namespce", "syncPolicy.syncOption", "spec.later")},
		{"namespace metadata that is not applied", with(here + plain + ", syncPolicy: {managedNamespaceMetadata: {labels: {a: b}}}"), lines("ConfigMap/ns/a", "CreateNamespace=true")},
		{"two owners", app("path: chart") + named("argo/b.yaml", "b", here+"source: {repoURL: 'OURS', path: chart, helm: {releaseName: shop, values: 'a: b'}}"),
			lines("map[a:default]", "map[a:b]", "error[two-owners]")},
	})
}

func TestAppsOfApps(t *testing.T) {
	boot := file("boot/Chart.yaml", "{apiVersion: v2, name: boot, version: 1.0.0}") + file("boot/values.yaml", "uid: 1000") +
		named("boot/templates/app.yaml", "inner", here+"source: {repoURL: 'OURS', path: chart, helm: {values: 'a: uid-{{ .Values.uid }}'}}")
	tell(t, []story{
		{"through a chart", app("path: boot, helm: {values: 'uid: 0'}") + boot, lines("inner to in-cluster: ConfigMap/ns/inner map[a:uid-0]")},
		{"through a patch", app(`path: apps, kustomize: {patches: [{target: {kind: Application}, patch: "- {op: replace, path: /spec/source/path, value: web}"}]}`) +
			file("apps/kustomization.yaml", "resources: [a.yaml]") + named("apps/a.yaml", "inner", here+"source: {repoURL: 'OURS', path: gone}"), lines("inner to in-cluster: Deployment/ns/web")},
		{"itself", app("path: argo") + named("argo/b.yaml", "b", here+"source: {repoURL: 'OURS', path: plain}"), lines("b to in-cluster: ConfigMap/ns/a")},
		{"each other", app("path: second") + named("second/b.yaml", "b", here+"sources: [{repoURL: 'OURS', path: argo}, {repoURL: 'OURS', path: plain}]"), lines("b to in-cluster: ConfigMap/ns/a")},
		{"the Argo CD of another cluster", named("argo/a.yaml", "a", "destination: {name: edge}, source: {repoURL: 'OURS', path: second}") +
			named("second/b.yaml", "b", here+"source: {repoURL: 'OURS', path: plain}"), lines("b to edge: ConfigMap/ns/a")},
	})
}

func TestChartsOfOtherRepositoriesAndReleasesAreFetched(t *testing.T) {
	server := gittest.Start(t)
	for _, name := range []string{"shop", "theirs"} {
		server.Commit(name, strings.Replace(folders, "a: default", "a: "+name, 1)+file("v.yaml", "b: lent"))
		server.Git(name, "tag", "v1.0.0")
	}
	for sources, want := range map[string]string{
		"{repoURL: 'SERVER/shop', path: chart, helm: {}}":                         "map[a:default]",
		"{repoURL: 'SERVER/shop', path: chart, helm: {}, targetRevision: v1.0.0}": "map[a:shop]",
		"{repoURL: 'SERVER/theirs', path: chart, helm: {}}":                       "map[a:theirs]",

		"{repoURL: 'SERVER/theirs', ref: v}, {repoURL: 'OURS', path: chart, helm: {valueFiles: [$v/v.yaml]}}": "map[a:default b:lent]",
	} {
		dir := repository(t, named("argo/a.yaml", "a", here+"sources: ["+strings.ReplaceAll(sources, "SERVER", server.URL)+"]"))
		expect(t, describe(planWith(t, dir, false)), lines(want))
	}
}
