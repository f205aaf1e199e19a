package finding

func objectManuals() []Manual {
	return []Manual{
		{
			Rule: Invalid, Stage: StageAdmission, Summary: "An object breaks a rule of its kind",
			Cause: "The API server validates each object: the types of its values, its names and labels, the fields that it must have, and the rules between its fields. " +
				"For a custom resource the rules are those of its CustomResourceDefinition.",
			Remedy: "Correct the field that the finding names. `landfall fix` does so where only one value can have been meant.",
			Symptoms: []string{
				`The Service "web_svc" is invalid: metadata.name: Invalid value: "web_svc": a DNS-1035 label must consist of lower case alphanumeric characters`,
				`The Cache "main" is invalid: spec.ports[1].port: Required value`,
				"cannot unmarshal string into Go struct field StatefulSetSpec.spec.updateStrategy",
				"failed to create patch: map: map[] does not contain declared merge key: name",
			},
			signs: []string{
				`into go struct field`, `declared merge key`, `failed to create typed patch object`, `quantities must match the regular expression`, `illegal base64 data`,
				`unable to parse quantity`, `request entity too large`,
				`validationerror\(\S+\): (missing required field|invalid type|invalid value)`,
			},
			hints: []string{`" is invalid: `},
		},
		{
			Rule: UnknownField, Stage: StageAdmission, Summary: "An object has a field that its kind does not",
			Cause: "A field is misspelt, or indented to the wrong depth. kubectl and server-side apply refuse the object. " +
				"Other clients have the field dropped, so that it does nothing.",
			Remedy:   "Rename or move the field. `landfall fix` does so where it has just one likely name or place.",
			Symptoms: []string{`strict decoding error: unknown field "spec.template.spec.containers[0].readinesProbe"`, ".spec.replica: field not declared in schema"},
			signs:    []string{`strict decoding error`, `field not declared in schema`, `(warning:|validationerror\(\S+\):) unknown field`},
		},
		{
			Rule: Immutable, Stage: StageAdmission, Summary: "A change is one that the server cannot make in place",
			Cause: "Some fields are fixed once an object exists, such as a workload's selector, a Job's template and a binding's role. " +
				"The old object is known from `--since`, a cluster file or `--cluster live`.",
			Remedy: "Undo the change, give the object a new name, or have the deployer delete it and make it anew.",
			Example: `metadata:
  annotations:
    kustomize.toolkit.fluxcd.io/force: enabled
    argocd.argoproj.io/sync-options: Force=true,Replace=true`,
			Symptoms: []string{
				`The Deployment "web" is invalid: spec.selector: Invalid value: {}: field is immutable`,
				"spec: Forbidden: updates to statefulset spec for fields other than 'replicas' are forbidden",
			},
			signs: []string{
				`is immutable`, `updates to statefulset spec`, `cannot change roleref`, `may not change (fields|once set)`,
				`may not be changed in an update`, `updates to \w+ are forbidden`, `can not be less than (previous value|status\.capacity)`,
				`may not be specified when strategy .type. is`,
			},
		},
	}
}
