package kustomize

import (
	"slices"
	"strings"

	"landfall/internal/manifest"
)

// mergeItems merges two lists by their items' keys. The patch's items come first.
func (m *merger) mergeItems(value, patch *manifest.Node, known *shape) (*manifest.Node, error) {
	keys := known.mergeKeys
	if len(keys) == 0 {
		keys = []string{""} // a scalar is its own key
	}
	identities, distinct := itemIdentities(keys, patch, value)
	if distinct {
		return m.mergeDistinctItems(value, patch, known, identities)
	}
	lists := itemMerge{merger: m, shape: known.items, old: slices.Clone(value.Items()), keys: keys}
	lists.same = value == patch
	if !lists.same {
		lists.patch = slices.Clone(patch.Items())
	}
	items, err := lists.run(identities)
	return value.WithChildren(items), err
}

// itemIdentities returns each different tuple of key values, in order of first
// appearance. It also reports the usual case: one key, which every item has and no list repeats.
func itemIdentities(keys []string, lists ...*manifest.Node) (identities [][]string, distinct bool) {
	distinct = len(keys) == 1 && keys[0] != ""
	lastSeenIn := map[string]int{}
	for number, list := range lists {
		for _, item := range list.Items() {
			values := make([]string, len(keys))
			for i, key := range keys {
				if key == "" {
					values[i] = item.Text
				} else if item.Is(manifest.Map) {
					values[i] = item.Get(key).String()
				}
			}
			joined := strings.Join(values, "\x00")
			if lastSeenIn[joined] == 0 {
				identities = append(identities, values)
			}
			distinct = distinct && joined != "" && lastSeenIn[joined] != number+1
			lastSeenIn[joined] = number + 1
		}
	}
	return identities, distinct
}

func (m *merger) mergeDistinctItems(value, patch *manifest.Node, known *shape, identities [][]string) (*manifest.Node, error) {
	key := known.mergeKeys[0]
	if patch == nil {
		return mapChildren(value, func(item *manifest.Node) (*manifest.Node, error) { return m.merge(item, nil, known.items) })
	}
	byKey := func(list *manifest.Node) map[string]*manifest.Node {
		index := make(map[string]*manifest.Node, len(list.Children))
		for _, item := range list.Children {
			index[item.Get(key).Text] = item
		}
		return index
	}
	olds, changes := byKey(value), byKey(patch)
	var items []*manifest.Node
	for _, identity := range identities {
		old, change := olds[identity[0]], changes[identity[0]]
		item, err := m.merge(old, change, known.items)
		switch {
		case err != nil:
			return nil, err
		case item == nil:
		case replacesInVain(old, change):
			items = append(items, old)
		default:
			items = append(items, keepingPlace(item, old, key))
		}
	}
	return value.WithChildren(items), nil
}

// replacesInVain: "$patch: replace" does nothing in an item or at the top of an object, where kyaml keeps the old value.
func replacesInVain(old, change *manifest.Node) bool {
	return old != nil && old != change && change.Get(directiveKey).String() == directiveReplace
}

// keepingPlace gives a field that only served to find the old value its old position back.
func keepingPlace(merged, old *manifest.Node, path ...string) *manifest.Node {
	was, is := old.Get(path...), merged.Get(path...)
	if was == nil || is == nil || was.At == is.At || was.Text != is.Text {
		return merged
	}
	field := *is
	field.At = was.At
	return merged.With(&field, path...)
}

// itemMerge merges lists with several keys, or with items whose key is missing or
// repeated. What kyaml makes of those follows from its steps, so these are its steps.
type itemMerge struct {
	*merger
	shape      *shape
	keys       []string
	old, patch []*manifest.Node
	same       bool // the patch is being merged with itself, and patch is unused
	merged     []*manifest.Node
}

func (l *itemMerge) run(identities [][]string) ([]*manifest.Node, error) {
	if len(l.keys) > 1 {
		completeIdentities(identities)
	}
	used := usedKeys(l.keys, identities...)
	keys := pick(l.keys, used)
	for _, identity := range identities {
		if err := l.mergeItem(keys, pick(identity, used)); err != nil {
			return nil, err
		}
	}
	for _, item := range l.old {
		if err := l.keepOld(item, keys); err != nil {
			return nil, err
		}
	}
	return l.merged, nil
}

