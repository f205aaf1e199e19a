package finding

func linkManuals() []Manual {
	return []Manual{{
		Rule:    OutOfOrder,
		Stage:   StageDeploy,
		Summary: "An object is needed before its deployer has made it",
		Cause: "Helm waits for each hook, and Argo CD for each phase and wave, before it goes on. Flux tries all objects of a " +
			"Kustomization before it applies any. So what comes early and needs something later stops a first install, " +
			"although an upgrade works.",
		Remedy:   "Give what is needed an earlier hook, weight or wave. Under Flux, move a custom resource to a Kustomization that depends on the one with its definition.",
		Example:  "metadata:\n  annotations:\n    helm.sh/hook: pre-install,pre-upgrade\n    helm.sh/hook-weight: \"-1\"\n",
		Symptoms: []string{"INSTALLATION FAILED: failed pre-install: timed out waiting for the condition", "ensure CRDs are installed first"},
		signs:    []string{`failed pre-install`, `ensure crds are installed first`},
	}, {
		Rule:    RightMissing,
		Stage:   StageDeploy,
		Summary: "An account lacks a right on the API that it needs",
		Cause: "A script calls `kubectl` or `oc`, or Flux deploys as a service account, and no role that is bound to the account allows " +
			"the request. RBAC also refuses a role or a binding that grants more than its creator holds.",
		Remedy:   "Add the rule that the finding names to a role of the account.",
		Example:  "rules:\n  - apiGroups: [\"\"]\n    resources: [namespaces]\n    verbs: [get, patch]\n",
		Symptoms: []string{`namespaces "demo" is forbidden: User "system:serviceaccount:demo:setup" cannot get resource "namespaces"`},
		signs:    []string{`user "[^"]+" cannot \w+ resource`, `attempting to grant rbac permissions not currently held`},
	}, {
		Rule:    Miswired,
		Stage:   StageDeploy,
		Summary: "A selector, a port or an address leads nowhere, or two settings do not fit",
		Cause: "The API server takes each object by itself. It does not see that a Service selects no pod, that a route " +
			"names a port which is not there, that an address has the wrong namespace, or that a claim does not fit its volume.",
		Remedy:   "Correct either end. A route names the Service's `port`, and not the container's.",
		Symptoms: []string{`no endpoints available for service "web"`, `Service "demo/web" does not have any active Endpoint`},
		signs:    []string{`no endpoints available for service`, `does not have any active endpoint`},
	}, {
		Rule:    EmbeddedInvalid,
		Stage:   StageDeploy,
		Summary: "JSON, YAML, TOML, a template, a script, a query or a duration inside a string does not parse",
		Cause: "To the API server it is only a string, so the object is applied. The program or the controller that reads it then fails. " +
			"It is an error where the field says what the text is, and a warning where only a key's name does.",
		Remedy:   "Correct the text. If it is a template that something fills in first, give its key another ending, such as `.tpl`.",
		Symptoms: []string{"/bin/sh: syntax error: unterminated quoted string"},
		signs:    []string{`unterminated quoted string`, `unexpected eof while looking for matching`},
	}}
}
