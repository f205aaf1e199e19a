package check

import (
	"context"
	"fmt"

	"landfall/internal/cluster"
	"landfall/internal/image"
	"landfall/internal/manifest"
)

// assumeClusters gives each root its cluster. Roots that name the same cluster see each other's objects.
func assumeClusters(roots []*Root) {
	groups := map[*cluster.Given][]*Root{}
	for _, root := range roots {
		groups[root.given] = append(groups[root.given], root)
	}
	for given, group := range groups {
		inputs := make([]cluster.Root, len(group))
		for i, root := range group {
			inputs[i] = cluster.Root{Objects: root.Objects, Namespace: root.Namespace}
		}
		_, named := given.Named()
		for i, assumed := range given.Assume(inputs) {
			group[i].Cluster, group[i].Assumed = assumed, !named
		}
	}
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
