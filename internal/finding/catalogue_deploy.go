package finding

func deployManuals() []Manual {
	return []Manual{{
		Rule:    SourceMissing,
		Stage:   StageDeploy,
		Summary: "Flux or Argo CD is pointed at a path or an object that is not there",
		Cause: "A Kustomization, HelmRelease or Application names a folder that the repository lacks, or a source, " +
			"project, ConfigMap or Secret that nothing defines. Nothing of it is deployed.",
		Remedy: "Correct the name, or add what it names. An object that only the cluster has is no finding, " +
			"unless its name is a near miss of one in the repository, or the change under `--since` removed it.",
		Symptoms: []string{
			"kustomization path not found: stat /tmp/kustomization-1/apps/wbe: no such file or directory",
			"ComparisonError: apps/wbe: app path does not exist",
			"Application referencing project shop which does not exist",
		},
		signs: []string{
			`kustomization path not found`, `app path does not exist`, `referencing project \S+ which does not exist`,
			`(git|oci|helm)repository\.source\.toolkit\.fluxcd\.io \S+ not found`, `substitute from '(configmap|secret)/`,
			`could not resolve (configmap|secret) chart values reference`,
		},
	}, {
		Rule:     DependencyBroken,
		Stage:    StageDeploy,
		Summary:  "A Kustomization or HelmRelease waits for one that will never be ready",
		Cause:    "An entry of `dependsOn` names nothing, or leads back to the object itself. Flux then waits for ever.",
		Remedy:   "Correct the name. A dependency in another namespace needs `namespace`. Break a cycle by moving what both need into a third.",
		Example:  "spec:\n  dependsOn:\n    - name: database\n      namespace: data\n",
		Symptoms: []string{"dependency 'flux-system/database' not found", "unable to get 'data/database' dependency"},
		signs:    []string{`dependency '\S+' (not found|is not ready)`, `unable to get '\S+' dependency`},
	}, {
		Rule:    ProjectForbids,
		Stage:   StageDeploy,
		Summary: "An Application's AppProject does not allow its source, its destination or one of its objects",
		Cause: "Argo CD syncs only from a project's `sourceRepos` and to its `destinations`. It refuses every " +
			"cluster-scoped kind that `clusterResourceWhitelist` lacks, and the kinds of the two blacklists.",
		Remedy:  "Add the entry to the AppProject, or move the Application to a project that has it.",
		Example: "spec:\n  clusterResourceWhitelist:\n    - group: \"\"\n      kind: Namespace\n",
		Symptoms: []string{
			"resource :Namespace is not permitted in project shop",
			"application destination server 'https://kubernetes.default.svc' and namespace 'db' do not match any of the allowed destinations in project 'shop'",
		},
		signs: []string{`is not permitted in project`, `allowed destinations in project`},
	}, {
		Rule:    VariableUnset,
		Stage:   StageDeploy,
		Summary: "Flux substitutes a variable that nothing sets",
		Cause: "A Kustomization with `postBuild` replaces every `${NAME}` in its objects, also in a script. Since Flux 2.9 one " +
			"that has no value and no default fails the Kustomization. Before that it became empty.",
		Remedy: "Set the variable, or give it a default as in `${NAME:=value}`. Write `$${NAME}` for one that is a script's own, " +
			"or turn substitution off for the object.",
		Example:  "metadata:\n  annotations:\n    kustomize.toolkit.fluxcd.io/substitute: disabled\n",
		Symptoms: []string{`post build failed for 'ConfigMap.v1/scripts': envsubst error: variable not set (strict mode): "HOME"`},
		signs:    []string{`variable not set \(strict mode\)`, `envsubst error`},
	}, {
		Rule:    TwoOwners,
		Stage:   StageDeploy,
		Summary: "Two Kustomizations, releases or Applications deploy one object",
		Cause: "Each takes the object over when it reconciles, and deletes it when it prunes. " +
			"Where they give a field different values, the object changes back and forth.",
		Remedy:   "Keep the object in one of them. A Flux path with no `kustomization.yaml` takes in all its subfolders.",
		Symptoms: []string{"SharedResourceWarning: ConfigMap/settings is part of applications argocd/shop and web"},
		signs:    []string{`sharedresourcewarning`, `is part of applications`, `shared resource found`, `cannot be imported into the current release`},
	}}
}
