// Package builtin judges the objects of Kubernetes' own kinds.
package builtin

import (
	"landfall/internal/admit"
	"landfall/internal/cluster"
	"landfall/internal/manifest"
)

// Plugin is an admit.Plugin.
func Plugin(*cluster.View) []admit.Step {
	return []admit.Step{
		{Phase: admit.Decoding, Run: func(request *admit.Request) admit.Response {
			return admit.Response{Findings: undecodableSecrets([]manifest.Object{request.Object()})}
		}},
		{Phase: admit.Defaulting, Run: func(request *admit.Request) admit.Response {
			if request.Source == nil {
				return admit.Response{}
			}
			return admit.Response{Findings: strayFields(request.Source)}
		}},
	}
}
