package deploy

import "slices"

// takeoverPatch returns the merge patch that has the effect of applying the item.
func (it *item) takeoverPatch() map[string]any {
	var released, retained []fieldSet
	for _, m := range managersOf(it.live) {
		if it.inherits(m) || m.isLandfall() {
			released = append(released, m.fields)
		} else {
			retained = append(retained, m.fields)
		}
	}
	return mergePatch(it.desired.Object, it.live.Object, released, retained)
}

// mergePatch returns desired, with a null for each live field that it lacks
// and that only the released sets own.
func mergePatch(desired, live map[string]any, released, retained []fieldSet) map[string]any {
	patch := without(desired)
	for key, value := range live {
		mine, theirs := narrow(released, key), narrow(retained, key)
		_, wanted := desired[key]
		switch {
		case len(mine) == 0:
		case !wanted && len(theirs) == 0:
			patch[key] = nil
		case child(value) != nil && !slices.ContainsFunc(mine, func(set fieldSet) bool { return len(set) > 0 }):
			patch[key] = replacement(child(desired, key), child(value))
		case child(value) != nil:
			patch[key] = mergePatch(child(desired, key), child(value), mine, theirs)
		}
	}
	return patch
}

// replacement is the merge patch for a map that is owned as a whole, such as a selector.
func replacement(desired, live map[string]any) map[string]any {
	if desired == nil {
		return map[string]any{}
	}
	patch := without(desired)
	for key := range live {
		patch[key] = desired[key]
	}
	return patch
}

func narrow(sets []fieldSet, key string) []fieldSet {
	var parts []fieldSet
	for _, set := range sets {
		if part := child(set, "f:"+key); part != nil {
			parts = append(parts, part)
		}
	}
	return parts
}

// overlay applies a JSON merge patch in place.
func overlay(target, patch map[string]any) map[string]any {
	for key, value := range patch {
		switch {
		case value == nil:
			delete(target, key)
		case child(value) != nil:
			overlay(ensureChild(target, key), child(value))
		default:
			target[key] = value
		}
	}
	return target
}
