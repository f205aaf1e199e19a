package argo

import (
	"strings"

	"landfall/internal/manifest"
	"landfall/internal/plan"
)

// SyncOptions returns those of an object, and then those of the Application that deploys its unit.
func SyncOptions(unit *plan.Unit, object manifest.Object) []string {
	own := strings.Split(strings.ReplaceAll(object.Annotation("argocd.argoproj.io/sync-options"), " ", ""), ",")
	return append(own, unit.By.Get("spec", "syncPolicy", "syncOptions").Strings()...)
}
