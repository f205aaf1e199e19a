package check

import (
	"context"
	"fmt"

	"landfall/internal/cluster"
	"landfall/internal/image"
	"landfall/internal/manifest"
)

// assumeClusters gives each root its cluster.
func assumeClusters(roots []*Root) {
	for given, group := range byCluster(roots) {
		_, named := given.Named()
		for i, assumed := range given.Assume(clusterRoots(group)) {
			group[i].Cluster, group[i].Assumed = assumed, !named
		}
	}
}

// assumeOpenShift marks the roots for which the user named no profile, and which the tree's objects place on OpenShift.
func assumeOpenShift(roots []*Root) {
	for given, group := range byCluster(roots) {
		if _, named := given.Named(); !named {
			for i, platform := range given.Platforms(clusterRoots(group)) {
				group[i].assumedOpenShift = platform == cluster.OpenShift
			}
		}
	}
}

// byCluster groups the roots that name the same cluster. They see each other's objects.
func byCluster(roots []*Root) map[*cluster.Given][]*Root {
	groups := map[*cluster.Given][]*Root{}
	for _, root := range roots {
		groups[root.given] = append(groups[root.given], root)
	}
	return groups
}

func clusterRoots(roots []*Root) []cluster.Root {
	inputs := make([]cluster.Root, len(roots))
	for i, root := range roots {
		inputs[i] = cluster.Root{Objects: root.Objects, Namespace: root.Namespace}
	}
	return inputs
}

// given reads what a root's flags say of the cluster, once for all roots that say the same.
func (c *Checker) given(ctx context.Context, root *Root) (*cluster.Given, error) {
	return c.shared.clusters.Do(fmt.Sprintf("%q %q", root.Flags.Cluster, root.Flags.Runtime), func() (*cluster.Given, error) {
		options := cluster.Options{Sources: root.Flags.Cluster, Connect: c.options.Connect}
		if name := root.Flags.Runtime; name != "" {
			var err error
			if options.Runtime, err = cluster.ParseRuntime(name); err != nil {
				return nil, root.Settings.Locate(err, name)
			}
		}
		given, err := cluster.Load(ctx, options)
		return given, root.Settings.Locate(err, root.Flags.Cluster...)
	})
}

func (c *Checker) openStores(roots []*Root) error {
	for _, root := range roots {
		options := c.options.Images
		options.Paths, options.Platform = root.Flags.Images, root.Flags.Platform
		options.Offline = options.Offline || root.Flags.Offline
		var err error
		root.Images, err = c.shared.stores.Do(fmt.Sprintf("%q %q %t", options.Paths, options.Platform, options.Offline), func() (*image.Store, error) {
			return image.NewStore(options)
		})
		if err != nil {
			return root.Settings.Locate(err, options.Platform)
		}
	}
	return nil
}

// allObjects returns the objects of all roots.
func allObjects(roots []*Root) []manifest.Object {
	var objects []manifest.Object
	for _, root := range roots {
		objects = append(objects, root.Objects...)
	}
	return objects
}
