// Package deployers lists the controllers that plans follow.
package deployers

import (
	"landfall/internal/plan"
	"landfall/internal/plan/argo"
	"landfall/internal/plan/flux"
)

// All returns every deployer.
func All() []plan.Deployer { return []plan.Deployer{flux.Deployer{}, argo.Deployer{}} }
