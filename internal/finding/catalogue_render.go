package finding

func renderManuals() []Manual {
	return []Manual{{
		Rule:    BuildFailed,
		Stage:   StageRender,
		Summary: "A kustomization, chart or manifest does not render",
		Cause: "Nothing of this root can be deployed: a path is missing, a patch has no target, two objects " +
			"have the same id, or a file is not valid YAML. The other roots of the tree are still checked.",
		Remedy: "Correct the line that the finding names. If the folder is a template or a fragment that is " +
			"never built alone, list it under `ignore` in `.landfall.yaml`.",
		Symptoms: []string{
			"accumulating resources: accumulation err='accumulating resources from 'app.yaml': no such file or directory'",
			"no matches for Id Deployment.v1.apps/web.[noNs]; failed to find unique target for patch",
			"id resid.ResId{Name:\"app\"} does not exist; cannot merge or replace",
			`parse error at (web/templates/app.yaml:12): function "toYml" not defined`,
			`execution error at (web/templates/app.yaml:9:14): image.tag is required`,
			`template: no template "web.labels" associated with template "gotpl"`,
		},
		signs: []string{
			`accumulating (resources|components)`, `failed to find unique target`, `cannot merge or replace`,
			`may not add resource with an already registered id`, `manifest generation error`,
			`no resource matches strategic merge patch`, `unable to find one of 'kustomization`,
			`kustomize build failed`, `error converting yaml to json`, `is not in or below`,
			`(parse|execution) error at \(`, `yaml parse error on `, `no template "\S+" associated with`, `template "\S+" not defined`, `executing "\S+" at <`,
			`nil pointer evaluating`, `values don't meet the specifications of the schema`, `but missing in charts/ directory`, `chart requires kubeversion`,
			`wrong type for value; expected`, `chart\.yaml file is missing`, `mapping key "[^"]*" already defined`,
		},
	}, {
		Rule:    CiphertextInOutput,
		Stage:   StageRender,
		Summary: "Encrypted data would reach the cluster still encrypted",
		Cause: "An object holds SOPS or KMS ciphertext, and nothing on its way to the cluster decrypts it. " +
			"The API server refuses it, or the program reads `ENC[...]` as its password.",
		Remedy: "Name the file in a KSOPS generator, turn on decryption in the Flux Kustomization, or " +
			"deploy with `landfall apply`, which decrypts in memory.",
		Example: "apiVersion: viaduct.ai/v1\nkind: ksops\nmetadata:\n  name: secrets\nfiles:\n  - secret.enc.yaml\n",
		Symptoms: []string{
			`Secret in version "v1" cannot be handled as a Secret: illegal base64 data at input byte 3`,
			`strict decoding error: unknown field "sops"`,
		},
		signs: []string{`illegal base64 data at input byte 3\b`, `unknown field "sops"`, `enc\[aes256_gcm`, `\.sops: field not declared`, `is sops encrypted`},
	}, {
		Rule:    SilentLoss,
		Stage:   StageRender,
		Summary: "Something that was written is dropped on the way",
		Cause: "Kustomize and Helm ignore some input without a word, such as a patch that matches nothing, a value that no template reads or a file that nothing lists, and the API server drops a field that a " +
			"securityContext does not have. So the object in the cluster is not the one that its author meant.",
		Remedy: "Change the line that the finding names, and read the result with `landfall build`.",
	}}
}

func admissionManuals() []Manual {
	return []Manual{{
		Rule:    Refused,
		Stage:   StageAdmission,
		Summary: "The API server refuses to create the pod",
		Cause: "No SecurityContextConstraints or PodSecurityPolicy that the pod may use allows it, it breaks the " +
			"namespace's Pod Security level, or its fields are invalid.\n\n" +
			"Policies judge only pods. A Deployment whose pods are refused applies cleanly and then stays at zero " +
			"replicas; the message is in the events of its ReplicaSet.",
		Remedy: "Remove or change the fields that the finding lists. If the pod needs them, grant its service " +
			"account a policy that allows them. `landfall whoami --why` shows which policies it may use now.",
		Example: "securityContext:\n  runAsNonRoot: true\n  allowPrivilegeEscalation: false\n  capabilities:\n    drop: [ALL]\n  seccompProfile:\n    type: RuntimeDefault\n",
		Symptoms: []string{
			`pods "web-" is forbidden: unable to validate against any security context constraint`,
			`pods "web-" is forbidden: violates PodSecurity "restricted:latest"`,
			`pods "web-" is forbidden: PodSecurityPolicy: unable to admit pod`,
		},
		signs: []string{
			`unable to validate against any (security context constraint|pod security policy)`, `violates? podsecurity`,
			`unable to admit pod`, `no providers available to validate pod request`, `failed to retrieve the required scc`,
			`not usable by user or serviceaccount`, `cannot set .allowprivilegeescalation. to false and`,
			`gke warden rejected`,
		},
	}}
}
