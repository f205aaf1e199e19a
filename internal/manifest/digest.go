package manifest

import "hash/maphash"

// A Digest stands for the data of a tree, whatever its positions, for as long as the process runs.
// Its seed is random, so no input can be made to collide.
type Digest uint64

var digestSeed = maphash.MakeSeed()

// Digest returns the key under which work on a tree can be kept for all its copies.
func (n *Node) Digest() Digest {
	if n == nil {
		return 0
	}
	return n.digestAfter(0)
}

func (n *Node) digestAfter(earlier Digest) Digest {
	type facts struct {
		earlier   Digest
		shape     int
		key, text string
	}
	sum := Digest(maphash.Comparable(digestSeed, facts{earlier, len(n.Children)<<8 | int(n.Kind), n.Key, n.Text}))
	for _, child := range n.Children {
		sum = child.digestAfter(sum)
	}
	return sum
}
