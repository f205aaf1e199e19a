package argo_test

import "testing"

func TestProjects(t *testing.T) {
	project := func(spec string) string {
		return file("argo/project.yaml", "{apiVersion: argoproj.io/v1alpha1, kind: AppProject, metadata: {name: team, namespace: argocd}, spec: {"+spec+"}}")
	}
	in := func(name, destination string) string {
		return named("argo/app.yaml", "shop", "project: "+name+", destination: {"+destination+"}, source: {repoURL: 'OURS', path: plain}")
	}
	const (
		anySource      = "sourceRepos: ['*'], "
		anyDestination = "destinations: [{server: '*', namespace: '*'}], "
		deployed       = "ConfigMap/"
	)
	shop, everywhere := in("team", "name: in-cluster, namespace: ns"), anySource+anyDestination
	role := file("plain/role.yaml", "{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: r}}")
	onlyTo := func(entries string) string { return project(anySource + "destinations: [" + entries + "]") }
	otherSource := project(anyDestination + "sourceRepos: ['https://example.com/*']")
	global := func(selector string) string {
		return file("argo/cm.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: argocd-cm}, data: {globalProjects: '[{projectName: all, labelSelector: {"+selector+"}}]'}}")
	}
	all := file("argo/all.yaml", "{apiVersion: argoproj.io/v1alpha1, kind: AppProject, metadata: {name: all, namespace: argocd}, spec: {"+everywhere+"}}")
	tell(t, []story{
		{"all is allowed", shop + project(everywhere), lines(deployed)},
		{"a slip", in("taem", "name: in-cluster") + project(everywhere), lines(deployed, "error[source-missing] app.yaml:4 shop will not be deployed: there is no AppProject/taem; name team")},
		{"absent", shop, lines(deployed, "unchecked: the cluster must already have AppProject/team")},
		{"a source by pattern", shop + project(anyDestination+"sourceRepos: ['https://EXAMPLE.com/team/*']"), lines(deployed)},
		{"a star stops at a slash", shop + otherSource, lines(deployed, "error[project-forbids] app.yaml:4 shop will not sync: project team does not allow the source")},
		{"a denied source", shop + project(anyDestination+"sourceRepos: ['*', '!https://example.com/team/shop']"), lines(deployed, "does not allow the source")},
		{"a repository of the project's own", shop + otherSource + file("argo/repo.yaml",
			"{apiVersion: v1, kind: Secret, metadata: {name: r, labels: {argocd.argoproj.io/secret-type: repository}}, stringData: {url: 'OURS', project: team}}"), lines(deployed)},
		{"a namespace", shop + onlyTo("{server: '*', namespace: 'team-*'}"), lines(deployed, "does not allow namespace ns of in-cluster")},
		{"a denied namespace", shop + onlyTo("{server: '*', namespace: '!ns'}, {server: '*', namespace: '*'}"), lines(deployed, "does not allow namespace ns")},
		{"a cluster, with no namespace", in("team", "name: dev") + onlyTo("{name: prod, namespace: '*'}"), lines(deployed, "does not allow the cluster dev")},
		{"a server that is not known", in("team", "name: prod, namespace: ns") + onlyTo("{server: 'https://prod', namespace: ns}"), lines(deployed)},
		{"a server that a generator does not know", onlyTo("{server: 'https://prod', namespace: ns}") + file(".landfall.yaml", "{version: 1, clusters: [{name: prod, labels: {a: b}}]}") +
			setOf("{clusters: {selector: {matchLabels: {a: b}}}}", "{metadata: {name: a}, spec: {project: team, destination: {server: '{{server}}', namespace: ns}, source: {repoURL: 'OURS', path: plain}}}"),
			lines(deployed)},
		{"a cluster of the project's own", in("team", "name: dev, namespace: ns") + onlyTo("{name: prod, namespace: '*'}") + clusterSecret("dev", "", "project: team"), lines(deployed)},
		{"an object's namespace", shop + onlyTo("{server: '*', namespace: ns}") + configMap("plain/a.yaml", "a, namespace: other"), lines(deployed, "error[project-forbids] a.yaml:1")},
		{"a kind of the cluster", shop + role + project(everywhere), lines(deployed, "ClusterRole/", "does not allow the kind ClusterRole")},
		{"a listed kind of the cluster", shop + role + project(everywhere+"clusterResourceWhitelist: [{group: 'rbac.*', kind: '*'}]"), lines(deployed, "ClusterRole/")},
		{"a denied kind", shop + project(everywhere+"namespaceResourceBlacklist: [{group: '', kind: ConfigMap}]"), lines(deployed, "does not allow the kind ConfigMap")},
		{"a kind of unknown scope", shop + project(everywhere) + file("plain/b.yaml", "{apiVersion: example.com/v1, kind: Thing, metadata: {name: b}}"), lines(deployed, "Thing/")},
		{"a global project", shop + otherSource + global("") + all, lines(deployed)},
		{"a global project for others", shop + otherSource + global("matchLabels: {a: b}") + all, lines(deployed, "error[project-forbids]")},
		{"global projects that are no list", shop + otherSource + file("argo/cm.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: argocd-cm}, data: {globalProjects: x}}"), lines(deployed, "warning[project-forbids]")},
		{"a global project out of sight", shop + otherSource + global(""), lines(deployed, "warning[project-forbids]")},
	})
}
