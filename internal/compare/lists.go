package compare

import (
	"fmt"
	"slices"
	"strings"

	"landfall/internal/manifest"
)

// orderedLists are those whose order is a part of their meaning.
const orderedLists = `args command initContainers steps envFrom nameservers searches http routes middlewares filters relabelings metricRelabelings
	patches postRenderers components valuesFrom substituteFrom valueFiles valuesFiles sources`

// itemKeys are the sets of fields that may tell a list's items apart, the likeliest first.
const itemKeys = `mountPath name kind,name kind,namespace,name containerPort containerPort,protocol port port,protocol
	alert record key secretKey host path type ip topologyKey`

func (d *differ) compareLists(path []string, was, now *manifest.Node) {
	olds, news := was.Items(), now.Items()
	ordered := len(path) > 0 && slices.Contains(strings.Fields(orderedLists), path[len(path)-1]) || refersToEarlier(now)
	compare := func(key string, was, now *manifest.Node) { d.compare(append(path, "["+key+"]"), was, now, false) }
	if keyOf := keyFor(olds, news); keyOf != nil {
		var order []int
		olds, news = match(olds, news, keyOf, func(old, item *manifest.Node) {
			if ordered {
				order = append(order, slices.Index(was.Items(), old))
			}
			compare(keyOf(item), old, item)
		})
		for _, item := range olds {
			compare(keyOf(item), item, nil)
		}
		for _, item := range news {
			compare(keyOf(item), nil, item)
		}
		if !slices.IsSorted(order) {
			d.found = append(d.found, difference{path: slices.Clone(path), was: was, now: now, note: "its order changed"})
		}
		return
	}
	if !ordered {
		olds, news = match(olds, news, canonical, func(old, item *manifest.Node) {
			if item.Find(isEncrypted) != nil {
				compare(fmt.Sprint(slices.Index(now.Items(), item)), old, item)
			}
		})
	}
	switch {
	case len(olds) == len(news) && !slices.ContainsFunc(news, (*manifest.Node).IsScalar):
		places := make(map[*manifest.Node]int, len(now.Items()))
		for i, item := range now.Items() {
			places[item] = i
		}
		for i, item := range news {
			compare(fmt.Sprint(places[item]), olds[i], item)
		}
	case !slices.EqualFunc(olds, news, (*manifest.Node).Equal):
		d.found = append(d.found, difference{path: slices.Clone(path), was: listOf(was, olds), now: listOf(now, news)})
	}
}

func listOf(list *manifest.Node, items []*manifest.Node) *manifest.Node {
	if len(items) == 0 {
		return nil
	}
	return list.WithChildren(items)
}

// refersToEarlier reports whether a list is of variables of which some are made of others, as $(NAME).
func refersToEarlier(list *manifest.Node) bool {
	return list.Key == "env" && list.Find(func(node *manifest.Node) bool { return strings.Contains(node.Text, "$(") }) != nil
}

// keyFor returns what tells apart the items of each list, or nil.
func keyFor(lists ...[]*manifest.Node) func(*manifest.Node) string {
	for candidate := range strings.FieldsSeq(itemKeys) {
		keys := strings.Split(candidate, ",")
		keyOf := func(item *manifest.Node) string {
			var values []string
			for _, key := range keys {
				if value := item.Get(key); value.String() != "" && !isEncrypted(value) {
					values = append(values, value.String())
				}
			}
			return strings.Join(values, "/")
		}
		isAmbiguous := func(items []*manifest.Node) bool {
			seen := map[string]bool{"": true}
			for _, item := range items {
				if seen[keyOf(item)] {
					return true
				}
				seen[keyOf(item)] = true
			}
			return false
		}
		if !slices.ContainsFunc(lists, isAmbiguous) {
			return keyOf
		}
	}
	return nil
}

// canonical is equal for equal trees, whatever the order of their fields.
func canonical(node *manifest.Node) string {
	if node.IsScalar() {
		return string(node.JSON())
	}
	parts := make([]string, len(node.Children))
	for i, child := range node.Children {
		parts[i] = canonical(child)
		if node.Is(manifest.Map) {
			parts[i] = fmt.Sprintf("%q:%s", child.Key, parts[i])
		}
	}
	if node.Is(manifest.Map) {
		slices.Sort(parts)
	}
	return fmt.Sprint(node.Kind, parts)
}