func (l *itemMerge) mergeItem(keys, values []string) error {
	given := usedKeys(keys, values)
	oldAt := findItem(l.old, pick(keys, given), pick(values, given))
	changeAt := findItem(l.patch, pick(keys, given), pick(values, given))
	var old, change *manifest.Node
	if oldAt >= 0 {
		old = l.old[oldAt]
	}
	// A directive acts once.
	if l.same && old != nil {
		change, l.old[oldAt] = old, old.Without(directiveKey)
	} else if changeAt >= 0 {
		change = l.patch[changeAt]
		l.patch[changeAt] = change.Without(directiveKey)
	}
	item, err := l.merge(old, change, l.shape)
	if err != nil {
		return err
	}
	if item.IsNull() || item.Is(manifest.Map) && item.IsEmpty() {
		l.old, err = setItem(l.old, keys, values, nil)
		return err
	}
	for _, key := range keys {
		item = keepingPlace(item, old, key)
	}
	if old != nil && !item.IsScalar() && !replacesInVain(old, change) {
		l.old[oldAt] = item
	}
	l.merged, err = setItem(l.merged, keys, values, item)
	return err
}

// keepOld puts what is left of an old item among the merged ones.
func (l *itemMerge) keepOld(item *manifest.Node, keys []string) (err error) {
	var values []string
	for _, key := range keys {
		switch {
		case key == "":
			values = append(values, item.Text)
		case !item.IsNull() && !item.Is(manifest.Map):
			return wrongItem(item, key)
		case item.Get(key) != nil:
			values = append(values, item.Get(key).Text)
		default:
			l.merged = append(l.merged, item)
		}
	}
	if len(keys) > 1 {
		l.merged, err = setItem(l.merged, keys, values, nil)
		if err != nil {
			return err
		}
	}
	l.merged, err = setItem(l.merged, keys, values, item)
	return err
}

// completeIdentities fills the gaps of each identity from another that agrees with it on some key and differs on none.
func completeIdentities(identities [][]string) {
	for i, first := range identities {
		for j, second := range identities {
			both, agree := slices.Clone(first), false
			for k := range both {
				if first[k] != second[k] && first[k] != "" && second[k] != "" {
					agree = false
					break
				}
				agree = agree || first[k] == second[k]
				both[k] = max(first[k], second[k])
			}
			if agree {
				identities[i], identities[j] = both, both
			}
		}
	}
}

// usedKeys tells which keys have a value in some identity; if none has, all count.
func usedKeys(keys []string, identities ...[]string) []bool {
	used := make([]bool, len(keys))
	for _, values := range identities {
		for i, value := range values {
			used[i] = used[i] || value != ""
		}
	}
	if !slices.Contains(used, true) {
		return slices.Repeat([]bool{true}, len(keys))
	}
	return used
}

func pick(values []string, used []bool) []string {
	var picked []string
	for i, value := range values {
		if used[i] {
			picked = append(picked, value)
		}
	}
	return picked
}

// findItem returns the index of the first item whose keys have exactly those values, or -1.
func findItem(items []*manifest.Node, keys, values []string) int {
	return slices.IndexFunc(items, func(item *manifest.Node) bool {
		if keys[0] == "" {
			return item.Text == values[0]
		}
		for i, key := range keys {
			if item.FieldIndex(key) < 0 || item.Get(key).Text != values[i] {
				return false
			}
		}
		return true
	})
}

// setItem puts an item in the place of each one that matches, or else at the end.
// Nil removes the matches. An empty value matches any, and no values at all clear the list.
func setItem(items []*manifest.Node, keys, values []string, item *manifest.Node) ([]*manifest.Node, error) {
	var result []*manifest.Node
	found := false
	for _, old := range items {
		if old.IsNull() || old.Is(manifest.Map) && old.IsEmpty() || len(values) == 0 {
			continue
		}
		matches, err := itemMatches(old, keys, values)
		if err != nil {
			return nil, err
		}
		if !matches {
			result = append(result, old)
		} else {
			found = true
			if item != nil {
				result = append(result, item)
			}
		}
	}
	if !found && !item.IsNull() {
		result = append(result, item)
	}
	return result, nil
}

func itemMatches(item *manifest.Node, keys, values []string) (bool, error) {
	switch {
	case keys[0] == "" && item.IsScalar():
		return item.Text == values[0], nil
	case keys[0] == "", !item.Is(manifest.Map) && values[0] == "":
		return false, wrongItem(item, keys[0])
	}
	for i, value := range values {
		if item.FieldIndex(keys[i]) < 0 || value != "" && item.Get(keys[i]).Text != value {
			return false, nil
		}
	}
	return true, nil
}

func wrongItem(item *manifest.Node, key string) error {
	if key == "" {
		return manifest.Errorf(item.At, "this list holds single values, not %s", item.Kind)
	}
	return manifest.Errorf(item.At, "this list holds maps with a %s, not %s", key, item.Kind)
}
