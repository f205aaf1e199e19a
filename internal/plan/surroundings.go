package plan

import "landfall/internal/manifest"

// This file says what lies around the units of a Plan, for the checks between objects.

// Surroundings returns Units, and the others that were rendered for their clusters. Those may have no View.
func (p *Plan) Surroundings() []*Unit { return p.context }

// Tree returns every unit that was found, also those that were not rendered. Only their recipes and inputs are sure to be set.
func (p *Plan) Tree() []*Unit { return p.tree }

// Doubt says why it is not known that the unit is deployed as it is here, or returns nil.
func (u *Unit) Doubt() *manifest.Note { return u.doubt() }

// IsDormant reports whether the tree shows what is deployed, and the unit is not among that.
func (u *Unit) IsDormant() bool { return u.dormant }

// KnownNamespace returns the namespace of its objects that name none, or "" where that is only assumed.
func (u *Unit) KnownNamespace() string {
	if u.member == nil {
		return ""
	}
	return u.member.Namespace
}

// IsOpen reports whether the cluster's other parts may be anywhere in the tree.
func (c *Cluster) IsOpen() bool { return c.open }
