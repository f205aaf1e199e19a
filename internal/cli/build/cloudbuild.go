package build

import (
	"os"
	"slices"

	"landfall/internal/manifest"
)

// ClusterVariable marks a step that was written for Cloud Build's community kustomize builder.
const ClusterVariable = "CLOUDSDK_CONTAINER_CLUSTER"

// refuseSecretsInBuildLog stops `build` from printing objects where the
// builder's variables say that its output is a build log. With APPLY=true the
// step was meant to deploy, so it must not pass by merely printing.
func refuseSecretsInBuildLog(objects []manifest.Object, decrypted bool) error {
	if os.Getenv(ClusterVariable) == "" {
		return nil
	}
	const remedy = "to deploy, change this step's `build` to `apply`"
	if os.Getenv("APPLY") == "true" {
		return &manifest.Error{Message: "APPLY=true is set, but `landfall build` only prints: use `landfall apply`", Hint: remedy}
	}
	if decrypted || slices.ContainsFunc(objects, func(o manifest.Object) bool { return o.Kind() == "Secret" && o.Group() == "" }) {
		return &manifest.Error{
			Message: ClusterVariable + " is set, so secrets would be printed to a build log: use `landfall apply`",
			Hint:    remedy + "; to see what would change, to `diff`; to keep the objects, write them to a file with -o",
		}
	}
	return nil
}
