package cluster

import (
	"strings"

	"landfall/internal/manifest"
)

// Stock returns the object of that name that every cluster of the profile starts with, or one with no Node.
func (c *View) Stock(object manifest.Object) manifest.Object {
	if r := c.layers[Stock].records[keyOf(object, c.DefaultNamespace)]; r != nil {
		return r.variants()[0]
	}
	return manifest.Object{}
}

// IsPreinstalled reports whether the cluster comes with an object, so that applying a part of it only changes that part.
func (c *View) IsPreinstalled(object manifest.Object) bool {
	if group := object.Group(); strings.HasSuffix(group, "config.openshift.io") || strings.HasSuffix(group, "operator.openshift.io") {
		return object.Name() == "cluster" || object.Kind() == "ClusterVersion"
	}
	return object.Kind() == SCC && c.Stock(object).Node != nil
}
