package manifest

// ChartOrigin says how a chart came to write a node. The node's position is its line in the template.
type ChartOrigin struct {
	*ChartRelease
	// Key is the values key that gave the node, as the user would set it. It is nil
	// for what the template writes itself, and where that cannot be told.
	Key []string
	// SetAt is the line that gave Key its value: in the user's values, or in the chart's defaults.
	SetAt Position
}

// ChartRelease is what the nodes from one rendering of a chart have in common.
type ChartRelease struct {
	Name string // of the chart
	// Values is the map of the user's values that wins over all others, and so the place
	// to set a key. Its Key is empty if it is a whole file. It is nil if there is none.
	Values *Node
	// Layers are all of the user's values.
	Layers []*Node
	// Defaults is the chart's own values.yaml, or nil.
	Defaults *Node
	// Random says that the templates can make up values, so that two renderings may differ.
	Random bool
	// Historic says that they ask whether this is the first install, or which revision it is.
	Historic bool
	// Installation names the release in the cluster that it was rendered for, if it was.
	Installation string
}
