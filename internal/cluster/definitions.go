package cluster

import (
	"slices"

	"landfall/internal/manifest"
)

// indexDefinitions has a layer's CustomResourceDefinitions by the group and kind that they add.
func (l *layer) indexDefinitions() map[[2]string]*record {
	index := map[[2]string]*record{}
	for _, r := range l.scopes[key{kind: crdKind}] {
		spec := r.variants()[0].Get("spec")
		index[[2]string{spec.Get("group").String(), spec.Get("names", "kind").String()}] = r
	}
	return index
}

// Definition returns the CustomResourceDefinition of a kind. What the cluster is seen to hold comes before what may be elsewhere.
func (c *View) Definition(group, kind string) (entry Entry, found bool) {
	for _, l := range slices.Backward(c.layers[:]) {
		if r := l.definitions()[[2]string{group, kind}]; r != nil && (!found || l.from == Stored && c.MayBeElsewhere(entry)) {
			entry, found = Entry{Object: r.variants()[0], From: l.from, Rivals: r.variants()[1:]}, true
		}
	}
	return entry, found
}

// Definitions returns all CustomResourceDefinitions in sight.
func (c *View) Definitions() (all []manifest.Object) {
	for _, l := range c.layers {
		for _, r := range l.scopes[key{kind: crdKind}] {
			all = append(all, r.variants()...)
		}
	}
	return all
}
