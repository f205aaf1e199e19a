package cluster

import "landfall/internal/manifest"

// IsStored reports whether a cluster file or a snapshot shows that an object is there before any unit is deployed.
func (c *View) IsStored(id manifest.ID) bool {
	_, presence := NewState().Get(id, &Member{Given: c.given})
	return presence == Present
}
