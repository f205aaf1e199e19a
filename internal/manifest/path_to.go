package manifest

import "strconv"

// PathTo is Find for the path that leads to the node, as Get takes it.
func (n *Node) PathTo(wanted func(*Node) bool) (path []string, found bool) {
	if n == nil || wanted(n) {
		return nil, n != nil
	}
	for i, child := range n.Children {
		rest, ok := child.PathTo(wanted)
		if !ok {
			continue
		}
		step := child.Key
		if n.Kind == List {
			step = strconv.Itoa(i)
		}
		return append([]string{step}, rest...), true
	}
	return nil, false
}
