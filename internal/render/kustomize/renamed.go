package kustomize

import "slices"

// renamed finds objects by a former name.
type renamed struct {
	byName    map[nameIn][]*resource
	namesakes map[namesakesKey]*namesakes // filled as they are asked for
	moves     map[[2]string]bool          // an object's first and present namespace; "" for any present one
}

// nameIn is a former name and a present namespace; "" stands for any namespace.
type nameIn struct{ name, namespace string }

type namesakesKey struct {
	nameIn
	kind gvk
}

func indexRenamed(resources []*resource) *renamed {
	index := &renamed{byName: map[nameIn][]*resource{}, namesakes: map[namesakesKey]*namesakes{}, moves: map[[2]string]bool{}}
	for _, r := range resources {
		for _, present := range []string{r.id().namespace, ""} {
			index.moves[[2]string{r.original().namespace, present}] = true
			for former := r.latest; former != nil; former = former.earlier {
				key := nameIn{former.name, present}
				if having := index.byName[key]; len(having) == 0 || having[len(having)-1] != r {
					index.byName[key] = append(having, r)
				}
			}
		}
	}
	return index
}

// namesakes are the many objects of one kind that once had one name: a base's copies in all its overlays.
type namesakes struct{ byPrefixes, bySuffixes affixTree }

// akinTo returns objects that once had a name. Among them are all of a kind whose affixes end as another's do.
// Leaving out the rest keeps a build with many overlays of one base from being quadratic.
func (index *renamed) akinTo(other *resource, key namesakesKey) (akin []*resource, omitsSome bool) {
	const worthIndexing = 8
	having := index.byName[key.nameIn]
	if len(having) < worthIndexing {
		return having, false
	}
	known := index.namesakes[key]
	if known == nil {
		known = new(namesakes)
		index.namesakes[key] = known
		for _, r := range having {
			if r.wasOfKind(key.kind) {
				known.byPrefixes.add(r, r.prefixes)
				known.bySuffixes.add(r, r.suffixes)
			}
		}
	}
	fewest, count := known.byPrefixes.endingAs(other.prefixes)
	if bySuffixes, suffixed := known.bySuffixes.endingAs(other.suffixes); suffixed < count {
		fewest = bySuffixes
	}
	akin = slices.Concat(fewest...)
	return akin, len(akin) < len(known.byPrefixes.all)
}

// affixTree holds objects by their prefixes or by their suffixes, the outermost first.
type affixTree struct {
	all    []*resource // here and below
	ending []*resource // with no further affix
	inner  map[string]*affixTree
}

func (t *affixTree) add(r *resource, affixes []string) {
	for _, affix := range slices.Backward(affixes) {
		t.all = append(t.all, r)
		if t.inner == nil {
			t.inner = map[string]*affixTree{}
		}
		if t.inner[affix] == nil {
			t.inner[affix] = new(affixTree)
		}
		t = t.inner[affix]
	}
	t.all, t.ending = append(t.all, r), append(t.ending, r)
}

// endingAs returns, in groups, the objects whose affixes agree with some as far as both go.
func (t *affixTree) endingAs(affixes []string) (groups [][]*resource, count int) {
	for _, affix := range slices.Backward(affixes) {
		groups, count = append(groups, t.ending), count+len(t.ending)
		t = t.inner[affix]
		if t == nil {
			return groups, count
		}
	}
	return append(groups, t.all), count + len(t.all)
}
