package kernel

import "slices"

// A claim may hold the files of thousands of tasks, so nothing that happens once
// a container or a pod may visit them all. No entry can change without first being
// reached by its name or its mount, and that is when its volume takes note of it.

// changes is what a volume remembers of the entries that may have changed.
type changes struct {
	reached []*inode
	// settled is how much of reached the latest sweep had before it.
	settled int
	sweeps  map[string]sweep
	journal *journal
}

type sweep struct {
	key  any
	seen int
}

// A journal holds what undoes the changes since a checkpoint.
type journal struct {
	saved map[*inode]bool
	undo  []func()
}

func volumeOf(top *inode) *Volume {
	top.changes = &changes{}
	return &Volume{top: top}
}

// reach notes that an entry, which may be nil, can now be changed.
func (n *inode) reach() *inode {
	if n == nil {
		return nil
	}
	c := n.changes
	if n.noted <= c.settled {
		c.reached = append(c.reached, n)
		n.noted = len(c.reached)
	}
	if j := c.journal; j != nil && !j.saved[n] {
		attributes, content, entry := n.Attributes, n.content, n.entry
		j.saved[n], j.undo = true, append(j.undo, func() { n.Attributes, n.content, n.entry = attributes, content, entry })
	}
	return n
}

// set puts an entry in a folder. A nil one marks the name as absent.
func (n *inode) set(name string, child *inode) {
	if n.children == nil {
		n.children = map[string]*inode{}
	}
	if j := n.changes.journal; j != nil {
		before, decided := n.children[name]
		j.undo = append(j.undo, func() {
			n.children[name] = before
			if !decided {
				delete(n.children, name)
			}
		})
	}
	if child != nil {
		child.changes = n.changes
	}
	n.children[name] = child.reach()
}

// Checkpoint returns a function that puts the file system, and every volume mounted in it, back
// as it is now. It may be called any number of times, until one of those has another checkpoint.
func (f *FS) Checkpoint() (restore func()) {
	j := &journal{}
	start := func() {
		j.saved, j.undo = map[*inode]bool{}, nil
		for _, mount := range append([]*Mount{f.root}, f.order...) {
			mount.top.changes.journal = j
			mount.top.reach()
		}
	}
	start()
	return func() {
		for _, undo := range slices.Backward(j.undo) {
			undo()
		}
		start()
	}
}

// Sweep applies change to every entry that the model knows of. If the last sweep
// for that purpose had an equal key, it is taken to have done the same, and the
// entries that cannot have changed since are left out.
func (v *Volume) Sweep(purpose string, key any, change func(*Attributes)) {
	c := v.top.changes
	if last, ok := c.sweeps[purpose]; ok && last.key == key {
		change(&v.top.Attributes)
		for _, node := range c.reached[last.seen:] {
			change(&node.Attributes)
		}
	} else {
		v.Walk(func(_ string, entry *Attributes, _ Content) { change(entry) })
	}
	if c.sweeps == nil {
		c.sweeps = map[string]sweep{}
	}
	c.settled, c.sweeps[purpose] = len(c.reached), sweep{key, len(c.reached)}
}
