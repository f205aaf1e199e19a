// Package policy applies one SCC or PodSecurityPolicy to one pod.
package policy

import "landfall/internal/manifest"

// Policy is an SCC or a PodSecurityPolicy.
type Policy struct{ manifest.Object }
