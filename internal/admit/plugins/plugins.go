// Package plugins lists the plugins of admission. It links them all, so only the command line and tests import it.
package plugins

import (
	"landfall/internal/admit"
	"landfall/internal/admit/admissionpolicy"
	"landfall/internal/admit/builtin"
	"landfall/internal/admit/classes"
	"landfall/internal/admit/custom"
	"landfall/internal/admit/gatekeeper"
	"landfall/internal/admit/kyverno"
	"landfall/internal/admit/limits"
	"landfall/internal/admit/podsecurity"
	"landfall/internal/admit/served"
	"landfall/internal/admit/tekton"
)

// All returns them in the API server's order.
func All() []admit.Plugin {
	return []admit.Plugin{
		served.Plugin,
		builtin.Plugin,
		custom.Plugin,
		limits.Ranges,
		classes.Plugin,
		podsecurity.Plugin,
		admissionpolicy.Plugin,
		gatekeeper.Plugin,
		kyverno.Plugin,
		tekton.Plugin,
		limits.Quotas,
	}
}
