package finding

func servedManuals() []Manual {
	return []Manual{{
		Rule:    NotServed,
		Stage:   StageAdmission,
		Summary: "The cluster does not have an object's kind, its version or one of its fields",
		Cause: "Each release of Kubernetes adds kinds and fields, and removes old versions. Alpha versions, and betas since 1.24, " +
			"are off unless the API server is told to serve them. A kind or group may also be misspelt, or its CustomResourceDefinition missing.",
		Remedy: "Use the version or the name that the finding gives; `landfall fix` does it where nothing else must change. " +
			"Before an upgrade, run `landfall check --cluster NEXT` to list all that the next release refuses.",
		Example: "apiVersion: batch/v1\nkind: CronJob\n",
		Symptoms: []string{
			`no matches for kind "CronJob" in version "batch/v1beta1"`,
			`resource mapping not found for name: "web" namespace: "" from "app.yaml": ensure CRDs are installed first`,
			`The Kubernetes API could not find policy/PodSecurityPolicy for requested resource shop/web`,
			`UPGRADE FAILED: current release manifest contains removed kubernetes api(s) for this kubernetes version`,
			`error validating data: apiVersion not set`,
		},
		signs: []string{
			`no matches for kind`, `resource mapping not found`, `the kubernetes api could not find`, `contains removed kubernetes api`,
			`(apiversion|kind) not set`, `no kind "\w+" is registered for version`,
		},
		hints: []string{`the server could not find the requested resource`},
	}}
}
